"""Recordings in, trained models out. Names are imported on first use, so that the command starts quickly."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from ballpass.trainer.bearings import Orders, find_bearing
    from ballpass.trainer.evaluation import Evaluation, evaluate
    from ballpass.trainer.prediction import Prediction, predict
    from ballpass.trainer.recordings import ReadOptions, Recording, read_dataset, read_recording
    from ballpass.trainer.settings import TrainSettings
    from ballpass.trainer.training import Training, train
    from ballpass.trainer.windows import read_windows

_MODULES = {
    "bearings": ("Orders", "find_bearing"),
    "evaluation": ("Evaluation", "evaluate"),
    "prediction": ("Prediction", "predict"),
    "recordings": ("ReadOptions", "Recording", "read_dataset", "read_recording"),
    "settings": ("TrainSettings",),
    "training": ("Training", "train"),
    "windows": ("read_windows",),
}
__all__ = [
    "Evaluation",
    "Orders",
    "Prediction",
    "ReadOptions",
    "Recording",
    "TrainSettings",
    "Training",
    "evaluate",
    "find_bearing",
    "predict",
    "read_dataset",
    "read_recording",
    "read_windows",
    "train",
]

if not TYPE_CHECKING:

    def __getattr__(name: str) -> Any:
        for module, names in _MODULES.items():
            if name in names:
                return getattr(importlib.import_module(f"{__name__}.{module}"), name)
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
