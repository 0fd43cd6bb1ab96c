"""Relating the labels in a data set to a model's classes."""

from collections.abc import Sequence

from ballpass.codegen.graph.labels import is_healthy
from ballpass.trainer.bearings import part_named
from ballpass.trainer.recordings.spellings import merge_spellings

NORMAL, ABNORMAL = "normal", "abnormal"
TYPE_1_LABELS = (NORMAL, ABNORMAL)


def match_label(label: str, classes: Sequence[str]) -> str:
    """The class that the label means, or the label itself if the model has no such class."""
    for name in classes:
        if len(set(merge_spellings([name, label]).values())) == 1:
            return name
    if is_healthy(label):
        return next(filter(is_healthy, classes), label)
    if (part := part_named(label)) and part in classes:
        return part
    return ABNORMAL if tuple(classes) == TYPE_1_LABELS else label
