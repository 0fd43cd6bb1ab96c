"""How a file or a data set is read, and what in it would spoil training."""

from collections.abc import Callable
from dataclasses import asdict, dataclass, field
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np

from ballpass.trainer.recordings.datasets.reader import check_rate_was_used, list_entries, overruled
from ballpass.trainer.recordings.failures import errors_about
from ballpass.trainer.recordings.formats.table import in_blocks
from ballpass.trainer.recordings.inspecting.findings import Finding, find_in_channel, find_in_dataset
from ballpass.trainer.recordings.inspecting.summary import Summary
from ballpass.trainer.recordings.recording import ReadOptions, Samples, rates_agree
from ballpass.trainer.recordings.signals.channels import Channel, FileReading, read_channels
from ballpass.trainer.recordings.signals.reader import (
    Entry,
    convert,
    settle_scale,
    settle_speed,
    settle_timing,
)

_MOST_EXCERPTS = 8
_MOST_CLASSES_SHOWN = 24
_EXCERPT_SAMPLES = 1 << 19
_FINGERPRINT_SAMPLES = 2048


@dataclass
class Inspection:
    path: Path
    is_dataset: bool
    channels: list[Summary] = field(default_factory=list)  # in a data set, one for each recording
    findings: list[Finding] = field(default_factory=list)
    assumed: dict[str, list[str]] = field(default_factory=dict)  # each assumption, and the files that need it
    ignored: dict[str, str] = field(default_factory=dict)  # what else a single file holds: name to reason
    excerpts: list[tuple[Summary, Samples]] = field(default_factory=list)  # of each channel or class, to plot

    @property
    def sample_rate_hz(self) -> float | None:
        """None if it is unknown, or not the same throughout."""
        rates = [channel.sample_rate_hz or 0 for channel in self.channels]
        return min(rates) if min(rates) and rates_agree(min(rates), max(rates)) else None

    def as_dict(self) -> dict[str, Any]:
        return {
            "sample_rate_hz": self.sample_rate_hz,
            "channels": [asdict(channel) for channel in self.channels],
            "ignored": self.ignored,
            "assumed": [{"files": files, "message": message} for message, files in self.assumed.items()],
            "findings": [asdict(finding) for finding in self.findings],
        }


def inspect_data(
    path: Path | str, options: ReadOptions | None = None, progress: Callable[[float], None] | None = None
) -> Inspection:
    """Every channel of one file, or the chosen channel of each file in a data set. No rate is needed."""
    path, options = Path(path), options or ReadOptions()
    entries = list_entries(path, options)
    inspection = _inspect(path, entries, progress)
    if again := overruled(entries, options, [channel.sample_rate_hz or 0 for channel in inspection.channels]):
        inspection = _inspect(path, again, progress)
    check_rate_was_used(path, options, [channel.sample_rate_hz or 0 for channel in inspection.channels])
    return inspection


def _inspect(path: Path, entries: list[Entry], progress: Callable[[float], None] | None) -> Inspection:
    inspection = Inspection(path, is_dataset=entries[0].path != path)
    beginnings, shown = [], _to_show([entry.label for entry in entries])
    for done, entry in enumerate(entries, 1):
        with errors_about(entry.place):
            reading = read_channels(
                entry.path, entry.options.channel, entry.options.interleaved, every=not inspection.is_dataset
            )
            for at, channel in enumerate(reading.channels):
                _add(inspection, channel, reading, entry, is_shown=done - 1 in shown and at < _MOST_EXCERPTS)
                beginnings.append(channel.samples[:_FINGERPRINT_SAMPLES].copy())
        if progress:
            progress(done / len(entries))
    if inspection.is_dataset:
        inspection.findings += find_in_dataset(inspection.channels, beginnings)
    else:
        inspection.ignored = reading.ignored
    return inspection


def _to_show(labels: list[str | None]) -> set[int]:
    """Recordings of every class, spread evenly over it, since its first ones may all be alike."""
    classes = list(dict.fromkeys(labels))[:_MOST_CLASSES_SHOWN]
    shown: set[int] = set()
    for label in classes:
        own = [at for at, other in enumerate(labels) if other == label]
        shown.update(
            own[at] for at in np.linspace(0, len(own) - 1, _MOST_EXCERPTS // len(classes) or 1, dtype=int)
        )
    return shown


def _add(
    inspection: Inspection, channel: Channel, reading: FileReading, entry: Entry, *, is_shown: bool
) -> None:
    timing, scale = settle_timing(channel, entry), settle_scale(channel, entry)
    rate, gaps = timing.rate, timing.gaps
    mean, rms = _mean_and_rms(channel.samples)
    problems = list(find_in_channel(channel.samples, gaps))
    if rate is None:
        problems.append(("no_rate", timing.question))
    read_as = convert(channel, scale, entry.options.sensitivity)
    rpm, rpm_range = settle_speed(reading.rpm, entry)
    summary = Summary(
        name=channel.name,
        samples=len(channel.samples),
        unit=scale.unit.name if scale.unit else None,
        mean=mean * scale.factor,
        rms=rms * scale.factor,
        sample_rate_hz=rate.hz if rate else None,
        rate_source=rate.origin if rate else None,
        unit_source=scale.origin,
        read_as=read_as,
        rms_as_read=_mean_and_rms(channel.samples)[1] if read_as else rms,
        gaps=len(gaps),
        file=entry.columns.get("file", entry.path.name),
        format=reading.format,
        label=entry.label,
        rpm=rpm,
        rpm_range=rpm_range,
    )
    inspection.channels.append(summary)
    for message in timing.assumed:
        files = inspection.assumed.setdefault(message, [])
        files += [] if files[-1:] == [summary.file] else [summary.file]
    subject = summary.file if inspection.is_dataset else summary.name
    inspection.findings += [Finding(kind, (subject,), message) for kind, message in problems]
    if is_shown:
        start, stop = max(pairwise((0, *gaps, summary.samples)), key=lambda ends: ends[1] - ends[0])
        inspection.excerpts.append((summary, channel.samples[start:stop][:_EXCERPT_SAMPLES].copy()))


def _mean_and_rms(samples: Samples) -> tuple[float, float]:
    mean = float(samples.mean(dtype=np.float64))
    blocks = (block.astype(np.float64) for block in in_blocks(samples)())
    return mean, float(np.sqrt(sum(np.square(block - mean).sum() for block in blocks) / len(samples)))
