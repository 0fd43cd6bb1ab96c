"""The integer graph of an imported network, in the narrowest weights that keep its answers."""

import logging
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from ballpass.codegen.graph.graph import SAMPLES, Graph, GraphBuilder
from ballpass.codegen.importing.calibration import run_layers
from ballpass.codegen.importing.folding import scale_as_layers
from ballpass.codegen.importing.layers import FloatAffine, Layer, Scale
from ballpass.codegen.importing.quantiser import SAFE, Precision, add_layers, affordable_bits
from ballpass.codegen.operators.base import Floats, Integers
from ballpass.codegen.operators.checks.sensor import SensorCheck

WEIGHT_BITS = (8, 10, 12, 14)
# Few windows lie near a boundary, so counting changed answers would be luck. Errors are magnified first.
_MAGNIFICATION = 4
_TOLERATED_SHARE = 0.002
_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class _Trial:
    graph: Graph
    weight_bits: int
    errors: Floats  # of each score
    at_risk: float  # the share of answers that the magnified errors change


def quantise_network(
    layers: Sequence[Layer],
    samples: Integers,
    counts_per_unit: float,
    progress: Callable[[float], None] = lambda share: None,
    weight_bits: int | None = None,
    headroom: float = SAFE.headroom,
) -> tuple[Graph, int]:
    """The graph, with its sensor check, and the bits of its weights. `samples` are int16 windows."""
    expected = run_layers(layers, samples / np.float32(counts_per_unit)).reshape(len(samples), -1)
    trials: list[_Trial] = []
    for bits in (weight_bits,) if weight_bits else WEIGHT_BITS:
        progress((len(trials) + 1) / (len(WEIGHT_BITS) + 1))
        builder = GraphBuilder(samples.shape[1])
        builder.add("sensor", SensorCheck.for_window(builder.window))
        precision = Precision(weight_bits=bits, headroom=headroom)
        chain = [*_narrowing(layers, samples, counts_per_unit, bits), *layers]
        scale = add_layers(
            builder, chain, samples, 1 / counts_per_unit, precision, scores=True, source=SAMPLES
        )
        errors = builder.run(samples).reshape(expected.shape) * scale - expected
        at_risk = _changed(expected, errors * _MAGNIFICATION)
        trials.append(_Trial(builder.build(sensor_fault="sensor"), bits, errors, at_risk))
        if at_risk <= _TOLERATED_SHARE:
            break
    best = min(trials, key=lambda trial: (trial.at_risk, trial.errors.std()))
    if (changed := _changed(expected, best.errors)) > _TOLERATED_SHARE:
        _log.warning("Rounding changes the answer for %.1f%% of the calibration windows.", 100 * changed)
    return best.graph, best.weight_bits


def _narrowing(layers: Sequence[Layer], samples: Integers, counts_per_unit: float, bits: int) -> list[Layer]:
    """Layers that change nothing but the input's width, where a long first sum has no room for 16 bits."""
    if affordable_bits(next(layer for layer in layers if isinstance(layer, FloatAffine)), bits) >= 14:
        return []
    one, mean = np.ones(1, np.float32), np.full(1, samples.mean() / counts_per_unit, np.float32)
    return [*scale_as_layers(Scale(one, -mean), samples.shape[1:]), Scale(one, mean)]


def _changed(scores: Floats, errors: Floats) -> float:
    return float(np.mean((scores + errors).argmax(axis=1) != scores.argmax(axis=1)))
