"""Fitting one prepared family on its folds, and what comes of it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from ballpass.codegen.graph.model import Model
from ballpass.trainer.data.segments import Segment
from ballpass.trainer.data.splits import Split
from ballpass.trainer.families.base import Family, Fitted
from ballpass.trainer.fitting.jobs import run_jobs, without_notices
from ballpass.trainer.progress import Progress
from ballpass.trainer.scoring.evaluation import Evaluation, score_fitted
from ballpass.trainer.training.facts import with_examples
from ballpass.trainer.training.preparation import Prepared, split_for

Scores = tuple[Evaluation, Evaluation]  # float, integer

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


def train_prepared(prepared: Prepared, progress: Progress = lambda _: None) -> Training:
    family, settings = prepared.family, prepared.task.settings
    if not prepared.segments:
        fitted = family.fit([], progress)
        return finish(prepared, fitted, [score_fitted(fitted, fitted.simulated)], None)
    split = split_for(settings, prepared.recordings, prepared.segments, family.window)
    if split.saves_scored_model:
        fitted = family.fit(split.training(0), progress)
        return finish(prepared, fitted, [score_fitted(fitted, split.test(0))], split)
    folds = [partial(score_fold, family, split.training(k), split.test(k)) for k in range(split.folds)]
    jobs: list[Any] = [partial(family.fit, prepared.segments), *folds]
    fitted, *scores = run_jobs(jobs, settings.jobs if family.slow else 1, progress)
    return finish(prepared, fitted, scores, split)


def score_fold(
    family: Family, training: Sequence[Segment], test: Sequence[Segment], progress: Progress
) -> Scores:
    with without_notices():
        return score_fitted(family.fit(training, progress), test)


def finish(
    prepared: Prepared,
    fitted: Fitted,
    scores: Sequence[Scores],
    split: Split | None,
    extra_facts: Mapping[str, Any] | None = None,
) -> Training:
    """Pools the folds' scores, and stores in the model what `verify` and the report need."""
    settings, form = prepared.task.settings, prepared.form
    model = replace(
        fitted.model,
        counts_per_unit=form.counts_per_unit,
        unit=form.unit,
        gain_invariant=form.gain_invariant,
    )
    model = with_examples(model, prepared.recordings, prepared.segments, fitted.simulated, settings)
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
        "folds": [
            {"windows": fold.windows, "accuracy": fold.accuracy, "unknown": fold.share("unknown")}
            for _, fold in scores
        ],
        **({"orders": settings.orders.as_dict()} if settings.orders else {}),
        **training.as_dict(),
        **model.facts,
        **(extra_facts or {}),
    }
    return replace(training, model=replace(model, facts=facts))
