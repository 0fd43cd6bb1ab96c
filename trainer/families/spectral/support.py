"""Answering `unknown` for a fault that shows neither its line nor the trained machine's resonances.

A network knows a fault with no line by its spectral shape alone, and a band of noise can have that shape.
"""

from collections.abc import Sequence

import numpy as np

from ballpass.codegen.graph.graph import SAMPLES, GraphBuilder
from ballpass.codegen.graph.labels import is_healthy
from ballpass.codegen.operators.base import Integers
from ballpass.codegen.operators.checks.resonances import (
    ANY_HEIGHT,
    MOST_BANDS,
    NO_HEIGHT,
    Breadth,
    Excerpt,
    Resemblance,
    Unsupported,
    ripples,
)
from ballpass.codegen.operators.signal.spectrum import LogSpectrum
from ballpass.trainer.bearings import part_named
from ballpass.trainer.families.spectral.examples import Examples
from ballpass.trainer.families.spectral.inputs import Inputs

# Short windows are chosen to save cycles. With the short excerpt, other signals pass twice as often.
_SHORT_WINDOW, _SHORT_EXCERPT, _LONG_EXCERPT = 4096, 512, 1024
_LEAST_HEIGHT = 2400  # centi-decibels; the sloping envelope spectrum of a narrow band of noise nears this
_LEAST_BREADTH = 24  # bins; a tone fills three, and 99% of real race faults fill 29 or more
_LOST = 0.002  # of the faulty windows
_HIGHEST_LIMIT = 0.5  # of the usual resemblance, which leaves room for a bearing of another make


def measure_ripples(samples: Integers) -> Integers:
    builder = GraphBuilder(samples.shape[1])
    pool = _add_spectrum(builder)
    return ripples(builder.run(samples), pool)


def add_support(
    builder: GraphBuilder, inputs: Inputs, rippled: Integers, examples: Examples, labels: Sequence[str]
) -> str:
    """Follows the stage `unfamiliar`, and returns the name of the flag that includes it."""
    faulty = ~np.array([is_healthy(label) for label in labels])[examples.classes]
    rows = faulty if faulty.any() else ~faulty
    weights, least = _fit_resemblance(rippled[rows], examples.take(rows))
    resemblance = Resemblance(_add_spectrum(builder), weights)
    bins = resemblance.pool * resemblance.bands
    builder.add("resemblance", resemblance)
    builder.add("breadth", Breadth(bins // 8), "excerpt_spectrum")  # above the shaft's own tones
    heights = np.array([_least_heights(label, inputs) for label in labels], np.int32)
    guard = Unsupported(least, min(_LEAST_BREADTH, bins // 10), heights)
    builder.add("unsupported", guard, "unfamiliar", "resemblance", "breadth", "lines", "scores")
    return builder.last


def _add_spectrum(builder: GraphBuilder) -> int:
    """Returns how many of its bins make a band."""
    count = min(builder.window, _SHORT_EXCERPT) if builder.window <= _SHORT_WINDOW else _LONG_EXCERPT
    length = 1 << (count - 1).bit_length()
    excerpt = builder.add("excerpt", Excerpt(count), SAMPLES)
    builder.add("excerpt_spectrum", LogSpectrum.design(excerpt, count, length, length // 2))
    return max(1, length // 2 // MOST_BANDS)


def _fit_resemblance(rippled: Integers, examples: Examples) -> tuple[Integers, int]:
    """Weights in the form of the mean ripples, and a limit that also holds for windows left out of them."""
    mean = rippled[~examples.validation()].mean(axis=0)
    weights = np.rint(127 * mean / max(1, np.abs(mean).max())).astype(np.int8)
    lowest, usual = np.quantile(rippled @ weights, [_LOST, 0.5])
    return weights, int(min(lowest, _HIGHEST_LIMIT * usual))


def _least_heights(label: str, inputs: Inputs) -> list[int]:
    """A part has its own lines, and another fault any. In a plain spectrum, any tone would pass for one."""
    if is_healthy(label):
        return [ANY_HEIGHT] * len(inputs.lines)
    part, trusted = part_named(label), inputs.front_end.layout.features != "fft"
    return [_LEAST_HEIGHT if trusted and part in (None, line.part) else NO_HEIGHT for line in inputs.lines]
