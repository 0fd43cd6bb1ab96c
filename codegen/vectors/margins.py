"""How far a window is from each decision of a model. A margin is above zero where the condition holds."""

from dataclasses import dataclass

import numpy as np

from ballpass.codegen.graph.graph import GUARDS, Graph, Node, Status, run_in_batches
from ballpass.codegen.graph.model import Model
from ballpass.codegen.operators.base import Integers
from ballpass.codegen.operators.checks.baseline import Unexplained
from ballpass.codegen.operators.checks.likeness import OutsideEllipsoids
from ballpass.codegen.operators.checks.novelty import FarFromTraining, drift
from ballpass.codegen.operators.checks.resonances import Unsupported
from ballpass.codegen.operators.network.distance import WeightedDistance
from ballpass.codegen.operators.older.guards import LAGS, OutsideBounds


@dataclass(frozen=True, eq=False)
class Margins:
    names: tuple[str, ...]  # the classes, then each cause for which a guard overrules them
    values: Integers  # (windows, names)
    refused: Integers  # 1 for a window whose status is not OK
    distances: Integers  # (windows, classes): to the nearest centre of that class, or 0 if it has none
    lines: Integers  # the evidence, with each window's in one row


def measure_margins(
    model: Model, samples: Integers, centi_rpm: Integers, machines: Integers | None = None
) -> Margins:
    graph = model.graph
    refusals = [stage for name, stage in graph.guards.items() if GUARDS[name].status != Status.OK]
    checks = [
        node
        for node in graph.nodes
        if isinstance(node.operator, FarFromTraining | OutsideEllipsoids | OutsideBounds | Unexplained)
        or (node.name in graph.guards.values() and node.name not in refusals)
    ]
    centres = _centre_classes(graph)
    stages = {*graph.outputs, *centres, *(name for node in checks for name in (node.name, *node.inputs))}
    values: dict[str, Integers] = {
        name: array.reshape(len(samples), -1).astype(np.int64)
        for name, array in run_in_batches(graph, samples, centi_rpm, tuple(stages), machines).items()
    }
    columns = list(zip(model.labels, _leads(values[graph.scores]).T, strict=True))
    for node in checks:
        columns += _causes(node, values).items()
    refused = sum((values[name][:, 0] for name in refusals), np.zeros(len(samples), np.int64))
    distances = np.zeros((len(samples), len(model.labels)), np.int64)
    for stage, classes in centres.items():
        for label in np.unique(classes):
            distances[:, label] = values[stage][:, classes == label].min(axis=1)
    names, margins = zip(*columns, strict=True)
    lines = values[graph.lines] if graph.lines else distances[:, :0]
    return Margins(names, np.stack(margins, axis=1), np.sign(refused), distances, lines)


def _centre_classes(graph: Graph) -> dict[str, Integers]:
    """For each stage of distances, the class that the network gives at each centre.

    Far from all its centres a network's scores are flat, and only the distances show the way.
    """
    found = {}
    for stage in graph.nodes:
        if isinstance(stage.operator, WeightedDistance):
            source, centres = graph.tensors[stage.inputs[0]], stage.operator.centres
            values = {stage.inputs[0]: centres.clip(source.low, source.high).reshape(-1, *source.shape)}
            for node in graph.nodes:
                if values.keys() >= set(node.inputs):
                    values[node.name] = node.operator.evaluate(*(values[name] for name in node.inputs))
            if graph.scores in values:
                found[stage.name] = values[graph.scores].reshape(len(centres), -1).argmax(axis=1)
    return found


def _leads(scores: Integers) -> Integers:
    """Of each class over the best of the others. The first of equal scores wins."""
    order = np.arange(scores.shape[1])
    leads = scores[:, :, None] - scores[:, None, :] + (order[:, None] < order)
    return np.asarray(leads.min(axis=2, where=order[:, None] != order, initial=2**33))


def _causes(node: Node, values: dict[str, Integers]) -> dict[str, Integers]:
    check, inputs = node.operator, [values[name] for name in node.inputs]
    if isinstance(check, FarFromTraining):
        input_distances, shape_distances, shape, levels, floor = inputs
        return {
            "inputs far from training": input_distances.min(axis=1) - check.input_limit,
            "spectrum far from training": shape_distances.min(axis=1) - check.shape_limit,
            "white noise": check.white_limit - (shape**2).sum(axis=1),
            "slow modulation": drift(levels, floor) - check.drift_limit,
        }
    if isinstance(check, OutsideEllipsoids):
        return {"spectrum far from training": check.excess(*inputs)}
    if isinstance(check, Unsupported):
        return {"a fault with no support": check.shortfall(*inputs[1:])}
    if isinstance(check, OutsideBounds):
        (sums,) = inputs
        names = list(enumerate(["magnitude", *(f"difference at lag {lag}" for lag in LAGS)]))
        return {
            **{f"{name} too low": check.low[at] - sums[:, at] for at, name in names},
            **{f"{name} too high": sums[:, at] - check.high[at] for at, name in names},
            "white noise": np.minimum(sums - check.hole_low, check.hole_high - sums).min(axis=1),
        }
    if isinstance(check, Unexplained):
        excesses, scores = inputs
        unexplained = np.minimum(excesses, _leads(scores)[:, :1] + (check.lead or 0))
        return dict(
            zip(("louder than the baseline", "less steady than the baseline"), unexplained.T, strict=True)
        )
    return {node.name: values[node.name][:, 0]}
