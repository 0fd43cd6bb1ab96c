"""The detector's stages, joined into a graph."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from ballpass.codegen.graph.graph import MACHINE, SAMPLES, Graph, GraphBuilder
from ballpass.codegen.operators.base import INT32_MAX, Slice
from ballpass.codegen.operators.checks.baseline import BaselineExcess, FilterLevel, TurnSpread, Unexplained
from ballpass.codegen.operators.checks.sensor import SensorCheck
from ballpass.codegen.operators.detector.combs import Combs
from ballpass.codegen.operators.detector.evidence import Evidence
from ballpass.codegen.operators.detector.explained import UnexplainedHeights
from ballpass.codegen.operators.detector.levels import DB, FULL_DEPTH
from ballpass.codegen.operators.detector.lines import BIN, CENTI_RPM_PER_HZ
from ballpass.codegen.operators.detector.settings import BadSettings, CellLength, RangeOutside
from ballpass.codegen.operators.detector.shaft import ShaftSearch
from ballpass.codegen.operators.detector.spectra import BandSpectra, Heights
from ballpass.codegen.operators.detector.strikes import Strikes
from ballpass.codegen.operators.detector.verdict import (
    AMPLITUDE_STEPS,
    BASELINE_GAIN,
    SCORE_SCALE,
    SIZE_BITS,
    Field,
    Verdict,
)
from ballpass.codegen.operators.machine import BANDS, SOURCES, Finding, Machine, Word
from ballpass.trainer.families.physics.layout import Layout
from ballpass.trainer.families.physics.limits import Limits, most_dilution, unknown_margin

_LINES = 3  # the impacts' amplitude is the sum of this many harmonics
_TONAL_DB = 3.5  # noise alone gives a floor 4 to 5 dB above one part in the number of samples
_LOST = 1.2  # makes up for rounding levels down, and for lines that fall between bins


@dataclass(frozen=True)
class Loudness:
    """What healthy recordings add: the level and the steadiness beyond which a window is `abnormal`."""

    level: FilterLevel
    spread: TurnSpread
    excess: BaselineExcess


def detector_graph(
    layout: Layout, machine: Machine, limits: Limits, classes: int, loudness: Loudness | None = None
) -> Graph:
    builder = GraphBuilder(layout.window)
    slowest, fastest = math.floor(100 * layout.accepted_rpm[0]), math.ceil(100 * layout.accepted_rpm[1])
    builder.add("bad_settings", BadSettings(), MACHINE)
    builder.add("speed", RangeOutside(slowest, fastest), MACHINE)
    builder.add("sensor", SensorCheck.for_window(layout.window), SAMPLES)
    lengths = layout.shortest_cell, layout.longest_cell, layout.cells.step
    builder.add("cell", CellLength(*lengths, round(60 * layout.pooled_rate), fastest), MACHINE)
    builder.add("cells", layout.cells, SAMPLES, "cell")
    builder.add("strikes", Strikes(layout.length), "cells")  # before the spectra overwrite the cells
    if loudness:
        _add_loudness(builder, loudness)
    builder.add("spectra", BandSpectra.design(layout.cells.count, layout.length), "cells")
    # The floor spans one or two orders, so that a comb's own lines hardly raise it.
    builder.add("heights", Heights(6 if layout.length <= 2048 else 7))

    positions = layout.length * BIN / (CENTI_RPM_PER_HZ * layout.pooled_rate)
    scales = round(2**32 * positions), round(2**8 / positions)
    setting = "shaft", "cell", MACHINE
    builder.add("shaft", ShaftSearch(*scales, slowest, fastest), "heights", "cell", MACHINE)
    builder.add("unexplained", UnexplainedHeights(), "heights", "shaft", MACHINE)
    tonal_floor = FULL_DEPTH + round(DB * (_TONAL_DB - 10 * math.log10(layout.cells.count)))
    combs = Combs(*scales, tonal_floor, most_dilution(layout.pooled_rate))
    builder.add("combs", combs, "unexplained", "heights", "spectra", "strikes", *setting)
    verdict = builder.add("verdict", _verdict(layout, limits, scales), "combs", "spectra", *setting)
    builder.add("evidence", Evidence(*scales), "verdict", "combs", "heights", *setting)

    first_score = Field.TWO_SCORES if classes == 2 else Field.SCORES
    for name, start, shape, low, high in (
        ("scores", first_score, (classes,), verdict.low, 2**15 - 1),
        ("abnormal", Field.ABNORMAL, (1,), 0, 1),
        ("unknown", Field.UNKNOWN, (1,), 0, 1),
        ("findings", Field.FINDINGS, (len(Finding),), -1, INT32_MAX),
        ("depths", Field.DEPTHS, (SOURCES, BANDS), 0, 255),
    ):
        builder.add(name, Slice(int(start), shape, low, high), "verdict")
    guards = {"sensor_fault": "sensor", "speed_out_of_range": "speed"}
    guards |= {name: name for name in ("bad_settings", "unknown", "abnormal")}
    if loudness:
        # Damage that makes a machine louder also raises the sound races' lines, past the baseline's limits.
        builder.add("louder", Unexplained(SCORE_SCALE * BASELINE_GAIN), "excess", "scores")
        builder.add("stopped", Slice(int(Field.STOPPED), (1,), 0, 1), "verdict")
        guards |= {"louder": "louder", "stopped": "stopped"}
    return Graph(
        layout.window, tuple(builder.nodes), "scores", guards, "evidence", machine, "findings", "depths"
    )


def _add_loudness(builder: GraphBuilder, loudness: Loudness) -> None:
    """Where the speed is only a range, each measure takes the end of it that cannot raise a false alarm."""
    for name, word in (("slowest", Word.CENTI_RPM_MIN), ("fastest", Word.CENTI_RPM_MAX)):
        builder.add(name, Slice(int(word), (1,), 0, 2**32 - 1), MACHINE)
    builder.add("level", loudness.level, SAMPLES)
    builder.add("spread", loudness.spread, "cells", "slowest")
    builder.add("excess", loudness.excess, "level", "spread", "fastest")


def _verdict(layout: Layout, limits: Limits, scales: tuple[int, int]) -> Verdict:
    rate, pooling_gain = layout.pooled_rate, layout.cells.pooling / 2**layout.cells.pooling_shift
    amplitudes = 2 ** (SIZE_BITS + (np.arange(AMPLITUDE_STEPS) - FULL_DEPTH) / AMPLITUDE_STEPS)
    sizes = np.rint(100 * _LINES * _LOST * amplitudes / pooling_gain).astype(np.uint16)
    return Verdict(*scales, limits.least_heights(), limits.least_depths(rate), unknown_margin(rate), sizes)
