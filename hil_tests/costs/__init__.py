"""Measuring instructions, cycles, flash, RAM and stack."""
