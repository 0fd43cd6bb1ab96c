"""Telling whether a waveform is like those that a network was trained on."""

from dataclasses import dataclass

import numpy as np

from ballpass.codegen.operators.base import FLAG, Integers, Operator, Tensor, require

# How far back the two samples of each step lie. Lags of 1, 4, 5, 7 and 12 all come from whole words of four
# samples and one shifted copy of them.
STEPS = ((0, 1), (0, 4), (0, 5), (1, 8), (0, 12))
HISTORY = 12
RATIOS = len(STEPS) + 1
HIGHEST_RATIO = 127
SHARE_SCALE, SIZE_SCALE = 360, 14  # white noise gives 72 for each step, and 99 for their size
BLOCK = 16
LOW_PASS = (1, 2, 3, 4, 3, 2, 1)  # over 22 dB down above a fifth of the sample rate
LOW_SCALE, LOW_WEIGHT = 90, 32  # white noise gives 59
_MOST_COUNTED = 3072


@dataclass(frozen=True, eq=False)
class StepRatios(Operator, stored_as="StepRatios"):
    """A signature of the spectrum that costs no multiplication for a sample.

    It sums the size of each of the STEPS over `count` samples, after the first HISTORY. The output is the
    share of each sum but the first, which follows from the others, and their total against the summed
    magnitudes of the samples.

    Steps cannot see a weak band beside a strong one, and so take filtered noise for a resonance. A machine
    always shakes at low frequencies too, so the last output is the level of LOW_PASS, taken once in a BLOCK.
    """

    count: int

    @classmethod
    def for_window(cls, window: int, whole: bool = False) -> "StepRatios":
        # The vector-CFNN's budget of cycles leaves room for 9/16 of its samples. Short windows need more.
        sixteenths = 16 if whole else 9 if window >= 1024 else 11
        count = min(window * sixteenths // 16, window - HISTORY, _MOST_COUNTED)
        return cls(count // BLOCK * BLOCK or 4)

    def output(self, source: Tensor) -> Tensor:
        require(source.dtype == np.int8, "it reads only signed 8-bit values")
        require(0 < self.count <= min(source.size - HISTORY, _MOST_COUNTED), "its samples do not fit")
        require(self.count % 4 == 0, "it takes four samples at a time")
        return Tensor((RATIOS,), 0, HIGHEST_RATIO)

    def evaluate(self, values: Integers) -> Integers:
        signal = values.reshape(len(values), -1)[:, : HISTORY + self.count].astype(np.int16)
        back = [signal[:, HISTORY - lag :][:, : self.count] for lag in range(HISTORY + 1)]
        sums = np.stack([np.abs(back[near] - back[far]).sum(axis=1) for near, far in STEPS], axis=1)
        total, magnitude = sums.sum(axis=1, keepdims=True), np.abs(back[0]).sum(axis=1, keepdims=True)
        filtered = sum(tap * back[HISTORY - at][:, ::BLOCK] for at, tap in enumerate(LOW_PASS))
        low = LOW_WEIGHT * np.abs(filtered).sum(axis=1, keepdims=True)
        shares, size = SHARE_SCALE * sums[:, 1:] // (total + 1), SIZE_SCALE * total // (magnitude + 1)
        return np.hstack([shares, size, LOW_SCALE * low // (low + total + 1)]).clip(max=HIGHEST_RATIO)


@dataclass(frozen=True, eq=False)
class OutsideBoxes(Operator, stored_as="OutsideBoxes"):
    """1 unless the ratios lie in a box that allows the class that scores highest, bounds included.

    So a signal gets a class only if it is like the training windows that got that class.
    """

    low: Integers  # (boxes, RATIOS)
    high: Integers
    allowed: Integers  # (classes, boxes): 1 where the box allows the class

    def output(self, ratios: Tensor, scores: Tensor) -> Tensor:
        require(ratios == Tensor((RATIOS,), 0, HIGHEST_RATIO), "it reads the ratios of steps")
        require(self.low.shape == self.high.shape == (len(self.low), RATIOS), "a box lacks a bound")
        require(self.allowed.shape == (scores.size, len(self.low)), "its classes or boxes are miscounted")
        require(len(self.low) > 0, "it has no box")
        bounds = np.stack([self.low, self.high])
        require(bounds.min() >= 0 and bounds.max() <= HIGHEST_RATIO, "a bound is out of range")
        return FLAG

    def excess(self, ratios: Integers, scores: Integers) -> Integers:
        """How far each window lies outside the nearest box that allows its class, summed over the ratios."""
        points = ratios[:, None].astype(np.int16)
        beyond = np.maximum(self.low - points, points - self.high).clip(min=0).sum(axis=2)
        counts = self.allowed[scores.reshape(len(scores), -1).argmax(axis=1)] != 0
        return np.asarray(beyond.min(axis=1, where=counts, initial=RATIOS * HIGHEST_RATIO))

    def evaluate(self, ratios: Integers, scores: Integers) -> Integers:
        return (self.excess(ratios, scores) > 0)[:, None].astype(np.uint8)
