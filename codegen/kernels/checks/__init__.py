"""Kernels for the checks that can overrule the scores."""
