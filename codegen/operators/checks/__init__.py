"""Operators that tell when the scores should not be believed."""
