"""Measurements of the product beside its peers. Run them from the checkout."""
