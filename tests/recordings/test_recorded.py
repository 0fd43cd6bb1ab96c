"""What `record` does to a folder."""

from types import SimpleNamespace

import numpy as np
import pytest

from ballpass.codegen.errors import InputError
from ballpass.trainer import RecordedSet, read_dataset

BOARD = SimpleNamespace(sample_rate_hz=1600, counts_per_g=512, sensor="test")
WAVEFORM = SimpleNamespace(
    samples=np.arange(99, dtype=np.int16), milli_hz=1_600_000, slowest=9000, fastest=9000
)


def test_the_user_s_columns_and_remarks_stay(tmp_path):
    dataset = RecordedSet(tmp_path)
    dataset.add(WAVEFORM, "normal", BOARD)
    header, row = dataset.manifest.read_text().splitlines()
    edited = f"\ufeff{header},bearing_id,\r\n# greased on Monday\r\n{row},left,new seal".encode()
    dataset.manifest.write_bytes(edited)
    dataset.add(WAVEFORM, "outer", BOARD)
    assert dataset.manifest.read_bytes().startswith(edited)
    found = [(item.label, item.columns.get("bearing_id", "")) for item in read_dataset(tmp_path)]
    assert found == [("normal", "left"), ("outer", "")]


def test_another_s_manifest_is_kept_even_if_it_has_the_columns(tmp_path):
    text = "Survey of March\nlabel,file,rpm,sample_rate_hz,unit,sensitivity\n"
    (tmp_path / "manifest.csv").write_text(text)
    with pytest.raises(InputError, match="will not be overwritten"):
        RecordedSet(tmp_path).add(WAVEFORM, "normal", BOARD)
    assert [path.read_text() for path in tmp_path.iterdir()] == [text]
