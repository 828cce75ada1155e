"""Recordings, their labels and the folders that hold them."""
