"""Finding the programs that ballpass drives."""

import shutil
import sys

from ballpass.codegen.errors import ToolError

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
