"""The monitor in awkward places: on quiet machines, beside a neighbour, and on a drive.

    python tests/benchmarks/monitor_installs.py DATA_FOLDER [--seeds FIRST LAST] [--axes N] [--only SCENE ...]

Each seed draws a healthy machine, recorded or simulated, and a sensor. The neighbours, the sensors' noise and
the faults are simulated. Each window is a wake-up of the monitor's C, with its default settings and no
tachometer. With no seeds it writes the table in docs/measured-monitor.md.
"""

import argparse
import logging
import sys
import tempfile
from collections import defaultdict
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from scipy.ndimage import median_filter
from scipy.signal import butter, iirpeak, lfilter, resample, sosfilt

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from rigs import RIGS

from ballpass.codegen import AlarmOptions, MonitorOptions, plan_monitor
from ballpass.codegen.monitor.integers import NONE
from ballpass.codegen.monitor.report import Alarm, State
from ballpass.trainer import Orders, ReadOptions, read_dataset
from ballpass.trainer.simulator import draw_scene
from support.manual import table, write_section
from support.monitors import CompiledMonitor, pushes, tone, toy_model, without_ram
from support.physics import physics_family, physics_model

RATE, RPM, COUNTS_PER_G = 12000, (1200, 3000), 2048
SENSOR_NOISES_G = (0.002, 0.008, 0.022)  # about those of a piezoelectric sensor, an IIS3DWB and a KX134
NUISANCES = ("shaft", "blades", "gears", "mains_hum")
HEADINGS = {1: "One axis", 3: "Three axes"}


def recorded_machines(folder):
    """For each rig, the samples and speeds of its healthy recordings."""
    adi = read_dataset(folder / "adi", ReadOptions(sensitivity="20 mV/g"))
    rigs = [read_dataset(folder / "cwru"), [each for each in adi if "BaLo" in each.file]]
    rigs = [
        [(each.samples, each) for each in rig if each.label == "normal" and each.rpm >= RPM[0]]
        for rig in rigs
    ]
    ims = [each for each in read_dataset(folder / "ims") if each.label == "normal"]
    rigs.append([(np.concatenate([each.samples - each.samples.mean() for each in ims[:8]]), ims[0])])
    return [
        [
            (resample(one - one.mean(), round(len(one) * RATE / each.rate)), each.rpm, RIGS[name][0])
            for one, each in rig
        ]
        for name, rig in zip(("cwru", "adi", "ims"), rigs, strict=True)
    ]


def scaled(signal, rms):
    return signal * (rms / signal.std())


def without_lines(signal, random):
    """Noise with the same floor in its spectrum."""
    floor = median_filter(np.abs(np.fft.rfft(signal[:RATE])), 101)
    white = np.fft.rfft(random.normal(size=8 * RATE))
    return np.fft.irfft(white * np.interp(np.arange(len(white)) / 8, np.arange(len(floor)), floor))


@dataclass
class Site:
    """One sensor. Its noise is up to 30% off the stated figure, and it picks up some hum.

    With three axes, each source of vibration is whole on one of them, and weaker on the others.
    """

    compiled: CompiledMonitor
    random: np.random.Generator
    noise_g: float
    stated: bool
    centi_rpm: int
    orders: Orders
    lasting: int = 1  # each wake-up stands for so many, since short windows need more

    def __post_init__(self):
        hiss = sosfilt(
            butter(2, self.random.uniform(0.4, 0.95), output="sos"), self.random.normal(size=1 << 19)
        )
        hum = self.random.uniform(0, 0.002) * np.sin(2 * np.pi * 50 / RATE * np.arange(len(hiss)))
        self.floor = scaled(hiss, self.noise_g * self.random.uniform(0.7, 1.3)) + hum
        if self.compiled.plan.design.axes > 1:
            lowest = np.tile([1, 0.3, 0.1], (3, 1))
            self.directions = self.random.permuted(self.random.uniform(lowest, 1), axis=1)

    def wakes(self, count, *signals):
        design, calls = self.compiled.plan.design, []
        turn = design.wake_samples // design.axes

        def heard(signal):
            starts = [self.random.integers(len(signal) - turn) for _ in range(design.axes)]
            return np.concatenate([signal[start:][:turn] for start in starts])

        for _ in range(count * self.lasting):
            total, *parts = map(heard, (self.floor, *signals))
            if design.axes == 1:
                total = sum(parts, total)
            else:
                total = sum(map(np.outer, parts, self.directions), np.outer(total, np.ones(3)))
            samples = np.rint((1 + total) * COUNTS_PER_G).clip(-32768, 32767).astype(np.int16)
            calls += [("pause",), *pushes(*np.split(samples, design.axes))]
        return calls

    def every_report(self, calls, tachometer=False):
        noise_g = self.noise_g * self.stated
        design = self.compiled.plan.design
        settings = design.settings(AlarmOptions(), COUNTS_PER_G, self.centi_rpm, tachometer, noise_g)
        if design.machine:
            calls = [("set_machine", replace(design.machine, bearings=(self.orders.bearing(),))), *calls]
        return self.compiled.run(calls, settings=settings).reports

    def reports(self, calls, tachometer=False):
        """The last of each wake-up, which a battery sensor would send."""
        design = self.compiled.plan.design
        windows = design.axes * design.turn_windows * self.lasting
        return self.every_report(calls, tachometer)[windows - 1 :: windows]


def stopped(reports):
    return 2 * sum(report.state == State.STOPPED for report in reports) > len(reports)


def level_alarm(reports):
    return any(report.alarms & Alarm.LEVEL for report in reports)


def stops(site, machine):
    kind = "stated" if site.stated else "not known"
    rms = site.random.uniform(0.01, 0.04)
    for name, signal in (
        ("with its lines", machine),
        ("without its lines", without_lines(machine, site.random)),
    ):
        quiet = site.wakes(5, scaled(signal, rms))
        yield (
            f"A machine of 10 to 40 mg {name} reads `stopped`; sensor's noise {kind}",
            stopped(site.reports(quiet)),
        )
    yield (
        "A machine of 10 to 40 mg without its lines reads `stopped`, after one stop",
        stopped(site.reports(site.wakes(1) + quiet)[1:]),
    )
    yield (
        "A sensor on a still machine reads `running` in any of 20 wake-ups",
        any(report.state == State.RUNNING for report in site.reports(site.wakes(20))),
    )


def rumbles(site, machine):
    floor = butter(2, site.random.uniform(300, 3000), fs=RATE, output="sos")
    rumble = scaled(sosfilt(floor, site.random.normal(size=8 * RATE)), site.random.uniform(0.005, 0.03))
    life = site.wakes(30, rumble) + site.wakes(50, rumble, machine) + site.wakes(5, rumble)
    reports = site.reports(life)
    place = "A still machine on a floor with 5 to 30 mg of noise"
    yield f"{place} reads `running` when new", not stopped(reports[:30])
    yield f"{place} raises a level alarm when it starts", level_alarm(reports)
    yield f"{place} reads `running` after it has run", not stopped(reports[-5:])


def starts(site, machine, rpm, other):
    """A neighbour is heard through the floor, which passes only low frequencies."""
    floor = butter(2, site.random.uniform(100, 1000), fs=RATE, output="sos")
    rms = site.random.uniform(0.02, 0.06)
    imbalance = tone(rpm / 60, 20, RATE, 8)
    for name, source in (("another machine", other), ("its twin", machine)):
        neighbour = scaled(sosfilt(floor, source), min(rms, max(0.02, machine.std() / 3)))
        life = site.wakes(30, neighbour) + site.wakes(50, neighbour, machine)
        reports = site.reports(life + site.wakes(6, neighbour, machine, imbalance))
        yield f"Installed idle beside {name}: a level alarm when it starts", level_alarm(reports[:80])
        if site.centi_rpm != NONE and not level_alarm(reports[:80]):
            case = "After a start with no alarm, an imbalance of 20 mm/s raises none"
            yield case, not level_alarm(reports)
            if site.lasting > 1:
                yield f"{case} in {site.lasting} wake-ups", not level_alarm(reports[:81])


def faults(site, machine, rpm):
    hiss = sosfilt(butter(2, 1500, "high", fs=RATE, output="sos"), site.random.normal(size=8 * RATE))
    for size, signal in (("of 55 mg or more", machine), ("of 40 mg", scaled(machine, 0.04))):
        life = site.wakes(24, signal)
        for name, signals in (
            ("imbalance of 20 mm/s", (signal, tone(rpm / 60, 20, RATE, 8))),
            ("hiss of 4 times its RMS", (signal, scaled(hiss, 4 * signal.std()))),
            ("rise of everything by 4 times", (4 * signal,)),
        ):
            reports = site.reports(life + site.wakes(6, *signals))
            yield f"Always running, {size}: a sudden {name} raises no alarm", not reports[-1].alarms


def false_starts(site, machine):
    """The faults of a quiet machine that look most like a start."""
    signal = scaled(machine, 0.04)
    life = site.wakes(24, signal)
    for name, signals in (
        ("white noise of 3 times its RMS", (signal, site.random.normal(0, 0.12, 8 * RATE))),
        ("rise of everything by 6 times", (6 * signal,)),
    ):
        reports = site.reports(life + site.wakes(6, *signals))
        yield f"Always running, of 40 mg: a sudden {name} raises no alarm", not reports[-1].alarms


def faint_fault(site, machine, rpm):
    """The sensor never sleeps, so each window that reads `stopped` holds the alarms off for a while."""
    strikes = np.diff(np.floor(np.arange(8 * RATE) * site.orders.outer * rpm / 60 / RATE))
    ringing = lfilter(*iirpeak(site.random.uniform(2000, 4000), 10, fs=RATE), strikes)
    noise = scaled(without_lines(machine, site.random), site.random.uniform(0.01, 0.04))
    size = site.random.uniform(0.1, 0.4) * np.hypot(noise.std(), site.floor.std())
    life = [call for call in site.wakes(60, noise, scaled(ringing, size)) if call != ("pause",)]
    if site.reports(life, tachometer=True)[-1].alarms & Alarm.BEARING:
        yield (
            "A machine of 10 to 40 mg without its lines: a faint bearing fault alarms only with a tachometer",
            not site.reports(life)[-1].alarms & Alarm.BEARING,
        )


def drive(site, random, seed):
    """The level goes with the square of the speed, and triples at a resonance."""
    scene = draw_scene(seed, "normal", RATE, 1800, site.orders, nuisances=("shaft",), drift=0.001)
    critical, window = random.uniform(*RPM), site.compiled.plan.design.model.window

    def wake(gain):
        rpm = random.uniform(1.03 * RPM[0], RPM[1] / 1.03)
        signal = replace(scene, rpm=rpm).vibration((window + 1) / RATE, random.integers(1 << 30))
        rms = 0.1 * gain * (rpm / RPM[0]) ** 2 * (1 + 2 / (1 + (30 * (rpm / critical - 1)) ** 2))
        told = [] if site.centi_rpm == NONE else [("set_speed", round(100 * rpm))]
        return told + site.wakes(
            1, scaled(signal - signal.mean(), rms * (5 if random.random() < 0.02 else 1))
        )

    reports = site.reports([call for gain in [1] * 300 + [3] * 12 for call in wake(gain)])
    yield "On a drive, an alarm in 300 wake-ups at random speeds", level_alarm(reports[:300])
    yield "Then 3 times the level raises no alarm in 12 wake-ups", not level_alarm(reports[300:])


def coloured(site, other, machine):
    """`other` has a model with short windows, which cannot tell whether the machine runs."""
    white, hertz = site.random.normal(size=8 * RATE), np.fft.rfftfreq(8 * RATE, 1 / RATE).clip(1)
    narrow = butter(site.random.choice([2, 4, 8]), site.random.uniform(100, 900), fs=RATE, output="sos")
    noises = {
        "1/f to 1/f² noise": np.fft.irfft(np.fft.rfft(white) * hertz ** site.random.uniform(-1, -0.5)),
        "noise that ends below 1 kHz": sosfilt(narrow, white),
    }
    simple = replace(site, compiled=other, centi_rpm=site.centi_rpm % NONE or 180_000)
    for name, noise in noises.items():
        signal = scaled(noise, site.random.uniform(0.005, 0.03))
        for model, each in (("`physics`", site), ("another model", simple)):
            case = f"With {model}, a still machine with 5 to 30 mg of {name} reads `running`"
            yield case, not stopped(each.reports(each.wakes(10, signal)))
    quiet = scaled(machine, site.random.uniform(0.01, 0.04))
    case = "With another model, a machine of 10 to 40 mg with its lines reads `stopped`"
    yield case, stopped(simple.reports(simple.wakes(10, quiet)))


def forgetful(site, other, machine):
    """Every window of the last axis counts here, and most of them come before its first velocity."""
    simple = replace(site, compiled=other, centi_rpm=site.centi_rpm % NONE or 180_000)
    quiet = scaled(machine, site.random.uniform(0.01, 0.04))
    wakes = [simple.wakes(1, *signals) for signals in [()] * 6 + [(quiet,)] * 6 + [()] * 6]
    states = np.reshape([report.state for report in simple.every_report(without_ram(wakes))], (18, -1))
    states = states[:, -other.plan.design.turn_windows :]
    new, running, still = states[:6], states[8:12], states[14:]
    place = "With another model and no RAM between wake-ups"
    for name, idle in (("when new", new), ("after it has run", still)):
        case = f"{place}, a still machine reads `running` in a quarter of the windows {name}"
        yield case, np.mean(idle == State.RUNNING) >= 0.25
    case = f"{place}, a machine of 10 to 40 mg with its lines reads `stopped` in a quarter of the windows"
    yield case, np.mean(running == State.STOPPED) >= 0.25


def short_windows(site, simple, machine, rpm, other):
    """A wake-up's spectrum is then of one frame, in which a line is harder to tell from noise."""
    site = replace(site, compiled=simple, lasting=simple.plan.design.windows_per_step)
    for case, outcome in (*starts(site, machine, rpm, other), *false_starts(site, machine)):
        yield f"With another model: {case[0].lower()}{case[1:]}", outcome


def untuned(site, machine, rpm, other):
    """No rule was chosen on these."""
    random, signal = site.random, scaled(machine, 0.04)
    white, low = random.normal(size=8 * RATE), random.uniform(100, 600)
    cavitation = sosfilt(butter(4, [low, random.uniform(1000, 5000)], "band", fs=RATE, output="sos"), white)
    bursts = white * (1 + np.sign(np.sin(2 * np.pi * rpm / 60 / RATE * np.arange(len(white))) - 0.5))
    faster = resample(signal, round(len(signal) / 1.012))
    life = site.wakes(24, signal)
    for name, signals in (
        ("band of noise of 4 times its RMS", (signal, scaled(cavitation, 0.16))),
        ("rub in each turn of 3 times its RMS", (signal, scaled(bursts, 0.12))),
        ("rise of everything by 10 times, 1.2% faster,", (10 * faster,)),
        ("rise of everything by 2 times, with white noise,", (2 * signal, 0.12 * white)),
    ):
        reports = site.reports(life + site.wakes(6, *signals))
        yield f"Untuned. Always running, of 40 mg: a sudden {name} raises no alarm", not reports[-1].alarms
    floor = butter(2, random.uniform(100, 1000), fs=RATE, output="sos")
    both = sum(scaled(sosfilt(floor, each), 1)[: min(len(other), len(faster))] for each in (other, faster))
    both += 3 * lfilter(*iirpeak(random.uniform(30, 200), 5, fs=RATE), both)
    neighbours = scaled(both, min(random.uniform(0.02, 0.06), max(0.02, machine.std() / 3)))
    reports = site.reports(site.wakes(30, neighbours) + site.wakes(20, neighbours, machine))
    case = (
        "Untuned. Installed idle beside two machines on a floor that resonates: a level alarm when it starts"
    )
    yield case, level_alarm(reports)


def draw_machine(rigs, random, seed):
    if (rig := random.integers(len(rigs) + 1)) < len(rigs):
        return rigs[rig][random.integers(len(rigs[rig]))]
    scene = draw_scene(seed, "normal", RATE, random.uniform(1250, 2900), nuisances=NUISANCES, drift=0.001)
    signal = scene.vibration(8)
    return scaled(signal - signal.mean(), random.uniform(0.1, 0.5)), scene.rpm, scene.orders


def scenes(compiled, simple, rigs, seed):
    """Gives a description of the site, and its scenes."""
    random = np.random.default_rng(seed)
    (machine, rpm, orders), (other, *_) = (draw_machine(rigs, random, 2 * seed + each) for each in (0, 1))
    other = resample(other, round(len(other) * random.uniform(1.1, 1.4)))
    site = Site(compiled, random, SENSOR_NOISES_G[seed % 3], seed % 2, round(100 * rpm), orders)
    either = replace(site, centi_rpm=NONE) if seed % 4 > 1 else site
    single = compiled.plan.design.axes == 1
    driven = single and seed % 3 == seed // 3 % 3
    return f"seed {seed}, {machine.std():.3f} g, {rpm:.0f} rpm, sensor {site.noise_g} g", [
        stops(either, machine),
        rumbles(either, machine),
        starts(either, machine, rpm, other),
        faults(site, machine, rpm),
        *[drive(either, random, seed)] * driven,
        faint_fault(site, machine, rpm),
        coloured(either, simple, machine),
        false_starts(site, machine),
        forgetful(either, simple, machine),
        *[short_windows(site, simple, machine, rpm, other)] * single,
        untuned(site, machine, rpm, other),
    ]


def measure(rigs, axes, seeds, only):
    """For each case, whether each result was wrong."""
    models = physics_model(physics_family(RATE, RPM, None)), toy_model(RATE, 1024, RPM)
    options, wrong = MonitorOptions(counts_per_g=COUNTS_PER_G, axis="xyz"[-axes:]), defaultdict(list)
    with tempfile.TemporaryDirectory() as name:
        compiled, simple = (
            CompiledMonitor(
                plan_monitor(model, options), Path(name, str(index)), flags=("-O3", "-fno-sanitize=all")
            )
            for index, model in enumerate(models)
        )
        for seed in seeds:
            site, each_scene = scenes(compiled, simple, rigs, seed)
            for scene in each_scene:
                for case, outcome in scene if not only or scene.__name__ in only else ():
                    wrong[case].append(outcome)
                    if outcome:
                        print(f"{site}, {axes} axes: {case}", flush=True)
    return wrong


def share(outcomes):
    return f"{sum(outcomes)} of {len(outcomes)}" if outcomes else ""


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--seeds", type=int, nargs=2)
    parser.add_argument("--axes", type=int, choices=HEADINGS)
    parser.add_argument("--only", nargs="+", help="the names of some scenes' functions")
    arguments = parser.parse_args()
    first, last = arguments.seeds or (5000, 5239)
    rigs = recorded_machines(arguments.data)
    columns = {
        heading: measure(rigs, axes, range(first, last + 1), arguments.only)
        for axes, heading in HEADINGS.items()
        if arguments.axes in (None, axes)
    }
    text = table(
        ["Wrong result", *columns],
        [
            (case, *(share(each.get(case)) for each in columns.values()))
            for case in sorted(set().union(*columns.values()))
        ],
    )
    if arguments.seeds or arguments.axes or arguments.only:
        print(text)
    else:
        write_section("measured-monitor.md", "installs", text)


if __name__ == "__main__":
    logging.disable(logging.WARNING)
    main()
