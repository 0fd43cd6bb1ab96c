"""Reaching a project's firmware, wherever it runs."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

from ballpass.codegen.errors import InputError, ToolError
from ballpass.codegen.project.boards import Board, qemu_board
from ballpass.codegen.project.building import (
    Variant,
    build_folder,
    harness_firmware,
    last_built_board,
    refuse_foreign_firmware,
)
from ballpass.codegen.project.folder import Project
from ballpass.codegen.project.images import function_at
from ballpass.codegen.project.tools import find_tool
from ballpass.hil_tests import renode
from ballpass.hil_tests.harness import Harness
from ballpass.hil_tests.link import DEFAULT_PATIENCE, HardFault, Link
from ballpass.hil_tests.port import DEFAULT_BAUD, FramePort
from ballpass.hil_tests.qemu import run_qemu

QEMU, RENODE = "qemu", "renode"
_FAULT_CAUSES = {
    1 << 0: "an instruction fetch from forbidden memory",
    1 << 1: "an access to forbidden memory",
    1 << 8: "an instruction fetch from no memory",
    1 << 9: "an access to no memory",
    1 << 10: "a write to no memory, some instructions earlier",
    1 << 16: "an undefined instruction",
    1 << 17: "a jump to an even address",
    1 << 19: "an FPU that is off",
    1 << 24: "an unaligned access",
}


@dataclass(frozen=True)
class Connection:
    port: str = QEMU  # qemu, renode, or any port or pyserial URL
    board: str | None = None  # for an emulator; by default the one last built, if it can run it
    baud: int = DEFAULT_BAUD
    timeout: float | None = None  # seconds without a reply, after which the board counts as dead

    def __post_init__(self) -> None:
        if self.timeout is not None and not 0 < self.timeout <= 86400:
            raise InputError(f"A timeout of {self.timeout} s makes no sense. Give from 0.1 to 86400.")

    @property
    def emulated(self) -> bool:
        return self.port in (QEMU, RENODE)


def emulated_board(project: Project, connection: Connection) -> Board:
    def suits(board: Board | None) -> bool:
        return bool(board and (board.qemu if connection.port == QEMU else board.renode))

    if connection.board:
        candidates = [project.board(connection.board)]
    else:
        candidates = [last_built_board(project) or project.board(), project.board()]
        candidates += [project.board(qemu_board(project.target).name), *project.boards]
    if board := next(filter(suits, candidates), None):
        return board
    others = ", ".join(board.name for board in project.boards if suits(board))
    remedy = f"Choose from: {others}." if others else f"It has none for {project.target.name} code; use QEMU."
    raise InputError(f"{connection.port} cannot run the board {candidates[0].name}. {remedy}")


@contextmanager
def connect(project: Project, connection: Connection, variant: Variant | None = None) -> Iterator[Harness]:
    """For an emulator it first brings the firmware up to date with the sources."""
    model = project.model
    with ExitStack() as stack:
        url, shared, patience = connection.port, None, DEFAULT_PATIENCE
        image = build_folder(project) / "firmware.elf"
        if connection.port == QEMU:
            find_tool("qemu-system-arm")
        if connection.emulated:
            board = emulated_board(project, connection)
            refuse_foreign_firmware(project)
            image = harness_firmware(project, board, variant)
            if connection.port == QEMU:
                emulator = stack.enter_context(run_qemu(board.qemu, image))
                url, shared = emulator.url, emulator.folder
            else:
                url, patience = stack.enter_context(renode.run_renode(board, image)).url, renode.PATIENCE
        port = stack.enter_context(FramePort(url, connection.baud))
        harness = Harness(Link(port, connection.timeout or patience), model, shared)
        with explaining_faults(image):
            harness.greet()
            yield harness


@contextmanager
def explaining_faults(image: Path) -> Iterator[None]:
    try:
        yield
    except HardFault as fault:
        if fault.pc == fault.lr == 0:
            raise ToolError(
                "The firmware hit a hard fault: its stack overflowed. "
                "Raise STACK_BYTES in the board's memory.ld."
            ) from fault
        causes = "".join(
            f" The cause is {cause}." for bit, cause in _FAULT_CAUSES.items() if fault.status & bit
        )
        raise ToolError(
            f"The firmware hit a hard fault at {_place(image, fault.pc)}, with the return address "
            f"{_place(image, fault.lr & ~1)}.{causes} To see the line: "
            f"arm-none-eabi-addr2line -e {image} 0x{fault.pc:X}"
        ) from fault


def _place(image: Path, address: int) -> str:
    function = function_at(image, address) if image.is_file() else None
    return f"0x{address:08X} in {function}" if function else f"0x{address:08X}"
