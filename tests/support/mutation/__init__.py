"""The parts of tests/benchmarks/mutations.py."""
