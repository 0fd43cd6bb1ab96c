"""The small network that weighs the lines."""

from __future__ import annotations

import copy
import warnings
from dataclasses import dataclass

import numpy as np
import onnx
from sklearn.exceptions import ConvergenceWarning
from sklearn.neural_network import MLPClassifier

from ballpass.codegen.graph import GraphBuilder
from ballpass.codegen.operators.affine import Dense
from ballpass.codegen.operators.base import Floats, Integers
from ballpass.trainer.families.onnx_writer import OnnxWriter
from ballpass.trainer.families.physics.examples import Examples
from ballpass.trainer.families.physics.tuning import Tuning

SCORE_UNIT = 1 / 256  # of log odds, in one count of a score
_FEATURE_UNIT = 1 / 1000  # the network's inputs are in tens of decibels
_HIDDEN_UNIT = 1 / 512
_INT16 = (-32768, 32767)


@dataclass(frozen=True)
class Network:
    classifier: MLPClassifier
    centre: Floats
    doubt: float

    @classmethod
    def fit(
        cls, examples: Examples, hidden: tuple[int, ...], epochs: int, tuning: Tuning, seed: int
    ) -> Network:
        classifier = MLPClassifier(
            hidden,
            alpha=tuning.weight_decay,
            batch_size=256,
            warm_start=True,
            tol=0,
            n_iter_no_change=epochs,
            random_state=seed,
        )
        network = cls(classifier, examples.features.mean(axis=0), tuning.doubt)
        return network._refined(examples, epochs, 3e-3)._refined(examples, max(1, epochs // 4), 3e-4)

    def adapted(self, examples: Examples) -> Network:
        return self._refined(examples, 10, 5e-4)

    def _refined(self, examples: Examples, epochs: int, learning_rate: float) -> Network:
        classifier = copy.deepcopy(self.classifier).set_params(
            max_iter=epochs, learning_rate_init=learning_rate
        )
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", ConvergenceWarning)  # the number of epochs is the schedule
            classifier.fit(
                ((examples.features - self.centre) * _FEATURE_UNIT).astype(np.float32), examples.classes
            )
        return Network(classifier, self.centre, self.doubt)

    @property
    def layers(self) -> list[tuple[Floats, Floats]]:
        """Weights and biases that take the features as they are. All but the last are followed by a ReLU."""
        weights = [matrix.T.astype(np.float64) for matrix in self.classifier.coefs_]
        biases = [bias.astype(np.float64) for bias in self.classifier.intercepts_]
        weights[0] *= _FEATURE_UNIT
        biases[0] -= weights[0] @ self.centre
        if len(biases[-1]) == 1:  # two classes share one output: the second's log odds
            weights[-1], biases[-1] = np.pad(weights[-1], ((1, 0), (0, 0))), np.pad(biases[-1], (1, 0))
        biases[-1][0] += self.doubt
        return list(zip(weights, biases, strict=True))

    @property
    def parameters(self) -> int:
        return sum(weights.size + bias.size for weights, bias in self.layers)

    def scores(self, features: Integers) -> Floats:
        *hidden, (last_weights, last_bias) = self.layers
        values = features.astype(np.float64)
        for weights, bias in hidden:
            values = np.maximum(0, values @ weights.T + bias)
        return values @ last_weights.T + last_bias

    def add_stages(self, builder: GraphBuilder, source: str, name: str) -> None:
        scale: Floats | float = 1.0
        for number, (weights, bias) in enumerate(self.layers, 1):
            last = number == len(self.layers)
            unit, low = (SCORE_UNIT, _INT16[0]) if last else (_HIDDEN_UNIT, 0)
            layer, scale = Dense.quantise(weights, bias, builder.tensors[source], scale, unit, low, _INT16[1])
            builder.add(name if last else f"hidden_{number}", layer, source)
            source = builder.last

    def onnx(self) -> onnx.ModelProto:
        writer, values = OnnxWriter("features", len(self.centre)), "features"
        *hidden, last = self.layers
        for layer in hidden:
            values = writer.add("Relu", writer.dense(values, *layer))
        return writer.finish(writer.dense(values, *last), len(last[1]))
