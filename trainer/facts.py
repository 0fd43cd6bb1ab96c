"""What a model file remembers of its training data."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np

from ballpass.codegen.model import Examples
from ballpass.trainer.families.base import Stretch
from ballpass.trainer.recordings import Recording
from ballpass.trainer.splits import BEARING_COLUMN

_EXAMPLE_SAMPLES = 65536  # more than this in all, and a class gets one example window instead of two
_MOST_EXAMPLE_SAMPLES = 1 << 20
_MOST_LISTED = 500


def choose_examples(stretches: Sequence[Stretch], window: int) -> tuple[Examples, list[Stretch]]:
    """A window from the first and from the last stretch of each class, and where each came from."""
    labels = sorted({stretch.label for stretch in stretches})
    ends = (0, -1) if 2 * len(labels) * window <= _EXAMPLE_SAMPLES else (0,)
    chosen = []
    for label in labels[: max(1, _MOST_EXAMPLE_SAMPLES // window)]:
        own = [stretch for stretch in stretches if stretch.label == label]
        for end in ends:
            windows = own[end].windows(window)
            chosen.append((own[end], windows[len(windows) * (2 if end else 1) // 3]))
    speeds = np.array([stretch.centi_rpm for stretch, _ in chosen], np.uint32)
    return Examples(np.stack([samples for _, samples in chosen]), speeds), [item for item, _ in chosen]


def describe_data(
    recordings: Sequence[Recording], stretches: Sequence[Stretch], window: int
) -> dict[str, Any]:
    """Files are named without their folders, since models get passed around."""
    windows: Counter[int] = Counter()
    members: dict[str, set[int]] = {}
    for stretch in stretches:
        windows[stretch.recording] += len(stretch.samples) // window
        members.setdefault(stretch.label, set()).add(stretch.recording)
    classes = {
        label: {
            "recordings": len(indices),
            "bearings": len({recordings[index].columns.get(BEARING_COLUMN, "") for index in indices} - {""}),
            "windows": sum(windows[index] for index in indices),
        }
        for label, indices in sorted(members.items())
    }
    listed = [
        {
            "file": recording.path.name,
            "label": recording.label,
            "bearing_id": recording.columns.get(BEARING_COLUMN, ""),
            "rpm": recording.rpm,
            "sample_rate_hz": recording.rate,
            "seconds": len(recording.samples) / recording.rate,
            "windows": windows[index],
        }
        for index, recording in enumerate(recordings[:_MOST_LISTED])
    ]
    return {"classes": classes, "recordings": listed}
