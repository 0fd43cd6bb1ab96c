"""Comments around a text table, and the column names and the rate that they may hold."""

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress

from ballpass.trainer.recordings.names import words
from ballpass.trainer.recordings.rates import RateClaim, named_rate

# Not a spreadsheet's #N/A, nor a row of numbers whose first cell is empty.
_MARK = r"[ \t]*(?:#(?![A-Z/0]+[!?]|N/A)|%|//|;(?![ ;]*[-+\d][-+\d.,:eE /T]*;|;*[-+\d.,eE]+$))"
_COMMENT = re.compile(f"{_MARK}[#%/]* *(.*)")
_COMMENT_LINES = re.compile(f"\n{_MARK}.*", re.MULTILINE)
_CAPTION = re.compile(
    r"[a-z ]+(?::|=)\s*|(?:column |field )?(?:headers?|columns|fields|names|format|channels|units)\b[,;|\s]+",
    re.IGNORECASE,
)
_STATEMENT = re.compile(
    r"([A-Za-z][A-Za-z_ ()\[\]]{1,40}?)[\"\s:=,;]+(\d[\d.]*(?:,\d+)?(?:[eE][-+]?\d+)?)"
    r"(?:[ ,;\t]*((?i:[kM]?Hz)|[muµ]?s\b)| ?(g|dps)\b)?"
)
_RATE_WITH_UNIT = re.compile(r"(?i).*sampled at|(?:(?:output )?data.?)?rate")
_QUALIFIER = re.compile(r"(?i)^(?:acc[a-z]*|sensor|adc|nominal)[ _]|.* (?=(?:fs|odr) *$)")
_TIME_WORDS = {"t", "time", "timestamp", "millis", "micros"}


def comment_in(line: str) -> str | None:
    return match[1] if (match := _COMMENT.match(line)) else None


def without_comments(text: str) -> str:
    """They leave empty lines, so that the others keep their numbers."""
    marks = ("#", "%", "//", "\n;", " ;")
    if text.startswith(";") or any(mark[-1] in text and mark in text for mark in marks):
        return _COMMENT_LINES.sub("\n", "\n" + text)[1:]
    return text


def without_caption(text: str) -> str:
    """The names in "Columns: time,x" or "Headers, time,x"."""
    return text[match.end() :] if (match := _CAPTION.match(text)) else text


def names_time(cell: str) -> bool:
    return words(cell)[0] in _TIME_WORDS and len(words(cell)) <= 2


def names_axis(cell: str) -> bool:
    return bool(re.search(r"(?i)(?:\b|_|^[ag]|^acc[a-z]*)[xyz](?:\b|_)", cell))


def reads_like_names(cells: list[str]) -> bool:
    return sum(map(names_axis, cells)) > 1 or any(map(names_time, cells))


def stated_rates(notes: Iterable[tuple[str, str]], grouped: re.Pattern[str]) -> Iterator[RateClaim]:
    """From each note's place and text. A number that may be `grouped` in thousands is passed over."""
    for place, text in notes:
        for name, number, unit, full_scale in _STATEMENT.findall(text[:200]):
            if full_scale or grouped.fullmatch(number):
                continue
            # A bare "rate" counts only in hertz, since it may be a baud rate.
            name = (
                "fs"
                if "hz" in unit.lower() and _RATE_WITH_UNIT.fullmatch(name.strip())
                else _QUALIFIER.sub("", name)
            )
            name, number = name + unit.replace("µ", "u"), number.replace(",", ".")
            with suppress(ValueError):
                if rate := named_rate(name, float(number), place, number):
                    yield rate
