"""What a manifest's rows say about its recordings."""

import re
from dataclasses import replace
from pathlib import Path
from typing import Any

from ballpass.codegen.errors import InputError
from ballpass.trainer.recordings.datasets.manifest_sheet import heading_key, read_sheet
from ballpass.trainer.recordings.datasets.paths import Finder
from ballpass.trainer.recordings.failures import errors_about
from ballpass.trainer.recordings.formats.cells import NUMBER, THOUSANDS
from ballpass.trainer.recordings.names import listed, quoted, squashed, tidy
from ballpass.trainer.recordings.rates import check_rate
from ballpass.trainer.recordings.recording import ReadOptions
from ballpass.trainer.recordings.signals.reader import Entry
from ballpass.trainer.recordings.spellings import merge_spellings
from ballpass.trainer.recordings.units import known_unit, split_heading


def read_manifest(path: Path, options: ReadOptions) -> list[Entry]:
    with errors_about(path):
        sheet = read_sheet(path)
        label_key = options.label and _find_label(list(sheet.headings), options.label)
        _merge_spellings(list(sheet.rows.values()))
        finder, entries = Finder(path.parent), []
        for line, columns in sheet.rows.items():
            with errors_about(f"line {line}"):
                stated = _stated_options(columns, sheet.headings, sheet.separator)
                entry = Entry(
                    finder.find(columns["file"]),
                    replace(options, **stated),
                    written_label=columns[label_key] or None if label_key else None,
                    columns=columns,
                    row=f"{path.name}, line {line}",
                    from_row=frozenset(stated),
                    rate_only_fills="rate" not in stated,
                )
            entries.append(entry)
        if not entries:
            raise InputError("it lists no recordings. Add a row for each file.")
    return entries


def _find_label(keys: list[str], wanted: str) -> str:
    for key in keys:
        if squashed(key) == squashed(heading_key(wanted)):
            return key
    raise InputError(
        f"it has no column {wanted!r}, only {listed(keys, 30)}. Name the class's column with --label."
    )


def _merge_spellings(rows: list[dict[str, str]]) -> None:
    for key in set(rows[0] if rows else ()) - {"file", "channel", "unit", "sensitivity"}:
        chosen = merge_spellings(row[key] for row in rows)
        for row in rows:
            row[key] = chosen[row[key]]


def _stated_options(columns: dict[str, str], headings: dict[str, str], separator: str) -> dict[str, Any]:
    stated: dict[str, Any] = {
        key: tidy(columns[key]) for key in ("channel", "unit", "sensitivity") if columns.get(key)
    }
    if cell := columns.get("interleaved"):
        if not re.fullmatch(r"\d+(?:\.0+)?", cell):
            raise InputError(f"interleaved is {quoted(cell)}. Give a number of channels, or leave it empty.")
        stated["interleaved"] = int(float(cell))
    if columns.get("rpm"):
        stated["rpm"] = _speed(columns["rpm"], headings["rpm"], separator)
    if columns.get("sample_rate_hz"):
        heading = headings["sample_rate_hz"]
        stated["rate"] = check_rate(_quantity(columns["sample_rate_hz"], heading, "Hz", separator), "it")
    return stated


def _speed(cell: str, heading: str, separator: str) -> float | tuple[float, float]:
    """One speed, or a range such as 900:1800, 900-1800 or 900 to 1800."""
    ends = re.split(r"(?<=[\dm])\s*(?::|[-\u2013]|\.\.|to)\s*(?=\d)", cell, flags=re.IGNORECASE)
    if len(ends) > 2:
        raise InputError(
            f"{heading} is {quoted(cell)}, which may be a range that a spreadsheet turned into a time or a "
            "date. Write a range as 900 to 1800."
        )
    speeds = [_quantity(end, heading, "rpm", separator) for end in ends]
    return (speeds[0], speeds[1]) if len(speeds) == 2 else speeds[0]


def _quantity(cell: str, heading: str, base: str, separator: str) -> float:
    """A number, perhaps with its unit beside it or in the heading."""
    number = NUMBER.match(cell)
    rest = cell[number.end() :].strip() if number else ""
    unit = known_unit(rest) if rest else split_heading(heading)[1]
    if not number or (rest and (unit is None or unit.base != base)):
        raise InputError(
            f"{heading} is {quoted(cell)}, which is not a number in {base}. Correct it or leave it empty."
        )
    factor = unit.factor if unit else 1
    # Where commas are free to mark decimals, a point may mark thousands.
    if factor == 1 and THOUSANDS.fullmatch(number[0] if separator == "," else number[0].replace(".", ",")):
        raise InputError(
            f"{heading} is {quoted(cell)}, in which the separator could mark decimals or thousands. Write "
            "the number without it."
        )
    return float(number[0].replace(",", ".").replace("\u2212", "-")) * factor
