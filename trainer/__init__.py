"""Recordings, bearing physics, and fitting and scoring models."""
