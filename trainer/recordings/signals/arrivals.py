"""Times that were stamped as samples arrived. The least delayed of them give the rate and the gaps."""

from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

Times = NDArray[np.float64]

FEWEST_BURSTS = 8
_LONGEST_BURST = 40  # samples; longer ones, or ones over a second apart, may be separate captures
_SPAN = 256
_PARTS = 16
_JUDGED_JUMPS = 4096


def arrival_step(jumps: Times, second: float) -> float | None:
    """Roughly the step, if samples come sooner than it allows, as they do in a burst or after a stall."""
    span = min(_SPAN, len(jumps) // 4)
    if span < FEWEST_BURSTS:
        return None
    step = float(np.median(jumps[: len(jumps) // span * span].reshape(-1, span).mean(axis=1)))
    if step <= 0 or np.count_nonzero(soon := jumps < step / 2) < FEWEST_BURSTS:
        return None
    starts = np.flatnonzero(~soon)
    sizes, before, after = np.diff(starts), jumps[starts[:-1]], jumps[starts[1:]]
    if len(sizes) < FEWEST_BURSTS or sizes.mean() > min(span, second / step) or np.mean(jumps < 0) > 0.01:
        return None
    # A coarse clock also stands still, but its ticks last as long as their samples take.
    if not np.any(jumps[soon] > 0) and np.all(sizes <= 1.5 * after / step + 1.5):
        return None
    if sizes.mean() <= _LONGEST_BURST:
        return step if soon.mean() > 0.15 or sizes.max() > 2 else None
    waited_for = np.ptp(sizes) > sizes.mean() and np.median(np.abs(before / step / sizes - 1)) < 0.3
    return step if waited_for or np.mean(jumps == 0) > 0.9 else None


def measure_arrivals(jumps: Times, step: float, second: float) -> tuple[list[int], list[tuple[float, int]]]:
    """The gaps, and for each long stretch between them, a time that passed and the samples that it held."""
    from scipy.ndimage import minimum_filter1d

    times = np.concatenate([[0], np.cumsum(jumps)])
    points = _least_late(times, step, max(8, len(times) // (4 * _SPAN)))
    step = float(np.median(np.diff(times[points]) / np.diff(points)))
    # After a stall the samples catch up within a second. After a gap they stay late.
    reach = int(np.clip(second / step, 64, 8 * _SPAN))
    late = times - step * np.arange(len(times))
    before = minimum_filter1d(late, reach, origin=(reach - 1) // 2, mode="nearest")[:-1]
    after = minimum_filter1d(late, reach, origin=-(reach // 2), mode="nearest")[1:]
    usual = max(2 * step, 2 * float(np.median(late[1:] - after)) + step * reach / 50)
    lost = (after - before > usual) & (jumps > 0.75 * (after - before))
    lost[-reach // 4 :] = False  # too near the end to see them catch up
    gaps = np.flatnonzero(lost | (jumps > second + _SPAN * step / 4) | (jumps < -usual)) + 1
    parts, ends = [], [0, *gaps, len(times)]
    shortest = max(8, np.diff(ends).max() / 2)
    for start, stop in pairwise(ends):
        if stop - start >= shortest:
            first, *_, last = start + _least_late(times[start:stop], step, 4)
            parts.append((float(times[last] - times[first]), int(last - first)))
    return gaps.tolist(), parts


def lost_share(jumps: Times, tick: float = 0) -> float:
    """Roughly the share of rows that may be missing from times that show no gap.

    Delays pass, so the least late samples keep to a line. Each lost row leaves them a step later for good,
    and rows lost at random make them wander by the root of their number. Rounding moves them by a `tick`,
    which is given in steps.
    """
    times = np.concatenate([[0], np.cumsum(jumps)])
    step = float(times[-1]) / max(1, len(jumps))
    ends = np.flatnonzero(jumps > step / 2)
    if len(ends) < 12 or step <= 0:
        return 0
    points = _least_late(times, step, min(_PARTS, len(ends) // 3))
    late = (times[points] - np.polyval(np.polyfit(points, times[points], 1), points)) / step
    # Where every burst is whole, rows can only be lost by the packet.
    packet = np.gcd.reduce(np.flatnonzero(np.bincount(np.diff(ends))))
    if np.ptp(late) < packet / 2 + tick:
        return 0
    # The two largest may be one change of the delay or of the rounding. The rest show a third of the loss.
    wander = np.sort(np.square(late[2:] - late[:-2]) / (points[2:] - points[:-2]))
    return float(3 * wander[: max(2, len(wander) - 2)].mean() / packet)


def evenly_lost_share(jumps: Times) -> float:
    """Rows lost at even intervals make the delay a sawtooth one step high, which shows in jitter."""
    jumps = jumps[:_JUDGED_JUMPS]
    window, shares = np.hanning(len(jumps)), np.fft.rfftfreq(4 * len(jumps))
    band = np.flatnonzero((shares > max(1 / 200, 8 / len(jumps))) & (shares < 1 / 8))
    if not len(band):
        return 0
    lines = np.abs(np.fft.rfft((jumps / jumps.mean() - 1) * window, 4 * len(jumps))) / window.sum()
    at = band[np.argmax(lines[band] / shares[band])]
    is_clear = lines[at] > 5 * np.median(lines[at // 2 : at * 3 // 2])
    return float(shares[at]) if is_clear and 0.75 < lines[at] / shares[at] < 1.3 else 0


def _least_late(times: Times, step: float, count: int) -> NDArray[np.intp]:
    """One sample from each of `count` parts."""
    parts = np.array_split(np.arange(len(times)), count)
    return np.array([part[np.argmin(times[part] - step * part)] for part in parts])
