"""The HTML pages: a model's evaluation, and the evidence for a verdict."""
