"""The integer graph. Its interpreter is the reference that firmware must equal."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import IntEnum
from functools import cached_property

import numpy as np

from ballpass.codegen.operators.base import (
    FLAG,
    INT32_MAX,
    OPTIONAL,
    GraphError,
    Integers,
    Operator,
    Tensor,
    require,
)
from ballpass.codegen.operators.machine import BANDS, MACHINE_WORDS, SOURCES, Finding, Machine, at_speeds

SAMPLES = "samples"
CENTI_RPM = "centi_rpm"
MACHINE = "machine"
INPUTS = (SAMPLES, CENTI_RPM, MACHINE)
LINE_FIELDS = ("found", "centi_hz", "centi_db")


class Status(IntEnum):
    OK = 0
    SENSOR_FAULT = 1
    SPEED_OUT_OF_RANGE = 2
    INCOMPLETE_WINDOW = 3  # only from `<name>_finish`
    BAD_SETTINGS = 4  # only from a model that takes a machine


@dataclass(frozen=True)
class Guard:
    status: Status
    answer: str


# The first guard whose flag is raised overrules the scores.
GUARDS = {
    "bad_settings": Guard(Status.BAD_SETTINGS, "unknown"),
    "sensor_fault": Guard(Status.SENSOR_FAULT, "sensor_fault"),
    "speed_out_of_range": Guard(Status.SPEED_OUT_OF_RANGE, "unknown"),
    "stopped": Guard(Status.OK, "unknown"),  # so that a knock on an idle machine is not `louder`
    "louder": Guard(Status.OK, "abnormal"),  # than the healthy recordings, or far less steady
    "unknown": Guard(Status.OK, "unknown"),
    "abnormal": Guard(Status.OK, "abnormal"),
}


@dataclass(frozen=True)
class Node:
    name: str  # of the stage, and of its output
    operator: Operator
    inputs: tuple[str, ...]


@dataclass(frozen=True)
class Graph:
    window: int
    nodes: tuple[Node, ...]  # in the order that they run
    scores: str
    guards: Mapping[str, str] = field(default_factory=dict)  # a key of GUARDS to the node that raises it
    lines: str | None = None  # the evidence: a row of LINE_FIELDS for each spectral line
    # These three are set together, for a graph that reads MACHINE and not CENTI_RPM.
    machine: Machine | None = field(default=None, metadata=OPTIONAL)  # holds where only a speed is given
    findings: str | None = field(default=None, metadata=OPTIONAL)  # a value for each Finding
    depths: str | None = field(default=None, metadata=OPTIONAL)  # what a baseline is learned from

    def __post_init__(self) -> None:
        computed = {node.name for node in self.nodes}
        require(computed.issuperset(self.outputs), "an output of the graph is not one of its stages")
        require(self.tensors[self.scores].high <= INT32_MAX, "the scores exceed int32")
        for guard, node in self.guards.items():
            require(guard in GUARDS and self.tensors[node] == FLAG, f"stage {node} is not a {guard} flag")
        if self.lines:
            require(self.tensors[self.lines].shape[1:] == (len(LINE_FIELDS),), "the evidence is not in lines")
        require(
            bool(self.machine) == bool(self.findings) == bool(self.depths), "it lacks a machine's outputs"
        )
        if self.findings and self.depths:
            require(not self.readers(CENTI_RPM), "it reads a speed beside its machine")
            require(self.tensors[self.findings].shape == (len(Finding),), "its findings are incomplete")
            require(self.tensors[self.depths] == Tensor((SOURCES, BANDS), 0, 255), "its depths are not bytes")

    @property
    def outputs(self) -> tuple[str, ...]:
        return (self.scores, *self.guards.values(), *filter(None, (self.lines, self.findings, self.depths)))

    @property
    def statuses(self) -> list[Status]:
        return [status for status in Status if self.machine or status != Status.BAD_SETTINGS]

    @cached_property
    def tensors(self) -> dict[str, Tensor]:
        builder = GraphBuilder(self.window)
        for node in self.nodes:
            builder.add(node.name, node.operator, *node.inputs)
        return builder.tensors

    def readers(self, name: str) -> list[Node]:
        return [node for node in self.nodes if name in node.inputs]

    def run(
        self, samples: Integers, centi_rpm: Integers, machines: Integers | None = None
    ) -> dict[str, Integers]:
        """Every stage's output, for int16 `samples` of (windows, window) and one speed for each.

        A row of `machines` for each window takes the place of the graph's own machine and of the speed.
        """
        values = {SAMPLES: samples, CENTI_RPM: centi_rpm.reshape(-1, 1)}
        if self.machine:
            values[MACHINE] = (
                at_speeds(self.machine.words(), centi_rpm.ravel()) if machines is None else machines
            )
        for node in self.nodes:
            result = node.operator.evaluate(*(values[name] for name in node.inputs))
            values[node.name] = result.astype(self.tensors[node.name].dtype, copy=False)
        return values


class GraphBuilder:
    """Checks each stage as it is added, and gives the tensors that quantising the next one needs."""

    def __init__(self, window: int) -> None:
        self.window = window
        self.nodes: list[Node] = []
        self.tensors = {
            MACHINE: MACHINE_WORDS,
            CENTI_RPM: Tensor((1,), 0, 2**32 - 1),
            SAMPLES: Tensor((window,), -32768, 32767),
        }

    @property
    def last(self) -> str:
        return self.nodes[-1].name if self.nodes else SAMPLES

    def add(self, name: str, operator: Operator, *inputs: str) -> Tensor:
        """With no inputs named, the stage reads the one before it."""
        inputs = inputs or (self.last,)
        try:
            require(re.fullmatch("[a-z][a-z0-9_]*", name), "its name is not a lower-case C identifier")
            require(name not in self.tensors, "its name is taken")
            require(self.tensors.keys() >= set(inputs), "it reads a stage that has not run")
            self.tensors[name] = operator.output(*(self.tensors[source] for source in inputs))
        except GraphError as error:
            raise GraphError(f"stage {name}: {error}") from None
        self.nodes.append(Node(name, operator, inputs))
        return self.tensors[name]

    def build(self, scores: str | None = None, lines: str | None = None, **guards: str) -> Graph:
        return Graph(self.window, tuple(self.nodes), scores or self.last, guards, lines)

    def run(self, samples: Integers, centi_rpm: Integers | int = 0, stage: str | None = None) -> Integers:
        """One stage's output so far (by default the last), for calibrating or training what follows."""
        wanted = stage or self.last
        return run_in_batches(self.build(), samples, centi_rpm, (wanted,))[wanted]


_BATCH_VALUES = 150_000  # of the largest stage: small enough to stay in a processor's cache


def run_in_batches(
    graph: Graph,
    samples: Integers,
    centi_rpm: Integers | int,
    stages: tuple[str, ...],
    machines: Integers | None = None,
) -> dict[str, Integers]:
    """The named stages' outputs, with working memory that does not grow with the number of windows."""
    speeds = np.broadcast_to(centi_rpm, len(samples)).astype(np.uint32)
    batch = max(1, _BATCH_VALUES // max(tensor.size for tensor in graph.tensors.values()))
    kept = {
        name: np.empty((len(samples), *graph.tensors[name].shape), graph.tensors[name].dtype)
        for name in stages
    }
    for start in range(0, len(samples), batch):
        part = slice(start, start + batch)
        values = graph.run(samples[part], speeds[part], None if machines is None else machines[part])
        for name, array in kept.items():
            array[part] = values[name]
    return kept
