"""Windows on both sides of each decision, where a slightly wrong constant or comparison shows."""

from dataclasses import replace

import numpy as np

from ballpass.codegen.graph.graph import LINE_FIELDS
from ballpass.codegen.graph.model import Model
from ballpass.codegen.operators.base import Integers
from ballpass.codegen.vectors.margins import measure_margins
from ballpass.codegen.vectors.synthesis import Synthesiser, noise
from ballpass.codegen.vectors.windows import Window, guard_limit_windows, synthesised_windows

_BLEND_BITS, _RETRIES = 22, 10
_MOST_PATHS = 8  # for each decision
_MOST_SAMPLES = 400_000  # in all the paths together


def boundary_windows(model: Model) -> list[Window]:
    return guard_limit_windows(model, raised=False) + _guards_together(model) + _bisected(model)


def varied_windows(model: Model, count: int, seed: int = 0) -> list[Window]:
    """Random machine-like signals, at speeds all over the model's range."""
    synthesiser = Synthesiser(model)
    samples, speeds = synthesiser.windows(synthesiser.random(np.random.PCG64([1, seed]), count))
    return [Window(f"synthesised at random {at}", samples[at], int(speeds[at])) for at in range(count)]


def _guards_together(model: Model) -> list[Window]:
    """Each other guard beside the speed's, to show which comes first."""
    if not model.rpm_range:
        return []
    guarded = guard_limit_windows(model, raised=True)[:1] + synthesised_windows(model)[-1:]
    return [replace(window, name=f"{window.name}, at 0 rpm", centi_rpm=0) for window in guarded]


def _bisected(model: Model) -> list[Window]:
    """Blends a window for which a condition holds with others for which it does not, until it just fails.

    A margin may leap over zero, so there are several paths and retries. The nearest of each side is kept.
    """
    windows = synthesised_windows(model)
    if len(windows) < 2:
        return []
    # The speed is blended like one more sample.
    ends = np.stack([np.append(window.samples, window.centi_rpm) for window in windows]).astype(np.int64)
    names, margins, _ = _measure(model, ends)
    most = int(np.clip(_MOST_SAMPLES // (model.window * len(names)), 1, _MOST_PATHS))
    paths = [
        (column, *pair)
        for column in range(len(names))
        for pair in _pairs(margins[:, column], len(model.labels), most)
    ]
    columns, inside, outside = np.array(paths).T
    start, span = ends[inside], ends[outside] - ends[inside]
    # Each sample steps at a moment of its own, so that neighbouring blends differ by about one count.
    dither = (noise(start.size, 4) + 32768).reshape(start.shape).astype(np.int64) << _BLEND_BITS - 16

    rows, shares = np.arange(len(paths)), np.zeros(len(paths), np.int64)
    nearest: dict[tuple[int, bool], tuple[tuple[bool, int], Integers]] = {}

    def holds_at(shares: Integers, dither: Integers) -> Integers:
        blends = start + (span * shares.clip(0, 1 << _BLEND_BITS)[:, None] + dither >> _BLEND_BITS)
        margins, masked = (table[rows, columns] for table in _measure(model, blends)[1:])
        for column, margin, hidden, blend in zip(columns, margins, masked, blends, strict=True):
            side, rank = (column, margin > 0), (hidden, abs(margin))
            if side not in nearest or rank < nearest[side][0]:
                nearest[side] = rank, blend.copy()
        return (margins > 0).astype(np.int64)

    for bit in reversed(range(_BLEND_BITS)):
        shares += holds_at(shares + (1 << bit), dither) << bit
    for retry in range(1, _RETRIES + 1):
        holds_at(shares + (-2) ** retry * 16, np.roll(dither, retry, axis=1))
    return [
        Window(
            f"synthesised: {'just' if holds else 'not quite'} {names[column]}",
            blend[:-1].astype(np.int16),
            int(blend[-1]),
        )
        for (column, holds), (_, blend) in sorted(nearest.items())
    ]


def _pairs(margins: Integers, classes: int, count: int) -> list[tuple[int, int]]:
    """The two ends of each path. It leads to a class's window where it can, which no guard overrules."""
    inside, outside = np.flatnonzero(margins > 0), np.flatnonzero(margins <= 0)
    if not (len(inside) and len(outside)):
        return []
    outside = outside[: max(1, np.count_nonzero(outside < classes))]
    outside = np.roll(outside, -np.searchsorted(outside, inside[0]))
    return [(int(inside[0]), other) for other in np.resize(outside, count).tolist()]


def _measure(model: Model, rows: Integers) -> tuple[tuple[str, ...], Integers, Integers]:
    """The decisions' names and margins, and where a guard hides a decision from the answer."""
    samples, speeds = rows[:, :-1].astype(np.int16), rows[:, -1]
    margins = measure_margins(model, samples, speeds)
    names, values = margins.names, margins.values
    raised = values > 0
    raised[:, : len(model.labels)] = False
    masked = (raised.sum(axis=1, keepdims=True) > raised) | margins.refused[:, None]
    if model.line_names:
        # All lines share one threshold, which the least height found and the greatest not found enclose.
        found, _, height = margins.lines[:, : len(LINE_FIELDS)].T
        names += (f"{model.line_names[0]} found",)
        values = np.c_[values, height + np.where(found, 2**32, -(2**32))]
        masked = np.c_[masked, margins.refused]
    return names, values, masked
