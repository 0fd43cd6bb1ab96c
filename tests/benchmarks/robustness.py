"""How models that were trained on CWRU take other gains, sensors, signals and machines.

python tests/benchmarks/robustness.py CWRU_FOLDER MODEL.onnx... [--rigs FOLDER...] [--only gains|strangers]

Each model is a column of the tables in docs/measured-models.md, under its file's name.
"""

import argparse
import logging
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np

from ballpass.codegen import load_model
from ballpass.codegen.graph.labels import is_healthy
from ballpass.trainer import read_dataset, read_windows

sys.path.insert(0, str(Path(__file__).parents[1]))
from support.manual import table, write_section
from support.strangers import KINDS, RESONANT, TUNED, UNTUNED, strange_windows

SIGNALS = 500
GAINS = (1 / 16, 1 / 2, 2, 16)


def sensor(bits, full_scale_g, unsigned=False, gain=1, offset_g=0):
    def convert(item):
        half = 2 ** (bits - 1)
        counts = np.rint((item.samples * gain + offset_g) * half / full_scale_g).clip(-half, half - 1)
        return replace(item, samples=counts + unsigned * half, unit="counts")

    return convert


CHANGES = {
    # A recording in g would be scaled to fit, which hides its gain. Counts reach the model as they are.
    **{f"{gain:g} times the gain, 16 bits for 64 g": sensor(16, 64, gain=gain) for gain in GAINS},
    "1 g of offset": sensor(16, 16, offset_g=1),
    "12-bit unsigned counts, 16 g": sensor(12, 16, unsigned=True),
}


def answers(model, samples, centi_rpm):
    return np.array(model.answers)[model.diagnose(samples, centi_rpm).answers]


def answers_to(model, recordings):
    windows = read_windows(model, recordings)
    return answers(model, windows.samples, windows.centi_rpm)


def gains(models, recordings):
    usual = [answers_to(model, recordings) for model in models]
    for name, change in CHANGES.items():
        changed, cells = list(map(change, recordings)), []
        for model, before in zip(models, usual, strict=True):
            after = answers_to(model, changed)
            unjudged = (after != before) & np.isin(after, ("sensor_fault", "unknown"))
            cells.append(f"{np.mean((after == before) | unjudged):.1%} ({unjudged.mean():.1%})")
        yield [name, *cells]


def strangers(models, rigs):
    def faults(model, given):
        return np.isin(given, [label for label in model.labels if not is_healthy(label)]).mean()

    def synthetic(model, kinds):
        shares = {
            kind: faults(model, answers(model, strange_windows(kind, SIGNALS, model.window), 175_000))
            for kind in kinds
        }
        worst = max(shares, key=shares.get)
        return f"{np.mean(list(shares.values())):.1%} (at worst {shares[worst]:.1%}, {worst})"

    yield [
        "`unknown` on its own test windows",
        *(f"{model.facts['integer']['unknown']:.2%}" for model in models),
    ]
    groups = (KINDS, RESONANT) if models[0].rpm_range else (TUNED, UNTUNED)  # the spectral guard came later
    for name, kinds in zip(("used in the guard's design", "not used"), groups, strict=True):
        yield [
            f"{len(kinds)} kinds of synthetic signal, {name}",
            *(synthetic(model, kinds) for model in models),
        ]
    for rig in rigs:
        healthy = [
            # An imported network compares levels, so volts are taken for g.
            replace(item, rpm=1750, unit="g")
            for item in read_dataset(rig)
            if not item.label or is_healthy(item.label)
        ]
        healthy = [item for item in healthy if item.label] or healthy
        yield [
            f"Healthy `{rig.name}`",
            *(f"{faults(model, answers_to(model, healthy)):.1%}" for model in models),
        ]


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("cwru", type=Path)
    parser.add_argument("models", type=Path, nargs="+")
    parser.add_argument("--rigs", type=Path, nargs="+", default=[], help="data sets of other machines")
    parser.add_argument("--only", choices=("gains", "strangers"))
    arguments = parser.parse_args()
    logging.disable(logging.WARNING)
    models, names = list(map(load_model, arguments.models)), [path.stem for path in arguments.models]
    if arguments.only != "strangers":
        rows = gains(models, read_dataset(arguments.cwru))
        write_section("measured-models.md", "gains", table(["", *names], rows))
    if arguments.only != "gains":
        section = "spectral_strangers" if models[0].rpm_range else "strangers"
        write_section("measured-models.md", section, table(["", *names], strangers(models, arguments.rigs)))


if __name__ == "__main__":
    main()
