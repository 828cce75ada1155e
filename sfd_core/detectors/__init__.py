"""A recording against healthy units: the half of a model that needs no faulty recording."""
