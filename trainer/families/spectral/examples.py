"""Training windows with their classes, as the networks and the choice of inputs see them."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ballpass.codegen.operators.base import Floats, Integers
from ballpass.trainer.data.segments import Segment
from ballpass.trainer.families.spectral.layout import Layout

FEWEST_OF_A_CLASS = 8
_MOST_SAMPLES = 2**25  # bounds the memory
_MOST_FFT_POINTS = 3 * 2**22  # and this the time
_MOST_WINDOWS = 3000
_FINEST_HOP = 1 / 8  # of a window
_VALIDATION_SHARE = 0.25

Rows = NDArray[np.bool_] | Integers


@dataclass(frozen=True)
class Examples:
    """In order of time within each recording."""

    classes: Integers
    recordings: Integers
    bearings: Integers  # a recording with no bearing_id counts as a bearing of its own

    def take(self, rows: Rows) -> "Examples":
        return Examples(self.classes[rows], self.recordings[rows], self.bearings[rows])

    @property
    def weights(self) -> Floats:
        """Every class weighs the same in all. Their mean is one."""
        counts = np.bincount(self.classes)
        return len(self.classes) / (np.count_nonzero(counts) * counts[self.classes])

    def targets(self, classes: int) -> Floats:
        return np.eye(classes)[self.classes]

    def spread_over_classes(self, most: int) -> Integers:
        """The rows of about `most` windows, as many of each class as there are, evenly spaced."""
        groups = [np.flatnonzero(self.classes == label) for label in np.unique(self.classes)]
        return np.concatenate(
            [rows[_evenly(len(rows), max(FEWEST_OF_A_CLASS, most // len(groups)))] for rows in groups]
        )

    def validation(self) -> NDArray[np.bool_]:
        """The end of each recording. Where all are too short to have one, the end of each class."""
        for keys in (self.recordings, self.classes):
            held = np.zeros(len(keys), bool)
            for key in np.unique(keys):
                members = np.flatnonzero(keys == key)
                held[members[len(members) - int(_VALIDATION_SHARE * len(members)) :]] = True
            if set(self.classes[held]) == set(self.classes):
                break
        return held


def _evenly(total: int, most: int) -> Integers:
    return np.linspace(0, total - 1, min(most, total)).round().astype(np.intp)


def cut_examples(
    segments: Sequence[Segment], labels: Sequence[str], layout: Layout
) -> tuple[Integers, Integers, Examples]:
    """Samples, speeds and their examples. Each class gets an equal share of a bounded number of windows,
    spread evenly over its recordings, and overlapping where they are short."""
    window = layout.window
    share = max(
        FEWEST_OF_A_CLASS,
        min(_MOST_WINDOWS, _MOST_SAMPLES // window, _MOST_FFT_POINTS // layout.length) // len(labels),
    )
    hop = max(1, int(_FINEST_HOP * window))
    chosen: list[tuple[Segment, int]] = []
    for label in labels:
        own = [segment for segment in segments if segment.label == label]
        starts = [(item, start) for item in own for start in range(0, len(item.samples) - window + 1, hop)]
        chosen += [starts[pick] for pick in _evenly(len(starts), share)]
    bearings = [f"id {item.bearing}" if item.bearing else f"recording {item.recording}" for item, _ in chosen]
    examples = Examples(
        classes=np.array([labels.index(item.label) for item, _ in chosen]),
        recordings=np.array([item.recording for item, _ in chosen]),
        bearings=np.unique(bearings, return_inverse=True)[1],
    )
    samples = np.stack([item.samples[start : start + window] for item, start in chosen])
    return samples, np.array([item.centi_rpm for item, _ in chosen]), examples
