"""Training any model: read, convert, split, fit, score, and fit the model to keep."""

import logging
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

from ballpass.codegen.errors import InputError
from ballpass.codegen.targets import find_target
from ballpass.trainer.data.windows import Data, recordings_of
from ballpass.trainer.families import FAMILIES, prepare_family, specific_options
from ballpass.trainer.families.base import Family, Task
from ballpass.trainer.progress import Progress
from ballpass.trainer.recordings import ReadOptions, Recording
from ballpass.trainer.selection.auto import train_auto
from ballpass.trainer.selection.choice import Measure, Row, apply_budget
from ballpass.trainer.settings import TrainSettings, option_name
from ballpass.trainer.training.preparation import labelled_recordings, make_task, only_healthy, prepare
from ballpass.trainer.training.results import Training, train_prepared

log = logging.getLogger(__name__)


def train(
    data: Data | None,
    settings: TrainSettings | None = None,
    options: ReadOptions | None = None,
    progress: Progress = lambda _: None,
    *,
    measure: Measure | None = None,
    family: Callable[[Task], Family] | None = None,
) -> Training:
    """`options` fill in what the files leave out; with no data, `options.rate` is the model's rate.

    Budgets need `measure`, such as `ballpass.hil_tests.bench_model`. `family` supplies a model of the
    caller's own in place of `settings.model`.
    """
    settings = settings or TrainSettings()
    find_target(settings.target)
    options = replace(options or ReadOptions(), label=settings.label)
    source = str(data) if isinstance(data, Path | str) else "the data"
    recordings = [] if data is None else labelled_recordings(recordings_of(data, options), settings, source)
    if not family:
        settings = _with_model(settings, recordings)
    task = make_task(recordings, settings, options.rate, source)
    if settings.model == "auto":
        return train_auto(task, recordings, measure, progress)
    training = train_prepared(prepare(task, (family or prepare_family)(task), recordings), progress)
    if excess := apply_budget(Row(training.name), training.model, settings, measure).dropped:
        raise InputError(
            f"--model {training.name} is too big: {excess}. Raise the budget, or use --model auto."
        )
    return training


def _with_model(settings: TrainSettings, recordings: Sequence[Recording]) -> TrainSettings:
    model = settings.model or "auto"
    if model == "auto" and settings.orders and only_healthy(recordings):
        model = "physics"
    if not recordings and model != "physics":
        raise InputError(
            "There is nothing to learn from. Give DATA, or give --bearing, --rpm and --rate and no --model, "
            "to learn from simulated faults."
        )
    for name in specific_options(settings):
        if model != "auto" and name not in FAMILIES[model].options:
            log.warning(f"{option_name(name)} does not apply to --model {model} and is ignored.")
    return replace(settings, model=model)
