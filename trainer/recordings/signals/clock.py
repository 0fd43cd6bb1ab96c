"""The step and the gaps of a time column, which may be rounded, jittery or coarser than the samples."""

from copy import copy

import numpy as np
from numpy.typing import NDArray

from ballpass.codegen.errors import InputError
from ballpass.trainer.recordings.formats.seams import Seam, Sign, breaks_among, jumps_at
from ballpass.trainer.recordings.rates import RATE_TOLERANCE
from ballpass.trainer.recordings.recording import Samples
from ballpass.trainer.recordings.signals.arrivals import (
    Times,
    arrival_step,
    evenly_lost_share,
    lost_share,
    measure_arrivals,
)
from ballpass.trainer.recordings.signals.bursts import SHORTEST_CAPTURE, Bursts, find_bursts
from ballpass.trainer.recordings.signals.turns import seam_at, skipped_between, turns_between

_LONG_JUMP = 2.5  # in usual jumps; rounding alone never makes one this long
_COARSE = 1.5  # rows in each tick
_MIMICKED_LOSS = 0.025  # the share of lost rows that a loop's uneven pace can mimic
_NEIGHBOURS = 16
_PART_TICKS = 256
_RATE_DRIFT = 1.1
_CAPTURE_RATE = 1.5  # a stated rate over the rows' own pace
_NONE_LOST = (
    "its rows were stamped on arrival, and are read as unbroken, at the rate at which they came. If packets "
    "can be lost, log a counter beside the times, which shows the gaps."
)
_UNEVEN_PACE = (
    "its times wander, which is read as an uneven pace. If rows were lost, the rate is too low: give --rate, "
    "and log a counter beside the times, which shows the gaps."
)
_ONE_SIGNAL = (
    "its rows share their stamps, and are read as one signal. If they are separate captures, the rate "
    "is too low: stamp every sample, or give the captures' rate in a manifest."
)


class Clock:
    """Takes the column block by block, so that a long one is never held whole."""

    def __init__(self, second: float = 1) -> None:
        """`second` is the likely length of one, in the column's unit."""
        self._second = second
        self.gaps: list[int] = []
        self.is_even = True
        self.in_bursts = False  # whether samples were stamped as they arrived
        self.first: float | None = None
        self.assumed: tuple[str, ...] = ()  # where nothing rules out a less likely reading
        self._bursts_doubt = ""  # what its bursts may be, if that is not settled
        self._lost = 0.0  # rows that may be missing where no gap shows
        self._bursts: Bursts | None = None  # as the first block shows them
        self._starts: list[NDArray[np.uint32]] = []  # of all the bursts
        self._stalls: list[int] = []  # those that are far later than usual
        self.seams: dict[int, Seam] = {}  # where it starts again
        self.skips: list[int] = []  # those that rounding explains
        self._count = 0  # rows so far
        self._backs = 0  # jumps back in time
        self._is_counted = False  # whether a counter beside it shows the lost rows
        self._last = np.empty(0)  # the last time of the block before
        self._parts: list[tuple[float, int]] = []  # time passed, and the samples that it held

    def add(self, block: Times) -> None:
        if self.first is None and len(block):
            self.first = float(block[0])
        times, offset = np.concatenate([self._last, block]), self._count - len(self._last)
        self._count += len(block)
        self._last = times[-1:].copy()
        jumps, known = np.diff(times), len(self.gaps)
        turns = turns_between(times[:-1], times[1:])
        jumps += turns - skipped_between(times[:-1], times[1:])
        self._note_turns(times, jumps, turns, offset)
        self._backs += int(np.count_nonzero(jumps < 0))
        if step := arrival_step(jumps, self._second):
            gaps, parts = measure_arrivals(jumps, step, self._second)
            self.in_bursts = True
            self.gaps += [gap + offset for gap in gaps]
            self._parts += parts
        # A tick is a change of the clock. With a coarse clock, several samples share each one.
        elif len(ticks := np.flatnonzero(jumps) + 1):
            self._measure(jumps[ticks - 1], np.diff(ticks, prepend=0), ticks + offset)
        else:
            return
        starts = np.array(self.gaps[known:], dtype=np.intp) - offset
        if seem_packets := bool(step) or len(jumps) > _COARSE * len(ticks):
            longest = max(np.split(jumps, starts - 1), key=len)[1:]
            self._lost += lost_share(longest) * len(jumps)
            starts = np.flatnonzero(np.abs(jumps) > (step or 0) / 2) + 1
        if not offset:
            self._bursts = find_bursts(jumps, starts, self._second, seem_packets=seem_packets)
        if self._bursts and len(starts):
            self._starts.append((starts + offset).astype(np.uint32))
            if not seem_packets:
                pauses = jumps[starts - 1] / np.median(jumps[starts - 1])
                self._stalls += (starts[np.abs(pauses - 1) > 0.75] + offset).tolist()

    def _note_turns(self, times: Times, jumps: Times, turns: Times, offset: int) -> None:
        """Each place at which the clock reaches a round value and starts again is a seam."""
        ends = np.flatnonzero(turns)
        starts_alike = bool(np.all(np.abs(times[ends + 1] - (self.first or 0)) < jumps[ends] / 8))
        self.seams |= {offset + at + 1: seam_at(turns[at], jumps[at], starts_alike) for at in ends.tolist()}

    def add_skips(self, counter: Times) -> None:
        """Takes the gaps that a counter of the rows shows."""
        skips, self._is_counted = np.diff(counter) - 1, True
        found = set((np.flatnonzero(skips > 0) + 1).tolist())
        self.gaps, self.skips = sorted({*self.gaps, *found.intersection(self.skips or found)}), []
        if self.in_bursts:
            self._lost = float(skips[(skips > 0) & (skips < _PART_TICKS)].sum())

    def beside(self, samples: Samples, rate: float | None) -> "Clock":
        """What its doubtful places turn out to be, given the signal and any `rate` that is stated."""
        clock = self._with_bursts_settled(samples, rate)
        signal = jumps_at(samples, np.array(self.skips))
        skips = self.skips if signal is Sign.JUMPS else []
        if self.skips and signal is Sign.UNCLEAR:
            clock.assumed += (
                f"its times skip a tick {len(self.skips):,} times in a steady rhythm, which is read as "
                "rounding. If rows were lost there, log a counter beside the times.",
            )
        clock.gaps = sorted({*clock.gaps, *skips, *breaks_among(self.seams, samples)})
        clock._lost += len(skips)
        bursts = self._bursts
        may_lack = bursts and (self.in_bursts or bursts.size >= SHORTEST_CAPTURE or not bursts.are_ticks)
        if bursts and may_lack and not (clock.gaps or clock.doubt) and bursts.lack_packets(samples):
            clock._lost += self._count * len(bursts.overdue) / len(bursts.starts)
        are_apart = bursts and 2 * len(clock.gaps) > len(bursts.starts)
        has_arrived = clock.in_bursts or (bursts and bursts.seem_packets and not bursts.are_ticks)
        if has_arrived and not (self._is_counted or are_apart):
            clock.assumed += (_NONE_LOST,)
        return clock

    def _with_bursts_settled(self, samples: Samples, rate: float | None) -> "Clock":
        clock = copy(self)
        if not (bursts := self._bursts):
            return clock
        are_captures = bursts.are_captures(samples)
        if are_captures is False and bursts.could_hide_captures(samples):
            clock.assumed += () if rate else (_ONE_SIGNAL,)
            are_captures = None if rate and rate > _CAPTURE_RATE * bursts.rate else False
        if are_captures is None:
            clock._bursts_doubt = bursts.doubt()
            are_captures = rate > _RATE_DRIFT * bursts.rate if rate else not bursts.seem_packets
        if are_captures and bursts.seem_packets:
            clock.gaps, clock.in_bursts = np.concatenate(self._starts).tolist(), False
            clock._parts, clock._lost = [(bursts.own_step or 0, 1)], 0
        elif not are_captures and not bursts.seem_packets:
            clock.gaps = self._stalls
        return clock

    @property
    def doubt(self) -> str:
        """Why it gives no step, if there is more to say than that it is uneven."""
        if self._backs > max(8, self._count / 100) and not self.in_bursts and not self.is_even:
            return (
                f"its times go back {self._backs:,} times. Sort the rows by time, unless they are in order."
            )
        if not self._bursts_doubt and self._lost > RATE_TOLERANCE * self._count:
            return "its times are uneven, as if rows were lost, and do not give the rate."
        return self._bursts_doubt

    def step(self) -> float | None:
        """In the column's own unit, or None if the column cannot tell."""
        if not self._parts or not self.is_even or self.doubt:
            return None
        steps = [passed / count for passed, count in self._parts if count >= _PART_TICKS]
        if steps and max(steps) > _RATE_DRIFT * min(steps):
            raise InputError(
                f"the step of its time column changes from {min(steps):.4g} to {max(steps):.4g}. Split the "
                "file where the rate changes, or give --rate if the column holds arrival times and not "
                "sampling times."
            )
        return sum(passed for passed, _ in self._parts) / sum(count for _, count in self._parts)

    def _measure(self, jumps: Times, counts: NDArray[np.intp], places: NDArray[np.intp]) -> None:
        """For each tick: how far the clock moves, the rows since the tick before, and its own row."""
        forward = jumps[jumps > 0]
        if not len(forward):
            self.gaps += places.tolist()
            return
        usual = float(np.quantile(forward[:: len(forward) // 4096 | 1], 0.5, method="lower"))
        broken = _find_breaks(jumps, counts, usual)
        ticks = jumps[np.abs(jumps) <= _LONG_JUMP * usual] / usual
        # Whether the usual jump is one tick of the clock, so that rounding makes others of two.
        is_tick = usual < 1.1e-3 * self._second and np.allclose(ticks, np.rint(ticks), rtol=0, atol=0.1)
        is_decimal = is_tick and abs((np.log10(usual) + 0.5) % 1 - 0.5) < 0.01
        rounded = broken & _rounding_skips(jumps / usual, counts, 2 if is_decimal else 4)
        self.skips += places[rounded].tolist()
        broken &= ~rounded
        if np.count_nonzero(broken) > max(8, len(jumps) // 20):
            self.is_even = False
        elif counts.mean() <= _COARSE:
            each = np.zeros(counts[~broken].sum())
            each[np.cumsum(counts[~broken]) - 1] = jumps[~broken]
            share = _hidden_share(each, usual, is_tick)
            # Where a tick is about a step, a loop of uneven pace makes the same jumps, but wanders less.
            if share > _MIMICKED_LOSS or not is_tick:
                self._lost += share * len(each)
            elif share > RATE_TOLERANCE:
                self.assumed = (_UNEVEN_PACE,)
        self.gaps += places[broken].tolist()
        # Under a coarse clock the first tick, and the first after a gap, began before its first sample.
        whole = ~broken
        if counts.mean() > 1.01:
            whole &= np.concatenate([[False], ~broken[:-1]])
        jumps, counts = jumps[whole], counts[whole]
        if len(jumps):
            parts = min(8, len(jumps) // _PART_TICKS) or 1
            for passed, held in zip(np.array_split(jumps, parts), np.array_split(counts, parts), strict=True):
                if passed.sum() > 0:
                    self._parts.append((float(passed.sum()), int(held.sum())))


def _hidden_share(jumps: Times, usual: float, is_tick: bool) -> float:
    """Of lost rows that jitter hides, or that are lost so regularly as to look like rounding."""
    # Rounding makes jumps of two and three ticks, so a longer one is needed.
    if not len(jumps) or (long := np.mean(jumps > 1.6 * min(usual, jumps.mean()))) < RATE_TOLERANCE / 2:
        return 0
    kinds = np.unique(np.round(jumps[:4096] / jumps.mean(), 2))
    tick = float(np.diff(kinds, append=kinds[-1] + 1).min())  # in steps
    # A delay makes one jump long and the next short, though rounding may show more of the long ones.
    surplus = long - 2 * np.mean(jumps < 0.7 * usual)
    surplus = surplus if surplus < 0.12 and not is_tick else 0
    # A tick that is about a step long makes the same teeth as even losses do.
    return max(lost_share(jumps, tick), surplus, evenly_lost_share(jumps) if abs(1 / tick - 1) > 0.14 else 0)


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
    return broken


def _rounding_skips(ticks: Times, counts: NDArray[np.intp], fewest: int) -> NDArray[np.bool_]:
    """At 990 Hz a clock in whole milliseconds skips one every 99 samples. Lost rows keep no such rhythm."""
    is_short, rows = (ticks > 0) & (ticks <= _LONG_JUMP), np.cumsum(counts)
    # With jitter, a skip is undone and made again several times. Only the first counts.
    lead = np.maximum.accumulate(np.cumsum(np.where(is_short, np.rint(ticks) - counts, 0)))
    skips = np.flatnonzero(np.diff(np.maximum(lead, 0), prepend=0))
    if len(skips) < fewest:
        return np.zeros(len(ticks), dtype=bool)
    spacings = np.diff(rows[skips])
    period = np.quantile(spacings, 0.5, method="higher")
    is_due = np.abs(spacings - period) <= 1 + period * (0.4 if counts.max() > 1 else 0.2)
    in_rhythm = np.append(is_due, False) | np.append(False, is_due)
    longest = np.diff(np.sort([0, *rows[skips], *rows[~is_short], rows[-1]])).max()
    is_steady = in_rhythm.mean() > 0.7 and longest <= 1 + period * (1.1 if len(skips) < 8 else 2.2)
    is_short[skips[~in_rhythm]] = False
    return is_short & is_steady
