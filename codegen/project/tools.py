"""Finding and running the programs that ballpass drives."""

import shutil
import subprocess
import sys
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from typing import Any

from ballpass.codegen.errors import ToolError

# Waits for its input to close, and then kills a process with its children.
_GUARD = "import os, sys; os.close(2); os.read(0, 1); getattr(os, 'killpg', os.kill)(int(sys.argv[1]), 9)"
_COMPILER = {
    "linux": "sudo apt-get install gcc-arm-none-eabi libnewlib-arm-none-eabi",
    "darwin": "brew install --cask gcc-arm-embedded",
    "win32": "winget install Arm.GnuArmEmbeddedToolchain",
}
_INSTALL_COMMANDS = {
    "arm-none-eabi-gcc": _COMPILER,
    "arm-none-eabi-objdump": _COMPILER,
    "make": {
        "linux": "sudo apt-get install make",
        "darwin": "xcode-select --install",
        "win32": "winget install ezwinports.make",
    },
    "qemu-system-arm": {
        "linux": "sudo apt-get install qemu-system-arm",
        "darwin": "brew install qemu",
        "win32": "winget install SoftwareFreedomConservancy.QEMU",
    },
    "renode": {"linux": "conda install -c conda-forge renode-cli"},
}


def install_command(tool: str) -> str:
    commands = _INSTALL_COMMANDS[tool]
    return commands.get(sys.platform, commands["linux"])


def find_tool(tool: str) -> str:
    path = shutil.which(tool)
    if path is None:
        raise ToolError(f"{tool} is not on the PATH. Install it with: {install_command(tool)}")
    return path


@contextmanager
def running(command: Sequence[str], **options: Any) -> Iterator[subprocess.Popen[Any]]:
    """A process that ends with the block. A guard ends it, so that holds even if Python is killed."""
    options = {"stdin": subprocess.DEVNULL, "start_new_session": True, **options}
    with subprocess.Popen(command, **options) as process, ExitStack() as stack:
        stack.callback(process.kill)
        script = [sys.executable, "-I", "-S", "-c", _GUARD, str(process.pid)]
        guard = stack.enter_context(subprocess.Popen(script, stdin=subprocess.PIPE, start_new_session=True))
        yield process
        if process.poll() is not None:  # its number may soon be another's
            guard.kill()
