"""The home: what is kept about each data set, its trainings and its record of verdicts."""
