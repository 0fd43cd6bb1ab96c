"""Writing a float network in standard ONNX operators, one node at a time."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import onnx
from numpy.typing import ArrayLike
from onnx import TensorProto, helper, numpy_helper

from ballpass.codegen.importing.layers import (
    Activation,
    FloatConv,
    FloatDense,
    FloatMaxPool,
    FloatPool,
    FloatReshape,
    Layer,
)

_OPSET, _IR_VERSION = 17, 8


class OnnxWriter:
    def __init__(self, source: str, width: int) -> None:
        self.source = helper.make_tensor_value_info(source, TensorProto.FLOAT, ["batch", width])
        self.nodes: list[onnx.NodeProto] = []
        self.constants: list[TensorProto] = []

    def add(self, operator: str, *inputs: str | ArrayLike, **attributes: Any) -> str:
        """Each input is a tensor's name, or float values. Returns the name of the output."""
        names = [item if isinstance(item, str) else self._constant(item, np.float32) for item in inputs]
        name = f"{operator.lower()}_{len(self.nodes)}"
        self.nodes.append(helper.make_node(operator, names, [name], name, **attributes))
        return name

    def layers(self, values: str, layers: Sequence[Layer]) -> str:
        """Takes and gives a row for each window."""
        flat, planar = True, False  # ONNX slides over (channels, rows, columns), and the layers interleave
        for layer in (*layers, None):
            if not isinstance(layer, Activation) and planar != isinstance(layer, FloatConv | FloatPool):
                planar = not planar
                values = self.add("Transpose", values, perm=[0, 3, 1, 2] if planar else [0, 2, 3, 1])
            if not flat and isinstance(layer, FloatDense | None):
                values, flat = self.add("Flatten", values), True
            if layer:
                values, flat = self._layer(values, layer), flat and not isinstance(layer, FloatReshape)
        return values

    def _layer(self, values: str, layer: Layer) -> str:
        match layer:
            case FloatDense():
                return self.add("Gemm", values, layer.weights, layer.bias, transB=1)
            case Activation():
                return self.add(layer.name.title(), values)
            case FloatReshape():
                return self._reshape(values, (0, *layer.shape))
            case FloatConv():
                weights = layer.weights.transpose(0, 3, 1, 2)
                sliding = {"strides": layer.stride, "pads": layer.padding, "group": layer.groups}
                return self.add("Conv", values, weights, layer.bias, **sliding)
            case FloatPool(size, stride, padding) if not any(padding):
                kind = "MaxPool" if isinstance(layer, FloatMaxPool) else "AveragePool"
                return self.add(kind, values, kernel_shape=size, strides=stride)
        raise TypeError(f"no family has the layer {layer}")

    def distances(self, values: str, centres: ArrayLike, widths: ArrayLike = 1.0) -> str:
        """For each row of `centres`, the sum of `((values - centre) / width) ** 2`."""
        offsets = self.add("Sub", self._reshape(values, (0, 1, -1)), centres)
        return self.add("ReduceSumSquare", self.add("Div", offsets, widths), axes=[2], keepdims=0)

    def gaussians(self, values: str, centres: ArrayLike, widths: ArrayLike) -> str:
        return self.add("Exp", self.add("Mul", self.distances(values, centres, widths), -0.5))

    def finish(self, values: str, classes: int) -> onnx.ModelProto:
        nodes = [*self.nodes, helper.make_node("Identity", [values], ["scores"], "scores")]
        scores = helper.make_tensor_value_info("scores", TensorProto.FLOAT, ["batch", classes])
        graph = helper.make_graph(nodes, "ballpass", [self.source], [scores], self.constants)
        return helper.make_model(
            graph, ir_version=_IR_VERSION, opset_imports=[helper.make_opsetid("", _OPSET)]
        )

    def _reshape(self, values: str, shape: tuple[int, ...]) -> str:
        return self.add("Reshape", values, self._constant(shape, np.int64))

    def _constant(self, values: ArrayLike, kind: type[np.generic]) -> str:
        name = f"constant_{len(self.constants)}"
        self.constants.append(numpy_helper.from_array(np.asarray(values).astype(kind), name))
        return name
