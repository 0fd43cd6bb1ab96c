"""Answering `unknown` for a window that is far from all that was trained on.

A network is sure of something however strange its input, so the guard stands apart from it. The lines
alone would not do: noise of the right loudness has the same envelope spectrum as a healthy bearing.
"""

import numpy as np

from ballpass.codegen.graph.graph import GraphBuilder
from ballpass.codegen.operators.base import Floats, Integers
from ballpass.codegen.operators.checks.novelty import FarFromTraining
from ballpass.codegen.operators.network.distance import WeightedDistance
from ballpass.trainer.families.spectral.network import (
    INPUT_SCALE,
    class_centres,
    integer_distances,
    squared_distances,
)
from ballpass.trainer.families.spectral.training_set import TrainingSet

_CENTRES = 24
_COVERED = 0.998  # of the training windows
_MARGIN = 1.3
# The least reach, in tens of decibels. A new bearing with a known fault can lie this far from the old ones.
_LEAST_INPUT_REACH = 2.0
_LEAST_SHAPE_REACH = 0.5
_WHITE_REACH = 0.15  # white noise stays within 0.1; the reach shrinks if the training data is nearly as white
_LEAST_DRIFT = 3500  # centi-decibels, as is the margin
_DRIFT_MARGIN = 600


def add_guard(builder: GraphBuilder, training_set: TrainingSet, seed: int) -> None:
    """The last stage is the flag `unfamiliar`."""
    classes, shapes = training_set.examples.classes, training_set.shapes * INPUT_SCALE
    centres, shape_reach = _clusters(shapes, classes, _LEAST_SHAPE_REACH, seed)
    builder.add("shape_distances", integer_distances(centres), "spectral_shape")
    whitest = np.quantile(np.linalg.norm(shapes, axis=1), 1 - _COVERED)

    # In plain decibels, without the weights that the inputs carry for the network.
    weights, values = training_set.inputs.weights, training_set.values
    if training_set.recorded is not None:
        values, classes = np.vstack([values, training_set.recorded]), np.tile(classes, 2)
    centres, reach = _clusters(values / weights, classes, _LEAST_INPUT_REACH, seed)
    distances, scale = WeightedDistance.quantise(
        centres * weights, reach * weights, builder.tensors["inputs"], INPUT_SCALE
    )
    builder.add("input_distances", distances, "inputs")
    guard = FarFromTraining(
        input_limit=round(1 / scale),
        shape_limit=round((shape_reach / INPUT_SCALE) ** 2),
        white_limit=round((min(_WHITE_REACH, whitest / _MARGIN) / INPUT_SCALE) ** 2),
        drift_limit=max(_LEAST_DRIFT, int(training_set.drifts.max()) + _DRIFT_MARGIN),
    )
    builder.add(
        "unfamiliar", guard, "input_distances", "shape_distances", "spectral_shape", "spectrum", "floor"
    )


def _clusters(values: Floats, classes: Integers, least_reach: float, seed: int) -> tuple[Floats, float]:
    """Centres, and the distance from the nearest of them up to which a value is familiar."""
    centres = class_centres(values, classes, max(_CENTRES, 2 * len(np.unique(classes))), seed)
    farthest = np.sqrt(np.quantile(squared_distances(values, centres).min(axis=1), _COVERED))
    return centres, max(_MARGIN * farthest, least_reach)
