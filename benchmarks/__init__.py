"""Measurements of speed and accuracy, which are too slow and too dependent on the machine to be tests."""
