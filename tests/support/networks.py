"""Integer networks with random weights, scaled so that their activations use their whole range."""

import numpy as np

from ballpass.codegen.graph.graph import SAMPLES, GraphBuilder
from ballpass.codegen.operators.checks.likeness import OutsideEllipsoids, StepRatios
from ballpass.codegen.operators.checks.sensor import SensorCheck
from ballpass.codegen.operators.network.affine import Conv, Dense
from ballpass.codegen.operators.network.pooling import MaxPool, SumPool
from ballpass.codegen.operators.signal.standardise import Standardise
from ballpass.trainer.families.likeness import FEW_ELLIPSOIDS
from ballpass.trainer.families.waveform.rules import add_rules


def add_random_layer(
    builder, name, random, kind, shape, low=0, high=255, weight_bits=8, reads=None, **geometry
):
    reads = reads or builder.last
    source = builder.tensors[reads]
    weights = random.normal(size=shape) / np.sqrt(np.prod(shape[1:]))
    output_scale = random.uniform(0.4, 1.2, shape[0]) / high
    bias = random.normal(0.05, 0.1, shape[0])
    layer, _ = kind.quantise(
        weights, bias, source, 1 / source.peak, output_scale, low, high, weight_bits, **geometry
    )
    return builder.add(name, layer, reads)


def random_vector_cfnn(seed=0, padding="valid", shape=(32, 32), taps=9, channels=6, blocks=2):
    random = np.random.default_rng(seed)
    builder = GraphBuilder(shape[0] * shape[1])
    builder.add("sensor", SensorCheck.for_window(builder.window))
    tensor = builder.add("standardise", Standardise.quantise((*shape, 1)), SAMPLES)
    ratios = builder.add("step_ratios", StepRatios.for_window(builder.window))
    before, after = (taps - 1) // 2, taps // 2
    for block in range(1, blocks + 1):
        down = (before, 0, after, 0) if padding == "same" or (padding == "paper" and block == 1) else (0,) * 4
        across = (0, before, 0, after) if padding == "same" else (0,) * 4
        weights = (channels, taps, 1, tensor.shape[2])
        source = "standardise" if block == 1 else builder.last
        add_random_layer(builder, f"conv{2 * block - 1}", random, Conv, weights, padding=down, reads=source)
        add_random_layer(
            builder, f"conv{2 * block}", random, Conv, (channels, 1, taps, channels), padding=across
        )
        tensor = builder.add(f"pool{block}", MaxPool((2, 2), (2, 2)))
    tensor = builder.add("fusion", SumPool(tensor.shape[:2], (1, 1)))
    centres, widths = random.uniform(0, 0.5, (8, channels)), random.uniform(0.2, 1, (8, channels))
    add_rules(builder, centres, widths, 1 / tensor.high)
    add_random_layer(builder, "scores", random, Dense, (4, 8), -32768, 32767, 16)
    middles = random.integers(50, 100, (FEW_ELLIPSOIDS, ratios.size))
    shapes = random.normal(0, 0.02, (*middles.shape, ratios.size))
    guard = OutsideEllipsoids.quantise(middles, shapes, np.ones((4, FEW_ELLIPSOIDS), np.uint8))
    builder.add("unfamiliar", guard, "step_ratios", "scores")
    return builder.build("scores", sensor_fault="sensor", unknown="unfamiliar")
