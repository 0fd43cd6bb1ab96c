"""Booting an image in QEMU, with its UART on a loopback socket."""

import re
import shutil
import subprocess
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from ballpass.codegen.errors import ToolError
from ballpass.codegen.project.tools import find_tool, running

_START_SECONDS = 60


@dataclass(frozen=True)
class Emulator:
    url: str
    folder: Path  # its working folder, where semihosting opens files


def qemu_command(machine: Sequence[str], image: Path, folder: Path) -> list[str]:
    """To be run in `folder`. The image is copied there, because QEMU gives meaning to a comma in a path."""
    program = find_tool("qemu-system-arm")
    shutil.copyfile(image, folder / "image.elf")
    quiet = ["-display", "none", "-monitor", "none", "-nic", "none"]
    return [program, *machine, *quiet, "-semihosting", "-kernel", "image.elf"]


@contextmanager
def run_qemu(machine: Sequence[str], image: Path) -> Iterator[Emulator]:
    """The core starts when the first client connects."""
    with tempfile.TemporaryDirectory(prefix="ballpass-", ignore_cleanup_errors=True) as name:
        folder, log = Path(name), Path(name) / "qemu.log"
        # With port 0 QEMU picks a free port and prints it, so that two runs cannot race for one.
        command = [*qemu_command(machine, image, folder), "-serial", "tcp:127.0.0.1:0,server=on,nodelay=on"]
        with log.open("wb") as output, running(command, cwd=folder, stdout=output, stderr=output) as process:
            url = f"socket://127.0.0.1:{_wait_for_port(process, log)}"
            try:
                yield Emulator(url, folder)
            except ToolError as error:
                if process.poll() is None:
                    raise
                raise _stopped(log) from error


def _wait_for_port(process: subprocess.Popen[bytes], log: Path) -> int:
    deadline = time.monotonic() + _START_SECONDS
    while process.poll() is None and time.monotonic() < deadline:
        if found := re.search(rb"waiting for connection on: \S*127\.0\.0\.1:(\d+),", log.read_bytes()):
            return int(found[1])
        time.sleep(0.01)
    raise _stopped(log)


def _stopped(log: Path) -> ToolError:
    lines = log.read_text(encoding="utf-8", errors="replace").splitlines()
    complaints = [line for line in lines if "waiting for connection" not in line and "warning" not in line]
    return ToolError(
        f"QEMU stopped: {complaints[0] if complaints else 'it gave no reason'}. "
        "Check that it is version 6.0 or later, and build the firmware again."
    )
