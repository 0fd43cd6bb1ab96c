"""Opening text as spreadsheets and loggers save it."""

from pathlib import Path
from typing import TextIO

from charset_normalizer import from_bytes

# In order of preference, each with the codec that also drops its byte-order mark.
_CODECS = {"utf_8": "utf-8-sig", "utf_16": "utf-16", "cp1252": "cp1252"}


def open_decoded(path: Path, judged_bytes: int = -1) -> TextIO:
    with path.open("rb") as file:
        fitting = {
            match.encoding
            for match in from_bytes(file.read(judged_bytes), cp_isolation=list(_CODECS), threshold=9)
        }
    codec = next((codec for name, codec in _CODECS.items() if name in fitting), "utf-8-sig")
    return path.open(encoding=codec, errors="replace")
