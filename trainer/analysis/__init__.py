"""Following a machine over time: `replay` and its plot."""
