"""Kernels: ways to compute one or several stages in C. Each pairs a function here with a template."""
