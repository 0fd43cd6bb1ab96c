"""`--model auto`: nested cross-validation, so the reported score is on data that the choice never used."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from ballpass.codegen.errors import InputError
from ballpass.trainer.data.labels import match_label
from ballpass.trainer.data.segments import Segment
from ballpass.trainer.data.splits import Split
from ballpass.trainer.families import prepare_family
from ballpass.trainer.families.base import Family, Fitted, Task
from ballpass.trainer.fitting.jobs import run_jobs, without_notices
from ballpass.trainer.progress import Progress
from ballpass.trainer.recordings import Recording
from ballpass.trainer.scoring.evaluation import Evaluation
from ballpass.trainer.selection import choice
from ballpass.trainer.selection.choice import Measure, Row
from ballpass.trainer.training.preparation import Prepared, prepare, split_for
from ballpass.trainer.training.results import Scores, Training, finish, score_fold, train_prepared

_INNER_FOLDS = 3
_WAVEFORM_WINDOWS_SEEN = 80_000  # a third of the usual training, since it is fitted up to 17 times
_MOST_WAVEFORM_EPOCHS = 100
_FIRST_FITS_SHARE = 0.15


@dataclass(frozen=True)
class _Plan:
    """One candidate's segments, cut at the same places as every other candidate's."""

    outer: Split  # gives the reported score
    inner: Sequence[Split]  # for each outer fold, chooses from its training data
    final: Split  # chooses the model that is saved


def train_auto(
    task: Task, recordings: Sequence[Recording], measure: Measure | None, progress: Progress
) -> Training:
    rows: dict[str, Row] = {}
    candidates = _prepare_all(task, recordings, rows)
    plans = _plan_all(candidates, rows) if len(candidates) > 1 else {}
    if len(plans) < 2:
        return _train_only(candidates, rows, measure, progress)

    first_fits = _fit_all(candidates, plans, rows, measure, lambda share: progress(share * _FIRST_FITS_SHARE))
    names = list(first_fits)
    trials = _score_all(
        {name: (candidates[name].family, plans[name]) for name in names},
        task.settings.jobs,
        lambda share: progress(_FIRST_FITS_SHARE + share * (1 - _FIRST_FITS_SHARE)),
        rows,
    )
    names = list(trials)
    for name in names:
        rows[name] = replace(rows[name], score=trials[name].final)
    final_scores = [trials[name].final for name in names]
    final = plans[names[0]].final
    best = names[choice.winner(final_scores, final.groups)]
    by_fold = [
        names[choice.winner([trials[name].inner[fold] for name in names], inner.groups)]
        for fold, inner in enumerate(plans[names[0]].inner)
    ]
    scores = [trials[name].outer[fold] for fold, name in enumerate(by_fold)]

    reason = _only(best) if len(names) == 1 else choice.reason(names, final_scores, final.name, final.groups)
    tally = ", ".join(f"{name} in {count}" for name, count in Counter(by_fold).most_common())
    honesty = f"The score below is of choosing afresh from each fold's training data alone ({tally})."
    table = _table(rows, best, f"{reason} {honesty}", by_fold)
    return finish(_with_notices(candidates[best]), first_fits[best], scores, plans[best].outer, table)


def _prepare_all(task: Task, recordings: Sequence[Recording], rows: dict[str, Row]) -> dict[str, Prepared]:
    candidates = {}
    refusal = InputError("These options need the bearing. Give --bearing, --geometry or --orders.")
    for name, settings in choice.candidate_settings(task.settings).items():
        rows[name] = Row(name)
        if settings.model != "vector-cfnn" and not settings.orders:
            rows[name] = Row(name, dropped="it needs --bearing, --geometry or --orders")
            continue
        own_task = replace(task, settings=settings)
        try:
            with without_notices():
                family = prepare_family(own_task)
                if any(match_label(label, family.labels) not in family.labels for label in task.labels):
                    raise InputError(f"it answers only {', '.join(family.labels)}")
                candidates[name] = prepare(own_task, family, recordings)
        except InputError as error:
            rows[name], refusal = Row(name, dropped=str(error)), error
    if not candidates:
        raise refusal  # the last candidate asks least of the data
    return candidates


def _with_notices(trial: Prepared) -> Prepared:
    """Candidates are prepared in silence. What there is to say about the chosen one must still be said."""
    return prepare(trial.task, prepare_family(trial.task), trial.recordings)


def _plan_all(candidates: dict[str, Prepared], rows: dict[str, Row]) -> dict[str, _Plan]:
    """Splits fall on multiples of the longest window. Candidates whose window leaves too few are dropped."""
    while len(candidates) > 1:
        longest = max(prepared.family.window for prepared in candidates.values())
        try:
            return {name: _plan(prepared, longest) for name, prepared in candidates.items()}
        except InputError as error:
            for name in [name for name, item in candidates.items() if item.family.window == longest]:
                del candidates[name]
                rows[name] = Row(name, dropped=f"there is too little data to score it. {error}")
    _require_any(candidates, rows)
    return {}


def _plan(prepared: Prepared, cell: int) -> _Plan:
    settings, recordings = prepared.task.settings, prepared.recordings
    segments = [segment for segment in prepared.segments if len(segment.samples) >= cell]
    outer = split_for(settings, recordings, segments, cell)
    grouped = outer.name not in ("random", "time")
    choosing = replace(settings, split=settings.split if grouped else None, folds=_INNER_FOLDS)
    inner = [split_for(choosing, recordings, outer.training(fold), cell) for fold in range(outer.folds)]
    if outer.saves_scored_model:
        return _Plan(outer, inner, inner[0])
    return _Plan(outer, inner, outer if grouped else split_for(choosing, recordings, segments, cell))


def _train_only(
    candidates: dict[str, Prepared], rows: dict[str, Row], measure: Measure | None, progress: Progress
) -> Training:
    """With nothing to choose there is nothing to nest."""
    ((name, trial),) = candidates.items()
    prepared = _with_notices(trial)
    training = train_prepared(prepared, progress)
    row = Row(name, training.parameters, training.model.window, training.integer)
    rows[name] = choice.apply_budget(row, training.model, prepared.task.settings, measure)
    _require_any(not rows[name].dropped, rows)
    facts = {**training.model.facts, **_table(rows, name, _only(name), [])}
    return replace(training, model=replace(training.model, facts=facts))


def _fit_all(
    candidates: dict[str, Prepared],
    plans: dict[str, _Plan],
    rows: dict[str, Row],
    measure: Measure | None,
    progress: Progress,
) -> dict[str, Fitted]:
    """The model that each candidate would save. Those beyond the budget need no cross-validation."""
    jobs = []
    for name, plan in plans.items():
        prepared = candidates[name] = _shortened(candidates[name])
        segments = plan.outer.training(0) if plan.outer.saves_scored_model else prepared.segments
        jobs.append(partial(_first_fit, prepared.family, segments))
    settings, fits = prepared.task.settings, {}
    for name, (family, fitted) in zip(plans, run_jobs(jobs, settings.jobs, progress), strict=True):
        if isinstance(fitted, str):
            rows[name] = Row(name, dropped=fitted)
            continue
        candidates[name] = replace(candidates[name], family=family)
        row = Row(name, fitted.parameters, family.window)
        rows[name] = choice.apply_budget(row, fitted.model, settings, measure)
        if not rows[name].dropped:
            fits[name] = fitted
    _require_any(fits, rows)
    return fits


def _shortened(prepared: Prepared) -> Prepared:
    settings = prepared.task.settings
    if settings.model != "vector-cfnn" or settings.epochs:
        return prepared
    windows = sum(len(segment.samples) // prepared.family.window for segment in prepared.segments)
    epochs = min(math.ceil(_WAVEFORM_WINDOWS_SEEN / windows), _MOST_WAVEFORM_EPOCHS)
    task = replace(prepared.task, settings=replace(settings, epochs=epochs))
    return replace(prepared, task=task, family=prepare_family(task))


def _first_fit(
    family: Family, segments: Sequence[Segment], progress: Progress
) -> tuple[Family, Fitted | str]:
    """The family comes back too, with whatever it has cached in another process."""
    try:
        with without_notices():
            return family, family.fit(segments, progress)
    except InputError as error:
        return family, str(error)


@dataclass(frozen=True)
class _Trials:
    outer: list[Scores]
    inner: list[Evaluation]
    final: Evaluation


def _score_all(
    entries: dict[str, tuple[Family, _Plan]], processes: int | None, progress: Progress, rows: dict[str, Row]
) -> dict[str, _Trials]:
    folds = {
        (name, id(split), fold): partial(_try_fold, family, split, fold)
        for name, (family, plan) in entries.items()
        for split in (plan.outer, *plan.inner, plan.final)
        for fold in range(split.folds)
    }
    results = dict(zip(folds, run_jobs(list(folds.values()), processes, progress), strict=True))
    failures = {name: result for (name, _, _), result in results.items() if isinstance(result, str)}
    scored = {key: result for key, result in results.items() if not isinstance(result, str)}

    def scores(name: str, split: Split) -> list[Scores]:
        return [scored[name, id(split), fold] for fold in range(split.folds)]

    def pooled(name: str, split: Split) -> Evaluation:
        return sum((integer for _, integer in scores(name, split)), Evaluation())

    trials = {}
    for name, (_, plan) in entries.items():
        if name in failures:
            rows[name] = replace(rows[name], dropped=failures[name])
        else:
            inner = [pooled(name, split) for split in plan.inner]
            trials[name] = _Trials(scores(name, plan.outer), inner, pooled(name, plan.final))
    _require_any(trials, rows)
    return trials


def _try_fold(family: Family, split: Split, fold: int, progress: Progress) -> Scores | str:
    try:
        return score_fold(
            family, split.training(fold), _one_window_a_cell(split, fold, family.window), progress
        )
    except InputError as error:
        return str(error)


def _one_window_a_cell(split: Split, fold: int, window: int) -> list[Segment]:
    """All candidates answer at the same moments. Else a fold won by short windows would weigh more."""
    return [
        replace(segment, samples=segment.windows(split.window)[:, :window].ravel())
        for segment in split.test(fold)
    ]


def _only(name: str) -> str:
    return f"Chose {name}: it is the only model that the data and the options allow."


def _table(rows: dict[str, Row], chosen: str, reason: str, by_fold: list[str]) -> dict[str, Any]:
    table = {"candidates": [row.as_dict() for row in rows.values()], "dropped": _causes(rows)}
    return {"auto": {"chosen": chosen, "reason": reason, "chosen_by_fold": by_fold, **table}}


def _causes(rows: dict[str, Row]) -> list[str]:
    models_of: dict[str, list[str]] = {}
    for name, row in reversed(rows.items()):
        if row.dropped:
            models_of.setdefault(row.dropped.rstrip("."), []).insert(0, name)
    return [f"{', '.join(names)}: {cause}." for cause, names in models_of.items()]


def _require_any(left: object, rows: dict[str, Row]) -> None:
    if not left:
        raise InputError(f"No model suits this data and these options. {' '.join(_causes(rows))}")
