"""Keeping a network from learning the few bearings that happen to be recorded.

Two things tell those bearings apart and say nothing of the next one: how loud or shrill each is, and a race
fault that shows no line of its own. By default only a clear line overrules the first. `--generalise` draws it
afresh for every fault, and leaves out the second.
"""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from ballpass.codegen.graph.labels import is_healthy
from ballpass.codegen.operators.base import Integers
from ballpass.trainer.bearings import part_named
from ballpass.trainer.families.spectral.examples import Examples
from ballpass.trainer.families.spectral.front_end import FOUND_CENTI_DB
from ballpass.trainer.families.spectral.lines import Line

RACES = ("outer", "inner")  # a damaged ball often shows no line, so its recordings all stay
_LEAST_KEPT = 1 / 3  # of a class; with fewer, its line does not show in this machine and says nothing
_SIMILAR_SPEED = 0.1
_STRAY_SHARE = 0.03  # of faulty windows, which may look healthy
_LOUDER_CENTI_DB = 1000
_HEALTHY_SHARE = 0.6  # of the gap between the healthy shape and the faults'
_CLEAR_CENTI_DB = 1800
_BORROWING_SHARE = 0.75  # the others keep their own shape, which helps where a line is only just clear


def shows_its_line(
    levels: Integers, lines: Sequence[Line], examples: Examples, labels: Sequence[str]
) -> NDArray[np.bool_]:
    """False for the windows of each race-fault recording in which that race's line is usually not found."""
    kept = np.ones(len(levels), bool)
    parts = np.array([part_named(label) for label in labels])[examples.classes]
    for column, line in enumerate(lines):
        if line.name in RACES and (own := parts == line.name).any():
            for recording in np.unique(examples.recordings[own]):
                rows = examples.recordings == recording
                kept[rows] = np.median(levels[rows, column]) >= FOUND_CENTI_DB
            if kept[own].mean() < _LEAST_KEPT:
                kept[own] = True
    return kept


def with_any_loudness(
    levels: Integers, centi_rpm: Integers, examples: Examples, labels: Sequence[str], seed: int
) -> Integers:
    """Draws each faulty window's last level, the floor or the shape, from faults' range near its speed."""
    faulty = ~np.array([is_healthy(label) for label in labels])[examples.classes]
    random, changed = np.random.default_rng(seed), levels.copy()
    for speed in np.unique(centi_rpm[faulty]):
        floors = levels[faulty & (np.abs(centi_rpm - speed) <= _SIMILAR_SPEED * speed), -1]
        rows = faulty & (centi_rpm == speed)
        lowest = int(np.quantile(floors, _STRAY_SHARE))
        changed[rows, -1] = random.integers(lowest, floors.max() + _LOUDER_CENTI_DB, rows.sum())
    return changed


def with_unsure_shape(
    levels: Integers,
    lines: Sequence[Line],
    examples: Examples,
    labels: Sequence[str],
    generalise: bool,
    seed: int,
) -> Integers:
    """Lets the projections of the shape, which follow the lines, decide only where no race's line is clear.

    So most windows with such a line borrow another fault's shape, or to `generalise` even a healthy one.
    Another load moves a healthy machine's shape too.
    """
    healthy = np.array([is_healthy(label) for label in labels])[examples.classes]
    parts = np.array([part_named(label) for label in labels])[examples.classes]
    random, changed = np.random.default_rng([1, seed]), levels.copy()
    shapes = changed[:, len(lines) :]
    if healthy.any() and not healthy.all():
        strays = 0 if generalise else _STRAY_SHARE  # drawing the loudness afresh has left none
        gap = max(0, np.quantile(shapes[~healthy, 0], strays) - shapes[healthy, 0].mean())
        shapes[healthy, 0] += random.integers(0, int(_HEALTHY_SHARE * gap) + 1, healthy.sum())
    clear = np.zeros(len(levels), bool)
    for column, line in enumerate(lines):
        if line.name in RACES:
            clear |= (parts == line.name) & (levels[:, column] >= _CLEAR_CENTI_DB)
    clear &= random.random(len(levels)) < _BORROWING_SHARE
    shapes[clear] = random.choice(levels[~healthy | generalise, len(lines) :], clear.sum())
    return changed
