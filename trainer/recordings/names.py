"""Comparing names as people mean them."""

import re


def column_key(name: str) -> str:
    """The same for names that differ only in case, spacing or punctuation: "Bearing ID" gives "bearing_id"."""
    return re.sub(r"[\W_]+", "_", name.casefold()).strip("_")
