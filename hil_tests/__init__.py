"""Running firmware on an emulator or a board, and holding it to the reference."""

from typing import TYPE_CHECKING

from ballpass.codegen.lazy import lazy_exports

if TYPE_CHECKING:
    from ballpass.codegen.project.vectors import Window
    from ballpass.hil_tests.benchmark import Bench, bench
    from ballpass.hil_tests.flashing import flash
    from ballpass.hil_tests.metering import Call, meter
    from ballpass.hil_tests.monitoring import MonitorLink
    from ballpass.hil_tests.port import FramePort
    from ballpass.hil_tests.session import Connection
    from ballpass.hil_tests.sizing import bench_model
    from ballpass.hil_tests.verification import Verification, verify

__all__ = [
    "Bench",
    "Call",
    "Connection",
    "FramePort",
    "MonitorLink",
    "Verification",
    "Window",
    "bench",
    "bench_model",
    "flash",
    "meter",
    "verify",
]

__getattr__ = lazy_exports(
    __name__,
    {
        "benchmark": ("Bench", "bench"),
        "flashing": ("flash",),
        "metering": ("Call", "meter"),
        "monitoring": ("MonitorLink",),
        "port": ("FramePort",),
        "session": ("Connection",),
        "sizing": ("bench_model",),
        "verification": ("Verification", "Window", "verify"),
    },
)
