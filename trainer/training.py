"""Training any model: read, convert, split, fit, score, and fit the model to keep."""

import logging
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

from ballpass.codegen.errors import InputError
from ballpass.codegen.model import Model
from ballpass.trainer.evaluation import Evaluation, score_fitted
from ballpass.trainer.facts import choose_examples, describe_data
from ballpass.trainer.families import FAMILIES, prepare_family, specific_options
from ballpass.trainer.families.base import Family, Fitted, Progress, Stretch, Task
from ballpass.trainer.jobs import run_jobs, without_notices
from ballpass.trainer.preparation import (
    Prepared,
    labelled_recordings,
    make_task,
    only_healthy,
    prepare,
    split_for,
)
from ballpass.trainer.recordings import ReadOptions, Recording
from ballpass.trainer.settings import TrainSettings, option_name
from ballpass.trainer.splits import Split
from ballpass.trainer.windows import Data, recordings_of

log = logging.getLogger(__name__)

_SIMULATED = (
    "Split: simulated. With no recordings, the score is on fresh signals from the simulator that the model "
    "learned from. It shows that training worked, not how the model does on a real machine."
)


@dataclass(frozen=True)
class Training:
    """A trained model, and what it scored on data that it had not seen."""

    model: Model
    name: str
    parameters: int
    split: str
    float: Evaluation
    integer: Evaluation
    explanation: tuple[str, ...]  # what the split was, and what the score does and does not show
    summary: tuple[str, ...]  # what the family has to say about this model

    def as_dict(self) -> dict[str, Any]:
        return {
            "model": self.name,
            "parameters": self.parameters,
            "labels": list(self.model.labels),
            "window": self.model.window,
            "sample_rate_hz": self.model.sample_rate_hz,
            "counts_per_unit": self.model.counts_per_unit,
            "rpm_range": self.model.rpm_range,
            "split": self.split,
            "split_explanation": list(self.explanation),
            "summary": list(self.summary),
            "float": self.float.as_dict(),
            "integer": self.integer.as_dict(),
            **{key: self.model.facts[key] for key in ("orders", "folds", "auto") if key in self.model.facts},
        }


def train(
    data: Data | None,
    settings: TrainSettings | None = None,
    options: ReadOptions | None = None,
    progress: Progress = lambda _: None,
    *,
    family: Callable[[Task], Family] | None = None,
) -> Training:
    """`options` fill in what the files leave out; with no data, `options.rate` is the model's rate.

    `family` supplies a model of the caller's own in place of `settings.model`.
    """
    settings = settings or TrainSettings()
    options = replace(options or ReadOptions(), label=settings.label)
    source = str(data) if isinstance(data, Path | str) else "the data"
    recordings = [] if data is None else labelled_recordings(recordings_of(data, options), settings, source)
    task = make_task(
        recordings, settings if family else _with_model(settings, recordings), options.rate, source
    )
    return train_prepared(prepare(task, (family or prepare_family)(task), recordings), progress)


def _with_model(settings: TrainSettings, recordings: Sequence[Recording]) -> TrainSettings:
    model = settings.model
    if model in (None, "auto"):
        model = "physics" if settings.orders and only_healthy(recordings) else "vector-cfnn"
    if not recordings and model != "physics":
        raise InputError(
            "There is nothing to learn from. Give DATA, or give --bearing, --rpm and --rate and no --model, "
            "to learn from simulated faults."
        )
    for name in specific_options(settings):
        if name not in FAMILIES[model].options:
            log.warning(f"{option_name(name)} does not apply to --model {model} and is ignored.")
    return replace(settings, model=model)


def train_prepared(prepared: Prepared, progress: Progress = lambda _: None) -> Training:
    family, settings = prepared.family, prepared.task.settings
    if not prepared.stretches:
        fitted = family.fit([], progress)
        return finish(prepared, fitted, [score_fitted(fitted, fitted.trial)], None)
    split = split_for(settings, prepared.recordings, prepared.stretches, family.window)
    if split.saves_scored_model:
        fitted = family.fit(split.training(0), progress)
        return finish(prepared, fitted, [score_fitted(fitted, split.test(0))], split)
    folds = [partial(score_fold, family, split.training(k), split.test(k)) for k in range(split.folds)]
    jobs: list[Any] = [partial(family.fit, prepared.stretches), *folds]
    fitted, *scores = run_jobs(jobs, settings.jobs if family.slow else 1, progress)
    return finish(prepared, fitted, scores, split)


def score_fold(
    family: Family, training: Sequence[Stretch], test: Sequence[Stretch], progress: Progress
) -> tuple[Evaluation, Evaluation]:
    with without_notices():
        return score_fitted(family.fit(training, progress), test)


def finish(
    prepared: Prepared, fitted: Fitted, scores: Sequence[tuple[Evaluation, Evaluation]], split: Split | None
) -> Training:
    """Pools the folds' scores, and stores in the model what `verify` and the report need."""
    settings, form = prepared.task.settings, prepared.form
    examples, example_labels = choose_examples(prepared.stretches or fitted.trial, form.window)
    model = replace(
        fitted.model,
        counts_per_unit=form.counts_per_unit,
        unit=form.unit,
        gain_invariant=form.gain_invariant,
        examples=examples,
    )
    training = Training(
        model,
        name=settings.model or "imported",
        parameters=fitted.parameters,
        split=split.name if split else "simulated",
        float=sum((floating for floating, _ in scores), Evaluation()),
        integer=sum((integer for _, integer in scores), Evaluation()),
        explanation=tuple(split.explain()) if split else (_SIMULATED,),
        summary=fitted.summary,
    )
    facts = {
        "label_column": settings.label,
        "seed": settings.seed,
        "data": describe_data(prepared.recordings, prepared.stretches, form.window),
        "example_labels": example_labels,
        "folds": [
            {"windows": fold.windows, "accuracy": fold.accuracy, "unknown": fold.share("unknown")}
            for _, fold in scores
        ],
        **({"orders": settings.orders.as_dict()} if settings.orders else {}),
        **training.as_dict(),
        **model.facts,
    }
    return replace(training, model=replace(model, facts=facts))
