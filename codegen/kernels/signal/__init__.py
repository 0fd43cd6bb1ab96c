"""Kernels for envelopes, spectra and the lines in them."""
