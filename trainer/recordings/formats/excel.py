"""Workbooks. Each sheet is read as the text table that it would be saved as."""

import csv
import datetime
import io
import re
import zipfile
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path

from python_calamine import CalamineWorkbook

from ballpass.codegen.errors import InputError
from ballpass.trainer.recordings.formats.table import Contents
from ballpass.trainer.recordings.limits import SHEET_CELLS, WHOLE_FILE_BYTES, check_size

_FEWEST_ROWS = 8  # beside a longer sheet, one shorter than this holds settings or notes


def open_excel(path: Path, files: ExitStack, interleaved: int | None) -> Contents:
    from ballpass.trainer.recordings.formats.text import read_table

    contents = Contents([])
    sheets = dict(sheets_as_text(path))
    long_enough = {name: text for name, text in sheets.items() if text.count("\n") >= _FEWEST_ROWS} or sheets
    for name, text in sheets.items():
        if name not in long_enough:
            contents.ignored[f"sheet {name}"] = "too few rows"
            continue
        try:
            prefix = f"{name}/" if len(long_enough) > 1 else ""
            sheet = read_table(
                io.StringIO(text), text[-4096:], interleaved, prefix=prefix, line_word=f"sheet {name!r}, row"
            )
        except InputError as error:
            if "--interleaved" in str(error):
                raise
            contents.ignored[f"sheet {name}"] = str(error).split(";")[0].split(". ")[0]
            continue
        contents.tables += sheet.with_own_rates()
        contents.ignored |= sheet.ignored
        contents.unit = sheet.unit if len(long_enough) == 1 else None
    return contents


def sheets_as_text(path: Path) -> Iterator[tuple[str, str]]:
    """Each sheet's name, and its cells with tabs between them and one line for each row."""
    if zipfile.is_zipfile(path):
        _check_unpacked_size(path)
    with path.open("rb") as file, CalamineWorkbook.from_filelike(file) as book:
        for name in book.sheet_names:
            text = io.StringIO()
            rows = book.get_sheet_by_name(name).to_python(skip_empty_area=False)
            csv.writer(text, delimiter="\t", lineterminator="\n").writerows(map(_spell, row) for row in rows)
            yield name, text.getvalue()


def _spell(cell: object) -> str:
    if isinstance(cell, float):
        return repr(cell).removesuffix(".0")
    if type(cell) is datetime.date:
        return f"{cell} 00:00:00"
    return " ".join(str(cell).split())


def _check_unpacked_size(path: Path) -> None:
    with zipfile.ZipFile(path) as archive:
        check_size(sum(part.file_size for part in archive.infolist()), WHOLE_FILE_BYTES, "unpacked, it")
        for name in archive.namelist():
            with archive.open(name) as part:
                extent = re.search(rb'<dimension ref="(?:\w+:)?([A-Z]+)(\d+)"', part.read(4096))
            # A sheet is loaded as a full rectangle, so one stray cell far away can take all the memory.
            if extent:
                columns = sum((letter - 64) * 26**power for power, letter in enumerate(extent[1][::-1]))
                if columns * int(extent[2]) > SHEET_CELLS:
                    raise InputError(
                        f"a sheet reaches to cell {(extent[1] + extent[2]).decode()}, past the limit of "
                        f"{SHEET_CELLS:,} cells. Delete the stray cells, or save it as CSV."
                    )
