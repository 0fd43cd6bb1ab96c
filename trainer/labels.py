"""Relating the labels in a data set to a model's classes."""

from collections.abc import Sequence

NORMAL, ABNORMAL = "normal", "abnormal"
TYPE_1_LABELS = (NORMAL, ABNORMAL)
_HEALTHY = (NORMAL, "healthy", "good", "ok", "baseline")


def _key(label: str) -> str:
    return "".join(label.casefold().split())


def is_healthy(label: str) -> bool:
    return _key(label) in _HEALTHY


def match_label(label: str, classes: Sequence[str]) -> str:
    """The class that the label means, or the label itself if the model has no such class."""
    for name in classes:
        if _key(name) == _key(label):
            return name
    if is_healthy(label):
        return next(filter(is_healthy, classes), label)
    return ABNORMAL if tuple(classes) == TYPE_1_LABELS else label
