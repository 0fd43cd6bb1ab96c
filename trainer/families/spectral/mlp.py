"""The multilayer perceptron: tansig or logsig hidden layers, and linear outputs."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from ballpass.codegen.errors import InputError
from ballpass.codegen.graph.graph import GraphBuilder
from ballpass.codegen.operators.base import Floats, Integers
from ballpass.codegen.operators.network.affine import Dense
from ballpass.codegen.operators.network.lookup import Lookup
from ballpass.trainer.families.onnx_writer import OnnxWriter
from ballpass.trainer.families.spectral.examples import FEWEST_OF_A_CLASS, Examples
from ballpass.trainer.families.spectral.levenberg import minimise
from ballpass.trainer.families.spectral.network import INPUT_SCALE, SCORE_SCALE, Network
from ballpass.trainer.progress import Progress
from ballpass.trainer.settings import Activation, TrainSettings

_MOST_WEIGHTS = 50_000
_LARGEST_JACOBIAN = 50_000_000
_EPOCHS = 60
_STEP_BUDGET = 1.5e9  # multiplications for one step's curvature; a large network trains on fewer windows
_FEWEST_RESIDUALS = 800
_REACH = {"tansig": 4, "logsig": 8}  # beyond this the function is flat, to the precision of its table
_HIDDEN_SCALE = 2**-12


def _activate(kind: Activation, values: Floats) -> Floats:
    return np.tanh(values) if kind == "tansig" else (1 + np.tanh(values / 2)) / 2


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
    def layers(self) -> list[Floats]:
        shapes = [(after, before + 1) for before, after in pairwise(self.sizes)]
        parts = np.split(self.vector, np.cumsum([rows * columns for rows, columns in shapes])[:-1])
        return [part.reshape(shape) for part, shape in zip(parts, shapes, strict=True)]

    def describe(self) -> str:
        return f"MLP {'-'.join(map(str, self.sizes))}, {self.activation}, {self.method}"

    def _signals(self, inputs: Floats) -> list[Floats]:
        signals, layers = [inputs], self.layers
        for layer in layers:
            sums = signals[-1] @ layer[:, :-1].T + layer[:, -1]
            signals.append(sums if layer is layers[-1] else _activate(self.activation, sums))
        return signals

    def scores(self, inputs: Floats) -> Floats:
        return self._signals(inputs)[-1]

    def jacobian(self, inputs: Floats) -> Floats:
        """(windows, outputs, parameters)"""
        count, outputs = len(inputs), self.sizes[-1]
        slopes: Floats = np.broadcast_to(np.eye(outputs), (count, outputs, outputs))
        blocks = []
        for layer, signal in zip(self.layers[::-1], self._signals(inputs)[-2::-1], strict=True):
            with_bias = np.hstack([signal, np.ones((count, 1))])
            blocks.append((slopes[..., None] * with_bias[:, None, None]).reshape(count, outputs, -1))
            derivative = 1 - signal**2 if self.activation == "tansig" else signal * (1 - signal)
            slopes = (slopes @ layer[:, :-1]) * derivative[:, None]
        return np.concatenate(blocks[::-1], axis=2)

    def write(self, writer: OnnxWriter, inputs: str) -> str:
        *hidden, last = self.layers
        for layer in hidden:
            sums = writer.dense(inputs, layer[:, :-1], layer[:, -1])
            inputs = writer.add("Tanh" if self.activation == "tansig" else "Sigmoid", sums)
        return writer.dense(inputs, last[:, :-1], last[:, -1])

    def add_to(self, builder: GraphBuilder) -> None:
        def add_dense(name: str, layer: Floats, input_scale: float, output_scale: float) -> float:
            source = builder.tensors[builder.last]
            dense, scale = Dense.quantise(
                layer[:, :-1], layer[:, -1], source, input_scale, output_scale, -32768, 32767, weight_bits=16
            )
            builder.add(name, dense)
            return float(scale)

        *hidden, last = self.layers
        reach, input_scale = _REACH[self.activation], INPUT_SCALE
        for number, layer in enumerate(hidden, 1):
            scale = add_dense(f"hidden{number}", layer, input_scale, reach / 2**12)
            table = Lookup.quantise(
                lambda sums: _activate(self.activation, sums), (-reach, reach - scale), scale, _HIDDEN_SCALE
            )
            builder.add(f"{self.activation}{number}", table)
            input_scale = _HIDDEN_SCALE
        add_dense("scores", last, input_scale, SCORE_SCALE)


def layer_sizes(settings: TrainSettings, inputs: int, classes: int) -> tuple[int, ...]:
    sizes = (inputs, *(settings.hidden or ((5, 4) if settings.type == 1 else (9, 6))), classes)
    most = min(_MOST_WEIGHTS, _LARGEST_JACOBIAN // (FEWEST_OF_A_CLASS * classes**2))
    if (weights := sum((before + 1) * after for before, after in pairwise(sizes))) > most:
        raise InputError(
            f"These hidden layers have {weights:,} weights, and Levenberg-Marquardt training takes at most "
            f"{most:,} for {classes} classes. Choose smaller ones, such as --hidden 9,6."
        )
    return sizes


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
        *_, best = path
    method = "Levenberg-Marquardt" + (" with Bayesian regularisation" if bayesian else "")
    return Perceptron(sizes, activation, best, method)
