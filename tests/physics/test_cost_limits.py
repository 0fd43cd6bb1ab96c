"""The detector stays within what it promises on a Cortex-M4. tests/speed holds its smaller changes."""

import pytest

from ballpass.codegen.library.emitter import LibraryOptions, emit_library
from ballpass.codegen.operators.machine import Bearing, Machine
from ballpass.codegen.project.images import read_sizes
from ballpass.hil_tests import meter
from support import mimics
from support.firmware import build_image
from support.physics import Bench, model_with_baseline, physics_family, physics_model

STACK_BYTES = 1024  # more than twice what `bench` finds


def costs(model, machine, signal, folder):
    """Modelled cycles, and bytes of flash and of RAM."""
    image = build_image(model, signal.counts()[None], 0, folder, machines=machine.words()[None])
    files = {"input.bin": (folder / "input.bin").read_bytes()}
    (call,) = meter(image, "probe_run_on", "cortex-m4", files=files)
    flash = sum(read_sizes(path).flash_bytes for path in folder.glob("probe*.o"))
    return call.cycles, flash, emit_library(model, LibraryOptions()).workspace_bytes + STACK_BYTES


@pytest.mark.parametrize(
    ("hertz", "height", "swing"), [(11.7, 200, 0), (158, 30, 0.06), (80, 100, 0.06), (600, 30, 0)]
)
def test_one_bearing_with_a_baseline(hertz, height, swing, tmp_path):
    """Sharp impacts cost more, as each of their many peaks is tried as a comb. So do a ramp and an alias."""
    model = model_with_baseline()
    signal = Bench(model.window).running().repeating(hertz, height)
    if swing:
        signal.signal = mimics.at_moving_speed(signal.signal, swing, 2 * model.window)
    cycles, _, ram = costs(model, model.graph.machine, signal, tmp_path)
    assert cycles <= 1_100_000
    assert ram <= 24_000


def test_any_bearing_at_its_longest_cells_with_the_speed_to_find(tmp_path):
    model = physics_model(physics_family(26667, (300, 3600), None))
    bearings = Bearing(3585, 5415, 4714, 398, 111), Bearing(3052, 4948, 3988, 382, 125)
    signal = Bench(model.window, 26667, 700).running().fault("inner")
    cycles, flash, ram = costs(model, Machine(30_000, 90_000, bearings), signal, tmp_path)
    assert cycles <= 100 * model.window
    assert flash <= 40_000
    assert ram <= 32_000
