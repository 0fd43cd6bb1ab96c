"""The `unknown` guard of the networks that read a waveform.

A network gives a confident class for any signal. So the guard takes a signature of each training window's
spectrum, covers those with boxes that shut out random decoys, and lets the network answer a class only inside
those that held it.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache

import numpy as np

from ballpass.codegen.graph.graph import SAMPLES, Graph, Node, run_in_batches
from ballpass.codegen.graph.labels import is_healthy
from ballpass.codegen.operators.base import Floats, Integers
from ballpass.codegen.operators.checks.likeness import HIGHEST_RATIO, HISTORY, OutsideBoxes, StepRatios
from ballpass.codegen.operators.checks.sensor import SensorCheck
from ballpass.codegen.operators.signal.standardise import Standardise
from ballpass.trainer.data.segments import Segment, cut_windows
from ballpass.trainer.families.boxes import cover, holding, needed_for
from ballpass.trainer.families.decoys import decoy_batches

MOST_BOXES = 56  # each takes 12 bytes of flash and up to 12 cycles
_MOST_WINDOWS = 16384
_FINEST_HOP = 1 / 4  # of a window
_UNROLLED = 32  # samples that standardising takes at a time
_NOISE_WINDOWS, _TOLERATED_NOISE = 64, 0.05


def with_guard(
    graph: Graph,
    labels: Sequence[str],
    segments: Sequence[Segment],
    scores: Callable[[Integers], Floats],
    whole: bool = False,
) -> tuple[Graph, tuple[str, ...]]:
    """The graph, which now answers `unknown` for what is unlike the `segments`, and any notes on that.

    `scores` runs the float network. Reading the `whole` window is sharper, and costs more cycles.
    """
    samples = sum(len(segment.samples) for segment in segments)
    hop = max(int(_FINEST_HOP * graph.window), samples // _MOST_WINDOWS)
    hop |= 1  # so that overlapping windows take the low band at other samples
    windows = cut_windows(segments, graph.window, hop).samples
    overlap = max(1, len(windows) * graph.window / samples)
    broken = SensorCheck.for_window(graph.window).evaluate(windows)[:, 0] != 0
    windows = windows if broken.all() else windows[~broken]
    ratios = StepRatios.for_window(graph.window, whole)
    read = min(graph.window, -(-(HISTORY + ratios.count) // _UNROLLED) * _UNROLLED)
    before, after = _with_ratios(graph, ratios, read)
    signature = Graph(graph.window, before[-2:], before[-1].name)

    def ratios_of(samples: Integers) -> Integers:
        return run_in_batches(signature, samples, 0, (signature.scores,))[signature.scores]

    points, decoys = ratios_of(windows).astype(np.float32), _decoy_ratios(ratios.count, read)
    boxes = _cover(points, decoys, scores(windows).argmax(axis=1), labels, overlap)
    guard = Node("unfamiliar", boxes, (signature.scores, graph.scores))
    guarded = replace(graph, nodes=(*before, *after, guard), guards={**graph.guards, "unknown": guard.name})

    noise = np.random.default_rng(0).normal(0, 3000, (_NOISE_WINDOWS, graph.window)).astype(np.int16)
    inside = holding(ratios_of(noise), boxes.low, boxes.high).any(axis=1)
    note = (
        "Some training windows are like white noise, so the model may give plain noise a class instead of "
        "`unknown`."
    )
    return guarded, (note,) if inside.mean() > _TOLERATED_NOISE else ()


@cache
def _decoy_ratios(count: int, read: int) -> Floats:
    ratios, standardise = StepRatios(count), Standardise.quantise((read,))
    batches = [ratios.evaluate(standardise.evaluate(batch)) for batch in decoy_batches(read)]
    return np.vstack(batches).astype(np.float32)


def _with_ratios(graph: Graph, ratios: StepRatios, read: int) -> tuple[tuple[Node, ...], tuple[Node, ...]]:
    """The stages up to a new one that takes the ratios, and those after it."""
    nodes = graph.nodes
    # Not an imported network's "normalise", which is scaled for that network.
    end = next((at + 1 for at, node in enumerate(nodes) if node.name == "standardise"), None)
    if end is None:
        # Last, where the network has freed its memory, and only of the samples that are read.
        nodes = (*nodes, Node("standardise", Standardise.quantise((read,)), (SAMPLES,)))
        end = len(nodes)
    return (*nodes[:end], Node("step_ratios", ratios, (nodes[end - 1].name,))), nodes[end:]


def _cover(
    points: Floats, decoys: Floats, named: Integers, labels: Sequence[str], overlap: float
) -> OutsideBoxes:
    """`named` is each window's class by the network. Healthy windows get boxes that allow no fault."""
    healthy = np.array([is_healthy(label) for label in labels])
    groups = [points[rows] for rows in (healthy[named], ~healthy[named]) if rows.any()]
    first = int(np.clip(round(MOST_BOXES * len(groups[0]) / len(points)), 2, MOST_BOXES - 2))
    shares = (first, MOST_BOXES - first) if len(groups) > 1 else (MOST_BOXES,)
    covers = [cover(group, decoys, share, overlap) for group, share in zip(groups, shares, strict=True)]
    low, high = map(np.vstack, zip(*covers, strict=True))
    low, high = np.stack([np.ceil(low), np.floor(high)]).clip(0, HIGHEST_RATIO).astype(np.uint8)
    allowed = np.repeat(healthy[:, None], len(low), axis=1)
    faulty = slice(len(covers[0][0]) if len(groups) > 1 else 0, None)
    faults = np.flatnonzero(~healthy)
    allowed[faults, faulty] = needed_for(named == faults[:, None], points, low[faulty], high[faulty])
    return OutsideBoxes(low, high, allowed.astype(np.uint8))
