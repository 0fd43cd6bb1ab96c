"""HDF5, and MATLAB 7.3, which is HDF5 with a class on each variable."""

from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from ballpass.trainer.recordings.formats.table import Contents
from ballpass.trainer.recordings.formats.variables import (
    DEEPEST_NESTING,
    Other,
    Place,
    Variable,
    flatten,
    from_array,
    sort_variables,
)
from ballpass.trainer.recordings.limits import FILE_BYTES, check_size

_NUMERIC = {"", "double", "single"} | {f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)}
_MOST_CELLS = 1024


def open_hdf5(path: Path, files: ExitStack) -> Contents:
    root = files.enter_context(h5py.File(path, "r"))
    sizes: list[int] = []
    root.visititems(
        lambda _, node: sizes.append((node.size or 0) * node.dtype.itemsize if _is_array(node) else 0)
    )
    check_size(sum(sizes), FILE_BYTES, "unpacked, it")
    return sort_variables(_walk(root, (), set()))


def _is_array(node: Any) -> bool:
    return isinstance(node, h5py.Dataset)


def _text(value: Any) -> Any:
    return value.decode(errors="replace") if isinstance(value, bytes) else value


def _walk(node: Any, place: Place, seen: set[Any]) -> Iterator[tuple[Place, Variable]]:
    if len(place) > DEEPEST_NESTING or node in seen:
        return
    seen.add(node)
    kind = _text(node.attrs.get("MATLAB_class", ""))
    for name, value in node.attrs.items():
        if not name.startswith(("MATLAB_", "H5PATH")) and np.size(value) == 1:
            yield from flatten(_text(value), (*place, name))
    if "MATLAB_sparse" in node.attrs or "MATLAB_empty" in node.attrs:
        yield place, Other("sparse" if "MATLAB_sparse" in node.attrs else "empty")
    elif isinstance(node, h5py.Group):
        for name in node:
            # Links to other files are not followed.
            if not name.startswith("#") and isinstance(node.get(name, getlink=True), h5py.HardLink):
                yield from _walk(node[name], (*place, name), seen)
    elif not _is_array(node) or not node.size or node.external or node.is_virtual:
        yield place, Other("not stored in this file")
    elif h5py.check_dtype(ref=node.dtype) and node.size <= _MOST_CELLS:
        for number, reference in enumerate(np.ravel(node[()]), 1):
            yield from _walk(node.file[reference], (*place, str(number)), seen)
    elif kind == "char" and node.size <= _MOST_CELLS:
        yield place, "".join(map(chr, np.ravel(node[()])))
    else:
        yield place, from_array(node) if kind in _NUMERIC else Other(f"a MATLAB {kind}")
