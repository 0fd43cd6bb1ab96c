"""What a function costs in any Cortex-M image, counted from QEMU's log of the blocks that it executes."""

import re
import subprocess
import tempfile
import threading
from bisect import bisect_right
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from ballpass.codegen.chips.boards import qemu_board
from ballpass.codegen.errors import InputError, ToolError
from ballpass.codegen.project.images import read_symbols
from ballpass.codegen.project.tools import find_tool, running
from ballpass.codegen.targets import find_target
from ballpass.hil_tests.costs.timings import PIPELINE_REFILL, TIMINGS, Instruction, Timings
from ballpass.hil_tests.emulators.qemu import qemu_command

PartOf = Callable[[str], str | None]


@dataclass(frozen=True)
class Count:
    instructions: int  # executed, exactly
    cycles: int | None  # modelled; None for a core without a model


@dataclass(frozen=True)
class Call(Count):
    """One call, with all that it calls."""

    parts: Mapping[str, Count]


@dataclass(frozen=True, slots=True)
class _Block:
    start: int
    end: int
    instructions: int
    cycles: int
    part: str | None


def meter(
    image: Path | str,
    function: str,
    target: str,
    calls: int = 1,
    *,
    files: Mapping[str, bytes] | None = None,
    part_of: PartOf = lambda function: function,
    timeout: float = 600,
) -> list[Call]:
    """The cost of the first calls that the image makes by itself, on the target's QEMU board.

    The image may read `files` by semihosting. `part_of` names the part that a function is charged to;
    None charges it to the part that ran before, which is its caller's.
    """
    image, core = Path(image), find_target(target)
    functions = [symbol for symbol in read_symbols(image) if symbol.is_function]
    entry = next((symbol.address for symbol in functions if symbol.name == function), None)
    if entry is None:
        raise InputError(f"{image}: it has no function {function}. Check that it was not inlined.")
    code, starts, timings = (
        _disassemble(image),
        [symbol.address for symbol in functions],
        TIMINGS.get(core.name),
    )

    def describe(addresses: list[int]) -> _Block:
        run = [address for address in addresses if address in code]  # QEMU lists some instructions in halves
        if not run:
            return _Block(addresses[0], addresses[-1] + 2, len(addresses), len(addresses), None)
        cycles = timings.cycles([code[address] for address in run]) if timings else 0
        part = part_of(functions[bisect_right(starts, run[0]) - 1].name)
        return _Block(run[0], run[-1] + code[run[-1]].size, len(run), cycles, part)

    with tempfile.TemporaryDirectory(prefix="ballpass-", ignore_cleanup_errors=True) as name:
        for file, content in (files or {}).items():
            (Path(name) / file).write_bytes(content)
        command = qemu_command(qemu_board(core).qemu, image, Path(name))
        command += ["-serial", "null", "-d", "in_asm,exec,nochain"]
        with running(command, cwd=name, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE) as qemu:
            watchdog = threading.Timer(timeout, qemu.kill)
            watchdog.start()
            try:
                blocks = _executed(qemu.stderr or (), describe)
                measured = list(islice(_calls(blocks, entry, function, timings), calls))
            finally:
                watchdog.cancel()
    if len(measured) < calls:
        raise ToolError(
            f"{image}: {function} returned {len(measured)} of {calls} times in QEMU. "
            "Check that the image calls it by itself, and not as a tail call."
        )
    return measured


def _disassemble(image: Path) -> dict[int, Instruction]:
    done = subprocess.run([find_tool("arm-none-eabi-objdump"), "-d", str(image)], capture_output=True)
    if done.returncode:
        raise ToolError(f"{image}: objdump cannot read it. Build it again.")
    code = {}
    for line in done.stdout.decode("latin-1").splitlines():
        address, *columns = line.split("\t")
        if len(columns) >= 2 and re.fullmatch(" *[0-9a-f]+:", address):
            size = len("".join(columns[0].split())) // 2
            code[int(address[:-1], 16)] = Instruction(columns[1].strip(), "".join(columns[2:3]), size)
    return code


def _executed(log: Iterable[bytes], describe: Callable[[list[int]], _Block]) -> Iterator[_Block]:
    """QEMU lists a block's instructions once, and then prints the same line each time that it runs."""
    blocks: dict[bytes, _Block] = {}
    listed: list[int] = []
    for line in log:
        if not listed and (block := blocks.get(line)):
            yield block
        elif line.startswith(b"0x"):
            listed.append(int(line.partition(b":")[0], 16))
        elif line.startswith(b"Trace") and listed:
            blocks[line], listed = describe(listed), []
            yield blocks[line]


def _calls(blocks: Iterator[_Block], entry: int, part: str, timings: Timings | None) -> Iterator[Call]:
    return_address = 0
    for first in blocks:
        if first.start == entry:
            if not (call := _one_call(first, blocks, return_address, part, timings)):
                return
            yield call[0]
            first = call[1]
        return_address = first.end


def _one_call(
    block: _Block, following: Iterator[_Block], return_address: int, part: str, timings: Timings | None
) -> tuple[Call, _Block] | None:
    """The call's cost, and the block that it returns to."""
    instructions, cycles = Counter[str](), Counter[str]()
    for successor in following:
        part = block.part or part
        instructions[part] += block.instructions
        cycles[part] += block.cycles + (PIPELINE_REFILL if successor.start != block.end else 0)
        if successor.start == return_address:
            parts = {
                name: Count(count, cycles[name] if timings else None) for name, count in instructions.items()
            }
            return Call(instructions.total(), cycles.total() if timings else None, parts), successor
        block = successor
    return None
