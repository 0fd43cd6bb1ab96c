"""The formats, and which one a file is in. Each format's library is imported only when it is met."""

import importlib
import re
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

from ballpass.codegen.errors import InputError
from ballpass.trainer.recordings.formats.runs import in_turn
from ballpass.trainer.recordings.formats.table import Contents
from ballpass.trainer.recordings.limits import FILE_BYTES, WHOLE_FILE_BYTES, check_size


@dataclass(frozen=True)
class Format:
    name: str
    reader: str  # module and function
    suffixes: str
    signature: bytes  # a pattern for the file's first bytes
    limit: int = FILE_BYTES
    has_rows: bool = False  # which may be runs of samples

    def open(self, path: Path, files: ExitStack, interleaved: int | None = None) -> Contents:
        """What `files` is given stays open while the columns are read."""
        module, function = self.reader.split(".")
        read = getattr(importlib.import_module(f"{__name__}.{module}"), function)
        if self.has_rows:
            return read(path, files, interleaved)
        return in_turn(read(path, files), interleaved) if interleaved else read(path, files)


_START_BYTES = 1 << 16
_MARK = rb"(?:\xef\xbb\xbf)?"
_LETTER = rb"(?:[^\x00-\x08]|(?<=[!-~]{3})\x00)"  # fixed-width exports leave a NUL after some texts
_ZIP = rb"PK\x03\x04"
TEXT = Format(
    "text",
    "text.open_text",
    ".csv .tsv",
    rb"\xff\xfe|\xfe\xff|%b*\Z|%b{256}" % (_LETTER, _LETTER),
    has_rows=True,
)
EXCEL = Format(
    "Excel",
    "excel.open_excel",
    ".xlsx .xlsm .xlsb .xls .ods",
    rb"\xd0\xcf\x11\xe0|" + _ZIP + rb".{26}(?:\[Content_Types|_rels/|docProps/|xl/|mimetype)",
    WHOLE_FILE_BYTES,
    has_rows=True,
)
FORMATS = (
    Format("WAV", "wav.open_wav", ".wav .wave .rf64 .w64", rb"(?:RIFF|RIFX|RF64)....WAVE|riff\x2e\x91"),
    Format("FLAC", "wav.open_wav", ".flac", rb"fLaC"),
    Format("MATLAB 7.3", "hdf5.open_hdf5", ".mat", rb"MATLAB 7\.3"),
    Format("MATLAB", "matlab.open_matlab", ".mat", rb"MATLAB |.{124}(?:\x00\x01IM|\x01\x00MI)"),
    Format("MATLAB 4", "matlab.open_matlab_4", ".mat", rb".\x00{3}.{8}[\x00\x01]\x00{3}.\x00{3}[A-Za-z]"),
    Format("HDF5", "hdf5.open_hdf5", ".h5 .hdf5 .mat", rb"\x89HDF\r\n"),
    Format("NumPy", "numpy_files.open_npy", ".npy", rb"\x93NUMPY"),
    Format("NumPy archive", "numpy_files.open_npz", ".npz", _ZIP + rb".{26}[^\x00]*?\.npy|PK\x05\x06"),
    EXCEL,
    Format("Parquet", "parquet.open_parquet", ".parquet .pq", rb"PAR1[\x00-\x1f]", has_rows=True),
    Format("TDMS", "labview.open_tdms", ".tdms", rb"TDSm"),
    Format("LabVIEW", "labview.open_lvm", ".lvm", _MARK + rb"LabVIEW Measurement", WHOLE_FILE_BYTES),
    Format("UFF", "uff.open_uff", ".uff .unv .uff58 .buff", rb"\s*    -1 *\r?\n +\d+b?\s", WHOLE_FILE_BYTES),
    Format(
        "JSON",
        "edge_impulse.open_json",
        ".json",
        _MARK + rb'\s*(?:\{\s*["}]|(?!\[[^][]*\]\s*\S)\[\s*[-\d\[\]{])',  # lists on many lines are text
        WHOLE_FILE_BYTES,
    ),
    Format(
        "CBOR",
        "edge_impulse.open_cbor",
        ".cbor",
        rb"(?:\xd9\xd9\xf7)?[\xa1-\xbf][\x61-\x77][ -~]",
        WHOLE_FILE_BYTES,
    ),
    TEXT,
)
_REFUSED = {
    rb"\x1f\x8b|BZh\d|\xfd7zXZ|7z\xbc\xaf|Rar!|" + _ZIP: "it is a compressed archive. Unpack it first.",
    rb"\x80[\x02-\x05]": "it is a pickle, which could run code when read. Save the samples with numpy.save.",
}


def identify(path: Path) -> Format:
    """The content decides. A suffix that claims another format is refused, since one of them is a mistake."""
    if path.is_dir():
        raise InputError("it is a folder. Name one recording in it.")
    size = path.stat().st_size
    if not path.is_file():
        raise InputError("it is not an ordinary file. Save the samples to a file first.")
    if size == 0:
        raise InputError("the file is empty (0 bytes). Record or export it again.")
    check_size(size, FILE_BYTES)
    with path.open("rb") as file:
        start = file.read(_START_BYTES)
    found = [one for one in FORMATS if re.match(one.signature, start, re.DOTALL)]
    claimed = [one for one in FORMATS if path.suffix.lower() in one.suffixes.split()]
    if not found or (claimed and found[0] not in claimed):
        raise InputError(_mismatch(path, start, found, claimed))
    check_size(size, found[0].limit)
    return found[0]


def _mismatch(path: Path, start: bytes, found: list[Format], claimed: list[Format]) -> str:
    for signature, message in _REFUSED.items():
        if re.match(signature, start) and found in ([], [TEXT]):
            return message
    if found:
        suffix = found[0].suffixes.split()[0]
        return (
            f"it is named {path.suffix}, but its contents are {found[0].name}. Rename it to {suffix}, or "
            "export it again."
        )
    if claimed:
        return (
            f"it is named {path.suffix}, but starts with {start[:8]!r}, which such a file never does. Export "
            "it again."
        )
    known = ", ".join(one.name for one in FORMATS)
    return f"it starts with {start[:8]!r}, which is none of these formats: {known}. Export it as CSV or WAV."
