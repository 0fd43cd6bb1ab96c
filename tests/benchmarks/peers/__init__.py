"""Other inference engines, fetched from PyPI and built with the same compiler as ballpass."""
