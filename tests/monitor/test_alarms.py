"""Each case runs in the C and in the reference, which must agree."""

from dataclasses import replace

import numpy as np
import pytest

from ballpass.codegen.monitor.integers import NONE
from ballpass.codegen.monitor.memory import Band, Memory, Saved
from ballpass.codegen.monitor.options import AlarmOptions, MonitorOptions
from ballpass.codegen.monitor.planning import plan_monitor
from ballpass.codegen.monitor.reference import Monitor
from ballpass.codegen.monitor.report import Alarm, State
from support.monitors import CompiledMonitor, pushes, tone, toy_model, toy_window, without_ram

PAUSE = [("pause",)]  # at the start, it also lets the baseline be learned with no warm-up


@pytest.fixture
def run():
    """Calls for some windows in a row."""
    random = np.random.default_rng(0)
    return lambda count, answer="normal", level=60: pushes(
        *(toy_window(random, answer, level) for _ in range(count))
    )


@pytest.fixture
def told(toy):
    """The settings of a monitor that is told the speed."""
    return replace(toy.plan.settings, speed_is_measured=1)


def alarms(reports):
    return [report.alarms for report in reports]


def test_persistence_and_hysteresis(toy, run):
    reports = toy.agreed_reports(run(1) + run(9, "outer") + run(18))
    assert alarms(reports) == [0] * 9 + [Alarm.BEARING] * 18 + [0]
    assert [reports[index].cause for index in (8, 9, 26, 27)] == [NONE, 1, 1, NONE]


def test_a_borderline_fault_does_not_chatter(toy, run):
    answers = np.random.default_rng(1).choice(["outer", "normal"], 300, p=[0.65, 0.35])
    reports = toy.agreed_reports([call for answer in answers for call in run(1, answer)])
    assert np.count_nonzero(np.diff(alarms(reports))) == 1


def test_a_device_that_wakes_now_and_then_has_persistence(toy, run):
    wake_ups = ["normal", "inner", "normal", "inner", "inner", "inner", "normal"]
    reports = toy.agreed_reports([call for answer in wake_ups for call in run(1, answer) + PAUSE])
    assert alarms(reports) == [0] * 5 + [Alarm.BEARING] * 2


def test_persistence_survives_overruns_and_power_loss(toy, run):
    assert toy.agreed_reports(run(1) + [*run(1, "outer"), ("overrun",)] * 9)[-1].alarms == Alarm.BEARING
    wake_up = [("init",), ("load",), *run(1, "outer"), ("save", 9999)]
    assert alarms(toy.run(wake_up * 3).reports) == [0, 0, Alarm.BEARING]


def test_a_stop_and_a_start_raise_nothing(toy, run, told):
    start_up = run(15, "outer", level=900)
    heard = toy.agreed_reports(PAUSE + run(20) + run(30, level=1) + start_up + run(20))
    speeds = [("set_speed", 0), *run(30, "outer"), ("set_speed", 180_000)]
    known = toy.agreed_reports(PAUSE + run(20) + speeds + start_up + run(20), settings=told)
    for reports in (heard, known):
        assert not any(alarms(reports))
        assert [reports[index].state for index in (49, 64, 84)] == [
            State.STOPPED,
            State.STARTING,
            State.RUNNING,
        ]


def test_a_stop_does_not_clear_an_alarm(toy, run):
    reports = toy.agreed_reports([*run(9, "outer"), ("set_speed", 0), *run(40)])
    assert (reports[-1].state, reports[-1].alarms) == (State.STOPPED, Alarm.BEARING)


@pytest.mark.parametrize(("centi_rpm", "state"), [(183_600, State.RUNNING), (183_601, State.SPEED_CHANGING)])
def test_a_window_is_skipped_if_its_speed_moves_by_over_two_percent(toy, centi_rpm, state):
    window = toy_window(np.random.default_rng(0), "outer")
    (report,) = toy.agreed_reports(
        [("push", window[:1000]), ("set_speed", centi_rpm), ("push", window[1000:])]
    )
    assert (report.state, any(report.scores)) == (state, state == State.RUNNING)


def test_a_knock_raises_nothing_and_is_not_learned(toy, run):
    plain = toy.agreed_reports(PAUSE + run(40))[-1]
    reports = toy.agreed_reports(
        PAUSE + run(3) + run(1, level=5000) + run(20) + run(1, "outer", 5000) + run(15)
    )
    assert not any(alarms(reports))
    assert reports[-1].baseline_rms_micro_g == pytest.approx(plain.baseline_rms_micro_g, rel=0.03)


def test_a_slow_start_is_not_learned(toy, run):
    ramp = [call for level in np.linspace(10, 100, 70) for call in run(1, level=level)]
    for before in ([], PAUSE + run(5, level=1)):
        reports = toy.agreed_reports(before + ramp + run(60, level=100))
        assert not any(alarms(reports))
        assert reports[-1].baseline_rms_micro_g == pytest.approx(100e3, rel=0.03)


def test_each_band_of_speed_has_its_own_baseline(toy, run):
    slow, fast = [("set_speed", 90_000)], [("set_speed", 270_000)]
    reports = toy.agreed_reports(
        PAUSE + slow + run(30, level=40) + fast + run(30, level=120) + slow + run(15, level=120)
    )
    assert not any(alarms(reports[:60]))
    assert [reports[index].baseline_rms_micro_g for index in (59, 74)] == pytest.approx(
        [120e3, 40e3], rel=0.03
    )
    assert reports[-1].alarms == Alarm.LEVEL


def test_a_resonance_within_a_band_raises_nothing(toy, run):
    low, high = (
        round(edge * step) for edge, step in zip(toy.plan.design.band_edges[9:], (1.02, 0.98), strict=False)
    )
    visits = [(low, 40), (high, 100), (low, 40), (high, 100), (high, 250)]
    calls = [call for speed, level in visits for call in [("set_speed", speed), *run(150, level=level)]]
    reports = toy.agreed_reports(calls)
    assert not any(alarms(reports[:600]))
    assert reports[-1].alarms & Alarm.LEVEL


@pytest.mark.parametrize("seen", [1, 0.5, 0.2])
def test_learning_never_absorbs_a_fault_that_is_seen(toy, run, seen):
    answers = np.random.default_rng(0).choice(["outer", "normal"], 400, p=[seen, 1 - seen])
    faulty = [call for answer in answers for call in run(1, answer, level=100)]
    reports = toy.agreed_reports(PAUSE + run(24) + faulty)
    assert reports[-1].baseline_rms_micro_g == reports[24].baseline_rms_micro_g != NONE


@pytest.mark.parametrize("level", [100, 900])
def test_healthy_levels_replace_those_of_a_fault(toy, run, level):
    """Even where they are below a tenth, which is otherwise a stop."""
    no_zones = replace(toy.plan.settings, zone_d=0, rough_um_s=0)
    faulty, seen_by_turns = run(60, "outer", level), (run(3) + run(3, "outer", level)) * 10
    reports = toy.agreed_reports(PAUSE + faulty + seen_by_turns, settings=no_zones)
    assert (set(alarms(reports[9:60])), reports[60].state) == ({Alarm.BEARING}, State.RUNNING)
    assert [reports[index].baseline_rms_micro_g for index in (59, -1)] == pytest.approx(
        [1000 * level, 60e3], rel=0.05
    )


def test_a_fault_from_the_first_day_alarms_when_its_own_noise_hides_it(toy, run):
    reports = toy.agreed_reports(PAUSE + run(30, "outer", 100) + run(30, level=400))
    assert (all(alarms(reports[9:])), reports[-1].alarms) == (True, Alarm.LEVEL)


def test_a_fault_is_not_learned_beside_healthy_levels(toy, run):
    moved = [("set_speed", 176_000), *run(40, "outer", 100), ("set_speed", 180_000), *run(1, "outer", 100)]
    assert toy.plan.design.band_of(176_000) == toy.plan.design.band_of(180_000)
    last = toy.agreed_reports(PAUSE + run(24) + moved)[-1]
    assert last.baseline_rms_micro_g == pytest.approx(60e3, rel=0.03)


@pytest.mark.parametrize("between", [[], PAUSE])
def test_a_fault_answer_now_and_then_does_not_cost_the_level_alarm(toy, run, between):
    life = [run(1, "outer", 500) if index % 5 == 0 else run(1) for index in range(30)]
    life += [run(1, level=200) for _ in range(15)]
    reports = toy.agreed_reports(PAUSE + [call for window in life for call in between + window])
    assert (any(alarms(reports[:30])), reports[-1].alarms) == (False, Alarm.LEVEL)
    assert reports[-1].baseline_rms_micro_g == pytest.approx(60e3, rel=0.03)


def test_a_high_level_is_not_learned_at_another_speed(toy, run):
    moved = [*run(5, level=200), ("set_speed", 270_000), *run(40, level=200)]
    assert not toy.agreed_reports(PAUSE + run(24) + moved)[-1].baseline_learned


def test_zones_and_their_alarm(toy):
    def shaking(mm_s, windows):
        noise = np.random.default_rng(0).normal(0, 3, 1024 * windows)
        return pushes(np.rint(noise + 1000 * tone(47, mm_s, 1600, 0.64 * windows)).astype(np.int16))

    zones = [toy.agreed_reports(shaking(mm_s, 1))[0].zone for mm_s in (1.05, 1.2, 2.7, 2.9, 7, 7.2)]
    assert zones == [0, 1, 1, 2, 2, 3]
    reports = toy.agreed_reports(shaking(7.5, 10) + shaking(6.5, 30) + shaking(5, 20))
    assert [reports[index].alarms for index in (9, 39, 59)] == [Alarm.ZONE, Alarm.ZONE, 0]


def test_a_sensor_fault_is_its_own_alarm(toy, run, told):
    stuck = pushes(*[np.full(1024, 77, np.int16)] * 9)
    clipped = pushes(*(window.clip(200, 300) for _, window in run(9, "outer")[::2]))
    fallen_off = run(9, level=3)
    for fault in (stuck, clipped, fallen_off, [("sensor_failed",)] * 9):
        reports = toy.agreed_reports(PAUSE + run(20) + fault + run(18), settings=told)
        assert alarms(reports) == [0] * 28 + [Alarm.SENSOR] * 18 + [0]
    assert toy.agreed_reports(stuck)[-1].alarms == Alarm.SENSOR


def test_a_speed_outside_the_models_is_not_diagnosed(toy, run, told):
    reports = toy.agreed_reports([("set_speed", 20_000), *run(12, "outer"), *run(12, level=1)], settings=told)
    assert {(report.state, report.alarms) for report in reports} == {(State.SPEED_OUT_OF_RANGE, 0)}


def test_forgetting(toy, run):
    before, after = toy.run(PAUSE + run(20) + run(9, "outer") + [("forget",)] + run(1)).reports[-2:]
    assert (before.alarms, after.alarms, after.baseline_rms_micro_g) == (Alarm.BEARING, 0, NONE)


def idle(windows, counts=6):
    return pushes(np.rint(np.random.default_rng(0).normal(1000, counts, 1024 * windows)).astype(np.int16))


@pytest.mark.parametrize("milli_g", [6, 30])
def test_a_stop_is_told_from_the_sensors_noise(toy, run, milli_g):
    """The application's speed stays as it was. The monitor is installed on the idle machine."""
    settings = plan_monitor(toy.plan.design.model, replace(toy.plan.options, speed="application")).settings
    calls = [("set_speed", 180_000), *idle(60, milli_g) * 3, *run(130, level=400), *idle(30, milli_g)]
    reports = toy.agreed_reports(calls, settings=settings)
    assert not any(alarms(reports))
    assert {report.state for report in reports[:180] + reports[-29:]} <= {State.STOPPED, State.STARTING}
    assert reports[309].baseline_rms_micro_g == pytest.approx(400e3, rel=0.03)


def test_a_quiet_machine_is_no_stop(toy, run):
    assert {report.state for report in toy.agreed_reports(run(30, level=6))} == {State.RUNNING}


def beside_a_neighbour(windows, hertz, mm_s):
    noise = np.random.default_rng(0).normal(1000, 3, 1024 * windows)
    counts = np.rint(noise + 1000 * tone(hertz, mm_s, 1600, 0.64 * windows)).astype(np.int16)
    return pushes(*counts.reshape(windows, -1))


@pytest.mark.parametrize(
    ("hertz", "mm_s", "state"),
    [
        (24.6, 0.04, State.STOPPED),
        (24.6, 0.13, State.STOPPED),
        (24.6, 0.18, State.RUNNING),
        (12, 0.3, State.RUNNING),  # 2.3 mg
        (100, 0.04, State.STOPPED),  # 2.6 mg
        (100, 0.055, State.RUNNING),
        (30, 0.45, State.RUNNING),
    ],
)
def test_a_neighbour_is_never_the_baseline(toy, run, hertz, mm_s, state):
    calls = PAUSE + beside_a_neighbour(30, hertz, mm_s) + run(130, level=400)
    reports = toy.agreed_reports(calls)
    assert {(report.state, report.baseline_learned) for report in reports[:30]} == {(state, 0)}
    assert not any(alarms(reports))
    assert reports[-1].baseline_rms_micro_g == pytest.approx(400e3, rel=0.03)


def test_a_slow_shaft_is_no_faint_line(toy):
    reports = toy.agreed_reports([("set_speed", 36_000), *beside_a_neighbour(8, 6, 0.6)])
    assert State.STOPPED not in {report.state for report in reports}


def test_a_saved_baseline_of_an_idle_machine_is_learned_again(toy, run, told):
    """With a tachometer, such a machine is known to have run."""
    block = Memory(bands=[Band(32, 6000, 50, 180_000, 180_000)] * 16).block(toy.plan.design)
    calls = [("import", block), *run(20)]
    heard, known = (toy.run(calls, settings=settings).reports[-1] for settings in (None, told))
    assert (heard.alarms, known.alarms) == (0, Alarm.LEVEL)
    assert heard.baseline_rms_micro_g == pytest.approx(60e3, rel=0.03)


def wake_ups(toy, windows):
    """Gives the reports, and whether each wake-up saved."""
    output = toy.run(without_ram(windows))
    return output.reports, output.words


def test_a_device_that_saves_as_advised_loses_nothing_with_its_ram(toy, run):
    life = [run(1) for _ in range(300)] + [
        run(1, "outer", level) for level in [60] * 9 + [150] * 9 + [300] * 99
    ]
    reports, saves = wake_ups(toy, life)
    awake = toy.agreed_reports([call for window in life for call in window + PAUSE])
    outcomes = [
        [(each.alarms, each.severity, each.baseline_learned) for each in one] for one in (reports, awake)
    ]
    assert outcomes[0] == outcomes[1]
    assert [reports[index].severity for index in (301, 302, 311, 320)] == [0, 1, 2, 3]
    assert (sum(saves[:300]), sum(saves[321:])) == (17, 0)


@pytest.mark.parametrize("rough", [1, 14])
def test_a_device_that_is_powered_with_its_machine(toy, run, rough):
    """Each power-up meets a rough start, and the application saves whenever the revision changes."""
    block = Memory().block(toy.plan.design)
    for _ in range(4):
        monitor = Monitor(toy.plan.design, toy.plan.settings)
        monitor.restore(loaded := block)
        calls, reports, revision = run(rough, "outer") + run(20), [], monitor.revision
        for _, window in calls[::2]:
            monitor.push(window)
            reports += monitor.poll()
            block, revision = block if monitor.revision == revision else monitor.export(), monitor.revision
        output = toy.run([("import", loaded), *calls, ("export",)])
        assert (output.reports, output.words[-1], any(alarms(reports))) == (reports, revision, False)
        assert Saved.from_block(block, toy.plan.design).memories[0].counts == [0] * 4
    assert toy.run([("import", block), *run(17, "outer")]).reports[-1].alarms == Alarm.BEARING


def test_a_wake_up_that_begins_badly_still_counts(toy, run):
    reports, _ = wake_ups(toy, [[("overrun",), *run(3, "outer")]] * 4)
    assert reports[-1].alarms == Alarm.BEARING


def test_learning_does_not_wear_out_the_flash(toy, run):
    worn = [("import", Memory(learning_saves=995).block(toy.plan.design)), ("save", 9999)]
    output = toy.run(worn + without_ram([run(1)] * 30))
    assert output.words[2:] == [1] * 5 + [0] * 25


def on_a_drive(run, random, count, gain=1):
    """The level follows the speed and trebles at a resonance, and one wake-up in fifty meets a knock."""
    for rpm in random.uniform(900, 2700, count):
        level = gain * rpm / 15 * (1 + 2 / (1 + (30 * (rpm / 1500 - 1)) ** 2))
        yield [("set_speed", round(100 * rpm)), *run(1, level=level * (5 if random.random() < 0.02 else 1))]


@pytest.mark.parametrize("seed", range(3))
def test_a_device_that_wakes_at_any_speed_learns_the_levels(toy, run, seed):
    random = np.random.default_rng(seed)
    life = [*on_a_drive(run, random, 400), *on_a_drive(run, random, 12, gain=3)]
    awake = toy.agreed_reports([call for window in life for call in window + PAUSE])
    for reports in (awake, wake_ups(toy, life)[0]):
        assert not any(alarms(reports[:400])) and reports[-1].alarms & Alarm.LEVEL
        assert sum(each.baseline_learned for each in reports[350:400]) >= 40


def test_a_wake_up_of_several_windows_raises_the_zone_alarm(tmp_path):
    """Only its last window has a velocity."""
    options = MonitorOptions(counts_per_g=1000, speed=300, alarms=AlarmOptions("II"))
    compiled = CompiledMonitor(plan_monitor(toy_model(rpm_range=None), options), tmp_path)
    shaking = 1000 * tone(5, 12, 1600, compiled.plan.design.wake_samples / 1600)
    signal = np.rint(np.random.default_rng(0).normal(shaking, 5)).astype(np.int16)
    reports = compiled.agreed_reports((pushes(signal) + PAUSE) * 3)
    assert (len(reports), reports[-2].alarms, reports[-1].alarms) == (9, 0, Alarm.ZONE)


@pytest.mark.parametrize("speeds", [2, 4])
def test_a_device_that_wakes_at_several_speeds_learns_each(toy, run, speeds):
    chosen = 90_000 + 30_000 * np.random.default_rng(speeds).integers(speeds, size=700)
    life = [[("set_speed", int(speed)), *run(1)] for speed in chosen]
    reports, saves = wake_ups(toy, life)
    awake = toy.agreed_reports([call for window in life for call in window + PAUSE])
    assert all(each.baseline_learned for each in reports[-50:] + awake[-50:])
    assert sum(saves[-50:]) <= speeds


@pytest.mark.parametrize(
    ("rpm", "zone", "alarm"), [(170, 3, Alarm.ZONE), (120, 3, Alarm.ZONE), (119, NONE, 0)]
)
def test_a_slow_machine_gets_its_zone(toy, rpm, zone, alarm):
    signal = 1000 * tone(rpm / 60, 8, 1600, 10) + np.random.default_rng(0).normal(1000, 1, 16000)
    first, *_, last = toy.agreed_reports(
        [("set_speed", 100 * rpm), *pushes(np.rint(signal).astype(np.int16))]
    )
    assert (first.velocity_um_s, first.zone) == (NONE, NONE)
    assert (last.zone, last.alarms, last.lowest_hz, last.imbalance) == (zone, alarm, 2, 1)
    assert last.velocity_um_s == pytest.approx(8000, rel=0.03 if rpm > 150 else 0.1)
