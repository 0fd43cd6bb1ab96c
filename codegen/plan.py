"""Choosing a kernel for every stage, and a place in the workspace for every tensor."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

from ballpass.codegen import kernels
from ballpass.codegen.discovery import import_all
from ballpass.codegen.graph import CENTI_RPM, SAMPLES, Graph
from ballpass.codegen.kernels.base import KERNELS, Kernel, Rank, Site
from ballpass.codegen.operators.base import GraphError
from ballpass.codegen.targets import InstructionSet, Optimize

_ALIGNMENT = 8


@dataclass(frozen=True)
class Step:
    """One C function."""

    name: str
    site: Site
    kernel: Kernel
    stages: tuple[str, ...]
    inputs: tuple[str, ...]

    @property
    def output(self) -> str:
        return self.stages[-1]

    @property
    def scratch(self) -> str:
        return f"{self.name} scratch"


@dataclass(frozen=True)
class Plan:
    steps: tuple[Step, ...]
    origins: Mapping[str, str]  # each tensor to the one whose bytes it is: itself, unless it is a view
    offsets: Mapping[str, int]  # of tensors and scratch in the workspace
    workspace_bytes: int
    streams: bool  # every step that reads the samples can take them in blocks


@dataclass
class _Buffer:
    first: int  # the steps between which it is in use
    last: int
    size: int
    members: dict[str, int] = field(default_factory=dict)  # offsets within the buffer


def make_plan(
    graph: Graph, instruction_set: InstructionSet | Literal["portable"], optimize: Optimize
) -> Plan:
    import_all(kernels)
    origins = {name: name for name in graph.tensors}
    steps: list[Step] = []
    index = 0
    while index < len(graph.nodes):
        node = graph.nodes[index]
        if node.operator.is_view:
            origins[node.name] = origins[node.inputs[0]]
            index += 1
        else:
            steps.append(_choose(Site(graph, index, instruction_set, optimize)))
            index += steps[-1].kernel.stages
    readers = [step for step in steps if any(origins[name] == SAMPLES for name in step.inputs)]
    streams = all(step.kernel.streaming for step in readers)
    offsets, size = _place(_buffers(graph, steps, origins, streams))
    return Plan(tuple(steps), origins, offsets, size, streams)


def _choose(site: Site) -> Step:
    for rank, kind, chooser in sorted(KERNELS, key=lambda row: (-row[0], row[2].__module__, row[2].__name__)):
        allowed = rank == Rank.PORTABLE or site.instruction_set != "portable"
        if allowed and isinstance(site.node.operator, kind) and (kernel := chooser(site, site.node.operator)):
            nodes = site.graph.nodes[site.index : site.index + kernel.stages]
            stages = tuple(node.name for node in nodes)
            inputs = tuple(
                dict.fromkeys(name for node in nodes for name in node.inputs if name not in stages)
            )
            name = stages[0] if len(stages) == 1 else f"{stages[0]}_to_{stages[-1]}"
            return Step(name, site, kernel, stages, inputs)
    raise GraphError(f"stage {site.node.name}: no kernel computes {type(site.node.operator).__name__}")


def _buffers(graph: Graph, steps: list[Step], origins: Mapping[str, str], streams: bool) -> list[_Buffer]:
    buffers: list[_Buffer] = []
    homes: dict[str, _Buffer] = {}
    for now, step in enumerate(steps):
        for name in step.inputs:
            if origins[name] not in (SAMPLES, CENTI_RPM):
                homes[origins[name]].last = now
        first = 0 if streams and step.kernel.streaming else now
        size = max(graph.tensors[step.output].bytes, step.kernel.room)
        if step.kernel.overlap is None:
            homes[step.output] = _Buffer(first, now, size, {step.output: 0})
            buffers.append(homes[step.output])
        else:
            source = origins[step.inputs[0]]
            homes[step.output] = homes[source]
            _overlay(homes[source], step.output, homes[source].members[source] - step.kernel.overlap, size)
        if step.kernel.scratch_bytes:
            buffers.append(_Buffer(first, now, step.kernel.scratch_bytes, {step.scratch: 0}))
    for name in graph.outputs:
        homes[origins[name]].last = len(steps)
    return buffers


def _overlay(buffer: _Buffer, name: str, start: int, size: int) -> None:
    growth = max(0, -start)
    buffer.members = {member: offset + growth for member, offset in {**buffer.members, name: start}.items()}
    buffer.size = max(buffer.size, start + size) + growth


def _place(buffers: list[_Buffer]) -> tuple[dict[str, int], int]:
    """Largest first, each in the lowest gap that is free for the whole of its life."""
    placed: list[tuple[int, int, _Buffer]] = []
    offsets = {}
    for buffer in sorted(buffers, key=lambda buffer: -buffer.size):
        size, start = -(-buffer.size // _ALIGNMENT) * _ALIGNMENT, 0
        for other_start, other_end, other in sorted(placed, key=lambda entry: entry[0]):
            if other.first <= buffer.last and buffer.first <= other.last and other_start < start + size:
                start = max(start, other_end)
        placed.append((start, start + size, buffer))
        offsets.update({name: start + offset for name, offset in buffer.members.items()})
    return offsets, max(end for _, end, _ in placed)
