"""Fault names, and the sheets that assign them to recordings."""
