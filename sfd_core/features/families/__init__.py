"""The feature families. Each turns a window of vibration into curves of numbers."""
