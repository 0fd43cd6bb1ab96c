"""Recordings in, trained models out. Names are imported on first use, so that the command starts quickly."""

from typing import TYPE_CHECKING

from ballpass.codegen.lazy import lazy_exports

if TYPE_CHECKING:
    from ballpass.trainer.bearings import Orders, find_bearing
    from ballpass.trainer.evaluation import Evaluation, evaluate
    from ballpass.trainer.importing import import_network
    from ballpass.trainer.prediction import Prediction, predict
    from ballpass.trainer.recorded import RecordedSet, record
    from ballpass.trainer.recordings import (
        Inspection,
        ReadOptions,
        Recording,
        inspect_data,
        read_dataset,
        read_recording,
    )
    from ballpass.trainer.recordings.fetching import fetch_cwru
    from ballpass.trainer.replaying import Replay, replay
    from ballpass.trainer.report import write_report
    from ballpass.trainer.results import Training
    from ballpass.trainer.settings import TrainSettings
    from ballpass.trainer.training import train
    from ballpass.trainer.windows import read_windows

_MODULES = {
    "bearings": ("Orders", "find_bearing"),
    "evaluation": ("Evaluation", "evaluate"),
    "importing": ("import_network",),
    "prediction": ("Prediction", "predict"),
    "recordings": (
        "Inspection",
        "ReadOptions",
        "Recording",
        "inspect_data",
        "read_dataset",
        "read_recording",
    ),
    "recordings.fetching": ("fetch_cwru",),
    "recorded": ("RecordedSet", "record"),
    "replaying": ("Replay", "replay"),
    "report": ("write_report",),
    "settings": ("TrainSettings",),
    "results": ("Training",),
    "training": ("train",),
    "windows": ("read_windows",),
}
__all__ = [
    "Evaluation",
    "Inspection",
    "Orders",
    "Prediction",
    "ReadOptions",
    "RecordedSet",
    "Recording",
    "Replay",
    "TrainSettings",
    "Training",
    "evaluate",
    "fetch_cwru",
    "find_bearing",
    "import_network",
    "inspect_data",
    "predict",
    "read_dataset",
    "read_recording",
    "read_windows",
    "record",
    "replay",
    "train",
    "write_report",
]

__getattr__ = lazy_exports(__name__, _MODULES)
