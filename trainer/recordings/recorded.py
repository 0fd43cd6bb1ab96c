"""Saving a board's waveforms as a data set."""

import io
import logging
import math
import re
from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime, timezone
from functools import partial
from itertools import count
from pathlib import Path
from typing import Protocol

import numpy as np

from ballpass.codegen.errors import InputError
from ballpass.codegen.files import write_atomically
from ballpass.codegen.monitor.alarms import state_by_speed
from ballpass.codegen.monitor.description import Description
from ballpass.codegen.monitor.integers import NONE
from ballpass.codegen.monitor.report import State, Waveform
from ballpass.trainer.recordings import rates_agree, write_manifest
from ballpass.trainer.recordings.datasets.manifest_sheet import read_sheet
from ballpass.trainer.recordings.failures import errors_about

log = logging.getLogger(__name__)

_COLUMNS = ("file", "label", "rpm", "sample_rate_hz", "unit", "sensitivity")


class Board(Protocol):
    """`ballpass.hil_tests.MonitorLink` is one."""

    description: Description

    def capture(self, samples: int, progress: Callable[[float], None]) -> Waveform: ...


@dataclass(frozen=True)
class RecordedSet:
    """A folder with a manifest. Each recording is added whole, and nothing there is overwritten."""

    folder: Path

    @property
    def manifest(self) -> Path:
        return self.folder / "manifest.csv"

    def rows(self) -> list[dict[str, str]]:
        """Refuses a folder to which adding would do harm."""
        with errors_about(self.folder):
            if not self.manifest.exists():
                found = self.folder.iterdir() if self.folder.exists() else ()
                if not all(re.fullmatch(r"\..*|\d+\.npy", path.name) for path in found):
                    raise InputError("a new manifest would hide the files there. Choose an empty --out.")
                return []
        with errors_about(self.manifest):
            sheet = read_sheet(self.manifest)
            if sheet.separator != "," or not set(_COLUMNS) <= set(sheet.headings.values()):
                raise InputError(
                    f"`record` adds only to a comma-separated manifest with the columns "
                    f"{', '.join(_COLUMNS)}. Choose another --out."
                )
        headings = sheet.headings.items()
        return [{heading: row.get(key, "") for key, heading in headings} for row in sheet.rows.values()]

    def add(self, waveform: Waveform, label: str, board: Description) -> dict[str, str]:
        """Gives the manifest's new row."""
        milli_hz, centi_rpm = waveform.milli_hz, (waveform.slowest, waveform.fastest)
        rows = self.rows()
        listed = {row.get("file") for row in rows}
        names = (f"{number:04}.npy" for number in count(len(rows) + 1))
        name = next(name for name in names if name not in listed and not (self.folder / name).exists())
        rate = board.sample_rate_hz
        if milli_hz != NONE and not rates_agree(milli_hz / 1000, rate):
            log.info(f"The sensor's clock gives {milli_hz / 1000:.1f} Hz. Train with --model-rate {rate:g}.")
            rate = milli_hz / 1000
        row = {
            "file": name,
            "label": label,
            "rpm": "" if NONE in centi_rpm or not sum(centi_rpm) else f"{sum(centi_rpm) / 200:.2f}",
            "sample_rate_hz": f"{rate:.10g}",
            "unit": "counts",
            "sensitivity": f"{board.counts_per_g:.10g} counts/g" if board.counts_per_g else "",
            "sensor": board.sensor,
            "recorded_at": datetime.now(timezone.utc).isoformat(timespec="seconds"),
        }
        content = io.BytesIO()
        np.save(content, waveform.samples)
        write_atomically(self.folder / name, content.getvalue())
        write_manifest(self.manifest, [*rows, row])
        return row


def record(
    board: Board,
    dataset: RecordedSet,
    label: str,
    seconds: float,
    recordings: int = 1,
    progress: Callable[[float], None] = lambda share: None,
) -> list[dict[str, str]]:
    """Gives the new rows. A waveform that would mislead training is kept, but with no label."""
    description, taken = board.description, 0
    rows: list[dict[str, str]] = []
    total = max(round(seconds * description.sample_rate_hz), recordings * description.window)
    while taken < total:
        wanted = math.ceil((total - taken) / max(1, recordings - len(rows)))
        waveform = board.capture(wanted, partial(_advance, progress, taken / total, 1 / total))
        if reason := _unfit_for_training(waveform):
            log.warning(f"Recording {len(rows) + 1} has no label, so training skips it: {reason}.")
        rows.append(dataset.add(waveform, "" if reason else label, description))
        taken += len(waveform.samples)
    return rows


def _advance(progress: Callable[[float], None], done: float, per_sample: float, samples: float) -> None:
    progress(done + samples * per_sample)


def _unfit_for_training(waveform: Waveform) -> str | None:
    if waveform.samples.min() == waveform.samples.max():
        return "the sensor gave one value throughout"
    reasons = {State.STOPPED: "the shaft was not turning", State.SPEED_CHANGING: "the speed moved by over 2%"}
    return reasons.get(state_by_speed(waveform.slowest, waveform.fastest))
