"""The float network in standard ONNX operators."""

import onnx

from ballpass.trainer.families.onnx_writer import OnnxWriter
from ballpass.trainer.families.waveform.network import (
    INPUT_RANGE,
    SMALLEST_DEVIATION,
    FuzzyClassifier,
    Network,
)


def export(network: Network, classes: int) -> onnx.ModelProto:
    """It takes `samples`, (batch, window) in any unit, and gives `scores` before the softmax."""
    writer = OnnxWriter("samples", network.architecture.window)
    centred = writer.add("Sub", "samples", writer.add("ReduceMean", "samples", axes=[1]))
    power = writer.add("ReduceMean", writer.add("Mul", centred, centred), axes=[1])
    deviation = writer.add("Max", writer.add("Sqrt", power), SMALLEST_DEVIATION)
    values = writer.add("Clip", writer.add("Div", centred, deviation), *INPUT_RANGE)
    if network.convolutions:
        values = _fuse(writer, network, _convolve(writer, network, values))

    if isinstance(network.classifier, FuzzyClassifier):
        distances = writer.distances(values, *network.classifier.memberships())
        firing = writer.add("Exp", writer.add("Mul", distances, -0.5))
        values = writer.dense(firing, *network.classifier.consequents())
    else:
        for layer in network.classifier.layers:
            values = writer.dense(values, layer.weights, layer.bias)
            if layer is not network.classifier.layers[-1]:
                values = writer.add("Relu", values)
    return writer.finish(values, classes)


def _convolve(writer: OnnxWriter, network: Network, values: str) -> str:
    maps = writer.reshape(values, (-1, 1, *network.architecture.input_shape[:2]))
    for layer in network.convolutions:
        weights = layer.weights.permute(0, 3, 1, 2)
        maps = writer.add("Relu", writer.add("Conv", maps, weights, layer.bias, pads=layer.shape.padding))
        if layer.shape.pooled:
            maps = writer.add("MaxPool", maps, kernel_shape=[2, 2], strides=[2, 2])
    return maps


def _fuse(writer: OnnxWriter, network: Network, maps: str) -> str:
    fusion = network.architecture.fusion
    if fusion in ("none", "mapping"):
        values = writer.add("Flatten", writer.add("Transpose", maps, perm=[0, 2, 3, 1]))
        return (
            writer.dense(values, network.mapping.weights, network.mapping.bias) if network.mapping else values
        )
    reduction = "ReduceMean" if fusion in ("gap", "cap") else "ReduceMax"
    return writer.add(
        "Flatten", writer.add(reduction, maps, axes=[2, 3] if fusion in ("gap", "gmp") else [1])
    )
