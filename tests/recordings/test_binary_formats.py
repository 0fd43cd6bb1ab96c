import json
import pickle
import struct
import zipfile
import zlib
from pathlib import Path

import h5py
import nptdms
import numpy as np
import polars as pl
import pytest
import soundfile
from scipy.io import savemat

from ballpass.codegen.errors import InputError
from ballpass.trainer.recordings import ReadOptions, inspect_data, limits, read_recording
from ballpass.trainer.recordings.formats import matlab, numpy_files, parquet
from support.recording_files import (
    table_text,
    vibration,
    write,
    write_ods,
    write_workbook,
    write_xls,
    write_xlsb,
)

X, Y = (vibration(300, seed).astype(np.float32) for seed in (1, 2))
TIMES = np.arange(300) / 2000


def assert_reads(path, channel=None, **options):
    recording = read_recording(path, ReadOptions(channel=channel, **options))
    np.testing.assert_array_equal(recording.samples, Y)
    assert recording.rate == 2000
    return recording


@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("kind", ["<f4", ">f8"])
@pytest.mark.parametrize("axis", [0, 1])
def test_a_matrix_has_time_along_its_longer_side(tmp_path, monkeypatch, order, kind, axis):
    monkeypatch.setattr(numpy_files, "BLOCK_VALUES", 64)
    monkeypatch.setattr(matlab, "_LONG_SAMPLES", 100 if order == "C" else 1000)
    matrix = np.stack([X, Y], axis).astype(kind, order=order)
    np.save(tmp_path / "run.npy", matrix)
    np.savez_compressed(tmp_path / "run.npz", data=matrix, fs=2000)
    savemat(tmp_path / "run.mat", {"data": matrix, "Fs": 2000.0}, do_compression=True)
    assert_reads(tmp_path / "run.npy", "2", rate=2000)
    assert_reads(tmp_path / "run.npz", "data.2")
    assert_reads(tmp_path / "run.mat", "2")


@pytest.mark.parametrize(
    "variables",
    [
        {"t": TIMES, "x": Y},
        {"data": np.column_stack([TIMES, Y])},
        {"run": {"signal": Y, "sample_rate": 2000, "rate": 25}},
        {"run": {"time": TIMES, "signals": {"values": Y}}},
        {"dt": 0.0005, "runs": np.array([Y, "remark"], dtype=object)},
    ],
)
def test_matlab_variables(tmp_path, variables):
    savemat(tmp_path / "run.mat", variables)
    assert_reads(tmp_path / "run.mat")


@pytest.mark.parametrize(
    ("step", "alone", "is_stated", "given"),
    [
        (1 / 1024, 1024, False, 1024),
        (0.001, 1000, True, 1024),
        (np.float32(0.00002), 50000, True, 51200),
        (0.0003, None, False, 3200),
        (0.000083, None, False, 12000),
    ],
)
def test_a_stored_step_with_few_digits_may_have_been_rounded(tmp_path, step, alone, is_stated, given):
    savemat(path := tmp_path / "run.mat", {"dt": step, "x": Y})
    if alone:
        recording = read_recording(path)
        assert (recording.rate, bool(recording.assumed)) == (alone, is_stated)
    else:
        with pytest.raises(InputError, match=r"is rounded.*--rate"):
            read_recording(path)
    recording = read_recording(path, ReadOptions(given))
    assert (recording.rate, recording.assumed) == (given, ())
    with pytest.raises(InputError, match="disagree"):
        read_recording(path, ReadOptions(1.3 * given))


def test_matlab_4_and_named_members_of_a_struct_array(tmp_path):
    savemat(tmp_path / "old.mat", {"A": Y, "Tinterval": 0.0005}, format="4")
    assert_reads(tmp_path / "old.mat")
    members = np.array([("force", X), ("vibration", Y)], dtype=[("Name", "O"), ("Data", "O")])
    savemat(tmp_path / "run.mat", {"Y": members})
    assert_reads(tmp_path / "run.mat", "vibration", rate=2000)


def test_members_take_their_time_from_the_vector_with_their_raster(tmp_path):
    fields = [("Name", "O"), ("Data", "O"), ("Raster", "O")]
    times = np.array([("", TIMES * 4, "Slow"), ("", TIMES, "Fast")], dtype=fields)
    members = np.array([("vibration_1", Y, "Fast"), ("force", X, "Slow")], dtype=fields)
    savemat(tmp_path / "run.mat", {"run": {"X": times, "Y": members}})
    channels = inspect_data(tmp_path / "run.mat").channels
    assert {one.name: one.sample_rate_hz for one in channels} == {"vibration_1": 2000, "force": 500}
    assert_reads(tmp_path / "run.mat", "vibration_1.Data")


@pytest.mark.parametrize(("suffix", "save"), [("xls", write_xls), ("xlsb", write_xlsb), ("ods", write_ods)])
def test_other_spreadsheets(tmp_path, suffix, save):
    rows = [("time (s)", "x (g)"), *zip(TIMES.tolist(), Y.tolist(), strict=True)]
    assert assert_reads(save(tmp_path / f"run.{suffix}", rows)).unit == "g"


@pytest.mark.parametrize("bits", [16, 24])
def test_flac_gives_its_stored_counts(tmp_path, bits):
    counts = (np.column_stack([X, Y]) * 2 ** (bits - 4)).astype(np.int32)
    soundfile.write(tmp_path / "run.flac", counts << (32 - bits), 8000, f"PCM_{bits}")
    recording = read_recording(tmp_path / "run.flac", ReadOptions(channel="2", unit="counts"))
    np.testing.assert_array_equal(recording.samples, counts[:, 1])
    assert recording.rate == 8000
    with pytest.raises(InputError, match="cut off"):
        inspect_data(write(tmp_path, "cut.flac", (tmp_path / "run.flac").read_bytes()[:-200]))


@pytest.mark.parametrize(
    ("code", "unit", "counts_per_unit"),
    [
        ("333D01 012345 10123453300065000240102", "g", 65000 * 9.80665),
        ("485B39 012345 201234508300000840000240102", "V", 840000),
        ("485B39 012345 301234500410000042000240102", "V", 840000),
    ],
)
@pytest.mark.parametrize(("subtype", "at"), [("PCM_24", 36), ("PCM_16", None)])
def test_a_digiducers_calibration_gives_the_unit(tmp_path, code, unit, counts_per_unit, subtype, at):
    soundfile.write(tmp_path / "run.wav", np.column_stack([X, Y]) / 8, 8000, subtype)
    sound = bytearray((tmp_path / "run.wav").read_bytes())
    sound[at or len(sound) : at] = b"CAL1" + struct.pack("<I", 44) + code.encode().ljust(44)
    sound[4:8] = struct.pack("<I", len(sound) - 8)
    recording = read_recording(write(tmp_path, "run.wav", bytes(sound)), ReadOptions(channel="2"))
    np.testing.assert_allclose(recording.samples, Y / 8 * 2**23 / counts_per_unit, atol=1e-3)
    assert recording.unit == unit


MOMENTS = np.datetime64("2024-03-01", "us") + np.arange(300) * np.timedelta64(500, "us")


@pytest.mark.parametrize("times", [{"time_s": TIMES}, {"when": MOMENTS}, {"since": MOMENTS - MOMENTS[0]}])
def test_parquet(tmp_path, monkeypatch, times):
    monkeypatch.setattr(parquet, "BLOCK_VALUES", 128)
    path, table = tmp_path / "run[1].parquet", pl.DataFrame({**times, "x (g)": Y, "note": "ok"})
    table.write_parquet(path)
    assert assert_reads(path).unit == "g"
    pl.concat([table.with_columns(sensor=pl.lit(name)) for name in ("left", "right")]).write_parquet(path)
    assert_reads(path, "right")
    pl.DataFrame(np.column_stack([X, Y]).reshape(5, -1)).write_parquet(path)
    assert_reads(path, "2", rate=2000, interleaved=2)
    with pytest.raises(InputError, match="--interleaved"):
        inspect_data(path)
    with pytest.raises(InputError, match="cut off"):
        inspect_data(write(tmp_path, "cut.parquet", path.read_bytes()[:-20]))


def test_numpy_fields_and_facts(tmp_path):
    np.savez(
        tmp_path / "dated.npz",
        x=Y,
        time=np.datetime64("2024-03-01") + np.arange(300) * np.timedelta64(500, "us"),
    )
    assert_reads(tmp_path / "dated.npz")
    np.save(tmp_path / "run.npy", np.rec.fromarrays([TIMES, Y], names="time,x"))
    assert_reads(tmp_path / "run.npy")
    np.savez(tmp_path / "run.npz", x=Y, sample_rate_hz=2000, unit="g", rpm=1500)
    recording = assert_reads(tmp_path / "run.npz")
    assert (recording.unit, recording.rpm) == ("g", 1500)


def test_matlab_73_struct(tmp_path):
    path = tmp_path / "run.mat"
    with h5py.File(path, "w", userblock_size=512) as file:
        members = {"gs": (Y, "single"), "sr": ([2000.0], "double"), "unit": (np.uint16([ord("g")]), "char")}
        members["name"] = (np.uint16([ord(letter) for letter in "a long description"]), "char")
        for name, (values, kind) in members.items():
            file.create_dataset(f"bearing/{name}", data=[values]).attrs["MATLAB_class"] = np.bytes_(kind)
    with path.open("r+b") as file:
        file.write(b"MATLAB 7.3 MAT-file")
    assert assert_reads(path).unit == "g"


def test_tdms_in_several_segments_and_with_timestamps(tmp_path):
    with nptdms.TdmsWriter(tmp_path / "run.tdms") as writer:
        for part in np.split(Y, 3):
            properties = {"wf_increment": 0.0005, "unit_string": "g"}
            writer.write_segment([nptdms.ChannelObject("Motor", "x", part, properties)])
        moments = np.datetime64("2024-03-01") + np.arange(300) * np.timedelta64(500, "us")
        writer.write_segment(
            [nptdms.ChannelObject("Pump", "Stamp", moments), nptdms.ChannelObject("Pump", "x", Y)]
        )
    assert assert_reads(tmp_path / "run.tdms", "Motor/x").unit == "g"
    assert_reads(tmp_path / "run.tdms", "pump")


def lvm_text(starts, step="0.000500"):
    text = "LabVIEW Measurement\t\nSeparator\tTab\nX_Columns\tNo\n***End_of_Header***\t\n"
    for start, part in zip(starts, np.split(Y, len(starts)), strict=True):
        text += f"\t\nChannels\t1\t\nTime\t10:00:{start:09.6f}\t\nX0\t0\t\nDelta_X\t{step}\t\n"
        text += "***End_of_Header***\t\t\n"
        text += table_text("X_Value\tx\tComment", [""] * len(part), part, separator="\t")
    return text


def test_lvm_segments_join_and_a_pause_between_them_is_a_gap(tmp_path):
    assert assert_reads(write(tmp_path, "run.lvm", lvm_text([1, 1.05, 3]))).gaps == (200,)


def test_lvm_with_empty_rows_or_an_unnamed_decimal_comma(tmp_path):
    text = lvm_text([1])
    assert_reads(write(tmp_path, "rows.lvm", text.replace("\n\t-", "\n\n\t-") + "\n\t\n"))
    assert_reads(write(tmp_path, "comma.lvm", text.replace(".", ",")))


def test_a_step_rounded_by_labview_gives_way_to_the_exact_rate(tmp_path):
    path = write(tmp_path, "run.lvm", lvm_text([1], step="0.000020"))
    with pytest.raises(InputError, match=r"Delta_X is rounded.* 48780 to 51282 Hz.*--rate"):
        read_recording(path)
    assert read_recording(path, ReadOptions(51200)).rate == 51200
    for step, rate in (("2.000000E-5", 50000), ("0.000100", 10000)):
        assert read_recording(write(tmp_path, "exact.lvm", lvm_text([1], step))).rate == rate
    with pytest.raises(InputError, match="disagree"):
        read_recording(path, ReadOptions(48000))


def test_json_of_one_sensor_or_of_plain_lists(tmp_path):
    payload = {"interval_ms": 0.5, "sensors": [{"name": "x", "units": "N/A"}], "values": Y.tolist()}
    assert assert_reads(write(tmp_path, "one.json", json.dumps({"payload": payload}))).unit is None
    assert_reads(write(tmp_path, "plain.json", json.dumps({"fs": 2000, "x": Y.tolist()})))
    payload["values"][7] = "oops"
    with pytest.raises(InputError, match=r"row 8 of payload\.values holds 'oops'"):
        read_recording(write(tmp_path, "bad.json", json.dumps({"payload": payload})))


def test_nan_is_refused_with_its_place(tmp_path):
    np.savez(tmp_path / "run.npz", x=np.where(np.arange(300) == 41, np.nan, X))
    with pytest.raises(InputError, match=r"run\.npz: sample 42 of 'x' is NaN"):
        read_recording(tmp_path / "run.npz", ReadOptions(100))


class LeavesAMark:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return Path.touch, (self.path,)


def test_nothing_is_unpickled(tmp_path):
    mark = LeavesAMark(tmp_path / "mark")
    np.save(tmp_path / "run.npy", np.array([mark]))
    np.savez(tmp_path / "run.npz", x=np.array([mark]))
    write(tmp_path, "run.dat", pickle.dumps(mark))
    for name in ("run.npy", "run.npz", "run.dat"):
        with pytest.raises(InputError, match="pickle"):
            inspect_data(tmp_path / name)
    lvm = write(tmp_path, "run.lvm", lvm_text([1]))
    write(tmp_path, "run.lvm.pkl", pickle.dumps(mark))
    assert_reads(lvm)
    assert not mark.path.exists()


def test_a_wrong_name_is_refused_and_no_name_is_needed(tmp_path):
    soundfile.write(tmp_path / "run.wav", Y, 2000, "FLOAT")
    sound = (tmp_path / "run.wav").read_bytes()
    assert_reads(write(tmp_path, "capture.001", sound))
    with pytest.raises(InputError, match=r"named \.csv, but .* WAV"):
        inspect_data(write(tmp_path, "run.csv", sound))
    for suffix in ("wav", "mat", "npy", "npz", "xlsx", "tdms", "lvm", "uff", "json", "cbor"):
        for content in (table_text("x", X), np.random.default_rng(0).bytes(2000)):
            with pytest.raises(InputError, match=f"it is named .{suffix}"):
                inspect_data(write(tmp_path, f"run.{suffix}", content))


def test_cut_off_containers_are_refused(tmp_path):
    np.save(tmp_path / "run.npy", X)
    np.savez(tmp_path / "run.npz", x=X)
    soundfile.write(tmp_path / "run.wav", X / 9, 2000, format="RF64")
    write_workbook(tmp_path / "run.xlsx", Data=zip(TIMES, X.tolist(), strict=True))
    for path in list(tmp_path.iterdir()):
        path.write_bytes(path.read_bytes()[:-200])
        with pytest.raises(InputError, match=rf"{path.name}: .*cut off.* \d"):
            inspect_data(path)


def claim_unpacked_size(path, size):
    """Rewrites the sizes in a zip file's directory, so that the test needs no huge file."""
    with zipfile.ZipFile(path, "a") as archive:
        archive.infolist()[0].file_size = size
        archive.comment = b"changed"


def test_sizes_past_the_limit_are_refused_from_headers_alone(tmp_path):
    huge = limits.FILE_BYTES + 1
    np.savez_compressed(tmp_path / "run.npz", x=X)
    claim_unpacked_size(tmp_path / "run.npz", huge)
    claim_unpacked_size(write_workbook(tmp_path / "run.xlsx", Data=[[1]]), huge)
    with h5py.File(tmp_path / "run.h5", "w") as file:
        file.create_dataset("x", (huge,), "f4", compression="gzip")
    packed = zlib.compress(struct.pack("<II", 14, 0xF0000000))
    write(
        tmp_path,
        "run.mat",
        b"MATLAB 5.0".ljust(124) + b"\0\1IM" + (struct.pack("<II", 15, len(packed)) + packed) * 2,
    )
    for path in tmp_path.iterdir():
        with pytest.raises(InputError, match="past the limit"):
            inspect_data(path)


def test_a_stray_cell_far_away_does_not_take_all_memory(tmp_path):
    import openpyxl

    book = openpyxl.Workbook()
    book.active["A1"] = book.active["CCC40000"] = 1
    book.save(tmp_path / "run.xlsx")
    with pytest.raises(InputError, match="CCC40000"):
        inspect_data(tmp_path / "run.xlsx")
