"""Scores the physics detector on every real rig, and on simulated machines. No fault recording trains it.

    python tests/benchmarks/new_machine.py DATA_FOLDER [SECTION ...]

It writes the tables of docs/accuracy.md, and prints each rig's own figures.
All sections take about ten minutes of one core.
"""

import argparse
import logging
import sys
from collections import Counter, defaultdict
from dataclasses import replace
from itertools import groupby, product
from pathlib import Path
from statistics import mean
from types import SimpleNamespace

import numpy as np
from rigs import (
    ANY_RPM,
    RIGS,
    SEEDED,
    SENSORS,
    at_rate,
    halve_healthy,
    hours,
    model_for,
    model_with_baseline,
    rate_of,
    read_rig,
    textbook,
    through_sensor,
    with_impacts,
    within,
)

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from ballpass.codegen.operators.detector.verdict import Field, part_of
from ballpass.trainer import ReadOptions, analyse, predict
from ballpass.trainer.bearings import PARTS, find_bearing
from ballpass.trainer.data.machines import MachineOptions
from ballpass.trainer.data.windows import window_batches
from ballpass.trainer.families.physics.limits import Limits
from ballpass.trainer.scoring.verdict import verdict_of
from ballpass.trainer.simulator import draw_scene
from support import mimics
from support.manual import table, write_section
from support.physics import Bench

RACES, FAULTS = PARTS[:2], (*PARTS, "abnormal")
COLUMNS = ("false alarms", "unknown", "inner", "outer", "ball")
TITLES = {
    "unknown": "`unknown` when healthy",
    "worst": "False alarms, worst rig",
    "races": "Race faults named",
    "races noticed": "Race faults with any alarm",
    "ball noticed": "Ball faults with any alarm",
    "normal": "Race faults called `normal`",
    "sure false alarms": 'False alarms with no "may be"',
    "sure races": 'Race faults named with no "may be"',
    "stopped": "`unknown` when stopped",
    "abnormal": "`abnormal`",
    "turbine": "Of those, on `turbine`",
}
OTHER_BEARINGS = [find_bearing(name) for name in ("6203", "6305", "NU205", "ZA2115", "6201", "22205")]
NO_SPEED = ", and no speed given"
SEEDS = (11, 12, 13)
SWINGS = {  # the share by which the speed moves, and the windows in which it goes there and back
    "It moves by 2% in each window": (0.02, 2),
    "It moves by 4% in each window": (0.04, 2),
    "It moves by 8% in each window": (0.08, 2),
    "It swings by 3% twice in each window": (0.03, 0.5),
}
SHIFTS_DB = {"outer": (-2, 0, 2), "inner": (-2, 0, 2), "ball": (-2, 0, 2), "height": (-1, 0, 1)}
FALSE_ALARM_COST = 5  # times that of a missed window


def shares(recordings, answers):
    """Of windows: false alarms, and each part's recall. `noticed` counts any fault answer."""
    counts = defaultdict(Counter)
    for item, given in zip(recordings, answers, strict=True):
        counts[item.label].update(given)

    def share(counter, *wanted):
        return sum(counter[answer] for answer in wanted) / counter.total()

    result = {part: share(counts[part], part) for part in PARTS if counts[part]}
    if healthy := counts["normal"]:
        result |= {"false alarms": share(healthy, *FAULTS), "unknown": share(healthy, "unknown")}
    if counts["ball"]:
        result["ball noticed"] = share(counts["ball"], *FAULTS)
    if races := counts["inner"] + counts["outer"]:
        right = sum(counts[race][race] for race in RACES) / races.total()
        result |= {"races": right, "races noticed": share(races, *FAULTS), "normal": share(races, "normal")}
        result["wrong part"] = max(0, share(races, *PARTS) - right)
    return result


def share_table(rows, columns=COLUMNS):
    lines = (
        [f"`{name}`" if name in RIGS else name, *(f"{row[key]:.1%}" if key in row else "" for key in columns)]
        for name, row in rows.items()
    )
    return table(["", *(TITLES.get(key, key.capitalize()) for key in columns)], lines)


def pooled(rows, rigs=RIGS, pool=mean):
    """Each share over the rigs that have it, and the worst rig's false alarms."""
    values = defaultdict(list)
    for rig in rigs:
        for key, value in rows[rig].items():
            values[key].append(value)
    print(share_table(rows, sorted(values)), end="\n\n", flush=True)
    worst = max(row.get("false alarms", 0) for row in rows.values())
    return {key: pool(some) for key, some in values.items()} | {"worst": worst}


def answers_of(model, recordings, *bearings):
    return [predict(model, item, machine=MachineOptions(bearings)).answers for item in recordings]


def own_model(rig, recordings):
    return model_for(*RIGS[rig], rate_of(recordings))


def labelled(folder, rig):
    return [item for item in read_rig(folder, rig) if item.label]


def describe(rig, recordings, answers):
    """What a rig's verdicts show, as items of a list."""
    pairs = list(zip(recordings, map(verdict_of, answers), strict=True))
    if rig == "cwru":
        clear = [item.label == verdict for item, verdict in pairs if item.columns["diagnosable"] == "yes"]
        yield f"- The verdict is right on {sum(clear)} of CWRU's {len(clear)} diagnosable recordings."
    if rig == "turbine":
        runs = (
            f"`{verdict}` on {len(list(days))}" for verdict, days in groupby(verdict for _, verdict in pairs)
        )
        yield f"- Of the {len(pairs)} days of `turbine`, the verdict is {', then '.join(runs)}."
    if rig == "ims":
        early = sum(hours(item) <= 66 and verdict in FAULTS for item, verdict in pairs)
        first = min(hours(item) for item, verdict in pairs if hours(item) > 66 and verdict == "outer")
        yield f"- On `ims` it is `outer` from hour {first:.0f} of 164, with {early} false alarms to hour 66."


def geometry(folder):
    """One model for each rig's bearing, with no recordings."""
    methods = {
        "ballpass": lambda model, item, _: predict(model, item).answers,
        "ballpass, with the speed stated 3% high": lambda model, item, _: (
            predict(model, replace(item, rpm=item.rpm * 1.03)).answers
        ),
        "ballpass, with the speed stated 3% low": lambda model, item, _: (
            predict(model, replace(item, rpm=item.rpm * 0.97)).answers
        ),
        "The textbook method": lambda model, item, rig: textbook(
            at_rate(item, model.sample_rate_hz), RIGS[rig][0]
        ),
    }
    rigs, notes = defaultdict(dict), defaultdict(list)
    for title, method in methods.items():
        for rig in RIGS:
            recordings = read_rig(folder, rig)
            answers = [method(own_model(rig, recordings), item, rig) for item in recordings]
            rigs[title][rig] = shares(recordings, answers)
            notes[title] += describe(rig, recordings, answers)
    means = {title: pooled(rows, SEEDED) for title, rows in rigs.items()}
    return (
        share_table(rigs["ballpass"]),
        "\n".join(notes["ballpass"]),
        share_table(means, ("inner", "outer", "worst")),
        "With the textbook method:",
        "\n".join(notes["The textbook method"]),
    )


def analysed(folder):
    """Each file with all its channels, as `ballpass analyse` reads it, and a range of 2% either way."""
    rows = {}
    for rig, (orders, _) in RIGS.items():
        files, verdicts, sure = list({item.path: item for item in labelled(folder, rig)}.values()), [], []
        for item in files:
            options = ReadOptions(item.rate, rpm=(0.98 * item.rpm, 1.02 * item.rpm))
            analysis = analyse(item.path, options, MachineOptions((orders,)))
            verdicts.append([analysis.verdict])
            sure.append(["normal" if "may be" in analysis.headline else analysis.verdict])
        healthy = sum(item.label == "normal" for item in files)
        rows[f"`{rig}`, {healthy} healthy files of {len(files)}"] = shares(files, verdicts) | {
            f"sure {key}": share for key, share in shares(files, sure).items()
        }
    return (
        share_table(rows, ("false alarms", "sure false alarms", "races", "sure races", "ball", "wrong part")),
    )


def baseline(folder):
    """With half of the healthy signal, or the turbine's first two days. Each sensor's place learns alone."""
    rigs, notes = {}, []
    for rig in ("cwru", "adi", "hit", "ims", "turbine", "gearbox"):
        recordings, answers = [], []
        for channel in sorted({item.channel for item in read_rig(folder, rig)}):
            own = [item for item in read_rig(folder, rig) if item.channel == channel]
            own = [at_rate(item, rate_of(own)) for item in own]
            learned, tested = halve_healthy(own)
            if rig == "turbine":
                learned = [replace(item, label="normal") for item in own[:2]]
            tested += [item for item in own if item.label != "normal"]
            recordings += tested
            answers += answers_of(model_with_baseline(rig, learned), tested)
        rigs[rig] = shares(recordings, answers)
        notes += describe(rig, recordings, answers)

    recordings = [at_rate(item, 12000) for item in read_rig(folder, "cwru")]
    learned, tested = halve_healthy(recordings)
    faults, rows = [item for item in recordings if item.label != "normal"], {}
    for bad in [item for item in faults if item.label == "ball"][::5]:
        spoiled = [*learned, replace(bad, label="normal", samples=bad.samples[:36000])]
        answers = answers_of(model_with_baseline("cwru", spoiled), tested + faults)
        rows[Path(bad.path).name] = shares(tested + faults, answers)
    missed, noticed = (
        max(row["normal"] for row in rows.values()),
        min(row["ball noticed"] for row in rows.values()),
    )
    notes.append(
        f"- With 3 s of one of {len(rows)} ball faults among CWRU's healthy recordings, "
        f"at worst {missed:.1%} of race faults are called `normal`, "
        f"and {noticed:.1%} of ball faults get an alarm."
    )
    return share_table(rigs, (*COLUMNS, "ball noticed", "wrong part")), "\n".join(notes)


def sensors(folder):
    """At the sensor's own rate, and with only its band at the rig's rate."""
    lines = []
    for (name, (rate, bandwidth)), resampled in product(SENSORS.items(), (True, False)):
        rows = {}
        for rig in RIGS:
            recordings = labelled(folder, rig)
            own_rate = min(rate, rate_of(recordings)) if resampled else rate_of(recordings)
            heard = [through_sensor(item, own_rate, bandwidth) for item in recordings]
            rows[rig] = shares(heard, answers_of(own_model(rig, heard), heard))
        worst = pooled(rows, pool=max)
        recalls = (f"{row['races']:.0%}" for row in rows.values() if "races" in row)
        title = f"{name}, {f'at {rate:,} Hz' if resampled else 'its band only'}"
        lines.append([title, *recalls, f"{worst['false alarms']:.1%}", f"{worst['unknown']:.1%}"])
    faulty = (f"`{rig}`" for rig, row in rows.items() if "races" in row)
    return (table(["", *faulty, "False alarms, worst rig", "`unknown` when healthy, worst rig"], lines),)


def premises(folder):
    """CWRU's diagnosable race faults, with something stated wrongly."""
    recordings = [
        at_rate(item, 12000)
        for item in read_rig(folder, "cwru")
        if item.label in RACES and item.columns["diagnosable"] == "yes"
    ]
    orders, rows = RIGS["cwru"][0], defaultdict(dict)
    model = model_for(orders, (1500, 2050), 12000)
    for error in (-12, -9, -6, 6, 9, 12):
        stated = [replace(item, rpm=item.rpm * (1 + error / 100)) for item in recordings]
        rows["The speed, by 6 to 12% either way"][error] = shares(stated, answers_of(model, stated))
    wide = model_for(orders, (1000, 2700), 12000)
    for ratio in (3 / 5, 3 / 4, 5 / 6, 6 / 5, 3 / 2):
        stated = [replace(item, rpm=item.rpm * ratio) for item in recordings]
        rows["The speed, times 3/5, 3/4, 5/6, 6/5 or 3/2"][ratio] = shares(stated, answers_of(wide, stated))
    for error in (-7, 7):
        stated = [replace(item, rate=item.rate * (1 + error / 100)) for item in recordings]
        rows["The sample rate, by 7% either way"][error] = shares(
            stated, answers_of(model_for(orders, (1700, 1800), 12000), stated)
        )
    for other in (*OTHER_BEARINGS, RIGS["mfpt"][0], RIGS["turbine"][0]):
        answers = answers_of(model_for(other, (1700, 1800), 12000), recordings)
        rows["The bearing: eight others"][other] = shares(recordings, answers)
    columns = {"races": min, "normal": max, "wrong part": max}
    worst = {
        name: {key: pick(case[key] for case in cases.values()) for key, pick in columns.items()}
        for name, cases in rows.items()
    }
    return (share_table(worst, columns),)


def moving_speed(folder):
    """The recordings are resampled, so their resonances and their hum move with the speed too."""
    rows = defaultdict(dict)
    for rig in RIGS:
        recordings = labelled(folder, rig)
        model = own_model(rig, recordings)
        rows["It is steady"][rig] = shares(recordings, answers_of(model, recordings))
        for name, (swing, windows) in SWINGS.items():
            period = windows * model.window / model.sample_rate_hz
            moved = [
                replace(item, samples=mimics.at_moving_speed(item.samples, swing, period * item.rate))
                for item in recordings
            ]
            rows[name][rig] = shares(moved, answers_of(model, moved))
    means = {name: pooled(rigs) | {"turbine": rigs["turbine"]["races"]} for name, rigs in rows.items()}
    return (share_table(means, ("worst", "races", "turbine", "normal", "wrong part")),)


def impacts(folder):
    """Other impacts over healthy recordings."""
    named = defaultdict(list)
    for rig, kind in product(("cwru", "adi", "hit", "ims", "gearbox"), ("another shaft", "mains")):
        random, counts = np.random.default_rng(SEEDS[0]), Counter()
        healthy = [item for item in read_rig(folder, rig) if item.label == "normal"]
        for item in (healthy[index] for index in random.integers(len(healthy), size=60)):
            hertz = random.choice([50, 60, 100, 120, 150, 180, 300, 360])
            if kind == "another shaft":
                hertz = random.uniform(0.2, 3) * item.rpm / 60
            item = at_rate(item, rate_of(read_rig(folder, rig)))
            short = replace(item, samples=item.samples[: round(2.1 * item.rate)])
            counts.update(predict(own_model(rig, [item]), with_impacts(short, hertz, random)).answers)
        named[kind].append(sum(counts[part] for part in PARTS) / counts.total())
    return (
        f"A part is named in at most {max(named['another shaft']):.1%} of a rig's windows "
        f"for the other shaft, and in at most {max(named['mains']):.1%} for the mains.",
    )


def any_bearing(folder):
    """One model for each rate, told the bearing and the speed, no bearing, or three wrong ones too."""
    own, given, none, several = {}, {}, {}, {}
    for rig, (orders, _) in RIGS.items():
        recordings = labelled(folder, rig)
        model = model_for(None, ANY_RPM, rate_of(recordings))
        own[rig] = shares(recordings, answers_of(own_model(rig, recordings), recordings))
        given[rig] = shares(recordings, answers_of(model, recordings, orders))
        predictions = [predict(model, item) for item in recordings]
        none[rig] = shares(recordings, [prediction.answers for prediction in predictions])
        right = [
            abs((found.impact_order or 0) / orders.of(item.label) - 1) <= 0.03
            for item, prediction in zip(recordings, predictions, strict=True)
            for answer, found in zip(prediction.answers, prediction.window_findings, strict=True)
            if item.label in RACES and answer in FAULTS
        ]
        if right:
            none[rig]["right order"] = mean(right)
        wrong = [other for other in OTHER_BEARINGS if clearly_other(other, orders)][:3]
        blamed = []
        for index, item in enumerate(recordings):
            place = index % 4
            options = MachineOptions((*wrong[:place], orders, *wrong[place:]))
            prediction = predict(model, item, machine=options)
            several.setdefault(rig, []).append(prediction.answers)
            named = [found.bearing for found in prediction.window_findings if found.bearing is not None]
            blamed += [bearing == min(place, len(wrong)) for bearing in named if item.label in RACES]
        several[rig] = shares(recordings, several[rig]) | ({"right bearing": mean(blamed)} if blamed else {})
    cases = {
        "For comparison, a model for that bearing": own,
        "Given the bearing": given,
        "Given no bearing": none,
        "Given the bearing and three wrong ones": several,
    }
    columns = ("false alarms", "worst", "races", "races noticed", "right order", "right bearing")
    return (share_table({name: pooled(rows) for name, rows in cases.items()}, columns),)


def clearly_other(first, second):
    return all(abs(first.of(a) / second.of(b) - 1) > 0.05 for a, b in product(RACES, RACES))


def speeds(folder):
    """The any-bearing model, told the bearing and a range."""
    means = {}
    for ratio, seed in (*((2, seed) for seed in SEEDS), (5, SEEDS[0]), (None, 0)):
        random, rows = np.random.default_rng(seed), {}
        for rig, (orders, _) in RIGS.items():
            recordings = labelled(folder, rig)
            if rig == "ims":
                recordings = recordings[::2]
            model, options = model_for(None, ANY_RPM, rate_of(recordings)), MachineOptions((orders,))
            told = [
                within(item, ratio, random) if ratio else replace(item, rpm=None, rpm_range=ANY_RPM)
                for item in recordings
            ]
            predictions = [predict(model, item, machine=options) for item in told]
            errors = [
                found.findings.rpm and abs(found.findings.rpm / item.rpm - 1) + 1e-9
                for item, found in zip(recordings, predictions, strict=True)
            ]
            rows[rig] = shares(recordings, [prediction.answers for prediction in predictions])
            rows[rig]["right speed"] = mean(bool(error and error <= 0.035) for error in errors)
            rows[rig]["wrong speed"] = mean(bool(error and error > 0.035) for error in errors)
        means[f"{ratio} to 1, seed {seed}" if ratio else "All of 300 to 3,600 rpm"] = pooled(rows)
    return (
        share_table(means, ("right speed", "wrong speed", "false alarms", "worst", "races", "wrong part")),
    )


def simulated(_):
    """Machines of every geometry, rate and speed, with seeds that had no part in choosing the limits."""
    rows = {}
    for seed in SEEDS:
        scenes, answers = [], []
        for index, label in enumerate(("normal", "normal", "normal", *PARTS, "stopped") * 100):
            scene = draw_scene(100_000 * seed + index, label, severity_db=5)
            # Repeating impacts of another shaft are rightly abnormal, and a slow sensor cannot hear a fault.
            if "chipped_tooth" not in scene.nuisances and (label not in PARTS or scene.in_reach):
                model = model_for(None, ANY_RPM, scene.rate)
                signal = scene.vibration(2.01)[: model.window]
                scenes.append(SimpleNamespace(label=label))
                answers.append([answer_for(model, signal, (scene.rpm, scene.rpm), scene.orders)])
        stopped = [
            given == ["unknown"]
            for item, given in zip(scenes, answers, strict=True)
            if item.label == "stopped"
        ]
        rows[f"Seed {seed}"] = shares(scenes, answers) | {"stopped": mean(stopped)}
    return (share_table(rows, (*COLUMNS, "wrong part", "stopped")),)


def tones(_):
    """Tones and hum on white noise, with 200 bearings, speeds and rates for each kind."""
    kinds = {
        "Healthy, with two tones": lambda bench, _: mimics.two_tones(bench.running()),
        "Healthy, with an inverter's sidebands": lambda bench, _: mimics.inverter(bench.running()),
        "Healthy, with another shaft's harmonics": lambda bench, _: mimics.another_shaft(bench.running()),
        "Healthy, with gears": lambda bench, _: mimics.gears(bench.running()),
        "Healthy, with a buzzing core or a rectifier": lambda bench, _: mimics.buzz(bench.running()),
        "Stopped, with a buzzing core or a rectifier": lambda bench, _: mimics.buzz(bench),
        "Stopped, with many harmonics of the mains": lambda bench, _: mimics.hum(bench),
        f"Stopped, with a buzzing core or a rectifier{NO_SPEED}": lambda bench, _: mimics.buzz(bench),
        f"Stopped, with many harmonics of the mains{NO_SPEED}": lambda bench, _: mimics.hum(bench),
    }
    backgrounds = mimics.rumble, mimics.drift, mimics.gusts, mimics.a_lone_tone, mimics.a_ringing_floor
    for add, suffix in product(backgrounds, ("", NO_SPEED)):
        name = add.__name__.replace("_", " ")
        kinds[f"Stopped, with {name}{suffix}"] = lambda bench, _, add=add: add(bench)
    for name, draw in (("whole order", "integers"), ("other order", "uniform")):
        kinds[f"Strong impacts at any {name} from 3 to 15"] = lambda bench, _, draw=draw: (
            bench.running().repeating(getattr(bench.random, draw)(3, 15) * bench.shaft_hz, 15)
        )
    for name, draw in (("at any order from 0.2 to 1", (0.2, 1)), ("once in each turn", (1, 1))):
        kinds[f"Wavering impacts {name}"] = lambda bench, _, draw=draw: mimics.wavering_strikes(
            bench.running(), bench.random.uniform(*draw)
        )
    for part in RACES:
        kinds[f"A faint {part} fault under gears"] = lambda bench, orders, part=part: mimics.gears(
            bench.running().fault(part, bench.random.uniform(3, 8), orders)
        )
    lines, columns = [], ("normal", "unknown", "abnormal", *PARTS)
    for name, make in kinds.items():
        counts = Counter()
        for seed in range(2000, 2200):
            random = np.random.default_rng(seed)
            rate, rpm = int(random.choice([12000, 20000, 26667])), round(random.uniform(700, 3580))
            model, orders = model_for(None, ANY_RPM, rate), random.choice(OTHER_BEARINGS)
            bench = Bench(
                model.window, rate, rpm, seed, random.uniform(0.06, 0.35), random.uniform(0.8, 0.95)
            )
            speeds = ANY_RPM if name.endswith(NO_SPEED) else (rpm, rpm)
            counts[answer_for(model, make(bench, orders).signal, speeds, orders)] += 1
        lines.append([name, *(f"{counts[answer] / counts.total():.1%}" for answer in columns)])
    return (table(["", *(f"`{answer}`" for answer in columns)], lines),)


def answer_for(model, signal, rpm_range, orders):
    """For one window, from a model for any bearing."""
    samples = np.rint(signal * (30000 / np.abs(signal).max())).astype(np.int16)
    slowest, fastest = (round(100 * rpm) for rpm in rpm_range)
    machine = replace(
        model.graph.machine, centi_rpm_min=slowest, centi_rpm_max=fastest, bearings=(orders.bearing(),)
    )
    return model.answers[model.diagnose(samples[None], machine=machine).answers[0]]


def left_out(folder):
    """Shifts the limits in 81 ways, chooses on seven rigs, and scores the eighth."""
    grids = {rig: score_grid(rig, labelled(folder, rig)) for rig in RIGS}
    print(f"Shifts of {', '.join(SHIFTS_DB)}. Best on all rigs: {best_shifts(list(grids.values()))}")
    rows = {}
    for rig, grid in grids.items():
        chosen = best_shifts([other for name, other in grids.items() if name != rig])
        print(f"Best without {rig}: {chosen}")
        rows[rig] = {column: mean(grid[key][column] for key in chosen) for column in grid[chosen[0]]}
    means = {"ballpass, on the rig that was left out": pooled(rows, SEEDED)}
    return (share_table(means, ("inner", "outer", "worst")),)


def score_grid(rig, recordings):
    """Only the verdict depends on the limits, so the stages before it run once."""
    model = own_model(rig, recordings)
    node = next(node for node in model.graph.nodes if node.name == "verdict")
    inputs = []
    for item in recordings:
        (batch,) = window_batches(model, item)
        values = model.graph.run(batch.samples, np.full(len(batch.samples), batch.centi_rpm))
        inputs.append([values[name] for name in node.inputs])
    rate, grid = model.sample_rate_hz / model.graph.nodes[4].operator.pooling, {}
    for shifts in product(*SHIFTS_DB.values()):
        *parts, height = shifts
        depths = np.add(Limits().depths, np.array([*parts, max(parts[:2])])[:, None])
        limits = Limits(tuple(np.add(Limits().heights, height)), tuple(map(tuple, depths)))
        verdict = replace(
            node.operator, least_heights=limits.least_heights(), least_depths=limits.least_depths(rate)
        )
        winners = [verdict.evaluate(*some)[:, Field.WINNER].tolist() for some in inputs]
        grid[shifts] = shares(
            recordings, [["normal" if at < 0 else FAULTS[part_of(at)] for at in some] for some in winners]
        )
    return grid


def merit(row):
    recalls = [row[part] for part in PARTS if part in row]
    return mean(recalls or [0]) - FALSE_ALARM_COST * row.get("false alarms", 0)


def best_shifts(grids):
    totals = {key: round(sum(merit(grid[key]) for grid in grids), 9) for key in grids[0]}
    return [key for key, total in totals.items() if total == max(totals.values())]


SECTIONS = (
    geometry,
    left_out,
    analysed,
    baseline,
    any_bearing,
    speeds,
    premises,
    moving_speed,
    impacts,
    sensors,
    simulated,
    tones,
)


def main():
    sections = {section.__name__: section for section in SECTIONS}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path, help=f"holds {', '.join(RIGS)}")
    parser.add_argument("sections", nargs="*", help=f"any of {', '.join(sections)}; by default all")
    arguments = parser.parse_args()
    if missing := [rig for rig in RIGS if not (arguments.folder / rig).is_dir()]:
        sys.exit(f"{arguments.folder} has no recordings of {', '.join(missing)}.")
    logging.disable(logging.WARNING)
    for name in arguments.sections or sections:
        write_section("accuracy.md", name, *sections[name](arguments.folder))


if __name__ == "__main__":
    main()
