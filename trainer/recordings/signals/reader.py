"""Joining what a file states with what the user states, into a recording."""

import logging
from collections.abc import Mapping, Sequence
from contextlib import nullcontext, suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from ballpass.codegen.errors import InputError
from ballpass.trainer.recordings.failures import errors_about
from ballpass.trainer.recordings.formats.runs import mixed_channels
from ballpass.trainer.recordings.limits import BLOCK_VALUES
from ballpass.trainer.recordings.names import listed
from ballpass.trainer.recordings.rates import RateClaim, settle
from ballpass.trainer.recordings.recording import ReadOptions, Recording, rates_agree
from ballpass.trainer.recordings.signals.channels import Channel, read_channels
from ballpass.trainer.recordings.signals.clock_rate import rate_from_clock
from ballpass.trainer.recordings.spellings import standard_label
from ballpass.trainer.recordings.units import COUNTS, Unit, parse_sensitivity, parse_unit

log = logging.getLogger(__name__)

_SPEED_TOLERANCE = 1.035
_PAUSING = 1.1  # the rate over the rows' own pace


@dataclass(frozen=True)
class Entry:
    """A file to read, and what its manifest row, its folder and the options say about it."""

    path: Path
    options: ReadOptions
    written_label: str | None = None
    columns: Mapping[str, str] = field(default_factory=dict)
    row: str = ""  # such as "manifest.csv, line 3"
    from_row: frozenset[str] = frozenset()  # the options that the row gave
    rate_only_fills: bool = False  # in a data set, --rate is for those files that state none

    @property
    def label(self) -> str | None:
        return self.written_label and standard_label(self.written_label)

    @property
    def place(self) -> str:
        return f"{self.path} ({self.row})" if self.row else str(self.path)

    @property
    def has_rate_option(self) -> bool:
        """Whether its rate is that of --rate, and not its row's."""
        return self.options.rate is not None and "rate" not in self.from_row

    def origin(self, option: str) -> str:
        return "the manifest" if option in self.from_row else f"--{option}"

    def with_channel(self, name: str) -> "Entry":
        return replace(
            self, options=replace(self.options, channel=name), from_row=self.from_row - {"channel"}
        )


@dataclass(frozen=True)
class Scale:
    """A sample in the file, times `factor`, is in `unit`."""

    unit: Unit | None
    origin: str | None
    factor: float = 1.0


@dataclass(frozen=True)
class Timing:
    rate: RateClaim | None
    gaps: tuple[int, ...]
    question: str  # for when there is no rate
    assumed: tuple[str, ...] = ()  # about the channel's rows, as well as its times


def read_recording(path: Path | str, options: ReadOptions | None = None) -> Recording:
    """One channel of a file in any format, converted to g where that is possible."""
    recording = read_entry(Entry(Path(path), options or ReadOptions()))
    say_what_was_assumed([recording])
    return recording


def say_what_was_assumed(recordings: Sequence[Recording]) -> None:
    for assumed in dict.fromkeys(assumed for one in recordings for assumed in one.assumed):
        files = dict.fromkeys(one.file for one in recordings if assumed in one.assumed)
        log.warning("%s: %s", listed(files, most=3), assumed)


def read_entry(entry: Entry) -> Recording:
    with errors_about(entry.place):
        reading = read_channels(entry.path, entry.options.channel, entry.options.interleaved)
        channel = reading.channels[0]
        timing = settle_timing(channel, entry)
        rate = timing.rate
        if rate is None or rate.hz is None:
            raise InputError(timing.question)
        scale = settle_scale(channel, entry)
        unit = convert(channel, scale, entry.options.sensitivity)
        if mixture := mixed_channels(channel.samples):
            if not (entry.options.interleaved or mixture.may_be_a_tone):
                raise InputError(
                    f"{mixture.message} If not, give the number of its channels as --interleaved."
                )
            log.warning("%s: %s", entry.place, mixture.message)
    rpm, rpm_range = settle_speed(reading.rpm, entry)
    origins = {
        "rate": rate.origin,
        "unit": scale.origin,
        "rpm": entry.origin("rpm") if entry.options.rpm else "the file" if rpm else None,
    }
    return Recording(
        path=entry.path,
        samples=channel.samples,
        rate=rate.hz,
        unit=unit,
        label=entry.label,
        rpm=rpm,
        columns=entry.columns,
        gaps=timing.gaps,
        channel=channel.name,
        origins={name: origin for name, origin in origins.items() if origin},
        written_unit=scale.unit,
        written_label=entry.written_label,
        rpm_range=rpm_range,
        assumed=timing.assumed,
    )


def settle_speed(in_file: float | None, entry: Entry) -> tuple[float | None, tuple[float, float] | None]:
    """The speed, or else its range."""
    if speeds := entry.options.speeds:
        if in_file and not speeds[0] / _SPEED_TOLERANCE <= in_file <= speeds[1] * _SPEED_TOLERANCE:
            log.warning(
                f"{entry.place}: the file states {in_file:g} rpm, which {entry.origin('rpm')} overrules."
            )
        return (speeds[0], None) if speeds[0] == speeds[1] else (None, speeds)
    return in_file, None


def settle_timing(channel: Channel, entry: Entry) -> Timing:
    """--rate overrules the times, gaps included. A manifest's rate replaces only times that give none."""
    stated = RateClaim(entry.origin("rate"), entry.options.rate) if entry.options.rate else None
    times = _timing_by_clock(channel, entry)
    claims = [*channel.rates, times.rate] if times.rate else channel.rates
    rate = settle(claims)
    keeps_own = rate and stated and entry.rate_only_fills and (rate.is_firm or not rate.fits(stated))
    if stated and not keeps_own:
        rate = settle([*claims, stated])
    assumed = (*channel.column.assumed, *times.assumed)
    if rate and rate.advice and not (stated and rate.fits(stated)):
        assumed += (f"{rate.origin} is read as {rate.hz:g} Hz.{rate.advice} For another rate, give --rate.",)
    gaps = {*channel.gaps, *times.gaps} or _pauses_between_runs(channel, rate, entry)
    within = tuple(sorted(gap for gap in gaps if gap < len(channel.samples)))
    cause = f"{claims[0]}.{claims[0].advice}" if claims else times.question
    return Timing(rate, within, f"{cause} Give --rate, or `sample_rate_hz` in the manifest.", assumed)


def _timing_by_clock(channel: Channel, entry: Entry) -> Timing:
    """What the time column gives, less what --rate overrules."""
    if not channel.times:
        return Timing(None, (), "it does not state its sample rate.")
    (column, clock), given = channel.times, entry.options.rate
    clock = clock.beside(channel.samples, next((one.hz for one in channel.rates if one.hz), given))
    doubt = clock.doubt or "its time column is too uneven, or in an unknown unit, to give the sample rate."
    timed = None
    with suppress(InputError) if entry.has_rate_option else nullcontext():
        timed = rate_from_clock(column, clock)
    own = timed.hz if timed and timed.is_firm else None
    differs = bool(own and given and not rates_agree(own, given))
    if not entry.has_rate_option or (differs and entry.rate_only_fills):
        return Timing(timed, tuple(clock.gaps), doubt, clock.assumed if timed else ())
    lost = [f"{own:g} Hz"] if differs else []
    lost += [f"{len(clock.gaps):,} gap(s)"] if clock.gaps else []
    if lost:
        log.warning("%s: --rate overrules the time column's %s.", entry.place, " and ".join(lost))
    return Timing(timed if own and not lost else None, (), doubt)


def _pauses_between_runs(channel: Channel, rate: RateClaim | None, entry: Entry) -> tuple[int, ...]:
    """Where each row is a run of samples, and the rows' times are further apart than those last."""
    starts, pace = channel.column.runs or ((), np.inf)
    if not (rate and rate.hz and rate.hz > _PAUSING * pace):
        return ()
    if not entry.has_rate_option:
        return starts
    log.warning(
        f"{entry.place}: --rate overrules the pauses that the times show between the rows. To keep "
        "the rows apart, give the rate in a manifest."
    )
    return ()


def settle_scale(channel: Channel, entry: Entry) -> Scale:
    own, options = channel.column.unit, entry.options
    given, origin = parse_unit(options.unit) if options.unit else None, entry.origin("unit")
    if own and given and own != given:
        raise InputError(
            f"the units disagree: the file gives {own.name}, but {origin} gives {given.name}. Correct or "
            "remove the wrong one; known units are converted without it."
        )
    if own:
        return Scale(own, "the file")
    if given is None and options.sensitivity:
        given, origin = parse_unit(parse_sensitivity(options.sensitivity).base), entry.origin("sensitivity")
    if given == COUNTS:
        return Scale(COUNTS, origin, channel.column.full_scale_counts or 1)
    return Scale(given, origin if given else None)


def convert(channel: Channel, scale: Scale, sensitivity: str | None) -> str | None:
    """Converts the samples in place, and gives their new unit."""
    if scale.unit is None:
        return None
    samples, unit, factor = channel.samples, scale.unit.base, scale.factor * scale.unit.factor
    if sensitivity and unit != "g":
        sensor = parse_sensitivity(sensitivity)
        if sensor.base != unit:
            raise InputError(
                f"it is in {scale.unit.name}, which a sensitivity of {sensitivity!r} cannot convert. "
                f"Give one in {scale.unit.name} for each g."
            )
        unit, factor = "g", factor * sensor.g_per_base
    if factor * max(float(samples.max()), -float(samples.min())) > float(np.finfo(np.float32).max):
        raise InputError(f"its samples are too large to convert to {unit}. Check the unit and sensitivity.")
    if factor != 1:
        np.multiply(samples, factor, out=samples, dtype=np.float64, casting="same_kind")
    if unit == "counts":
        _check_whole(channel)
    return unit


def _check_whole(channel: Channel) -> None:
    for start in range(0, len(channel.samples), BLOCK_VALUES):
        block = channel.samples[start : start + BLOCK_VALUES]
        if len(broken := np.flatnonzero(block != np.rint(block))):
            raise InputError(
                f"sample {start + broken[0] + 1:,} of {channel.name!r} is {block[broken[0]]:g}, but counts "
                "are whole numbers. Give the samples' real unit, or none."
            )
