"""Comparing names as people mean them."""

import re
import unicodedata
from collections.abc import Iterable
from typing import Literal


def tidy(text: str, form: Literal["NFC", "NFKC"] = "NFKC") -> str:
    """One spelling for accents and full-width letters, with single spaces and no control characters."""
    # A file name in another encoding arrives with lone surrogates, which nothing can print or draw.
    text = unicodedata.normalize(form, text.encode(errors="replace").decode())
    return " ".join(re.sub(r"\x1b\[[\d;]*m|[\x00-\x1f\x7f-\x9f\ufeff\u200b]", " ", text).split())


def column_key(name: str) -> str:
    """The same for names that differ in case, spacing or punctuation: "Bearing ID" gives "bearing_id"."""
    return re.sub(r"[\W_]+", "_", tidy(name).casefold()).strip("_")


def squashed(name: str) -> str:
    return column_key(name).replace("_", "")


def words(name: str) -> list[str]:
    """Splits at punctuation and where a capital begins: "accX_raw" gives acc, x and raw."""
    return column_key(re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name)).split("_")


def column_title(name: str, place: int) -> str:
    return name or f"column {place + 1}"


def listed(names: Iterable[str], most: int = 12) -> str:
    every = list(names)
    shown = ", ".join(every[:most])
    return shown if len(every) <= most else f"{shown} and {len(every) - most} more"


def quoted(cell: str) -> str:
    return repr(cell if len(cell) <= 40 else cell[:40] + "...")
