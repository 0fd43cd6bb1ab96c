"""The step and the gaps of a time column, which may be rounded, jittery or coarser than the samples."""

import numpy as np
from numpy.typing import NDArray

from ballpass.codegen.errors import InputError

Times = NDArray[np.float64]

_LONG_JUMP = 2.5  # in usual jumps; rounding alone never makes one this long
_NEIGHBOURS = 16
_PART_TICKS = 256
_RATE_DRIFT = 1.1
_DAY = 86400
_FEWEST_BURSTS = 8
_LONGEST_BURST = 40  # samples; longer ones, or ones over a second apart, may be separate captures


class Clock:
    """Takes the column block by block, so that a long one is never held whole."""

    def __init__(self, second: float = 1) -> None:
        """`second` is the likely length of one, in the column's unit."""
        self._second = second
        self.gaps: list[int] = []
        self.is_even = True
        self.in_bursts = False  # whether samples were stamped as they arrived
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
        jumps[(jumps > -_DAY) & (jumps < 60 - _DAY)] += _DAY  # a time of day, at midnight
        # A tick is a change of the clock. With a coarse clock, several samples share each one.
        if len(bursts := _find_bursts(jumps, self._second)):
            self._measure_bursts(jumps, bursts, offset)
        elif len(ticks := np.flatnonzero(jumps) + 1):
            self._measure(jumps[ticks - 1], np.diff(ticks, prepend=0), ticks + offset, None)

    def _may_be_long_bursts(self, step: float) -> bool:
        """Whether the stretches are brief and frequent, with the clock's time mostly between them."""
        stretches = len(self.gaps) + 1
        period, length = (float(self._last[0]) - (self.first or 0)) / stretches, self._count / stretches
        longest = self._second * (2 if length < _PART_TICKS else 0.5)
        return stretches > _FEWEST_BURSTS and 4 * step * length < period < longest

    def step(self) -> float | None:
        """In the column's own unit, or None if the column cannot tell."""
        if not self._parts or not self.is_even:
            return None
        steps = [passed / count for passed, count in self._parts if count >= _PART_TICKS]
        if steps and max(steps) > (1.5 if self.in_bursts else _RATE_DRIFT) * min(steps):
            raise InputError(
                f"the step of its time column changes from {min(steps):.4g} to {max(steps):.4g}. "
                "Split the file where the rate changes, or give --rate if these are times of arrival."
            )
        step = sum(passed for passed, _ in self._parts) / sum(count for _, count in self._parts)
        return None if self._may_be_long_bursts(step) else step

    def _measure_bursts(self, jumps: Times, starts: NDArray[np.intp], offset: int) -> None:
        """Each burst counts as one tick."""
        passed, span = np.cumsum(jumps)[starts - 1], min(_NEIGHBOURS, len(starts) // 4)
        step = float(np.median((passed[span:] - passed[:-span]) / (starts[span:] - starts[:-span])))
        periods, counts = np.diff(passed, prepend=0), np.diff(starts, prepend=0)
        usual = float(np.median(periods))
        # Unlike a coarse clock's tick, an arrival follows the samples that it brings.
        if len(starts) < np.count_nonzero(jumps) or np.median(np.abs(periods - usual)) > usual / 20:
            self.in_bursts = True
            periods, counts, starts = periods[:-1], counts[1:], starts[:-1]
        self._measure(periods, counts, starts + offset, step)

    def _measure(
        self, jumps: Times, counts: NDArray[np.intp], places: NDArray[np.intp], step: float | None
    ) -> None:
        forward = jumps[jumps > 0]
        if not len(forward):
            self.gaps += places.tolist()
            return
        usual = float(np.quantile(forward[:: len(forward) // 4096 | 1], 0.5, method="lower"))
        broken = _find_breaks(jumps, counts, usual, step)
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


def _find_bursts(jumps: Times, second: float) -> NDArray[np.intp]:
    """The first sample of each burst, if most samples follow far sooner than the clock's pace allows."""
    span = min(_PART_TICKS, len(jumps) // 4)
    if span >= _FEWEST_BURSTS:
        early = jumps[: 1 << 14]
        pace = np.median(early[: len(early) // span * span].reshape(-1, span).mean(axis=1))
        if 0 <= np.quantile(early, 0.3) < pace / 2:
            bursts = np.flatnonzero((jumps > 0.75 * pace) | (jumps < -pace)) + 1
            longest = min(span if np.mean(early == 0) > 0.9 else _LONGEST_BURST, second / pace)
            if len(bursts) >= max(_FEWEST_BURSTS, len(jumps) // longest - 1):
                return bursts
    return np.empty(0, dtype=np.intp)


def _find_breaks(
    jumps: Times, counts: NDArray[np.intp], usual: float, step: float | None
) -> NDArray[np.bool_]:
    """A break leaves the clock ahead or behind for good; after jitter or rounding it comes back."""
    broken = np.zeros(len(jumps), dtype=bool)
    suspects = np.flatnonzero((jumps > 1.5 * usual) | (jumps < 0))
    if not len(suspects):
        return broken
    ordinary = (jumps > 0) & (jumps <= _LONG_JUMP * usual)
    step = step or jumps[ordinary].sum() / counts[ordinary].sum()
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
