"""Sparse Bayesian extreme learning machines, and the models built from them."""
