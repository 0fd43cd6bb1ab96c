"""Answering `unknown` for a window that is far from all that was trained on.

A network is sure of something however strange its input, so the guard stands apart from it. The lines
alone would not do: noise of the right loudness has the same envelope spectrum as a healthy bearing.
"""

import numpy as np

from ballpass.codegen.graph import SAMPLES, GraphBuilder
from ballpass.codegen.operators.base import Floats, Integers
from ballpass.codegen.operators.distance import AllAbove
from ballpass.codegen.operators.familiarity import Colour, Either
from ballpass.trainer.families.spectral.network import (
    INPUT_SCALE,
    class_centres,
    integer_distances,
    squared_distances,
)

_CENTRES = 24
_COVERED = 0.998  # of the training windows
_MARGIN = 1.3
# The least reach, in tens of decibels. A new bearing with a known fault can lie this far from the old ones.
_LEAST_REACH = {"inputs": 2.0, "colour": 0.3}


def add_guard(builder: GraphBuilder, inputs: Floats, samples: Integers, classes: Integers, seed: int) -> str:
    """Reads the stage `inputs`, whose values for `samples` are given. Returns the name of the flag."""
    colour = Colour.for_window(builder.window)
    builder.add("colour", colour, SAMPLES)
    for stage, values in (("colour", colour.evaluate(samples) * INPUT_SCALE), ("inputs", inputs)):
        centres = class_centres(values, classes, max(_CENTRES, 2 * len(np.unique(classes))), seed)
        farthest = np.sqrt(np.quantile(squared_distances(values, centres).min(axis=1), _COVERED))
        reach = max(_MARGIN * farthest, _LEAST_REACH[stage]) / INPUT_SCALE
        builder.add(f"{stage}_distances", integer_distances(centres), stage)
        builder.add(f"strange_{stage}", AllAbove(np.full(len(centres), round(reach**2))))
    builder.add("strange", Either(), "strange_colour", "strange_inputs")
    return builder.last
