"""A run of samples in each row."""

import numpy as np
import polars as pl
import pytest
from scipy.signal import lfilter

from ballpass.codegen.errors import InputError
from ballpass.trainer.recordings import ReadOptions, inspect_data, read_dataset, read_recording
from support.recording_files import table_text, write, write_workbook


def axes(length, count):
    steps = np.arange(length)[:, None]
    noise = np.random.default_rng(0).normal(0, 0.02, (length, count))
    return (np.sin(steps * (0.11 + 0.03 * np.arange(count))) / 4 + np.arange(count) / 2 + noise).round(4)


def as_rows(samples, rows, separator=","):
    return table_text("", *samples.reshape(rows, -1).T, separator=separator)


@pytest.mark.parametrize(
    ("rows", "length", "count", "separator"),
    [
        (40, 256, 1, ","),
        (8, 512, 3, " "),
        (1, 500, 3, " "),
        (1, 64, 2, ","),
        (300, 8, 3, ";"),
        (200, 16, 1, "\t"),
        (30, 50, 6, ", "),
        (2, 700, 3, " "),
        (200, 8, 1, ","),
        (200, 3, 3, ","),
    ],
)
@pytest.mark.parametrize("form", ["{}", "# logger 7\n{}# end\n"])
def test_runs_are_asked_about_and_then_read(tmp_path, rows, length, count, separator, form):
    samples = axes(rows * length, count)
    path = write(tmp_path, "run.csv", form.format(as_rows(samples, rows, separator)))
    with pytest.raises(InputError, match="--interleaved N"):
        inspect_data(path)
    recording = read_recording(path, ReadOptions(100, str(count), interleaved=count))
    np.testing.assert_array_equal(recording.samples, samples[:, -1].astype(np.float32))
    assert recording.gaps == ()


@pytest.mark.parametrize("rows", [2, 20])
@pytest.mark.parametrize(
    "header", ["", ",".join(["time", *(f"a{a}_{n}" for n in range(32) for a in "xyz"), "label"])]
)
def test_a_time_and_a_class_beside_the_run_are_no_samples(tmp_path, header, rows):
    samples = axes(rows * 32, 3)
    text = table_text(header, 5000 + 320 * np.arange(rows), *samples.reshape(rows, -1).T, ["idle"] * rows)
    path = write(tmp_path, "run.csv", text)
    with pytest.raises(InputError, match="--interleaved N"):
        inspect_data(path)
    recording = read_recording(path, ReadOptions(100, "y", interleaved=3))
    np.testing.assert_array_equal(recording.samples, samples[:, 1].astype(np.float32))


def test_numbered_columns_above_whole_numbers_are_no_samples(tmp_path):
    text = table_text(",".join(map(str, range(100))), *(axes(400, 1) * 999).astype(int).reshape(4, -1).T)
    assert (
        len(read_recording(write(tmp_path, "run.csv", text), ReadOptions(100, interleaved=1)).samples) == 400
    )


def test_rows_between_which_the_signal_jumps_are_separate_captures(tmp_path):
    path = write(tmp_path, "run.csv", as_rows(axes(2000, 1).reshape(20, 100)[:, :80], 20))
    assert read_recording(path, ReadOptions(100, interleaved=1)).gaps == tuple(range(80, 1600, 80))


@pytest.mark.parametrize(("header", "count"), [("", 16), ("ch{}", 32), ("ch{}", 100)])
def test_many_true_channels_are_still_read(tmp_path, header, count):
    names = header and ",".join(["time (s)", *map(header.format, range(count))])
    path = write(tmp_path, "run.csv", table_text(names, np.arange(300) / 1000, *axes(300, count).T))
    for options in (ReadOptions(), ReadOptions(interleaved=count)):
        assert [one.sample_rate_hz for one in inspect_data(path, options).channels] == [1000] * count


def test_a_row_that_does_not_divide_or_holds_text_is_refused(tmp_path):
    text = as_rows(axes(400, 3), 4)
    with pytest.raises(InputError, match="line 5 has 2 numbers"):
        inspect_data(write(tmp_path, "cut.csv", text + "1,2"), ReadOptions(interleaved=3))
    with pytest.raises(InputError, match="line 5, column 2 holds 'ovf'"):
        inspect_data(write(tmp_path, "bad.csv", text + "1,ovf,2"), ReadOptions(interleaved=3))


def test_a_manifest_states_it_for_text_workbooks_and_arrays(tmp_path, ballpass):
    samples = axes(400, 3)
    write(tmp_path, "rows.csv", as_rows(samples, 4))
    write(tmp_path, "column.csv", as_rows(samples, 1200))
    write_workbook(tmp_path / "rows.xlsx", Data=samples.reshape(10, -1).tolist())
    np.save(tmp_path / "flat.npy", samples.ravel())
    files = sorted(path.name for path in tmp_path.iterdir())
    write(tmp_path, "manifest.csv", table_text("file,label,interleaved", files, ["normal"] * 4, [3] * 4))
    for recording in read_dataset(tmp_path, ReadOptions(100, "z")):
        np.testing.assert_array_equal(recording.samples, samples[:, 2].astype(np.float32))
    report = ballpass("inspect", tmp_path / "rows.csv", "--interleaved", 3, "--json").json
    assert [channel["name"] for channel in report["channels"]] == ["x", "y", "z"]


def read_y(tmp_path, text, channel="y"):
    return read_recording(write(tmp_path, "run.csv", text), ReadOptions(100, channel, interleaved=3)).samples


RUNS = axes(20 * 32, 3).astype(np.float32)
ROWS = RUNS.reshape(20, -1)
NUMBERED = ",".join(f"f{n}" for n in range(96))


@pytest.mark.parametrize(
    "text",
    [
        table_text("", [1] * 20, *ROWS.T),
        table_text("", *ROWS.T, [2] * 20),
        table_text("", np.sqrt(np.arange(20) / 20).round(3), *ROWS.T),
        table_text(f"temp,{NUMBERED},y", np.cos(np.arange(20)), *ROWS.T, np.arange(20) % 2),
        table_text("time,samples", np.arange(20), [f'"[{", ".join(map(str, row))}]"' for row in ROWS]),
        table_text(
            ",".join(f"{axis}{n}" for axis in "xyz" for n in range(32)),
            *RUNS.reshape(20, 32, 3).transpose(2, 1, 0).reshape(96, 20),
        ),
    ],
    ids=["class first", "class last", "uneven times", "named", "a list", "axis after axis"],
)
def test_only_the_samples_of_a_row_are_read_and_in_their_order(tmp_path, text):
    np.testing.assert_array_equal(read_y(tmp_path, text), RUNS[:, 1])


@pytest.mark.parametrize(
    ("header", "sensors"),
    [("", ["S1", "S2"] * 10), ("", [1, 2] * 10), (f"node,{NUMBERED}", [1] * 10 + [2] * 10)],
)
def test_runs_from_several_sensors_are_read_apart(tmp_path, header, sensors):
    samples = read_y(tmp_path, table_text(header, sensors, *ROWS.T), f"{sensors[-1]}/y")
    np.testing.assert_array_equal(samples, ROWS[np.array(sensors) == sensors[-1], 1::3].ravel())


def test_parquet_with_lists_structs_and_times_as_text(tmp_path):
    path = tmp_path / "run.parquet"
    pl.DataFrame({"index": range(20), "samples": ROWS.tolist()}).write_parquet(path)
    with pytest.raises(InputError, match="--interleaved N"):
        inspect_data(path)
    np.testing.assert_array_equal(
        read_recording(path, ReadOptions(100, "y", interleaved=3)).samples, RUNS[:, 1]
    )
    struct = pl.DataFrame(RUNS, ["x", "y", "z"]).to_struct()
    empty = pl.Series([None] * 640, dtype=pl.Float64)
    for times in (np.arange(640) / 1000, [f"2024-03-01 10:00:00.{n:03}" for n in range(640)]):
        pl.DataFrame({"time": times, "acc": struct, "spare": empty}).write_parquet(path)
        found = [(one.name, one.sample_rate_hz) for one in inspect_data(path).channels]
        assert found == [("x", 1000), ("y", 1000), ("z", 1000)]


def test_a_class_beside_counts_is_no_sample(tmp_path):
    counts = (axes(2000, 1) * 999).astype(int).reshape(40, -1)
    path = write(tmp_path, "run.csv", table_text("", *counts.T, np.random.default_rng(0).integers(0, 3, 40)))
    np.testing.assert_array_equal(
        read_recording(path, ReadOptions(100, interleaved=1)).samples, counts.ravel()
    )


def test_sensors_that_hear_one_tone_with_a_delay_are_channels(tmp_path):
    tones = np.sin(2.1 * np.arange(600)[:, None] + 0.3 * np.arange(8)).round(3)
    assert len(inspect_data(write(tmp_path, "run.csv", table_text("", *tones.T))).channels) == 8


def noise(length, count, levels=0, spreads=1):
    return (np.random.default_rng(1).normal(size=(length, count)) * spreads + levels).round(3)


def ringing(length, count):
    """Noise through a resonance near a quarter of the rate, where neighbours are least alike."""
    return lfilter([1], [1, -0.6, 0.7], noise(length, count), axis=0).round(3)


@pytest.mark.parametrize(("header", "level"), [("", 0), (",".join(f"ch{n}" for n in range(8)), 2048)])
def test_eight_channels_of_like_noise_are_read_without_a_question(tmp_path, header, level):
    path = write(tmp_path, "run.csv", f"{header}\n{as_rows(noise(3200, 1, level), 400)}")
    assert len(inspect_data(path).channels) == 8


@pytest.mark.parametrize(
    ("header", "samples"),
    [
        ("", noise(800, 3, [0, 0, 5])),
        ("", noise(1200, 3, [0, 0, 5])),
        ("", noise(800, 3, 0, [1, 3, 2])),
        ("", noise(800, 2, [0, 5])),
        ("", noise(4000, 1, 2048)),
        ("", ringing(1600, 1)),
        ("s0,s1,s2,s3,s4", ringing(2000, 1)),
        ("x0,y0,z0,x1,y1,z1", ringing(800, 3)),
        ("x0,y0,z0,x1,y1,z1,x2,y2,z2", noise(1200, 3, [0, 0, 5])),
    ],
)
def test_short_runs_of_a_signal_like_noise_are_asked_about(tmp_path, header, samples):
    path, count = write(tmp_path, "run.csv", f"{header}\n{as_rows(samples, 400)}"), samples.shape[1]
    with pytest.raises(InputError, match="--interleaved N"):
        inspect_data(path)
    recording = read_recording(path, ReadOptions(100, str(count), interleaved=count))
    np.testing.assert_array_equal(recording.samples, samples[:, -1].astype(np.float32))
    assert (
        len(inspect_data(path, ReadOptions(interleaved=samples.size // 400)).channels) == samples.size // 400
    )


@pytest.mark.parametrize(
    ("header", "samples"),
    [
        ("", noise(900, 4)),
        ("", noise(900, 6, [0, 0, 5, 0, 0, 0], [1, 1, 1, 9, 9, 9])),
        ("", noise(900, 6, [0, 0, 5, 0.6, 0, 5])),
        ("", ringing(900, 9)),
        ("x1,y1,z1,x2,y2,z2", noise(900, 6, [0, 0, 5] * 2)),
        (",".join(f"ch{n}" for n in range(8)), noise(900, 8)),
    ],
)
def test_a_few_true_channels_of_noise_are_read_with_no_question(tmp_path, header, samples):
    assert len(inspect_data(write(tmp_path, "run.csv", table_text(header, *samples.T))).channels) == len(
        samples.T
    )


@pytest.mark.parametrize("signal", [noise, ringing])
@pytest.mark.parametrize("count", [2, 3, 4])
def test_one_row_of_axes_that_are_alike_is_asked_about(tmp_path, signal, count):
    with pytest.raises(InputError, match="--interleaved N"):
        inspect_data(write(tmp_path, "run.csv", as_rows(signal(1000, count), 1)))


@pytest.mark.parametrize(("separator", "mark"), [(",", "."), (";", ",")])
def test_one_row_whose_numbers_follow_on_is_one_channel(tmp_path, separator, mark):
    samples = ringing(1200, 1)
    path = write(tmp_path, "run.csv", as_rows(samples, 1, separator).replace(".", mark))
    np.testing.assert_array_equal(
        read_recording(path, ReadOptions(100)).samples, samples[:, 0].astype(np.float32)
    )


@pytest.mark.parametrize("length", [2, 3, 64])
def test_unnamed_axes_one_after_another_in_a_row_are_told_by_the_jumps_between(tmp_path, length):
    samples = axes(60 * length, 3)
    text = as_rows(samples.reshape(60, length, 3).transpose(0, 2, 1), 60)
    with pytest.raises(InputError, match="--interleaved N"):
        inspect_data(write(tmp_path, "run.csv", text))
    np.testing.assert_array_equal(read_y(tmp_path, text), samples[:, 1].astype(np.float32))


@pytest.mark.parametrize("form", ["{}", "{:02X}"])
def test_a_counter_that_overflows_beside_the_run_is_no_sample(tmp_path, form):
    counts = (axes(100 * 6, 3) * 256).round()
    text = table_text("", [form.format((200 + n) % 256) for n in range(100)], *counts.reshape(100, -1).T)
    np.testing.assert_array_equal(read_y(tmp_path, text), counts[:, 1])


@pytest.mark.parametrize("step", [0.015, 0.026, 0.08])
@pytest.mark.parametrize("seed", range(4))
def test_two_sensors_that_face_each_other_are_no_run(tmp_path, step, seed):
    wave = np.sin(step * np.arange(2000))
    channels = np.random.default_rng(seed).normal([wave, -wave], 1).round(3)
    assert len(inspect_data(write(tmp_path, "pair.csv", table_text("", *channels))).channels) == 2


@pytest.mark.parametrize("header", ["", "time (ms),s{}"])
@pytest.mark.parametrize("width", [2, 3])
def test_runs_of_two_or_three_are_asked_about_and_axes_are_not(tmp_path, header, width):
    samples, times = axes(400 * width, 1), [np.arange(400) * width] if header else []
    header = header.format(",s".join(map(str, range(width))))
    path = write(tmp_path, "run.csv", table_text(header, *times, *samples.reshape(400, -1).T))
    with pytest.raises(InputError, match="--interleaved N"):
        inspect_data(path)
    recording = read_recording(path, ReadOptions(1000, interleaved=1))
    np.testing.assert_array_equal(recording.samples, samples[:, 0].astype(np.float32))
    assert len(inspect_data(path, ReadOptions(interleaved=width)).channels) == width
    phases = np.sin(0.4 * np.arange(400)[:, None] + 2 * np.pi / width * np.arange(width)).round(3)
    for channels in (noise(400, width), ringing(400, width), phases, samples[:400] + noise(400, width) / 50):
        path = write(tmp_path, "axes.csv", table_text(header, *times, *channels.T))
        assert len(inspect_data(path).channels) == width


@pytest.mark.parametrize(("period", "gaps"), [(0.1, ()), (60, tuple(range(100, 3000, 100)))])
def test_rows_whose_times_show_pauses_are_separate_captures(tmp_path, caplog, period, gaps):
    times = 1_700_000_000 + period * np.arange(30)
    path = write(tmp_path, "run.csv", table_text("", times, *noise(30, 100).T))
    write(tmp_path, "manifest.csv", "file,label,sample_rate_hz,interleaved\nrun.csv,normal,1000,1\n")
    assert read_dataset(tmp_path)[0].gaps == gaps
    assert read_recording(path, ReadOptions(1000, interleaved=1)).gaps == ()
    assert ("overrules the pauses" in caplog.text) == bool(gaps)


def test_a_faint_tone_in_step_with_the_rows_hides_no_run(tmp_path):
    samples = ringing(4000, 1)[:, 0] + 0.3 * np.sin(2 * np.pi / 10 * np.arange(4000))
    with pytest.raises(InputError, match="--interleaved N"):
        inspect_data(write(tmp_path, "run.csv", as_rows(samples.round(3), 400)))


@pytest.mark.parametrize("first", [False, True])
def test_a_reading_beside_the_run_is_no_sample(tmp_path, first):
    samples, rpm = ringing(3000, 1), noise(30, 1, 1797)
    rows = np.hstack([samples.reshape(30, -1), rpm][:: -1 if first else 1])
    recording = read_recording(write(tmp_path, "run.csv", as_rows(rows, 30)), ReadOptions(100, interleaved=1))
    np.testing.assert_array_equal(recording.samples, samples[:, 0].astype(np.float32))


def test_lists_side_by_side_are_channels(tmp_path):
    samples = noise(600, 3)
    lists = ([f'"{run.tolist()}"' for run in axis.reshape(20, -1)] for axis in samples.T)
    text = table_text("time,x,y,z", np.arange(20), *lists)
    np.testing.assert_array_equal(read_y(tmp_path, text), samples[:, 1].astype(np.float32))


def assert_rows_are_not_one_channel(path, count, samples):
    with pytest.raises(
        InputError, match="one channel each" if count > 1 else "'row 2.*'all rows'.*--channel"
    ):
        read_recording(path, ReadOptions(100, interleaved=count))
    if count == 1:
        recording = read_recording(path, ReadOptions(100, "2", interleaved=1))
        np.testing.assert_array_equal(recording.samples, samples[:, 1].astype(np.float32))
        assert len(read_recording(path, ReadOptions(100, "all rows", interleaved=1)).samples) == samples.size


@pytest.mark.parametrize("count", [2, 3, 4, 8])
def test_a_few_long_rows_may_each_be_a_channel_whatever_their_signal(tmp_path, count):
    samples = noise(1500, count)
    assert_rows_are_not_one_channel(write(tmp_path, "run.csv", table_text("", *samples)), 1, samples)


@pytest.mark.parametrize(
    ("samples", "rows"), [(axes(8192, 1), 4), (noise(4096, 1), 4), (noise(24_576, 1), 12)]
)
def test_rows_that_run_on_or_are_short_or_many_are_one_channel(tmp_path, samples, rows):
    path = write(tmp_path, "run.csv", as_rows(samples, rows))
    assert len(read_recording(path, ReadOptions(100, interleaved=1)).samples) == len(samples)


@pytest.mark.parametrize(
    ("header", "levels", "is_stated"), [("", 0, True), ("", [0, 0, 5], False), ("x,y,z", 0, False)]
)
def test_columns_that_could_be_a_run_are_said_to_be_read_as_channels(tmp_path, header, levels, is_stated):
    inspection = inspect_data(write(tmp_path, "run.csv", table_text(header, *noise(400, 3, levels).T)))
    assert len(inspection.channels) == 3
    assert ["--interleaved 1" in message for message in inspection.assumed] == [True] * is_stated


@pytest.mark.parametrize("length", [60, 600])
@pytest.mark.parametrize(
    ("samples", "count"), [(axes(600, 3), 1), (axes(600, 3), 3), (noise(600, 3, 0, [1, 2, 1.5]), 3)]
)
def test_rows_that_each_hold_one_channel_need_its_name(tmp_path, samples, count, length):
    rows = samples.reshape(-1, length, 3).swapaxes(1, 2).reshape(-1, length)
    assert_rows_are_not_one_channel(write(tmp_path, "run.csv", table_text("", *rows.T)), count, samples)
    path = write(tmp_path, "run.csv", table_text("", np.resize(list("xyz"), len(rows)), *rows.T))
    recording = read_recording(path, ReadOptions(100, "y", interleaved=1))
    np.testing.assert_array_equal(recording.samples, samples[:, 1].astype(np.float32))


def resonance(length, count, cosine=0.0, radius=0.9):
    """By default at a quarter of the rate, where a sample is more like the second next than the next."""
    return lfilter([1], [1, -2 * radius * cosine, radius**2], noise(length, count), axis=0).round(3)


@pytest.mark.parametrize("cosine", [-0.7, -0.2, 0.15, 0.5])
@pytest.mark.parametrize("width", [2, 3, 4])
def test_short_runs_of_any_resonance_are_told_from_like_channels(tmp_path, width, cosine):
    with pytest.raises(InputError, match="--interleaved N"):
        inspect_data(write(tmp_path, "run.csv", as_rows(resonance(800 * width, 1, cosine), 800)))
    path = write(tmp_path, "axes.csv", as_rows(resonance(800, width, cosine), 800))
    assert len(inspect_data(path).channels) == width


def test_white_noise_is_a_run_only_if_its_columns_are_called_samples(tmp_path):
    rows = as_rows(noise(1200, 1), 400)
    assert len(inspect_data(write(tmp_path, "run.csv", rows)).channels) == 3
    with pytest.raises(InputError, match="--interleaved N"):
        inspect_data(write(tmp_path, "run.csv", f"sample1,sample2,sample3\n{rows}"))


@pytest.mark.parametrize(("length", "count"), [(60, 1), (60, 3), (3000, 3)])
def test_rows_of_like_channels_are_told_by_where_the_signal_goes_on(tmp_path, length, count):
    samples, options = resonance(3000, 3, 0.5), ReadOptions(interleaved=count)
    rows = samples.reshape(-1, length, 3).swapaxes(1, 2).reshape(-1, length)
    assert_rows_are_not_one_channel(write(tmp_path, "run.csv", table_text("", *rows.T)), count, samples)
    path = write(tmp_path, "run.csv", as_rows(samples[:, :count], 3000 * count // length))
    assert len(inspect_data(path, options).channels) == count


def test_axes_in_turn_are_read_though_each_row_is_louder(tmp_path):
    samples = resonance(1800, 3) * np.repeat([1, 2, 4], 600)[:, None]
    assert len(read_y(tmp_path, as_rows(samples.round(3), 3))) == 1800


def test_the_question_about_a_few_rows_says_that_they_may_be_channels(tmp_path):
    with pytest.raises(InputError, match="If each row is a channel, start"):
        inspect_data(write(tmp_path, "run.csv", table_text("", *resonance(900, 3))))


def test_an_array_that_may_hold_a_window_in_each_row_is_pointed_out(tmp_path):
    np.save(tmp_path / "run.npy", noise(16, 256))
    assert ["window in each row" in one for one in inspect_data(tmp_path / "run.npy").assumed] == [True]


def test_nothing_is_assumed_where_the_signal_shows_the_reading(tmp_path):
    assert not inspect_data(write(tmp_path, "axes.csv", as_rows(resonance(900, 3), 900))).assumed
    path = write(tmp_path, "run.csv", as_rows(axes(1500, 1), 5))
    assert not inspect_data(path, ReadOptions(interleaved=1)).assumed
