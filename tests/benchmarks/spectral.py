"""The spectral detectors' accuracy and cost, and the shallow-network paper's Tables 3 to 9 on CWRU.

python tests/benchmarks/spectral.py CWRU_FOLDER [--adi ADI_FOLDER] [--only accuracy|costs|paper]
"""

import argparse
import sys
import tempfile
from dataclasses import replace
from functools import cache, partial
from itertools import product
from pathlib import Path

import numpy as np

from ballpass.codegen import GenerateOptions, generate
from ballpass.codegen.graph.model import Examples
from ballpass.hil_tests import bench, verify
from ballpass.trainer.bearings import CATALOGUE, Orders
from ballpass.trainer.data.segments import cut_windows
from ballpass.trainer.data.splits import split_for
from ballpass.trainer.families import prepare_family
from ballpass.trainer.families.spectral.family import FITS
from ballpass.trainer.families.spectral.training_set import prepare_training_set
from ballpass.trainer.fitting.preparation import prepare
from ballpass.trainer.recordings import ReadOptions, read_dataset
from ballpass.trainer.scoring.evaluation import Evaluation, score_fitted
from ballpass.trainer.settings import TrainSettings
from ballpass.trainer.training.task import make_task

sys.path.insert(0, str(Path(__file__).parents[1]))
from support.manual import table, write_section

ADI_ORDERS = Orders(3.05, 4.95, 3.99, 0.381)
MODELS = ("mlp", "rbf", "som")
TRAININGS = {
    "tansig + trainlm": {"activation": "tansig", "bayesian": False},
    "logsig + trainlm": {"activation": "logsig", "bayesian": False},
    "tansig + trainbr": {"activation": "tansig", "bayesian": True},
}
FEATURES = {"FFT": "fft", "ENV": "hilbert"}
# Published percentages. Each row is one of TRAININGS: FFT for each size, then ENV for each size.
MLP_TABLES = {
    3: (1, ((4,), (5, 4)), ((98.33, 100, 95, 100), (100, 100, 100, 100), (100, 100, 100, 100))),
    4: (
        2,
        ((9, 6), (9, 8)),
        ((98.94, 99.22, 99.61, 99.5), (99.17, 97.2, 99.17, 100), (99.5, 97.2, 99.94, 99.83)),
    ),
}
SPREADS = {"FFT": (0.05, 0.09, 0.1, 0.3, 0.5), "ENV": (0.9, 1.2, 1.5, 2, 3)}
RBF_TABLE = {
    (1, "FFT"): (92.5, 95, 95, 100, 95),
    (1, "ENV"): (96.7, 100, 100, 100, 100),
    (2, "FFT"): (92.5, 97.5, 96.7, 95.8, 90),
    (2, "ENV"): (85, 90, 98.3, 100, 98.3),
}
SIZES = [(side, 2, "link") for side in (8, 10, 16, 20)]
NEIGHBOURHOODS = [(10, 2, "link"), (10, 6, "link"), (10, 2, "link"), (10, 2, "euclidean")]
SOM_TABLES = {
    6: (1, SIZES, (98.7, 98.8, 99.3, 99)),
    7: (1, NEIGHBOURHOODS, (98.6, 98.7, 98.7, 98.8)),
    8: (2, SIZES, (83.3, 92.3, 95.3, 95)),
    9: (2, NEIGHBOURHOODS, (92, 92.3, 90.8, 92.5)),
}


def quiet(share):
    pass


def row(*cells):
    print(f"| {' | '.join(map(str, cells))} |", flush=True)


def heading(*cells):
    print()
    row(*cells)
    row(*["---"] * len(cells))


@cache
def recordings_in(folder):
    return read_dataset(folder, ReadOptions())


def folds_of(folder, **options):
    """The family, and the training and test segments of each fold, just as `ballpass train` cuts them."""
    settings, recordings = TrainSettings(**{"orders": CATALOGUE["6205"], **options}), recordings_in(folder)
    task = make_task(recordings, settings, None, str(folder))
    prepared = prepare(task, prepare_family(task), recordings)
    split = split_for(settings, recordings, prepared.segments, prepared.family.window)
    return prepared.family, [(split.training(fold), split.test(fold)) for fold in range(split.folds)]


def mean_recall(folder, seeds, **options):
    """Of the whole integer model from raw samples, where `unknown` is wrong."""
    scores = []
    for seed in range(seeds):
        family, folds = folds_of(folder, seed=seed, **options)
        scored = (score_fitted(family.fit(training, quiet), test)[1] for training, test in folds)
        scores.append(sum(scored, Evaluation()))
    unknown = np.mean([score.share("unknown") for score in scores])
    recalls = [score.mean_recall for score in scores]
    worst = f", at worst {min(recalls):.2%}" if seeds > 1 else ""
    return f"{np.mean(recalls):.2%} ({unknown:.1%}){worst}"


def accuracy(cwru, adi):
    cases = [
        ("CWRU, type II", cwru, 5, {}),
        ("CWRU, type I", cwru, 5, {"type": 1}),
        ("`--window 4096`", cwru, 1, {"window": 4096}),
        ("`--features hilbert`", cwru, 1, {"features": "hilbert"}),
        ("`--features fft`", cwru, 1, {"features": "fft"}),
        ("`--generalise`", cwru, 1, {"generalise": True}),
        ("`--split bearing_id`", cwru, 5, {"split": "bearing_id"}),
        ("`--split bearing_id --absolute-level`", cwru, 5, {"split": "bearing_id", "absolute_level": True}),
        ("`--split bearing_id --generalise`", cwru, 1, {"split": "bearing_id", "generalise": True}),
    ]
    if adi:
        cases += [
            ("ADI, type II", adi, 1, {"orders": ADI_ORDERS}),
            ("ADI, type I", adi, 1, {"orders": ADI_ORDERS, "type": 1}),
            ("ADI, `--split bearing_id`", adi, 1, {"orders": ADI_ORDERS, "split": "bearing_id"}),
        ]
    rows = []
    for name, folder, seeds, options in cases:
        options = {"split": "time", **options}
        rows.append([name, seeds, *(mean_recall(folder, seeds, model=model, **options) for model in MODELS)])
    write_section("measured-models.md", "accuracy", table(["", "Seeds", *map(str.upper, MODELS)], rows))


def costs(cwru):
    """With `--window 4096`, on the slowest window. The RAM is the workspace and the stack."""
    rows = []
    for features, name in product(("envelope", "hilbert", "fft"), MODELS):
        options = {"max_neurons": 100} if name == "rbf" else {}
        family, folds = folds_of(cwru, model=name, features=features, window=4096, split="time", **options)
        model, windows = family.fit(folds[0][0], quiet).model, cut_windows(folds[0][1][::2], 4096, hop=10**6)
        model = replace(model, examples=Examples(windows.samples, windows.centi_rpm))
        with tempfile.TemporaryDirectory() as folder:
            generate(model, Path(folder), GenerateOptions(target="cortex-m4"))
            assert verify(Path(folder)).passed
            cost = bench(Path(folder))
        figures = (cost.cycles, cost.flash_bytes, cost.ram_bytes + cost.stack_bytes)
        rows.append([f"{name.upper()}, `{features}`", *(f"{figure:,}" for figure in figures)])
    write_section("measured-models.md", "costs", table(["", "Cycles", "Flash, B", "RAM, B"], rows))


def paper_folds(cwru, features, kind, split):
    """For each fold: the training set, and the test windows' integer inputs and classes."""
    family, folds = folds_of(
        cwru, model="mlp", features=features, type=kind, split=split, absolute_level=True
    )
    found = []
    for training, test in folds:
        training_set = prepare_training_set(family.task, family.layout, family.input_count, training, quiet)
        windows = cut_windows(test, family.window)
        inputs = training_set.inputs.start_graph().run(windows.samples, windows.centi_rpm)
        found.append(
            (training_set, inputs, np.array([family.labels.index(label) for label in windows.labels]))
        )
    return found


@cache
def effectiveness(cwru, features, kind, split, **options):
    """The paper's measure: the share of test windows whose highest integer score is the right class."""
    settings, right = TrainSettings(type=kind, **options), []
    for training_set, values, classes in paper_folds(cwru, features, kind, split):
        network = FITS[settings.model](
            training_set.values, training_set.examples, 2 if kind == 1 else 4, settings, quiet
        )
        builder = training_set.inputs.start_graph()
        first = len(builder.nodes)
        network.add_to(builder)
        for node in builder.nodes[first:]:
            values = node.operator.evaluate(values)
        right += list(values.argmax(axis=1) == classes)
    return 100 * np.mean(right)


def paper(cwru):
    def compare(number, setting, published, features, kind, **options):
        seen = np.mean(
            [effectiveness(cwru, features, kind, "time", seed=seed, **options) for seed in range(3)]
        )
        unseen = effectiveness(cwru, features, kind, "bearing_id", **options)
        row(number, "I" * kind, setting, f"{published:g}", f"{seen:.1f}", f"{unseen:.1f}")

    heading("Table", "Type", "Setting", "Published, %", "CWRU by time, %", "Unseen bearings, %")
    for number, (kind, sizes, rows) in MLP_TABLES.items():
        for (training, options), figures in zip(TRAININGS.items(), rows, strict=True):
            for (name, hidden), published in zip(product(FEATURES, sizes), figures, strict=True):
                setting = f"MLP {','.join(map(str, hidden))}, {training}, {name}"
                compare(
                    number, setting, published, FEATURES[name], kind, model="mlp", hidden=hidden, **options
                )
    for (kind, name), figures in RBF_TABLE.items():
        for spread, published in zip(SPREADS[name], figures, strict=True):
            options = {"model": "rbf", "spread": spread, "max_neurons": 100}
            compare(5, f"RBF, spread {spread:g}, {name}", published, FEATURES[name], kind, **options)
    for number, (kind, maps, figures) in SOM_TABLES.items():
        for (side, radius, distance), published in zip(maps, figures, strict=True):
            options = {"model": "som", "map_size": (side, side), "radius": radius, "distance": distance}
            compare(
                number,
                f"SOM {side} x {side}, radius {radius}, {distance}",
                published,
                "hilbert",
                kind,
                **options,
            )


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("cwru", type=Path)
    parser.add_argument("--adi", type=Path, help="the variable-speed set, for the accuracy table")
    parser.add_argument("--only", choices=("accuracy", "costs", "paper"))
    arguments = parser.parse_args()
    parts = {"accuracy": partial(accuracy, adi=arguments.adi), "costs": costs, "paper": paper}
    for name, part in parts.items():
        if arguments.only in (None, name):
            part(arguments.cwru)


if __name__ == "__main__":
    main()
