"""The inputs that firmware is checked on, and their expected results."""
