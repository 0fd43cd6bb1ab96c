"""The real list of probes is always replaced, so that no board on a developer's desk is ever programmed."""

from dataclasses import replace
from pathlib import Path

import pytest
from pyocd.probe.aggregator import PROBE_CLASSES

from ballpass.codegen import build
from ballpass.hil_tests import flash
from support.nrf52840_probe import ERASED, HW_DISABLED, UICR_APPROTECT, Nrf52840Probe
from support.projects import make_project, run

BASELINE = slice(0xFE000, 0xFE008)


@pytest.fixture(autouse=True)
def probes(monkeypatch, tmp_path):
    found = []
    monkeypatch.setattr(
        "pyocd.probe.aggregator.DebugProbeAggregator.get_all_connected_probes", lambda **_: found
    )
    monkeypatch.setattr("cmsis_pack_manager.user_data_dir", lambda name: str(tmp_path / "no-packs"))
    return found


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    return make_project(tmp_path_factory.mktemp("pump"), device="nRF52840")


def used_chip(probes, **state):
    chip = Nrf52840Probe(**state)
    chip.flash[:64], chip.flash[BASELINE] = bytes(64), b"baseline"
    probes.append(chip)
    return chip


def holds_image(chip, firmware, folder):
    run("arm-none-eabi-objcopy", "-O", "binary", firmware, folder / "image.bin")
    return chip.flash.startswith((folder / "image.bin").read_bytes())


@pytest.mark.parametrize(("revision", "approtect"), [("F0", HW_DISABLED), ("D0", ERASED)])
def test_flash_programs_the_image_and_keeps_the_baseline(
    ballpass, project, probes, tmp_path, revision, approtect
):
    chip = used_chip(probes, revision=revision)
    outcome = ballpass("flash", project.folder, "--json")
    assert outcome.status == 0, outcome.err
    assert holds_image(chip, Path(outcome.json["firmware"]), tmp_path)
    assert (chip.flash[BASELINE], chip.chip_erasures) == (b"baseline", 0)
    assert chip.resets
    assert chip.words[UICR_APPROTECT] == approtect  # on an older chip that value would lock the port


def test_a_locked_chip_is_erased_only_when_asked(ballpass, project, probes, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "pyocd.yaml").write_text("auto_unlock: true\nchip_erase: chip\n")
    chip = used_chip(probes, locked=True)
    refused = ballpass("flash", project.folder)
    assert (refused.status, "--erase-chip" in refused.err) == (3, True)
    assert (chip.flash[BASELINE], chip.chip_erasures) == (b"baseline", 0)

    assert ballpass("flash", project.folder, "--erase-chip").status == 0
    assert holds_image(chip, build(project).firmware, tmp_path)
    assert (chip.flash[BASELINE], chip.words[UICR_APPROTECT]) == (b"\xff" * 8, HW_DISABLED)

    chip.flash[BASELINE] = b"baseline"
    assert ballpass("flash", project.folder).status == 0
    assert chip.flash[BASELINE] == b"baseline"


def test_firmware_that_links_by_debugger_comes_with_its_recipe(tmp_path, probes, caplog):
    project = make_project(tmp_path, device="nRF52840")
    board = project.board()
    project.boards[project.boards.index(board)] = replace(
        board, files={"board.c": b'#include "debugger_console.h"'}
    )
    used_chip(probes)
    with caplog.at_level("INFO", "ballpass"):
        flash(project)
    assert "pyocd gdbserver --target nrf52840 --semihosting --reset-run" in caplog.text


@pytest.mark.parametrize(
    ("count", "options", "status", "message"),
    [
        (0, {"device": "nRF52840"}, 3, "only with SEGGER's library"),
        (2, {"device": "nRF52840"}, 2, "Choose one with --probe"),
        (1, {}, 2, "exists only in QEMU"),
        (1, {"device": "STM32F407VG"}, 3, "pyocd pack install stm32f407vgtx"),
        (1, {"device": "k64f"}, 2, "a wrong image can lock a chip"),
    ],
)
def test_flash_says_what_is_missing(ballpass, tmp_path, monkeypatch, probes, count, options, status, message):
    monkeypatch.delitem(PROBE_CLASSES, "jlink", raising=False)
    probes += [Nrf52840Probe() for _ in range(count)]
    make_project(tmp_path, **options)
    outcome = ballpass("flash", tmp_path)
    assert (outcome.status, message in outcome.err) == (status, True)
