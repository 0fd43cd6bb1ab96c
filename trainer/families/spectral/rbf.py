"""The radial basis network: Gaussians around k-means centres, and linear outputs."""

from dataclasses import dataclass

import numpy as np

from ballpass.codegen.graph.graph import GraphBuilder
from ballpass.codegen.importing.layers import FloatDense
from ballpass.codegen.importing.quantiser import add_scores
from ballpass.codegen.operators.base import Floats
from ballpass.codegen.operators.network.lookup import Lookup
from ballpass.trainer.families.onnx_writer import OnnxWriter
from ballpass.trainer.families.spectral.examples import Examples
from ballpass.trainer.families.spectral.network import (
    INPUT_SCALE,
    SCALES,
    Network,
    class_centres,
    integer_distances,
    squared_distances,
)
from ballpass.trainer.progress import Progress
from ballpass.trainer.settings import TrainSettings

_NEURONS = (25, 50, 100)
_SPREADS = (0.3, 0.5, 0.7, 1.0, 1.5, 2.0, 3.0)
_RIDGE = 1e-5  # for each window; it keeps the output weights small enough for 16 bits
_FIRING_SCALE = 2**-14
_REACH = 21  # squared spreads, at which a Gaussian rounds to zero


@dataclass(frozen=True)
class RadialNetwork(Network):
    centres: Floats
    spread: float
    output: FloatDense

    @property
    def parameters(self) -> int:
        return self.centres.size + self.output.weights.size + self.output.bias.size

    def describe(self) -> str:
        neurons, inputs = self.centres.shape
        return f"RBF {inputs}-{neurons}-{len(self.output.bias)}, spread {self.spread:g}"

    def scores(self, inputs: Floats) -> Floats:
        return self.output(_gaussian(squared_distances(inputs, self.centres), self.spread))

    def write(self, writer: OnnxWriter, inputs: str) -> str:
        return writer.layers(writer.gaussians(inputs, self.centres, self.spread), [self.output])

    def add_to(self, builder: GraphBuilder) -> None:
        distances = builder.add("distances", integer_distances(self.centres))
        reach = min(_REACH * self.spread**2, distances.high * INPUT_SCALE**2)
        table = Lookup.quantise(
            lambda squares: _gaussian(squares, self.spread),
            (0, reach),
            INPUT_SCALE**2,
            _FIRING_SCALE,
            steps=512,
        )
        builder.add("firing", table)
        add_scores(builder, [self.output], _FIRING_SCALE, SCALES)


def _gaussian(squares: Floats, spread: float) -> Floats:
    # The limit keeps the processor off its slow path for tiny numbers.
    return np.exp(-np.minimum(squares / (2 * spread**2), 100))


def _solve(inputs: Floats, examples: Examples, classes: int, centres: Floats, spread: float) -> RadialNetwork:
    firing = np.hstack([_gaussian(squared_distances(inputs, centres), spread), np.ones((len(inputs), 1))])
    weighted = firing.T * examples.weights
    curvature = weighted @ firing + _RIDGE * len(inputs) * np.eye(firing.shape[1])
    solution = np.linalg.solve(curvature, weighted @ examples.targets(classes))
    return RadialNetwork(centres, spread, FloatDense(solution[:-1].T, solution[-1]))


def rbf_seconds(settings: TrainSettings, inputs: int, classes: int) -> float:
    return 3e-7 * (settings.max_neurons or _NEURONS[-1]) ** 2 * (1 if settings.spread else 1 + len(_SPREADS))


def fit_rbf(
    inputs: Floats, examples: Examples, classes: int, settings: TrainSettings, progress: Progress
) -> RadialNetwork:
    limits = (settings.max_neurons,) if settings.max_neurons else _NEURONS
    spreads = (settings.spread,) if settings.spread else _SPREADS
    neurons, spread = limits[-1], spreads[len(spreads) // 2]
    held = examples.validation()
    if len(limits) * len(spreads) > 1 and held.any():
        known, unseen = examples.take(~held), examples.take(held)
        losses = {}
        for done, limit in enumerate(limits, 1):
            centres = class_centres(inputs[~held], known.classes, limit, settings.seed)
            for trial in spreads:
                scores = _solve(inputs[~held], known, classes, centres, trial).scores(inputs[held])
                misses = scores.argmax(axis=1) != unseen.classes
                squares = ((scores - unseen.targets(classes)) ** 2).sum(axis=1)
                losses[limit, trial] = np.average(misses + squares, weights=unseen.weights)
            progress(done / (len(limits) + 1))
        neurons, spread = min(losses, key=losses.__getitem__)
    centres = class_centres(inputs, examples.classes, neurons, settings.seed)
    return _solve(inputs, examples, classes, centres, spread)
