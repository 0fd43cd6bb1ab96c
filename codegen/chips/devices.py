"""From a part number to a core and a memory map. Nothing here uses the network."""

import difflib
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from ballpass.codegen.chips.boards import Region, plain_name, read_boards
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


def find_device(name: str, pack: Path | None = None) -> Device:
    names: list[str] = []
    for catalogue in _catalogues(pack):
        exact = [known for known in catalogue if plain_name(known) == plain_name(name)]
        matches = [catalogue[known]() for known in exact or [k for k in catalogue if _is_same_part(name, k)]]
        # Packages of one chip differ in nothing that matters here.
        if len({replace(device, name="", pyocd_target=None) for device in matches}) == 1:
            return matches[0]
        names += catalogue
    by_plain_name = {plain_name(known): known for known in reversed(names)}
    nearest = difflib.get_close_matches(plain_name(name)[:64], by_plain_name, n=5, cutoff=0)
    remedy = "" if pack else " For another chip, give its vendor's .pack or .pdsc with --pack."
    raise InputError(
        f"{f'{pack}: there' if pack else 'There'} is no device {name!r}. "
        f"The nearest are: {', '.join(by_plain_name[match] for match in nearest)}.{remedy}"
    )


def _catalogues(pack: Path | None) -> Iterator[Catalogue]:
    """One at a time, because the later ones are slow to load."""
    from ballpass.codegen.chips import packs, pyocd_targets

    if pack:
        yield packs.read_pack(pack)
        return
    yield {
        board.device: partial(
            Device,
            board.device,
            board.core,
            board.fpu,
            board.flash,
            board.ram,
            "ballpass",
            board.pyocd_target,
        )
        for board in read_boards()
        if board.device
    }
    yield packs.read_index()
    yield pyocd_targets.read_targets()


def _is_same_part(asked: str, known: str) -> bool:
    """Allows for package codes, as in STM32F407VGT6 and STM32F407VGTx, and for ST's x as a wildcard."""
    asked, known = plain_name(asked), plain_name(known)
    if not known.startswith("stm32"):
        return known.removesuffix("xxaa") == asked.removesuffix("xxaa")  # Nordic's name for the usual variant
    part, package = known[:11], known[11:]
    if not re.fullmatch("([a-z]x)?", package):
        return bool(re.fullmatch(known.replace("x", "."), asked))
    return bool(re.fullmatch(f"{part.replace('x', '.')}([a-z][0-9x](tr)?)?", asked))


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
