"""What a user can choose about generating. This module stays free of numpy, so that `--help` is quick."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal, get_args

from ballpass.codegen.errors import InputError
from ballpass.codegen.monitor.options import MonitorOptions
from ballpass.codegen.targets import FloatAbi, Optimize

Format = Literal["make", "cmake", "cmsis-pack", "zephyr", "arduino"]


@dataclass(frozen=True)
class GenerateOptions:
    """Each field is the `ballpass generate` option of the same name."""

    name: str = "detector"
    target: str | None = None  # the device's or the board's core, and otherwise cortex-m4
    device: str | None = None
    pack: Path | None = None  # a .pdsc or .pack that describes the device
    board: str | None = None  # a built-in board's name, or a board's folder
    optimize: Optimize = "speed"
    float_abi: FloatAbi | None = None  # hard for a device with an FPU, and otherwise soft
    format: Format = "make"
    portable: bool = False
    cmsis_dsp: Path | None = None
    monitor: MonitorOptions | None = None  # --sensor, and the options that go with it
    keep_recordings: bool = False  # any windows and file names that the model holds of its training data

    def __post_init__(self) -> None:
        for option, kind in (("optimize", Optimize), ("float_abi", FloatAbi), ("format", Format)):
            value, choices = getattr(self, option), get_args(kind)
            if value is not None and value not in choices:
                raise InputError(f"{option} cannot be {value!r}. Choose from: {', '.join(choices)}.")
        if self.pack and not self.device:
            raise InputError(f"{self.pack}: a pack describes many chips. Name yours with --device.")
