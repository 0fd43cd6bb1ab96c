"""Windows on both sides of each decision, where a slightly wrong constant or comparison shows."""

from dataclasses import dataclass, field, replace

import numpy as np

from ballpass.codegen.graph.graph import LINE_FIELDS
from ballpass.codegen.graph.model import Model
from ballpass.codegen.operators.base import Integers
from ballpass.codegen.operators.machine import at_speeds
from ballpass.codegen.vectors.margins import measure_margins
from ballpass.codegen.vectors.synthesis import noise, uniform
from ballpass.codegen.vectors.windows import (
    Window,
    guard_limit_windows,
    machine_of_examples,
    synthesised_windows,
)

_BLEND_BITS, _RETRIES = 22, 10
_SEARCH_COST = 50_000
_MOST_PATHS = 8  # for each decision
_MOST_SAMPLES = 400_000  # in all the paths together
_ROUNDS, _CLOSING_SAMPLES = 40, 24_000_000  # of closing in; the samples are those of all rounds
_TIE_SEEDS = (4, 5)


@dataclass
class _Side:
    """The nearest window so far on one side of a decision."""

    name: str
    column: int
    holds: bool
    row: Integers = field(default_factory=lambda: np.empty(0, np.int64))  # the samples, and then the speed
    rank: tuple[bool, int] = (True, 2**63)  # whether a guard hides it, and its steps from the limit

    def offer(self, row: Integers, margin: int, hidden: bool) -> None:
        rank = bool(hidden), abs(int(margin) - self.holds)
        if (margin > 0) == self.holds and rank <= self.rank:
            self.row, self.rank = row.copy(), rank


def boundary_windows(model: Model) -> list[Window]:
    """The nearest on each side of each decision."""
    return _windows(model, _bisected(model, each_path=False))


def exact_boundary_windows(model: Model) -> list[Window]:
    """Each class beside each other, and a longer search for windows that are one step from each limit."""
    nearest = _bisected(model, each_path=True)
    _close_in(model, nearest, seed=3)
    # Only a tie shows that the first of equal scores wins. At these sides' limits there is always one.
    tying = [side for side in nearest if side.column == (0 if side.holds else len(model.labels) - 1)]
    for seed in _TIE_SEEDS:
        if all(side.rank[1] for side in tying):
            _close_in(model, tying, seed)
    return _windows(model, nearest)


def _cost(model: Model) -> int:
    """Of diagnosing a window, in samples. A search for speed and bearings costs as much in a short one."""
    return max(model.window, _SEARCH_COST) if model.graph.machine else model.window


def _guards_together(model: Model) -> list[Window]:
    """Each other guard beside the speed's, to show which comes first."""
    if not model.rpm_range:
        return []
    guarded = guard_limit_windows(model, raised=True)[:1] + synthesised_windows(model)[-1:]
    return [replace(window, name=f"{window.name}, at 0 rpm", centi_rpm=0, machine=None) for window in guarded]


def _bisected(model: Model, each_path: bool) -> list[_Side]:
    """Blends a window for which a condition holds with others for which it does not, until it just fails.

    A margin may leap over zero, so there are several paths and retries.
    """
    windows = synthesised_windows(model)
    if len(windows) < 2:
        return []
    # The speed is blended like one more sample.
    ends = np.stack([np.append(window.samples, window.centi_rpm) for window in windows]).astype(np.int64)
    names, margins, _ = _measure(model, ends)
    most = int(np.clip(_MOST_SAMPLES // (_cost(model) * len(names)), 1, _MOST_PATHS))
    classes, paths, rivals = len(model.labels), [], []
    sides: dict[tuple[int, int, bool], _Side] = {}
    for column in range(len(names)):
        for pair in _pairs(margins[:, column], classes, most):
            paths.append((column, *pair))
            rivals.append(pair[1] if each_path and column < classes else -1)
            for holds in (False, True):
                sides.setdefault((column, rivals[-1], holds), _Side(names[column], column, holds))
    if not paths:
        return []
    columns, inside, outside = np.array(paths).T
    start, span = ends[inside], ends[outside] - ends[inside]
    # Each sample steps at a moment of its own, so that neighbouring blends differ by about one count.
    dither = (noise(start.size, 4) + 32768).reshape(start.shape).astype(np.int64) << _BLEND_BITS - 16
    rows, shares = np.arange(len(paths)), np.zeros(len(paths), np.int64)

    def holds_at(shares: Integers, dither: Integers) -> Integers:
        blends = start + (span * shares.clip(0, 1 << _BLEND_BITS)[:, None] + dither >> _BLEND_BITS)
        margins, masked = (table[rows, columns] for table in _measure(model, blends)[1:])
        for column, rival, margin, hidden, blend in zip(
            columns, rivals, margins, masked, blends, strict=True
        ):
            sides[column, rival, margin > 0].offer(blend, margin, hidden)
        return (margins > 0).astype(np.int64)

    for bit in reversed(range(_BLEND_BITS)):
        shares += holds_at(shares + (1 << bit), dither) << bit
    for retry in range(1, _RETRIES + 1):
        holds_at(shares + (-2) ** retry * 16, np.roll(dither, retry, axis=1))
    return [side for _, side in sorted(sides.items()) if len(side.row)]


def _close_in(model: Model, sides: list[_Side], seed: int) -> None:
    """Moves a few samples of the nearest windows by a count, towards margins of 0 and 1."""
    bits = np.random.PCG64(seed)
    for _ in range(_ROUNDS):
        if not (pending := [side for side in sides if side.rank[1]]):
            return
        tries = max(2, _CLOSING_SAMPLES // (_ROUNDS * len(pending) * _cost(model)))
        rows = np.repeat([side.row for side in pending], tries, axis=0)
        shares = model.window ** uniform(bits, len(rows), 1) / model.window
        draws = uniform(bits, len(rows), model.window)
        steps = (draws < shares / 2).astype(np.int64) - (draws > 1 - shares / 2)
        rows[:, :-1] = (rows[:, :-1] + steps).clip(-32768, 32767)
        _, margins, masked = _measure(model, rows)
        for number, row in enumerate(rows):
            side = pending[number // tries]
            side.offer(row, margins[number, side.column], masked[number, side.column])


def _windows(model: Model, sides: list[_Side]) -> list[Window]:
    nearest = [
        Window(
            f"synthesised: {'just' if side.holds else 'not quite'} {side.name}",
            side.row[:-1].astype(np.int16),
            int(side.row[-1]),
            machine=machine_of_examples(model),
        )
        for side in sides
    ]
    return guard_limit_windows(model, raised=False) + _guards_together(model) + nearest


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
    machine = machine_of_examples(model)
    margins = measure_margins(model, samples, speeds, at_speeds(machine.words(), speeds) if machine else None)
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
