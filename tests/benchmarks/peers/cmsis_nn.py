"""CMSIS-NN in int8, quantised as TensorFlow Lite does it, from the same float layers as ballpass."""

import math
from dataclasses import dataclass, field

import numpy as np

from ballpass.codegen.importing.calibration import calibrate
from ballpass.codegen.importing.folding import fold, input_shapes
from ballpass.codegen.importing.layers import (
    RELU,
    Activation,
    FloatAffine,
    FloatConv,
    FloatDense,
    FloatMaxPool,
    FloatReshape,
)

from .images import Peer, render
from .sources import cmsis_nn_folder


@dataclass
class Step:
    kind: str
    layer: object
    source: tuple[int, ...]
    output: tuple[int, ...]
    input_zero: int
    output_zero: int
    arrays: dict = field(default_factory=dict)


def cmsis_nn(layers, samples, counts_per_unit, hand_tuned=False):
    """As its manual says: a wrapper function for each layer, at -Ofast.

    Hand-tuned: its matrix kernel called on overlapping windows with no im2col, pooling written out for
    the shape, and link-time optimisation.
    """
    inputs = (samples / counts_per_unit).astype(np.float32)
    layers = fold(layers, inputs.shape[1:])
    shapes, statistics = input_shapes(layers, inputs.shape[1:]), calibrate(layers, inputs, 1.0)
    input_scale = scale = float(np.abs(inputs).max()) / 127
    zero, steps = 0, []
    for index, layer in enumerate(layers):
        if layer == RELU or isinstance(layer, FloatReshape):
            continue
        step = Step(_kind(layer), layer, shapes[index], shapes[index + 1], zero, zero)
        if isinstance(layer, FloatAffine):
            relu = layers[index + 1 : index + 2] == [RELU]
            output_scale = float(statistics[index + 1 + relu].peak.max()) / (255 if relu else 127)
            step.arrays, step.output_zero = _affine(layer, step.kind, scale, output_scale), -128 * relu
            scale = output_scale
        elif isinstance(layer, Activation):  # CMSIS-NN has no int8 tanh; a table is the quickest stand-in
            step.arrays = {
                "table": np.rint(127 * layer((np.arange(-128, 128) - zero) * scale)).astype(np.int8)
            }
            scale, step.output_zero = 1 / 127, 0
        zero = step.output_zero
        steps.append(step)
    sizes = [math.prod(step.output) for step in steps[:-1]]
    source = render(
        "cmsis_nn.c.j2",
        steps=steps,
        hand_tuned=hand_tuned,
        buffers=[max(sizes[side::2], default=1) for side in (0, 1)],
        scratch=max(_scratch(step, hand_tuned) for step in steps),
    )
    folder = cmsis_nn_folder()
    flags = (
        "-Ofast",
        f"-I{folder / 'Include'}",
        *(["-flto", "-DCMSIS_NN_USE_SINGLE_ROUNDING"] if hand_tuned else []),
    )
    library = tuple(sorted(path for pattern in _SOURCES for path in folder.glob(f"Source/{pattern}")))
    gain = 1 / (counts_per_unit * input_scale)
    return Peer(source, "int8_t", gain, "int8_t", math.prod(shapes[-1]), scale, zero, library, flags)


_SOURCES = (
    "Convolution*/arm_convolve*_s8*.c",
    "Convolution*/arm_depthwise*_s8*.c",
    "Convolution*/arm_nn*_s8*.c",
    "FullyConnected*/*_s8.c",
    "Pooling*/*_s8.c",
    "NNSupport*/arm_nn_depthwise*_s8.c",
    "NNSupport*/arm_nn_mat*_s8.c",
    "NNSupport*/arm_nn_vec_mat_mult_t_s8.c",
    "NNSupport*/*with_offset.c",
)


def _kind(layer):
    if isinstance(layer, FloatConv):
        assert layer.groups == 1 or layer.weights.shape[3] == 1, "this CMSIS-NN has no other groups"
        return "conv" if layer.groups == 1 else "depthwise"
    return {FloatDense: "dense", Activation: "table", FloatMaxPool: "max"}.get(type(layer), "average")


def _affine(layer, kind, input_scale, output_scale):
    rows = layer.weights.reshape(len(layer.weights), -1).astype(np.float64)
    peaks = np.full(len(rows), np.abs(rows).max()) if kind == "dense" else np.abs(rows).max(axis=1)
    steps = peaks.clip(min=1e-9) / 127
    fractions, shifts = np.frexp(steps * input_scale / output_scale)
    weights = np.rint(rows / steps[:, None]).astype(np.int8)
    return {
        "weights": weights.T if kind == "depthwise" else weights,
        "bias": np.rint(layer.bias / (steps * input_scale)).clip(-(2**30), 2**30).astype(np.int32),
        "multipliers": (fractions * 2**31).astype(np.int32),
        "shifts": shifts.clip(min=-31).astype(np.int32),
    }


def _scratch(step, hand_tuned):
    """At least what the step's `get_buffer_size` function asks for on any core."""
    if step.kind in ("conv", "depthwise"):
        _, rows, columns, _ = step.layer.weights.shape
        if hand_tuned and step.kind == "conv":
            return ((step.output[1] - 1) * step.layer.stride[1] + columns) * rows * step.source[2] + 16
        return (
            4 * rows * columns * (max(step.source[2], 124) if step.kind == "depthwise" else step.source[2])
            + 32
        )
    return 4 * step.output[-1]
