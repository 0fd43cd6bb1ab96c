"""Which recordings are trained on, and with what label and speed."""

import logging
from collections.abc import Sequence
from dataclasses import replace

from ballpass.codegen.errors import InputError
from ballpass.codegen.graph.labels import is_healthy
from ballpass.trainer.data.labels import NORMAL
from ballpass.trainer.recordings import Recording
from ballpass.trainer.settings import TrainSettings

log = logging.getLogger(__name__)

_NARROW_RANGE = 1.1  # highest over lowest speed, up to which the middle stands in for an unstated one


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
