"""Both real boards, through the plugin that users get. `make test-renode` runs these in Renode."""

import numpy as np
import pytest

from ballpass.codegen import load_model
from ballpass.codegen.graph.graph import Status
from support.firmware import HERE
from support.projects import make_project

STORED = HERE.parent / "stored" / "format-1"


@pytest.fixture(
    scope="module",
    params=[
        pytest.param((device, name), id=f"{device}-{name}")
        for device in ("STM32F407VG", "nRF52840")
        for name in ("vector-cfnn", "envelope-mlp", "physics")
    ],
)
def ballpass_project(request, tmp_path_factory):
    device, name = request.param
    model = load_model(STORED / f"{name}.onnx")
    return make_project(tmp_path_factory.mktemp("board"), model, device=device).folder


def test_it_equals_the_reference(board):
    board.assert_equal_to_reference()


def test_it_answers_after_a_reset(board):
    board.reset()
    result = board.diagnose(np.zeros(board.model.window, np.int16), 180_000)
    assert (result.status, result.answer) == (Status.SENSOR_FAULT, "sensor_fault")


def test_it_fits_a_small_chip(board):
    board.assert_within(flash_bytes=32 * 1024, ram_bytes=8 * 1024, stack_bytes=1024)
