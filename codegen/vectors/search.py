"""Finding a synthesised window for each class and for each cause of a guard, from the model alone.

The search is differential evolution. Each goal breeds from its best few windows, whichever goal they were
made for, and starts afresh when it stalls.
"""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from ballpass.codegen.graph.model import Examples, Model
from ballpass.codegen.operators.base import Floats
from ballpass.codegen.vectors.margins import Margins, measure_margins
from ballpass.codegen.vectors.synthesis import Synthesiser, uniform

_FIRST_WINDOWS, _CHILDREN, _PARENTS = 96, 12, 6
_PATIENCE = 12  # generations without a gain of a tenth
_CLASS_ATTEMPTS, _CAUSE_ATTEMPTS = 6, 1  # many causes can hold only together with another
_MOST_SAMPLES = 60_000_000  # in all the windows tried: a few seconds' work
_FEWEST_WINDOWS, _MOST_WINDOWS = 48, 20_000
_DISTANCE_WEIGHT = 3  # of the distance from a class's centres, against its lack of score


@dataclass
class _Goal:
    attempts: int
    parents: Floats
    misses: Floats  # of each parent, the least first
    record: float = np.inf
    stalled: int = 0

    @property
    def reached(self) -> bool:
        return 0 in self.misses[:1]

    def select(self, parameters: Floats, misses: Floats) -> None:
        parameters, misses = np.vstack([self.parents, parameters]), np.r_[self.misses, misses]
        best = np.argsort(misses, kind="stable")[:_PARENTS]
        self.parents, self.misses = parameters[best], misses[best]
        self.stalled += 1
        if self.misses[0] < 0.9 * self.record:
            self.record, self.stalled = self.misses[0], 0

    def breed(self, synthesiser: Synthesiser, bits: np.random.PCG64) -> Floats:
        if self.stalled >= _PATIENCE:
            self.attempts -= 1
            self.parents, self.misses, self.record = self.parents[:0], self.misses[:0], np.inf
            return synthesiser.random(bits, 3 * _CHILDREN)
        ranks = uniform(bits, 3, _CHILDREN)
        ranks[0] *= ranks[0]
        parent, towards, away = self.parents[(ranks * len(self.parents)).astype(int)]
        stride, share, reach = uniform(bits, 3, _CHILDREN, 1)
        chosen, up, down = uniform(bits, 3, *parent.shape)
        mutation = (chosen < 0.05 + 0.3 * share) * (up - down) * (0.1 + reach * reach)
        children: Floats = parent + 0.7 * stride * (towards - away) + mutation
        return children.clip(0, 1)


@lru_cache(maxsize=4)
def search_examples(model: Model, seed: int = 0) -> tuple[Examples, list[str]]:
    """The windows that were found, and the class or cause that each shows."""
    synthesiser, bits, classes = Synthesiser(model), np.random.PCG64(seed), len(model.labels)
    budget = int(np.clip(_MOST_SAMPLES // model.window, _FEWEST_WINDOWS, _MOST_WINDOWS))
    parameters = synthesiser.random(bits, min(_FIRST_WINDOWS, budget))
    margins = first = measure_margins(model, *synthesiser.windows(parameters))
    goals = [
        _Goal(_CLASS_ATTEMPTS if column < classes else _CAUSE_ATTEMPTS, parameters[:0], np.empty(0))
        for column in range(len(first.names))
    ]
    while True:
        budget -= len(parameters)
        for goal, misses in zip(goals, _misses(margins, first, classes).T, strict=True):
            goal.select(parameters, misses)
        pursued = [goal for goal in goals if not goal.reached and goal.attempts > (goal.stalled >= _PATIENCE)]
        if budget <= 0 or not pursued:
            break
        parameters = np.vstack([goal.breed(synthesiser, bits) for goal in pursued])
        margins = measure_margins(model, *synthesiser.windows(parameters))
    found = [column for column, goal in enumerate(goals) if goal.reached]
    parameters = np.stack([goal.parents[0] for goal in goals])[found]
    return Examples(*synthesiser.windows(parameters)), [first.names[column] for column in found]


def _misses(margins: Margins, first: Margins, classes: int) -> Floats:
    """For each window and goal: zero where the goal's condition holds and no other guard is raised.

    The first windows give each margin its scale.
    """
    scales = np.median(np.abs(first.values), axis=0) + 1
    short = np.sqrt(np.maximum(0, 1 - margins.values) / scales)
    over = np.sqrt(np.maximum(0, margins.values) / scales)
    over[:, :classes] = 0
    remote = np.sqrt(margins.distances / (np.median(first.distances, axis=0) + 1))
    short[:, :classes] += np.where(short[:, :classes] > 0, _DISTANCE_WEIGHT * remote, 0)
    misses: Floats = short + (over.sum(axis=1, keepdims=True) - over) + 100 * margins.refused[:, None]
    return misses
