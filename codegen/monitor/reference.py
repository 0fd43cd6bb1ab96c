"""The monitor in Python. Firmware gives the same reports from the same calls, bit for bit."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ballpass.codegen.errors import InputError
from ballpass.codegen.graph.graph import LINE_FIELDS, Status
from ballpass.codegen.monitor.acceleration import measure_acceleration
from ballpass.codegen.monitor.alarms import AlarmLogic, Window, state_by_speed
from ballpass.codegen.monitor.design import UNIT_GAIN, Design, Settings
from ballpass.codegen.monitor.integers import NONE, saturate
from ballpass.codegen.monitor.report import Report, State
from ballpass.codegen.monitor.velocity import Velocity

CLOCK_PARTS = 8  # a rate that is out by more than one part in this many is a bad measurement
_SAMPLES_AT_ONCE = 1 << 20


@dataclass(frozen=True)
class _Conditions:
    """What holds from one sample on, counted from the last gap."""

    start: int
    centi_rpm: int
    milli_hz: int


class Monitor:
    """Each method is the C function of the same name, but the queue has no end and `poll` empties it."""

    def __init__(self, design: Design, settings: Settings) -> None:
        self.design = design
        self.alarms = AlarmLogic(design, settings)
        self.samples = self.number = self.overruns = 0  # up to the last report
        self._centi_rpm, self._milli_hz = settings.centi_rpm, NONE
        self._reports: list[Report] = []
        self._timed: tuple[int, int] | None = None  # the sample and the time from which the rate is measured
        self._restart()

    def set_speed(self, centi_rpm: int) -> None:
        self._centi_rpm = centi_rpm

    def push(self, samples: NDArray[np.int16]) -> None:
        if samples.dtype != np.int16 or samples.ndim != 1:
            raise InputError(
                f"The monitor takes a row of int16, not {samples.dtype} of shape {samples.shape}."
            )
        now = _Conditions(self._pushed, self._centi_rpm, self._milli_hz)
        last = self._conditions[-1] if self._conditions else None
        if len(samples) and (not last or (last.centi_rpm, last.milli_hz) != (now.centi_rpm, now.milli_hz)):
            self._conditions.append(now)
        for start in range(0, len(samples), _SAMPLES_AT_ONCE):
            self._blocks.append(samples[start : start + _SAMPLES_AT_ONCE].copy())
            self._pushed += len(self._blocks[-1])
            if self._pushed - self._diagnosed >= _SAMPLES_AT_ONCE:
                self._work()

    def clock(self, microseconds: int) -> None:
        """The time at which the last sample pushed was taken."""
        if self._timed:
            count, elapsed = self._pushed - self._timed[0], (microseconds - self._timed[1]) % 2**32
            if count < self.design.clock_samples:
                return
            nominal = self.design.meter.milli_hz
            measured = (count * 10**9 + elapsed // 2) // max(1, elapsed)
            self._milli_hz = measured if abs(measured - nominal) <= nominal // CLOCK_PARTS else NONE
        self._timed = self._pushed, microseconds

    def pause(self) -> None:
        """Sampling stops on purpose."""
        self._break(paused=True)

    def overrun(self) -> None:
        """Samples were lost."""
        self._break(paused=False)
        self.overruns = saturate(self.overruns + 1)
        self._finish(self._report(State.OVERRUN))

    def sensor_failed(self) -> None:
        """The driver got no samples for about a window."""
        self._break(paused=False)
        self._finish(self._report(State.SENSOR_FAULT))

    def poll(self) -> list[Report]:
        self._work()
        reports, self._reports = self._reports, []
        return reports

    def _restart(self) -> None:
        self._blocks: list[NDArray[np.int16]] = []
        self._conditions: list[_Conditions] = []
        self._pushed = self._diagnosed = self._kept_from = 0
        self._timed = None
        self._velocity = Velocity()

    def _break(self, paused: bool) -> None:
        self._work()
        self.samples += self._pushed - self._diagnosed
        self._restart()
        self.alarms.interrupt(paused)

    def _report(self, state: State) -> Report:
        model = self.design.model
        report = Report(self.samples, self.number, self.overruns, state, answer=0)
        report.scores, report.lines = (
            (0,) * len(model.labels),
            (0,) * len(LINE_FIELDS) * len(model.line_names),
        )
        self.number = (self.number + 1) % 2**32
        return report

    def _finish(self, report: Report, window: Window | None = None) -> None:
        self.alarms.update(report, window)
        self._reports.append(report)

    def _work(self) -> None:
        """Reports on every whole window, and keeps only the samples that later windows and frames need."""
        length, meter = self.design.model.window, self.design.meter
        count = (self._pushed - self._diagnosed) // length
        if not count:
            return
        kept, ends = np.concatenate(self._blocks), self._diagnosed + length * np.arange(count + 1)
        starts, speeds, rates = np.array([tuple(vars(now).values()) for now in self._conditions]).T
        frames = np.array([meter.frames_in(int(end)) for end in ends])
        frame_ends = meter.first_frame_samples + meter.hop_samples * np.arange(frames[0], frames[-1])
        by_frame = np.searchsorted(starts, frame_ends) - 1
        powers = meter.frame_powers(
            kept[frames[0] * meter.hop_samples - self._kept_from : ends[-1] - self._kept_from],
            speeds[by_frame],
            np.where(rates == NONE, meter.milli_hz, rates)[by_frame],
        )

        reports = []
        for start, stop, rows in zip(
            ends, ends[1:], np.split(powers, frames[1:-1] - frames[0]), strict=False
        ):
            within = slice(np.searchsorted(starts, start, "right") - 1, np.searchsorted(starts, stop))
            shares = np.diff([start, *starts[within][1:], stop])
            self.samples += length
            report = self._report(state_by_speed(int(speeds[within].min()), int(speeds[within].max())))
            report.centi_rpm = NONE if NONE in speeds[within] else int(shares @ speeds[within]) // length
            report.milli_hz = int(rates[within][-1])
            if len(rows):
                nano_g = self.alarms.settings.nano_g_per_count
                self._velocity = meter.velocity(rows, report.centi_rpm, self._rate_of(report), nano_g)
            report.velocity_um_s, report.shaft_1x_um_s, report.shaft_2x_um_s = vars(self._velocity).values()
            reports.append(report)
        self._diagnose(
            kept[ends[0] - self._kept_from : ends[-1] - self._kept_from].reshape(count, -1), reports
        )

        self._diagnosed = int(ends[-1])
        needed = min(self._diagnosed, int(frames[-1]) * meter.hop_samples)
        self._blocks, self._kept_from = [kept[needed - self._kept_from :].copy()], needed
        del self._conditions[: np.searchsorted(starts, self._diagnosed, "right") - 1]

    def _rate_of(self, report: Report) -> int:
        return self.design.meter.milli_hz if report.milli_hz == NONE else report.milli_hz

    def _diagnose(self, windows: NDArray[np.int16], reports: list[Report]) -> None:
        nominal, statuses = self.design.meter.milli_hz, [int(Status.OK)] * len(reports)
        chosen = [index for index, report in enumerate(reports) if report.state == State.RUNNING]
        speeds = [self.design.model_speed(reports[i].centi_rpm, self._rate_of(reports[i])) for i in chosen]
        diagnoses = self.design.model.diagnose(self._amplified(windows[chosen]), np.array(speeds, np.uint32))
        for row, index in enumerate(chosen):
            report, lines = reports[index], diagnoses.lines[row].astype(np.int64)
            hertz = lines[:, LINE_FIELDS.index("centi_hz")]
            hertz[:] = hertz.astype(np.uint32).astype(np.int64) * self._rate_of(report) // nominal
            statuses[index], report.answer = int(diagnoses.statuses[row]), int(diagnoses.answers[row])
            report.scores = tuple(diagnoses.scores[row].tolist())
            report.lines = tuple(lines.astype(np.int32).ravel().tolist())

        accelerations = measure_acceleration(windows, self.alarms.settings.nano_g_per_count)
        for report, status, acceleration in zip(reports, statuses, accelerations, strict=True):
            span, report.rms_micro_g, report.peak_micro_g, report.centi_crest, report.centi_kurtosis = vars(
                acceleration
            ).values()
            self._finish(report, Window(status, span))

    def _amplified(self, windows: NDArray[np.int16]) -> NDArray[np.int16]:
        """About each window's first sample, so that a converter's offset does not clip."""
        if self.design.gain == UNIT_GAIN:
            return windows
        amplified = (windows.astype(np.int64) - windows[:, :1]) * self.design.gain // UNIT_GAIN
        return amplified.clip(-32768, 32767).astype(np.int16)
