"""Fitting one family: its input, its folds, and the processes that they run in."""
