"""Operators that turn samples into envelopes, spectra and lines."""
