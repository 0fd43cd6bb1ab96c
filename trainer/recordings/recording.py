"""What the reader is told, and what it gives back."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from ballpass.codegen.errors import InputError
from ballpass.trainer.recordings.limits import CHANNELS
from ballpass.trainer.recordings.rates import RATE_TOLERANCE, check_rate
from ballpass.trainer.recordings.units import Unit, parse_sensitivity, parse_unit

Samples = NDArray[np.float32]


def rates_agree(one: float, other: float) -> bool:
    return abs(one - other) <= RATE_TOLERANCE * max(one, other)


@dataclass(frozen=True)
class ReadOptions:
    """Facts that a file, or its row in a manifest, may leave out."""

    rate: float | None = None
    channel: str | None = None
    unit: str | None = None
    sensitivity: str | None = None  # such as "100 mV/g" or "256 counts/g"
    rpm: float | tuple[float, float] | None = None  # the speed, or the range that it lies in
    label: str = "label"  # the manifest's column that holds the class; with "", no class is read
    interleaved: int | None = None  # each row is a run of samples, of this many channels in turn

    def __post_init__(self) -> None:
        if self.interleaved is not None and not 1 <= self.interleaved <= CHANNELS:
            raise InputError(
                f"--interleaved is {self.interleaved}. Give a number of channels from 1 to {CHANNELS:,}."
            )
        if self.rate is not None:
            check_rate(self.rate, "--rate")
        for rpm in self.speeds or ():
            if not 0 < rpm < math.inf:
                raise InputError(f"a shaft speed of {rpm:g} rpm is not possible. Give a number above 0.")
        if self.speeds and self.speeds[0] > self.speeds[1]:
            raise InputError("the range of speeds runs backwards. Write {1:g}:{0:g}.".format(*self.speeds))
        if self.unit is not None:
            parse_unit(self.unit)
        if self.sensitivity is not None:
            parse_sensitivity(self.sensitivity)

    @property
    def speeds(self) -> tuple[float, float] | None:
        return self.rpm if self.rpm is None or isinstance(self.rpm, tuple) else (self.rpm, self.rpm)


@dataclass(frozen=True, eq=False)
class Recording:
    """One channel of one file. Every sample is finite."""

    path: Path
    samples: Samples
    rate: float
    unit: str | None = None  # "g" for any acceleration, "V", "counts" (whole numbers), or the file's own word
    label: str | None = None
    rpm: float | None = None
    columns: Mapping[str, str] = field(default_factory=dict)  # its manifest row, by `column_key`
    gaps: tuple[int, ...] = ()  # indices of the samples that follow a break in time
    channel: str = ""
    origins: Mapping[str, str] = field(default_factory=dict)  # where "rate", "unit" and "rpm" came from
    written_unit: Unit | None = None  # of the numbers in the file, before any conversion
    written_label: str | None = None  # "Normal", where `label` is "normal"
    rpm_range: tuple[float, float] | None = None  # in place of `rpm`, where only a range is known
    assumed: tuple[str, ...] = ()  # where the form has a second meaning: what was taken, and the remedy

    @property
    def speeds(self) -> tuple[float, float] | None:
        """The lowest and highest rpm that it may have."""
        return self.rpm_range if self.rpm is None else (self.rpm, self.rpm)

    @property
    def file(self) -> str:
        """As its manifest or its folder names it."""
        return self.columns.get("file") or self.path.name

    @property
    def stretches(self) -> list[Samples]:
        """Views of the unbroken runs of samples. No window or filter may reach across two of them."""
        return [self.samples[start:stop] for start, stop in pairwise((0, *self.gaps, len(self.samples)))]


def common_unit(recordings: Sequence[Recording]) -> str | None:
    """The unit that the recordings share, if any states one. Samples in two units cannot share a scale."""
    examples = {recording.unit: recording.path for recording in recordings if recording.unit}
    if len(examples) > 1:
        raise InputError(
            f"{' and '.join(map(str, examples.values()))}: they are in {' and '.join(examples)}. "
            "Give --sensitivity, such as '100 mV/g', so that all convert to g."
        )
    return next(iter(examples), None)
