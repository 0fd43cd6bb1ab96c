"""Checking firmware against the reference, in an emulator or on a board."""
