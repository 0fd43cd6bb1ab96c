"""Telling whether a waveform is like those that a network was trained on."""

from dataclasses import dataclass

import numpy as np

from ballpass.codegen.operators.base import FLAG, Floats, Integers, Operator, Tensor, require

# How far back the two samples of each step lie. Lags of 1, 4, 5, 7 and 12 all come from whole words of four
# samples and one shifted copy of them.
STEPS = ((0, 1), (0, 4), (0, 5), (1, 8), (0, 12))
HISTORY = 12
RATIOS = len(STEPS) + 2
HIGHEST_RATIO = 127
SHARE_SCALE, SIZE_SCALE = 360, 14  # white noise gives 72 for each step, and 99 for their size
MAGNITUDE_SCALE = 4  # noise gives 102, and impacts less
BLOCK = 16
LOW_PASS = (1, 2, 3, 4, 3, 2, 1)  # over 22 dB down above a fifth of the sample rate
LOW_SCALE, LOW_WEIGHT = 90, 2  # white noise gives 59
_MOST_COUNTED = 3072
_FEWEST_COUNTED = 336  # where cycles are short; fewer tell signals apart much less well
RADIUS = 256
_MOST_ELLIPSOIDS = 32  # a word has a bit for each
_HEAVIEST_ROW = 511  # of weights, so that the square of its sum fits 32 bits


@dataclass(frozen=True, eq=False)
class StepRatios(Operator, stored_as="StepRatios"):
    """A signature of the spectrum that costs no multiplication for a sample.

    It sums the size of each of the STEPS over `count` samples, after the first HISTORY. The output is the
    share of each sum but the first, which follows from the others, and their total against the summed
    magnitudes of the samples. The last output is the mean magnitude, which falls as impacts stand out.

    Steps cannot see a weak band beside a strong one, and so take filtered noise for a resonance. A machine
    always shakes at low frequencies too, so one output is the level of LOW_PASS, taken once in `low_step`.
    """

    count: int
    low_step: int = BLOCK

    @classmethod
    def for_window(cls, window: int, whole: bool = False) -> "StepRatios":
        # The vector-CFNN's budget of cycles leaves room for 9/16 of its samples.
        whole = whole or window - HISTORY < _FEWEST_COUNTED
        count = min(window - HISTORY if whole else max(window * 9 // 16, _FEWEST_COUNTED), _MOST_COUNTED)
        return cls(count // BLOCK * BLOCK or 4, 4 if whole else BLOCK)

    def output(self, source: Tensor) -> Tensor:
        require(source.dtype == np.int8, "it reads only signed 8-bit values")
        require(0 < self.count <= min(source.size - HISTORY, _MOST_COUNTED), "its samples do not fit")
        require(self.count % 4 == 0, "it takes four samples at a time")
        require(self.low_step in (4, BLOCK), f"it takes the low band once in 4 or {BLOCK} samples")
        return Tensor((RATIOS,), 0, HIGHEST_RATIO)

    def evaluate(self, values: Integers) -> Integers:
        signal = values.reshape(len(values), -1)[:, : HISTORY + self.count].astype(np.int16)
        back = [signal[:, HISTORY - lag :][:, : self.count] for lag in range(HISTORY + 1)]
        sums = np.stack([np.abs(back[near] - back[far]).sum(axis=1) for near, far in STEPS], axis=1)
        total, magnitude = sums.sum(axis=1, keepdims=True), np.abs(back[0]).sum(axis=1, keepdims=True)
        filtered = sum(tap * back[HISTORY - at][:, :: self.low_step] for at, tap in enumerate(LOW_PASS))
        low = LOW_WEIGHT * self.low_step * np.abs(filtered).sum(axis=1, keepdims=True)
        shares, size = SHARE_SCALE * sums[:, 1:] // (total + 1), SIZE_SCALE * total // (magnitude + 1)
        bass, mean = LOW_SCALE * low // (low + total + 1), MAGNITUDE_SCALE * magnitude // self.count
        return np.hstack([shares, size, bass, mean]).clip(max=HIGHEST_RATIO)


@dataclass(frozen=True, eq=False)
class OutsideEllipsoids(Operator, stored_as="OutsideEllipsoids"):
    """1 unless the ratios lie inside an ellipsoid that allows the class that scores highest.

    So a signal gets a class only if it is like the training windows that got that class. A point is inside
    if the weights take its offset from the centre to a length below RADIUS.
    """

    centres: Integers  # (ellipsoids, RATIOS)
    weights: Integers  # (ellipsoids, RATIOS, RATIOS), with zeros above the diagonal
    allowed: Integers  # (classes, ellipsoids): 1 where the ellipsoid allows the class

    @classmethod
    def quantise(cls, centres: Floats, matrices: Floats, allowed: Integers) -> "OutsideEllipsoids":
        """Each of the `matrices`, from the right, takes an offset from its centre into the unit ball."""
        # Turning the ball changes no length, and makes the matrix triangular.
        weights = RADIUS * np.linalg.qr(matrices.swapaxes(1, 2)[:, :, ::-1]).R[:, ::-1, ::-1]
        sizes = np.abs(weights)
        excess = np.maximum(sizes.max(axis=2) / 127, sizes.sum(axis=2) / (_HEAVIEST_ROW - RATIOS))
        weights = np.rint(weights / np.maximum(excess, 1)[:, :, None]).astype(np.int8)
        return cls(np.rint(centres).clip(0, HIGHEST_RATIO).astype(np.uint8), weights, allowed)

    def output(self, ratios: Tensor, scores: Tensor) -> Tensor:
        count = len(self.centres)
        require(ratios == Tensor((RATIOS,), 0, HIGHEST_RATIO), "it reads the ratios of steps")
        require(0 < count <= _MOST_ELLIPSOIDS, f"it takes 1 to {_MOST_ELLIPSOIDS} ellipsoids")
        shapes = (count, RATIOS), (count, RATIOS, RATIOS), (scores.size, count)
        require((self.centres.shape, self.weights.shape, self.allowed.shape) == shapes, "its shapes disagree")
        require(self.centres.min() >= 0 and self.centres.max() <= HIGHEST_RATIO, "a centre is out of range")
        require(not np.triu(self.weights, 1).any(), "its weights are not triangular")
        sizes = np.abs(self.weights.astype(np.int64))
        require(sizes.max() <= 127 and sizes.sum(axis=2).max() <= _HEAVIEST_ROW, "its sums could overflow")
        return FLAG

    def excess(self, ratios: Integers, scores: Integers) -> Integers:
        """Above zero by how far each window lies outside the nearest ellipsoid that allows its class."""
        offsets = ratios.astype(np.int64) - self.centres[:, None]
        lengths = np.sqrt(np.square(offsets @ self.weights.swapaxes(1, 2)).sum(axis=2).T).astype(np.int64)
        counts = self.allowed[scores.reshape(len(scores), -1).argmax(axis=1)] != 0
        return np.asarray(lengths.min(axis=1, where=counts, initial=RADIUS**2) + 1 - RADIUS)

    def evaluate(self, ratios: Integers, scores: Integers) -> Integers:
        return (self.excess(ratios, scores) > 0)[:, None].astype(np.uint8)
