"""The multilayer perceptron: tansig or logsig hidden layers, and linear outputs."""

from collections import deque
from dataclasses import dataclass
from itertools import accumulate, pairwise

import numpy as np

from ballpass.codegen.graph.graph import GraphBuilder
from ballpass.codegen.importing.layers import Activation as Function
from ballpass.codegen.importing.layers import FloatDense, Layer, perceptron
from ballpass.codegen.importing.quantiser import add_scores
from ballpass.codegen.operators.base import Floats, Integers
from ballpass.trainer.families.onnx_writer import OnnxWriter
from ballpass.trainer.families.spectral.examples import FEWEST_OF_A_CLASS, Examples
from ballpass.trainer.families.spectral.levenberg import minimise
from ballpass.trainer.families.spectral.network import INPUT_SCALE, SCALES, Network
from ballpass.trainer.progress import Progress
from ballpass.trainer.settings import Activation, TrainSettings, check_weights, count_weights

_MOST_WEIGHTS = 50_000
_LARGEST_JACOBIAN = 50_000_000
_EPOCHS = 60
_STEP_BUDGET = 1.5e9  # multiplications for one step's curvature; a large network trains on fewer windows
_FEWEST_RESIDUALS = 800
_FUNCTIONS = {"tansig": Function("tanh"), "logsig": Function("sigmoid")}


@dataclass(frozen=True)
class Perceptron(Network):
    sizes: tuple[int, ...]
    activation: Activation
    vector: Floats  # each layer's weights, a row for each neuron, with its bias last
    method: str = ""

    @property
    def parameters(self) -> int:
        return len(self.vector)

    @property
    def dense(self) -> list[FloatDense]:
        shapes = [(after, before + 1) for before, after in pairwise(self.sizes)]
        parts = np.split(self.vector, np.cumsum([rows * columns for rows, columns in shapes])[:-1])
        return [
            FloatDense(matrix[:, :-1], matrix[:, -1]) for matrix in map(np.ndarray.reshape, parts, shapes)
        ]

    @property
    def layers(self) -> list[Layer]:
        return perceptron(self.dense, _FUNCTIONS[self.activation])

    def describe(self) -> str:
        return f"MLP {'-'.join(map(str, self.sizes))}, {self.activation}, {self.method}"

    def _signals(self, inputs: Floats) -> list[Floats]:
        """The inputs, and then each layer's activations."""
        values = list(accumulate(self.layers, lambda signal, layer: layer(signal), initial=inputs))
        return [*values[::2], values[-1]]

    def scores(self, inputs: Floats) -> Floats:
        return self._signals(inputs)[-1]

    def jacobian(self, inputs: Floats) -> Floats:
        """(windows, outputs, parameters)"""
        count, outputs = len(inputs), self.sizes[-1]
        slopes: Floats = np.broadcast_to(np.eye(outputs), (count, outputs, outputs))
        blocks = []
        for layer, signal in zip(self.dense[::-1], self._signals(inputs)[-2::-1], strict=True):
            with_bias = np.hstack([signal, np.ones((count, 1))])
            blocks.append((slopes[..., None] * with_bias[:, None, None]).reshape(count, outputs, -1))
            derivative = 1 - signal**2 if self.activation == "tansig" else signal * (1 - signal)
            slopes = (slopes @ layer.weights) * derivative[:, None]
        return np.concatenate(blocks[::-1], axis=2)

    def write(self, writer: OnnxWriter, inputs: str) -> str:
        return writer.layers(inputs, self.layers)

    def add_to(self, builder: GraphBuilder) -> None:
        add_scores(builder, self.layers, INPUT_SCALE, SCALES)


def layer_sizes(settings: TrainSettings, inputs: int, classes: int) -> tuple[int, ...]:
    sizes = (inputs, *(settings.hidden or ((5, 4) if settings.type == 1 else (9, 6))), classes)
    most = min(_MOST_WEIGHTS, _LARGEST_JACOBIAN // (FEWEST_OF_A_CLASS * classes**2))
    check_weights(sizes, most, f"--model mlp with {classes} classes")
    return sizes


def mlp_seconds(settings: TrainSettings, inputs: int, classes: int) -> float:
    residuals = max(_FEWEST_RESIDUALS, FEWEST_OF_A_CLASS * classes**2)
    epoch = 0.02 + 1e-7 * residuals * count_weights(layer_sizes(settings, inputs, classes))
    return epoch * (settings.epochs or _EPOCHS)


def fit_mlp(
    inputs: Floats, examples: Examples, classes: int, settings: TrainSettings, progress: Progress
) -> Perceptron:
    sizes, activation = layer_sizes(settings, inputs.shape[1], classes), settings.activation or "tansig"
    bayesian = settings.bayesian is not False
    random = np.random.default_rng(settings.seed)
    gain = 1 if activation == "tansig" else 3
    start = np.concatenate(
        [
            random.normal(0, gain / np.sqrt(before + 1), (before + 1) * after)
            for before, after in pairwise(sizes)
        ]
    )
    # Without regularisation, only stopping at the best validation error keeps it from overfitting.
    aside = np.zeros(len(inputs), bool) if bayesian else examples.validation()
    rows, held = np.flatnonzero(~aside), np.flatnonzero(aside)
    most = max(_FEWEST_RESIDUALS, int(_STEP_BUDGET / len(start) ** 2)) // classes
    rows = rows[examples.take(rows).spread_over_classes(most)]
    targets, roots = examples.targets(classes), np.ones((len(inputs), 1))
    for part in (rows, held):
        roots[part, 0] = np.sqrt(examples.take(part).weights)

    def residuals(vector: Floats, chosen: Integers = rows) -> Floats:
        errors = Perceptron(sizes, activation, vector).scores(inputs[chosen]) - targets[chosen]
        return (errors * roots[chosen]).ravel()

    def jacobian(vector: Floats) -> Floats:
        slopes = Perceptron(sizes, activation, vector).jacobian(inputs[rows])
        slopes *= roots[rows, None]
        return slopes.reshape(-1, len(vector))

    path = minimise(start, residuals, jacobian, settings.epochs or _EPOCHS, bayesian, progress)
    if len(held):
        best = min(path, key=lambda vector: np.square(residuals(vector, held)).sum())
    else:
        (best,) = deque(path, maxlen=1)
    method = "Levenberg-Marquardt" + (" with Bayesian regularisation" if bayesian else "")
    return Perceptron(sizes, activation, best, method)
