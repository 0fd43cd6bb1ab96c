"""Telling a standstill from a quiet machine, and a start from a fault, in the C and in the reference."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.signal import butter, sosfilt

from ballpass.codegen import AlarmOptions, Monitor, MonitorOptions, plan_monitor
from ballpass.codegen.monitor.alarms import MOST_LEARNING_SAVES
from ballpass.codegen.monitor.memory import Memory
from ballpass.codegen.monitor.report import Alarm, State
from ballpass.codegen.monitor.standstill import to_steps
from ballpass.codegen.monitor.wide_band import WideBand
from support.monitors import CompiledMonitor, pushes, tone, toy_model, without_ram

RATE, WINDOW, PAUSE = 8000, 4096, [("pause",)]
NEIGHBOUR = {"hum": 40}
MACHINE = {"hum": 40, "noise": 120, "mm_s": 1.5}
DULL = {"hum": 25, "noise": 20, "mm_s": 1}  # a machine with no more treble than a neighbour may give


@pytest.fixture(scope="module")
def wide(tmp_path_factory):
    """A sensor that hears above the velocity's band. A count is a thousandth of a g."""
    plan = plan_monitor(toy_model(RATE, WINDOW), MonitorOptions(counts_per_g=1000, speed=1800))
    return CompiledMonitor(plan, tmp_path_factory.mktemp("wide"))


@pytest.fixture
def heard():
    """The calls for each of some windows. Levels are in mg, but the shaft's line is in mm/s."""
    random = np.random.default_rng(0)

    def windows(count, sensor=5, noise=0, hiss=0, rumble=0, hum=0, mm_s=0, ramp=1, faulty=False, ring=None):
        length = count * WINDOW
        high = sosfilt(butter(2, 1500, "high", fs=RATE, output="sos"), random.normal(size=length))
        own = noise * random.normal(size=length) + hiss * high / high.std()
        if rumble:
            low = sosfilt(butter(2, 800, fs=RATE, output="sos"), random.normal(size=length))
            own += rumble * low / low.std()
        if ring:  # a resonance's level and frequency
            band = butter(2, ring[1] * np.array([0.7, 1.3]), "band", fs=RATE, output="sos")
            rung = sosfilt(band, random.normal(size=length))
            own += ring[0] * rung / rung.std()
        own += 1000 * tone(30, mm_s, RATE, length / RATE)
        signal = own * ramp + sensor * random.normal(size=length)
        signal += hum * 2**0.5 * np.sin(2 * np.pi * 100 / RATE * np.arange(length))
        rows = np.rint(signal).astype(np.int16).reshape(count, -1)
        rows[:, :4] = rows[:, :1]  # which the model reads as healthy
        rows[:, :4] += faulty * np.array([500, -500, 500, -500], np.int16)
        return [pushes(row) for row in rows]

    return windows


def awake(windows):
    return PAUSE + [call for window in windows for call in window]


def asleep(windows):
    return [call for window in windows for call in PAUSE + window]


def alarms(reports):
    return {report.alarms for report in reports}


def states(reports):
    return {report.state for report in reports}


@pytest.mark.parametrize("living", [awake, asleep])
@pytest.mark.parametrize("idle", [3, 12, 40, 300])
def test_a_start_beside_a_neighbour_is_no_alarm(wide, heard, living, idle):
    life = heard(idle, **NEIGHBOUR) + heard(90, **MACHINE) + heard(5, **NEIGHBOUR) + heard(25, **MACHINE)
    reports = wide.agreed_reports(living(life + heard(12, **{**MACHINE, "mm_s": 5})))
    assert (alarms(reports[:-12]), reports[-1].alarms) == ({0}, Alarm.LEVEL)
    assert reports[-1].baseline_rms_micro_g == pytest.approx(130e3, rel=0.15)
    if idle > 8:
        assert states(reports[idle + 91 : idle + 95]) == {State.STOPPED}


@pytest.mark.parametrize(
    ("sensor", "muffled", "gain"),
    [(2, 2, 3), (10, 2, 5), (2, 7, 4)],
)
def test_a_start_beside_a_twin_is_no_alarm(wide, heard, sensor, muffled, gain):
    """Its lines are the neighbour's. But its noise grows more."""
    own = {key: gain * level for key, level in DULL.items()}
    life = heard(30, **{**DULL, "noise": muffled}, sensor=sensor) + heard(40, **own, sensor=sensor)
    reports = wide.agreed_reports(asleep(life))
    assert alarms(reports) == {0}
    assert reports[-1].baseline_rms_micro_g == pytest.approx(reports[-1].rms_micro_g, rel=0.1)


def test_a_start_that_gives_the_signal_of_a_fault_is_an_alarm(wide, heard):
    """A twin in a noisy sensor, and a machine that grows 10 times: the samples are the same."""
    twin, quiet = {**DULL, "noise": 0, "sensor": 20}, {**DULL, "sensor": 0}
    loud = heard(3, **{key: 10 * level for key, level in DULL.items()})
    for before in (twin, quiet):
        assert wide.agreed_reports(asleep(heard(30, **before) + loud))[-1].alarms == Alarm.LEVEL


def test_noise_louder_than_the_baseline_is_no_stop(wide, heard):
    reports = wide.agreed_reports(asleep(heard(20, sensor=0, noise=5, hum=20) + heard(3, sensor=46)))
    assert (states(reports), reports[-1].alarms) == ({State.RUNNING}, Alarm.LEVEL)


def test_a_quiet_machine_that_ran_while_the_standstill_was_learned_can_still_start(wide, heard):
    idle, running = {"hum": 22}, {"hum": 22, "noise": 25, "mm_s": 2}
    life = heard(1, **running) + heard(10, **idle) + heard(1, **running) + heard(20, **idle)
    assert alarms(wide.agreed_reports(asleep(life + heard(40, **running)))) == {0}


def test_a_start_with_a_bearing_alarm_is_no_level_alarm(wide, heard):
    life = heard(30, **NEIGHBOUR) + heard(20, **MACHINE, faulty=True) + heard(40, **MACHINE)
    reports = wide.agreed_reports(asleep(life))
    assert (alarms(reports), reports[-1].alarms) == ({0, Alarm.BEARING}, 0)
    assert reports[-1].baseline_rms_micro_g == pytest.approx(130e3, rel=0.15)


def test_a_start_with_a_bearing_alarm_does_not_hide_an_imbalance(wide, heard):
    life = heard(30, **NEIGHBOUR) + heard(40, **MACHINE, faulty=True)
    reports = wide.agreed_reports(asleep(life + heard(3, **{**MACHINE, "mm_s": 8}, faulty=True)))
    assert [report.alarms for report in reports[-4::3]] == [Alarm.BEARING, Alarm.BEARING | Alarm.LEVEL]


def test_a_fault_that_passes_for_a_start_does_not_make_the_repaired_machine_read_stopped(wide, heard):
    life = heard(30, **DULL) + heard(20, **MACHINE, faulty=True) + heard(30, **DULL)
    assert states(wide.agreed_reports(asleep(life))) == {State.RUNNING}


@pytest.mark.parametrize(("mm_s", "machine_class", "alarm"), [(30, None, 0), (19, "IV", 4)])
def test_only_a_class_makes_a_steady_high_velocity_an_alarm(wide, heard, mm_s, machine_class, alarm):
    """A screen or a crusher is meant to shake."""
    settings = wide.plan.design.settings(AlarmOptions(machine_class), 1000, 180_000)
    last = wide.agreed_reports(asleep(heard(25, mm_s=mm_s)), settings=settings)[-1]
    assert (last.alarms, last.baseline_learned) == (alarm, not alarm)


@pytest.mark.parametrize(
    ("usual", "now", "alarm"), [(8, 15, 0), (11, 17, 0), (11, 19, 2), (15, 21, 0), (15, 24, 2)]
)
def test_a_rough_machine_need_not_double(wide, heard, usual, now, alarm):
    life = heard(20, noise=200, mm_s=usual) + heard(3, noise=200, mm_s=now)
    assert wide.agreed_reports(asleep(life))[-1].alarms == alarm


def test_a_change_of_load_is_no_start(wide, heard):
    """Or the lighter load would read `stopped` from then on."""
    life = heard(30, **DULL) + heard(30, hum=33, noise=37, mm_s=1) + heard(5, **DULL)
    reports = wide.agreed_reports(asleep(life))
    assert (alarms(reports), states(reports)) == ({0}, {State.RUNNING})


def test_a_second_neighbour_may_start_first(wide, heard):
    life = heard(30, hum=22) + heard(40, hum=30, noise=24) + heard(40, **MACHINE)
    assert alarms(wide.agreed_reports(asleep(life))) == {0}


def test_a_slow_run_up_beside_a_neighbour_is_no_alarm(wide, heard):
    rising = heard(120, **MACHINE, ramp=np.linspace(0, 1, 120 * WINDOW))
    reports = wide.agreed_reports(awake(heard(40, **NEIGHBOUR) + rising + heard(300, **MACHINE)))
    assert (alarms(reports), states(reports[-20:])) == ({0}, {State.RUNNING})
    assert reports[-1].baseline_rms_micro_g == pytest.approx(130e3, rel=0.15)


@pytest.mark.parametrize("duty", [0.1, 0.35, 0.5, 0.8])
def test_a_machine_that_runs_at_some_wake_ups_beside_a_neighbour(wide, heard, duty):
    runs = np.random.default_rng(1).random(300) < duty
    life = [heard(1, **MACHINE if running else NEIGHBOUR)[0] for running in runs]
    for reports in (wide.agreed_reports(asleep(life)), wide.run(without_ram(life)).reports):
        assert alarms(reports) == {0}
        if duty > 0.25:
            assert reports[-1].baseline_rms_micro_g == pytest.approx(130e3, rel=0.15)


@pytest.mark.parametrize("living", [awake, asleep])
@pytest.mark.parametrize(
    ("before", "after"),
    [
        ({"noise": 8, "mm_s": 1.5}, {"noise": 8, "mm_s": 4}),
        ({"noise": 8, "mm_s": 1.5}, {"noise": 8, "mm_s": 40}),
        ({"noise": 40, "mm_s": 0.5}, {"noise": 160, "mm_s": 2}),
        ({"noise": 40, "mm_s": 1}, {"noise": 40, "mm_s": 1, "hiss": 150}),
        (DULL, {**DULL, "hiss": 160}),
        (DULL, {**DULL, "hiss": 300}),
        (DULL, {**DULL, "noise": 120}),
        (DULL, {**DULL, "noise": 120, "ring": (100, 600)}),
        *((DULL, {key: gain * level for key, level in DULL.items()}) for gain in (4, 6, 15)),
        (DULL, {**{key: 3 * level for key, level in DULL.items()}, "mm_s": 6}),
    ],
)
def test_a_sudden_fault_is_no_start(wide, heard, living, before, after):
    reports = wide.agreed_reports(living(heard(30, **before) + heard(60, **after)))
    assert (alarms(reports[:30]), alarms(reports[41:])) == ({0}, {Alarm.LEVEL})


def test_the_skirt_of_a_hiss_is_no_line(wide, heard):
    thin = {"sensor": 3, "ring": (35, 1200)}
    assert (
        wide.agreed_reports(asleep(heard(30, **thin) + heard(3, **thin, hiss=200)))[-1].alarms == Alarm.LEVEL
    )


def test_a_thump_does_not_make_a_baseline_pass_for_the_standstill(wide, heard):
    """Its frame ends in the next window, which then seems to have no treble."""
    usual = {"noise": 45, "mm_s": 1}
    life = heard(4, **usual) + heard(1, **usual, rumble=500) + heard(25, **usual)
    assert wide.agreed_reports(awake(life + heard(15, noise=180, mm_s=1.5)))[-1].alarms == Alarm.LEVEL


def test_slow_growth_is_no_start(wide, heard):
    growing = [heard(1, hiss=hiss, mm_s=1.5)[0] for hiss in np.linspace(5, 70, 300)]
    reports = wide.agreed_reports(asleep(heard(300, hiss=5, mm_s=1.5) + growing))
    assert reports[-1].alarms == Alarm.LEVEL


def test_a_short_disturbance_is_no_start(wide, heard):
    quiet = {"noise": 8, "mm_s": 1.5}
    reports = wide.agreed_reports(awake(heard(30, **quiet) + heard(25, **MACHINE) + heard(5, **quiet)))
    assert (alarms(reports), states(reports), reports[-1].baseline_learned) == ({0}, {State.RUNNING}, 1)


def test_a_tachometer_leaves_no_doubt(wide, heard):
    told = replace(wide.plan.settings, speed_is_measured=1)
    reports = wide.agreed_reports(awake(heard(30, **NEIGHBOUR) + heard(12, **MACHINE)), settings=told)
    assert reports[-1].alarms == Alarm.LEVEL


@pytest.mark.parametrize(
    ("stated", "before", "now", "state"),
    [
        (0, None, {"sensor": 25}, State.STOPPED),
        (25, None, {"sensor": 32}, State.STOPPED),
        (5, None, {"noise": 10}, State.RUNNING),
        (25, None, {"sensor": 25, "mm_s": 1.5}, State.RUNNING),
        (0, None, {"hiss": 15}, State.RUNNING),
        (0, {}, {"noise": 15}, State.RUNNING),
        (0, {}, {"sensor": 8}, State.STOPPED),
        (5, MACHINE, {"noise": 20}, State.STOPPED),
        (5, {"noise": 60, "mm_s": 1}, {"noise": 25}, State.STOPPED),
        (5, None, {"rumble": 12}, State.STOPPED),
        (5, {}, {"rumble": 12}, State.STOPPED),
        (2, None, {"sensor": 2, "rumble": 30}, State.STOPPED),
        (0, None, {"sensor": 2, "ring": (12, 600)}, State.RUNNING),
        (0, None, {"sensor": 22, "ring": (20, 1800)}, State.RUNNING),
        (22, None, {"sensor": 22, "ring": (20, 1800)}, State.RUNNING),
        (0, None, {"sensor": 15, "hiss": 16}, State.RUNNING),
        (0, {"sensor": 22}, {"sensor": 22, "noise": 24}, State.RUNNING),
        (0, {"sensor": 22}, {"sensor": 27}, State.STOPPED),
    ],
)
def test_a_quiet_machine_is_told_from_the_sensor(wide, heard, stated, before, now, state):
    """By the sensor's stated noise, the spectrum's shape, or what was heard before."""
    settings = wide.plan.design.settings(AlarmOptions(), 1000, 180_000, noise_g=stated / 1000)
    life = ([] if before is None else heard(20, **before)) + heard(10, **now)
    forgetful = wide.run(without_ram(life), settings=settings).reports
    assert states(wide.agreed_reports(asleep(life), settings=settings)[-10:] + forgetful[-10:]) == {state}


@pytest.mark.parametrize(
    ("rate", "window"), [(1600, 256), (3200, 2048), (12000, 1024), (26667, 53312), (48000, 4096)]
)
@pytest.mark.parametrize("cut_hz", [300, 700, 3000, 6500, 7500, 9000, None])
def test_no_filter_makes_a_sensors_noise_pass_for_a_resonance(rate, window, cut_hz):
    """However steep it is, and although the sums over blocks fold some of the noise back."""
    plan = plan_monitor(toy_model(rate, window), MonitorOptions(counts_per_g=1000, speed=1800))
    noise = np.random.default_rng(0).normal(size=40 * rate)
    if cut_hz and cut_hz < rate / 2:
        noise = sosfilt(butter(8, cut_hz, fs=rate, output="sos"), noise)
    monitor, resonant = Monitor(plan.design, plan.settings), []
    for start in range(0, len(noise) - window, window):
        monitor.push(np.rint(30 * noise[start:][:window] / noise[:rate].std()).astype(np.int16))
        monitor.poll()
        resonant.append(monitor.spectrum.humped or monitor.spectrum.noise.resonant)
    assert not any(resonant)


@pytest.mark.parametrize("rate", [1600, 12000, 26667, 96000])
def test_the_treble_of_white_noise_is_its_rms_up_to_the_peak(rate):
    band = WideBand.of(rate, rate / 2, 1000, 1)
    noise = np.rint(np.random.default_rng(0).normal(1000, 20, band.samples)).astype(np.int16)
    assert band.treble(band.sums(noise), 10**6) == pytest.approx(20e3 / band.block**0.5, rel=0.08)


def noise_wakes(plan, count, *parts):
    """Each part is a level in counts, and the gain at each frequency of noise that has this level."""
    random, length = np.random.default_rng(0), count * plan.design.wake_samples
    hertz, signal = np.fft.rfftfreq(length, 1 / plan.design.model.sample_rate_hz).clip(1), 0
    for level, gain in parts:
        noise = np.fft.irfft(np.fft.rfft(random.normal(size=length)) * gain(hertz), length)
        signal += level * noise / noise.std()
    return [pushes(row) for row in np.rint(1000 + signal).astype(np.int16).reshape(count, -1)]


def low_pass(cut_hz, order=2):
    return lambda hertz: (1 + (hertz / cut_hz) ** (2 * order)) ** -0.5


def band(middle_hz, width_hz):
    return lambda hertz: np.exp(-(((hertz - middle_hz) / width_hz) ** 2))


@pytest.mark.parametrize(
    "gain", [lambda hertz: hertz**-0.5, lambda hertz: 1 / hertz, low_pass(120), low_pass(200, 8)]
)
def test_falling_noise_is_no_line(wide, gain):
    """Noise this narrow passes for a line, an impact or 1.4 mm/s in a few windows of a hundred."""
    reports = wide.agreed_reports(asleep(noise_wakes(wide.plan, 30, (25, gain), (2, np.ones_like))))
    assert sum(report.state != State.STOPPED for report in reports) <= 2


@pytest.mark.parametrize("hertz", [15, 30, 100, 700])
def test_a_line_on_falling_noise_is_a_machine(wide, hertz):
    life = noise_wakes(wide.plan, 10, (15, lambda hertz: hertz**-0.5))
    line = np.rint(20 * np.sin(2 * np.pi * hertz / RATE * np.arange(WINDOW))).astype(np.int16)
    assert states(wide.agreed_reports(asleep([pushes(wake[0][1] + line) for wake in life]))) == {
        State.RUNNING
    }


@pytest.mark.parametrize(("level", "gain"), [(7, band(2800, 250)), (10, band(500, 80))])
def test_a_resonance_far_below_the_sensors_noise_is_a_machine(wide, level, gain):
    """The first is too faint for one window, and is soon forgotten after a stop."""
    life = noise_wakes(wide.plan, 20, (22, np.ones_like), (level, gain))
    reports = wide.agreed_reports(asleep(life + noise_wakes(wide.plan, 20, (22, np.ones_like))))
    assert (states(reports[6:20]), states(reports[30:])) == ({State.RUNNING}, {State.STOPPED})


@pytest.mark.parametrize(("level", "state"), [(30, State.STOPPED), (60, State.RUNNING)])
def test_a_floor_may_give_a_quiet_sensor_some_treble(wide, level, state):
    settings = wide.plan.design.settings(AlarmOptions(), 1000, 180_000, noise_g=0.002)
    life = noise_wakes(wide.plan, 10, (2, np.ones_like), (level, low_pass(1300)))
    assert states(wide.agreed_reports(asleep(life), settings=settings)) == {state}


@pytest.mark.parametrize(
    ("hertz", "level", "resonant"), [(300, 30, False), (900, 2.5, False), (900, 30, True)]
)
def test_only_faint_or_low_lines_may_be_hum(wide, hertz, level, resonant):
    monitor = Monitor(wide.plan.design, wide.plan.settings)
    monitor.push(noise_wakes(wide.plan, 1, (2, np.ones_like), (level, band(hertz, 1)))[0][0][1])
    monitor.poll()
    assert (monitor.spectrum.humped, monitor.spectrum.noise.resonant) == (False, resonant)


@pytest.fixture(scope="module")
def short(tmp_path_factory):
    plan = plan_monitor(toy_model(RATE, 512), MonitorOptions(counts_per_g=1000, speed=1800))
    return CompiledMonitor(plan, tmp_path_factory.mktemp("short"))


def test_short_windows_stay_stopped_until_a_wake_up_has_a_spectrum(short):
    life = noise_wakes(short.plan, 10, (8, np.ones_like))
    life += noise_wakes(short.plan, 2, (8, np.ones_like), (20, band(90, 1)))
    reports, turn = short.agreed_reports(asleep(life)), short.plan.design.turn_windows
    assert (states(reports[: 10 * turn]), states(reports[-turn:])) == ({State.STOPPED}, {State.RUNNING})


@pytest.mark.parametrize(("sensor", "line", "late"), [(8, 150, 0), (8, 30, 1), (22, 15, 1)])
def test_short_windows_know_the_state_after_losing_their_ram(short, sensor, line, late):
    """Only a wake-up's first velocity can show that a faint machine has started or stopped."""
    still = noise_wakes(short.plan, 4, (sensor, np.ones_like))
    running = noise_wakes(short.plan, 4, (sensor, np.ones_like), (line, band(90, 1)))
    reports, turn = short.run(without_ram(still + running + still)).reports, short.plan.design.turn_windows
    assert states(reports[: 4 * turn] + reports[(8 + (line < sensor)) * turn :]) == {State.STOPPED}
    assert states(reports[(4 + late) * turn : 8 * turn]) == {State.RUNNING}


@pytest.mark.parametrize("size", [10, 17])
def test_short_windows_find_the_faint_line_of_a_start_in_several_frames(short, size):
    hum = np.rint(50 * np.sin(2 * np.pi * 100 / RATE * np.arange(short.plan.design.wake_samples)))
    idle = noise_wakes(short.plan, 140, (5, np.ones_like))
    running = noise_wakes(short.plan, 40, (120, np.ones_like))
    line = np.rint(size * np.sin(2 * np.pi * 400 / RATE * np.arange(len(hum))))
    life = [pushes(wake[0][1] + hum.astype(np.int16)) for wake in idle]
    life += [pushes(wake[0][1] + (hum + line).astype(np.int16)) for wake in running]
    reports = short.agreed_reports(asleep(life))
    assert (alarms(reports), reports[-1].baseline_learned) == ({0}, 1)


def test_a_standstill_at_half_the_running_level_does_not_flicker(short):
    """Here the window with the velocity is the quietest of its wake-up."""
    wakes = noise_wakes(short.plan, 3, (8, np.ones_like))
    for wake in wakes:
        wake[0][1][-512:] = 1000 + (wake[0][1][-512:] - 1000) * 0.85
    memory = Memory(running_from=to_steps(7500)).block(short.plan.design)
    reports = short.run([("import", memory), *asleep(wakes)]).reports
    assert states(reports[short.plan.design.turn_windows :]) == {State.STOPPED}


def shaken(plan, count, mm_s, noise=60):
    shaft = np.rint(1000 * tone(30, mm_s, RATE, plan.design.wake_samples / RATE)).astype(np.int16)
    return [pushes(wake[0][1] + shaft) for wake in noise_wakes(plan, count, (noise, np.ones_like))]


@pytest.mark.parametrize(("mm_s", "noise"), [(20, 60), (2, 150)])
def test_short_windows_raise_a_level_alarm_in_three_wake_ups(short, mm_s, noise):
    life = shaken(short.plan, 140, 2) + shaken(short.plan, 3, mm_s, noise)
    before = -1 - short.plan.design.turn_windows
    for reports in (short.agreed_reports(asleep(life)), short.run(without_ram(life)).reports):
        assert (reports[before].alarms, reports[-1].alarms) == (0, Alarm.LEVEL)


@pytest.mark.parametrize(("persistence", "wakes"), [(None, 3), (5, 5)])
def test_short_windows_raise_a_zone_alarm_in_as_many_wake_ups_as_long_ones(short, persistence, wakes):
    settings = short.plan.design.settings(AlarmOptions("II", persistence=persistence), 1000, 180_000)
    reports = short.agreed_reports(asleep(shaken(short.plan, wakes, 20)), settings=settings)
    assert (alarms(reports[:-1]), reports[-1].alarms) == ({0}, Alarm.ZONE)


def test_one_loud_short_window_in_each_wake_up_is_no_level_alarm(short):
    life = shaken(short.plan, 140, 2)
    for wake in shaken(short.plan, 5, 2):
        wake[0][1][-500:] += np.tile(np.int16([200, -200]), 250)
        life.append(wake)
    assert alarms(short.agreed_reports(asleep(life))) == {0}


def test_stops_and_starts_cannot_wear_out_the_flash(short):
    """In the end the saved state stays at `running`, which keeps the alarms working."""
    (still,) = noise_wakes(short.plan, 1, (22, np.ones_like))
    (running,) = noise_wakes(short.plan, 1, (22, np.ones_like), (15, band(90, 1)))
    memory = Memory(learning_saves=MOST_LEARNING_SAVES, running_from=80, quietest=100)
    for wake in (still, running):
        monitor = Monitor(short.plan.design, short.plan.settings)
        monitor.restore(memory.block(short.plan.design))
        monitor.push(wake[0][1])
        assert (monitor.poll()[0].state, monitor.revision) == (State.RUNNING, 0)


@pytest.mark.parametrize("gain", [1, 6])
def test_a_machine_with_its_own_resonance_cannot_start_again(wide, heard, gain):
    """A floor would not have passed that resonance."""
    usual = {"hum": 25, "mm_s": 1, "ring": (15, 2800)}
    fault = {"hum": 25 * gain, "mm_s": gain, "ring": (15 * gain, 2800), "noise": 120 * (gain == 1)}
    assert wide.agreed_reports(asleep(heard(30, **usual) + heard(3, **fault)))[-1].alarms == Alarm.LEVEL


def test_one_idle_window_in_a_baseline_does_not_hide_an_imbalance(wide, heard):
    running = {"hum": 25, "noise": 50}
    life = heard(1, hum=25, sensor=2) + heard(40, **running) + heard(3, **running, mm_s=20)
    assert wide.agreed_reports(asleep(life))[-1].alarms == Alarm.LEVEL


def test_a_quiet_machine_with_no_lines_gets_a_level_alarm(wide, heard):
    life = heard(1) + heard(20, noise=40) + heard(3, noise=40, mm_s=4)
    assert wide.agreed_reports(asleep(life))[-1].alarms == Alarm.LEVEL


@pytest.fixture(scope="module")
def triaxial(tmp_path_factory):
    plan = plan_monitor(toy_model(RATE, WINDOW), MonitorOptions(counts_per_g=1000, speed=1800, axis="xyz"))
    return CompiledMonitor(plan, tmp_path_factory.mktemp("triaxial"))


def on_axes(heard, count, *axes):
    """The calls for each of some wake-ups, from what X, Y and Z hear."""
    return [
        pushes(*(np.outer(window[0][1], np.ones(3, np.int16)) for window in windows))
        for windows in zip(*(heard(count, **each) for each in axes), strict=True)
    ]


@pytest.mark.parametrize("axis", range(3))
def test_a_machine_runs_if_any_axis_shows_it(triaxial, heard, axis):
    still = on_axes(heard, 3, {}, {}, {})
    life = still + on_axes(heard, 4, *(MACHINE if each == axis else {} for each in range(3))) + still
    reports = triaxial.agreed_reports(asleep(life))
    assert (states(reports[:9] + reports[23:]), states(reports[11:21])) == ({State.STOPPED}, {State.RUNNING})
    sent = triaxial.run(without_ram(life)).reports[2::3]
    assert [report.state for report in sent] == [report.state for report in reports[2::3]]


def test_a_stop_shows_on_the_first_axis(triaxial, heard):
    life = on_axes(heard, 2, *[MACHINE] * 3) + on_axes(heard, 1, {}, {}, {})
    assert states(triaxial.agreed_reports(asleep(life))[6:]) == {State.STOPPED}


@pytest.mark.parametrize("axis", range(3))
def test_a_start_need_show_its_lines_on_only_one_axis(triaxial, heard, axis):
    running = [MACHINE if each == axis else {**NEIGHBOUR, "noise": 120} for each in range(3)]
    life = on_axes(heard, 20, *[NEIGHBOUR] * 3) + on_axes(heard, 35, *running)
    for reports in (triaxial.agreed_reports(asleep(life)), triaxial.run(without_ram(life)).reports):
        assert alarms(reports) == {0}
        assert reports[-1].baseline_rms_micro_g == pytest.approx(130e3, rel=0.15)


def test_a_fault_on_an_axis_that_was_too_faint_to_learn_is_an_alarm(triaxial, heard):
    life = on_axes(heard, 20, {}, DULL, {}) + on_axes(heard, 3, {}, DULL, {"noise": 120})
    for reports in (triaxial.agreed_reports(asleep(life)), triaxial.run(without_ram(life)).reports):
        assert (alarms(reports[:60]), reports[-1].alarms) == ({0}, Alarm.LEVEL)
