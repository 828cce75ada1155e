"""Fuzzy entropy, and the kernels that make it fast."""
