"""MLP, RBF and SOM detectors on the amplitudes of a bearing's fault frequencies."""

from ballpass.trainer.families.base import Family, Task
from ballpass.trainer.families.spectral.family import SpectralFamily


def prepare(task: Task) -> Family:
    return SpectralFamily(task)
