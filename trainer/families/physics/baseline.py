"""What a healthy machine's recordings give: the depths of its own lines, and how loud and steady it is."""

from __future__ import annotations

import logging
import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import reduce

import numpy as np
from numpy.typing import NDArray
from scipy import linalg

from ballpass.codegen.graph.graph import run_in_batches
from ballpass.codegen.operators.base import Floats, Integers
from ballpass.codegen.operators.checks.baseline import BaselineExcess, FilterLevel, TurnSpread
from ballpass.codegen.operators.detector.bands import ENERGY_BITS, TOP_BAND
from ballpass.codegen.operators.detector.baseline import learn_depths
from ballpass.codegen.operators.detector.levels import DB
from ballpass.codegen.operators.detector.shaft import Shaft
from ballpass.codegen.operators.machine import PARTS, Machine
from ballpass.codegen.operators.signal.polar import LOG_BITS
from ballpass.trainer.data.labels import ABNORMAL
from ballpass.trainer.data.segments import Segment
from ballpass.trainer.families.physics.layout import Layout
from ballpass.trainer.families.physics.limits import Limits
from ballpass.trainer.families.physics.stages import Loudness, detector_graph

log = logging.getLogger(__name__)

LEVEL_MARGIN_DB = 6  # twice the loudest healthy window
_GROWTH_DB = 40  # for ten times the speed: forces grow with its square
_LOWEST_SPREAD_DB = 1.3
_ODD_LEVEL_DB, _ODD_SPREAD_DB = 12, 3  # above the median recording, which is more than a change of load gives
_BAD_SHARE = 1 / 3  # a recording with this share of bad windows is left out
_ORDER, _LOADING = 14, 0.01
_FRAMES = 256
_TAP_SUM = 60000
_SPEED_STEPS = 32
_WINDOWS_WANTED, _MOST_OVERLAP = 200, 8
_MOST_WINDOWS = 1000
_CORRELATED_SAMPLES = 1 << 16  # of each segment
_FAULTS = (*PARTS, ABNORMAL)


@dataclass(frozen=True)
class _Measures:
    """A row for each window."""

    recordings: Integers
    segments: Integers
    centi_rpm: Integers
    levels: Integers
    spreads: Integers
    band_levels: Floats  # in decibels
    depths: Integers
    faults: Integers  # what the detector finds with no baseline: an index into _FAULTS, or -1
    running: Integers  # 1 where any line but the mains' stands out

    def of(self, windows: NDArray[np.bool_]) -> _Measures:
        return _Measures(*(column[windows] for column in vars(self).values()))

    def shares(self, chosen: NDArray[np.bool_]) -> dict[int, float]:
        """For each recording, the share of its windows that are chosen."""
        return {int(each): chosen[self.recordings == each].mean() for each in np.unique(self.recordings)}

    def are_most(self, chosen: NDArray[np.bool_]) -> bool:
        """Each recording has one vote, however long it is."""
        votes = [share >= 1 / 2 for share in self.shares(chosen).values()]
        return 2 * sum(votes) > len(votes)


def learn_baseline(
    layout: Layout, machine: Machine, limits: Limits, healthy: Sequence[Segment]
) -> tuple[Machine, Loudness]:
    loudness, measures = _measure(layout, machine, limits, healthy)
    if left_out := _bad_recordings(measures, healthy):
        healthy = [segment for segment in healthy if segment.recording not in left_out]
        loudness, measures = _measure(layout, machine, limits, healthy)
    bad = _bad_windows(measures)
    _warn_of_faults(measures, bad, healthy)
    _warn_of_standstill(measures, healthy)
    kept = ~_near_bad_windows(measures, bad, math.ceil(layout.window / _hop(healthy, layout.window)))
    baseline = np.zeros_like(measures.depths[0])
    # The monitor sees each window once. Here the windows are repeated until the baseline converges.
    while not np.array_equal(learned := reduce(learn_depths, measures.depths[kept], baseline), baseline):
        baseline = learned
    excess = _excess(measures.levels[kept], measures.spreads[kept], measures.centi_rpm[kept], layout)
    return replace(machine, baseline=tuple(baseline.ravel().tolist())), replace(loudness, excess=excess)


def _measure(
    layout: Layout, machine: Machine, limits: Limits, healthy: Sequence[Segment]
) -> tuple[Loudness, _Measures]:
    turn = min(2**32 - 1, round(60 * layout.cell_rate * 256))
    loudness = Loudness(
        FilterLevel(_whitening_taps(healthy), max(_ORDER + 2, layout.window // _FRAMES)),
        TurnSpread(layout.cells.count, turn, log_step=1 << LOG_BITS - ENERGY_BITS - 1),
        BaselineExcess(np.zeros(1, np.int16), 0, 1, 0),  # until the windows are measured
    )
    graph = detector_graph(layout, machine, limits, 1 + len(PARTS), loudness)
    stages, hop, rows = (
        ("level", "spread", "spectra", "depths", "scores", "abnormal", "shaft"),
        _hop(healthy, layout.window),
        [],
    )
    for index, segment in enumerate(healthy):
        values = run_in_batches(graph, segment.windows(layout.window, hop), segment.centi_rpm, stages)
        levels, spreads, spectra, depths, scores, abnormal, shaft = (values[name] for name in stages)
        faults = np.where(abnormal[:, 0], len(PARTS), scores.argmax(axis=1) - 1)
        origin = (np.full(len(faults), value) for value in (segment.recording, index, segment.centi_rpm))
        bands, running = spectra[:, TOP_BAND:-1, 0] / DB, shaft[:, Shaft.HAS_LINE]
        rows.append((*origin, levels[:, 0], spreads[:, 0], bands, depths, faults, running))
    return loudness, _without_standstill(_Measures(*map(np.concatenate, zip(*rows, strict=True))))


def _without_standstill(measures: _Measures) -> _Measures:
    """Drops the windows of a stopped machine, or the running ones would be left out as too loud."""
    clean = (measures.running != 0) & (measures.faults < 0)
    if not clean.any():
        return measures
    quiet = measures.levels < np.median(measures.levels[clean]) - 100 * _ODD_LEVEL_DB
    # Noise shows a line now and then, so the quiet windows are dropped or kept together.
    return measures.of(~quiet) if 2 * measures.running[quiet].sum() < quiet.sum() else measures


def _bad_windows(measures: _Measures) -> NDArray[np.bool_]:
    """Those that are unlike most recordings: they show a fault, or are far louder or less steady."""
    recordings = np.unique(measures.recordings)
    owned = [measures.recordings == recording for recording in recordings]
    medians = np.array([np.median(measures.band_levels[own], axis=0) for own in owned])
    speeds = np.array([measures.centi_rpm[own].max() for own in owned])
    loud = np.zeros(len(measures.levels), np.bool_)
    for index, own in enumerate(owned):
        levels = _at_speed(medians, speeds, speeds[index])
        loud[own] = (measures.band_levels[own] > _lower_median(levels) + _ODD_LEVEL_DB).any(axis=1)
        if len(recordings) > 2:  # two may differ this much by their loads
            others = np.delete(levels, index, axis=0).max(axis=0)
            loud[own] |= (medians[index] > others + LEVEL_MARGIN_DB).any()
    faulty = measures.faults >= 0
    spread = _lower_median(np.array([np.median(measures.spreads[own]) for own in owned]))
    bad = (
        (faulty & (not measures.are_most(faulty))) | loud | (measures.spreads > spread + 100 * _ODD_SPREAD_DB)
    )
    return bad & (not measures.are_most(bad))


def _lower_median(rows: Floats) -> Floats:
    """A tie goes to the quieter recordings, since a loud baseline would hide faults."""
    return np.quantile(rows, 0.5, axis=0, method="lower")


def _at_speed(band_levels: Floats, centi_rpm: Integers, speed: int) -> Floats:
    """The loudest that these could become at another speed."""
    return band_levels + _GROWTH_DB * np.log10(np.maximum(speed / centi_rpm, 1))[:, None]


def _bad_recordings(measures: _Measures, healthy: Sequence[Segment]) -> set[int]:
    shares, faulty = measures.shares(_bad_windows(measures)), measures.shares(measures.faults >= 0)
    left_out = [recording for recording, share in shares.items() if share >= _BAD_SHARE]
    if len(left_out) == len(shares):
        return set()
    for recording in left_out:
        cause = (
            f"it looks like `{_commonest(measures.faults[measures.recordings == recording])}`"
            if faulty[recording] >= _BAD_SHARE
            else "it is far louder or less steady than the others"
        )
        log.warning(
            f"{_names([recording], healthy)} is labelled healthy, but {cause}. It is left out of the "
            "baseline. Check the bearing and the label."
        )
    return set(left_out)


def _commonest(faults: Integers) -> str:
    return _FAULTS[np.bincount(faults[faults >= 0]).argmax()]


def _names(recordings: Sequence[int], healthy: Sequence[Segment]) -> str:
    names = {segment.recording: segment.name for segment in healthy}
    return ", ".join(names[recording] or f"recording {recording + 1}" for recording in recordings)


def _near_bad_windows(measures: _Measures, bad: NDArray[np.bool_], overlapping: int) -> NDArray[np.bool_]:
    """A window that only overlaps a bad spell would still raise the limits."""
    near = bad.copy()
    for index in np.flatnonzero(bad):
        around = slice(max(index - overlapping, 0), index + overlapping + 1)
        near[around] |= measures.segments[around] == measures.segments[index]
    return near if near.mean() < 1 / 2 else bad


def _warn_of_faults(measures: _Measures, bad: NDArray[np.bool_], healthy: Sequence[Segment]) -> None:
    """Where most recordings show a fault, its lines are taken for the machine's own."""
    faulty = measures.faults >= 0
    learned = measures.shares(faulty & ~bad)
    if named := [recording for recording, share in learned.items() if share >= _BAD_SHARE]:
        log.warning(
            f"{faulty.mean():.0%} of the healthy windows look like `{_commonest(measures.faults)}`, and the "
            f"model learns to call them normal. Check the bearing, or leave out {_names(named, healthy)}."
        )


def _warn_of_standstill(measures: _Measures, healthy: Sequence[Segment]) -> None:
    if measures.are_most(still := measures.running == 0):
        named = [recording for recording, share in measures.shares(still).items() if share >= 1 / 2]
        log.warning(
            f"{still.mean():.0%} of the healthy windows show no sign of a running machine, in "
            f"{_names(named, healthy)}. If it stood still, the model will call it `abnormal` once it runs. "
            "Record it while it runs, and check --channel."
        )


def _hop(healthy: Sequence[Segment], window: int) -> int:
    """Windows overlap where there are few, and are spaced out where there are very many."""
    samples = sum(len(segment.samples) for segment in healthy)
    return max(window // _MOST_OVERLAP, min(window, samples // _WINDOWS_WANTED), samples // _MOST_WINDOWS)


def _whitening_taps(healthy: Sequence[Segment]) -> Integers:
    """After this filter every band of the healthy machine counts alike, so a rise in a quiet one shows."""
    lags = np.zeros(_ORDER + 1)
    for segment in healthy:
        steps = np.diff(segment.samples[:_CORRELATED_SAMPLES].astype(np.float64))
        lags += np.array([steps[lag:] @ steps[: len(steps) - lag] for lag in range(_ORDER + 1)]) / (
            steps @ steps + 1
        )
    lags[0] = lags[0] * (1 + _LOADING) + 1e-9
    predictor = np.r_[1, -linalg.solve_toeplitz(lags[:-1], lags[1:])]
    # The difference is taken after rounding, so that the taps add up to exactly zero.
    rounded = np.rint(predictor * _TAP_SUM / (2 * np.abs(predictor).sum()))
    return np.diff(rounded, prepend=0, append=0)[::-1].astype(np.int16)


def _excess(levels: Integers, spreads: Integers, centi_rpm: Integers, layout: Layout) -> BaselineExcess:
    rpm_range = layout.accepted_rpm
    slowest = int(100 * rpm_range[0])
    step = math.ceil((100 * rpm_range[1] - slowest + 1) / _SPEED_STEPS)
    tops = np.log10(slowest + step * np.arange(1, _SPEED_STEPS + 1))
    speeds = np.unique(centi_rpm)
    # A machine that was loud at some speed may be as loud at any higher one.
    loudest = np.maximum.accumulate([levels[centi_rpm == speed].max() for speed in speeds])
    known = np.log10(speeds)
    expected = np.interp(tops, known, loudest) + 100 * _GROWTH_DB * np.maximum(0, tops - known[-1])
    level_limits = np.minimum(expected + 100 * LEVEL_MARGIN_DB, 2**15 - 1).astype(np.int16)
    spread_limit = max(100 * _LOWEST_SPREAD_DB, 3 * float(np.median(spreads)), 1.25 * spreads.max())
    return BaselineExcess(level_limits, slowest, step, min(round(spread_limit), 2**15 - 1))
