"""Kernels for the layers of a network."""
