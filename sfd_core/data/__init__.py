"""Recordings, labels, quality checks, splits and simulation."""
