"""`import`: quantising a float network that was trained elsewhere, and scoring it like any other model."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
from scipy.optimize import linear_sum_assignment

from ballpass.codegen.errors import InputError
from ballpass.codegen.importing.integer_network import WEIGHT_BITS
from ballpass.codegen.importing.reader import read_network
from ballpass.trainer.data.windows import Data, name_of, recordings_of
from ballpass.trainer.families.imported import ImportedFamily
from ballpass.trainer.fitting.folds import cross_validate
from ballpass.trainer.fitting.preparation import prepare
from ballpass.trainer.progress import Progress, no_progress
from ballpass.trainer.recordings import ReadOptions
from ballpass.trainer.settings import TrainSettings
from ballpass.trainer.training.labelling import labelled_recordings
from ballpass.trainer.training.results import Training, summarise
from ballpass.trainer.training.task import make_task

log = logging.getLogger(__name__)

_SHORTEST_WINDOW = 16
_PROMISED_LOSS = 0.003
_SIGNIFICANT_GAIN = 0.1  # in accuracy, from renaming the outputs
_EXPLANATION = (
    "Split: {}. The windows that were scored took no part in choosing the scales. The network may well have "
    "been trained on them, so the score shows what quantising costs, not how it does on a new bearing."
)


def import_network(
    network: Path | str,
    data: Data,
    settings: TrainSettings | None = None,
    options: ReadOptions | None = None,
    progress: Progress = no_progress,
    *,
    labels: Sequence[str] | None = None,
    network_unit: str | None = None,
    weight_bits: int | None = None,
) -> Training:
    """`labels` names the network's outputs, by default the data's labels in sorted order.

    Of `settings`, the window, model rate, scale, label, split, folds and seed apply.
    """
    settings = settings or TrainSettings()
    if weight_bits is not None and not WEIGHT_BITS[0] <= weight_bits <= WEIGHT_BITS[-1]:
        raise InputError(
            f"--weight-bits cannot be {weight_bits}. Give {WEIGHT_BITS[0]} to {WEIGHT_BITS[-1]}."
        )
    floating = read_network(Path(network), settings.window)
    if floating.window < _SHORTEST_WINDOW:
        raise InputError(
            f"{network}: it takes {floating.window} values, too few to be a window of samples. Import a "
            f"network that reads at least {_SHORTEST_WINDOW} raw samples, not features."
        )
    options = replace(options or ReadOptions(), label=settings.label)
    recordings = recordings_of(data, options)
    source = name_of(data)
    if not any(recording.label for recording in recordings):
        raise InputError(
            f"{source}: no recording has a label. "
            f"Give a manifest with a {settings.label} column, or a folder for each class."
        )
    recordings = labelled_recordings(recordings, settings, source)
    task = make_task(recordings, replace(settings, split=settings.split or "random"), options.rate, source)
    family = ImportedFamily(task, floating, recordings, labels, network_unit, weight_bits)
    outcome = cross_validate(prepare(task, family, recordings), progress)
    training = summarise(outcome, [_EXPLANATION.format(outcome.split and outcome.split.name)])
    if (loss := training.float.accuracy - training.integer.accuracy) > _PROMISED_LOSS:
        log.warning(
            f"Quantising lost {100 * loss:.2f} points of accuracy. Try --weight-bits {WEIGHT_BITS[-2]}, or "
            "data more like that which the network was trained on."
        )
    _check_output_order(training)
    return training


def _check_output_order(training: Training) -> None:
    """Nothing in an ONNX file names its outputs, but the data shows when they are in another order."""
    labels, scored = training.model.labels, training.float
    counts = np.array([[scored.pairs[label, output] for label in labels] for output in labels])
    outputs, order = linear_sum_assignment(counts, maximize=True)
    accuracy = counts[outputs, order].sum() / scored.windows
    if accuracy >= scored.accuracy + _SIGNIFICANT_GAIN:
        log.warning(
            f"The network scores {scored.accuracy:.0%} with its outputs taken as {', '.join(labels)}. If "
            f"they are in another order, say so: --labels {','.join(labels[index] for index in order)} "
            f"would score {accuracy:.0%}."
        )
