"""Devices from pyOCD's built-in targets, which need no download."""

import re
from functools import partial
from typing import Any

from ballpass.codegen.chips.boards import Region
from ballpass.codegen.chips.devices import Catalogue, Device, boot_flash, main_ram, target_name

# pyOCD learns the core from the live chip. Most of its SVD files state it, but not these families'.
_FAMILY_CORES = {
    "stm32f0": ("CM0", False),
    "stm32l0": ("CM0PLUS", False),
    "stm32f1": ("CM3", False),
    "stm32f4": ("CM4", True),
    "stm32f7": ("CM7", True),
    "stm32h7": ("CM7", True),
    "rp2040": ("CM0PLUS", False),
    "rp2350": ("CM33", True),
}


def read_targets() -> Catalogue:
    from pyocd.target.builtin import BUILTIN_TARGETS

    return {name: partial(_device, name) for name in BUILTIN_TARGETS if name not in ("cortex_m", "kinetis")}


def _device(name: str) -> Device:
    target = _offline_target(name)
    core, fpu = _core_of(name, target)
    memories = [(memory, Region(memory.start, memory.length)) for memory in target.memory_map]
    boot = target.memory_map.get_boot_memory()
    return Device(
        name=name,
        core=core and target_name(name, core),
        fpu=fpu,
        flash=boot_flash(
            name, [region for memory, region in memories if memory.is_flash], boot and boot.start
        ),
        ram=main_ram(
            name, [region for memory, region in memories if memory.is_ram and not memory.is_external]
        ),
        source="pyOCD",
        pyocd_target=name,
    )


def _offline_target(name: str) -> Any:
    from pyocd.core.session import Session
    from pyocd.probe.debug_probe import DebugProbe
    from pyocd.target.builtin import BUILTIN_TARGETS

    # A target insists on a probe, though it asks nothing of it until a session opens.
    session = Session(None, no_config=True)
    session._probe = DebugProbe()
    return BUILTIN_TARGETS[name](session)


def _core_of(name: str, target: Any) -> tuple[str | None, bool]:
    for family, core in _FAMILY_CORES.items():
        if name.startswith(family):
            return core
    location = target._svd_location
    head = location.filename.read(20_000).decode("latin-1") if location else ""
    found = re.search(r"<cpu>.*?<name>(.*?)</name>(.*?)</cpu>", head, re.DOTALL)
    return (found[1], bool(re.search("<fpuPresent>(1|true)<", found[2]))) if found else (None, False)
