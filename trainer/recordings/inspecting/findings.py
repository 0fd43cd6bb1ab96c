"""What would spoil training, in one channel or across a data set."""

import math
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from ballpass.trainer.recordings.formats.runs import mixed_channels
from ballpass.trainer.recordings.inspecting.summary import Summary
from ballpass.trainer.recordings.limits import BLOCK_VALUES
from ballpass.trainer.recordings.names import listed
from ballpass.trainer.recordings.recording import Samples, rates_agree

_SILENT_LEVELS = 4
_STUCK_SAMPLES = 256
_MOST_ERROR_VALUES = 3  # at either end
_COMPARED_LEVELS = 8
_SHORTEST_COMPARED = 64
_SAME_CORRELATION = 0.9999
_CLEAR_LEVEL_RATIO = 1.25


@dataclass(frozen=True)
class Finding:
    kind: str
    subjects: tuple[str, ...]  # the channels, files or classes that it is about
    message: str


def find_in_channel(samples: Samples, gaps: Sequence[int]) -> Iterator[tuple[str, str]]:
    """The kind and the message of each problem."""
    if gaps:
        places = listed((f"{gap:,}" for gap in gaps), most=5)
        count = "a gap" if len(gaps) == 1 else f"{len(gaps):,} gaps"
        yield "gaps", f"{count} in time, after sample {places}. No window will reach across one."
    if mixture := mixed_channels(samples):
        yield "interleaved", mixture.message
    levels = np.unique(samples[:: len(samples) // BLOCK_VALUES + 1])
    if len(samples) > 1 and samples.min() == samples.max():
        yield "dead", f"dead channel: every sample is {samples[0]:g}. Check the sensor and its wiring."
    elif len(levels) <= _SILENT_LEVELS and len(samples) >= _STUCK_SAMPLES:
        yield (
            "dead",
            f"nearly dead channel: it takes only {len(levels)} values. Check the sensor and its gain.",
        )
    elif len(levels) > 1:
        for value in _error_values(samples, levels):
            found = np.flatnonzero(samples == value)
            yield (
                "error_values",
                f"{value:.7g} stands out like a logger's error value ({len(found):,} in all, "
                f"first at sample {found[0] + 1:,}). Cut those parts out, or record it again.",
            )
        start, length = _longest_run(samples)
        if length >= _STUCK_SAMPLES:
            yield (
                "dead",
                f"stuck for {length:,} samples from sample {start + 1:,}. Check the sensor's connection.",
            )
        resolution = float(np.diff(levels.astype(np.float64)).min())
        if clipped := sum(_count_clipped(samples, sign, resolution) for sign in (1, -1)):
            share = clipped / len(samples)
            remedy = (
                "That is too few to do much harm."
                if share < 1e-3
                else "Record it again with a wider sensor range."
            )
            yield "clipping", f"clipping in {clipped:,} samples ({100 * share:.2g}%). {remedy}"


def _error_values(samples: Samples, levels: Samples) -> Iterator[float]:
    """Extremes with no samples near them. An impact rings, and so passes through the values between."""
    edge = min(_MOST_ERROR_VALUES, len(levels) // 3)
    low, high = float(levels[edge]), float(levels[-edge - 1])
    # Among counts, this one may lie within the signal, and then only its frequency shows it.
    if low <= -9999 <= high:
        near = samples[(samples > -10010) & (samples < -9988)]
        if np.sum(near == -9999) > max(2, len(near) / 2) and len(levels) > _STUCK_SAMPLES:
            yield -9999
    for sign, start, beyond in ((-1, low, samples[samples < low]), (1, high, samples[samples > high])):
        inner, span = start, max(high - low, 16 * float(np.diff(levels.astype(np.float64)).min()))
        for value in np.unique(beyond)[::sign].tolist():
            if abs(value - inner) > (0.1 if _is_code(value) else 5) * span:
                yield value
            else:
                inner, span = value, span + abs(value - inner)


def _is_code(value: float) -> bool:
    """Whether it is all nines, or an end of a converter's range."""
    size = abs(value)
    if size == 0 or re.fullmatch(r"9{3,}(?:\.9*)?|9{2}\.9+", f"{size:.7g}"):
        return True
    full = 2.0 ** round(math.log2(size))
    return full >= 1 and abs(size - full) <= (1 if full >= 128 else full / 1000)


def _longest_run(samples: Samples) -> tuple[int, int]:
    repeats = np.concatenate([[False], samples[1:] == samples[:-1], [False]])
    starts, stops = np.flatnonzero(repeats[1:] != repeats[:-1]).reshape(-1, 2).T
    longest = np.argmax(stops - starts) if len(starts) else None
    return (0, 1) if longest is None else (int(starts[longest]), int(stops[longest] - starts[longest]) + 1)


def _count_clipped(samples: Samples, sign: int, resolution: float) -> int:
    """Samples pile up on a rail. A free signal meets its extreme no more often than the next levels."""
    extreme = float(samples.max() if sign > 0 else samples.min())
    halfway = (extreme + float(samples.mean(dtype=np.float64))) / 2
    outer = samples[samples >= halfway] if sign > 0 else -samples[samples <= halfway]
    levels, counts = (values[-_COMPARED_LEVELS - 1 :] for values in np.unique(outer, return_counts=True))
    if len(levels) < 3:
        return 0
    # Where the resolution is fine, even two equal extremes are no accident.
    is_fine = float(levels[-1]) - float(levels[0]) > 500 * resolution
    return int(counts[-1]) if counts[-1] >= (1.5 if is_fine else 6) * counts[:-1].mean() else 0


def find_in_dataset(summaries: Sequence[Summary], beginnings: Sequence[Samples]) -> Iterator[Finding]:
    yield from _duplicates(summaries, beginnings)
    units = {summary.read_as: summary.file for summary in summaries if summary.read_as}
    if len(units) > 1:
        message = (
            f"their units differ ({listed(units)}). Give each sensor's sensitivity, so that all become g."
        )
        yield Finding("units", tuple(units.values()), message)
    classes: dict[str, list[Summary]] = defaultdict(list)
    for summary in summaries:
        if summary.label:
            classes[summary.label].append(summary)
    if len(classes) < 2:
        return
    for label, own in classes.items():
        others = [summary for summary in summaries if summary.label not in (label, None)]
        yield from _rate_gives_away(label, own, others)
        yield from _amplitude_gives_away(label, own, others)


def _duplicates(summaries: Sequence[Summary], beginnings: Sequence[Samples]) -> Iterator[Finding]:
    """A copy may be rounded, scaled or cut short. Only those that peak at the same place are compared."""
    firsts: dict[tuple[int, int], list[int]] = defaultdict(list)
    for index, beginning in enumerate(beginnings):
        if len(beginning) < _SHORTEST_COMPARED or np.ptp(beginning) == 0:
            continue
        early = beginning[: 4 * _SHORTEST_COMPARED]
        alike = firsts[int(early.argmax()), int(early.argmin())]
        twin = next((other for other in alike if _same_shape(beginning, beginnings[other])), None)
        if twin is None:
            alike.append(index)
            continue
        one, other = summaries[twin], summaries[index]
        labels = "" if one.label == other.label else f", labelled {one.label} and {other.label}"
        message = f"the same recording twice{labels}. A duplicate inflates the score; remove one."
        yield Finding("duplicate", (one.file, other.file), message)


def _same_shape(one: Samples, other: Samples) -> bool:
    length = min(len(one), len(other))
    with np.errstate(invalid="ignore", divide="ignore"):
        return bool(np.corrcoef(one[:length], other[:length])[0, 1] > _SAME_CORRELATION)


def _rate_gives_away(label: str, own: Sequence[Summary], others: Sequence[Summary]) -> Iterator[Finding]:
    ours, theirs = ({summary.sample_rate_hz or 0 for summary in group} for group in (own, others))
    if 0 not in ours | theirs and not any(rates_agree(one, other) for one in ours for other in theirs):
        rates = listed((f"{rate:g}" for rate in sorted(ours)), most=3)
        yield Finding(
            "rate",
            (label,),
            f"the sample rate gives this class away: no other is at {rates} Hz. Training resamples to one "
            "rate, but a model can still learn the recorder's settings. Record every class alike.",
        )


def _amplitude_gives_away(label: str, own: Sequence[Summary], others: Sequence[Summary]) -> Iterator[Finding]:
    ours, theirs = (sorted(summary.rms_as_read for summary in group) for group in (own, others))
    # With few recordings, chance alone sorts the classes by level, so it takes a wider gap.
    ratio = _CLEAR_LEVEL_RATIO if min(len(own), len(others)) > 1 and len(own) + len(others) > 7 else 3
    if ours[-1] * ratio < theirs[0] or ours[0] > theirs[-1] * ratio:
        yield Finding(
            "amplitude",
            (label,),
            f"the amplitude gives this class away: its RMS is {ours[0]:.3g} to {ours[-1]:.3g}, and the "
            f"others' is {theirs[0]:.3g} to {theirs[-1]:.3g}. Check that sensor and gain were alike.",
        )
