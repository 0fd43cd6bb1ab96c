"""Measuring instructions, cycles, flash, RAM and stack."""

COSTS = ("cycles", "instructions", "flash_bytes", "ram_bytes", "stack_bytes")
