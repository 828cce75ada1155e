"""Retraining without anybody there: the sensor, the schedule and what they look at."""
