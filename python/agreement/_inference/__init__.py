"""Intervals, tests and comparisons, for the results of any measure."""
