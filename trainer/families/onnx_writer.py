"""Writing a float network in standard ONNX operators, one node at a time."""

from typing import Any

import numpy as np
import onnx
from numpy.typing import ArrayLike
from onnx import TensorProto, helper, numpy_helper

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

    def reshape(self, values: str, shape: tuple[int, ...]) -> str:
        return self.add("Reshape", values, self._constant(shape, np.int64))

    def dense(self, values: str, weights: ArrayLike, bias: ArrayLike) -> str:
        """`weights` is (outputs, inputs)."""
        return self.add("Gemm", values, weights, bias, transB=1)

    def distances(self, values: str, centres: ArrayLike, widths: ArrayLike = 1.0) -> str:
        """For each row of `centres`, the sum of `((values - centre) / width) ** 2`."""
        offsets = self.add("Sub", self.reshape(values, (0, 1, -1)), centres)
        return self.add("ReduceSumSquare", self.add("Div", offsets, widths), axes=[2], keepdims=0)

    def finish(self, values: str, classes: int) -> onnx.ModelProto:
        nodes = [*self.nodes, helper.make_node("Identity", [values], ["scores"], "scores")]
        scores = helper.make_tensor_value_info("scores", TensorProto.FLOAT, ["batch", classes])
        graph = helper.make_graph(nodes, "ballpass", [self.source], [scores], self.constants)
        return helper.make_model(
            graph, ir_version=_IR_VERSION, opset_imports=[helper.make_opsetid("", _OPSET)]
        )

    def _constant(self, values: ArrayLike, kind: type[np.generic]) -> str:
        name = f"constant_{len(self.constants)}"
        self.constants.append(numpy_helper.from_array(np.asarray(values).astype(kind), name))
        return name
