"""What the three kinds of network have in common."""

from abc import ABC, abstractmethod
from typing import Any

import numpy as np

from ballpass.codegen.graph.graph import GraphBuilder
from ballpass.codegen.importing.quantiser import FixedScales
from ballpass.codegen.operators.base import Floats, Integers
from ballpass.codegen.operators.network.distance import WeightedDistance
from ballpass.codegen.operators.signal.lines import FEATURE_BITS
from ballpass.trainer.families.onnx_writer import OnnxWriter

CENTI_DB_PER_UNIT = 1000  # a float network's inputs are in tens of decibels
INPUT_SCALE = 2**FEATURE_BITS / CENTI_DB_PER_UNIT  # the float value of one count of an integer input
SCALES = FixedScales(scores=2**-12)  # so a certain class scores about 4096


class Network(ABC):
    @property
    @abstractmethod
    def parameters(self) -> int: ...

    @abstractmethod
    def describe(self) -> str: ...

    @abstractmethod
    def scores(self, inputs: Floats) -> Floats: ...

    @abstractmethod
    def write(self, writer: OnnxWriter, inputs: str) -> str:
        """Returns the name of the scores."""

    @abstractmethod
    def add_to(self, builder: GraphBuilder) -> None:
        """Adds integer stages that read the builder's last, and end in `scores`."""

    def facts(self) -> dict[str, Any]:
        return {}


def squared_distances(inputs: Floats, centres: Floats) -> Floats:
    products = inputs @ centres.T
    return ((inputs**2).sum(axis=1, keepdims=True) - 2 * products + (centres**2).sum(axis=1)).clip(min=0)


def integer_distances(centres: Floats) -> WeightedDistance:
    """One count of its output is INPUT_SCALE squared."""
    return WeightedDistance(np.rint(centres / INPUT_SCALE).astype(np.int16))


def class_centres(inputs: Floats, classes: Integers, count: int, seed: int) -> Floats:
    """Up to `count` k-means centres, found for each class apart so that a rare class gets its share."""
    from sklearn.cluster import KMeans

    present = np.unique(classes)
    groups = [classes == label for label in present] if count >= len(present) else [classes >= 0]
    shares = np.diff(np.arange(len(groups) + 1) * count // len(groups))
    centres = []
    for group, share in zip(groups, shares, strict=True):
        clusters = min(share, len(np.unique(inputs[group], axis=0)))
        centres.append(KMeans(clusters, n_init=1, random_state=seed).fit(inputs[group]).cluster_centers_)
    return np.vstack(centres)
