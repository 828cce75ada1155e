"""From what the detectors and the classifiers say to a verdict."""
