"""The `boards/` folder of a generated project."""

from pathlib import Path

from ballpass.codegen.chips.boards import FIRMWARE
from ballpass.codegen.project.hardware import Hardware
from ballpass.codegen.rendering import render

_HARNESS_RAM = 4096


def board_files(hardware: Hardware, window_and_workspace_bytes: int) -> dict[str, bytes]:
    files = copy_of(FIRMWARE / "boards" / "common", "boards/common")
    for board in hardware.boards.values():
        holds_window = window_and_workspace_bytes + board.stack_bytes + _HARNESS_RAM <= board.ram.size
        flags = ["-DBALLPASS_SEMIHOSTING"] if board.qemu else []
        flags += ["-DBALLPASS_HOLD_WINDOW"] if holds_window else []
        own = {
            **board.files,
            "board.mk": render("project/board.mk.j2", flags=flags).encode(),
            "memory.ld": render("project/memory.ld.j2", board=board).encode(),
        }
        files |= {f"boards/{board.name}/{name}": content for name, content in own.items()}
    return files


def copy_of(folder: Path, prefix: str) -> dict[str, bytes]:
    return {f"{prefix}/{path.name}": path.read_bytes() for path in sorted(folder.glob("[!.]*"))}
