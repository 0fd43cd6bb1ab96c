"""Reading a manifest, a folder of classes, a flat folder or one file."""

import csv
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from ballpass.trainer.recordings.names import column_key
from ballpass.trainer.recordings.reader import read_recording
from ballpass.trainer.recordings.recording import ReadOptions, Recording


def read_dataset(
    path: Path | str,
    options: ReadOptions | None = None,
    progress: Callable[[float], None] | None = None,
) -> list[Recording]:
    """Every recording, in the manifest's order or by name. The label is None where none is given."""
    path, options = Path(path), options or ReadOptions()
    if (path / "manifest.csv").is_file():
        path /= "manifest.csv"
    if path.is_dir():
        return [
            replace(read_recording(file, options), label=None if file.parent == path else file.parent.name)
            for file in sorted(path.rglob("*"))
            if file.is_file()
        ]
    if "manifest" not in path.name:
        return [read_recording(path, options)]
    recordings = []
    for row in csv.DictReader(path.read_text().splitlines()):
        stated = ReadOptions(
            rate=float(row.get("sample_rate_hz") or 0) or options.rate,
            channel=row.get("channel") or options.channel,
            unit=row.get("unit") or options.unit,
            rpm=float(row.get("rpm") or 0) or options.rpm,
        )
        recording = read_recording(path.parent / row["file"], stated)
        recordings.append(replace(recording, label=row[column_key(options.label)] or None, columns=row))
    return recordings
