"""The detector's stages from the settings and the samples to the lines' heights, and their C."""

import numpy as np
import pytest

from ballpass.codegen.graph.graph import MACHINE, SAMPLES, Graph, GraphBuilder
from ballpass.codegen.operators.base import Slice
from ballpass.codegen.operators.checks.baseline import TurnSpread
from ballpass.codegen.operators.checks.sensor import SensorCheck
from ballpass.codegen.operators.detector.bands import FIRST_OCTAVE, BandCells
from ballpass.codegen.operators.detector.levels import DB, FULL_DEPTH
from ballpass.codegen.operators.detector.settings import BadSettings, CellLength, RangeOutside
from ballpass.codegen.operators.detector.spectra import BandSpectra, Heights
from ballpass.codegen.operators.machine import BANDS, SOURCES, WORDS, Bearing, Finding, Machine, Word
from support.firmware import CORES, assert_equal_bits, probe_windows

PUMP = Machine(90_000, 180_000, (Bearing(3585, 5415, 4714, 398),) * 4, 50, (7000,))
TURN = 300_000  # a cell's length times the speed in hundredths of an rpm, for PUMP's bearings


def start_graph(window, cell):
    builder = GraphBuilder(window)
    builder.add("bad", BadSettings(), MACHINE)
    builder.add("outside", RangeOutside(30_000, 360_000), MACHINE)
    builder.add("cell", cell, MACHINE)
    builder.add("sensor", SensorCheck.for_window(window), SAMPLES)
    builder.add("findings", Slice(0, (len(Finding),), 5, 100_000), MACHINE)
    builder.add("depths", Slice(int(Word.BASELINE), (SOURCES, BANDS), 0, 255), MACHINE)
    return builder


def finish_graph(builder, scores):
    builder.add("scores", Slice(0, (1,), builder.tensors[scores].low, builder.tensors[scores].high), scores)
    guards = {"bad_settings": "bad", "speed_out_of_range": "outside"}
    return Graph(builder.window, tuple(builder.nodes), "scores", guards, None, PUMP, "findings", "depths")


def front_end(count, octaves, pooling, shortest, longest, length, spare=0, width_bits=6):
    cells = BandCells(count, octaves, pooling)
    cell = CellLength(shortest, longest, cells.step, TURN * 331 // 1000, 2**31 - 1)
    builder = start_graph(cells.samples_used(longest) + spare, cell)
    builder.add("cells", cells, SAMPLES, "cell")
    builder.add("speed", Slice(0, (1,), 0, 2**31 - 1), MACHINE)
    builder.add("spread", TurnSpread(count, 10**7, 32), "cells", "speed")
    builder.add("spectra", BandSpectra.design(count, length), "cells")
    builder.add("heights", Heights(width_bits))
    return finish_graph(builder, "heights")


def hard_windows(window, cell, seed):
    """The usual ones, full-scale square waves in each band, and deep modulation: fast, slow and swept."""
    random, time = np.random.default_rng(seed), np.arange(window)
    halves = (2, 4, 8, cell, 2 * cell, window // 5)
    rows = [np.where(time // half % 2, 32767, -32768) for half in halves]
    rows += [random.integers(-32768, 32768, window) * (time // half % 2) for half in (cell, 37 * cell)]
    rows += [np.zeros(window), np.where(time < 600, 3 * np.sin(time), rows[-1])]
    for sweep, period, depth in zip((0.05, -0.2, 0.6), (7, 12, 5), (0.1, 1, 0.5), strict=True):
        phases = 2 * np.pi / (period * cell) * time * (1 + sweep * (time / window - 1) / 2)
        rows.append(random.normal(0, 3000, window) * (1 + depth * np.sin(phases)))
    rows += [random.normal(0, 8000, window) * (time % (gap * cell) < cell / 2) for gap in (1.5, 3)]
    return np.vstack([probe_windows(window, seed), np.array(rows).astype(np.int16)])


def assert_front_end_agrees(shape, folder, target, **options):
    graph, (*_, shortest, longest) = front_end(*shape), shape[:5]
    samples = hard_windows(graph.window, longest, seed=shape[0])
    machines = np.tile(PUMP.words(), (len(samples), 1))
    wanted = np.resize(np.linspace(longest, shortest, 7), len(samples))
    machines[:, Word.CENTI_RPM_MAX] = machines[:, Word.CENTI_RPM_AT_START] = TURN // (wanted + 0.5)
    machines[:, Word.CENTI_RPM_MIN] = machines[:, Word.CENTI_RPM_MAX] // 2
    assert_equal_bits(graph, samples, folder, target, machines=machines, **options)


# The arguments of `front_end`.
UNROLLED = (238, 2, 1, 12, 12, 256, 0, 6)
ANY_LENGTH = (131, 3, 1, 4, 28, 512, 5, 3)  # whose spectra are too long to overwrite the cells
ODD = (129, 2, 2, 14, 14, 256, 3, 2)
ONE_OCTAVE = (512, 1, 3, 1, 7, 512, 1, 7)
LONGEST = (128, 1, 4, 256, 256, 128, 0, 1)  # whose sums reach their limits


@pytest.mark.parametrize(
    ("target", "shape", "options"),
    [
        *((target, shape, {}) for target in CORES for shape in (UNROLLED, ANY_LENGTH)),
        ("host", ANY_LENGTH, {}),
        ("host", ONE_OCTAVE, {}),
        ("host", LONGEST, {}),
        ("cortex-m4", ODD, {"compiler": "clang"}),
        ("cortex-m4", ONE_OCTAVE, {"optimize": "size"}),
        ("cortex-m55", ODD, {}),
        ("cortex-m55", ONE_OCTAVE, {"compiler": "clang"}),
    ],
    ids=str,
)
def test_the_front_end_has_equal_bits(target, shape, options, tmp_path):
    assert_front_end_agrees(shape, tmp_path, target, **options)


@pytest.mark.parametrize("octave", range(3))
def test_a_tone_gives_its_own_octave_the_most_energy_and_a_steady_one(octave):
    cells = BandCells(128, 3, 1)
    tone = np.rint(8000 * np.sin(2 * np.pi / (4 << octave) * 1.03 * np.arange(128 * 12))).astype(np.int16)
    logs = cells.evaluate(tone[None], np.array([[12]]))[0, FIRST_OCTAVE : cells.bands, 4:]
    # A lower octave has fewer samples in a cell, and the logarithms are in quarters of a bit.
    assert (logs.mean(axis=1) + 4 * np.arange(3)).argmax() == octave
    assert np.ptp(logs[octave]) <= 1


@pytest.mark.parametrize("depth", [0.5, 0.1])
def test_a_lines_level_is_its_share_of_the_envelopes_mean(depth):
    amplitudes = 1 + depth * np.sin(2 * np.pi * 100 * np.arange(952) / 1024)
    cells = np.zeros((1, 5, 952), np.uint8)
    cells[0, 0] = 80 + 8 * np.log2(amplitudes) + np.random.default_rng(0).random(952)
    levels = BandSpectra.design(952, 1024).evaluate(cells)[0, 0]
    assert levels[1:].argmax() + 1 == 100
    assert (levels[100] - FULL_DEPTH) / DB == pytest.approx(20 * np.log10(depth), abs=1)


def test_any_words_give_the_same_checks_and_cell(tmp_path):
    random, count = np.random.default_rng(0), 400
    limits = np.array([1, 4, 10, 50, 60, 250, 1000, 30_000, 200_000, 360_000, 2**32 - 2])
    edges = np.r_[limits - 1, limits, limits + 1]
    machines = np.tile(PUMP.words(), (count, 1))
    for _ in range(2):
        machines[np.arange(count), random.integers(Word.BASELINE + 1, size=count)] = random.choice(
            edges, count
        )
    machines[:40] = random.integers(2**32, size=(40, WORDS)) >> random.integers(32, size=(40, WORDS))
    machines[40:200, Word.CENTI_RPM_MAX] = np.geomspace(1, 10**7, 160)
    machines[:, Word.CENTI_RPM_AT_START] = machines[:, Word.CENTI_RPM_MAX]
    machines[:, Word.BASELINE :] &= 255  # they are bytes in C
    graph = finish_graph(start_graph(128, CellLength(4, 400, 4, 2**22, 5_000_000)), "cell")
    assert_equal_bits(graph, np.zeros((count, 128), np.int16), tmp_path, "host", machines=machines)
