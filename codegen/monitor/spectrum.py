"""The power spectrum of a real frame, by an integer FFT that gives the same bits on every core.

CMSIS-DSP's transforms differ between cores and link 64 kB of tables, which is more than the whole monitor.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

Wide = NDArray[np.int64]


@dataclass(frozen=True)
class Transform:
    """Pairs of real samples are one complex point. Each product drops 16 bits, and so halves."""

    length: int

    @cached_property
    def sines(self) -> Wide:
        """In Q15."""
        return np.rint(32767 * np.sin(2 * np.pi * np.arange(self.length) / self.length)).astype(np.int64)

    @property
    def twiddles(self) -> Wide:
        """As the C holds them: each sine above its cosine, for three quarters of a turn."""
        quarter = self.length // 4
        return (self.sines[: 3 * quarter] & 0xFFFF) << 16 | self.sines[quarter:] & 0xFFFF

    @cached_property
    def places(self) -> Wide:
        """Where each bin of the complex transform ends up: its index with the bits reversed."""
        bits = self.length.bit_length() - 2
        return np.array([int(f"{index:0{bits}b}"[::-1], 2) for index in range(self.length // 2)])

    @property
    def spans(self) -> list[int]:
        """Of the radix-4 stages that multiply. What remains is one stage of four or two points."""
        return [span for stage in range(16) if (span := self.length // 2 >> 2 * stage) > 4]

    @property
    def last_span(self) -> int:
        return self.spans[-1] // 4

    @property
    def gain(self) -> float:
        """Against the plain discrete Fourier transform."""
        return 0.5 ** len(self.spans)

    def powers(self, frames: Wide, bins: int) -> NDArray[np.uint64]:
        """From frames of (length, count) to the first bins, of (bins, count)."""
        real, imaginary = frames[0::2].copy(), frames[1::2].copy()
        for span in self.spans:
            self._stage(real, imaginary, span)
        if self.last_span == 4:
            self._stage(real, imaginary, 4)
        else:
            for part in (real, imaginary):
                part[0::2], part[1::2] = part[0::2] + part[1::2], part[0::2] - part[1::2]

        index = np.arange(bins)
        near, far = self.places[index], self.places[-index]
        odd = self._rotate(imaginary[near] + imaginary[far], real[far] - real[near], index)
        real = ((real[near] + real[far]) >> 1) + odd[0]
        imaginary = ((imaginary[near] - imaginary[far]) >> 1) + odd[1]
        return (real * real + imaginary * imaginary).view(np.uint64)

    def _rotate(self, real: Wide, imaginary: Wide, steps: Wide) -> tuple[Wide, Wide]:
        sine, cosine = self.sines[steps, None], self.sines[steps + self.length // 4, None]
        return (real * cosine >> 16) + (imaginary * sine >> 16), (imaginary * cosine >> 16) - (
            real * sine >> 16
        )

    def _stage(self, real: Wide, imaginary: Wide, span: int) -> None:
        shape = (-1, 4, span // 4, real.shape[1])
        reals, imaginaries = real.reshape(shape).swapaxes(0, 1), imaginary.reshape(shape).swapaxes(0, 1)
        (ar, br, cr, dr), (ai, bi, ci, di) = reals, imaginaries
        even_r, even_i, odd_r, odd_i = ar + cr, ai + ci, br + dr, bi + di
        first_r, first_i, second_r, second_i = ar - cr, ai - ci, br - dr, bi - di
        outputs = [
            (even_r + odd_r, even_i + odd_i),
            (even_r - odd_r, even_i - odd_i),
            (first_r + second_i, first_i - second_r),
            (first_r - second_i, first_i + second_r),
        ]
        steps = np.arange(span // 4) * (self.length // span)
        for place, (turns, (r, i)) in enumerate(zip((0, 2, 1, 3), outputs, strict=True)):
            if span > 4:
                r, i = self._rotate(r, i, steps * turns) if turns else (r >> 1, i >> 1)
            reals[place], imaginaries[place] = r, i
