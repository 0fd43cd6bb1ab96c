"""A chip's core and memory map, and the rules that pick them from a vendor's description."""

import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass

from ballpass.codegen.chips.boards import Region, plain_name
from ballpass.codegen.errors import InputError

_SRAM = 0x20000000
# Cores without kernels of their own, to the target whose code they run.
_RELATIVES = {
    "m1": "m0",
    "sc000": "m0",
    "m23": "m0plus",
    "sc300": "m3",
    "m35p": "m33",
    "starmc1": "m33",
    "m52": "m55",
    "m85": "m55",
}


@dataclass(frozen=True)
class Device:
    name: str
    core: str | None  # a target's name; None where the source does not say
    fpu: bool
    flash: Region
    ram: Region
    source: str
    pyocd_target: str | None = None


Catalogue = Mapping[str, Callable[[], Device]]


def target_name(device: str, core: str) -> str:
    """Takes Cortex-M0+, CortexM0Plus and CM0PLUS alike."""
    short = re.sub("^(cortex|c(?=m))", "", plain_name(core.replace("+", "plus")))
    short = _RELATIVES.get(short, short)
    if short not in ("m0", "m0plus", "m3", "m4", "m7", "m33", "m55"):
        raise InputError(f"{device} has a {core} core. ballpass generates only for Cortex-M.")
    return f"cortex-{short}"


def joined(regions: Iterable[Region]) -> list[Region]:
    """Vendors list neighbouring banks and sectors one by one."""
    merged: list[Region] = []
    for region in sorted(regions, key=lambda region: region.start):
        if merged and region.start <= merged[-1].start + merged[-1].size:
            last = merged.pop()
            region = Region(last.start, max(last.size, region.start + region.size - last.start))
        merged.append(region)
    return [region for region in merged if region.size > 0]


def boot_flash(device: str, regions: Iterable[Region], boot_address: int | None) -> Region:
    banks = joined(regions)
    if not banks:
        raise InputError(
            f"{device}: its description has no flash. Describe the chip in a folder for --board."
        )
    start = banks[0].start if boot_address is None else boot_address
    bank = next((bank for bank in banks if 0 <= start - bank.start < bank.size), banks[0])
    start = start if 0 <= start - bank.start < bank.size else bank.start
    return Region(start, bank.start + bank.size - start)


def main_ram(device: str, regions: Iterable[Region]) -> Region:
    """The RAM at the architecture's own address works from reset, which other banks may not."""
    banks = joined(regions)
    if not banks:
        raise InputError(f"{device}: its description has no RAM. Describe the chip in a folder for --board.")
    return max(banks, key=lambda bank: (0 <= _SRAM - bank.start < bank.size, bank.size))
