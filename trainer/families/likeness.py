"""The `unknown` guard of the networks that read a waveform.

A network gives a confident class for any signal. So the guard takes a signature of each training window's
spectrum, covers those with ellipsoids that shut out random decoys, and lets the network answer a class only
inside those that held it.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache

import numpy as np

from ballpass.codegen.graph.graph import SAMPLES, Graph, Node, run_in_batches
from ballpass.codegen.graph.labels import is_healthy
from ballpass.codegen.operators.base import Floats, Integers
from ballpass.codegen.operators.checks.likeness import BLOCK, HISTORY, OutsideEllipsoids, StepRatios
from ballpass.codegen.operators.checks.sensor import SensorCheck
from ballpass.codegen.operators.signal.standardise import Standardise
from ballpass.trainer.data.segments import Segment, cut_windows
from ballpass.trainer.families.decoys import decoy_batches
from ballpass.trainer.families.ellipsoids import cover, needed_for, radii

FEW_ELLIPSOIDS, _MANY_ELLIPSOIDS = 14, 22  # few where cycles and flash are short; each takes 35 bytes
_ALL_ELLIPSOIDS = 32  # for the shortest windows
# See `cover`. A signature of more samples is sharper, and can afford to hold rarer windows.
_PRICE_OF_A_SAMPLE, _LEAST_PRICE = 0.35, 110
_MOST_WINDOWS = 16384
_USUAL_WINDOW = 1024  # shorter ones cost less, so more windows and decoys are used, up to four times as many
_FINEST_HOP = 1 / 16  # of a window
# With fewer samples in a signature, or fewer windows, wide ellipsoids would let many other signals in.
_SHARP_SAMPLES, _MANY_WINDOWS = 512, 2000
_LOST = 0.003  # of unseen windows, which such a guard gives up to be narrow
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
    hop = max(int(_FINEST_HOP * graph.window), samples // (_MOST_WINDOWS * _cheapness(graph.window)))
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

    points, decoys = ratios_of(windows).astype(np.float32), _decoy_ratios(ratios.count, ratios.low_step, read)
    most = _MANY_ELLIPSOIDS if ratios.low_step < BLOCK else FEW_ELLIPSOIDS
    most = _ALL_ELLIPSOIDS if ratios.low_step < BLOCK and ratios.count < _SHARP_SAMPLES / 2 else most
    price = max(_LEAST_PRICE, _PRICE_OF_A_SAMPLE * ratios.count)
    is_loose = ratios.count < _SHARP_SAMPLES or len(windows) < _MANY_WINDOWS * overlap
    named = scores(windows).argmax(axis=1)
    check = _cover(points, decoys, named, labels, most, overlap, price, _LOST * is_loose)
    guard = Node("unfamiliar", check, (signature.scores, graph.scores))
    guarded = replace(graph, nodes=(*before, *after, guard), guards={**graph.guards, "unknown": guard.name})

    noise = np.random.default_rng(0).normal(0, 3000, (_NOISE_WINDOWS, graph.window)).astype(np.int16)
    anywhere = replace(check, allowed=np.ones_like(check.allowed[:1]))
    inside = anywhere.evaluate(ratios_of(noise), np.zeros((len(noise), 1), np.int8)) == 0
    note = (
        "Some training windows are like white noise, so the model may give plain noise a class instead of "
        "`unknown`."
    )
    return guarded, (note,) if inside.mean() > _TOLERATED_NOISE else ()


def _cheapness(length: int) -> int:
    return int(np.clip(_USUAL_WINDOW // length, 1, 4))


@cache
def _decoy_ratios(count: int, low_step: int, read: int) -> Floats:
    ratios, standardise = StepRatios(count, low_step), Standardise.quantise((read,))
    batches = [
        ratios.evaluate(standardise.evaluate(batch)) for batch in decoy_batches(read, _cheapness(read))
    ]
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
    points: Floats,
    decoys: Floats,
    named: Integers,
    labels: Sequence[str],
    most: int,
    overlap: float,
    price: float,
    lost: float,
) -> OutsideEllipsoids:
    """`named` is each window's class by the network. Healthy windows get ellipsoids that allow no fault."""
    healthy = np.array([is_healthy(label) for label in labels])
    groups = [points[rows] for rows in (healthy[named], ~healthy[named]) if rows.any()]
    first = int(np.clip(round(most * len(groups[0]) / len(points)), 1, most - 1))
    shares = (first, most - first) if len(groups) > 1 else (most,)
    covers = [
        cover(group, decoys, share, overlap, price, lost) for group, share in zip(groups, shares, strict=True)
    ]
    centres, matrices = map(np.vstack, zip(*covers, strict=True))
    allowed = np.repeat(healthy[:, None], len(centres), axis=1)
    faulty, faults = slice(len(covers[0][0]) if len(groups) > 1 else 0, None), np.flatnonzero(~healthy)
    reach = radii(points, centres[faulty], matrices[faulty])
    allowed[faults, faulty] = needed_for(named == faults[:, None], reach)
    return OutsideEllipsoids.quantise(centres, matrices, allowed.astype(np.uint8))
