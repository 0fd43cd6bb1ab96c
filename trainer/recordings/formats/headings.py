"""Comments between a table's rows, which may head sensors or captures, or be mere remarks."""

import re
from collections.abc import Callable, Iterator
from functools import partial

from ballpass.trainer.recordings.formats.seams import Seam
from ballpass.trainer.recordings.formats.sensor_columns import is_sensor_name
from ballpass.trainer.recordings.names import words

Notes = dict[int, list[str]]  # the comments above each row that has any, or has an empty row above it

_BREAK = re.compile(
    r"(?i)\b(?:run|trial|test|take|capture|record|measurement|acquisition|segment|window|burst|session|file"
    r"|trigger|(?:re)?(?:start|boot|connect)|reset|stop|pause|resume|gap|lost|drop|miss|overflow|overrun)"
    r"(?:e?d|s|p?ed|ing)?(?![a-z])"
)
_REMARK = re.compile(
    r"(?i)\b(?:(?:temp|batt|humid|rssi)\w*\W+\w|mark|note|event|warn|info|status|remark|comment|check|flush|ok\b)"
)
_PLACE_IN_TIME = re.compile(
    r"(?i)\d ?(?:m?s|min)\b|\b(?:[tn]|time\w*|block|packet|frame|chunk|page|rows?|samples?)\b"
)
_MOMENT = re.compile(r"(?:\d+[-/.]\d+[-/.]\d+T?|\d+:\d\d(?::\d\d[.\d]*Z?)?(?![:\w])|\d{8}[.\d]*|, \d+ \w+$)")
_SENSOR = re.compile(
    r"(?:(?:acc[a-z]*|gyr[a-z]*|axis|a|g) ?)?[xyz](?: axis)?|(?:ch|s|acc[a-z]*) ?\d+|n?de|fe"
)
_VALUES = re.compile(r"[\d.]+|[:=].*")
_FEWEST_HEARTBEATS = 4


def headings_among(notes: Notes) -> tuple[dict[int, str], bool]:
    """Each block's first row and name, if the comments name several, and whether they say "sensor"."""
    notes = {row: [_MOMENT.sub("", line).strip(" ,;@-") for line in lines] for row, lines in notes.items()}
    between = [set(lines) for row, lines in notes.items() if row]
    heartbeats = set.intersection(*between) if len(between) > 1 else set()
    notes = {
        row: [line for line in lines if line not in heartbeats or _names_sensor(line)]
        for row, lines in notes.items()
    }
    for is_heading in _tests_of_a_heading(notes[0]):
        names, is_sure = _last_lines(notes, is_heading), is_heading is _names_sensor
        if len({tuple(words(name)) for name in ({0: ""} | names).values()}) > 1 and (is_sure or 0 in names):
            others = _last_lines(notes, lambda line: _may_name(line) and _are_short(line, line))
            return dict(sorted(({0: "first rows"} | others | names).items())), is_sure
    return {}, False


def seams_among(notes: Notes) -> dict[int, Seam]:
    def seam(line: str) -> Seam:
        if _REMARK.search(line):
            return Seam.POSSIBLE
        if _BREAK.search(line):
            return Seam.SURE
        is_heading = any(_are_alike(top, line) for top in notes[0])
        return Seam.LIKELY if is_heading or len(notes) <= _FEWEST_HEARTBEATS else Seam.POSSIBLE

    return {row: max(map(seam, lines), default=Seam.POSSIBLE) for row, lines in notes.items() if row}


def restates(top: list[str], line: str) -> bool:
    """Whether it repeats a line above the table, with the same value or another."""
    return _VALUES.sub("", line) in (_VALUES.sub("", first) for first in top)


def _last_lines(notes: Notes, fits: Callable[[str], bool]) -> dict[int, str]:
    return {row: line for row, lines in notes.items() for line in lines if fits(line)}


def _tests_of_a_heading(top: list[str]) -> Iterator[Callable[[str], bool]]:
    """From the surest down. Any but a sensor's has its like above the first row."""
    yield _names_sensor
    for alike in (_are_alike, _are_short):
        for first in filter(_may_name, reversed(top)):
            yield partial(_is_like_heading, alike, first)


def _is_like_heading(alike: Callable[[str, str], bool], first: str, line: str) -> bool:
    return _may_name(line) and alike(first, line)


def _names_sensor(line: str) -> bool:
    *kind, entry = parts = words(re.sub(r"(?<=[a-z]{3})(?=\d+$)", " ", line))
    has_entry = re.search(r"\d|^.$", entry) or re.search("[:=]", line)
    is_named = any(is_sensor_name("".join(kind[:length])) for length in (1, 2)) and has_entry
    return bool(_SENSOR.fullmatch(" ".join(parts)) or (is_named and len(parts) < 4 and _is_no_news(line)))


def _is_no_news(line: str) -> bool:
    return not (_BREAK.search(line) or _REMARK.search(line))


def _may_name(line: str) -> bool:
    is_numbered_capture = _BREAK.search(line) and all(
        word.isdigit() or _BREAK.match(word) or word in ("of", "no", "new", "next", "logging")
        for word in words(line)
    )
    return any(words(line)) and not (
        is_numbered_capture or _REMARK.search(line) or _PLACE_IN_TIME.search(line)
    )


def _are_alike(one: str, other: str) -> bool:
    """They begin with one word, or share half their words, but for the numbers."""
    left, right = (words(re.sub(r"\d+", " 0 ", line)) for line in (one, other))
    return left[0] == right[0] or 2 * len(set(left) & set(right)) >= max(len(left), len(right))


def _are_short(one: str, other: str) -> bool:
    return all(
        len(words(line)) <= 3 and not re.search("[:=,;]", line) and _is_no_news(line) for line in (one, other)
    )
