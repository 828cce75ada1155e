"""The sparse Bayesian extreme learning machine (SBELM) and its pairwise coupling."""
