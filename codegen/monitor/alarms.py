"""From one window's measurements to the machine's state, its alarms and its baseline."""

from bisect import bisect_right
from dataclasses import dataclass

from ballpass.codegen.graph.graph import Status
from ballpass.codegen.monitor.design import BANDS, Design, Settings
from ballpass.codegen.monitor.integers import NONE
from ballpass.codegen.monitor.memory import Band, Batch, Memory
from ballpass.codegen.monitor.report import Alarm, Report, State

STOPPED_CENTI_RPM = 3000
SPEED_CHANGE_PARTS = 50  # a change of one part in this many skips the window
STEADY_SPEED_PARTS = 100
FLAT_SPAN = 7  # counts
QUIET_PARTS = 10  # of the baseline, below one of which the machine is not heard
RELEASE_PERCENT = 80  # of its limit, to which a level must fall for its alarm to clear
SIGNIFICANT_UM_S = 700  # the least rise in velocity that counts: a quarter of zone B's top in class II
NEAR_SPEED_PARTS = 64  # a baseline holds this near to the speeds at which it was learned
WARM_UP_SETTLES = 6  # after a start, learning waits this many times as long as the alarms do
READY_BATCHES = 2
FINAL_BATCHES = 32
HOLD_OFF_BATCHES = 2  # for each suspect window
LONGEST_HOLD_OFF_BATCHES = 8
LARGEST_LEARNED = 2**26 - 1  # so that a batch's sum fits 32 bits


@dataclass(frozen=True)
class Window:
    """What the alarm logic needs beyond the report's values."""

    status: int  # the model's
    span: int


def state_by_speed(slowest: int, fastest: int) -> State:
    """A window is diagnosed only if this gives RUNNING."""
    if fastest < STOPPED_CENTI_RPM:
        return State.STOPPED
    return State.SPEED_CHANGING if (fastest - slowest) * SPEED_CHANGE_PARTS > slowest else State.RUNNING


def _covers(band: Band, centi_rpm: int) -> bool:
    """On the flank of a resonance, a few percent of speed can double the vibration."""
    slack = centi_rpm // NEAR_SPEED_PARTS
    return band.batches > 0 and band.slowest - slack <= centi_rpm <= band.fastest + slack


class AlarmLogic:
    def __init__(self, design: Design, settings: Settings) -> None:
        self.design, self.settings = design, settings
        self.memory = Memory()
        self.revision = 0  # rises when the memory is worth saving
        self._unknown = design.model.answers.index("unknown")
        self._sensor_fault = design.model.answers.index("sensor_fault")
        self._settling, self._woken = 0, True
        self._warm_up = WARM_UP_SETTLES * settings.settle_windows  # it may be powered with the machine
        self._last: tuple[int, int] | None = None  # the speed and velocity of the window just before

    def restore(self, block: bytes) -> None:
        """As `<name>_monitor_import`."""
        self.memory, self._warm_up = Memory.from_block(block, self.design), 0

    def interrupt(self, paused: bool) -> None:
        self._last = None
        if paused:
            self._settling, self._warm_up, self._woken = 0, 0, True

    def update(self, report: Report, window: Window | None = None) -> None:
        """Completes the report. Without a window, its state is already final."""
        index = self._band_of(report.centi_rpm) if window else None
        band = None if index is None else self.memory.bands[index]
        ready = band if band and band.batches >= READY_BATCHES and _covers(band, report.centi_rpm) else None
        if ready:
            report.baseline_rms_micro_g, report.baseline_velocity_um_s = ready.rms, ready.velocity
        if window:
            report.state = self._settle(self._state(report, window, ready))
            report.zone = self.settings.zone_of(report.velocity_um_s)
            steady = self._is_steady(report)
            if report.state in (State.RUNNING, State.SPEED_OUT_OF_RANGE):
                self._watch_zone(report.velocity_um_s, steady)
            if report.state == State.RUNNING:
                self._watch_machine(report, index, ready, steady)
        if report.state in (State.RUNNING, State.SENSOR_FAULT):
            self._debounce(Alarm.SENSOR, report.state == State.SENSOR_FAULT)
        if report.state != State.RUNNING:
            report.answer = self._sensor_fault if report.state == State.SENSOR_FAULT else self._unknown
        report.alarms, report.cause = self.memory.alarms, self.memory.cause
        self._woken = False

    def _band_of(self, centi_rpm: int) -> int | None:
        index = 0 if centi_rpm == NONE else bisect_right(self.design.band_edges, centi_rpm) - 1
        return index if 0 <= index < BANDS else None

    def _state(self, report: Report, window: Window, baseline: Band | None) -> int:
        if report.state != State.RUNNING:
            return report.state
        slowest, fastest = self.design.centi_rpm_range
        rejected = window.status == Status.SENSOR_FAULT
        faint = baseline is not None and report.rms_micro_g * QUIET_PARTS < baseline.rms
        quiet = report.rms_micro_g < self.settings.stopped_below_micro_g
        if window.span == 0:
            return State.SENSOR_FAULT
        if not self.settings.speed_is_measured and (
            faint or quiet or (rejected and window.span <= FLAT_SPAN)
        ):
            return State.STOPPED
        if window.status == Status.SPEED_OUT_OF_RANGE or (
            rejected and not slowest <= report.centi_rpm <= fastest
        ):
            return State.SPEED_OUT_OF_RANGE
        return State.SENSOR_FAULT if rejected or faint else State.RUNNING

    def _settle(self, state: int) -> int:
        self._warm_up = max(self._warm_up - 1, 0)
        if state == State.STOPPED:
            self._settling = self.settings.settle_windows
            self._warm_up = WARM_UP_SETTLES * self._settling
        elif self._settling:
            self._settling -= 1
            if state in (State.RUNNING, State.SPEED_OUT_OF_RANGE):
                return State.STARTING
        return state

    def _is_steady(self, report: Report) -> bool:
        """A machine that sweeps through a resonance shakes for a while, and is none the worse."""
        now = report.centi_rpm, report.velocity_um_s
        (speed, velocity), self._last = self._last or now, now
        return abs(speed - now[0]) * STEADY_SPEED_PARTS <= speed and 2 * max(velocity, now[1]) <= 3 * min(
            velocity, now[1]
        )

    def _exceeds(self, alarm: Alarm, value: int, limit: int) -> bool:
        return value * 100 >= limit * (RELEASE_PERCENT if self.memory.alarms & alarm else 100)

    def _watch_zone(self, velocity: int, steady: bool) -> None:
        if velocity != NONE:
            zoned = self.settings.zone_d != 0 and 1 <= self.settings.alarm_zone <= 3
            high = zoned and self._exceeds(
                Alarm.ZONE, velocity, self.settings.zone_starts[self.settings.alarm_zone - 1]
            )
            if steady or not high:
                self._debounce(Alarm.ZONE, high)

    def _watch_machine(self, report: Report, index: int | None, baseline: Band | None, steady: bool) -> None:
        memory, healthy = self.memory, report.answer in self.design.healthy
        if report.answer != self._unknown:
            self._debounce(Alarm.BEARING, not healthy)
            if not memory.alarms & Alarm.BEARING:
                memory.cause = NONE
            elif not healthy and self._names_the_cause(report.answer):
                memory.cause = report.answer

        rms, velocity, high = report.rms_micro_g, report.velocity_um_s, False
        if baseline and velocity != NONE:
            percent = self.settings.level_percent
            limit = max(baseline.velocity * percent // 100, baseline.velocity + SIGNIFICANT_UM_S)
            high = self._exceeds(Alarm.LEVEL, velocity, limit)
            high |= self._exceeds(Alarm.LEVEL, rms, baseline.rms * percent // 100)
            if steady or not high:
                self._debounce(Alarm.LEVEL, high)

        if not healthy or high or memory.alarms:
            longer = memory.hold_off + HOLD_OFF_BATCHES * self.design.batch
            memory.hold_off = min(longer, LONGEST_HOLD_OFF_BATCHES * self.design.batch)
            memory.batch = Batch()
        elif memory.hold_off:
            memory.hold_off -= 1
        elif index is not None and velocity != NONE and not (baseline and 2 * rms < baseline.rms):
            self._learn(index, report.centi_rpm, min(rms, LARGEST_LEARNED), min(velocity, LARGEST_LEARNED))

    def _names_the_cause(self, answer: int) -> bool:
        """A named part says more than `abnormal`, so it stays."""
        return self.memory.cause == NONE or self.design.model.answers[answer] != "abnormal"

    def _debounce(self, alarm: Alarm, present: bool) -> None:
        """Up to the persistence raises the alarm. Clearing it takes twice as many the other way."""
        memory, index, persistence = self.memory, alarm.bit_length() - 1, self.settings.persistence
        before, weight = memory.counts[index], self.settings.waking_weight if self._woken else 1
        count = min(before + weight, 2 * persistence) if present else max(before - weight, 0)
        raised = bool(memory.alarms & alarm)
        if (count == 0) if raised else (present and count >= persistence):
            count = 0 if raised else 2 * persistence
            memory.alarms ^= alarm.value
            self.revision += 1
        memory.counts[index] = count

    def _learn(self, index: int, centi_rpm: int, rms: int, velocity: int) -> None:
        band = self.memory.bands[index]
        if self._warm_up or (band.batches >= FINAL_BATCHES and _covers(band, centi_rpm)):
            return
        batch = self.memory.batch
        if batch.band != index or abs(batch.centi_rpm - centi_rpm) > centi_rpm // NEAR_SPEED_PARTS:
            batch = self.memory.batch = Batch(index, centi_rpm)
        batch.windows += 1
        batch.rms_sum, batch.rms_max = batch.rms_sum + rms, max(batch.rms_max, rms)
        batch.velocity_sum += velocity
        batch.velocity_max = max(batch.velocity_max, velocity)
        if batch.windows >= self.design.batch:
            self._take_batch(band, batch)
            self.memory.batch = Batch()

    def _take_batch(self, band: Band, batch: Batch) -> None:
        """At one speed the baseline is a mean. Over several, it is that of the loudest."""
        kept = self.design.batch - 1  # the loudest window may be a knock
        rms, velocity = (
            (batch.rms_sum - batch.rms_max) // kept,
            (batch.velocity_sum - batch.velocity_max) // kept,
        )
        widens = not _covers(band, batch.centi_rpm)
        if widens:
            band.rms, band.velocity = max(band.rms, rms), max(band.velocity, velocity)
            band.slowest = min(band.slowest, batch.centi_rpm) if band.batches else batch.centi_rpm
            band.fastest = max(band.fastest, batch.centi_rpm)
        elif band.fastest == band.slowest:
            band.rms = (band.rms * band.batches + rms) // (band.batches + 1)
            band.velocity = (band.velocity * band.batches + velocity) // (band.batches + 1)
        band.batches = min(band.batches + 1, FINAL_BATCHES)
        self.revision += band.batches in (READY_BATCHES, FINAL_BATCHES) or (widens and band.batches > 1)
