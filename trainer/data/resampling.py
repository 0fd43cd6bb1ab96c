"""Changing a signal's sample rate, a block at a time."""

from collections.abc import Iterator
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from ballpass.trainer.recordings import rates_agree

_BLOCK = 1 << 19
_ZERO_CROSSINGS = 16
_KAISER_BETA = 8.0  # keeps aliases 80 dB down


@dataclass(frozen=True)
class Resampler:
    up: int
    down: int

    @classmethod
    def between(cls, source_hz: float, target_hz: float) -> "Resampler":
        if rates_agree(source_hz, target_hz):
            return cls(1, 1)
        # The larger rate is the numerator, so that the ratio is as precise whichever way it goes.
        ratio = Fraction(max(source_hz, target_hz) / min(source_hz, target_hz)).limit_denominator(2000)
        large, small = ratio.as_integer_ratio()
        return cls(small, large) if source_hz > target_hz else cls(large, small)

    @property
    def changes_rate(self) -> bool:
        return self.up != self.down

    @property
    def overshoot(self) -> float:
        """The most by which an output's magnitude can exceed the largest input's."""
        if not self.changes_rate:
            return 1.0
        return max(np.abs(self._taps[phase :: self.up]).sum() for phase in range(self.up)) * self.up

    def length(self, samples: int) -> int:
        return -(-samples * self.up // self.down)

    def blocks(self, samples: NDArray[np.floating]) -> Iterator[NDArray[np.float64]]:
        """Joined together, the blocks are the same whatever their size."""
        step = self.down * max(1, _BLOCK // max(self.up, self.down))
        for start in range(0, len(samples), step):
            if self.changes_rate:
                yield self._resample(samples, start, min(start + step, len(samples)))
            else:
                yield samples[start : start + step].astype(np.float64)

    def _resample(self, samples: NDArray[np.floating], start: int, stop: int) -> NDArray[np.float64]:
        from scipy.signal import resample_poly  # slow to import, and most recordings do not need it

        margin = self.down * (len(self._taps) // (2 * self.up * self.down) + 1)
        first = max(0, start - margin)
        context = samples[first : stop + margin].astype(np.float64)
        resampled = resample_poly(context, self.up, self.down, window=self._taps, padtype="edge")
        return resampled[self.length(start - first) : self.length(stop - first)]

    @cached_property
    def _taps(self) -> NDArray[np.float64]:
        from scipy.signal import firwin

        slower = max(self.up, self.down)
        taps = firwin(2 * _ZERO_CROSSINGS * slower + 1, 1 / slower, window=("kaiser", _KAISER_BETA))
        # Every phase passes a constant unchanged, so an offset adds no tone and a stuck signal stays stuck.
        for phase in range(self.up):
            taps[phase :: self.up] /= taps[phase :: self.up].sum() * self.up
        return taps
