"""The integer graph, its reference, and the C that is generated from it."""
