"""MATLAB's files before version 7.3."""

import struct
import zlib
from contextlib import ExitStack
from pathlib import Path
from typing import TypeGuard

from scipy.io import loadmat

from ballpass.trainer.recordings.failures import cut_off
from ballpass.trainer.recordings.formats.numpy_files import moved_to_disk
from ballpass.trainer.recordings.formats.table import Contents
from ballpass.trainer.recordings.formats.variables import (
    Matrix,
    Other,
    Variable,
    flatten,
    is_signal,
    sort_variables,
)
from ballpass.trainer.recordings.limits import FILE_BYTES, check_size

_HEADER_BYTES = 128
_COMPRESSED = 15
_LONG_SAMPLES = 1 << 25


def open_matlab(path: Path, files: ExitStack) -> Contents:
    check_size(_unpacked_size(path), FILE_BYTES, "unpacked, it")
    return open_matlab_4(path, files)


def open_matlab_4(path: Path, files: ExitStack) -> Contents:
    """Version 4 has no compression, so its size needs no closer look."""
    loaded = loadmat(files.enter_context(path.open("rb")), simplify_cells=True)
    variables = list(flatten({name: value for name, value in loaded.items() if not name.startswith("__")}))
    if "__function_workspace__" in loaded:
        variables.append((("objects",), Other("such as tables, which only MATLAB reads; use table2array")))
    return sort_variables(
        (place, moved_to_disk(variable, files) if _is_long(variable) else variable)
        for place, variable in variables
    )


def _is_long(variable: Variable) -> TypeGuard[Matrix]:
    return isinstance(variable, Matrix) and is_signal(variable.shape) and max(variable.shape) > _LONG_SAMPLES


def _unpacked_size(path: Path) -> int:
    """SciPy cannot tell this without unpacking everything. Each variable begins with its size."""
    total, size = 0, path.stat().st_size
    with path.open("rb") as file:
        tag = struct.Struct("<II" if file.read(_HEADER_BYTES).endswith(b"IM") else ">II")
        while (start := file.tell()) + tag.size <= size:
            kind, stored = tag.unpack(file.read(tag.size))
            end = start + tag.size + stored
            if end > size:
                raise cut_off(
                    f"the variable at byte {start:,} needs {stored:,} bytes, and it ends at {size:,}"
                )
            if kind == _COMPRESSED:
                _, stored = tag.unpack(
                    zlib.decompressobj().decompress(file.read(min(stored, 1024)), tag.size)
                )
            total += stored
            file.seek(end)
    return total
