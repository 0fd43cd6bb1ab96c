"""A manifest's cells: read as spreadsheets save them, and written so that spreadsheets run nothing."""

import csv
import io
import re
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import product
from pathlib import Path

from ballpass.codegen.errors import InputError
from ballpass.codegen.files import write_atomically
from ballpass.trainer.recordings.failures import errors_about, parsing
from ballpass.trainer.recordings.formats import EXCEL, TEXT, identify
from ballpass.trainer.recordings.formats.cells import NUMBER, Row, split
from ballpass.trainer.recordings.formats.decoding import open_decoded
from ballpass.trainer.recordings.limits import MANIFEST_BYTES, check_size
from ballpass.trainer.recordings.names import column_key, squashed
from ballpass.trainer.recordings.units import known_unit, looks_like_unit

_SPELLINGS = {
    "file": "file filename filepath path",
    "sample_rate_hz": "samplerate samplingrate samplingfrequency fs",
    "rpm": "rpm speedrpm shaftrpm shaftspeedrpm",
    "unit": "unit units",
    "bearing_id": "bearingid",
}
_ALIASES = {spelling: key for key, spellings in _SPELLINGS.items() for spelling in spellings.split()}
_HEADER_WITHIN_LINES = 50
_GLANCE_BYTES = 1 << 14
_FORMULA_START = ("=", "+", "-", "@", "\t", "\r")


@dataclass(frozen=True)
class SheetKind:
    """What tells the header of a manifest, or of another table that people keep in a spreadsheet."""

    name: str
    key: Callable[[str], str]  # the same for all spellings of a heading
    required: str
    known: Collection[str]
    example: str
    hint: str = ""  # a pattern that the header holds, which saves splitting other lines


@dataclass(frozen=True)
class Sheet:
    headings: dict[str, str]  # as written, by key
    rows: dict[int, dict[str, str]]  # cells by key, by line number
    separator: str


@dataclass(frozen=True)
class _Header:
    lines: list[str]
    at: int
    separator: str
    kind: SheetKind

    def cells(self, below: int = 0) -> Row:
        return split(self.lines[self.at + below][:4096].rstrip("\n"), self.separator)

    def column_keys(self) -> list[str]:
        return [self.kind.key(cell) for cell in self.cells()]


def heading_key(heading: str) -> str:
    plain = squashed(heading)
    return _ALIASES.get(plain) or _ALIASES.get(re.sub(r"k?hz$", "", plain)) or column_key(heading)


_MANIFEST = SheetKind("manifest", heading_key, "file", {"label", *_SPELLINGS}, "file,label", "(?i)file|path")


def is_manifest(path: Path) -> bool:
    """By its name, or by a header with a `file` column."""
    if path.stem.casefold() == "manifest":
        return True
    with errors_about(path):
        header = _find_header(path, _GLANCE_BYTES, _MANIFEST)
    if header is None:
        return False
    # Above a recording's table, "File,run1.csv" is a note, and numbers follow it.
    place, below = header.column_keys().index("file"), range(1, len(header.lines) - header.at)
    names = [cell for row in map(header.cells, below) for cell in row[place : place + 1] if cell]
    return "label" in header.column_keys() or 2 * sum(
        bool(re.search(r"\.[A-Za-z]", name)) for name in names
    ) > len(names)


def read_sheet(path: Path, kind: SheetKind = _MANIFEST) -> Sheet:
    check_size(path.stat().st_size, MANIFEST_BYTES, f"this {kind.name}")
    header = _find_header(path, -1, kind)
    if header is None:
        raise InputError(
            f"it has no header with a `{kind.required}` column. Start it with the line: {kind.example}"
        )
    places: dict[str, int] = {}
    names = header.cells()
    for place, key in enumerate(header.column_keys()):
        if key and places.setdefault(key, place) != place:
            raise InputError(
                f"its columns {names[places[key]]!r} and {names[place]!r} mean the same. Rename one."
            )
    headings = {key: names[place] for key, place in places.items()}
    rows: dict[int, dict[str, str]] = {}
    for line, row in _rows(header):
        cells = {key: _unguard(row[place]) if place < len(row) else "" for key, place in places.items()}
        if rows or not _is_units_row(cells, cells[kind.required]):
            rows[line] = cells
        elif unit := known_unit(cells.get("sample_rate_hz", "")):
            headings["sample_rate_hz"] += f" ({unit.name})"
    return Sheet(headings, rows, header.separator)


def write_manifest(path: Path, rows: Sequence[Mapping[str, object]]) -> None:
    write_atomically(path, manifest_bytes(rows))


def manifest_bytes(rows: Sequence[Mapping[str, object]], header: bool = True) -> bytes:
    """Text that a spreadsheet would run as a formula gets an apostrophe, which reading takes off again."""
    text = io.StringIO()
    names = list(dict.fromkeys(name for row in rows for name in row))
    writer = csv.DictWriter(text, names, lineterminator="\n")
    if header:
        writer.writeheader()
    writer.writerows({name: _guard(cell) for name, cell in row.items()} for row in rows)
    return text.getvalue().encode()


def _guard(cell: object) -> object:
    return f"'{cell}" if isinstance(cell, str) and cell.lstrip("' ").startswith(_FORMULA_START) else cell


def _unguard(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and cell.lstrip("' ").startswith(_FORMULA_START) else cell


def _texts(path: Path, size: int) -> list[str]:
    file_format = identify(path)
    with parsing(file_format.name, path.stat().st_size):
        if file_format is EXCEL:
            from ballpass.trainer.recordings.formats.excel import sheets_as_text

            return [text if size < 0 else text[:size] for _, text in sheets_as_text(path)]
        if file_format is TEXT:
            with open_decoded(path, size) as file:
                return [file.read(size)]
    return []


def _find_header(path: Path, size: int, kind: SheetKind) -> _Header | None:
    """Of the lines with the required cell, the one with the most known columns."""
    candidates = []
    for text in _texts(path, size):
        lines = io.StringIO(text.replace("\0", "")).readlines()
        near_top = [at for at, line in enumerate(lines[:_HEADER_WITHIN_LINES]) if re.search(kind.hint, line)]
        candidates += [_Header(lines, at, separator, kind) for at, separator in product(near_top, ",;\t|")]
    return max(
        (header for header in candidates if kind.required in header.column_keys()),
        key=lambda header: (
            len(set(kind.known) & set(header.column_keys())),
            len(header.column_keys()),
        ),
        default=None,
    )


def _rows(header: _Header) -> Iterator[tuple[int, Row]]:
    lines, width, separator = header.lines, len(header.cells()), header.separator
    reader = csv.reader(lines[header.at + 1 :], delimiter=separator, skipinitialspace=True)
    line = header.at + 2
    try:
        for cells in reader:
            row = [cell.strip() for cell in cells]
            if any(cell.count("\n") and cell.count(separator) >= width - 1 for cell in cells):
                raise InputError(f"line {line} has a quotation mark that is not closed. Remove it.")
            is_remark = any(row) and row[0].startswith(("# ", "```")) and not any(row[1:])
            if any(row) and not is_remark:
                if any(row[width:]):
                    raise InputError(
                        f"line {line} has more cells than the header. Put quotation marks around any cell "
                        f"with {separator!r} in it."
                    )
                if line == len(lines) and len(row) < width and not lines[-1].endswith("\n"):
                    raise InputError(
                        f"line {line} has too few cells, so the file seems cut off. Complete it."
                    )
                yield line, row
            line = header.at + 2 + reader.line_num
    except csv.Error as error:
        raise InputError(f"line {line}: {error}. Check its quotation marks.") from error


def _is_units_row(cells: Mapping[str, str], name: str) -> bool:
    filled = [cell for cell in cells.values() if cell]
    if not looks_like_unit(name) or "." in name or any(map(NUMBER.fullmatch, filled)):
        return False
    return 2 * sum(map(looks_like_unit, filled)) >= len(filled)
