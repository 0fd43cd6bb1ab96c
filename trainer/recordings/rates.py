"""Where a sample rate comes from, and what happens when two sources differ."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations

from ballpass.codegen.errors import InputError
from ballpass.trainer.recordings.names import squashed

RATE_TOLERANCE = 0.005

# Plain "rate" is left out: in MFPT's files it is the speed of the shaft.
_RATE_NAMES = {"fs", "sr", "fsample", "fsamp", "srate", "odr"} | {
    first + second for first in ("sample", "sampling", "samp") for second in ("rate", "freq", "frequency")
}
_STEP_NAMES = {
    "dt",
    "deltat",
    "sampleinterval",
    "samplinginterval",
    "sampleperiod",
    "samplingperiod",
    "tinterval",
}
_LOWEST_HZ, _HIGHEST_HZ = 1e-6, 1e10


@dataclass(frozen=True)
class RateClaim:
    """`hz` is None for a time column with no unit, which can only confirm one of its `readings`."""

    origin: str
    hz: float | None
    readings: tuple[float, ...] = ()
    tolerance: float = RATE_TOLERANCE  # wider for a step that was saved with few digits

    @property
    def possible(self) -> tuple[float, ...]:
        return self.readings or ((self.hz,) if self.hz else ())

    @property
    def is_firm(self) -> bool:
        return not self.readings and self.tolerance <= RATE_TOLERANCE

    def __str__(self) -> str:
        shown = (self.hz,) if self.hz else self.readings[:3]
        return f"{self.origin} gives {' or '.join(f'{hz:g}' for hz in shown)} Hz"


def check_rate(hz: float, origin: str) -> float:
    if not _LOWEST_HZ <= hz <= _HIGHEST_HZ:
        raise InputError(
            f"{origin} gives a sample rate of {hz:g} Hz. It must be above 0 and at most {_HIGHEST_HZ:g}."
        )
    return hz


def from_step(seconds: float) -> float:
    """Steps are saved rounded, so a rate within 5 parts in 100,000 of a whole number is that number."""
    hz = 1 / seconds if seconds else math.inf
    if math.isfinite(hz) and abs(hz - round(hz)) <= 5e-5 * hz:
        return float(round(hz))
    return float(f"{hz:.7g}")


def named_rate(name: str, value: float, origin: str) -> RateClaim | None:
    """The rate that a number states, if its name is one like "fs", "SampleRate_kHz" or "dt"."""
    key = squashed(name)
    for names, scales in (
        (_RATE_NAMES, {"": 1, "hz": 1, "sps": 1, "khz": 1e3, "mhz": 1e6}),
        (_STEP_NAMES, {"": 1, "s": 1, "ms": 1e-3, "us": 1e-6}),
    ):
        for suffix, scale in scales.items():
            if key.endswith(suffix) and key.removesuffix(suffix) in names:
                hz = value * scale if names is _RATE_NAMES else from_step(value * scale)
                return RateClaim(origin, check_rate(hz, origin))
    return None


def settle(claims: Sequence[RateClaim]) -> RateClaim | None:
    """The first of the firmest claims, once all agree."""
    for one, other in combinations(claims, 2):
        tolerance = max(one.tolerance, other.tolerance)
        if not any(math.isclose(a, b, rel_tol=tolerance) for a in one.possible for b in other.possible):
            raise InputError(
                f"the sample rates disagree: {one}, but {other}. Correct or remove the wrong one; "
                "to train at another rate, use --model-rate."
            )
    usable = [claim for claim in claims if claim.hz]
    return min(usable, key=lambda claim: not claim.is_firm, default=None)
