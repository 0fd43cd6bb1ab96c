"""However a command ends, it leaves nothing running and shows no traceback."""

import os
import signal
import subprocess
import sys
import time
from contextlib import suppress

import psutil
import pytest

from ballpass.codegen import build, save_model
from ballpass.trainer.simulator.demo import save_recordings, simulated_recordings
from support.projects import edit, make_project, small_model

COMMAND = [sys.executable, "-m", "ballpass.cli"]
each_signal = pytest.mark.parametrize("ending", [signal.SIGTERM, signal.SIGKILL], ids=lambda item: item.name)


def end_once_started(arguments, helper, ending, folder):
    """Signals the command once a child named like `helper` is busy. Gives its status and the survivors."""
    environment = {**os.environ, "TMPDIR": str(folder)}
    with psutil.Popen([*COMMAND, *map(str, arguments)], env=environment) as command:
        while not any(is_busy(child, helper) for child in command.children(recursive=True)):
            assert command.poll() is None
            time.sleep(0.05)
        children = command.children(recursive=True)
        command.send_signal(ending)
        status = command.wait(60)
    deadline = time.monotonic() + 60
    while (alive := list(filter(is_alive, children))) and time.monotonic() < deadline:
        time.sleep(0.05)
    for child in alive:
        child.kill()
    return status, alive


def is_busy(child, name):
    with suppress(psutil.NoSuchProcess):
        return name in " ".join(child.cmdline()) and child.cpu_times().user > 1


def is_alive(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


@each_signal
def test_a_killed_verify_leaves_no_emulator(tmp_path, ending):
    project = make_project(tmp_path / "pump")
    edit(project.folder / "harness/main.c", r"board_init\(\);", "for (;;) {}")
    build(project)
    status, alive = end_once_started(
        ["verify", project.folder, "--timeout", 600], "qemu-system", ending, tmp_path
    )
    assert status and not alive
    assert ending == signal.SIGKILL or not list(tmp_path.glob("ballpass-*"))


@each_signal
def test_a_killed_build_leaves_no_compiler(tmp_path, ending):
    project = make_project(tmp_path / "pump")
    edit(project.folder / "Makefile", r"CC = .*", "CC = sh -c 'while :; do :; done' endless")
    status, alive = end_once_started(["build", project.folder], "endless", ending, tmp_path)
    assert status and not alive


@each_signal
def test_a_killed_training_leaves_no_workers(tmp_path, ending):
    save_recordings(simulated_recordings(seconds=1), tmp_path / "data")
    arguments = ["train", tmp_path / "data", "--model", "vector-cfnn", "--epochs", 500, "--jobs", 2]
    status, alive = end_once_started(
        [*arguments, "--out", tmp_path / "m.onnx"], "LokyProcess", ending, tmp_path
    )
    assert status and not alive


@pytest.mark.parametrize("options", [["--json"], []])
@pytest.mark.parametrize("rows", [64, 64_000], ids=["within the buffer", "beyond it"])
def test_a_full_disk_is_one_line_of_error(tmp_path, options, rows):
    save_model(small_model(), tmp_path / "m.onnx")
    (tmp_path / "a.csv").write_text("".join(f"{row * row % 101}\n" for row in range(rows)))
    arguments = ["predict", "m.onnx", "a.csv", "--rate", "12000", *options]
    with open("/dev/full", "w") as full:  # noqa: PTH123
        done = subprocess.run(
            [*COMMAND, *arguments], cwd=tmp_path, stdout=full, stderr=subprocess.PIPE, text=True
        )
    assert (done.returncode, done.stderr) == (3, "error: The output: No space left on device.\n")


def test_a_closed_output_is_no_error():
    done = subprocess.run([*COMMAND, "--version"], preexec_fn=lambda: os.close(1), stderr=subprocess.PIPE)
    assert (done.returncode, done.stderr) == (0, b"")
