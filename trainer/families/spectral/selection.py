"""Choosing the most telling band and lines.

A choice is judged by a quick stand-in for the networks: each window votes, softly, for the classes of the
recordings whose means are nearest. It is scored twice: with every recording to choose from, and without
those of the window's own bearing. The second keeps lines that only tell bearings apart from being chosen.
"""

from collections.abc import Sequence

import numpy as np

from ballpass.codegen.operators.base import Floats
from ballpass.trainer.families.spectral.examples import Examples

_ALWAYS = (-2, -1)  # the columns of the floor and the speed
_MOST_RECORDINGS = 256
_SOFTNESS = 1  # of the votes, in units of the scatter within a recording
_NEGLIGIBLE_ERROR = 0.01
_UNSEEN_WEIGHT = 2


class Judge:
    def __init__(self, features: Floats, examples: Examples) -> None:
        _, firsts, groups = np.unique(examples.recordings, return_index=True, return_inverse=True)
        sizes = np.bincount(groups)
        means = np.stack([np.bincount(groups, column) for column in features.T], axis=1) / sizes[:, None]
        freedom = len(features) - len(means)
        scatter = ((features - means[groups]) ** 2).sum() / freedom if freedom else features.var(0).sum() / 4
        self._unit = _SOFTNESS * np.sqrt(2 * scatter / features.shape[1]) + 1e-6
        kept = np.arange(0, len(means), -(-len(means) // _MOST_RECORDINGS))
        self._features, self._means = features.astype(np.float32), means[kept].astype(np.float32)
        voters = examples.take(firsts[kept])
        self._weights = examples.weights
        self._votes = voters.weights.astype(np.float32)
        self._right = examples.classes[:, None] == voters.classes
        # A class with one bearing has no other to learn from, so its own recordings stay in.
        others = examples.bearings[:, None] != voters.bearings
        self._unseen = others | ~(others & self._right).any(axis=1, keepdims=True)

    def distances(self, columns: Sequence[int]) -> Floats:
        total = np.zeros(self._right.shape, np.float32)
        for column in columns:
            total += (
                (self._features[:, column, None] - self._means[:, column]) / np.float32(self._unit)
            ) ** 2
        return total

    def cost(self, distances: Floats) -> float:
        seen, unseen = self._error(distances), self._error(np.where(self._unseen, distances, np.inf))
        return float(np.log(seen + _NEGLIGIBLE_ERROR) + _UNSEEN_WEIGHT * np.log(unseen + _NEGLIGIBLE_ERROR))

    def _error(self, distances: Floats) -> float:
        votes = np.exp(np.maximum(distances.min(axis=1, keepdims=True) - distances, -60)) * self._votes
        return float(
            1 - np.average((votes * self._right).sum(axis=1) / votes.sum(axis=1), weights=self._weights)
        )


def cost_of_lines(features: Floats, examples: Examples, columns: Sequence[int]) -> float:
    judge = Judge(features, examples)
    return judge.cost(judge.distances([*columns, *_ALWAYS]))


def choose_lines(features: Floats, examples: Examples, count: int, given: Sequence[int] = ()) -> list[int]:
    """Adds the best line to those given until there are `count`, and returns their columns in that order."""
    judge = Judge(features, examples)
    chosen = list(given[:count])
    so_far = judge.distances([*chosen, *_ALWAYS])
    while len(chosen) < count:
        remaining = (column for column in range(features.shape[1] - len(_ALWAYS)) if column not in chosen)
        chosen.append(min(remaining, key=lambda column: judge.cost(so_far + judge.distances([column]))))
        so_far = so_far + judge.distances(chosen[-1:])
    return chosen
