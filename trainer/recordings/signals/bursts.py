"""Rows stamped in bursts, which are either one signal that arrived in packets, or separate captures."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ballpass.trainer.recordings.formats.seams import FEWEST_JUDGED, Predictor, Sign, jumps_at, surely_runs_on
from ballpass.trainer.recordings.recording import Samples
from ballpass.trainer.recordings.signals.arrivals import FEWEST_BURSTS, Times

SHORTEST_CAPTURE = 8  # samples
_LONGEST_PACKET = 1024
_SHORTEST_WINDOW = 256
_NOT_WHITE = 1.5  # the surprise at a jump, which is 1 for white noise
_SHORTEST_PAUSE = 0.02  # seconds between captures
_LOWEST_RATE = 10  # Hz; no accelerometer streams more slowly


@dataclass(frozen=True)
class Bursts:
    """Times are in the clock's own unit."""

    starts: NDArray[np.intp]
    seem_packets: bool  # by their length and spacing alone
    second: float  # the length of one
    size: float  # the usual number of rows
    period: float  # the usual time from one to the next
    own_step: float | None  # within a burst, if it is as even as sampling is
    jitter: float  # of the period
    catches_up: bool  # whether one burst's delay leaves the next on time, as on arrival
    overdue: NDArray[np.intp]  # the starts of those that are so late that one may have been lost before
    stay_late: bool  # whether the next few are as late as those
    are_ticks: bool  # whether each lasts one tick, as under a coarse clock

    @property
    def rate(self) -> float:
        return self.size / self.period * self.second

    def are_captures(self, samples: Samples) -> bool | None:
        """None if they could be either."""
        signal = jumps_at(samples, self.starts)
        jumps, runs_on = signal is Sign.JUMPS, signal is Sign.RUNS_ON
        if self.seem_packets and (self.own_step is None or self.size < SHORTEST_CAPTURE):
            # A signal that follows from its past within a burst must do so across them too.
            should_show = (
                len(self.starts) >= 4 * FEWEST_JUDGED
                and Predictor(samples, self.starts).unrelated > _NOT_WHITE
            )
            jumps |= should_show and self.could_hide_captures(samples)
            return None if jumps or (not runs_on and self._may_be_stamped_captures()) else False
        if self.own_step is None:
            return True if self.size > _LONGEST_PACKET else None
        is_late = self.jitter > min(self.own_step, self.second / 1000)
        if self.seem_packets and jumps:
            return None if is_late and self.catches_up else True
        if self.seem_packets:
            return False if runs_on or (is_late and self.catches_up) else None
        if jumps:
            return True
        are_paced = self.size <= _LONGEST_PACKET and self.jitter < min(self.period, self.second) / 10
        are_quick = 4 * self.own_step * self.size < self.period < self.second / 2
        # Captures that are too short for a window are of no use, so a question costs nothing.
        are_brief = self.size < _SHORTEST_WINDOW and self.rate > _LOWEST_RATE
        if len(self.starts) >= FEWEST_BURSTS and (are_quick or are_brief or (are_paced and runs_on)):
            return None
        return None if are_paced and is_late else True

    def could_hide_captures(self, samples: Samples) -> bool:
        """Whether nothing speaks against them: a clock's first tick would most likely be cut short."""
        is_whole = self.starts[0] >= self.size - 1 and self.size >= SHORTEST_CAPTURE
        if not is_whole or self.period < _SHORTEST_PAUSE * self.second:
            return False
        is_few = len(self.starts) < FEWEST_JUDGED and jumps_at(samples, self.starts) is Sign.RUNS_ON
        return not (is_few or surely_runs_on(samples, self.starts))

    def lack_packets(self, samples: Samples) -> bool:
        """A link that sends at fixed moments also skips one now and then, but its signal runs on there."""
        if self.stay_late and len(self.overdue) < len(self.starts) / 5:
            return not surely_runs_on(samples, self.overdue)
        return jumps_at(samples, self.overdue) is Sign.JUMPS

    def doubt(self) -> str:
        own = f" at about {self.second / self.own_step:.4g} Hz" if self.own_step else ""
        return (
            f"its rows are stamped in bursts of about {self.size:.0f}. They may be one signal at about "
            f"{self.rate:.4g} Hz that arrived in packets, or separate captures{own}, which only a manifest's "
            "rate keeps apart."
        )

    def _may_be_stamped_captures(self) -> bool:
        """Whether they are too long or too far apart for packets, and are no ticks of a coarse clock."""
        seconds = self.period / self.second
        # A buffer's length is usually a power of two, and a rate is usually not.
        is_round = np.isclose(seconds, [0.1, 1], rtol=1e-3).any() and np.log2(self.size) % 1
        is_tick = self.starts[0] < self.size - 1 or is_round
        is_long = seconds > 1 or (seconds > 0.1 and self.size >= _SHORTEST_WINDOW)
        return bool((is_long or self.rate <= _LOWEST_RATE) and (self.own_step or not is_tick))


def find_bursts(
    jumps: Times, starts: NDArray[np.intp], second: float, *, seem_packets: bool
) -> Bursts | None:
    """None unless most of the time lies between them."""
    sizes, times = np.diff(starts), np.concatenate([[0], np.cumsum(jumps)])
    if len(sizes) < 2 or np.median(sizes) < 2:
        return None
    spans, periods = times[starts[1:] - 1] - times[starts[:-1]], np.diff(times[starts])
    if not 0 <= 2 * np.median(spans) < np.median(periods):
        return None
    own_step, tick = spans.sum() / (sizes - 1).sum(), jumps[jumps > 0].min()
    is_even = np.abs(spans - own_step * (sizes - 1)) <= np.maximum(0.03 * spans, 1.01 * tick)
    is_timed = is_even.mean() > 0.9 and np.median(spans) > 2.5 * tick
    # A packet leaves when its last sample is taken, so its own length sets the wait for it.
    waits, held = periods[:-1], sizes[1:]
    step = np.quantile(waits / held, 0.5, method="lower")
    usual = np.abs(waits - held * step) <= 0.75 * np.abs(waits).mean()
    size, period = float(held[usual].mean()), float(waits[usual].mean())
    delays = waits[usual] - held[usual] * period / size
    jitter = float(delays.std())
    late = (waits - held * step) / (size * step)
    overdue, around = starts[1:-1][late > 0.5], np.flatnonzero(late > 0.5)[:, None] + np.arange(-2, 4)
    lateness = np.cumsum(np.append(0, late)).take(around, mode="clip")
    stay_late = bool(np.sum(lateness[:, 3:].min(axis=1) - lateness[:, :3].min(axis=1)) > 0.6 * len(overdue))
    if not period > 0:
        return None
    return Bursts(
        starts=starts,
        seem_packets=seem_packets,
        second=second,
        size=size,
        period=period,
        own_step=own_step if is_timed else None,
        jitter=jitter,
        catches_up=bool(np.cumsum(delays).std() < 1.2 * jitter),
        overdue=overdue,
        stay_late=stay_late,
        are_ticks=bool(np.mean(periods < 1.1 * tick) > 0.9),
    )
