"""The float network in standard ONNX operators."""

import onnx

from ballpass.codegen.importing.layers import FloatReshape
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
        image = FloatReshape(network.architecture.input_shape)
        values = writer.layers(values, [image, *network.extractor_layers()])
    if network.mapping:
        values = writer.layers(values, [network.mapping.frozen()])
    if isinstance(classifier := network.classifier, FuzzyClassifier):
        values = writer.layers(
            writer.gaussians(values, *classifier.memberships()), [classifier.consequents()]
        )
    else:
        values = writer.layers(values, classifier.frozen())
    return writer.finish(values, classes)
