"""The step and the gaps of a time column, which may be rounded, jittery or coarser than the samples."""

import numpy as np
from numpy.typing import NDArray

from ballpass.codegen.errors import InputError

Times = NDArray[np.float64]

_LONG_JUMP = 2.5  # in usual jumps; rounding alone never makes one this long
_NEIGHBOURS = 16
_PART_TICKS = 256
_RATE_DRIFT = 1.1


class Clock:
    """Takes the column block by block, so that a long one is never held whole."""

    def __init__(self) -> None:
        self.gaps: list[int] = []
        self.is_even = True
        self.first: float | None = None
        self._count = 0
        self._last = np.empty(0)
        self._parts: list[tuple[float, int]] = []  # time passed, and the samples that it held

    def add(self, block: Times) -> None:
        if self.first is None and len(block):
            self.first = float(block[0])
        times, offset = np.concatenate([self._last, block]), self._count - len(self._last)
        self._count += len(block)
        self._last = times[-1:].copy()
        jumps = np.diff(times)
        # A tick is a change of the clock. With a coarse clock, several samples share each one.
        ticks = np.flatnonzero(jumps) + 1
        if len(ticks):
            self._measure(jumps[ticks - 1], np.diff(ticks, prepend=0), ticks + offset)

    def step(self) -> float | None:
        """In the column's own unit, or None if the column cannot tell."""
        if not self._parts or not self.is_even:
            return None
        steps = [passed / count for passed, count in self._parts if count >= _PART_TICKS]
        if steps and max(steps) > _RATE_DRIFT * min(steps):
            raise InputError(
                f"the step of its time column changes from {min(steps):.4g} to {max(steps):.4g}. "
                "Record at one steady rate, or split the file where the rate changes."
            )
        return sum(passed for passed, _ in self._parts) / sum(count for _, count in self._parts)

    def _measure(self, jumps: Times, counts: NDArray[np.intp], places: NDArray[np.intp]) -> None:
        forward = jumps[jumps > 0]
        if not len(forward):
            self.gaps += places.tolist()
            return
        usual = float(np.quantile(forward[:: len(forward) // 4096 | 1], 0.5, method="lower"))
        broken = _find_breaks(jumps, counts, usual)
        if np.count_nonzero(broken) > max(8, len(jumps) // 20):
            self.is_even = False
        self.gaps += places[broken].tolist()
        # Under a coarse clock the first tick, and the first after a gap, began before its first sample.
        whole = ~broken
        if counts.mean() > 1.01 and len(jumps) > 1:
            whole &= np.concatenate([[False], ~broken[:-1]])
        jumps, counts = jumps[whole], counts[whole]
        if len(jumps):
            parts = min(8, len(jumps) // _PART_TICKS) or 1
            for passed, held in zip(np.array_split(jumps, parts), np.array_split(counts, parts), strict=True):
                if passed.sum() > 0:
                    self._parts.append((float(passed.sum()), int(held.sum())))


def _find_breaks(jumps: Times, counts: NDArray[np.intp], usual: float) -> NDArray[np.bool_]:
    """A break leaves the clock ahead or behind for good; after jitter or rounding it comes back."""
    broken = np.zeros(len(jumps), dtype=bool)
    suspects = np.flatnonzero((jumps > 1.5 * usual) | (jumps < 0))
    if not len(suspects):
        return broken
    ordinary = (jumps > 0) & (jumps <= _LONG_JUMP * usual)
    step = jumps[ordinary].sum() / counts[ordinary].sum()
    lead = np.concatenate([[0], np.cumsum(jumps - counts * step)])
    before = lead[np.maximum(suspects[:, None] - np.arange(_NEIGHBOURS), 0)]
    # The lead is greatest as a tick begins, and least at its last sample.
    least = lead - np.append(counts - 1, 0) * step
    after = least[np.minimum(suspects[:, None] + 1 + np.arange(_NEIGHBOURS), len(jumps))]
    ahead = after.min(axis=1) - before.max(axis=1) > step / 4
    broken[suspects[ahead | (np.abs(jumps[suspects]) > 2 * _NEIGHBOURS * usual)]] = True
    broken[jumps < -usual] = True
    # At 990 Hz a clock in whole milliseconds skips one every 99 samples, and nothing is lost.
    short = suspects[ordinary[suspects]]
    if len(short) >= 4:
        spacing = np.diff(short)
        if np.mean(np.abs(spacing - np.median(spacing)) <= 1) > 0.9:
            broken[short] = False
    return broken
