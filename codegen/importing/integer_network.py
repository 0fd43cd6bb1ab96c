"""The integer graph of an imported network, in the narrowest numbers that keep its answers."""

import logging
import math
from bisect import bisect_left
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cache
from typing import Any

import numpy as np

from ballpass.codegen.graph.graph import SAMPLES, Graph, GraphBuilder
from ballpass.codegen.importing.branches import routes
from ballpass.codegen.importing.calibration import Statistics, calibrate, run_layers
from ballpass.codegen.importing.folding import fold, input_shapes, scale_as_layers
from ballpass.codegen.importing.layers import (
    Activation,
    Curve,
    FloatAffine,
    FloatAveragePool,
    FloatConcat,
    FloatConv,
    FloatDense,
    FloatProduct,
    FloatStandardise,
    FloatSum,
    Layer,
    Scale,
    limits,
)
from ballpass.codegen.importing.quantiser import SAFE, Precision, add_calibrated, affordable_bits
from ballpass.codegen.operators.base import Floats, Integers
from ballpass.codegen.operators.checks.sensor import SensorCheck

WEIGHT_BITS = (8, 10, 12, 14)
# Few windows lie near a boundary, so counting changed answers would be luck. Errors are magnified first.
_MAGNIFICATIONS = (-6, -4, -2, 2, 4, 6)
_TOLERATED_SHARE = 0.005
_TOLERATED_SHARE_WITH_BYTES = 0.008  # unmagnified, about the _NOTICED_SHARE
_TOLERATED_ERROR = 0.03  # of the scores' spread, for data that has no window near a boundary
_NEARLY = 1.25  # times the least share, where no trial reaches the tolerated one
_NOTICED_SHARE = 0.002
_TIGHT_HEADROOM = 2.0
_FEW_WEIGHTS = 256  # in a layer, which then costs next to no flash to widen
_BYTE_PRODUCTS = 16  # that a value must take part in, to repay a core that has to widen it
_WIDE = (FloatAveragePool, FloatConcat, FloatProduct, Activation)  # they give 16 bits, even of bytes
_TABLE_VALUES = 256  # that repay a table with an entry for every input
_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class _Option(Precision):
    centred: bool = False  # the input first loses its mean, and with it some of its width


@dataclass(frozen=True)
class _Trial:
    graph: Graph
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
    """The graph, with its sensor check, and the bits of its widest weights. `samples` are int16 windows."""
    inputs, window = samples / np.float32(counts_per_unit), samples.shape[1:]
    expected = run_layers(layers, inputs).reshape(len(samples), -1)
    standardises = any(isinstance(layer, FloatStandardise) for layer in layers)

    @cache
    def prepared(centred: bool) -> tuple[list[Layer], list[Statistics]]:
        folded = fold([*_centring(inputs) * centred, *layers], window)
        return folded, calibrate(folded, inputs, SAFE.quantile)

    def option(bits: int, headroom: float, large_in_bytes: bool = False) -> _Option:
        first = next(layer for layer in layers if isinstance(layer, FloatAffine))
        room = affordable_bits(first, 8 if large_in_bytes and _is_large(first) else bits)
        centred = room < 14 and not standardises
        in_bytes = tuple(_large(prepared(centred)[0])) if large_in_bytes else ()
        return _Option(
            weight_bits=bits, headroom=headroom, tuned=True, byte_weights=in_bytes, centred=centred
        )

    @cache
    def attempt(precision: _Option) -> _Trial:
        progress(1 - 0.7 ** attempt.cache_info().misses)  # how many trials it takes is not known
        builder = GraphBuilder(samples.shape[1])
        builder.add("sensor", SensorCheck.for_window(builder.window))
        folded, statistics = prepared(precision.centred)
        scale = add_calibrated(builder, SAMPLES, folded, statistics, 1 / counts_per_unit, precision, True)
        errors = builder.run(samples).reshape(expected.shape) * scale - expected
        at_risk = np.mean([_changed(expected, errors * factor) for factor in _MAGNIFICATIONS])
        return _Trial(builder.build(sensor_fault="sensor"), errors, float(at_risk))

    def keeps_scores(precision: _Option) -> bool:
        spread = (expected - expected.mean(axis=0)).std()
        trial = attempt(precision)
        return (
            trial.at_risk <= _TOLERATED_SHARE_WITH_BYTES and trial.errors.std() <= _TOLERATED_ERROR * spread
        )

    def keeps_answers(precision: _Option) -> bool:
        return attempt(precision).at_risk <= tolerated

    if weight_bits:
        options = [option(weight_bits, headroom)]
    else:
        # Wider small layers, and then less headroom, cost nothing. Wider large layers double the flash.
        tight = min(headroom, _TIGHT_HEADROOM)
        options = [
            option(*free, large_in_bytes=True) for free in ((10, headroom), (12, headroom), (12, tight))
        ]
        options += [option(bits, room) for room in (headroom, tight) for bits in WEIGHT_BITS[1:]]
    tolerated = _TOLERATED_SHARE
    if not any(map(keeps_answers, options)):
        tolerated = _NEARLY * min(attempt(each).at_risk for each in options)
    precision = next(filter(keeps_answers, options))
    folded, _ = prepared(precision.centred)
    if not (precision.byte_weights or weight_bits):
        precision = _most(precision, "byte_weights", _large(folded), keeps_answers)
    precision = _most(precision, "narrow_outputs", _narrowable(folded, window, precision), keeps_scores)
    best = attempt(precision)
    if (changed := _changed(expected, best.errors)) > _NOTICED_SHARE:
        _log.warning("Rounding changes the answer for %.1f%% of the calibration windows.", 100 * changed)
    weighted = (layer for layer in folded if isinstance(layer, FloatConv | FloatDense))
    return best.graph, max(map(precision.bits_of, weighted))


def _most(
    precision: _Option, choice: str, candidates: Sequence[Layer], passes: Callable[[_Option], bool]
) -> _Option:
    """With as many of the first candidates as pass."""
    changes: list[dict[str, Any]] = [{choice: tuple(candidates[:n])} for n in range(len(candidates) + 1)]
    options = [replace(precision, **change) for change in changes]
    return options[bisect_left(options, True, lo=1, key=lambda option: not passes(option)) - 1]


def _is_large(layer: FloatAffine) -> bool:
    return not isinstance(layer, FloatSum) and layer.weights.size > _FEW_WEIGHTS


def _large(layers: Sequence[Layer]) -> list[FloatAffine]:
    """The largest first."""
    large = [layer for layer in layers if isinstance(layer, FloatAffine) and _is_large(layer)]
    return sorted(large, key=lambda layer: -layer.weights.size)


def _narrowable(layers: Sequence[Layer], window: tuple[int, ...], precision: Precision) -> list[Layer]:
    """The layers whose readers are faster on narrow values. Later ones come first, as they lose less."""
    shapes, tables, products = input_shapes(layers, window), [], []

    def multiplies_bytes(reader: Layer) -> bool:
        if not isinstance(reader, FloatConv) or precision.bits_of(reader) > 8:
            return False
        reads = len(reader.weights) * math.prod(reader.size) / math.prod(reader.stride)
        return reader.groups == 1 and min(reads, reader.weights[0].size) >= _BYTE_PRODUCTS

    for index, layer in enumerate(layers[:-1], 1):
        onward = list(routes(layers[index + bool(limits(layers[index])) :]))
        if not isinstance(layer, FloatAffine) or not all(onward):
            continue
        if all(isinstance(route[-1], Activation) for route in onward):
            level_off = not any(isinstance(route[-1], Curve) for route in onward)
            tables += [layer] * (level_off and math.prod(shapes[index]) >= _TABLE_VALUES)
        elif not any(isinstance(step, _WIDE) for route in onward for step in route):
            readers = [route[-1] for route in onward]
            # The others, such as a projection shortcut, take bytes as fast as they take 16 bits.
            products += [layer] * any(map(multiplies_bytes, readers))
    return [*tables[::-1], *products[::-1]]


def _centring(inputs: Floats) -> list[Layer]:
    """Layers that change nothing but the input's width, where a long first sum has no room for 16 bits."""
    one, mean = np.ones(1, np.float32), np.full(1, inputs.mean(dtype=np.float64), np.float32)
    return [*scale_as_layers(Scale(one, -mean), inputs.shape[1:]), Scale(one, mean)]


def _changed(scores: Floats, errors: Floats) -> float:
    return float(np.mean((scores + errors).argmax(axis=1) != scores.argmax(axis=1)))
