import numpy as np
import pytest

from ballpass.codegen.graph.graph import GraphBuilder
from ballpass.codegen.operators.checks.differences import MagnitudeDifferences, OutsideBounds
from ballpass.codegen.operators.signal.standardise import Standardise
from support.firmware import assert_equal_bits, probe_windows


def test_sums_start_from_silence():
    signal = np.array([[3, -128, 127, 0, 5, -1]], np.int8)
    assert MagnitudeDifferences().evaluate(signal).tolist() == [
        [264, 3 + 131 + 255 + 127 + 5 + 6, 258 + 2 + 127]
    ]


def test_outside_any_bound_or_inside_the_whole_hole_is_unfamiliar():
    bounds = OutsideBounds(*np.array([[0, 0], [10, 10], [4, 4], [6, 6]]))
    points = np.array([[0, 10], [5, 4], [5, 5], [-1, 3], [3, 11]])
    assert bounds.evaluate(points)[:, 0].tolist() == [0, 0, 1, 1, 1]


@pytest.mark.parametrize(
    ("target", "optimize", "window"),
    [
        ("host", "speed", 99),
        ("cortex-m0", "size", 96),
        ("cortex-m4", "speed", 96),
        ("cortex-m4", "size", 96),
        ("cortex-m55", "speed", 96),
    ],
)
def test_firmware_gives_the_same_bits(tmp_path, target, optimize, window):
    windows = probe_windows(window)
    builder = GraphBuilder(window)
    builder.add("standardise", Standardise.quantise((window,), deviation=60))
    builder.add("differences", MagnitudeDifferences())
    sums = builder.run(windows)
    builder.add("flag", OutsideBounds(np.array([1, 0, 0]), sums.max(axis=0) - 1, sums[0] - 1, sums[0] + 1))
    assert set(builder.run(windows)[:, 0]) == {0, 1}
    assert_equal_bits(builder.build("differences", unknown="flag"), windows, tmp_path, target, optimize)
