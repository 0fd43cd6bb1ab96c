"""Random signals with no fault in them, which show the guard where it has to be narrow."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

_BATCHES, _BATCH = 48, 512
_MOST_BANDS = 3
_TONE_SHARE = 0.25  # of the bands
_KNOCKING = 4  # one batch in so many is driven by knocks at random times
_DEVIATION = 3000


def decoy_batches(length: int, times: int = 1) -> Iterator[NDArray[np.int16]]:
    """Tones and bands of noise, of any width and steepness, over a sloping floor of any level."""
    from scipy.fft import irfft, rfft

    random = np.random.default_rng(0)
    frequency = np.linspace(0, 1, length // 2 + 1, dtype=np.float32)

    def draw(low: float, high: float) -> NDArray[np.float32]:
        return random.uniform(low, high, (_BATCH, 1)).astype(np.float32)

    def at_level(shape: NDArray[np.float32], lowest_db: float, highest_db: float) -> NDArray[np.float32]:
        return np.asarray(
            shape / shape.mean(axis=1, keepdims=True) * 10 ** (draw(lowest_db, highest_db) / 10)
        )

    for batch in range(times * _BATCHES):
        power = at_level((frequency + 0.01) ** draw(-2, 1), -40, 5)
        for _ in range(1 + batch % _MOST_BANDS):
            width = np.where(draw(0, 1) < _TONE_SHARE, 1 / length, draw(0.01, 0.25))
            offset = np.minimum(np.abs(frequency - draw(0, 1)) / width, 1000)
            power += at_level(1 / (1 + offset ** draw(2, 10)), -10, 0)
        noise = random.standard_normal((*power.shape, 2), np.float32).view(np.complex64)[..., 0]
        if batch % _KNOCKING == 0:
            knocks = random.random((_BATCH, length), np.float32) < 10 ** draw(-2.3, -1)
            noise = rfft(irfft(noise, length) * (knocks + 10 ** draw(-3, -1)))
        signals = irfft(np.sqrt(power) * noise, length)
        yield (signals * (_DEVIATION / signals.std(axis=1, keepdims=True))).astype(np.int16)
