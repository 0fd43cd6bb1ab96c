"""Running recordings, in order, through the monitor's reference."""

import logging
import math
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import asdict, dataclass, replace
from itertools import groupby
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ballpass.codegen.graph.model import Model
from ballpass.codegen.monitor.description import scaled
from ballpass.codegen.monitor.design import Design, nano_g
from ballpass.codegen.monitor.integers import NONE
from ballpass.codegen.monitor.message import alarm_names
from ballpass.codegen.monitor.options import ZONES, AlarmOptions
from ballpass.codegen.monitor.reference import Monitor
from ballpass.codegen.monitor.report import Report, State
from ballpass.codegen.monitor.velocity import LOWEST_HZ, Velocity
from ballpass.trainer.data.conversion import InputFormat, convert
from ballpass.trainer.data.windows import Data, centi_rpm_of
from ballpass.trainer.recordings import ReadOptions, Recording, common_unit, read_dataset

log = logging.getLogger(__name__)

_USUAL_RMS_G = 0.1


@dataclass(frozen=True)
class Replayed:
    """One recording. Levels are None where its unit is not known."""

    file: str
    hours: float | None  # from the manifest's column of that name
    state: str  # the commonest
    answer: str  # the commonest of the windows that were diagnosed
    alarm: bool  # once the recording has ended
    alarms: list[str]
    cause: str | None
    rpm: float | None
    velocity_rms_mm_s: float | None
    zone: str | None
    shaft_1x_mm_s: float | None
    shaft_2x_mm_s: float | None
    acceleration_rms_g: float | None
    acceleration_peak_g: float | None
    crest_factor: float | None
    kurtosis: float | None
    level: float  # its acceleration RMS against the usual one of the data set, which needs no unit
    baseline_learned: bool
    windows: int
    fault_share: float | None  # of the windows that were diagnosed


@dataclass(frozen=True)
class Replay:
    recordings: list[Replayed]
    velocity_band_hz: tuple[float, float]
    persistence: int
    machine_class: str | None

    @property
    def first_alarm(self) -> Replayed | None:
        return next((recording for recording in self.recordings if recording.alarm), None)

    def as_dict(self) -> dict[str, Any]:
        return {**asdict(self), "first_alarm": self.first_alarm and self.first_alarm.file}


def replay(
    model: Model,
    data: Data,
    options: ReadOptions | None = None,
    alarms: AlarmOptions | None = None,
    progress: Callable[[float], None] | None = None,
) -> Replay:
    """Each recording is one wake-up of a device. A channel in the options overrules the manifest's."""
    recordings = read_dataset(data, options, overrule_channel=True) if isinstance(data, Path | str) else data
    alarms = alarms or AlarmOptions()
    design, calibrated = Design.for_model(model, alarms.healthy), common_unit(recordings) == "g"
    usual = float(np.median([recording.samples.std(dtype=np.float64) for recording in recordings])) or 1.0
    monitor = Monitor(design, design.settings(alarms, 1.0 if calibrated else None))
    if not calibrated:
        log.info(
            "The samples are in no known unit of acceleration. For velocity, give --unit or --sensitivity."
        )
    # The baseline compares levels only with each other, so an unknown unit may stand for any.
    player = _Player(monitor, g_per_unit=1.0 if calibrated else _USUAL_RMS_G / usual, usual=usual)
    replayed = []
    for recording in recordings:
        replayed.append(player.play(recording))
        if progress:
            progress(len(replayed) / len(recordings))
    band = (LOWEST_HZ, design.meter.top_hz)
    return Replay(replayed, band, monitor.alarms.settings.persistence, alarms.machine_class)


@dataclass(frozen=True)
class _Segment:
    samples: NDArray[np.int16]
    nano_g_per_count: int


@dataclass(frozen=True)
class _Player:
    monitor: Monitor
    g_per_unit: float
    usual: float

    def play(self, recording: Recording) -> Replayed:
        monitor, model = self.monitor, self.monitor.design.model
        centi_rpm = centi_rpm_of(recording) if model.rpm_range or recording.rpm is not None else NONE
        monitor.set_speed(centi_rpm)
        segments, reports = list(self._segments(recording, model.gain_invariant)), []
        for segment in segments:
            monitor.alarms.settings = replace(
                monitor.alarms.settings, nano_g_per_count=segment.nano_g_per_count
            )
            monitor.pause()
            monitor.push(segment.samples)
            reports += monitor.poll()
        if not model.gain_invariant:  # its scale may clip or flatten what the velocity needs
            segments = list(self._segments(recording, fitted=True))
        return self._summary(recording, reports, self._velocity(segments, centi_rpm))

    def _segments(self, recording: Recording, fitted: bool) -> Iterator[_Segment]:
        model = self.monitor.design.model
        form = InputFormat(model.sample_rate_hz, model.window, fitted, model.counts_per_unit, model.unit)
        for _, group in groupby(convert(recording, form), lambda block: block.segment):
            blocks = list(group)
            samples = np.concatenate([block.samples for block in blocks])
            yield _Segment(samples, nano_g(blocks[0].counts_per_unit / self.g_per_unit))

    def _velocity(self, segments: Sequence[_Segment], centi_rpm: int) -> Velocity:
        """Over the whole recording, with what follows its last window."""
        meter = self.monitor.design.meter
        powers = np.concatenate([meter.segment_powers(segment.samples, centi_rpm) for segment in segments])
        if not len(powers):
            return Velocity()
        return meter.velocity(powers, centi_rpm, meter.milli_hz, segments[0].nano_g_per_count)

    def _summary(self, recording: Recording, reports: Sequence[Report], velocity: Velocity) -> Replayed:
        design, last = self.monitor.design, reports[-1]
        diagnosed = [
            report.answer for report in reports if report.state in (State.RUNNING, State.SENSOR_FAULT)
        ]
        answers = design.model.answers
        faults = [
            answers[a] not in ("unknown", "sensor_fault") and a not in design.healthy for a in diagnosed
        ]
        rms = math.sqrt(sum(report.rms_micro_g**2 for report in reports) / len(reports))
        peak = max(report.peak_micro_g for report in reports)
        kurtoses = [report.centi_kurtosis for report in reports if report.centi_kurtosis != NONE]
        zone = self.monitor.alarms.settings.zone_of(velocity.overall)

        def level(value: int, per_unit: int) -> float | None:
            return scaled(value, per_unit) if recording.unit == "g" else None

        return Replayed(
            file=recording.columns.get("file") or recording.path.name,
            hours=_hours(recording),
            state=State(Counter(report.state for report in reports).most_common(1)[0][0]).name.lower(),
            answer=answers[Counter(diagnosed).most_common(1)[0][0]] if diagnosed else "unknown",
            alarm=bool(last.alarms),
            alarms=alarm_names(last.alarms),
            cause=None if last.cause == NONE else answers[last.cause],
            rpm=recording.rpm,
            velocity_rms_mm_s=level(velocity.overall, 1000),
            zone=ZONES[zone] if zone != NONE and recording.unit == "g" else None,
            shaft_1x_mm_s=level(velocity.once, 1000),
            shaft_2x_mm_s=level(velocity.twice, 1000),
            acceleration_rms_g=level(round(rms), 10**6),
            acceleration_peak_g=level(peak, 10**6),
            crest_factor=round(peak / rms, 2) if rms else None,
            kurtosis=round(sum(kurtoses) / len(kurtoses)) / 100 if kurtoses else None,
            level=round(rms / 1e6 / self.g_per_unit / self.usual, 4),
            baseline_learned=last.baseline_rms_micro_g != NONE,
            windows=len(reports),
            fault_share=sum(faults) / len(faults) if faults else None,
        )


def _hours(recording: Recording) -> float | None:
    try:
        hours = float(recording.columns.get("hours", ""))
    except ValueError:
        return None
    return hours if math.isfinite(hours) else None
