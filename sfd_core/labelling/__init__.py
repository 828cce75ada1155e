"""A probability for each fault, and the threshold from which it is named."""
