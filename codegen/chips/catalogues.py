"""Finding a part number among the boards, packs and pyOCD's targets. Nothing here uses the network."""

import difflib
import re
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

from ballpass.codegen.chips import packs, pyocd_targets
from ballpass.codegen.chips.boards import plain_name, read_boards
from ballpass.codegen.chips.devices import Catalogue, Device
from ballpass.codegen.errors import InputError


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
    other_pack = "another" if pack else "its vendor's"
    raise InputError(
        f"{f'{pack}: there' if pack else 'There'} is no device {name!r}. "
        f"The nearest are: {', '.join(by_plain_name[match] for match in nearest)}. "
        f"For another chip, give {other_pack} .pack or .pdsc with --pack. Or leave out --device and name "
        "its core, such as --target cortex-m4, which is all that the library needs."
    )


def _catalogues(pack: Path | None) -> Iterator[Catalogue]:
    """One at a time, because the later ones are slow to load."""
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
