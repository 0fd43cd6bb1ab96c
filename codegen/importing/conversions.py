"""What each supported ONNX operator does to the signal."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from ballpass.codegen.importing.layers import (
    Activation,
    FloatAveragePool,
    FloatConv,
    FloatDense,
    FloatMaxPool,
    Scale,
)
from ballpass.codegen.importing.signal import LARGEST_TENSOR, Signal
from ballpass.codegen.operators.base import Floats, require
from ballpass.codegen.operators.network.sliding import Padding, Pair


@dataclass(frozen=True)
class Call:
    """One node, with the values of those of its inputs that do not depend on the signal."""

    operator: str
    constants: Sequence[Any]  # None for the signal, and for an input that is left out
    attributes: Mapping[str, Any]

    def get(self, position: int, attribute: str = "", default: Any = None) -> Any:
        """Later versions of several operators take as an input what earlier ones took as an attribute."""
        if position < len(self.constants) and self.constants[position] is not None:
            return self.constants[position]
        return self.attributes.get(attribute, default)

    def floats(self, position: int, default: float | None = None) -> Floats:
        values = np.asarray(self.get(position, default=default), np.float32)
        require(np.isfinite(values).all(), "a weight is not a finite number")
        return values

    def pair(self, attribute: str) -> Pair:
        rows, columns = (1, 1, *self.attributes.get(attribute, ()))[-2:]
        return rows, columns


class _ZeroPad(FloatConv):
    """Padding alone. A convolution that follows takes it over."""


def _padding(call: Call, shape: Sequence[int], size: Pair) -> Padding:
    mode = call.attributes.get("auto_pad", b"NOTSET")
    if not mode.startswith(b"SAME"):
        pads = call.attributes.get("pads", (0, 0))
        top, left, bottom, right = pads if len(pads) == 4 else (0, pads[0], 0, pads[1])
        require(0 <= min(pads) <= max(pads) <= LARGEST_TENSOR, "its padding is out of range")
        return top, left, bottom, right
    rows, columns = (
        max(0, (math.ceil(length / stride) - 1) * stride + taps - length)
        for length, stride, taps in zip(shape[:2], call.pair("strides"), size, strict=True)
    )
    top, left = ((total + (mode == b"SAME_LOWER")) // 2 for total in (rows, columns))
    return top, left, rows - top, columns - left


def _conv(signal: Signal, call: Call) -> None:
    shape, given = signal.as_feature_map(), call.floats(1)
    taps = np.moveaxis(given.reshape(*given.shape[:2], -1, given.shape[-1]), 1, -1)
    apart = call.pair("dilations")
    size = ((taps.shape[1] - 1) * apart[0] + 1, (taps.shape[2] - 1) * apart[1] + 1)
    require(taps.size * math.prod(apart) <= LARGEST_TENSOR, "its dilated kernel is too large")
    weights = np.zeros((len(taps), *size, taps.shape[3]), np.float32)
    weights[:, :: apart[0], :: apart[1]] = taps
    padding = _padding(call, shape, size)
    if signal.layers and isinstance(before := signal.layers[-1], _ZeroPad):
        top, left, bottom, right = before.padding
        signal.layers.pop()
        signal.held = (shape[0] - top - bottom, shape[1] - left - right, shape[2])
        padding = (padding[0] + top, padding[1] + left, padding[2] + bottom, padding[3] + right)
    bias = np.broadcast_to(call.floats(2, 0), len(weights))
    signal.slide(FloatConv(weights, bias, call.pair("strides"), padding, call.attributes.get("group", 1)))


def _pad(signal: Signal, call: Call) -> None:
    mode = call.attributes.get("mode", b"constant").decode()
    require(mode == "constant" and not np.any(call.get(2, "value", 0)), f"its {mode} padding is not zeros")
    pads = np.zeros((2, len(signal.shape)), int)
    pads[:, call.get(3, default=slice(None))] = np.reshape(call.get(1, "pads"), (2, -1))
    require(pads.min() >= 0 and not pads[:, :2].any(), "it crops, or pads other axes than the signal's")
    if pads.any():
        channels = signal.as_feature_map()[2]
        top, left, bottom, right = pads[:, -2:].ravel().tolist()
        ones = np.ones((channels, 1, 1, 1), np.float32)
        signal.slide(_ZeroPad(ones, 0 * ones.ravel(), (1, 1), (top, left, bottom, right), channels))


def _pool(signal: Signal, call: Call) -> None:
    shape, size, stride = signal.as_feature_map(), call.pair("kernel_shape"), call.pair("strides")
    require(call.pair("dilations") == (1, 1), "its pool is dilated")
    require(min(*size, *stride) > 0, "its pool has no size or no stride")
    padding, ends, shares = _padding(call, shape, size), [], []
    for axis in (0, 1):
        length, before, after = shape[axis], padding[axis], padding[axis + 2]
        spare = stride[axis] - 1 if call.attributes.get("ceil_mode") else 0
        starts = np.arange(-before, min(length, length + after + spare - size[axis] + 1), stride[axis])
        require(len(starts), f"a {size} pool does not fit in {shape[:2]}")
        ends.append(max(0, int(starts[-1]) + size[axis] - length))
        first, last = (-before, length + after) if call.attributes.get("count_include_pad") else (0, length)
        shares.append((np.minimum(starts + size[axis], last) - np.maximum(starts, first)) / size[axis])
    padding = (padding[0], padding[1], ends[0], ends[1])
    signal.slide((FloatMaxPool if call.operator == "MaxPool" else FloatAveragePool)(size, stride, padding))
    counted = np.outer(*shares)[:, :, None].astype(np.float32)
    if call.operator == "AveragePool" and (counted < 1).any():
        signal.append(Scale.compact(1 / counted, 0 * counted))


def _reduce(signal: Signal, call: Call) -> None:
    before, rank = signal.shape, len(signal.shape)
    listed = range(2, rank) if call.operator.startswith("Global") else call.get(1, "axes", range(rank))
    axes = sorted({int(axis) % rank for axis in listed})
    kind = FloatMaxPool if "Max" in call.operator else FloatAveragePool
    require(signal.batch == 1 or 0 not in axes, "it mixes the windows of a batch")
    require(axes == list(range(axes[0], axes[-1] + 1)), "the axes that it pools are not neighbours")
    reduced = math.prod(before[axis] for axis in axes)
    if reduced > 1 and axes[0] >= 2 and rank <= 4 and before[0] == signal.batch:
        rows, columns, _ = signal.as_feature_map()
        signal.slide(kind((rows if rank - 2 in axes else 1, columns if rank - 1 in axes else 1), (1, 1)))
    elif reduced > 1:
        signal.arrange(
            reduced, math.prod(before[axes[-1] + 1 :]), math.prod(before[: axes[0]]) // signal.batch
        )
        signal.append(kind((reduced, 1), (1, 1)))
    kept = call.attributes.get("keepdims", 1)
    signal.shape = tuple(
        1 if axis in axes else n for axis, n in enumerate(before) if kept or axis not in axes
    )


def _dense(signal: Signal, call: Call) -> None:
    require(call.constants[0] is None and not call.attributes.get("transA"), "the signal is not on its left")
    weights = call.floats(1) * np.float32(call.attributes.get("alpha", 1))
    require(weights.ndim == 2, "its weights are not a matrix")
    weights = weights if call.attributes.get("transB") else weights.T
    bias = np.broadcast_to(
        call.floats(2, 0).ravel() * np.float32(call.attributes.get("beta", 1)), len(weights)
    )
    if signal.shape[-1] == signal.size:
        signal.append(FloatDense(signal.in_memory_order(weights), bias))
    else:  # the same layer on each row of a matrix
        signal.separate_channels()
        signal.view((1, signal.size // signal.shape[-1], signal.shape[-1]))
        signal.append(FloatConv(weights[:, None, None, :], bias))
    signal.shape, signal.interleaved = (*signal.shape[:-1], len(weights)), 1


def _batch_normalisation(signal: Signal, call: Call) -> None:
    require(not call.attributes.get("training_mode"), "it was exported in training mode; call eval() first")
    weight, bias, mean, variance = (
        call.floats(n).reshape(-1, *[1] * (len(signal.shape) - 2)) for n in (1, 2, 3, 4)
    )
    gain = weight / np.sqrt(variance + np.float32(call.attributes.get("epsilon", 1e-5)))
    signal.scale(gain, bias - mean * gain)


def _arithmetic(signal: Signal, call: Call) -> None:
    """With a constant, as in a dense layer's bias or a fixed normalisation of the input."""
    on_left = call.constants[0] is None
    constant = call.floats(1 if on_left else 0)
    signal.reshape(np.broadcast_shapes(signal.shape, constant.shape))
    if call.operator == "Add":
        signal.scale(np.float32(1), constant)
    elif call.operator == "Sub":
        signal.scale(np.float32(1 if on_left else -1), -constant if on_left else constant)
    else:
        require(
            call.operator == "Mul" or (on_left and constant.all()), "it divides by the signal, or by zero"
        )
        signal.scale(constant if call.operator == "Mul" else 1 / constant, np.float32(0))


def _reshape(signal: Signal, call: Call) -> None:
    shape = signal.shape
    outline = np.broadcast_to(False, shape)  # NumPy knows the rules, and this has no values to move
    if call.operator == "Reshape":
        shape = outline.reshape([int(length) or shape[axis] for axis, length in enumerate(call.get(1))]).shape
    elif call.operator == "Flatten":
        shape = outline.reshape(math.prod(shape[: call.attributes.get("axis", 1)]), -1).shape
    else:
        listed = call.get(1, "axes")
        axes = None if listed is None else tuple(np.ravel(listed).tolist())
        shape = (
            outline.squeeze(axes) if call.operator == "Squeeze" else np.expand_dims(outline, axes or ())
        ).shape
    signal.reshape(shape)


def _softmax(signal: Signal, call: Call) -> None:
    """It keeps the order of the scores, so firmware has no need of it."""
    require(signal.shape[call.attributes.get("axis", -1)] == signal.size, "it is not over all the scores")
    signal.separate_channels()
    signal.finished = True


def _activation(name: Literal["relu", "tanh", "sigmoid"]) -> Callable[[Signal, Call], None]:
    return lambda signal, call: signal.append(Activation(name))


def _unchanged(signal: Signal, call: Call) -> None:
    require(
        not (call.operator == "Dropout" and call.get(2)),
        "it was exported in training mode; call eval() first",
    )
    require(call.attributes.get("to", 1) in (1, 11), "it casts the signal to another type than float")


CONVERSIONS: dict[str, Callable[[Signal, Call], None]] = {
    "Conv": _conv,
    "Pad": _pad,
    "BatchNormalization": _batch_normalisation,
    "Relu": _activation("relu"),
    "Tanh": _activation("tanh"),
    "Sigmoid": _activation("sigmoid"),
    **dict.fromkeys(("MaxPool", "AveragePool"), _pool),
    **dict.fromkeys(("GlobalMaxPool", "GlobalAveragePool", "ReduceMax", "ReduceMean"), _reduce),
    **dict.fromkeys(("Reshape", "Flatten", "Squeeze", "Unsqueeze"), _reshape),
    **dict.fromkeys(("Gemm", "MatMul"), _dense),
    **dict.fromkeys(("Add", "Sub", "Mul", "Div"), _arithmetic),
    **dict.fromkeys(("Softmax", "LogSoftmax"), _softmax),
    **dict.fromkeys(("Identity", "Dropout", "Cast"), _unchanged),
}
