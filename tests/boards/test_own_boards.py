import re
import socket
from pathlib import Path

from ballpass.codegen import build
from ballpass.codegen.project.tools import running
from ballpass.hil_tests import Connection, verify
from ballpass.hil_tests.emulators.qemu import qemu_command
from ballpass.hil_tests.link.harness import Harness
from ballpass.hil_tests.link.port import FramePort
from ballpass.hil_tests.link.requests import Link
from ballpass.hil_tests.verifying.verification import verify_through
from support.projects import make_project

DOCS = Path(__file__).resolve().parents[2] / "docs"


def test_the_manuals_new_board_verifies(tmp_path):
    page = (DOCS / "boards.md").read_text()
    (tmp_path / "my-board").mkdir()
    for name, text in re.findall(r"`(my-board/\S+)`:\n\n```\w+\n(.*?)```", page, re.DOTALL):
        (tmp_path / name).write_text(text)
    project = make_project(tmp_path / "out", board=str(tmp_path / "my-board"))
    assert build(project).board == "my-board"
    assert verify(project, None, Connection(timeout=120)).passed


def test_a_chip_without_a_board_answers_through_the_debugger(tmp_path):
    """QEMU's STM32F405 stands in for the chip, and its semihosting console for a debugger's."""
    project = make_project(tmp_path, device="STM32F412xG")
    command = [*qemu_command(["-M", "netduinoplus2"], build(project).firmware, tmp_path), "-serial", "null"]
    with socket.create_server(("127.0.0.1", 0)) as server:
        url = f"socket://127.0.0.1:{server.getsockname()[1]}"
        with (
            FramePort(url) as port,
            server.accept()[0] as console,
            running(command, cwd=tmp_path, stdin=console, stdout=console),
        ):
            harness = Harness(Link(port, 120), project.model)
            harness.greet()
            assert verify_through(harness, project, port.url, None).passed
