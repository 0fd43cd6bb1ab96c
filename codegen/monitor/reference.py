"""The monitor in Python. Firmware gives the same reports from the same calls, bit for bit."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from ballpass.codegen.errors import InputError
from ballpass.codegen.graph.graph import LINE_FIELDS, Status
from ballpass.codegen.graph.model import Diagnoses
from ballpass.codegen.monitor import machines
from ballpass.codegen.monitor.acceleration import measure_acceleration
from ballpass.codegen.monitor.alarms import AlarmLogic, Window, state_by_speed
from ballpass.codegen.monitor.axes import report_alarms, report_levels, report_state
from ballpass.codegen.monitor.design import UNIT_GAIN, Design, Settings
from ballpass.codegen.monitor.integers import NONE, saturate
from ballpass.codegen.monitor.memory import DEPTH_WORDS, Memory, Saved, machine_from, machine_words
from ballpass.codegen.monitor.report import Report, State
from ballpass.codegen.monitor.velocity import Powers, RecentPowers, Spectrum, Velocity, is_slow
from ballpass.codegen.monitor.wide_band import Shape, autocorrelation
from ballpass.codegen.operators.machine import Finding, Machine, Speed, Word

CLOCK_PARTS = 8  # a rate that is out by more than one part in this many is a bad measurement
_SAMPLES_AT_ONCE = 1 << 20


@dataclass(frozen=True)
class _Conditions:
    """What holds from one sample on, counted from the start of the run."""

    start: int
    centi_rpm: int
    milli_hz: int


@dataclass(frozen=True, eq=False)
class _Cut:
    """One window, before it is diagnosed."""

    report: Report
    samples: NDArray[np.int16]
    first: _Conditions
    frames: Powers  # that ended in it
    slow_frame: NDArray[np.int16] | None  # the samples from the start of the latest


class Monitor:
    """Each method is the C function of the same name, but the queue has no end and `poll` empties it."""

    def __init__(self, design: Design, settings: Settings) -> None:
        self.design = design
        self.axes = [AlarmLogic(design, settings) for _ in range(design.axes)]
        for axis in self.axes:
            axis.others = [other for other in self.axes if other is not axis]
        self._turning = 0
        self._recent = [RecentPowers(np.zeros(design.meter.bins, np.uint64)) for _ in self.axes]
        self.spectrum = Spectrum()  # the latest of any run
        self.samples = self.number = self.overruns = 0  # up to the last report
        self._set_machine: Machine | None = None  # in the field
        self._centi_rpm, self._milli_hz = settings.centi_rpm, NONE
        self._axis, self._latest = 0, [Report(0) for _ in self.axes]
        self._shapes, self._shift = (
            [Shape() for _ in self.axes],
            design.wide_band.shift(settings.nano_g_per_count),
        )
        self._reports: list[Report] = []
        self._timed: tuple[int, int] | None = None  # the time from which the rate is measured; samples since
        self._start_run()

    @property
    def settings(self) -> Settings:
        return self.axes[0].settings

    @settings.setter
    def settings(self, settings: Settings) -> None:
        for axis in self.axes:
            axis.settings = settings

    @property
    def machine(self) -> Machine | None:
        return self._set_machine or self.design.machine

    @property
    def revision(self) -> int:
        return sum(axis.revision for axis in self.axes)

    def set_speed(self, centi_rpm: int) -> None:
        self._centi_rpm = centi_rpm

    def set_machine(self, machine: Machine) -> bool:
        if not self.machine or not machines.is_valid(machine, self.design):
            return False
        old, new = (machine_from(machine_words(each)) for each in (self.machine, machine))
        if old and new and old != new:
            for axis in self.axes:
                machines.keep_what_holds(axis.memory, old, new, self.design)
            self._set_machine = new
            self._change()
        return True

    def forget(self) -> None:
        for axis in self.axes:
            axis.memory = Memory()
        self._change()

    def export(self, sequence: int = 0) -> bytes:
        return Saved([axis.memory for axis in self.axes], self._set_machine).block(self.design, sequence)

    def restore(self, block: bytes) -> None:
        """As `<name>_monitor_import`, but it raises an InputError for a block that it refuses."""
        saved = Saved.from_block(block, self.design)
        for axis, memory in zip(self.axes, saved.memories, strict=True):
            axis.restore(memory)
        valid = self.design.machine and saved.machine and machines.is_valid(saved.machine, self.design)
        self._set_machine, self._outdated = saved.machine if valid else None, self._begun

    def push(self, samples: NDArray[np.int16]) -> None:
        """For three axes, a row of x, y and z for each sample."""
        axes = self.design.axes
        if (
            samples.dtype != np.int16
            or not samples.ndim
            or samples.shape[1:] != ((axes,) if axes > 1 else ())
        ):
            wanted = "a row of int16" if axes == 1 else "int16 of shape (count, 3)"
            raise InputError(f"The monitor takes {wanted}, not {samples.dtype} of shape {samples.shape}.")
        if self._timed:
            self._timed = self._timed[0], self._timed[1] + len(samples)
        turn = self.design.turn_windows * self.design.model.window
        while len(samples):
            count = turn - self._pushed if axes > 1 else _SAMPLES_AT_ONCE
            self._add(samples[:count, self._axis] if axes > 1 else samples[:count])
            samples = samples[count:]
            if axes > 1 and self._pushed == turn:
                self._work()
                self._start_run()
                self._axis = (self._axis + 1) % axes
            elif self._pushed - self._diagnosed >= _SAMPLES_AT_ONCE:
                self._work()

    def clock(self, microseconds: int) -> None:
        """The time at which the last sample pushed was taken."""
        if self._timed:
            count, elapsed = self._timed[1], (microseconds - self._timed[0]) % 2**32
            if count < self.design.clock_samples:
                return
            nominal = self.design.meter.milli_hz
            measured = (count * 10**9 + elapsed // 2) // max(1, elapsed)
            self._milli_hz = measured if abs(measured - nominal) <= nominal // CLOCK_PARTS else NONE
        self._timed = microseconds, 0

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
        self._begun = self._pushed > self._diagnosed
        reports, self._reports = self._reports, []
        return reports

    def _change(self) -> None:
        self.axes[0].revision += 1
        self._outdated = self._begun

    def _start_run(self) -> None:
        """A run is the samples of one axis, with no gap."""
        self._blocks: list[NDArray[np.int16]] = []
        self._conditions: list[_Conditions] = []
        self._pushed = self._diagnosed = self._kept_from = 0
        self._velocity, self._spectrum = Velocity(), Spectrum()
        self._undescribed = np.zeros(0, np.int16)  # the first samples since the last spectrum
        # The detector was given its machine when the window began, so a later change spoils that window.
        self._begun = self._outdated = False

    def _add(self, samples: NDArray[np.int16]) -> None:
        now = _Conditions(self._pushed, self._centi_rpm, self._milli_hz)
        if not self._conditions or replace(self._conditions[-1], start=now.start) != now:
            self._conditions.append(now)
        self._blocks.append(samples.copy())
        self._pushed += len(samples)

    def _break(self, paused: bool) -> None:
        self._work()
        self.samples += self._pushed - self._diagnosed
        self._start_run()
        self._timed = None
        for axis in self.axes:
            axis.interrupt(paused)

    def _report(self, state: State) -> Report:
        model = self.design.model
        report = Report(self.samples, self.number, self.overruns, state)
        report.scores, report.lines = (
            (0,) * len(model.labels),
            (0,) * len(LINE_FIELDS) * len(model.line_names),
        )
        report.findings = (0,) * (len(Finding) + DEPTH_WORDS) if self.design.machine else ()
        self.number = (self.number + 1) % 2**32
        return report

    def _finish(self, report: Report, window: Window | None = None) -> None:
        by_signal = report.state == State.RUNNING
        self.axes[self._axis].update(report, window)
        if len(self.axes) > 1:
            report.axis = self._axis
            if window and self._diagnosed == self.design.turn_windows * self.design.model.window:
                self._latest[self._axis] = replace(report)
            if window:
                self._turning = report_state(report, self._turning, by_signal)
                report_levels(report, self._latest)
        report_alarms(report, [axis.memory for axis in self.axes])
        self._reports.append(report)

    def _work(self) -> None:
        """Reports on every whole window, and keeps only the samples that later windows and frames need."""
        meter, nano_g = self.design.meter, self.settings.nano_g_per_count
        if self._pushed - self._diagnosed < self.design.model.window:
            return
        kept = np.concatenate(self._blocks)
        cuts = list(self._cuts(kept))
        windows = np.stack([cut.samples for cut in cuts])
        # A detector with a machine learns from each window for the next. Any other takes them all at once.
        statuses = None if self.machine else self._diagnose_all(cuts)
        for index, acceleration in enumerate(measure_acceleration(windows, nano_g)):
            report = cuts[index].report
            span, report.rms_micro_g, report.peak_micro_g, report.centi_crest, report.centi_kurtosis = vars(
                acceleration
            ).values()
            window = Window(statuses[index] if statuses else Status.OK, span, report.centi_rpm)
            if self.machine:
                window = self._diagnose_machine(cuts[index], window, self.machine)
            self._measure_velocity(cuts[index])
            self._diagnosed += self.design.model.window
            self._begun = self._outdated = False
            self._finish(report, replace(window, spectrum=self._spectrum))

        frame_start = meter.frames_in(self._diagnosed) * meter.hop_samples
        needed = min(self._diagnosed, frame_start, max(0, meter.slow_start(self._diagnosed)))
        self._blocks, self._kept_from = [kept[needed - self._kept_from :].copy()], needed
        starts = [now.start for now in self._conditions]
        del self._conditions[: np.searchsorted(starts, self._diagnosed, "right") - 1]

    def _cuts(self, kept: NDArray[np.int16]) -> Iterator[_Cut]:
        length, meter, offset = self.design.model.window, self.design.meter, self._kept_from
        ends = range(self._diagnosed, self._pushed + 1, length)
        starts, speeds, rates = np.array([tuple(vars(now).values()) for now in self._conditions]).T
        frames = np.array([meter.frames_in(end) for end in ends])
        powers = meter.frame_powers(kept[frames[0] * meter.hop_samples - offset : ends[-1] - offset])
        for start, rows in zip(ends, np.split(powers, frames[1:-1] - frames[0]), strict=False):
            stop = start + length
            within = slice(np.searchsorted(starts, start, "right") - 1, np.searchsorted(starts, stop))
            shares = np.diff([start, *starts[within][1:], stop])
            self.samples += length
            report = self._report(state_by_speed(int(speeds[within].min()), int(speeds[within].max())))
            report.centi_rpm = NONE if NONE in speeds[within] else int(shares @ speeds[within]) // length
            report.milli_hz = int(rates[within][-1])
            slow_start = meter.slow_start(stop)
            slow_frame = kept[slow_start - offset :] if slow_start >= 0 else None
            yield _Cut(
                report, kept[start - offset : stop - offset], self._conditions[within][0], rows, slow_frame
            )

    def _rate(self, milli_hz: int) -> int:
        return self.design.meter.milli_hz if milli_hz == NONE else milli_hz

    def _measure_velocity(self, cut: _Cut) -> None:
        """A window too short to end a frame repeats the last values."""
        meter, wide_band, report = self.design.meter, self.design.wide_band, cut.report
        self._undescribed = np.concatenate([self._undescribed, cut.samples])[: wide_band.samples]
        if len(cut.frames):
            slow = is_slow(machines.least_speed(self.machine, report.centi_rpm))
            self._velocity, nano_g = Velocity(), self.settings.nano_g_per_count
            if not slow or cut.slow_frame is not None:
                below = meter.slow_powers(cut.slow_frame) if slow and cut.slow_frame is not None else None
                rate = self._rate(report.milli_hz)
                self._velocity = meter.velocity(cut.frames, below, report.centi_rpm, rate, nano_g)
            spectrum, sums = (
                meter.spectrum(cut.frames, self._velocity, nano_g),
                wide_band.sums(self._undescribed),
            )
            shape, recent = self._shapes[self._axis], self._recent[self._axis]
            shape.add(autocorrelation(sums, self._shift), len(sums))
            treble = wide_band.treble(sums, nano_g)
            recent.add(cut.frames, treble, self.design.averages_frames)
            spectrum = meter.with_peaks(spectrum, recent.sums, recent.frames, nano_g)
            noise = wide_band.describe(shape, self._shift, spectrum.hum_micro_g, nano_g)
            self.spectrum = self._spectrum = replace(spectrum, treble_micro_g=treble, noise=noise)
            self._undescribed = self._undescribed[:0]
        report.velocity_um_s, report.shaft_1x_um_s, report.shaft_2x_um_s, report.lowest_hz = vars(
            self._velocity
        ).values()

    def _diagnose_all(self, cuts: list[_Cut]) -> list[int]:
        statuses = [int(Status.OK)] * len(cuts)
        if chosen := [index for index, cut in enumerate(cuts) if cut.report.state == State.RUNNING]:
            reports = [cuts[index].report for index in chosen]
            speeds = [self.design.model_speed(each.centi_rpm, self._rate(each.milli_hz)) for each in reports]
            windows = self._amplified(np.stack([cuts[index].samples for index in chosen]))
            diagnoses = self.design.model.diagnose(windows, np.array(speeds, np.uint32))
            for row, index in enumerate(chosen):
                statuses[index] = self._take_result(reports[row], diagnoses, row)
        return statuses

    def _diagnose_machine(self, cut: _Cut, window: Window, machine: Machine) -> Window:
        design, report = self.design, cut.report
        first, report.centi_rpm = (
            machines.stated_speed(machine, design, self.settings, speed)
            for speed in (cut.first.centi_rpm, report.centi_rpm)
        )
        stated = report.centi_rpm
        if report.state == State.RUNNING and self._outdated:
            report.state = State.STARTING
        if report.state == State.RUNNING:
            memory, rate = self.axes[self._axis].memory, self._rate(report.milli_hz)
            words = machines.for_window(
                machine, design, memory, first, self._rate(cut.first.milli_hz)
            ).words()
            if report.centi_rpm != NONE:
                words[[Word.CENTI_RPM_MIN, Word.CENTI_RPM_MAX]] = design.model_speed(report.centi_rpm, rate)
            diagnoses = design.model.diagnose(self._amplified(cut.samples[None]), machine=words)
            window = self._take_findings(report, diagnoses, window)
        speed = (
            report.centi_rpm if stated == NONE else stated
        )  # a wrong correction would restart the learning
        return replace(window, level_centi_rpm=machines.level_speed(machine, speed), lines_centi_rpm=speed)

    def _take_result(self, report: Report, diagnoses: Diagnoses, row: int = 0) -> int:
        lines = diagnoses.lines[row].astype(np.int64)
        hertz, rate = lines[:, LINE_FIELDS.index("centi_hz")], self._rate(report.milli_hz)
        hertz[:] = hertz.astype(np.uint32).astype(np.int64) * rate // self.design.meter.milli_hz
        report.answer, report.scores = int(diagnoses.answers[row]), tuple(diagnoses.scores[row].tolist())
        report.lines = tuple(lines.astype(np.int32).ravel().tolist())
        return int(diagnoses.statuses[row])

    def _take_findings(self, report: Report, diagnoses: Diagnoses, window: Window) -> Window:
        assert diagnoses.findings is not None and diagnoses.depths is not None
        status, depths = self._take_result(report, diagnoses), diagnoses.depths.astype(np.uint8).tobytes()
        found, depths = diagnoses.findings[0].astype(np.uint32).tolist(), depths.ljust(4 * DEPTH_WORDS, b"\0")
        report.findings = (*diagnoses.findings[0].tolist(), *np.frombuffer(depths, "<i4").tolist())
        if status != Status.OK:
            return replace(window, status=status)
        if found[Finding.CENTI_RPM] and (
            report.centi_rpm == NONE or found[Finding.SPEED_SOURCE] != Speed.STATED
        ):
            rate = self._rate(report.milli_hz)
            report.centi_rpm = saturate(found[Finding.CENTI_RPM] * rate // self.design.meter.milli_hz)
        if size := found[Finding.IMPACT_CENTI_COUNTS]:
            micro_g = saturate(size * self.settings.nano_g_per_count // 100_000)
            report.impact_micro_g = saturate(micro_g * UNIT_GAIN // self.design.gain)
            report.impact_milli_order = found[Finding.IMPACT_MILLI_ORDER] or NONE
        return replace(window, bearing=found[Finding.BEARING], depths=depths)

    def _amplified(self, windows: NDArray[np.int16]) -> NDArray[np.int16]:
        """About each window's first sample, so that a converter's offset does not clip."""
        if self.design.gain == UNIT_GAIN:
            return windows
        amplified = (windows.astype(np.int64) - windows[:, :1]) * self.design.gain // UNIT_GAIN
        return amplified.clip(-32768, 32767).astype(np.int16)
