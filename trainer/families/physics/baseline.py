"""What a healthy machine's recordings give: the limits beyond which a window is `abnormal`."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import linalg

from ballpass.codegen.graph.graph import CENTI_RPM, SAMPLES, GraphBuilder, run_in_batches
from ballpass.codegen.operators.base import Integers
from ballpass.codegen.operators.checks.baseline import BaselineExcess, FilterLevel, TurnSpread, Unexplained
from ballpass.trainer.data.segments import Segment
from ballpass.trainer.families.physics.examples import HealthyEnvelopes
from ballpass.trainer.families.physics.front_end import FrontEnd

LEVEL_MARGIN_DB = 6  # twice the loudest healthy window
_GROWTH_DB = 40  # for ten times the speed: forces grow with its square
_LOWEST_SPREAD_DB = 1.3
_ORDER, _LOADING = 14, 0.01
_FRAMES = 256
_TAP_SUM = 60000
_SPEED_STEPS = 32
_WINDOWS_WANTED, _MOST_OVERLAP = 200, 8
_MOST_WINDOWS = 3000
_MOST_ENVELOPES = 400
_CORRELATED_SAMPLES = 1 << 16  # of each segment


@dataclass(frozen=True)
class Baseline:
    level: FilterLevel
    spread: TurnSpread
    excess: BaselineExcess
    healthy: HealthyEnvelopes

    def add_measures(self, builder: GraphBuilder) -> None:
        _add_measures(builder, self.level, self.spread)

    def add_decision(self, builder: GraphBuilder, scores: str, name: str) -> None:
        builder.add("excess", self.excess, "level", "spread", CENTI_RPM)
        builder.add(name, Unexplained(), "excess", scores)


def learn_baseline(front_end: FrontEnd, healthy: Sequence[Segment]) -> Baseline:
    layout = front_end.layout
    level = FilterLevel(_whitening_taps(healthy), max(_ORDER + 2, layout.window // _FRAMES))
    spread = TurnSpread(layout.count, min(2**32 - 1, round(60 * layout.cell_rate * 256)))
    builder = front_end.start()
    _add_measures(builder, level, spread)
    graph, stages = builder.build(), ("envelope", "level", "spread")

    hop = _hop(healthy, layout.window)
    envelopes, levels, spreads, speeds = [], [], [], []
    for segment in healthy:
        values = run_in_batches(graph, segment.windows(layout.window, hop), segment.centi_rpm, stages)
        envelopes += list(values["envelope"])
        levels += values["level"][:, 0].tolist()
        spreads += values["spread"][:, 0].tolist()
        speeds += [segment.centi_rpm] * len(values["level"])
    excess = _limits(np.array(levels), np.array(spreads), np.array(speeds), layout.accepted_rpm)
    every = math.ceil(len(speeds) / _MOST_ENVELOPES)
    return Baseline(
        level, spread, excess, HealthyEnvelopes(np.array(envelopes[::every]), np.array(speeds[::every]))
    )


def _add_measures(builder: GraphBuilder, level: FilterLevel, spread: TurnSpread) -> None:
    builder.add("level", level, SAMPLES)
    builder.add("spread", spread, "modulation", CENTI_RPM)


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


def _limits(
    levels: Integers, spreads: Integers, centi_rpm: Integers, rpm_range: tuple[float, float]
) -> BaselineExcess:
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
