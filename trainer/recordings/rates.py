"""Where a sample rate comes from, and what happens when two sources differ."""

import math
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from decimal import Decimal
from itertools import combinations

from ballpass.codegen.errors import InputError
from ballpass.trainer.recordings.names import quoted, squashed
from ballpass.trainer.recordings.units import Unit, known_unit

RATE_TOLERANCE = 0.005
TIME_SCALES = (1, 1e-3, 1e-6, 1e-9)
# Seconds are the only likely unit of a shorter step: in milliseconds it would be past any analyser's rate.
LONGEST_STEP_IN_SECONDS = 1 / 205

# Plain "rate" is left out: in MFPT's files it is the speed of the shaft.
_RATE_NAMES = {"fs", "sr", "fsample", "fsamp", "srate", "odr", "samplespersecond"} | {
    first + second for first in ("sample", "sampling", "samp") for second in ("rate", "freq", "frequency")
}
_STEP_NAMES = {
    "dt",
    "deltat",
    "deltax",
    "sampleinterval",
    "samplinginterval",
    "sampleperiod",
    "samplingperiod",
    "tinterval",
}
_HERTZ, _UNNAMED_TIME = Unit("Hz", "Hz"), Unit("", "s")
_LOWEST_HZ, _HIGHEST_HZ = 1e-6, 1e10
_LIKELY_ROUNDING = 0.05  # wider, and a --rate that fills in for other files would take this one's place
_POINT_OR_THOUSANDS = re.compile(r"[1-9]\d{0,2}\.\d{3}")
_FAST_HZ, _FASTEST_HZ = 100_000, 512_000  # between these, recorders offer only round rates
_THINNING = r"(?:decim(?!al)|(?:down|sub|under|\bre).?sampl|(?:rate|odr).?div)"
_FACTOR = r"(?:(?:1[/:])?(?:[2-9]|1\d)|0[.,]0*[1-9])"
_DECIMATION = re.compile(
    rf"(?i){_THINNING}[a-z_ ()]*[\W_]*(?:\bx?{_FACTOR}|\b(?:yes|true|on)\b)|\b{_FACTOR}\d* ?x {_THINNING}"
    r"|every \d+(?:nd|rd|th) (?:sample|point|value|row)"
)


@dataclass(frozen=True)
class RateClaim:
    """What one source says about the rate.

    With no `hz`, it can only confirm one of its `readings`: it is in doubt, or has too few digits. With both,
    `hz` is the likeliest of them, and gives way to a firm claim of another.
    """

    origin: str
    hz: float | None
    readings: tuple[float, ...] = ()
    tolerance: float = RATE_TOLERANCE  # wider for a rounded step, and for times of arrival
    advice: str = ""  # a sentence to follow it, where it leaves the rate open or `hz` is only the likeliest

    @property
    def possible(self) -> tuple[float, ...]:
        return self.readings or ((self.hz,) if self.hz else ())

    @property
    def is_firm(self) -> bool:
        return not self.readings and self.tolerance <= RATE_TOLERANCE

    def fits(self, other: "RateClaim") -> bool:
        tolerance = max(self.tolerance, other.tolerance)
        return any(math.isclose(a, b, rel_tol=tolerance) for a in self.possible for b in other.possible)

    def __str__(self) -> str:
        if not self.hz and self.tolerance > RATE_TOLERANCE:
            low, high = (self.readings[0] / (1 + sign * self.tolerance) for sign in (1, -1))
            return f"{self.origin} is rounded, and fits any rate from {low:.0f} to {high:.0f} Hz"
        shown = (self.hz,) if self.hz else self.readings[:3]
        return f"{self.origin} gives {' or '.join(f'{hz:g}' for hz in shown)} Hz" if shown else self.origin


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


def step_claim(seconds: float, origin: str, written: str | None = None) -> RateClaim:
    """A step that is `written` in decimals gives a rate only if it has the digits for one."""
    hz = check_rate(from_step(seconds), origin)
    error = 0.5 / _digits(written) if written else 0
    if error <= RATE_TOLERANCE:
        return RateClaim(origin, hz)
    return RateClaim(origin, None, (hz,), error, f" If the step is exact, the rate is {hz:g} Hz.")


def _digits(written: str) -> int:
    return int("".join(map(str, Decimal(written).as_tuple().digits)))


def named_rate(
    name: str, value: float, origin: str, written: str | None = None, unit: Unit | None = None
) -> RateClaim | None:
    """The rate that a number states, if its name is one like "fs", "SampleRate_kHz" or "dt"."""
    if hertz := _unit_after(name, _RATE_NAMES, unit, _HERTZ):
        if hertz.factor == 1 and written and _may_mark_thousands(written):
            advice = f" The point in {written} could mark decimals or thousands."
            return RateClaim(origin, None, (value, 1000 * value), advice=advice)
        return RateClaim(origin, check_rate(value * hertz.factor, origin))
    if seconds := _unit_after(name, _STEP_NAMES, unit, _UNNAMED_TIME):
        if seconds is _UNNAMED_TIME and written and value > LONGEST_STEP_IN_SECONDS:
            return without_unit(value, origin)
        return step_claim(value * seconds.factor, origin, written)
    return None


def _unit_after(name: str, stems: set[str], beside: Unit | None, default: Unit) -> Unit | None:
    """If the name is one of the `stems`: the unit that ends it, or stands `beside` it, or the `default`.

    None for any other name, and for a unit of another kind than the default.
    """
    key = squashed(name)
    for stem in filter(key.startswith, stems):
        unit = (beside or default) if key == stem else known_unit(key.removeprefix(stem))
        if unit and unit.base == default.base:
            return unit
    return None


def _may_mark_thousands(written: str) -> bool:
    """Whether it has that form, and would then be a rate that recorders use."""
    if not _POINT_OR_THOUSANDS.fullmatch(written):
        return False
    hz = int(written.replace(".", ""))
    return hz < _FAST_HZ or (hz <= _FASTEST_HZ and (hz % 100 == 0 or hz.bit_count() == 1))


def beside_decimal_points(claim: RateClaim) -> RateClaim:
    """Programs print a hundred as 100.000, so that is the likelier reading. 1.000 is hardly one hertz."""
    is_likely = len(claim.readings) == 2 and claim.readings[1] >= _FAST_HZ
    return replace(claim, hz=claim.readings[0]) if is_likely else claim


def without_unit(step: float, origin: str) -> RateClaim:
    readings = tuple(from_step(step * scale) for scale in TIME_SCALES)
    advice = " Put the unit in its header, as in 'time (ms)', if you know it."
    return RateClaim(f"{origin}, which names no unit,", None, readings, advice=advice)


def unless_decimated(claims: Iterable[RateClaim], notes: Iterable[str]) -> list[RateClaim]:
    """Beside a note of decimation, a noted rate may be the one before or after it, and so binds nothing."""
    if not (note := next(filter(_DECIMATION.search, notes), None)):
        return list(claims)
    advice = f" That may be before or after {quoted(note.strip())}."
    return [
        claim
        if re.search(rf" to {claim.hz or 0:g} ?Hz", note)
        else RateClaim(str(claim), None, advice=advice)
        for claim in claims
    ]


def rates_among(facts: Mapping[str, object], kind: str, scope: Sequence[str] = ()) -> tuple[RateClaim, ...]:
    """Those that a file's variables or properties state."""
    numbers = {name: value for name, value in facts.items() if isinstance(value, int | float)}
    claims = (
        _stored_rate(name, value, f"{kind} {'.'.join((*scope, name))!r}") for name, value in numbers.items()
    )
    return tuple(
        unless_decimated(filter(None, claims), (f"{name} = {value:g}" for name, value in numbers.items()))
    )


def _stored_rate(name: str, value: float, origin: str) -> RateClaim | None:
    """Programs store a step in full, so one with few digits is either a round one or was rounded before."""
    if not (seconds := _unit_after(name, _STEP_NAMES, None, _UNNAMED_TIME)):
        return named_rate(name, value, origin)
    written = f"{value:.6g}"
    claim = step_claim(value * seconds.factor, origin, written)
    if claim.hz or 10**8 % _digits(written):  # only a divisor of a power of ten gives a round rate
        return claim
    advice = " The step may be rounded, as 0.001 is for 1,024 Hz."
    return replace(
        claim, hz=claim.readings[0], tolerance=min(claim.tolerance, _LIKELY_ROUNDING), advice=advice
    )


def settle(claims: Sequence[RateClaim]) -> RateClaim | None:
    """The first of the firmest claims, once all agree."""
    claims = [claim for claim in claims if claim.possible]
    for one, other in combinations(claims, 2):
        if not one.fits(other):
            raise InputError(
                f"the sample rates disagree: {one}, but {other}. Correct or remove the wrong one; "
                "to train at another rate, use --model-rate."
            )
    usable = [claim for claim in (*claims, *_settled_together(claims)) if claim.hz]
    return min(usable, key=lambda claim: not claim.is_firm, default=None)


def _settled_together(claims: Sequence[RateClaim]) -> Iterator[RateClaim]:
    """Of a claim's several readings, the only one that the others allow, as a rounded step shows a unit."""
    origin = " and ".join(claim.origin for claim in claims).rstrip(",")
    for claim in claims:
        readings = (RateClaim(origin, hz) for hz in claim.readings)
        allowed = [reading for reading in readings if all(map(reading.fits, claims))]
        if len(allowed) == 1 < len(claim.readings):
            yield allowed[0]
