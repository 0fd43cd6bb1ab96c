"""The small network that weighs the lines."""

from __future__ import annotations

import copy
import warnings
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
from scipy import linalg

from ballpass.codegen.importing.layers import RELU, FloatDense, FloatMaxPool, FloatReshape, Layer, perceptron
from ballpass.codegen.importing.quantiser import FixedScales
from ballpass.codegen.operators.base import Floats
from ballpass.trainer.bearings import PARTS
from ballpass.trainer.families.physics.examples import CONTRAST_DB, Examples
from ballpass.trainer.families.physics.front_end import FrontEnd
from ballpass.trainer.simulator import LABELS

if TYPE_CHECKING:
    from sklearn.neural_network import MLPClassifier

SCALES = FixedScales(scores=1 / 256, hidden=1 / 512, weight_bits=8)  # scores are log odds
_FEATURE_UNIT = 1 / 1000  # the network's inputs are in tens of decibels
_VETO_GAIN = 4  # in each of the first and last layers: 1.6 in log odds for each decibel


@dataclass(frozen=True)
class Classifier:
    """The trained part of the network."""

    estimator: MLPClassifier
    centre: Floats

    @classmethod
    def fit(
        cls, examples: Examples, hidden: tuple[int, ...], epochs: int, decay: float, seed: int
    ) -> Classifier:
        from sklearn.neural_network import MLPClassifier  # slow to import, and options are refused first

        estimator = MLPClassifier(
            hidden, alpha=decay, warm_start=True, n_iter_no_change=2**30, random_state=seed
        )
        classifier = cls(estimator, examples.features.mean(axis=0))
        return classifier._refined(examples, epochs, 3e-3)._refined(examples, max(1, epochs // 4), 3e-4)

    def adapted(self, examples: Examples) -> Classifier:
        return self._refined(examples, 8, 5e-4)

    def _refined(self, examples: Examples, epochs: int, rate: float) -> Classifier:
        from sklearn.exceptions import ConvergenceWarning

        # One blank example keeps an output for a part that this geometry never lets be recognised.
        inputs = np.pad((examples.features - self.centre) * _FEATURE_UNIT, ((0, len(LABELS)), (0, 0)))
        classes = np.r_[examples.classes, np.arange(len(LABELS))]
        estimator = copy.deepcopy(self.estimator)
        estimator.set_params(max_iter=epochs, learning_rate_init=rate, batch_size=min(256, len(inputs)))
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", ConvergenceWarning)  # the number of epochs is the schedule
            estimator.fit(inputs.astype(np.float32), classes)
        return Classifier(estimator, self.centre)

    def layers(self, front_end: FrontEnd, margin: float, classes: int) -> list[Layer]:
        weights = [matrix.T.astype(np.float64) for matrix in self.estimator.coefs_]
        biases = [bias.astype(np.float64) for bias in self.estimator.intercepts_]
        weights[0] *= _FEATURE_UNIT
        biases[0] -= weights[0] @ self.centre
        biases[-1][0] += margin
        for part in PARTS:
            for contrast in front_end.contrasts(part):
                _add_veto(weights, biases, LABELS.index(part), contrast)
        grouping: list[Layer] = []
        if classes < len(LABELS):
            # Two rows of three, whose maxima are the healthy score and the best part's.
            weights[-1], biases[-1] = weights[-1][[0, 0, 0, 1, 2, 3]], biases[-1][[0, 0, 0, 1, 2, 3]]
            grouping = [FloatReshape((2, 3, 1)), FloatMaxPool((1, 3), (1, 3)), FloatReshape((2,))]
        return [*perceptron(list(map(FloatDense, weights, biases)), RELU), *grouping]


def _add_veto(weights: list[Floats], biases: list[Floats], label: int, contrast: Floats) -> None:
    """One more unit in each hidden layer lowers a part's score where its lines are only a rattle's.

    Rattles are too varied for training to be relied on for this.
    """
    shortfall = np.pad(-contrast, (0, weights[0].shape[1] - len(contrast))) * _FEATURE_UNIT * _VETO_GAIN
    weights[0] = np.vstack([weights[0], shortfall])
    biases[0] = np.append(biases[0], 100 * CONTRAST_DB * _FEATURE_UNIT * _VETO_GAIN)
    for layer in range(1, len(weights) - 1):
        weights[layer], biases[layer] = linalg.block_diag(weights[layer], 1), np.append(biases[layer], 0)
    weights[-1] = np.pad(weights[-1], ((0, 0), (0, 1)))
    weights[-1][label, -1] = -_VETO_GAIN
