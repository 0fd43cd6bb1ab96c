"""Envelope spectra to look at, computed by the integer stages that firmware runs."""

import math
from dataclasses import dataclass, replace
from statistics import mode

import numpy as np

from ballpass.codegen.errors import InputError
from ballpass.codegen.graph.graph import run_in_batches
from ballpass.codegen.graph.model import Model
from ballpass.codegen.operators.base import Floats, Integers
from ballpass.codegen.operators.detector.bands import FIRST_OCTAVE, TOP_BAND, WHITENED, BandCells
from ballpass.codegen.operators.detector.levels import DB
from ballpass.codegen.operators.machine import Finding
from ballpass.codegen.operators.older.whitening import WhitenedEnvelope
from ballpass.codegen.operators.signal.envelope import BandEnvelope, HilbertEnvelope
from ballpass.codegen.operators.signal.spectrum import LogSpectrum
from ballpass.trainer.analysis.detector import fit_detector
from ballpass.trainer.bearings import Orders
from ballpass.trainer.data.conversion import InputFormat, convert
from ballpass.trainer.data.machines import MachineOptions
from ballpass.trainer.data.windows import window_batches
from ballpass.trainer.notices import held_notices
from ballpass.trainer.recordings import Recording
from ballpass.trainer.scoring.prediction import Prediction, predict

_MOST_WINDOWS = 32
_USUAL_RPM = (600.0, 3600.0)


@dataclass(frozen=True)
class EnvelopeSpectrum:
    hertz: Floats
    decibels: Floats  # above the noise floor, averaged over windows
    band: int | None = None  # of the physics detector
    band_hz: tuple[float, float] | None = None  # None for the whitened whole


def deciding_spectrum(prediction: Prediction, machine: MachineOptions) -> EnvelopeSpectrum:
    """Of the windows that gave a physics detector's verdict, in the band that decided most of them."""
    assert prediction.diagnoses.findings is not None
    deciding = np.flatnonzero(np.array(prediction.answers) == prediction.verdict)
    band = mode(prediction.diagnoses.findings[deciding, Finding.BAND].tolist())
    return band_spectrum(prediction.model, prediction.recording, machine, band, deciding[:_MOST_WINDOWS])


def band_spectrum(
    model: Model, recording: Recording, machine: MachineOptions, band: int, chosen: Integers
) -> EnvelopeSpectrum:
    """The physics detector's heights, in those of the chosen windows that the recording has."""
    windows, start = [], 0
    with held_notices():  # the diagnosis has given them
        for batch in window_batches(model, recording, machine):
            windows += [batch.samples[at - start] for at in chosen if 0 <= at - start < len(batch.samples)]
            if (start := start + len(batch.samples)) > chosen[-1]:
                break
    assert batch.machine
    words = np.tile(batch.machine.words(), (len(windows), 1))
    stages = run_in_batches(model.graph, np.array(windows), 0, ("heights", "cell"), words)
    cells = next(node.operator for node in model.graph.nodes if isinstance(node.operator, BandCells))
    rate, decibels = model.sample_rate_hz / cells.pooling, stages["heights"][:, band].mean(axis=0) / DB
    hertz = np.arange(len(decibels)) * rate / int(stages["cell"][0, 0]) / (2 * len(decibels))
    return EnvelopeSpectrum(hertz, decibels, band, _band_hz(band, rate))


def _band_hz(band: int, rate: float) -> tuple[float, float] | None:
    if band in (WHITENED, TOP_BAND):
        return (rate / 3, rate / 2) if band == TOP_BAND else None
    middle = rate / 4 / 2 ** (band - FIRST_OCTAVE)
    return middle / math.sqrt(2), middle * math.sqrt(2)


def physics_spectrum(recording: Recording, orders: Orders | None) -> EnvelopeSpectrum | None:
    """Where no model computes one. None if the physics detector cannot take the recording."""
    machine = MachineOptions((orders,) if orders else ())
    recording = recording if recording.speeds else replace(recording, rpm_range=_USUAL_RPM)
    try:
        with held_notices():
            prediction = predict(fit_detector([recording], machine).model, recording, machine=machine)
    except InputError:
        return None
    return deciding_spectrum(prediction, machine)


def single_band_spectrum(model: Model, recording: Recording) -> EnvelopeSpectrum | None:
    """Of a model with one envelope. None if it has none, or the recording is shorter than its window."""
    rates = {}  # of the stages that follow from an envelope
    for node in model.graph.nodes:
        stage = node.operator
        if isinstance(stage, WhitenedEnvelope):
            rates[node.name] = model.sample_rate_hz / stage.pooling / stage.decimation
        elif isinstance(stage, BandEnvelope):
            rates[node.name] = model.sample_rate_hz / stage.decimation
        elif isinstance(stage, HilbertEnvelope):
            rates[node.name] = model.sample_rate_hz
        elif node.inputs[0] in rates:
            rates[node.name] = rates[node.inputs[0]]
            if isinstance(stage, LogSpectrum) and len(windows := _first_windows(model, recording)):
                centi_db = run_in_batches(model.graph, windows, 0, (node.name,))[node.name]
                decibels = 10 * np.log10(np.mean(10 ** (centi_db / 1000), axis=0))
                hertz = np.arange(stage.bins) * rates[node.name] / stage.length
                return EnvelopeSpectrum(hertz, decibels - np.median(decibels))
    return None


def _first_windows(model: Model, recording: Recording) -> Integers:
    """Scaled to fill int16, since heights above the floor do not depend on the gain."""
    try:
        with held_notices():
            block = next(
                convert(recording, InputFormat(model.sample_rate_hz, model.window, True, None, None))
            )
    except InputError:
        return np.empty((0, model.window), np.int16)
    return block.samples.reshape(-1, model.window)[:_MOST_WINDOWS]
