"""The model families, imported only when one is trained."""

from __future__ import annotations

import importlib
from dataclasses import dataclass
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from ballpass.trainer.families.base import Family, Task
    from ballpass.trainer.settings import TrainSettings


@dataclass(frozen=True)
class Entry:
    module: str
    options: tuple[str, ...]  # those of the settings for some models only that this model reads


_SPECTRAL = ("features", "inputs", "generalise", "epochs")
FAMILIES = {
    "physics": Entry("physics", ("hidden", "epochs")),
    "hybrid": Entry("hybrid", ("hidden", "epochs")),
    "vector-cfnn": Entry("waveform", ("fusion", "padding", "epochs")),
    "cfnn": Entry("waveform", ("fusion", "padding", "epochs")),
    "cnn": Entry("waveform", ("padding", "hidden", "epochs")),
    "fnn": Entry("waveform", ("epochs",)),
    "ann": Entry("waveform", ("hidden", "epochs")),
    "mlp": Entry("spectral", (*_SPECTRAL, "hidden", "activation", "bayesian")),
    "rbf": Entry("spectral", (*_SPECTRAL, "spread", "max_neurons")),
    "som": Entry("spectral", (*_SPECTRAL, "map_size", "learning_rule", "radius", "distance")),
}


def prepare_family(task: Task) -> Family:
    entry = FAMILIES[str(task.settings.model)]
    return importlib.import_module(f"{__name__}.{entry.module}").prepare(task)


def specific_options(settings: TrainSettings) -> list[str]:
    """The settings that are given, and that only some models read."""
    names = {name for entry in FAMILIES.values() for name in entry.options}
    return sorted(name for name in names if getattr(settings, name) is not None)
