"""NumPy's .npy and .npz. They are read in blocks, and objects in them are never unpickled."""

import math
import tempfile
import zipfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import IO, Any

import numpy as np
from numpy.lib import format as npy

from ballpass.trainer.recordings.failures import cut_off
from ballpass.trainer.recordings.formats.table import Block, Contents
from ballpass.trainer.recordings.formats.variables import (
    Matrix,
    Other,
    Place,
    Variable,
    from_array,
    length_and_channels,
    sort_variables,
)
from ballpass.trainer.recordings.limits import BLOCK_VALUES, FILE_BYTES, check_size

Opener = Callable[[], IO[bytes]]


def open_npy(path: Path, files: ExitStack) -> Contents:
    return sort_variables(_variables((), lambda: path.open("rb"), path.stat().st_size))


def open_npz(path: Path, files: ExitStack) -> Contents:
    archive = files.enter_context(zipfile.ZipFile(path))
    members = [member for member in archive.infolist() if member.filename.endswith(".npy")]
    check_size(sum(member.file_size for member in members), FILE_BYTES, "unpacked, it")
    return sort_variables(
        variable
        for member in members
        for variable in _variables((member.filename[:-4],), partial(archive.open, member), member.file_size)
    )


def moved_to_disk(matrix: Matrix, files: ExitStack) -> Matrix:
    """For a library that loads a file whole: its copy can then be freed before ours is made."""
    path = Path(files.enter_context(tempfile.TemporaryDirectory())) / "samples"
    length, channels = length_and_channels(matrix.shape)
    with path.open("wb") as file:
        for channel in range(channels):
            for block in matrix.blocks(channel, BLOCK_VALUES):
                block.astype(np.float64).tofile(file)
    shape = (channels, length)
    return Matrix(shape, partial(_blocks, lambda: path.open("rb"), 0, shape, np.dtype(np.float64), None))


def _variables(place: Place, opener: Opener, size: int) -> Iterator[tuple[Place, Variable]]:
    with opener() as file:
        read_header = (
            npy.read_array_header_1_0 if npy.read_magic(file) == (1, 0) else npy.read_array_header_2_0
        )
        shape, fortran_order, dtype = read_header(file)
        start = file.tell()
        if dtype.hasobject:
            yield place, Other("pickled Python objects, which are never loaded")
            return
        needed = math.prod(shape) * dtype.itemsize
        check_size(needed, FILE_BYTES, "its array")
        if start + needed > size:
            raise cut_off(f"its array needs {start + needed:,} bytes, and it ends at byte {size:,}")
        if math.prod(shape) <= 1 and not dtype.names:
            yield place, from_array(np.frombuffer(file.read(needed), dtype))
            return
    stored = shape[::-1] if fortran_order else shape
    for name in dtype.names or (None,):
        kind = dtype[name] if name else dtype
        blocks = partial(_blocks, opener, start, stored, dtype, name)
        variable = Matrix(stored, blocks) if kind.kind in "iufM" else from_array(np.empty(0, kind.str))
        yield (*place, name) if name else place, variable


def _blocks(
    opener: Opener,
    start: int,
    shape: tuple[int, ...],
    dtype: np.dtype[Any],
    name: str | None,
    channel: int,
    size: int,
) -> Iterator[Block]:
    length, channels = length_and_channels(shape)
    interleaved = next(extent for extent in shape if extent > 1) == length
    stride = channels if interleaved else 1
    size = min(size, BLOCK_VALUES // stride)
    with opener() as file:
        file.seek(start if interleaved else start + channel * length * dtype.itemsize)
        for done in range(0, length, size):
            count = min(size, length - done) * stride
            values = np.frombuffer(file.read(count * dtype.itemsize), dtype, count)
            values = (values[name] if name else values)[channel % stride :: stride]
            yield values.astype("datetime64[ns]").astype(np.int64) if values.dtype.kind == "M" else values
