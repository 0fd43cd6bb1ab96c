"""The integer graph, its reference, and the C that is generated from it."""

from typing import TYPE_CHECKING

from ballpass.codegen.lazy import lazy_exports

if TYPE_CHECKING:
    from ballpass.codegen.errors import BallpassError, CheckError, InputError, ToolError
    from ballpass.codegen.model import Diagnoses, Model
    from ballpass.codegen.model_file import load_model, save_model
    from ballpass.codegen.monitor.message import decode_message
    from ballpass.codegen.monitor.options import AlarmOptions, MonitorOptions
    from ballpass.codegen.monitor.planning import plan_monitor
    from ballpass.codegen.monitor.reference import Monitor
    from ballpass.codegen.project.building import Build, build
    from ballpass.codegen.project.devices import Device, find_device
    from ballpass.codegen.project.folder import Project, open_project
    from ballpass.codegen.project.generation import Generated, generate
    from ballpass.codegen.project.options import GenerateOptions

__all__ = [
    "AlarmOptions",
    "BallpassError",
    "Build",
    "CheckError",
    "Device",
    "Diagnoses",
    "GenerateOptions",
    "Generated",
    "InputError",
    "Model",
    "Monitor",
    "MonitorOptions",
    "Project",
    "ToolError",
    "build",
    "decode_message",
    "find_device",
    "generate",
    "load_model",
    "open_project",
    "plan_monitor",
    "save_model",
]

__getattr__ = lazy_exports(
    __name__,
    {
        "errors": ("BallpassError", "CheckError", "InputError", "ToolError"),
        "model": ("Diagnoses", "Model"),
        "model_file": ("load_model", "save_model"),
        "monitor.message": ("decode_message",),
        "monitor.options": ("AlarmOptions", "MonitorOptions"),
        "monitor.planning": ("plan_monitor",),
        "monitor.reference": ("Monitor",),
        "project.building": ("Build", "build"),
        "project.devices": ("Device", "find_device"),
        "project.folder": ("Project", "open_project"),
        "project.generation": ("Generated", "generate"),
        "project.options": ("GenerateOptions",),
    },
)
