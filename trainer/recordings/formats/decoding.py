"""Opening text as spreadsheets and loggers save it."""

from pathlib import Path
from typing import TextIO

from charset_normalizer import from_bytes


def open_decoded(path: Path, judged_bytes: int = -1) -> TextIO:
    """UTF-8, UTF-16 or Windows' Western code page, with any kind of line end and no byte-order mark."""
    with path.open("rb") as file:
        match = from_bytes(
            file.read(judged_bytes), cp_isolation=["utf_8", "utf_16", "cp1252"], threshold=9
        ).best()
    encoding = match.encoding if match and match.encoding != "utf_8" else "utf-8-sig"
    return path.open(encoding=encoding, errors="replace")
