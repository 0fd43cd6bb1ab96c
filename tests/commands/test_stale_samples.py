"""Samples that a logger read twice are left out, and no others."""

from dataclasses import replace

import numpy as np
import pytest

from ballpass.trainer import TrainSettings, predict, train
from ballpass.trainer.bearings import find_bearing
from ballpass.trainer.data.stale_samples import without_stale_samples
from support.machines import recording


def geared(rate, seed=0):
    """Two seconds of a healthy machine at 1,750 rpm."""
    turns = 2 * np.pi * 1750 / 60 * np.arange(round(2 * rate)) / rate
    noise = np.random.default_rng(seed).normal(0, 0.05, len(turns))
    return (np.sin(turns) + 0.3 * np.sin(2 * turns) + 2 * np.sin(31 * turns) + noise).astype(np.float32)


def polled(samples, ratio):
    return samples[np.arange(0, len(samples) - 1e-6, 1 / ratio).astype(int)]


@pytest.mark.parametrize("ratio", [1.004, 1.02, 1.3, 1.98, 2, 3.3])
def test_the_sensors_own_samples_and_rate_come_back(ratio, caplog):
    own = geared(12000 / ratio)
    repaired = without_stale_samples(recording(polled(own, ratio), gaps=(6000,)))
    np.testing.assert_array_equal(repaired.samples, own)
    assert repaired.rate == pytest.approx(12000 / ratio, rel=1e-3)
    assert repaired.gaps == pytest.approx((6000 / ratio,), abs=1)
    assert "repeat the one before" in caplog.text
    assert without_stale_samples(repaired) is repaired


def test_a_stuck_stretch_stays_for_the_sensor_check():
    samples = polled(geared(10000), 1.2)
    samples[5000:6000] = 0.5
    assert np.count_nonzero(without_stale_samples(recording(samples)).samples == 0.5) == 1000


OTHER_REPEATS = {
    "clipping": lambda x: x.clip(-2, 2),
    "fine counts": lambda x: np.rint(100 * x),
    "coarse counts": lambda x: np.rint(3 * x),
    "clipped counts": lambda x: np.rint(50 * x).clip(-99.3, 99.3),
    "silence between bursts": lambda x: x * (np.arange(len(x)) % 100 < 30),
    "a value held for a lost one": lambda x: np.where(np.arange(len(x)) % 50, x, np.roll(x, 1)),
}


@pytest.mark.parametrize("kind", OTHER_REPEATS)
def test_other_repeats_stay(kind):
    item = recording(OTHER_REPEATS[kind](geared(12000)))
    assert without_stale_samples(item) is item


@pytest.mark.parametrize("ratio", [1.975, 1.99])
def test_the_slips_are_no_fault(ratio):
    model = train(None, TrainSettings(orders=find_bearing("6205"), rpm=(1700, 1800), model_rate=12000)).model
    item = replace(recording(polled(geared(12000 / ratio), ratio)), rpm=1750)
    assert {model.answers[answer] for answer in predict(model, item).diagnoses.answers} == {"normal"}
