"""Plots of recordings, and the report on a model."""
