import numpy as np
import pytest

from ballpass.codegen.errors import InputError
from ballpass.trainer import TrainSettings, find_bearing, train
from support.machines import recording, ringing_recordings

DEAD = recording(np.zeros(40000), label="normal")


def test_a_dead_sensor_is_no_healthy_baseline():
    with pytest.raises(InputError, match="flat, stuck or heavily clipped"):
        train([DEAD, DEAD], TrainSettings(orders=find_bearing("6205"), rpm=(1750, 1800)))


def test_a_dead_recording_is_left_out_of_its_class(caplog):
    settings = TrainSettings(model="ann", window=256, hidden=(8,), epochs=1, split="time")
    assert train([*ringing_recordings(4), DEAD], settings).integer.share("sensor_fault") == 0
    assert "left out" in caplog.text
