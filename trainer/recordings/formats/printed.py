"""Lines as firmware prints them, made into rows of a table. Each line keeps its number."""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from functools import partial
from itertools import chain
from typing import NamedTuple

from ballpass.trainer.recordings.formats.roles import goes_up_and_down

_NUMBER = r"[-+]?\d+(?:\.\d*)?(?:[eE][-+]?\d+)?"
# Terminals put the time of arrival before each line, which says little about the sampling.
_SERIAL_MONITOR = re.compile(
    r"^(?:\d\d:\d\d:\d\d\.\d+ -> |\[[-\d/ ]*\d\d:\d\d:\d\d[.:\d]*\] ?(?=[-\w(]))", re.MULTILINE
)
_LIST = re.compile(r'"?\[((?:[-+.\deE]+[, ]+){7,}[-+.\deE]+) *\]"?')
_TUPLE = re.compile(rf"^[(\[<{{]((?:{_NUMBER}, ?){{0,15}}{_NUMBER}),?[)\]>}}] *$", re.MULTILINE)
_LABELLED = re.compile(rf"([A-Za-z][\w ()/]{{0,30}}?) ?[:=] ?({_NUMBER})(?:[,;\t ]+|$)")
# A decimal anywhere, or a whole number that is parted from its text as in "ACC=12", "12;" or "12*5F".
_SAMPLE = re.compile(r"-?\d+\.\d+|^-?\d+(?=[^\w:./-])|(?<=(?<!\d)[^\w./*-])-?\d+$")
_LONGEST_LINE = 400
_FEWEST_VALUES = 9


class Printed(NamedTuple):
    as_table: Callable[[str], str]
    names: Sequence[str] = ()


def printed_form(head: str) -> Printed | None:
    """How most of the first lines are printed, unless they are a table already."""
    lines = head.count("\n")
    if len(_SERIAL_MONITOR.findall(head)) > lines / 2:
        return Printed(partial(_SERIAL_MONITOR.sub, ""))
    if len(_LIST.findall(head)) > lines / 4:
        return Printed(_unpacked)
    if len(_TUPLE.findall(head)) > lines / 2:
        return Printed(partial(_TUPLE.sub, r"\1"))
    for names, count in Counter(filter(None, map(_labels, head.split("\n")))).most_common(1):
        if count > max(lines / 2, 1):
            cells = "[,;\t ]+".join(rf"{re.escape(name)} ?[:=] ?([^\s,;]+)" for name in names)
            line = re.compile(rf"^{cells}[,;\t ]*$", re.MULTILINE)
            return Printed(partial(line.sub, lambda found: "\t".join(found.groups())), names)
    return None


def hides_samples(cells: Sequence[str]) -> bool:
    """Whether a column of text holds a number that goes up and down as a signal does."""
    found = [_SAMPLE.findall(cell[:_LONGEST_LINE]) for cell in cells]
    values = [float(numbers[-1]) for numbers in found if numbers]
    return len(set(values)) >= _FEWEST_VALUES and goes_up_and_down(values, len(cells))


def _unpacked(text: str) -> str:
    def in_turn(cells: re.Match[str]) -> str:
        """Lists of one length, side by side, are channels."""
        lists = [re.split("[, ]+", numbers) for numbers in _LIST.findall(cells[0])]
        return ",".join(chain(*(zip(*lists, strict=True) if len(set(map(len, lists))) == 1 else lists)))

    return re.sub("[;\t]", ",", re.sub(f"{_LIST.pattern}(?:[,;\t] ?{_LIST.pattern})*", in_turn, text))


def _labels(line: str) -> tuple[str, ...]:
    """Those of a line such as "x:1 y:2", as Arduino's plotter takes it. Spaces alone would part no others."""
    pairs = _LABELLED.findall(line) if len(line) < _LONGEST_LINE and re.search("[:=]", line) else []
    if not pairs or _LABELLED.sub("", line) or all(value in line.split() for _, value in pairs):
        return ()
    return tuple(name for name, _ in pairs)
