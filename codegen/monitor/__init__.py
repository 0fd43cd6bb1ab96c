"""The condition monitor around a model: its integer reference, and the C that equals it."""
