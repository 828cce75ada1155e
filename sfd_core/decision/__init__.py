"""From scores to verdicts: thresholds and the healthy baseline."""
