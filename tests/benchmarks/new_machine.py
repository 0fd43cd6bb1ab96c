"""Scores the physics model on every real rig, beside the textbook method. No fault recording trains it.

    python tests/benchmarks/new_machine.py DATA_FOLDER [--seed N] [--rate HZ] [--leave-out]

`--rate` resamples the rigs first. `--leave-out` chooses the settings on four rigs and scores the fifth.
"""

import argparse
import logging
import sys
import time
from collections import Counter, defaultdict
from dataclasses import replace
from functools import partial
from itertools import product
from pathlib import Path
from statistics import mean

import numpy as np
from scipy import signal

from ballpass.codegen.importing.quantiser import add_scores
from ballpass.trainer import ReadOptions, TrainSettings, predict, read_dataset, train
from ballpass.trainer.bearings import PARTS, Orders, find_bearing
from ballpass.trainer.data.conversion import InputFormat, convert
from ballpass.trainer.families.physics import EPOCHS, HIDDEN
from ballpass.trainer.families.physics.examples import simulate_examples
from ballpass.trainer.families.physics.front_end import FrontEnd
from ballpass.trainer.families.physics.hyperparameters import Hyperparameters
from ballpass.trainer.families.physics.layout import choose_layout
from ballpass.trainer.families.physics.network import SCALES, Classifier
from ballpass.trainer.progress import no_progress
from ballpass.trainer.simulator import LABELS

RIGS = {  # orders and speed range
    "cwru": (find_bearing("6205"), (1700, 1800)),
    "adi": (Orders(3.05, 4.95, 3.99, 0.381), (600, 3000)),
    "hit": (find_bearing("6205"), (600, 1200)),
    "mfpt": (Orders(3.245, 4.755, 5.112, 0.4056), (1470, 1530)),
    "ims": (Orders(7.09, 8.91, 8.39, 0.443), (1960, 2040)),
}
IMS_FAULTY_HOURS = (90, 162)  # the machine has stopped in the last two snapshots
GRID = {
    "healthy_depth_db": (-28, -26, -24),
    "weight_decay": (0.2, 0.7, 2),
    "loading_bits": (2, 4, 6),
    "margin": (0, 1, 2),
}
FALSE_ALARM_COST = 5  # times that of a missed window


def read_rig(folder, rig):
    recordings = read_dataset(folder / rig)
    first, last = IMS_FAULTY_HOURS
    return [
        replace(item, label="outer") if first <= float(item.columns.get("hours", 0)) <= last else item
        for item in recordings
    ]


def shares(recordings, answers):
    """False alarms, each part's recall, and the share of ball windows that get any alarm."""
    counts = defaultdict(Counter)
    for item, given in zip(recordings, answers, strict=True):
        counts[item.label].update(given)
    result = {part: counts[part][part] / counts[part].total() for part in PARTS if counts[part]}
    if healthy := counts["normal"]:
        result["false alarms"] = 1 - healthy["normal"] / healthy.total()
    if balls := counts["ball"]:
        result["ball noticed"] = sum(balls[answer] for answer in (*PARTS, "abnormal")) / balls.total()
    return result


def print_table(title, rows, columns=("false alarms", "inner", "outer", "ball")):
    print(f"\n{title}\n\n| Rig | {' | '.join(columns)} |\n|{'---|' * (len(columns) + 1)}")
    means = {
        part: mean(row[part] for rig, row in rows.items() if rig != "ims") for part in ("inner", "outer")
    }
    for rig, row in {**rows, "mean without ims": means}.items():
        print(
            f"| {rig} | {' | '.join(f'{row[key]:.1%}' if key in row else '' for key in columns)} |",
            flush=True,
        )


def textbook(item, orders, rate):
    """The Hilbert envelope of 2 to 10 kHz in 1 s windows; three harmonics average 10 dB over the floor."""
    window = round(rate)
    samples = windows_of(item, rate, window)
    band = [min(2000, 0.2 * rate), min(10000, 0.475 * rate)]
    passed = signal.sosfiltfilt(signal.butter(4, band, "bandpass", fs=rate, output="sos"), samples)
    hertz, power = signal.periodogram(np.abs(signal.hilbert(passed)), rate, "hann")
    heights = []
    for part in PARTS:
        lines = [harmonic * orders.hertz(part, item.rpm) for harmonic in (1, 2, 3)]
        ratios = [
            power[:, abs(hertz - line) <= max(1, 0.015 * line)].max(axis=1)
            / np.median(power[:, abs(hertz - line) <= item.rpm / 60], axis=1)
            for line in lines
            if line < rate / 2
        ]
        heights.append(10 * np.log10(ratios).mean(axis=0))
    return np.where(
        np.max(heights, axis=0) >= 10, np.array(PARTS)[np.argmax(heights, axis=0)], "normal"
    ).tolist()


def windows_of(item, rate, window):
    samples = np.concatenate(
        [block.samples for block in convert(item, InputFormat(rate, window, True, None, None))]
    )
    return samples[: len(samples) // window * window].reshape(-1, window)


def halve_healthy(recordings):
    """By recording where each speed has several, and otherwise by time."""
    by_speed = defaultdict(list)
    for item in recordings:
        if item.label == "normal":
            by_speed[item.rpm].append(item)
    if all(len(group) > 1 for group in by_speed.values()):
        order = np.random.default_rng(0).permutation
        shuffled = [group[index] for group in by_speed.values() for index in order(len(group))]
        return shuffled[0::2], shuffled[1::2]
    healthy = [item for group in by_speed.values() for item in group]
    return [
        [replace(item, samples=np.array_split(item.samples, 2)[half]) for item in healthy] for half in (0, 1)
    ]


def answers_of(model, recordings, speed=1):
    return [predict(model, replace(item, rpm=item.rpm * speed)).answers for item in recordings]


def diagnosable(recordings, answers):
    pairs = [
        pair for pair in zip(recordings, answers, strict=True) if pair[0].columns["diagnosable"] == "yes"
    ]
    return (
        f"{sum(Counter(given).most_common(1)[0][0] == item.label for item, given in pairs)} of {len(pairs)}"
    )


def ims_course(recordings, answers):
    hours = np.array([float(item.columns["hours"]) for item in recordings])
    outer = np.array([given == ["outer"] for given in answers])
    early, first = outer[hours <= 66].sum(), hours[outer].min(initial=np.inf)
    return f"`outer` {early} times in the first 66 hours, first at hour {first:g}"


def timed_training(data, settings, rate):
    started = time.process_time()
    model = train(data, replace(settings, model_rate=rate), ReadOptions(rate=rate)).model
    print(f"trained in {time.process_time() - started:.0f} s of CPU, window {model.window / rate:.2f} s")
    return model


def score_defaults(folder, seed, forced_rate):
    tables, notes = defaultdict(dict), []
    for rig, (orders, rpm) in RIGS.items():
        print(rig, flush=True)
        recordings = read_rig(folder, rig)
        rate = forced_rate or min(item.rate for item in recordings)
        settings = TrainSettings(orders=orders, rpm=rpm, seed=seed)
        model = timed_training(None, settings, rate)
        methods = {
            "Textbook method": [textbook(item, orders, rate) for item in recordings],
            "Geometry alone": answers_of(model, recordings),
            "Geometry alone, stated speed 3% high": answers_of(model, recordings, 1.03),
            "Geometry alone, stated speed 3% low": answers_of(model, recordings, 0.97),
        }
        for method, answers in methods.items():
            tables[method][rig] = shares(recordings, answers)
            if describe := {"cwru": diagnosable, "ims": ims_course}.get(rig):
                notes.append(f"- {rig}, {method.lower()}: {describe(recordings, answers)}")
        learned, tested = halve_healthy(recordings)
        if learned:
            model = timed_training(learned, settings, rate)
        tested += [item for item in recordings if item.label != "normal"]
        tables["With half of the healthy signal"][rig] = shares(tested, answers_of(model, tested))
    for method, rows in tables.items():
        print_table(method, rows, ("false alarms", "inner", "outer", "ball", "ball noticed"))
    print("", *notes, sep="\n")


def score_grid(recordings, orders, rpm, seed):
    """The integer model's shares for each setting. Stages that a setting does not change are run once."""
    layout = choose_layout(orders, rpm, min(item.rate for item in recordings), None)
    windows = [windows_of(item, layout.rate, layout.window) for item in recordings]
    front_ends = {bits: FrontEnd(layout, bits) for bits in GRID["loading_bits"]}
    features = {
        bits: [
            front_end.measure(front_end.envelope.evaluate(some), np.full(len(some), round(100 * item.rpm)))[1]
            for item, some in zip(recordings, windows, strict=True)
        ]
        for bits, front_end in front_ends.items()
    }
    front_end, results = FrontEnd(layout, Hyperparameters().loading_bits), {}
    for healthy_depth_db in GRID["healthy_depth_db"]:
        chosen, random = Hyperparameters(healthy_depth_db=healthy_depth_db), np.random.default_rng([seed, 0])
        examples = simulate_examples(
            front_end, chosen.machines, chosen.healthy_depths_db, random, no_progress
        )
        for decay in GRID["weight_decay"]:
            classifier = Classifier.fit(examples, HIDDEN, EPOCHS, decay, seed)
            for bits, margin in product(GRID["loading_bits"], GRID["margin"]):
                name = partial(integer_answers, front_end, classifier.layers(front_end, margin, len(LABELS)))
                results[healthy_depth_db, decay, bits, margin] = shares(recordings, name(features[bits]))
    return results


def integer_answers(front_end, layers, features):
    builder = front_end.start()
    front_end.add_lines(builder)
    first = len(builder.nodes)
    add_scores(builder, layers, 1, SCALES)
    for node in builder.nodes[first:]:
        features = [node.operator.evaluate(values) for values in features]
    return [np.array(LABELS)[scores.argmax(axis=1)].tolist() for scores in features]


def merit(row):
    return mean(row[part] for part in PARTS if part in row) - FALSE_ALARM_COST * row.get("false alarms", 0)


def best_settings(grids):
    totals = {key: round(sum(merit(grid[key]) for grid in grids), 9) for key in grids[0]}
    return [key for key, total in totals.items() if total == max(totals.values())]


def score_left_out(folder, seed):
    grids = {rig: score_grid(read_rig(folder, rig), orders, rpm, seed) for rig, (orders, rpm) in RIGS.items()}
    print(f"Settings are {', '.join(GRID)}. Best on all rigs: {best_settings(list(grids.values()))}")
    rows = {}
    for rig, grid in grids.items():
        chosen = best_settings([other for name, other in grids.items() if name != rig])
        print(f"Best without {rig}: {chosen}")
        rows[rig] = {column: mean(grid[key][column] for key in chosen) for column in grid[chosen[0]]}
    print_table("Settings chosen on the other rigs (the mean over those that tie)", rows)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path, help=f"holds {', '.join(RIGS)}")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--rate", type=float)
    parser.add_argument("--leave-out", action="store_true")
    arguments = parser.parse_args()
    if missing := [rig for rig in RIGS if not (arguments.folder / rig).is_dir()]:
        sys.exit(f"{arguments.folder} has no recordings of {', '.join(missing)}.")
    logging.disable(logging.WARNING)
    if arguments.leave_out:
        score_left_out(arguments.folder, arguments.seed)
    else:
        score_defaults(arguments.folder, arguments.seed, arguments.rate)


if __name__ == "__main__":
    main()
