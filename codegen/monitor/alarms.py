"""From one window's measurements to the machine's state, its alarms and its severity, on one axis."""

from dataclasses import dataclass, field

from ballpass.codegen.graph.graph import Status
from ballpass.codegen.monitor import baseline, standstill
from ballpass.codegen.monitor.design import BANDS, Design, Settings
from ballpass.codegen.monitor.integers import NONE
from ballpass.codegen.monitor.memory import Band, Batch, LineBaseline, Lines, Memory
from ballpass.codegen.monitor.report import Alarm, Report, Severity, State
from ballpass.codegen.monitor.velocity import STOPPED_CENTI_RPM, Spectrum
from ballpass.codegen.operators.machine import Cause, Finding

SPEED_CHANGE_PARTS = 50  # a change of one part in this many skips the window
STEADY_SPEED_PARTS = 100
FLAT_SPAN = 7  # counts
QUIET_PARTS = 10  # an RMS below the baseline over this is no running machine
START_PERSISTENCES = 4  # a start costs the baseline, so it must last longer than an alarm's cause
MOST_STARTS = 2**16 - 1
RELEASE_PERCENT = 80  # an alarm clears when the level falls to this percentage of its limit
SIGNIFICANT_UM_S = 700  # the least rise in velocity that counts: a quarter of zone B's top in class II
WARM_UP_SETTLES = 6  # after a start, learning waits this many times as long as the alarms do
HOLD_OFF_BATCHES = 2  # for each suspect window
LONGEST_HOLD_OFF_BATCHES = 8
MOST_LEARNING_SAVES = 1000  # spares the flash, as learning never ends at speeds that never recur
USUAL_IMPACT_PARTS = 24  # healthy impacts are taken as the RMS over this, until they are learned


@dataclass(frozen=True)
class Window:
    """What the alarm logic needs beyond the report's values."""

    status: int  # the model's
    span: int
    level_centi_rpm: int  # at which levels are compared
    spectrum: Spectrum = field(default_factory=Spectrum)
    bearing: int = NONE
    lines_centi_rpm: int = NONE  # the stated speed, or else the one that was found
    depths: bytes = Lines().depths


def state_by_speed(slowest: int, fastest: int) -> State:
    """A window is diagnosed only if this gives RUNNING."""
    if fastest < STOPPED_CENTI_RPM:
        return State.STOPPED
    return State.SPEED_CHANGING if (fastest - slowest) * SPEED_CHANGE_PARTS > slowest else State.RUNNING


def _drop_standstill(memory: Memory, index: int, enough: int) -> None:
    """An axis that hardly showed the start cannot tell a stop by its treble."""
    if memory.alarms & Alarm.BEARING:  # the fault may be all that has started, so the lines grade it
        memory.lines.rounds = 0
    else:
        memory.standstill = memory.bands[index].treble if 2 * memory.starts >= enough else memory.standstill
        memory.hold_off, memory.lines = 0, LineBaseline()
    memory.bands[index], memory.starts = Band(), 0


class AlarmLogic:
    def __init__(self, design: Design, settings: Settings) -> None:
        self.design, self.settings = design, settings
        self.memory = Memory()
        self.others: list[AlarmLogic] = []  # the machine's other axes
        self.revision = 0  # rises when the memory is worth saving
        self._unknown = design.model.answers.index("unknown")
        self._sensor_fault = design.model.answers.index("sensor_fault")
        self._settling, self._woken = 0, True
        self._unmeasured = True  # no window since the wake-up has had a velocity
        self._rms_sum = self._rms_windows = 0  # since the last window with a velocity
        self._warm_up = WARM_UP_SETTLES * settings.settle_windows  # it may be powered with the machine
        self._last: tuple[int, int] | None = None  # the speed and velocity of the window just before
        # A device that loses its RAM must save the progress of its first windows, and a first block.
        self._early, self._progressed = design.turn_windows, True
        self._saved_counts = 0  # a bit for each alarm whose count those windows left above 0
        self._powering = 0  # windows in which the machine may still be starting, if both were just powered

    def restore(self, memory: Memory) -> None:
        self.memory, self._warm_up, self._progressed = memory, 0, False
        self._powering = self.settings.settle_windows if self._early else 0
        memory.alarms %= 1 << len(Alarm)
        memory.severity = min(memory.severity, Severity.DANGER.value)

    def interrupt(self, paused: bool) -> None:
        self._last = None
        if paused:
            self._settling, self._warm_up, self._woken, self._unmeasured = 0, 0, True, True
            self._powering = 0

    def update(self, report: Report, window: Window | None = None) -> None:
        """Completes the report, except for the alarms. Without a window, its state is left as it is."""
        if window:
            self._watch(report, window)
        if report.state in (State.RUNNING, State.SENSOR_FAULT):
            self._debounce(Alarm.SENSOR, report.state == State.SENSOR_FAULT, self._weight())
        if report.state != State.RUNNING:
            report.answer = self._sensor_fault if report.state == State.SENSOR_FAULT else self._unknown
        self.revision += bool(self._early) and self._progressed
        if report.state in (State.RUNNING, State.SPEED_OUT_OF_RANGE, State.SENSOR_FAULT):
            self._early = max(self._early - 1, 0)
        self._progressed = self._woken = False
        self._unmeasured &= report.velocity_um_s == NONE

    def _weight(self) -> int:
        """A wake-up's first diagnosis counts for more."""
        return self.settings.waking_weight if self._woken else 1

    def _level_weight(self, doubtful: bool = False) -> int:
        """So does its first velocity, which stands for all the short windows that it took.

        If the machine may have started, it counts as one of them, which gives faint lines time to show.
        """
        weight = self.settings.waking_weight if self._unmeasured else 1
        return weight if weight == 1 or doubtful else weight * self.design.windows_per_step

    def _watch(self, report: Report, window: Window) -> None:
        index, lines = self.design.band_of(window.level_centi_rpm), self.memory.lines
        listens = self.settings.listens_for_stops and report.velocity_um_s != NONE
        for other in self.others if listens and index < BANDS else ():
            if standstill.borrow_levels(self.memory, other.memory, index, report, self.settings):
                self._save_learning()
        band = self.memory.bands[index] if index < BANDS else None
        idle = band and standstill.may_be_idle(self.memory, self.settings, band)
        if idle and not self.memory.alarms & Alarm.LEVEL:
            band = self.memory.bands[index] = Band()  # it would alarm at the start
        ready = band if band and baseline.is_ready(band, window.level_centi_rpm) else None
        if ready:
            report.baseline_rms_micro_g, report.baseline_velocity_um_s = ready.rms, ready.velocity
            report.baseline_learned = 1
        if self.settings.listens_for_stops and window.span > FLAT_SPAN:
            self.revision += standstill.note_quietest(self.memory, report, window.spectrum)
        guessed = report.state == State.RUNNING and self._is_early(report)
        report.state = self._state(report, window, ready)
        if listens and self.design.turn_windows > 1:
            self._note_running(report)
        report.state = self._settle(report.state, guessed)
        report.zone = self.settings.zone_of(report.velocity_um_s, report.centi_rpm)
        if self.design.machine and report.state == State.RUNNING and window.lines_centi_rpm != NONE:
            lines.centi_rpm = window.lines_centi_rpm
        if self.design.machine and baseline.lines_hold(lines, self.design, lines.centi_rpm):
            report.lines_learned, report.baseline_impact_micro_g = 1, lines.learned.impact or NONE
        steady, rms = self._is_steady(report), self._mean_rms(report)
        if report.state in (State.RUNNING, State.SPEED_OUT_OF_RANGE):
            report.imbalance = int(self.settings.is_imbalance(report.velocity_um_s, report.shaft_1x_um_s))
            if report.velocity_um_s != NONE:
                self._watch_zone(report, steady)
        if report.state == State.RUNNING:
            # Or the rare false finding on the slower parts would never be outvoted.
            too_fast = self.design.machine and report.findings[Finding.UNKNOWN_CAUSE] == Cause.TOO_FAST
            if report.answer != self._unknown or too_fast:
                self._watch_damage(report, window)
            measured = report.velocity_um_s != NONE
            if not (band and measured and self._watch_starting(report, window.spectrum, index)):
                high = False
                if ready and measured:
                    doubtful = standstill.may_have_started(ready, report, window.spectrum, self.settings)
                    high = self._watch_level(report, rms, steady, doubtful)
                self._learn(report, window, band, high)

    def _is_fault(self, answer: int) -> bool:
        return answer != self._unknown and answer not in self.design.healthy

    def _is_early(self, report: Report) -> bool:
        """After a gap, short windows have no spectrum until the velocity is known."""
        return self.design.turn_windows > 1 and report.velocity_um_s == NONE

    def _is_idle(self, report: Report, window: Window) -> bool:
        """Only the physics detector is trusted to tell noise from a fault."""
        memory, settings, spectrum = self.memory, self.settings, window.spectrum
        faint, faulty = report.rms_micro_g < settings.noise_below_micro_g, self._is_fault(report.answer)
        early = self._is_early(report)
        plain = (
            faint and not standstill.seems_running(memory, report.rms_micro_g)
            if early
            else standstill.is_plain(report, spectrum)
        )
        background = standstill.is_background(memory, report, spectrum, settings)
        idle = plain and faint and (background or faulty)
        if self.design.machine and window.status == Status.OK:
            silent = not faulty and report.findings[Finding.UNKNOWN_CAUSE] == Cause.STOPPED
            trusted = faint or (plain and settings.listens_for_stops)
            idle = (silent and trusted and background) or (idle and not faulty)
        treble = standstill.idle_treble(report, spectrum, settings)
        known = settings.listens_for_stops and standstill.is_like_standstill(memory, treble)
        return (idle or (known and not faulty)) and report.velocity_um_s % NONE < standstill.NOISE_UM_S

    def _state(self, report: Report, window: Window, usual: Band | None) -> int:
        if report.state != State.RUNNING:
            return report.state
        slowest, fastest = self.design.centi_rpm_range
        sought = self.design.machine and report.centi_rpm == NONE
        outside = not (sought or slowest <= report.centi_rpm <= fastest)
        rejected = window.status == Status.SENSOR_FAULT
        faint = usual is not None and not usual.faulty and report.rms_micro_g * QUIET_PARTS < usual.rms
        idle = self._is_idle(report, window)
        quiet = idle or report.rms_micro_g < self.settings.stopped_below_micro_g
        if window.span == 0:
            return State.SENSOR_FAULT
        if not self.settings.speed_is_measured and (
            faint or quiet or (rejected and window.span <= FLAT_SPAN)
        ):
            return State.STOPPED
        if window.status == Status.SPEED_OUT_OF_RANGE or (rejected and outside):
            return State.SPEED_OUT_OF_RANGE
        return State.SENSOR_FAULT if rejected or faint else State.RUNNING

    def _note_running(self, report: Report) -> None:
        """The next wake-up's first windows go by this. It changes only where they would be wrong."""
        memory, half = self.memory, report.rms_micro_g // 2
        steps = standstill.to_steps(half)
        loudest = report.rms_micro_g * 5 // 4  # of the other windows, if this is a standstill
        if report.state == State.STOPPED and standstill.seems_running(memory, loudest):
            memory.running_from = 0
            # From then on the saved state stays on the safe side, and the other saves are left for learning.
            if memory.learning_saves < MOST_LEARNING_SAVES // 2:
                self._save_learning()
        faint = report.state == State.RUNNING and half < self.settings.noise_below_micro_g
        if faint and (not memory.running_from or 8 * steps < 7 * memory.running_from):
            memory.running_from, self._progressed = steps, True

    def _settle(self, state: int, guessed: bool) -> int:
        """A stop that was only guessed holds nothing off."""
        self._warm_up, self._powering = max(self._warm_up - 1, 0), max(self._powering - 1, 0)
        if state == State.STOPPED and not guessed:
            self._settling = self.settings.settle_windows
            self._warm_up = WARM_UP_SETTLES * self._settling
        elif self._settling:
            self._settling -= 1
            if state in (State.RUNNING, State.SPEED_OUT_OF_RANGE):
                return State.STARTING
        return state

    def _is_steady(self, report: Report) -> bool:
        """A sweep through a resonance raises the levels for a while, and must not raise an alarm."""
        now = report.centi_rpm, report.velocity_um_s
        (speed, velocity), self._last = self._last or now, now
        held = NONE in (speed, now[0]) or abs(speed - now[0]) * STEADY_SPEED_PARTS <= speed
        if NONE in (velocity, now[1]):
            return held
        return held and 2 * max(velocity, now[1]) <= 3 * min(velocity, now[1])

    def _mean_rms(self, report: Report) -> int:
        """Over the windows that it took to measure the velocity, since one short window says little."""
        total, windows = self._rms_sum + report.rms_micro_g, self._rms_windows + 1
        self._rms_sum, self._rms_windows = (total, windows) if report.velocity_um_s == NONE else (0, 0)
        return total // windows

    def _exceeds(self, alarm: Alarm, value: int, limit: int) -> bool:
        return value * 100 >= limit * (RELEASE_PERCENT if self.memory.alarms & alarm else 100)

    def _watch_zone(self, report: Report, steady: bool) -> None:
        zone = self.settings.alarm_zone
        zoned = report.zone != NONE and 1 <= zone <= 3
        high = zoned and self._exceeds(Alarm.ZONE, report.velocity_um_s, self.settings.zone_starts[zone - 1])
        if steady or not high:
            self._debounce(Alarm.ZONE, high, self._level_weight())

    def _watch_starting(self, report: Report, spectrum: Spectrum, index: int) -> bool:
        """Gives whether any axis shows a start. After enough of them, the band was the standstill."""
        memory, settings, before = self.memory, self.settings, self.memory.starts
        band, possible = memory.bands[index], self._may_be_standstill(index)
        start = possible and standstill.has_started(memory, band, report, spectrum, settings)
        elsewhere = any(other.memory.starts > settings.waking_weight for other in self.others)
        starting = start or (possible and elsewhere)
        followed = not starting and standstill.follow_treble(band, spectrum, settings)
        enough = min(START_PERSISTENCES * settings.persistence, MOST_STARTS)
        weight = self._level_weight(doubtful=True)
        # Other windows count only once, so that a machine that often rests still gets there.
        memory.starts = min(before + weight, enough) if start else max(before - 1, 0)
        if starting:
            self._debounce(Alarm.LEVEL, False, weight)
            memory.batch, memory.lines.windows = Batch(), 0
        if start and memory.starts == enough:
            for axis in (self, *self.others):
                if axis._may_be_standstill(index):
                    _drop_standstill(axis.memory, index, enough)
            self.revision += 1
        if followed or memory.starts != before:
            self._save_learning()
        return starting

    def _may_be_standstill(self, index: int) -> bool:
        usual = standstill.usual_treble(self.memory.bands[index], self.settings)
        return usual > 0 and not self.memory.alarms & Alarm.LEVEL

    def _velocity_limit(self, usual: int) -> int:
        """A machine that is already rough may rise only half as far."""
        percent = self.settings.level_percent
        limit, rough = usual * percent // 100, self.settings.rough_um_s * percent // 100
        limit = min(limit, max(rough, (usual + limit) // 2)) if rough else limit
        return max(limit, usual + SIGNIFICANT_UM_S)

    def _watch_level(self, report: Report, rms: int, steady: bool, doubtful: bool) -> bool:
        percent, usual = self.settings.level_percent, report.baseline_velocity_um_s
        high = usual != NONE and self._exceeds(Alarm.LEVEL, report.velocity_um_s, self._velocity_limit(usual))
        high |= self._exceeds(Alarm.LEVEL, rms, report.baseline_rms_micro_g * percent // 100)
        if steady or not high:
            self._debounce(Alarm.LEVEL, high, self._level_weight(doubtful))
        return high

    def _watch_damage(self, report: Report, window: Window) -> None:
        """A spall that wears smooth grows quieter and is no better, so a warning holds until a repair."""
        memory, faulty = self.memory, self._is_fault(report.answer)
        if not (self.design.machine and memory.severity >= Severity.WARNING):
            self._debounce(Alarm.BEARING, faulty, self._weight())
        raised, grade = memory.alarms & Alarm.BEARING, self._grade(report) if faulty else Severity.NONE
        severity = max(memory.severity, Severity.WATCH.value) if raised else Severity.NONE.value
        for index, each in enumerate((Severity.WARNING, Severity.DANGER)):
            if each > severity:
                count = self._counted(
                    memory.growth_counts[index], grade >= each, self.settings.persistence, self._weight()
                )
                severity = each.value if raised and count >= self.settings.persistence else severity
                memory.growth_counts[index] = count if each > severity else 0
        self.revision += severity != memory.severity
        memory.severity = severity
        if not raised:
            memory.cause = memory.bearing = NONE
        # A named part says more than `abnormal`, so it stays.
        elif faulty and (memory.cause == NONE or self.design.model.answers[report.answer] != "abnormal"):
            memory.cause, memory.bearing = report.answer, window.bearing

    def _grade(self, report: Report) -> int:
        size, usual = report.rms_micro_g, report.baseline_rms_micro_g
        if self.design.machine:
            stand_in, learned = max(min(size, usual) // USUAL_IMPACT_PARTS, 1), report.baseline_impact_micro_g
            size, usual = report.impact_micro_g % NONE, stand_in if learned == NONE else learned
        return Severity.WATCH + sum(size >= usual * growth for growth in self.design.growths)

    def _counted(self, before: int, present: bool, most: int, weight: int) -> int:
        count = min(before + weight, most) if present else max(before - weight, 0)
        self._progressed |= count != before
        return count

    def _debounce(self, alarm: Alarm, present: bool, weight: int) -> None:
        """The alarm is raised when its count reaches the persistence. Clearing it takes twice as many."""
        memory, index, persistence = self.memory, alarm.bit_length() - 1, self.settings.persistence
        count = self._counted(memory.counts[index], present, 2 * persistence, weight)
        raised = bool(memory.alarms & alarm)
        due = present and count >= persistence and (self._early or not self._powering)
        if (count == 0) if raised else due:
            count = 0 if raised else 2 * persistence
            memory.alarms ^= alarm.value
            self.revision += 1
        memory.counts[index] = count
        if self._early and count and not memory.alarms & alarm:
            self._saved_counts |= alarm.value
        elif self._saved_counts & alarm and not count:  # or the counts of several power-ups would add up
            self._saved_counts ^= alarm.value
            self.revision += 1

    def _learn(self, report: Report, window: Window, band: Band | None, high: bool) -> None:
        """A suspect window discards what is half learned, and holds learning off.

        There is no level alarm without a speed's first levels, so a bearing's fault does not hold them off.
        Once its alarm is on, they come even from faulty windows, until healthy ones replace them.
        """
        memory, design = self.memory, self.design
        # The physics detector's `unknown` is not suspect, because only a baseline can resolve it.
        suspect = self._is_fault(report.answer) if design.machine else report.answer not in design.healthy
        treble = standstill.idle_treble(report, window.spectrum, self.settings)
        levels = baseline.levels_of(report, window.level_centi_rpm, suspect, treble)
        waited = memory.hold_off
        lacks_levels = band is not None and (not report.baseline_learned or band.velocity == NONE)
        lacks_lines = bool(design.machine) and not baseline.lines_are_final(memory.lines, design)
        known = band is not None and band.batches >= baseline.READY_BATCHES and not band.faulty
        first = not ((known and report.baseline_learned) or high or any(memory.counts[1:]))
        usable = not suspect or (memory.alarms & Alarm.BEARING and not (known or report.baseline_learned))
        if self._woken:
            baseline.start_waits(memory)
        memory.hold_off = max(waited - 1, 0)
        if suspect or high or memory.alarms:
            memory.hold_off = min(
                waited + HOLD_OFF_BATCHES * design.batch, LONGEST_HOLD_OFF_BATCHES * design.batch
            )
            memory.batch, memory.lines.windows = memory.batch if first else Batch(), 0
        held, moved = bool(waited or memory.hold_off), memory.hold_off != waited
        measured, risen = report.velocity_um_s != NONE, False
        if held and not (first and usable):
            pass  # learning is held off
        elif standstill.may_be_idle(memory, self.settings, levels):
            if measured:
                self._warm_up = WARM_UP_SETTLES * self.settings.settle_windows
        else:
            moved |= lacks_levels or not held
            if not self._warm_up and band and measured:
                index = design.band_of(window.level_centi_rpm)
                risen = self.settings.listens_for_stops and standstill.note_peaks(
                    memory, index, treble, window.spectrum
                )
                if baseline.may_learn(band, levels):
                    self.revision += baseline.learn_levels(memory, design, levels, self._unmeasured)
            if not self._warm_up and lacks_lines and not held:
                seen = Lines(report.impact_micro_g % NONE, window.depths)
                self.revision += baseline.learn_lines(memory, design, seen, self._weight())
        if risen or (moved and (lacks_levels or lacks_lines)):
            self._save_learning()

    def _save_learning(self) -> None:
        if self._early and self.memory.learning_saves < MOST_LEARNING_SAVES:
            self.memory.learning_saves += 1
            self._progressed = True
