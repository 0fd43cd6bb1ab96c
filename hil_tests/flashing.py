"""`flash`: programming a board through pyOCD."""

import logging
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ballpass.codegen.errors import InputError, ToolError
from ballpass.codegen.project.building import build, last_built_board
from ballpass.codegen.project.folder import ProjectLike, open_project
from ballpass.hil_tests.session import Connection, connect


@dataclass(frozen=True)
class Flashed:
    board: str
    probe: str
    firmware: Path


def flash(
    project: ProjectLike,
    board: str | None = None,
    probe: str | None = None,
    pack: Path | None = None,
    *,
    harness: bool = False,
    profile: bool = False,
    port: str | None = None,
) -> Flashed:
    """Builds for `board`, or for the board last built, and programs it. `probe` is part of a probe's ID.

    Given a `port`, it then checks that this model's firmware answers there.
    """
    project = open_project(project)
    last = last_built_board(project)
    chosen = last if not board and last and last.pyocd_target else project.board(board)
    if port and chosen.name == project.record.application_board and not (harness or profile):
        raise InputError("--port checks the test firmware. Add --harness, or watch with `ballpass monitor`.")
    found = _find_probe(probe)
    if not chosen.pyocd_target:
        raise InputError(
            f"The board {chosen.name} {'exists only in QEMU' if chosen.qemu else 'names no pyocd_target'}. "
            "Name a real one with --board, or generate with --device."
        )
    firmware = build(project, chosen.name, harness=harness, profile=profile).firmware
    _program(found, chosen.pyocd_target, pack, firmware)
    if port:
        with connect(project, Connection(port)):
            pass
    return Flashed(chosen.name, found.unique_id, firmware)


def _find_probe(wanted: str | None) -> Any:
    from pyocd.core.exceptions import Error
    from pyocd.core.helpers import ConnectHelper

    logging.getLogger("pyocd").setLevel(logging.ERROR)
    try:
        probes = ConnectHelper.get_all_connected_probes(blocking=False, unique_id=wanted)
    except (Error, OSError) as error:
        raise ToolError(
            f"pyOCD could not look for a debug probe ({error}). Check its USB drivers."
        ) from error
    if not probes:
        raise ToolError(
            f"No debug probe {f'like {wanted!r} ' if wanted else ''}is connected. "
            "Plug in the board's debug USB port, and check that `pyocd list` shows it."
        )
    if len(probes) > 1:
        names = ", ".join(f"{probe.unique_id} ({probe.description})" for probe in probes)
        raise InputError(f"Several debug probes are connected: {names}. Choose one with --probe.")
    return probes[0]


def _program(probe: Any, target: str, pack: Path | None, firmware: Path) -> None:
    from pyocd.core.exceptions import Error, TargetSupportError
    from pyocd.core.session import Session
    from pyocd.flash.file_programmer import FileProgrammer

    options = {"target_override": target, **({"pack": str(pack)} if pack else {})}
    try:
        with Session(probe, options=options) as session:
            # Erasing by sector keeps what lies outside the image, such as a monitor's baseline.
            FileProgrammer(session, progress=lambda share: None, chip_erase="sector").program(
                str(firmware), file_format="elf"
            )
            session.target.reset()
    except TargetSupportError as error:
        raise ToolError(
            f"pyOCD cannot program {target} without its vendor's pack. "
            f"Give the .pack with --pack, or run: pyocd pack install {target}"
        ) from error
    except (Error, OSError) as error:
        raise ToolError(
            f"Programming {target} failed ({error}). Check the board's power and its probe."
        ) from error
