"""Simulated machines, for the demo, the studies and the tests."""
