"""Both real boards, through the plugin that users get. `make test-renode` runs these in Renode."""

from functools import cache
from pathlib import Path

import numpy as np
import pytest

from ballpass.codegen.graph.graph import Status
from ballpass.trainer import TrainSettings, train
from ballpass.trainer.bearings import Orders
from ballpass.trainer.recordings import Recording
from ballpass.trainer.simulator import simulate
from support.projects import make_project, vector_cfnn

ORDERS = Orders(3.585, 5.415, 4.714, 0.398)


@cache
def spectral_mlp():
    recordings = [
        Recording(
            Path(label), simulate(label, ORDERS, 1800, 12000, 4).astype(np.float32), 12000, "g", label, 1800
        )
        for label in ("normal", "inner", "outer")
    ]
    settings = TrainSettings(model="mlp", features="envelope", window=2048, orders=ORDERS, split="random")
    return train(recordings, settings).model


@pytest.fixture(
    scope="module",
    params=[
        pytest.param((device, model), id=f"{device}-{model.__name__}")
        for device in ("STM32F407VG", "nRF52840")
        for model in (vector_cfnn, spectral_mlp)
    ],
)
def ballpass_project(request, tmp_path_factory):
    device, model = request.param
    return make_project(tmp_path_factory.mktemp("board"), model(), device=device).folder


def test_it_equals_the_reference(board):
    board.assert_equal_to_reference()


def test_it_answers_after_a_reset(board):
    board.reset()
    result = board.diagnose(np.zeros(board.model.window, np.int16), 180_000)
    assert (result.status, result.answer) == (Status.SENSOR_FAULT, "sensor_fault")


def test_it_fits_a_small_chip(board):
    board.assert_within(flash_bytes=32 * 1024, ram_bytes=8 * 1024, stack_bytes=1024)
