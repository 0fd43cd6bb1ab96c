"""The `unknown` guard of the convolutional models.

A network gives a confident class for any signal, and its own features do not reliably tell a tone or
noise from a bearing. So the guard reads the standardised window itself. Its mean magnitude is 0.90
deviations for a tone or chirp and 1 for a square wave, against at most 0.80 for random or impulsive
vibration. Its mean steps are alike at every lag only for white noise.
"""

import numpy as np
from numpy.typing import NDArray

from ballpass.codegen.graph.graph import GraphBuilder
from ballpass.codegen.operators.base import Integers
from ballpass.codegen.operators.checks.differences import MagnitudeDifferences, OutsideBounds
from ballpass.trainer.families.waveform.architecture import COUNTS_PER_DEVIATION

_STEADIEST = 0.85  # mean magnitude in deviations, halfway from Gaussian to a tone
_TONE = 0.89
_REJECTED_SHARE = 0.002  # of the training windows, by each test
_NOISE_WINDOWS = 512
_NOISE_REACH, _USEFUL_NOISE_REACH = 4.5, 2.5  # in standard deviations of white noise's own steps
_BELOW_TRAINING, _ABOVE_TRAINING = 0.5, 1.25


def add_guard(builder: GraphBuilder, windows: NDArray[np.int16]) -> tuple[str, ...]:
    """Follows the standardising stage. Says which tests the training data leaves no room for."""
    builder.add("differences", MagnitudeDifferences())
    seen = builder.run(windows)
    one_deviation = COUNTS_PER_DEVIATION * builder.window
    low = np.quantile(seen, _REJECTED_SHARE, axis=0) * _BELOW_TRAINING
    high = np.quantile(seen, 1 - _REJECTED_SHARE, axis=0) * _ABOVE_TRAINING
    high[0] = max(_STEADIEST * one_deviation, high[0] / _ABOVE_TRAINING * 1.01)

    noise = np.random.default_rng(0).normal(0, 3000, (_NOISE_WINDOWS, builder.window)).astype(np.int16)
    white = builder.run(noise)
    middle, spread = white.mean(axis=0), white.std(axis=0)
    nearness = (np.abs(seen - middle) / spread).max(axis=1)
    reach = min(_NOISE_REACH, float(np.quantile(nearness, _REJECTED_SHARE)))

    notes = []
    if high[0] > _TONE * one_deviation:
        notes.append("Some training windows are nearly pure tones, so a tone may not be answered unknown.")
    if reach < _USEFUL_NOISE_REACH:
        notes.append("Some training windows are like white noise, so noise may not be answered unknown.")
    bounds = (low, high, middle - reach * spread, middle + reach * spread)
    builder.add("unfamiliar", OutsideBounds(*map(_integers, bounds)))
    return tuple(notes)


def _integers(values: NDArray[np.float64]) -> Integers:
    return np.rint(values).astype(np.int32)
