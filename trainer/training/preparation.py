"""From recordings and settings to a task, a family and its int16 segments."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import groupby

import numpy as np

from ballpass.codegen.errors import InputError
from ballpass.codegen.graph.labels import is_healthy
from ballpass.codegen.operators.checks.sensor import SensorCheck
from ballpass.trainer.data.conversion import InputFormat, convert, default_counts_per_unit
from ballpass.trainer.data.labels import NORMAL, TYPE_1_LABELS, match_label
from ballpass.trainer.data.segments import Segment
from ballpass.trainer.data.splits import BEARING_COLUMN, Split, make_split
from ballpass.trainer.data.windows import centi_rpm_of
from ballpass.trainer.families.base import Family, Task
from ballpass.trainer.recordings import Recording, column_key, common_unit, rates_agree
from ballpass.trainer.settings import TrainSettings

log = logging.getLogger(__name__)

MOST_CLASSES = 64
_SPEED_MARGIN = 0.02  # around speeds that were not given as a range, for slip under another load
_NARROW_RANGE = 1.1  # highest over lowest speed, up to which the middle stands in for an unstated one


@dataclass(frozen=True)
class Prepared:
    task: Task
    family: Family
    form: InputFormat
    recordings: Sequence[Recording]  # Segment.recording indexes these
    segments: Sequence[Segment]


def labelled_recordings(
    recordings: Sequence[Recording], settings: TrainSettings, source: str
) -> list[Recording]:
    """Those to train on, each with a label, and with a speed wherever `--rpm` can supply one."""
    flat = not any(recording.label or recording.columns for recording in recordings)
    if flat and settings.orders:
        labelled = [replace(recording, label=NORMAL) for recording in recordings]
    else:
        labelled = [recording for recording in recordings if recording.label]
    if not labelled:
        raise InputError(
            f"{source}: no recording has a label. Give a manifest with a {settings.label} column, or a "
            "folder for each class. For a plain folder of healthy recordings, give --bearing and --rpm."
        )
    if skipped := len(recordings) - len(labelled):
        log.info(f"{skipped} of {len(recordings)} recordings have no label and are left out.")
    if settings.rpm and (only_healthy(labelled) or settings.rpm[1] <= _NARROW_RANGE * settings.rpm[0]):
        middle = sum(settings.rpm) / 2
        if settings.rpm[0] < settings.rpm[1] and any(item.rpm is None for item in labelled):
            log.info(f"Recordings that state no speed are taken to be at {middle:g} rpm.")
        labelled = [replace(item, rpm=middle) if item.rpm is None else item for item in labelled]
    return labelled


def only_healthy(recordings: Sequence[Recording]) -> bool:
    return all(is_healthy(str(recording.label)) for recording in recordings)


def make_task(
    recordings: Sequence[Recording], settings: TrainSettings, rate: float | None, source: str
) -> Task:
    rate = settings.model_rate or min((recording.rate for recording in recordings), default=rate)
    if rate is None:
        raise InputError(
            "With no recordings there is no sample rate. Give the sensor's, such as --rate 12000."
        )
    if resampled := sum(not rates_agree(recording.rate, rate) for recording in recordings):
        log.info(f"{resampled} of {len(recordings)} recordings are resampled to {rate:g} Hz.")

    labels = tuple(sorted({str(recording.label) for recording in recordings}))
    if settings.model != "physics":
        _check_classes(labels, settings, source)
    return Task(
        settings,
        TYPE_1_LABELS if labels and settings.type == 1 else labels,
        rate,
        _rpm_range(recordings, settings),
    )


def _check_classes(labels: tuple[str, ...], settings: TrainSettings, source: str) -> None:
    if len(labels) < 2:
        otherwise = "give --bearing and --rpm"
        if settings.orders:
            otherwise = (
                "use --model physics" if is_healthy(labels[0]) else f"if it is healthy name it {NORMAL}"
            )
        raise InputError(
            f"{source}: it has only one class, {labels[0]!r}, and a classifier needs at least two. "
            f"Add recordings of another class, or {otherwise} to learn from simulated faults."
        )
    if settings.type == 1 and len(set(map(is_healthy, labels))) < 2:
        raise InputError(
            f"{source}: --type 1 needs a class named {NORMAL!r} and a faulty one, but the classes are "
            f"{', '.join(labels)}. Rename the healthy one, or use --type 2."
        )
    if settings.type == 2 and len(labels) > MOST_CLASSES:
        raise InputError(
            f"{source}: {settings.label} has {len(labels)} values, and a model has at most {MOST_CLASSES} "
            "classes. Name another column with --label."
        )


def _rpm_range(recordings: Sequence[Recording], settings: TrainSettings) -> tuple[float, float] | None:
    if settings.rpm and settings.rpm[0] < settings.rpm[1]:
        return settings.rpm
    speeds = [*(settings.rpm or ()), *(recording.rpm for recording in recordings if recording.rpm)]
    if not speeds:
        return None
    return float(np.floor(min(speeds) * (1 - _SPEED_MARGIN))), float(
        np.ceil(max(speeds) * (1 + _SPEED_MARGIN))
    )


def prepare(task: Task, family: Family, recordings: Sequence[Recording]) -> Prepared:
    units = {recording.unit for recording in recordings if recording.unit}
    unit = None if family.gain_invariant and len(units) > 1 else common_unit(recordings)
    scale = task.settings.counts_per_unit
    if scale is None and recordings:
        scale = default_counts_per_unit(recordings, family.headroom, family.quietest_counts)
    family.counts_per_unit = scale
    form = InputFormat(task.sample_rate_hz, family.window, family.gain_invariant, scale, unit)

    segments = []
    for index, recording in enumerate(recordings):
        centi_rpm = _checked_speed(recording, task) if family.uses_speed else 0
        label = match_label(str(recording.label), family.labels)
        bearing = recording.columns.get(BEARING_COLUMN, "")
        blocks = convert(recording, form, strict=task.settings.counts_per_unit is not None)
        for _, run in groupby(blocks, key=lambda block: block.segment):
            samples = np.concatenate([block.samples for block in run])
            segments.append(Segment(samples, label, centi_rpm, index, bearing))
    if task.settings.model:  # an imported network learns nothing from them
        segments = _without_dead(segments, recordings, family.window)
    return Prepared(task, family, form, recordings, segments)


def _without_dead(segments: list[Segment], recordings: Sequence[Recording], window: int) -> list[Segment]:
    """A model that learned from an unplugged sensor would take every live one for a fault."""
    check = SensorCheck.for_window(window)
    alive = {
        segment.recording
        for segment in segments
        if not all(check.evaluate(row[np.newaxis]).any() for row in segment.windows(window))
    }
    kept = [segment for segment in segments if segment.recording in alive]
    labels = {segment.label for segment in kept}
    dead = {segment.recording: segment.label for segment in segments if segment.recording not in alive}
    for index, label in dead.items():
        problem = f"{recordings[index].path}: every window is flat, stuck or heavily clipped"
        if label not in labels:
            raise InputError(
                f"{problem}, and class {label!r} has no better recording. "
                "Check it with `ballpass inspect`, and check --channel."
            )
        log.warning(f"{problem}, so it is left out.")
    return kept


def _checked_speed(recording: Recording, task: Task) -> int:
    if recording.rpm is None and task.settings.rpm:
        raise InputError(
            f"{recording.path}: it states no shaft speed, and --rpm is too wide a range to stand in for one. "
            "Add an rpm column to the manifest."
        )
    centi_rpm = centi_rpm_of(recording)
    if task.rpm_range and not task.rpm_range[0] <= centi_rpm / 100 <= task.rpm_range[1]:
        raise InputError(
            f"{recording.path}: its {recording.rpm:g} rpm is outside --rpm {task.rpm_range[0]:g}:"
            f"{task.rpm_range[1]:g}. Widen the range, or leave the recording out."
        )
    return centi_rpm


def split_for(
    settings: TrainSettings, recordings: Sequence[Recording], segments: Sequence[Segment], window: int
) -> Split:
    """By default whole bearings are held out, or whole recordings where no bearing is named."""
    named = any(recording.columns.get(BEARING_COLUMN) for recording in recordings)
    name = column_key(settings.split or (BEARING_COLUMN if named else "recording"))
    groups = None
    if name not in ("random", "time", "recording"):
        groups = [recording.columns.get(name, "") for recording in recordings]
        if not any(groups):
            columns = sorted({key for item in recordings for key, value in item.columns.items() if value})
            choices = ", ".join(["random", "time", "recording", *columns])
            raise InputError(
                f"--split {settings.split}: the data has no such column. Choose from: {choices}."
            )
    return make_split(name, segments, window, groups=groups, folds=settings.folds, seed=settings.seed)
