"""Time and memory of reading: python tests/benchmarks/reading.py CWRU_FOLDER MODEL.onnx [CASE...]

It writes up to 3 GB of temporary files. Each figure is for a whole command, start-up included.
"""

import csv
import os
import subprocess
import sys
import tempfile
import time
import zipfile
from pathlib import Path

RATE = 25_600
HOUR = 3600 * RATE


def measure(title, *arguments, status=0):
    start = time.perf_counter()
    command = [sys.executable, "-m", "ballpass.cli", *map(str, arguments)]
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE)
    errors = process.stderr.read()
    _, ending, usage = os.wait4(process.pid, 0)
    assert os.waitstatus_to_exitcode(ending) == status, errors
    megabytes = usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e6 / 1024)
    wall, cpu = time.perf_counter() - start, usage.ru_utime + usage.ru_stime
    print(f"{title:<48} {wall:6.1f} s wall {cpu:6.1f} s CPU {megabytes:6.0f} MB", flush=True)


def make(function, *arguments):
    """In another process, since a child's peak memory starts from its parent's."""
    subprocess.run([sys.executable, __file__, function.__name__, *map(str, arguments)], check=True)


def noise(count):
    import numpy as np

    block = np.random.default_rng(0).normal(size=1_024_000).astype(np.float32) / 8
    for start in range(0, int(count), len(block)):
        yield start, block[: int(count) - start]


def write_csv(path, count, channels, clock="seconds"):
    import numpy as np
    import polars as pl

    with Path(path).open("wb") as file:
        for start, block in noise(count):
            columns = {"time (s)": (start + np.arange(len(block))) / RATE}
            if clock == "timestamps":
                columns = {
                    "time": (1.7e15 + columns["time (s)"] * 1e6).astype(np.int64).view("datetime64[us]")
                }
            columns |= {f"{name} (g)": np.roll(block, shift) for shift, name in enumerate(channels)}
            pl.DataFrame(columns).write_csv(file, include_header=not start, float_precision=6)


def write_wav(path):
    import soundfile

    with soundfile.SoundFile(path, "w", RATE, 1, "PCM_16") as file:
        for _, block in noise(HOUR):
            file.write(block)


def write_npy(path):
    import numpy as np

    np.save(path, np.concatenate([block for _, block in noise(HOUR)], dtype=np.float64))


def write_mat(path):
    import numpy as np
    from scipy.io import savemat

    savemat(path, {"x": np.concatenate([block for _, block in noise(HOUR)], dtype=np.float64)})


def rows(folder, cwru, model):
    for channels, clock in (("x", "seconds"), ("xyz", "seconds"), ("x", "timestamps")):
        make(write_csv, folder / "long.csv", 10_000_000, channels, clock)
        measure(f"inspect 10 million rows of {clock} and {channels}", "inspect", folder / "long.csv")


def hour(folder, cwru, model):
    for writer, name, *more in (
        (write_wav, "hour.wav"),
        (write_npy, "hour.npy"),
        (write_mat, "hour.mat"),
        (write_csv, "hour.csv", HOUR, "x"),
    ):
        make(writer, folder / name, *more)
        measure(f"predict {name}", "predict", model, folder / name, "--rate", RATE, "--rpm", 1797, "--json")
        (folder / name).unlink()


def growth(folder, cwru, model):
    header, *listed = csv.reader((cwru / "manifest.csv").read_text().splitlines())
    for copies in (1, 10):
        with (folder / "manifest.csv").open("w", newline="") as file:
            csv.writer(file).writerows([header, *([cwru / name, *rest] for name, *rest in listed * copies)])
        measure(f"inspect CWRU x{copies}", "inspect", folder)
        measure(f"evaluate CWRU x{copies}", "evaluate", model, folder)


def refusal(folder, cwru, model):
    with (folder / "huge.csv").open("wb") as file:
        file.truncate(5 << 30)
    measure("refuse a CSV of 5 GB", "inspect", folder / "huge.csv", status=2)
    archive = zipfile.ZipFile(folder / "huge.npz", "w", zipfile.ZIP_DEFLATED, compresslevel=1)
    with archive, archive.open("x.npy", "w", force_zip64=True) as member:
        for _ in range(4100):
            member.write(bytes(1 << 20))
    measure("refuse an .npz that unpacks past 4 GB", "inspect", folder / "huge.npz", status=2)


if __name__ == "__main__":
    if sys.argv[1].startswith("write_"):
        globals()[sys.argv[1]](*sys.argv[2:])
    else:
        for case in sys.argv[3:] or ("rows", "hour", "growth", "refusal"):
            with tempfile.TemporaryDirectory() as scratch:
                globals()[case](Path(scratch), Path(sys.argv[1]).resolve(), sys.argv[2])
