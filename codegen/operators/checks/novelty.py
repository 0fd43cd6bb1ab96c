"""Judging an input by its distance from what was trained on."""

from dataclasses import dataclass, field

import numpy as np

from ballpass.codegen.operators.base import FLAG, INT32_MAX, Integers, Operator, Tensor, require
from ballpass.codegen.operators.signal.lines import FEATURE_BITS, FEATURE_LIMIT
from ballpass.codegen.operators.signal.polar import centi_db

LAGS = 4
_FRAMES = 512


@dataclass(frozen=True, eq=False)
class SpectralShape(Operator, stored_as="Colour"):
    """A rough shape of the raw spectrum, whatever the gain and offset. White noise gives zeros.

    At every `period`-th sample it measures the step to each of the next four. The output is the level of each
    lag's mean step, less the mean of those levels, in the counts of a feature.
    """

    period: int

    @classmethod
    def for_window(cls, window: int) -> "SpectralShape":
        # Odd, so that it does not lock to a tone at a simple fraction of the rate.
        return cls(max(LAGS + 1, window // _FRAMES | 1))

    def frames(self, window: int) -> int:
        return (window - LAGS - 1) // self.period + 1

    def output(self, samples: Tensor) -> Tensor:
        require(len(samples.shape) == 1 and samples.dtype == np.int16, "it reads one row of int16")
        require(self.period > LAGS and 0 < self.frames(samples.size) < 2**15, "its frames do not fit")
        return Tensor((LAGS,), -FEATURE_LIMIT, FEATURE_LIMIT)

    def evaluate(self, samples: Integers) -> Integers:
        starts = np.arange(self.frames(samples.shape[1])) * self.period
        frames = samples[:, starts + np.arange(LAGS + 1)[:, None]].astype(np.int32)
        steps = np.abs(frames[:, 1:] - frames[:, :1]).sum(axis=2)
        levels = centi_db(steps, np.zeros_like(steps))
        relative = levels - levels.sum(axis=1, keepdims=True) // LAGS
        return (relative >> FEATURE_BITS).clip(-FEATURE_LIMIT, FEATURE_LIMIT)


@dataclass(frozen=True, eq=False)
class FarFromTraining(Operator, stored_as="FarFromTraining"):
    """1 if the inputs or the spectral shape are far from every centre, if that shape is nearly white
    noise's, or if the level drifts within the window, which raises bin 1 far above the floor."""

    input_limit: int  # this and the next two are squared distances
    shape_limit: int = field(metadata={"stored_as": "colour_limit"})
    white_limit: int
    drift_limit: int = field(metadata={"stored_as": "swell_limit"})  # in centi-decibels

    def output(
        self,
        input_distances: Tensor,
        shape_distances: Tensor,
        spectral_shape: Tensor,
        levels: Tensor,
        floor: Tensor,
    ) -> Tensor:
        limits = (self.input_limit, self.shape_limit, self.white_limit, self.drift_limit)
        require(min(limits) >= 0 and max(limits) <= INT32_MAX, "a limit is out of range")
        require(max(input_distances.high, shape_distances.high) <= INT32_MAX, "a distance exceeds int32")
        require(
            spectral_shape.size * spectral_shape.peak**2 <= INT32_MAX,
            "the spectral shape's square could overflow",
        )
        require(
            levels.size > 1 and max(levels.peak, floor.peak) <= 2**15, "it reads a spectrum and its floor"
        )
        return FLAG

    def evaluate(
        self,
        input_distances: Integers,
        shape_distances: Integers,
        spectral_shape: Integers,
        levels: Integers,
        floor: Integers,
    ) -> Integers:
        reasons = [
            input_distances.min(axis=1) > self.input_limit,
            shape_distances.min(axis=1) > self.shape_limit,
            (spectral_shape.astype(np.int32) ** 2).sum(axis=1) < self.white_limit,
            drift(levels, floor) > self.drift_limit,
        ]
        return np.any(reasons, axis=0)[:, None].astype(np.uint8)


def drift(levels: Integers, floor: Integers) -> Integers:
    return levels[:, 1].astype(np.int32) - floor[:, 0]


@dataclass(frozen=True, eq=False)
class NearestOfEach(Operator, stored_as="NearestOfEach"):
    """For each run of distances, minus the least: a class's score is the nearness of its best neuron."""

    ends: Integers  # where each run stops

    def output(self, distances: Tensor) -> Tensor:
        require(np.diff(self.ends, prepend=0).min() > 0, "a class has no neuron")
        require(self.ends[-1] == distances.size and distances.low >= 0, "its runs do not cover the distances")
        return Tensor((len(self.ends),), -distances.high, 0)

    def evaluate(self, distances: Integers) -> Integers:
        starts = np.r_[0, self.ends[:-1]].astype(np.intp)
        return -np.minimum.reduceat(distances.astype(np.int64), starts, axis=1)
