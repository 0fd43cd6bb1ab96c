"""From a trained float network to the integer graph."""

import math

import numpy as np
import torch
from numpy.typing import NDArray

from ballpass.codegen.graph import SAMPLES, Graph, GraphBuilder
from ballpass.codegen.operators.affine import Conv, Dense
from ballpass.codegen.operators.base import Floats, Reshape
from ballpass.codegen.operators.distance import WeightedDistance
from ballpass.codegen.operators.lookup import Lookup
from ballpass.codegen.operators.pooling import MaxPool, SumPool
from ballpass.codegen.operators.sensor import SensorCheck
from ballpass.codegen.operators.standardise import Standardise
from ballpass.trainer.families.waveform.architecture import COUNTS_PER_DEVIATION
from ballpass.trainer.families.waveform.guard import add_guard
from ballpass.trainer.families.waveform.network import DenseClassifier, FuzzyClassifier, Network

_CALIBRATION_WINDOWS = 512
_UNCLIPPED_SHARE = 0.9999  # of a convolution's outputs
_INT16_PEAK = 32767
_DENSE_HEADROOM = 2
_SCORES_PER_LOGIT = 256
_FAINTEST_FIRING = 22  # the squared distance at which a firing strength rounds to zero in 15 bits


def quantise(network: Network, windows: NDArray[np.int16]) -> tuple[Graph, tuple[str, ...]]:
    """Calibrates on `windows`. Also gives any notes on the guard."""
    architecture = network.architecture
    builder = GraphBuilder(architecture.window)
    builder.add("sensor", SensorCheck.for_window(architecture.window))
    builder.add("standardise", Standardise.quantise(architecture.input_shape, COUNTS_PER_DEVIATION), SAMPLES)
    guards = {"sensor_fault": "sensor"}
    notes: tuple[str, ...] = ()
    chosen = np.linspace(0, len(windows) - 1, min(len(windows), _CALIBRATION_WINDOWS)).astype(int)
    calibration = torch.from_numpy(windows[chosen].astype(np.float32))
    features = network.features(calibration)
    scale = np.full(architecture.features, 1 / COUNTS_PER_DEVIATION)
    if network.convolutions:
        notes = add_guard(builder, windows)
        guards["unknown"] = builder.last
        scale = _add_fusion(builder, network, _add_convolutions(builder, network, calibration), features)
    if isinstance(network.classifier, FuzzyClassifier):
        _add_fuzzy(builder, network.classifier, scale)
    else:
        _add_dense(builder, network.classifier, scale, features)
    return builder.build(None, None, **guards), notes


def _add_convolutions(builder: GraphBuilder, network: Network, calibration: torch.Tensor) -> Floats:
    maps, source, pools = network.image(calibration), "standardise", 0
    scale: Floats = np.array([1 / COUNTS_PER_DEVIATION])
    for number, layer in enumerate(network.convolutions, 1):
        maps = layer(maps)
        peaks = np.quantile(maps.transpose(0, 1).flatten(1).numpy(), _UNCLIPPED_SHARE, axis=1)
        # A channel that is all but dead must not get so fine a scale that its bias overflows.
        peaks = np.maximum(peaks, peaks.max() / 256 + 1e-6)
        across_channels = layer is network.convolutions[-1] and network.architecture.fusion in ("cap", "cmp")
        conv, scale = Conv.quantise(
            layer.weights.numpy(),
            layer.bias.numpy(),
            builder.tensors[source],
            scale,
            float(peaks.max() / 255) if across_channels else peaks / 255,
            low=0,
            high=255,
            padding=layer.shape.padding,
        )
        builder.add(f"conv{number}", conv, source)
        if layer.shape.pooled:
            pools += 1
            builder.add(f"pool{pools}", MaxPool((2, 2), (2, 2)))
        source = builder.last
    return np.broadcast_to(scale, conv.channels)


def _add_fusion(builder: GraphBuilder, network: Network, scale: Floats, features: torch.Tensor) -> Floats:
    fusion = network.architecture.fusion
    rows, columns, channels = network.architecture.map_shape
    if fusion in ("none", "mapping"):
        scale = np.tile(scale, rows * columns)
    if network.mapping:
        weights, bias = network.mapping.weights.numpy(), network.mapping.bias.numpy()
        wanted = _DENSE_HEADROOM * features.abs().amax(dim=0).numpy().astype(np.float64) / _INT16_PEAK
        source = builder.tensors[builder.last]
        layer, scale = Dense.quantise(weights, bias, source, scale, wanted, -_INT16_PEAK, _INT16_PEAK)
        builder.add("fusion", layer)
    elif fusion != "none":
        size = (rows, columns)
        if fusion in ("cap", "cmp"):
            builder.add("channels", Reshape((rows * columns, channels, 1)))
            size, scale = (1, channels), np.full(rows * columns, scale[0])
        if fusion in ("gmp", "cmp"):
            builder.add("fusion", MaxPool(size, (1, 1)))
        else:
            builder.add("fusion", SumPool(size, (1, 1)))
            scale = scale / math.prod(size)
    return scale


def _add_fuzzy(builder: GraphBuilder, fuzzy: FuzzyClassifier, scale: Floats) -> None:
    centres, widths = (values.numpy().astype(np.float64) for values in fuzzy.memberships())
    rules, distance_scale = WeightedDistance.quantise(centres, widths, builder.tensors[builder.last], scale)
    builder.add("rules", rules)
    firing = builder.add(
        "firing",
        Lookup.quantise(lambda d: np.exp(-d / 2), (0, _FAINTEST_FIRING), distance_scale, 1 / _INT16_PEAK),
    )
    weights, bias = (values.numpy() for values in fuzzy.consequents())
    scores, _ = Dense.quantise(
        weights, bias, firing, 1 / _INT16_PEAK, 1 / _SCORES_PER_LOGIT, -_INT16_PEAK, _INT16_PEAK, 16
    )
    builder.add("scores", scores)


def _add_dense(builder: GraphBuilder, dense: DenseClassifier, scale: Floats, values: torch.Tensor) -> None:
    for number, layer in enumerate(dense.layers, 1):
        values = layer(values).relu()
        last = layer is dense.layers[-1]
        wanted = 1 / _SCORES_PER_LOGIT if last else _DENSE_HEADROOM * float(values.max()) / _INT16_PEAK
        operator, scale = Dense.quantise(
            layer.weights.numpy(),
            layer.bias.numpy(),
            builder.tensors[builder.last],
            scale,
            wanted,
            low=-_INT16_PEAK if last else 0,
            high=_INT16_PEAK,
        )
        builder.add("scores" if last else f"dense{number}", operator)
