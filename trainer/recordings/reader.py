"""Reading one file."""

from pathlib import Path

import numpy as np

from ballpass.codegen.errors import InputError
from ballpass.trainer.recordings.recording import ReadOptions, Recording


def read_recording(path: Path | str, options: ReadOptions | None = None) -> Recording:
    path, options = Path(path), options or ReadOptions()
    if not path.is_file():
        raise InputError(f"{path}: there is no such file. Check the path.")
    if path.suffix == ".npz":
        arrays = dict(np.load(path))
    elif path.suffix == ".mat":
        from scipy.io import loadmat

        arrays = {name: array for name, array in loadmat(path).items() if np.size(array) > 1}
    else:
        table = np.genfromtxt(path, delimiter=",", names=True)
        arrays = {name: table[name] for name in table.dtype.names or ()}
    names = [name for name in arrays if (options.channel or "") in name]
    if len(names) != 1:
        raise InputError(f"{path}: choose one of {', '.join(arrays)} with --channel.")
    if options.rate is None:
        raise InputError(f"{path}: it does not state its sample rate. Give --rate.")
    samples = arrays[names[0]].ravel().astype(np.float32)
    return Recording(path, samples, options.rate, options.unit, rpm=options.rpm, channel=names[0])
