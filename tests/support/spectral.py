"""Spectral detectors of real size with seeded random weights, so that nothing needs training."""

import numpy as np

from ballpass.codegen.importing.layers import FloatDense
from ballpass.trainer.bearings import CATALOGUE
from ballpass.trainer.families.base import Task
from ballpass.trainer.families.spectral.examples import Examples
from ballpass.trainer.families.spectral.family import SpectralFamily
from ballpass.trainer.families.spectral.front_end import candidate_front_ends
from ballpass.trainer.families.spectral.inputs import Inputs, with_shape
from ballpass.trainer.families.spectral.mlp import Perceptron
from ballpass.trainer.families.spectral.rbf import RadialNetwork
from ballpass.trainer.families.spectral.som import KohonenMap
from ballpass.trainer.families.spectral.support import measure_ripples
from ballpass.trainer.families.spectral.training_set import TrainingSet
from ballpass.trainer.settings import TrainSettings

LABELS = ("ball", "inner", "normal", "outer")
CENTI_RPM = 175_000


def make_task(rate=12000.0, rpm_range=(1700.0, 1800.0), labels=LABELS, **settings):
    return Task(
        TrainSettings(**{"model": "mlp", "orders": CATALOGUE["6205"], **settings}), labels, rate, rpm_range
    )


def random_detector(model="mlp", features="envelope", window=4096, seed=0, **task):
    """MLP 7-9-6-4, RBF 7-100-4 or a map of 16 x 16, for 1700 to 1800 rpm at 12 kHz unless told."""
    random = np.random.default_rng(seed)
    family = SpectralFamily(make_task(model=model, features=features, window=window, **task))
    candidates, lines = candidate_front_ends(family.layout), family.layout.lines[:3]
    front_end, width = candidates[len(candidates) // 2], family.input_count
    noise = random.normal(size=(24, window + 1)) * np.geomspace(100, 5000, 24)[:, None]
    samples = np.rint(noise[:, 1:] - 0.8 * noise[:, :-1]).clip(-32768, 32767).astype(np.int16)
    speeds = np.full(24, round(50 * sum(family.layout.rpm_range)))
    levels, shapes, drifts = front_end.measure(samples, speeds)
    projections = random.integers(-100, 100, (width - len(lines) - 1, shapes.shape[1]))
    levels = with_shape(levels[:, [*range(len(lines)), -1]], shapes, projections)
    inputs = Inputs.centred_on(front_end, lines, levels, projections)
    if model == "mlp":
        network = Perceptron((width, 9, 6, 4), "tansig", random.normal(0, 0.5, 9 * (width + 1) + 88))
    elif model == "rbf":
        network = RadialNetwork(
            random.normal(size=(100, width)), 1.5, FloatDense(random.normal(size=(4, 100)), np.zeros(4))
        )
    else:
        hits = np.ones((256, 4), int)
        network = KohonenMap((16, 16), random.normal(size=(256, width)), np.arange(256) % 4, hits, "")
    examples = Examples(*[np.arange(24) % 4] * 3)
    training_set = TrainingSet(
        inputs,
        examples,
        inputs.from_levels(levels, speeds),
        shapes,
        drifts,
        measure_ripples(samples),
        np.ones(24, bool),
    )
    return family.assemble(training_set, network)
