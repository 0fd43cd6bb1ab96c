"""Finding the first stage at which the C and the reference part."""

import logging
from dataclasses import dataclass

import numpy as np

from ballpass.codegen.chips.boards import qemu_board
from ballpass.codegen.errors import BallpassError
from ballpass.codegen.project.folder import Project
from ballpass.codegen.vectors.windows import Window
from ballpass.hil_tests.session import Connection, connect

_log = logging.getLogger(__name__)
_TRACE_SECONDS = 120


@dataclass(frozen=True)
class StageDifference:
    stage: str
    index: int  # row-major
    expected: int
    actual: int

    def __str__(self) -> str:
        return (
            f"The first stage that differs is {self.stage}, at index {self.index}: "
            f"the C has {self.actual} and the reference {self.expected}."
        )


def first_difference(project: Project, window: Window) -> StageDifference | None:
    """Builds the sources with tracing and runs them in QEMU, wherever the mismatch was seen."""
    connection = Connection(board=qemu_board(project.target).name, timeout=_TRACE_SECONDS)
    try:
        with connect(project, connection, "trace") as harness:
            harness.diagnose(window, serial=False)
            assert harness.shared_folder
            records = np.fromfile(harness.shared_folder / "trace.bin", "<i4").reshape(-1, 3)
    except BallpassError as error:  # the mismatch stands, even where it cannot be traced
        _log.warning("The mismatch could not be traced: %s", error)
        return None
    graph = project.model.graph
    reference = graph.run(window.samples[None], np.array([window.centi_rpm], np.uint32))
    for stage, node in enumerate(graph.nodes):
        _, indices, values = records[records[:, 0] == stage].T
        expected = reference[node.name].ravel().take(indices, mode="clip").astype(np.int32)
        wrong = np.flatnonzero(values != expected)
        if wrong.size:
            first = wrong[indices[wrong].argmin()]  # a fused kernel traces out of order
            return StageDifference(node.name, int(indices[first]), int(expected[first]), int(values[first]))
    return None
