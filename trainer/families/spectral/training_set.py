"""From training signals to what a network learns from: the chosen inputs and their values."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ballpass.codegen.operators.base import Floats, Integers
from ballpass.trainer.bearings import PARTS
from ballpass.trainer.data.segments import Segment
from ballpass.trainer.families.base import Task
from ballpass.trainer.families.spectral.examples import Examples, cut_examples
from ballpass.trainer.families.spectral.front_end import FrontEnd, candidate_front_ends
from ballpass.trainer.families.spectral.generalising import (
    RACES,
    shows_its_line,
    with_any_loudness,
    with_unsure_shape,
)
from ballpass.trainer.families.spectral.inputs import Inputs, with_shape
from ballpass.trainer.families.spectral.layout import Layout
from ballpass.trainer.families.spectral.selection import choose_lines, cost_of_lines
from ballpass.trainer.families.spectral.shape import shape_projections
from ballpass.trainer.families.spectral.support import measure_ripples
from ballpass.trainer.progress import Progress

_SELECTION_WINDOWS = 600
_FUNDAMENTALS = range(len(PARTS))


@dataclass(frozen=True)
class TrainingSet:
    """Each array has a row for each of the examples."""

    inputs: Inputs
    examples: Examples
    values: Floats  # of the inputs
    shapes: Integers
    drifts: Integers
    ripples: Integers
    learned: NDArray[np.bool_]  # the network learns from these, and the guard from all
    recorded: Floats | None = None  # the values before some were drawn afresh


def prepare_training_set(
    task: Task, layout: Layout, input_count: int, segments: Sequence[Segment], progress: Progress
) -> TrainingSet:
    settings = task.settings
    samples, centi_rpm, examples = cut_examples(segments, task.labels, layout)
    rows = examples.spread_over_classes(_SELECTION_WINDOWS)
    few, speeds = examples.take(rows), centi_rpm[rows]
    front_end = _choose_front_end(task, layout, samples[rows], speeds, few, progress)
    levels, shapes, drifts = front_end.measure(samples, centi_rpm)
    # The three fundamentals come before a second projection.
    wanted = 1 if settings.generalise else max(1, input_count - 1 - len(PARTS))
    projections = _projections(task, shapes, examples, wanted)
    # The next bearing's fault shows at a race's fundamental in the envelope, if not in the plain spectrum.
    trusts_lines = settings.generalise or (projections is not None and layout.features != "fft")
    given = _FUNDAMENTALS if settings.generalise else range(len(RACES) * trusts_lines)
    columns = choose_lines(
        _every_input(task, front_end, levels[rows], shapes[rows], speeds, few),
        few,
        input_count - 1 - (1 if projections is None else len(projections)),
        given,
    )
    levels = with_shape(levels[:, [*columns, -1]], shapes, projections)
    inputs = Inputs.centred_on(front_end, [layout.lines[column] for column in columns], levels, projections)
    learned = np.ones(len(levels), bool)
    recorded = inputs.from_levels(levels, centi_rpm) if trusts_lines else None
    if settings.generalise:
        learned = shows_its_line(levels, inputs.lines, examples, task.labels)
        levels = with_any_loudness(levels, centi_rpm, examples, task.labels, settings.seed)
    if trusts_lines and projections is not None:
        levels = with_unsure_shape(
            levels, inputs.lines, examples, task.labels, bool(settings.generalise), settings.seed
        )
    values = inputs.from_levels(levels, centi_rpm)
    return TrainingSet(inputs, examples, values, shapes, drifts, measure_ripples(samples), learned, recorded)


def _projections(task: Task, shapes: Integers, examples: Examples, most: int) -> Integers | None:
    return None if task.settings.absolute_level else shape_projections(shapes, examples, task.labels)[:most]


def _every_input(
    task: Task,
    front_end: FrontEnd,
    levels: Integers,
    shapes: Integers,
    centi_rpm: Integers,
    examples: Examples,
) -> Floats:
    """All the lines, the floor or the first projection in its place, and the speed."""
    first = _projections(task, shapes, examples, 1)
    levels = with_shape(levels, shapes, first)
    return Inputs.centred_on(front_end, front_end.layout.lines, levels, first).from_levels(levels, centi_rpm)


def _choose_front_end(
    task: Task, layout: Layout, samples: Integers, centi_rpm: Integers, examples: Examples, progress: Progress
) -> FrontEnd:
    """A band is rated on the fundamentals alone: with a free choice, some line flatters any band."""
    candidates, costs = candidate_front_ends(layout), []
    if len(candidates) == 1:
        return candidates[0]
    for front_end in candidates:
        levels, shapes, _ = front_end.measure(samples, centi_rpm)
        values = _every_input(task, front_end, levels, shapes, centi_rpm, examples)
        costs.append(cost_of_lines(values, examples, _FUNDAMENTALS))
        progress(len(costs) / len(candidates))
    return candidates[np.argmin(costs)]
