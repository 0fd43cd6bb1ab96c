"""Comments around a text table, and the column names, rate and unit that they may hold."""

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress

from ballpass.trainer.recordings.formats.cells import THOUSANDS
from ballpass.trainer.recordings.formats.roles import TIME_WORDS
from ballpass.trainer.recordings.names import words
from ballpass.trainer.recordings.rates import RateClaim, beside_decimal_points, named_rate
from ballpass.trainer.recordings.units import Unit, known_unit

# Not a spreadsheet's #N/A, nor a row of numbers whose first cell is empty.
_MARK = r"[ \t]*(?:#(?![A-Z/0]+[!?]|N/A)|%|//|;(?![ ;]*[-+\d][-+\d.,:eE /T]*;|;*[-+\d.,eE]+$))"
_COMMENT = re.compile(f"{_MARK}[#%/]* *(.*)")
_COMMENT_LINES = re.compile(f'\n"?{_MARK}.*', re.MULTILINE)
_SEMICOLON_LINES = re.compile(r"^[ \t]*;.*", re.MULTILINE)
_CAPTION = re.compile(
    r"[a-z ]+(?::|=)\s*|(?:column |field )?(?:headers?|columns|fields|names|format|channels|units)\b[,;|\s]+",
    re.IGNORECASE,
)
_STATEMENT = re.compile(
    r"([A-Za-z][A-Za-z_ ()\[\]]{1,40}?)(?: is| of)?[\"\s:=,;]+"
    r"(\d{1,3}(?:[ \xa0\u2009\u202f_'\u2019]\d{3})+\b|\d[\d.]*(?:,\d+)?(?:[eE][-+]?\d+)?)(?![\d.]|[-:/xb']\w)"
    r"(?=[ ,;\t(\[]*((?:[^\W\d]|/)*)(?!\w| *[:=])|)"
)
_RATE_IN_HERTZ = re.compile(
    r"(?i).*(?:sampled|recorded) at|sampling|(?:(?:output )?data.?|scan |acq\w* )?rate"
)
_QUALIFIER = re.compile(
    r"(?i)^(?:acc[a-z]*|sensor|adc|nominal|actual)[ _]|^(?!.*(?:gyr|mag)).* (?=(?:fs|odr) *$)"
)
_UNIT_STATEMENT = re.compile(r'\W{0,9}(?:acc[a-z]*[ _])?units?["\s:=,;]+([^,;\t"]+)[,;"\s]*', re.IGNORECASE)
_NUMBERED_NAME = re.compile(r"(?i)col(?:umn)?\.? *(\d+) *[-:=] *(.+)")
_PROSE = re.compile(r"\b(?:of|by|the|is|was|from|with|and|for)\b")


def comment_in(line: str) -> str | None:
    return match[1] if (match := _COMMENT.match(line)) else None


def bare_comment(line: str) -> str:
    """A comment without its mark and any rule around it, unless the rule is all there is."""
    text = line.strip('"').lstrip(" \t#%/;")
    return text.strip(' \t-=*_,;"') or line.strip(' \t";,')[:1]


def without_comments(text: str, separator: str) -> str:
    """They leave empty lines, so that the others keep their numbers."""
    if separator != ";" and ";" in text:
        text = _SEMICOLON_LINES.sub("", text)
    marks = ("#", "%", "//", "\n;", " ;", '";')
    if text.startswith(";") or any(mark[-1] in text and mark in text for mark in marks):
        return _COMMENT_LINES.sub("\n", "\n" + text)[1:]
    return text


def without_caption(text: str) -> str:
    """The names in "Columns: time,x", "Headers, time,x" or "[time x]"."""
    text = text[match.end() :] if (match := _CAPTION.match(text)) else text
    return re.sub(r"^\[([^][]*)\]$|<([^<>]*)>", r"\1\2", text.rstrip(" "))


def numbered_names(lines: list[str]) -> list[str]:
    """Comments such as "Column 1: time", as one that names every column."""
    found = [match for line in lines if (match := _NUMBERED_NAME.fullmatch(comment_in(line) or ""))]
    in_order = found and all(int(match[1]) == int(found[0][1]) + at for at, match in enumerate(found))
    return ["# Columns: " + "|".join(match[2] for match in found)] if in_order else []


def names_time(cell: str) -> bool:
    return words(cell)[0] in {*TIME_WORDS, "millis", "micros"} and len(words(cell)) <= 2


def names_axis(cell: str) -> bool:
    return bool(re.search(r"(?i)(?:\b|_|^[ag]|^acc[a-z]*)[xyz](?:\b|_)", cell))


def likeness_to_names(line: str, cells: list[str]) -> int:
    """Above 0 if the cells are likely to name columns. Other notes, such as "Up: z,y,x", score less."""
    is_announced = bool(cells and re.match(r"(?i)\W*(?:header|column|field)", line))
    return 4 * is_announced + 2 * (sum(map(names_axis, cells)) > 1) + any(map(names_time, cells))


def is_prose(cells: list[str]) -> bool:
    return any(_PROSE.fullmatch(cell) or "://" in cell for cell in cells)


def unit_in_notes(notes: Iterable[str]) -> Unit | None:
    """From one such as "Unit: mg". Several that differ could each mean any column."""
    stated = (known_unit(match[1]) for note in notes if (match := _UNIT_STATEMENT.fullmatch(note)))
    units = {unit for unit in stated if unit and unit.base in ("g", "V", "counts")}
    return units.pop() if len(units) == 1 else None


def stated_rates(notes: Iterable[tuple[str, str]], decimal_comma: bool | None) -> Iterator[RateClaim]:
    """From each note's place and text. `decimal_comma` is the table's, or None for whole numbers."""
    for place, text in notes:
        for name, written, after in _STATEMENT.findall(text):
            unit = known_unit("kHz" if after in ("k", "K") else after)
            may_be_grouped = THOUSANDS.fullmatch(written.replace(".", ",") if decimal_comma else written)
            if may_be_grouped or (unit and unit.base not in ("s", "Hz")):
                continue
            number = re.sub(r"[\s_'\u2019]", "", written.replace(",", "."))
            # A bare "rate" may be a baud rate, and a small "FS" or "ODR" a full scale or a register's code.
            if unit and unit.base == "Hz" and _RATE_IN_HERTZ.fullmatch(name.strip()):
                name = "fs"
            elif not unit and words(name)[-1] in ("fs", "odr") and number.isdigit() and int(number) <= 16:
                continue
            name = _QUALIFIER.sub("", name)
            with suppress(ValueError):
                if rate := named_rate(name, float(number), place, number, unit):
                    yield beside_decimal_points(rate) if decimal_comma is False else rate
