import os
import socket
from contextlib import contextmanager

import numpy as np
import pytest
import serial

from ballpass.codegen import ToolError, build
from ballpass.hil_tests import Connection, Window, verify
from ballpass.hil_tests.emulators.qemu import run_qemu
from ballpass.hil_tests.link.frames import FrameDecoder
from ballpass.hil_tests.link.harness import Harness
from ballpass.hil_tests.link.port import FramePort
from ballpass.hil_tests.link.requests import Link
from support.lines import Line, proxy
from support.projects import change_one_weight, make_project, small_model, streaming_model


@contextmanager
def board_behind(project, line):
    with run_qemu(project.board().qemu, build(project).firmware) as qemu, proxy(qemu.url, line):
        yield line.url


def random_windows(model, count):
    samples = np.random.default_rng(0).integers(-30000, 30000, (count, model.window), np.int16)
    return [Window(f"window {number}", row, 150_000) for number, row in enumerate(samples)]


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    return make_project(tmp_path_factory.mktemp("link"), small_model(window=256), target="cortex-m0")


def test_200_windows_verify_over_a_bad_line_and_across_a_reset(project):
    line = Line(rate=1e-4, reset_after=30_000, unplug_after=60_000)
    with board_behind(project, line) as url:
        result = verify(project, random_windows(project.model, 200), Connection(url, timeout=60))
    assert result.passed
    assert result.serial_windows == result.windows > 200
    assert all(line.events[event] for event in ("drop", "flip", "delay", "reset", "unplug"))
    assert result.retries > 0


def test_a_wrong_weight_is_still_a_mismatch_over_a_bad_line(ballpass, tmp_path):
    project = make_project(tmp_path, target="cortex-m0")
    change_one_weight(project)
    with board_behind(project, Line(rate=1e-3, reset_after=1000)) as url:
        outcome = ballpass("verify", tmp_path, "--port", url, "--timeout", 60)
    assert (outcome.status, "differs is hidden" in outcome.err) == (1, True)


def test_repeated_blocks_do_not_disturb_a_streaming_model(tmp_path):
    """Replies come later than the host waits, so the board gets many blocks twice."""
    project = make_project(tmp_path, streaming_model(), target="cortex-m0")
    with board_behind(project, Line(rate=3e-4, delay=0.15, reset_after=9000)) as url:
        assert verify(project, None, Connection(url, timeout=60)).passed


def test_a_slow_line_is_waited_for(project):
    (window,) = random_windows(project.model, 1)
    with board_behind(project, Line(bytes_per_second=240)) as url, FramePort(url) as port:
        harness = Harness(Link(port, 60), project.model)
        harness.greet()
        scores = harness.diagnose(window).results[0][2:]
    assert list(scores) == project.model.diagnose(window.samples[None]).scores[0].tolist()


def test_a_board_that_dies_is_neither_a_pass_nor_a_mismatch(project):
    with board_behind(project, Line(die_after=3000)) as url, pytest.raises(ToolError, match="did not answer"):
        verify(project, None, Connection(url, timeout=1))


def test_a_port_without_a_board_gives_exit_3(ballpass, project, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        ports = {
            f"socket://127.0.0.1:{silent.getsockname()[1]}": "it sent nothing",
            "loop://": "but no reply",
            tmp_path / "absent": "cannot open the port",
        }
        for port, cause in ports.items():
            outcome = ballpass("verify", project.folder, "--port", port, "--timeout", 0.5, "--json")
            assert (outcome.status, outcome.out, cause in outcome.err) == (3, "", True)
            assert ("MSDDisable" in outcome.err) == (cause != "cannot open the port")
    assert ballpass("verify", project.folder, "--port", "pigeon://loft").status == 2


def test_a_serial_port_is_never_given_over_64_bytes_at_once(monkeypatch):
    board, host = os.openpty()
    sizes, write, payload = [], serial.Serial.write, bytes(range(256)) * 2
    monkeypatch.setattr(
        serial.Serial, "write", lambda port, data: sizes.append(len(data)) or write(port, data)
    )
    with FramePort(os.ttyname(host)) as port, os.fdopen(board, "rb") as line, os.fdopen(host):
        port.send(payload)
        assert FrameDecoder().feed(line.read(sum(sizes))) == [payload]
    assert max(sizes) <= 64
