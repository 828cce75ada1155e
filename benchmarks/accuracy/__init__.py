"""How often each method names the right faults: `python -m benchmarks.accuracy`."""
