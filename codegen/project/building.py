"""Building a generated folder with its own Makefile, so that what is checked is what `make` ships."""

import os
import re
import subprocess
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from filelock import FileLock

from ballpass.codegen.chips.boards import Board
from ballpass.codegen.errors import InputError, ToolError
from ballpass.codegen.files import write_atomically
from ballpass.codegen.graph.model_file import model_id
from ballpass.codegen.project.folder import MODEL, Project, ProjectLike, digest, open_project
from ballpass.codegen.project.images import Sizes, read_constant, read_sizes
from ballpass.codegen.project.tools import find_tool, install_command

Variant = Literal["trace", "profile"]
_SOURCE_SUFFIXES = {".c", ".h", ".ld", ".mk"}


@dataclass(frozen=True)
class Build:
    board: str
    library: Path
    firmware: Path
    flash_bytes: int  # what the library adds to an image, with the routines that it calls
    ram_bytes: int  # its workspace, or the monitor that holds it; without the stack or the samples
    firmware_sizes: Sizes


def build(
    project: ProjectLike, board: str | None = None, *, harness: bool = False, profile: bool = False
) -> Build:
    """`harness` gives the test firmware in place of an application. `profile` makes it time each stage."""
    project = open_project(project)
    chosen = project.board(board)
    variant: Variant | None = "profile" if profile else None
    folder, sizes = build_folder(project, variant), read_sizes(library_footprint(project))
    if harness or profile:
        firmware = harness_firmware(project, chosen, variant)
    else:
        (folder / "firmware.elf").unlink(missing_ok=True)  # it may have been replaced by hand
        firmware = make(project, "firmware.elf", chosen)
    return Build(
        board=chosen.name,
        library=folder / f"lib{project.record.name}.a",
        firmware=firmware,
        flash_bytes=sizes.flash_bytes,
        ram_bytes=sizes.ram_bytes,
        firmware_sizes=read_sizes(firmware),
    )


def library_footprint(project: Project) -> Path:
    """An image of nothing but the library's public functions and what they need."""
    return make(project, "footprint.elf", project.board())


def build_folder(project: Project, variant: str | None = None) -> Path:
    return project.folder / "build" / (variant or "")


def last_built_board(project: Project, variant: str | None = None) -> Board | None:
    """The board that `firmware.elf` is for, if there is such a file."""
    folder = build_folder(project, variant)
    if not ((folder / "firmware.elf").is_file() and (folder / "last-board.mk").is_file()):
        return None
    name = (folder / "last-board.mk").read_text(encoding="utf-8").partition("=")[2].strip()
    return next((board for board in project.boards if board.name == name), None)


def harness_firmware(project: Project, board: Board, variant: Variant | None = None) -> Path:
    """The board's image, rebuilt if any source has changed. Another board's `firmware.elf` is left alone."""
    current = last_built_board(project, variant) or project.board()
    is_current = board.name == current.name and board.name != project.record.application_board
    goal = "firmware.elf" if is_current else f"{board.name}/harness.elf"
    return make(project, goal, board, variant)


def flashed_harness(project: Project) -> Path:
    """The image that a board on a port most likely runs."""
    last = last_built_board(project) or project.board()
    is_application = last.name == project.record.application_board
    return build_folder(project) / (f"{last.name}/harness.elf" if is_application else "firmware.elf")


def refuse_foreign_firmware(project: Project) -> None:
    """An image that is merely out of date gets rebuilt. One that came from elsewhere must not pass unseen."""
    folder = build_folder(project)
    firmware = folder / "firmware.elf"
    if not firmware.is_file():
        return
    content = firmware.read_bytes()
    if any(image.read_bytes() == content for image in folder.glob("*/*.elf")):
        return
    if read_constant(firmware, "ballpass_model_id") != model_id(project.model):
        raise InputError(
            f"{firmware}: this firmware is from another model than {project.folder / MODEL}. "
            "Run `ballpass build` to replace it."
        )


def make(project: Project, goal: str, board: Board, variant: str | None = None) -> Path:
    """Builds `goal`, a path within the build folder."""
    find_tool("arm-none-eabi-gcc")
    folder = build_folder(project, variant)
    relative = folder.relative_to(project.folder).as_posix()
    command = [
        find_tool("make"),
        "-s",
        f"-j{os.cpu_count() or 1}",
        f"BOARD={board.name}",
        f"BUILD={relative}",
    ]
    if variant:
        command.append(f"PROBES=-D{project.record.name.upper()}_{variant.upper()}")
    environment = {key: value for key, value in os.environ.items() if key not in ("MAKEFLAGS", "MFLAGS")}
    with _alone_in(folder), _rebuilding_changed_sources(project, folder):
        done = subprocess.run(
            [*command, f"{relative}/{goal}"],
            cwd=project.folder,
            env={**environment, "LC_ALL": "C"},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            encoding="utf-8",
            errors="replace",
        )
    if done.returncode:
        raise _explain(project, board, done.stderr)
    return folder / goal


def _alone_in(folder: Path) -> AbstractContextManager[object]:
    """Parallel tests may all ask for the same image."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        return FileLock(folder / "lock").acquire()
    except OSError as error:
        raise InputError(
            f"{folder}: cannot build there ({error.strerror}). Copy the project elsewhere."
        ) from error


@contextmanager
def _rebuilding_changed_sources(project: Project, folder: Path) -> Iterator[None]:
    """make goes by dates, so it misses a file that was changed or restored under an old one.

    A library that the user has built since is left alone: whatever its flags, it is the one to check.
    """
    stamp, library = folder / "sources.sha256", folder / f"lib{project.record.name}.a"
    names = [name for name in project.record.files if Path(name).suffix in _SOURCE_SUFFIXES]
    sources = _digest_of([project.folder / name for name in (*names, "Makefile")])
    before = stamp.read_bytes().split() if stamp.is_file() else []
    if before[1:] == [_digest_of([library])] and before[0] != sources:
        for product in [*(folder / "library").rglob("*.o"), library]:
            product.unlink(missing_ok=True)
    yield
    write_atomically(stamp, b"%s\n%s\n" % (sources, _digest_of([library])))


def _digest_of(paths: list[Path]) -> bytes:
    return digest(b"\0".join(path.read_bytes() for path in paths if path.is_file())).encode()


def _explain(project: Project, board: Board, output: str) -> Exception:
    if overflow := re.search(r"region `(FLASH|RAM)' overflowed by (\d+) bytes", output):
        kind, region = ("flash", board.flash) if overflow[1] == "FLASH" else ("RAM", board.ram)
        return InputError(
            f"{project.folder}: the firmware needs {region.size + int(overflow[2]):,} bytes of {kind}, and "
            f"{board.name} has {region.size:,}. A chip with that much would fit it, as might "
            "`generate --optimize size` or a model with a shorter --window."
        )
    if re.search(r"(stdint|string)\.h: No such file|cannot find -lc", output):
        return ToolError(f"The compiler has no C library. Install it: {install_command('arm-none-eabi-gcc')}")
    return ToolError(
        f"{project.folder}: the build failed. Correct this, or generate again:\n{output.strip()[-4000:]}"
    )
