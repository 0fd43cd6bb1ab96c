"""Models whose generated C has, between them, every kernel."""

import dataclasses
from functools import cache
from pathlib import Path

import numpy as np

from ballpass.codegen import load_model
from ballpass.codegen.graph.graph import SAMPLES, GraphBuilder
from ballpass.codegen.operators.base import Reshape
from ballpass.codegen.operators.network.affine import Conv, Dense
from ballpass.codegen.operators.network.pooling import MaxPool, SumPool
from ballpass.codegen.operators.older.whitening import Modulation, WhitenedEnvelope
from ballpass.codegen.operators.signal.standardise import Standardise
from support.firmware import model_of
from support.networks import add_random_layer

STORED = Path(__file__).parents[1] / "stored" / "format-1"
TRAINED = ["physics", "physics-baseline", "hybrid", "vector-cfnn", "envelope-mlp", "hilbert-rbf", "fft-som"]
FAMILIES = [
    *TRAINED,
    "imported",
    "branching",
    "ramp",
    "gated",
    "likeness-ann",
    "shape-mlp",
    "resonances-mlp",
    "bands-baseline",
    "any-bearing",
    "assorted",
]


def assorted_model():
    """What no stored model has: pooled samples, padding, groups, odd sizes and a label beyond ASCII."""
    random, envelope = np.random.default_rng(0), WhitenedEnvelope(301, 2, 8, pooling=3)
    builder = GraphBuilder(envelope.window)
    builder.add("envelope", envelope)
    builder.add("modulation", Modulation(512, 6))
    builder.add("wide", Standardise.quantise((envelope.window,), 2000, 16), SAMPLES)
    builder.add("image", Reshape((21, 22, 4)))
    geometry = {"stride": (2, 1), "padding": (1, 1, 2, 0), "groups": 2}
    add_random_layer(builder, "conv", random, Conv, (6, 3, 2, 2), 0, 255, **geometry)
    builder.add("largest", MaxPool((3, 2), (3, 4), (1, 0, 1, 1)))
    builder.add("inside", SumPool((2, 3), (1, 1), (1, 1, 0, 1), 3, inside_only=True))
    pooled = builder.add("mean", SumPool((2, 3), (2, 3), shift=2))
    add_random_layer(builder, "scores", random, Dense, (2, pooled.size), -128, 127)
    return dataclasses.replace(model_of(builder.build()), labels=("Außenring", "正常"))


@cache
def model_named(family):
    if family == "assorted":
        return assorted_model()
    return load_model(next(STORED.parent.glob(f"format-*/{family}.onnx")))
