import numpy as np
import pytest
from scipy import signal

from ballpass.codegen.errors import InputError
from ballpass.trainer.bearings import PARTS, find_bearing
from ballpass.trainer.simulator import simulate

ORDERS = find_bearing("6205")


@pytest.mark.parametrize("part", PARTS)
def test_a_fault_shows_at_its_own_frequency_in_the_textbook_envelope_spectrum(part):
    samples = simulate(part, ORDERS, 1800, 12000, 2, severity_db=15)
    high = signal.sosfilt(signal.butter(4, 1500, "highpass", fs=12000, output="sos"), samples)
    hertz, power = signal.periodogram(np.abs(signal.hilbert(high)), 12000, "hann")
    band = (hertz > 90) & (hertz < 180)
    assert hertz[band][power[band].argmax()] == pytest.approx(ORDERS.hertz(part, 1800), rel=0.015)


def test_the_seed_decides_the_recording():
    first, again, other = (simulate("inner", ORDERS, 1800, 12000, 0.2, seed) for seed in (1, 1, 2))
    assert np.array_equal(first, again)
    assert not np.array_equal(first, other)


def test_the_speed_may_change_and_stop():
    rpm = np.concatenate([np.zeros(2000), np.linspace(0, 1800, 4000)])
    samples = simulate("outer", ORDERS, rpm, 12000, 0.5, knocks_per_second=4)
    assert samples.shape == (6000,)
    assert np.isfinite(samples).all()


def test_an_unknown_label_is_refused():
    with pytest.raises(InputError, match="normal, outer"):
        simulate("cage", ORDERS, 1800, 12000, 1)
