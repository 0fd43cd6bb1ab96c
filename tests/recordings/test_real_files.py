"""Files from real tools, against the reading of each format's usual reader."""

import csv

import numpy as np
import pytest

from ballpass.trainer.recordings import ReadOptions, inspect_data, read_recording
from ballpass.trainer.recordings.signals.channels import read_channels

READINGS = [
    # file, channel names or their number, samples, rate, unit, the first channel's first values
    ("short.lvm", 2, 10, 25600, "Newtons", [0.914018]),
    ("no_decimal_separator.lvm", ["ax", "ay", "az"], 4, 4000, "g", [-0.008807]),
    ("with_empty_fields.lvm", ["Dev0/Ai0", "Dev0/Ai2", "Dev0/Ai0 1"], 7, 1000, None, [-0.011923]),
    ("long_single_header_multi_ch.lvm", ["F", "m_1", "m_2"], 16384, 1 / 0.000977, "g", [0.05253]),
    ("Sample_UFF58b_bin.uff", 1, 79292, 65536, "Pa", [-0.01475526]),
    ("binary8byte.uff", 1, 250, 100, "g", [0]),
    ("time-history-not-all-columns-filled.uff", 1, 13, 20000, "m/s²", [-3.81956]),
    ("raw1.tdms", 7, 2000, 50000, "V", [-0.1840266]),
    ("raw_timestamps.tdms", 1, 128, 1000, None, [0]),
    ("v5_struct_mfpt.mat", ["bearing.gs"], 146484, 48828, None, [-0.1762558]),
    ("pcmwaveformat-16bit-44100Hz-mono.wav", 1, 4, 44100, None, [6.1035e-05]),
    ("waveformatextensible-24bit-192kHz-mono.wav", 1, 4, 192000, None, [-2.02656e-06, 0.5000018]),
    ("test-44100Hz-2ch-32bit-float-le.wav", 2, 441, 44100, None, [0, 0.0501187]),
    ("test-8000Hz-le-3ch-5S-24bit.wav", 3, 5, 8000, None, [-1, -0.5, 0]),
    ("circle.json", ["accX", "accY", "accZ"], 625, 62.5, "m/s²", [1]),
    ("wave.cbor", 3, 1000, 100, "m/s²", [-0.786495]),
    ("phyphox Raw Data.csv", 4, 3017, 100.01, "m/s²", [7.391191e-3]),
    ("arduino_serial_punch.csv", ["aX", "aY", "aZ", "gX", "gY", "gZ"], 1547, None, None, [0.539]),
    ("esp32_msa301_fan.csv", 3, 200, None, None, [-0.012695]),
    ("adi_adxl356_scope.Wfm.csv", 3, 40000, 20000, None, [0.85353088]),
    ("2004.02.12.10.32.39", 4, 20480, None, None, [-0.049]),
]


@pytest.mark.parametrize(("name", "channels", "count", "rate", "unit", "start"), READINGS)
def test_each_file_is_read_rightly(shared, ballpass, name, channels, count, rate, unit, start):
    path = shared / "formats" / name
    report = ballpass("inspect", path, "--json").json
    names = [channel["name"] for channel in report["channels"]]
    assert channels in (names, len(names))
    assert {channel["samples"] for channel in report["channels"]} == {count}
    assert report["sample_rate_hz"] == (rate and pytest.approx(rate, rel=1e-5))
    assert report["channels"][0]["unit"] == unit
    samples = read_channels(path, "1").channels[0].samples
    assert samples[: len(start)] == pytest.approx(start, rel=1e-5)
    assert report["channels"][0]["mean"] == pytest.approx(samples.mean(dtype=float))


@pytest.mark.parametrize(
    ("name", "said"),
    [
        ("sample_dataset58_psd.uff", "spectrum"),
        ("v73_testfile1.mat", "data.arr_double"),
        ("v73_testfile6.mat", "B ("),
    ],
)
def test_files_without_a_recording_say_what_they_hold(shared, ballpass, name, said):
    outcome = ballpass("inspect", shared / "formats" / name)
    assert outcome.status == 2
    assert name in outcome.err
    assert said in outcome.err


@pytest.mark.parametrize(("number", "rpm"), [(97, 1796), (105, 1797), (130, 1796), (3001, None)])
def test_original_cwru_files_equal_their_copies(shared, number, rpm):
    recording = read_recording(shared / f"data/cwru-original/{number}.mat", ReadOptions(12000, "DE"))
    np.testing.assert_array_equal(recording.samples, np.load(shared / f"data/cwru/{number}.npz")["DE"])
    assert recording.rpm == rpm


def test_the_list_to_fetch_has_the_published_hashes_and_labels(shared):
    from ballpass.trainer.recordings.fetching import cwru_rows

    rows = {row["file"]: row for row in cwru_rows()}
    published = (shared / "data/cwru-original/sha256.txt").read_text().split()
    assert {name: row["sha256"] for name, row in rows.items()} == dict(
        zip(published[1::2], published[::2], strict=True)
    )
    for copy in csv.DictReader((shared / "data/cwru/manifest.csv").read_text().splitlines()):
        row = rows[copy["file"].replace(".npz", ".mat")]
        assert all(row[key] == copy[key] for key in ("label", "rpm", "sample_rate_hz", "bearing_id"))


@pytest.mark.parametrize(
    ("folder", "expected"),
    [
        (
            "cwru",
            {"clipping": ["200.npz", "236.npz", "237.npz"], "rate": ["normal"], "amplitude": ["normal"]},
        ),
        ("hit", {"amplitude": ["normal"]}),
        ("ims", {"dead": ["982.npz", "983.npz"]}),
        ("adi", {}),
    ],
)
def test_inspect_finds_the_known_flaws_of_public_sets(shared, folder, expected):
    found = {}
    for finding in inspect_data(shared / "data" / folder).findings:
        found.setdefault(finding.kind, []).extend(finding.subjects)
    assert found == expected


@pytest.mark.parametrize("name", [row[0] for row in READINGS if not row[0].endswith((".csv", ".lvm", ".39"))])
@pytest.mark.parametrize("share", [0.02, 0.5, 0.93])
def test_a_cut_off_file_is_refused(shared, ballpass, tmp_path, name, share):
    content = (shared / "formats" / name).read_bytes()
    (tmp_path / name).write_bytes(content[: int(len(content) * share)])
    outcome = ballpass("inspect", tmp_path / name)
    assert outcome.status == 2
    assert name in outcome.err


@pytest.mark.parametrize(
    "name", ["short.lvm", "binary8byte.uff", "raw_timestamps.tdms", "v73_testfile6.mat", "wave.cbor"]
)
def test_damaged_bytes_never_give_a_traceback(shared, ballpass, tmp_path, name):
    original = np.fromfile(shared / "formats" / name, np.uint8)
    generator = np.random.default_rng(0)
    for _ in range(25):
        damaged = original.copy()
        damaged[generator.integers(min(len(damaged), 900), size=2)] = generator.integers(256, size=2)
        damaged.tofile(tmp_path / name)
        assert ballpass("inspect", tmp_path / name, "--json").status in (0, 2)
