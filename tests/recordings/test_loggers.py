"""Several sensors in one table, times of arrival, error values, and clocks in several columns."""

import numpy as np
import polars as pl
import pytest
from scipy.signal import lfilter

from ballpass.codegen.errors import InputError
from ballpass.trainer.recordings import ReadOptions, inspect_data, read_dataset, read_recording
from ballpass.trainer.recordings.datasets.axes import read_files
from ballpass.trainer.recordings.formats import scanner
from ballpass.trainer.recordings.formats.seams import jumps_at
from support.recording_files import table_text, vibration, write

COUNT = np.arange(1800)
X = vibration(len(COUNT))
SMOOTH = np.sin(COUNT / 9).round(4)


def saved(tmp_path, header, *columns):
    return write(tmp_path, "run.csv", table_text(header, *columns))


ORDERS = {
    "in turn": COUNT % 3,
    "in bursts": COUNT // 10 % 3,
    "in any order": np.random.default_rng(0).permuted(np.tile([0, 1, 2], (600, 1)), axis=1).ravel(),
    "one after another": COUNT // 600,
}


@pytest.mark.parametrize(
    ("header", "names", "order"),
    [
        *(("time (ms),sensor_id,x", [1, 2, 7], order) for order in ORDERS),
        *(("", ["S1:", "S2:", "S3:"], order) for order in ORDERS),
        *(("time (ms),wo,x", ["left", "right", "top"], order) for order in ORDERS),
        *(("", [104, 105, 106], order) for order in ORDERS),
        ("time (ms),id,x", [1, 2, 3], "one after another"),
        ("time (ms),label,x", ["A", "B", "C"], "in turn"),
    ],
)
def test_each_sensor_in_a_table_is_read_apart(tmp_path, monkeypatch, header, names, order):
    monkeypatch.setattr(scanner, "_BLOCK_CHARACTERS", 20_000)
    sensor = ORDERS[order]
    turn = np.argsort(np.argsort(sensor, kind="stable")) % 600
    values = (X / 10 + sensor).round(4)
    path = saved(tmp_path, header, 1_700_000_000_000 + 12 * turn + sensor, np.array(names)[sensor], values)
    with pytest.raises(InputError, match="it has 3 channels"):
        read_recording(path)
    recording = read_recording(path, ReadOptions(channel=f"{names[1]}/{'x' if header else 'ch1'}"))
    np.testing.assert_array_equal(recording.samples, values[sensor == 1].astype(np.float32))
    assert (recording.rate, recording.gaps) == (pytest.approx(1000 / 12), ())


@pytest.mark.parametrize(
    ("header", "column"),
    [
        ("", COUNT % 4),
        ("", np.where(X > 1.5, "warn", "ok")),
        ("", np.round(X + 5).astype(int)),
        ("", COUNT // 20 % 2),
        ("sensor,x", ["S1"] * len(COUNT)),
        ("sensor,x", np.round(X + 5).astype(int)),
        ("label,x", np.where(COUNT // 50 % 2, "on", "off")),
    ],
)
def test_counters_states_and_coarse_channels_part_nothing(tmp_path, header, column):
    assert {one.samples for one in inspect_data(saved(tmp_path, header, column, SMOOTH)).channels} == {1800}


def test_sensors_at_unequal_rates(tmp_path):
    path = saved(tmp_path, "", 1_700_000_000_000 + 2 * COUNT, np.where(COUNT % 5, "acc", "gyro"), X)
    assert {one.name: one.samples for one in inspect_data(path).channels} == {
        "acc/ch1": 1440,
        "gyro/ch1": 360,
    }


def test_a_packet_counter_beside_a_constant_is_no_clock(tmp_path):
    path = saved(tmp_path, "", [7] * len(COUNT), COUNT % 256, X)
    assert inspect_data(path).sample_rate_hz is None


def arrivals(sizes, spacing, rate=100, seed=0):
    """Each burst is late by up to a burst's time, or by 30 ms."""
    generator = np.random.default_rng(seed)
    lengths = generator.choice(sizes, len(COUNT))
    burst = np.repeat(COUNT, lengths)[: len(COUNT)]
    late = generator.uniform(0, min(0.03, min(sizes) / rate / 2), len(COUNT))
    starts = np.cumsum(lengths) / rate + late
    return (1.7e9 + starts[burst] + (COUNT - np.searchsorted(burst, burst)) * spacing).round(6)


@pytest.mark.parametrize("sizes", [[2], [4], [32], [1, 2, 3], [3, 5, 12]])
@pytest.mark.parametrize("spacing", [0, 2e-5, 1e-3])
def test_samples_stamped_on_arrival_are_unbroken(tmp_path, sizes, spacing):
    times = arrivals(sizes, spacing)
    steady = read_recording(saved(tmp_path, "timestamp,x", times, X))
    assert (steady.rate, steady.gaps) == (pytest.approx(100, rel=0.005), ())
    pause = 900 + int(np.argmax(np.diff(times[899:]) > 0.009))
    paused = read_recording(saved(tmp_path, "timestamp,x", times + 3 * (pause <= COUNT), X))
    assert (paused.rate, paused.gaps) == (pytest.approx(100, rel=0.005), (pause,))


@pytest.mark.parametrize("decimals", [3, 6])
def test_a_stall_that_is_caught_up_is_no_gap(tmp_path, decimals):
    stalls = np.where(COUNT % 170 == 60, 0.3, 0)
    times = np.maximum.accumulate(COUNT / 200 + stalls - COUNT * 2e-5) + COUNT * 2e-5
    recording = read_recording(saved(tmp_path, "time (s),x", times.round(decimals), X))
    assert (recording.rate, recording.gaps) == (200, ())


def test_short_captures_seconds_apart_are_no_bursts(tmp_path):
    recording = read_recording(saved(tmp_path, "time (ms),x", COUNT + COUNT // 30 * 5000, X))
    assert (recording.rate, len(recording.stretches)) == (1000, 60)


@pytest.mark.parametrize("times", [arrivals([150], 2e-5, rate=1000), arrivals([64], 1e-3)])
def test_long_bursts_could_be_captures_and_are_asked_about(tmp_path, times):
    with pytest.raises(InputError, match="--rate"):
        read_recording(saved(tmp_path, "timestamp,x", times, X))


@pytest.mark.parametrize(
    "times", [arrivals([150], 2e-5), COUNT / 500, COUNT / 800 + COUNT // 300, np.sqrt(COUNT + 1e3), X**2]
)
def test_the_rate_option_overrules_any_times(tmp_path, times):
    path = saved(tmp_path, "time (s),x", times, X)
    for recording in (read_recording(path, ReadOptions(800)), *read_dataset(tmp_path, ReadOptions(800))):
        assert (recording.rate, recording.gaps) == (800, ())


def test_overruling_is_said_and_a_manifest_keeps_the_gaps(tmp_path, caplog):
    path = saved(tmp_path, "time (s),x", COUNT / 500 + COUNT // 900, X)
    read_recording(path, ReadOptions(800))
    assert "overrules the time column's 500 Hz and 1 gap" in caplog.text
    write(tmp_path, "manifest.csv", "file,label,sample_rate_hz\nrun.csv,normal,500\n")
    assert read_dataset(tmp_path)[0].gaps == (900,)


@pytest.mark.parametrize(
    ("signal", "errors"),
    [
        (X, [-9999]),
        (X, [-9999] * 200 + [9999]),
        (X / 10 + 1, [15.9995]),
        (X, [1e30]),
        (np.round(X * 3000), [32767, -32768]),
        (np.round(X * 100 + 2048), [0, 4095]),
        (np.round(X), [-999]),
        (np.round(X * 8000), [-9999] * 9),
        (np.round(X), []),
        (X / 100 + np.exp(-(COUNT % 900) / 5) * np.cos(COUNT % 900 * 2), []),
    ],
)
def test_inspect_names_error_values(tmp_path, signal, errors):
    samples = signal.copy()
    samples[100 : 100 + 7 * len(errors) : 7] = errors
    findings = inspect_data(saved(tmp_path, "x", samples), ReadOptions(100)).findings
    named = {float(finding.message.split()[0]) for finding in findings if finding.kind == "error_values"}
    assert named == set(errors)


def clock_parts(start, rate):
    micros = round(start * 1e6) + COUNT * 1_000_000 // rate
    seconds = micros // 1_000_000
    return {
        "Y": np.full(len(COUNT), 2024),
        "D": 1 + seconds // 86400,
        "h": seconds // 3600 % 24,
        "m": seconds // 60 % 60,
        "s": seconds % 60,
        "f": micros % 60_000_000 / 1e6,
        "e": seconds + 1_700_000_000,
        "l": micros % 1_000_000 // 1000,
        "p": micros % 1_000_000 / 1e6,
        "u": micros % 1_000_000,
        "k": micros % 1000,
        "n": micros % 1_000_000 * 1000,
        "T": [f"{second // 3600 % 24}:{second // 60 % 60:02}:{second % 60:02}" for second in seconds],
    }


@pytest.mark.parametrize(
    ("header", "layout"),
    [
        *(("", layout) for layout in ("hmsu", "YDDhmsl", "hmf", "en", "ep", "Tl")),
        ("Hour,Minute,Second,Millisecond,x", "hmsl"),
        ("usec,sec,min,hour,x", "usmh"),
        ("Hour,Minute,Second,u-second,x", "hmsu"),
        ("yyyy,mm,dd,hh,mm,ss,mmm,x", "YDDhmsl"),
        ("secs,nsecs,x", "en"),
        ("timestamp,ms,x", "el"),
    ],
)
@pytest.mark.parametrize(("start", "rate"), [(86399.9, 500), (3599.2, 1600)])
def test_a_clock_in_several_columns_is_one_clock(tmp_path, header, layout, start, rate):
    parts = clock_parts(start, rate)
    recording = read_recording(saved(tmp_path, header, *(parts[part] for part in layout), X))
    assert (recording.rate, recording.gaps) == (pytest.approx(rate, rel=1e-3), ())
    np.testing.assert_array_equal(recording.samples, X.astype(np.float32))


@pytest.mark.parametrize(("layout", "rate"), [("hms", 100), ("hmslk", 25600), ("hmsl", 3200)])
def test_the_finest_part_of_a_clock_may_be_any(tmp_path, layout, rate):
    parts = clock_parts(58.3, rate)
    recording = read_recording(saved(tmp_path, "", *(parts[part] for part in layout), X))
    assert (recording.rate, recording.gaps) == (pytest.approx(rate, rel=1e-3), ())


def test_a_sensor_with_few_of_the_first_rows_is_read_apart(tmp_path):
    channels = inspect_data(saved(tmp_path, "sensor,x", 1 + (COUNT >= 490), X)).channels
    assert {one.name: one.samples for one in channels} == {"sensor 1/x": 490, "sensor 2/x": 1310}


def test_numbered_captures_are_one_recording_with_gaps(tmp_path):
    path = saved(tmp_path, "run,time (s),x", COUNT // 600, COUNT % 600 / 100, X)
    recording = read_recording(path, ReadOptions(channel="x"))
    assert (recording.rate, recording.gaps) == (100, (600, 1200))


def test_a_sensor_number_before_its_times_is_no_part_of_a_clock(tmp_path):
    path = saved(tmp_path, "", 1 + COUNT // 300, COUNT % 300 / 1000, X)
    assert [(one.samples, one.sample_rate_hz) for one in inspect_data(path).channels] == [(300, 1000)] * 6


def test_sensors_may_fill_different_columns(tmp_path):
    rows = [
        f"{n / 100},ACC,{X[n]},{SMOOTH[n]}\n" + f"{n / 100},TEMP,23.5\n" * int(n % 50 == 0) for n in COUNT
    ]
    path = write(tmp_path, "run.csv", "time (s),type,x,y\n" + "".join(rows))
    recording = read_recording(path, ReadOptions(channel="ACC/y"))
    np.testing.assert_array_equal(recording.samples, SMOOTH.astype(np.float32))
    assert (recording.rate, recording.gaps) == (100, ())


@pytest.mark.parametrize("levels", [[0, 1], [0, 0, 1], [0, 0, 1, 0, 0, 0]])
def test_axes_or_sensors_that_take_turns_unmarked_are_asked_about(tmp_path, levels):
    path = saved(tmp_path, "x", (np.resize(levels, len(X)) + X / 10).round(4))
    assert "interleaved" in [finding.kind for finding in inspect_data(path, ReadOptions(100)).findings]
    with pytest.raises(InputError, match="--interleaved"):
        read_recording(path, ReadOptions(100))
    assert len(read_recording(path, ReadOptions(100, interleaved=1)).samples) == 1800
    assert len(read_recording(path, ReadOptions(100, "2", interleaved=len(levels))).samples) == 1800 / len(
        levels
    )


def resonating(seed, count, length=3000):
    """A column for each sensor. They have no level and one spread, and ring at frequencies of their own."""
    random = np.random.default_rng(seed)
    poles = [[1, -1.6 * np.cos(angle), 0.64] for angle in random.permutation([0.4, 1, 1.6, 2.2])[:count]]
    signals = np.column_stack([lfilter([1], each, random.normal(size=length)) for each in poles])
    return (signals / signals.std(axis=0) + np.sin(np.arange(length) / 9)[:, None]).round(4)


@pytest.mark.parametrize("count", [2, 3, 4])
@pytest.mark.parametrize("seed", range(3))
def test_sensors_with_one_level_that_take_turns_are_asked_about(tmp_path, seed, count):
    signals = resonating(seed, count)
    path = saved(tmp_path, "x", signals.ravel())
    with pytest.raises(InputError, match="--interleaved"):
        read_recording(path, ReadOptions(100))
    recording = read_recording(path, ReadOptions(100, "2", interleaved=count))
    np.testing.assert_array_equal(recording.samples, signals[:, 1].astype(np.float32))


@pytest.mark.parametrize("period", [24, 60, 120])
@pytest.mark.parametrize("cycle", [4, 6, 8])
def test_tones_and_impacts_that_keep_step_with_the_samples_are_one_signal(tmp_path, caplog, period, cycle):
    steps = np.arange(3000)
    tone = np.sin(2 * np.pi * steps / cycle)
    signal = resonating(period, 1)[:, 0] / 20 + tone * (0.2 + 3 * np.exp(-(steps % period) / 8))
    assert len(read_recording(saved(tmp_path, "x", signal.round(4)), ReadOptions(100)).samples) == 3000
    assert not caplog.text


def test_a_tone_at_a_third_of_the_rate_is_only_pointed_out(tmp_path, caplog):
    read_recording(saved(tmp_path, "x", np.sin(COUNT * 2 * np.pi / 3).round(4)), ReadOptions(100))
    assert "--interleaved" in caplog.text


def test_a_sensors_own_clock_is_preferred_to_times_of_arrival(tmp_path):
    recording = read_recording(saved(tmp_path, "micros,timestamp,x", COUNT * 1000, arrivals([150], 2e-5), X))
    assert (recording.rate, recording.gaps) == (1000, ())


@pytest.mark.parametrize(
    ("header", "counter"),
    [("seq", COUNT % 256), ("millis", (60_000 + 10 * COUNT) % 2**16), ("micros", (COUNT - 900) * 9 % 2**32)],
)
def test_a_counter_that_overflows_leaves_no_gap(tmp_path, header, counter):
    assert inspect_data(saved(tmp_path, f"{header},x", counter, X)).channels[0].gaps == 0


@pytest.mark.parametrize("header", ["gFx,gFy,gFz", "xg,yg,zg", "a1x,a1y,a1z", "ADXLX,ADXLY,ADXLZ"])
def test_an_axis_is_found_by_the_letter_in_which_names_differ(tmp_path, header):
    path = saved(tmp_path, header, X, -X, SMOOTH)
    assert read_recording(path, ReadOptions(100, "z")).channel == header.split(",")[2]


def test_a_date_that_changes_at_midnight_is_no_sensor(tmp_path):
    moments = np.datetime64("2024-03-01T23:59:50.000") + 10 * COUNT
    recording = read_recording(saved(tmp_path, "", [str(one).replace("T", ",") for one in moments], X))
    assert (recording.rate, recording.gaps, len(recording.samples)) == (100, (), 1800)


def test_each_sensor_has_the_columns_that_it_fills(tmp_path):
    rows = [
        f"{n},ACC,{X[n]},{SMOOTH[n]}\n" + f"{n},GPS,5,{X[n]},7,8\n{n},LOG,saved\n" * int(n % 100 == 99)
        for n in COUNT
    ]
    channels = inspect_data(write(tmp_path, "run.csv", "".join(rows))).channels
    assert [one.samples for one in channels] == [1800] * 2 + [18] * 4
    own = pl.col("sensor") == "acc"
    table = pl.DataFrame({"sensor": ["acc", "mic"] * 900, "x": X, "level": SMOOTH})
    table = table.with_columns(pl.when(own).then("x"), pl.when(~own).then("level"))
    table.write_parquet(tmp_path / "run.parquet")
    table.write_csv(tmp_path / "run.csv")
    for name in ("run.parquet", "run.csv"):
        recording = read_recording(tmp_path / name, ReadOptions(100, "level"))
        np.testing.assert_array_equal(recording.samples, SMOOTH[1::2].astype(np.float32))


THIRDS, UNEQUAL = COUNT // 600, np.searchsorted([500, 1250], COUNT, side="right")
PLACES = np.array(["Lager A", "Lager B", "Sockel"])


@pytest.mark.parametrize(
    ("header", "columns"),
    [
        ("stelle,x", (PLACES[UNEQUAL], X)),
        ("pt,x", (THIRDS + 1, X)),
        ("", (UNEQUAL + 1, X + 2 * UNEQUAL)),
        ("mp,x", (UNEQUAL, X * 3.0**UNEQUAL)),
        ("index,mp,x", (COUNT, THIRDS, X)),
        ("time (ms),mp,x", (COUNT + 60_000 * UNEQUAL, UNEQUAL, X)),
        ("time (ms),mp,x", (COUNT, UNEQUAL, X + 2 * UNEQUAL)),
        ("time (ms),wo,x", (COUNT, PLACES[THIRDS], X)),
    ],
)
def test_blocks_that_may_be_sensors_are_read_apart_unless_all_rows_are_chosen(tmp_path, header, columns):
    path, name = saved(tmp_path, header, *columns), "x" if header else "ch1"
    lengths = np.unique(columns[-2], return_counts=True)[1].tolist()
    assert [one.samples for one in inspect_data(path).channels] == lengths
    with pytest.raises(InputError, match=f"could be .*'all rows/{name}'"):
        read_recording(path, ReadOptions(1000, name))
    joined = read_recording(path, ReadOptions(1000, f"all rows/{name}"))
    np.testing.assert_array_equal(joined.samples, columns[-1].astype(np.float32))


@pytest.mark.parametrize(
    ("header", "columns"),
    [
        ("", (23 + UNEQUAL, X)),
        ("", (23 + UNEQUAL, 1013.5 + UNEQUAL, SMOOTH)),
        ("battery,x", (99 - THIRDS, X)),
        ("motor,x", (np.where(UNEQUAL, "on", "off"), X)),
        ("time (ms),motor,x", (COUNT, np.sign(UNEQUAL), X * 9.0 ** np.sign(UNEQUAL))),
        ("time (ms),blk,x", (COUNT, COUNT // 100, X)),
        ("marker,x", (THIRDS % 2, X)),
    ],
)
def test_a_state_or_a_slow_reading_names_no_blocks(tmp_path, header, columns):
    assert {one.samples for one in inspect_data(saved(tmp_path, header, *columns)).channels} == {1800}


@pytest.mark.parametrize("form", ["0x{:02X}", "{:02X}", "{:x}", "{}"])
@pytest.mark.parametrize(("turn", "rows", "gaps"), [(16, 1, ()), (32, 3, ()), (256, 1, (700,))])
def test_a_counter_in_any_base_is_no_sensor_and_no_channel(tmp_path, form, turn, rows, gaps):
    counter = [form.format(count // rows % turn) for count in COUNT + 200 + (COUNT >= 700)]
    recording = read_recording(saved(tmp_path, "", counter, X), ReadOptions(100))
    assert (len(recording.samples), recording.gaps) == (1800, gaps)


@pytest.mark.parametrize("share", [0.02, 0.05])
@pytest.mark.parametrize(
    ("times", "packet"),
    [
        (arrivals([4], 1e-3), 1),
        (arrivals([4], 1e-3), 4),
        (arrivals([20], 0), 1),
        (arrivals([1, 2, 3], 2e-5), 1),
        ((COUNT + np.random.default_rng(0).uniform(0, 0.9, len(COUNT))) / 100, 1),
    ],
)
def test_times_of_arrival_with_lost_rows_give_no_rate(tmp_path, times, packet, share):
    kept = (np.random.default_rng(1).random(len(COUNT)) > share)[COUNT // packet]
    path = saved(tmp_path, "time (s),x", times[kept], X[kept])
    with pytest.raises(InputError, match=r"lost.*--rate"):
        read_recording(path)
    assert read_recording(path, ReadOptions(100)).rate == 100


def test_a_counter_shows_the_rows_that_times_of_arrival_hide(tmp_path):
    columns = np.array([arrivals([4], 1e-3), COUNT % 256, X])
    recording = read_recording(saved(tmp_path, "timestamp,seq,x", *np.delete(columns, 901, axis=1)))
    assert (recording.rate, recording.gaps) == (pytest.approx(100, rel=0.005), (901,))
    with pytest.raises(InputError, match=r"lost.*--rate"):
        read_recording(saved(tmp_path, "timestamp,seq,x", *columns[:, COUNT % 20 > 0]))


@pytest.mark.parametrize("jitter", [0, 0.1])
def test_every_twentieth_row_lost_is_no_rounding(tmp_path, jitter):
    times = (COUNT + np.random.default_rng(0).uniform(0, jitter, len(COUNT))) / 100
    with pytest.raises(InputError, match=r"lost.*--rate"):
        read_recording(saved(tmp_path, "time (s),x", *np.array([times, X])[:, COUNT % 20 > 0]))


@pytest.mark.parametrize(("size", "pause"), [(10, 100), (20, 500), (40, 900)])
def test_short_captures_are_told_by_the_jumps_of_their_signal(tmp_path, size, pause):
    times = COUNT + COUNT // size * pause
    recording = read_recording(saved(tmp_path, "time (ms),x", times, np.sin(times / 9).round(4)))
    assert (recording.rate, recording.gaps) == (1000, tuple(range(size, 1800, size)))


@pytest.mark.parametrize(
    ("size", "rate", "delay", "signal"),
    [(20, 40, 0, X), (128, 50, 0, X), (128, 50, 30, X), (300, 100, 30, SMOOTH)],
)
def test_bursts_that_may_be_packets_or_captures_are_settled_by_a_rate(tmp_path, size, rate, delay, signal):
    late = np.random.default_rng(0).uniform(0, delay, len(COUNT))[COUNT // size]
    path = saved(tmp_path, "time (ms),x", COUNT // size * size * 1000 / rate + COUNT % size + late, signal)
    with pytest.raises(InputError, match=r"packets, or separate captures at about 1000 Hz.*--rate"):
        read_recording(path)
    assert read_recording(path, ReadOptions(rate)).gaps == ()
    for stated, gaps in ((rate, ()), (1000, tuple(range(size, 1800, size)))):
        write(tmp_path, "manifest.csv", f"file,label,sample_rate_hz\nrun.csv,normal,{stated}\n")
        assert read_dataset(tmp_path)[0].gaps == gaps


def test_regular_packets_of_a_signal_that_runs_on_are_one_recording(tmp_path):
    recording = read_recording(saved(tmp_path, "time (ms),x", COUNT // 40 * 800 + COUNT % 40, SMOOTH))
    assert (recording.rate, recording.gaps) == (pytest.approx(50, rel=0.005), ())


def test_a_clock_of_whole_milliseconds_that_now_and_then_repeats_has_lost_no_rows(tmp_path):
    times = np.floor(np.arange(20_000) / 1000 * 1000) / 1000
    assert read_recording(saved(tmp_path, "time (s),x", times, np.resize(X, 20_000))).rate == 1000


@pytest.mark.parametrize("header", ["run,x", "Trial No,x"])
def test_a_column_that_numbers_captures_gives_the_gaps(tmp_path, header):
    assert read_recording(saved(tmp_path, header, COUNT // 600, X), ReadOptions(100, "x")).gaps == (600, 1200)


def test_captures_with_one_stamp_each_give_no_rate(tmp_path):
    signal = np.sin((COUNT + COUNT // 100 * 777) / 9).round(4)
    with pytest.raises(InputError, match="separate captures"):
        read_recording(saved(tmp_path, "timestamp,x", 1_700_000_000 + COUNT // 100, signal))


def test_sensors_that_return_in_long_blocks_are_told_by_their_levels(tmp_path):
    channels = inspect_data(saved(tmp_path, "", COUNT // 450 % 2, X + COUNT // 450 % 2 * 3)).channels
    assert {one.name: one.samples for one in channels} == {"sensor 0/ch1": 900, "sensor 1/ch1": 900}


def test_a_misspelt_entry_hides_no_block(tmp_path):
    places = PLACES[UNEQUAL]
    places[[0, 900]] = "LAGER A", "lager b"
    channels = inspect_data(saved(tmp_path, "stelle,x", places, X)).channels
    assert {one.name: one.samples for one in channels} == {
        "Lager A/x": 500,
        "Lager B/x": 750,
        "Sockel/x": 550,
    }


@pytest.mark.parametrize("order", [UNEQUAL, np.random.default_rng(0).integers(0, 3, 1800)])
def test_like_sensors_that_are_numbered_in_order_are_read_apart(tmp_path, order):
    path = saved(tmp_path, "mp,x", order + 1, X)
    with pytest.raises(InputError, match=r"could be .*'all rows/x'"):
        read_recording(path, ReadOptions(100, "x"))
    recording = read_recording(path, ReadOptions(100, "mp 2/x"))
    np.testing.assert_array_equal(recording.samples, X[order == 1].astype(np.float32))


@pytest.mark.parametrize(
    ("entries", "second"),
    [([1, 2, 3], "mp 2"), ([3, 7, 40], "mp 7"), ([0, 1, 0], "mp 1"), (PLACES, "Lager B")],
)
def test_no_window_spans_blocks_that_may_be_states_or_sensors(tmp_path, caplog, entries, second):
    path = saved(tmp_path, "time (ms),mp,x", COUNT, np.array(entries)[UNEQUAL], X)
    recording = read_recording(path, ReadOptions(1000, "x"))
    assert (len(recording.samples), recording.gaps) == (1800, (500, 1250))
    assert "'mp' is read as a state of one sensor, with a gap at each change" in caplog.text
    assert {one.samples for one in inspect_data(path).channels} == {1800}
    caplog.clear()
    own = read_recording(path, ReadOptions(channel=f"{second}/x"))
    np.testing.assert_array_equal(own.samples, X[UNEQUAL == 1].astype(np.float32))
    assert read_recording(path, ReadOptions(channel="all rows/x")).gaps == ()
    assert not caplog.text


def test_a_sensor_between_two_long_blocks_of_another_is_seen(tmp_path):
    places = np.repeat(["pump", "fan", "pump"], [12_000, 3000, 5000])
    channels = inspect_data(saved(tmp_path, "wo,x", places, vibration(20_000))).channels
    assert {one.name: one.samples for one in channels} == {"pump/x": 17_000, "fan/x": 3000}


@pytest.mark.parametrize("entries", [[0, 1], [3, 7], [104, 105], ["pump", "fan"]])
@pytest.mark.parametrize("burst", [0, 1, 10])
def test_like_sensors_of_noise_in_unequal_shares_are_asked_about(tmp_path, entries, burst):
    rare = np.random.default_rng(2).random(1800)[COUNT // burst] < 0.2 if burst else COUNT % 4 == 3
    path = saved(tmp_path, "time (ms),q,x", COUNT, np.array(entries)[rare.astype(int)], X)
    with pytest.raises(InputError, match=r"'all rows/x' if every row is from one sensor.*--channel"):
        read_recording(path, ReadOptions(1000))
    own = read_recording(path, ReadOptions(1000, f"{'q ' * (entries[1] != 'fan')}{entries[1]}/x"))
    np.testing.assert_array_equal(own.samples, X[rare].astype(np.float32))
    assert len(read_recording(path, ReadOptions(channel="all rows/x")).samples) == 1800


@pytest.mark.parametrize(
    "column",
    [
        COUNT % 40 < 3,
        COUNT // 20 % 2,
        COUNT // 150 % 2,
        np.abs(X) > 1.5,
        5 * (COUNT % 100 < 9),
        23.2 + COUNT / 1200 + X[::-1] / 20,
    ],
)
def test_an_unnamed_tachometer_flag_or_slow_reading_beside_noise_stays_a_channel(tmp_path, column):
    channels = inspect_data(saved(tmp_path, "", X, column.astype(int))).channels
    assert [(one.name, one.samples, one.gaps) for one in channels] == [("ch1", 1800, 0), ("ch2", 1800, 0)]


@pytest.mark.parametrize(("size", "cycle"), [(20, 20), (20, 64), (4, 64)])
@pytest.mark.parametrize("hertz", [7.1, 61.3, 150.2])
def test_single_rows_lost_evenly_leave_each_frequency_where_it_is(tmp_path, size, cycle, hertz):
    """At the rate of the rows that came. At the sensor's own, each would be too high."""
    rows = np.arange(12_000)
    times = (rows // size * size + np.random.default_rng(0).uniform(0, size / 2, 12_000)[rows // size]) / 400
    columns = np.array([times, np.sin(2 * np.pi * hertz * rows / 400)]).round(6)
    recording = read_recording(saved(tmp_path, "time (s),x", *columns[:, rows % cycle != 7]))
    peak = np.abs(np.fft.rfft(recording.samples, 1 << 18)).argmax()
    assert peak * recording.rate / (1 << 18) == pytest.approx(hertz, rel=0.001)
    assert "at the rate at which they came" in recording.assumed[-1]


@pytest.mark.parametrize("cycle", [10, 50])
@pytest.mark.parametrize("size", [4, 20])
def test_packets_of_noise_that_are_lost_evenly_show_in_the_times(tmp_path, size, cycle):
    rows = np.arange(8000)
    times = (rows // size * size + np.random.default_rng(0).uniform(0, size / 2, 8000)[rows // size]) / 400
    columns = np.array([times.round(6), vibration(8000)])
    with pytest.raises(InputError, match=r"lost.*--rate"):
        read_recording(saved(tmp_path, "time (s),x", *columns[:, rows // size % cycle != 5]))


def test_packets_that_are_late_and_catch_up_are_not_lost(tmp_path):
    rows = np.arange(8000)
    times = (rows // 8 * 8 + np.random.default_rng(0).uniform(0, 7, 8000)[rows // 8]) / 400
    recording = read_recording(saved(tmp_path, "time (s),x", times.round(6), vibration(8000)))
    assert (recording.rate, recording.gaps) == (pytest.approx(400, rel=0.005), ())


def test_noise_with_one_stamp_for_each_burst_can_be_read_either_way(tmp_path, ballpass):
    path = saved(tmp_path, "time (ms),x", 1_700_000_000_000 + COUNT // 20 * 250, X)
    report = ballpass("inspect", path, "--json").json
    assert report["sample_rate_hz"] == 80
    assert [one["files"] for one in report["assumed"] if "separate captures" in one["message"]] == [
        ["run.csv"]
    ]
    write(tmp_path, "manifest.csv", "file,label,sample_rate_hz\nrun.csv,normal,3200\n")
    recording = read_dataset(tmp_path)[0]
    assert (recording.rate, recording.gaps, recording.assumed) == (3200, tuple(range(20, 1800, 20)), ())


def test_an_assumption_is_stated_once_for_a_data_set(tmp_path, caplog, ballpass):
    for number in range(5):
        write(tmp_path, f"{number}.csv", table_text("", X + number, vibration(1800, 5) + number))
    read_dataset(tmp_path, ReadOptions(100, "1"))
    assert caplog.text.count("give --interleaved 1") == 1
    assert "Assumed:\n- 0.csv, 1.csv, 2.csv" in ballpass("inspect", tmp_path, "--channel", 1).out


@pytest.mark.parametrize(
    "times", [COUNT // 100 * 5000, COUNT // 256 * 537, COUNT // 300 * 60_000, COUNT // 5 * 500 + COUNT % 5]
)
def test_noise_in_bursts_that_are_unlike_packets_is_asked_about(tmp_path, times):
    with pytest.raises(InputError, match=r"separate captures.*--rate"):
        read_recording(saved(tmp_path, "time (ms),x", times, X))


@pytest.mark.parametrize(("times", "rate"), [(COUNT // 300, 300), ((COUNT + 37) // 120 * 2, 60)])
def test_noise_under_a_coarse_clock_is_one_recording(tmp_path, times, rate):
    recording = read_recording(saved(tmp_path, "time (s),x", times, X))
    assert (recording.rate, recording.gaps) == (rate, ())


def test_a_rate_column_that_changes_far_down_is_refused(tmp_path):
    with pytest.raises(InputError, match="changes to 2000 at sample 1,251"):
        read_recording(saved(tmp_path, "fs,x", 1000 + 1000 * (UNEQUAL == 2), X))


def test_totals_below_the_table_are_no_samples(tmp_path):
    with pytest.raises(InputError, match=r"last 2 value.* no time"):
        read_recording(saved(tmp_path, "time (ms),x", [*COUNT, "", ""], [*X, 0.01, 3.2]))


def test_a_date_beside_the_times_is_not_the_clock(tmp_path):
    assert read_recording(saved(tmp_path, "time,date,x", COUNT / 1000, [20240301] * 1800, X)).rate == 1000


def test_a_first_line_that_was_cut_does_not_make_the_times_a_channel(tmp_path):
    recording = read_recording(saved(tmp_path, "", [23, *(1 + COUNT[1:] / 1000)], X))
    assert (recording.rate, recording.gaps) == (1000, (1,))


@pytest.mark.parametrize("numbers", [[0, 1], [104, 105], [24, 25, 83]])
def test_like_sensors_in_any_order_may_have_any_numbers(tmp_path, numbers):
    order = np.random.default_rng(0).choice(numbers, 1800)
    recording = read_recording(saved(tmp_path, "who,x", order, X), ReadOptions(100, f"who {numbers[1]}/x"))
    np.testing.assert_array_equal(recording.samples, X[order == numbers[1]].astype(np.float32))


@pytest.mark.parametrize("names", [np.arange(1, 4), PLACES])
@pytest.mark.parametrize("header", ["time (ms),mp,x", "mp,x"])
def test_a_multiplexers_sensors_are_read_apart_with_gaps(tmp_path, names, header):
    turn = COUNT // 200 % 3
    path = saved(tmp_path, header, *(COUNT, names[turn], SMOOTH)[-header.count(",") - 1 :])
    found = [(one.samples, one.gaps) for one in inspect_data(path).channels]
    assert found == [(600, 2)] * 3


def test_a_capture_every_second_is_not_silently_a_coarse_clock(tmp_path, caplog):
    with pytest.raises(InputError, match=r"separate captures.*--rate"):
        read_recording(saved(tmp_path, "timestamp,x", 1_700_000_000 + COUNT // 256, X))
    for first, signal in ((9, X), (0, SMOOTH)):
        assert read_recording(saved(tmp_path, "time (s),x", (first + COUNT) // 128, signal)).rate == 128
    assert not caplog.text
    assert read_recording(saved(tmp_path, "timestamp,x", 1_700_000_000 + COUNT // 200, X)).rate == 200
    assert "separate captures" in caplog.text


@pytest.mark.parametrize(("unit", "factor"), [("mg", 1e-3), ("m/s^2", 1 / 9.80665)])
@pytest.mark.parametrize("header", ["x,unit", "x,Units", "x,x_unit"])
def test_a_column_may_state_the_unit(tmp_path, header, unit, factor):
    recording = read_recording(saved(tmp_path, header, X, [unit] * 1800), ReadOptions(100))
    assert recording.unit == "g"
    np.testing.assert_allclose(recording.samples, X * factor, rtol=1e-6)


def test_each_sensor_has_its_own_unit_and_one_sensor_has_one(tmp_path):
    sensors, units = np.array([["acc", "gyro"], ["mg", "dps"]])[:, COUNT % 2]
    channels = inspect_data(saved(tmp_path, "sensor,value,unit", sensors, X, units)).channels
    assert [one.unit for one in channels] == ["mg", "dps"]
    with pytest.raises(InputError, match="changes from g to mg"):
        inspect_data(saved(tmp_path, "x,unit", X, np.where(UNEQUAL == 2, "mg", "g")))


@pytest.mark.parametrize("line", ["ACC={},{},{}", "{},{},{};", "$ACC,{},{},{}*5F"])
def test_whole_numbers_joined_to_text_are_not_dropped(tmp_path, line):
    rows = (X * 300).astype(int).reshape(-1, 3)
    with pytest.raises(InputError, match="text joined to its numbers"):
        inspect_data(write(tmp_path, "run.csv", "".join(line.format(*row) + "\n" for row in rows)))
    path = write(tmp_path, "run.csv", "".join("<{},{},{}>\n".format(*row) for row in rows))
    np.testing.assert_array_equal(read_recording(path, ReadOptions(100, "1")).samples, rows[:, 0])


@pytest.mark.parametrize("remark", ["load 2 hp at 1750 rpm and 40 C", '"76 C, 92 um, 62 m, no 38"'])
def test_numbers_in_a_remark_do_not_make_spaces_the_separator(tmp_path, remark):
    recording = read_recording(saved(tmp_path, "time (ms),x,note", COUNT, X, [remark] * 1800))
    np.testing.assert_array_equal(recording.samples, X.astype(np.float32))


def rough(count, seed=0):
    """Its past predicts only a third of its power, so no single jump shows."""
    return lfilter([1], [1, -0.5, 0.45], vibration(count, seed)).round(4)


@pytest.mark.parametrize("entries", [[3, 7], ["pump", "fan"]])
@pytest.mark.parametrize("burst", [1, 6])
def test_like_sensors_in_unequal_shares_are_told_from_a_flag(tmp_path, entries, burst):
    rare = np.random.default_rng(2).random(1800)[COUNT // burst] < 0.2
    first, second = (lfilter([1], [1, -1, 0.8], vibration(1800, seed)).round(4) for seed in (0, 1))
    mixed = np.where(rare, second[np.cumsum(rare)], first[np.cumsum(~rare) - 1])
    column = np.array(entries)[rare.astype(int)]
    channels = inspect_data(saved(tmp_path, "q,x", column, mixed)).channels
    assert {one.samples for one in channels} == {rare.sum(), (~rare).sum()}
    if entries == [3, 7]:
        assert {one.samples for one in inspect_data(saved(tmp_path, "q,x", column, first)).channels} == {1800}


@pytest.mark.parametrize("size", [8, 20])
def test_short_captures_of_a_rough_signal_are_told_from_packets(tmp_path, size):
    signal, times = rough(400 * size), 1_700_000_000_000 + np.arange(200 * size) // size * 250
    assert read_recording(saved(tmp_path, "time (ms),x", times, signal[: len(times)])).rate == 4 * size
    with pytest.raises(InputError, match=r"separate captures.*--rate"):
        read_recording(saved(tmp_path, "time (ms),x", times, signal.reshape(200, -1)[:, :size].ravel()))


@pytest.mark.parametrize(("size", "lost", "cycle"), [(20, 20, 160), (4, 4, 40), (4, 1, 20)])
def test_even_losses_show_in_a_signal_that_is_not_smooth(tmp_path, size, lost, cycle):
    rows = np.arange(12_000)
    times = (rows // size * size + np.random.default_rng(0).uniform(0, size / 2, 12_000)[rows // size]) / 400
    columns = np.array([times.round(6), lfilter([1], [1, -0.5, 0.7], vibration(12_000)).round(4)])
    assert read_recording(saved(tmp_path, "time (s),x", *columns)).rate == pytest.approx(400, rel=0.005)
    with pytest.raises(InputError, match="--rate"):
        read_recording(saved(tmp_path, "time (s),x", *columns[:, rows % cycle >= lost]))


@pytest.mark.parametrize("count", [400, 1800])
def test_white_noise_shows_no_jumps(count):
    starts = np.arange(20, count, 20)
    assert not any(jumps_at(vibration(count, seed), starts) for seed in range(40))


def at_random(entries, mean_length):
    changes = np.random.default_rng(3).random(1800) < 1 / mean_length
    return np.array(entries)[np.cumsum(changes) % len(entries)]


@pytest.mark.parametrize("entries", [["low", "mid", "high"], [False, True], [0, 1], [131, 3, 135]])
@pytest.mark.parametrize("length", [2, 9])
def test_a_column_that_the_signal_runs_through_is_passed_over(tmp_path, entries, length):
    signal = lfilter([1], [1, -1, 0.8], X).round(4)
    path = saved(tmp_path, "x,q", signal, at_random(entries, length))
    recording = read_recording(path, ReadOptions(100, "x"))
    np.testing.assert_array_equal(recording.samples, signal.astype(np.float32))
    assert (recording.gaps, recording.assumed) == ((), ())


@pytest.mark.parametrize("column", [COUNT > 700, 97 - UNEQUAL, 5 * (COUNT % 37 < 4)])
def test_a_trigger_a_falling_reading_or_pulses_give_no_gap_and_no_notice(tmp_path, column):
    signal = (SMOOTH + X / 50).round(4)
    recording = read_recording(saved(tmp_path, "", signal, column.astype(int)), ReadOptions(100, "1"))
    assert (len(recording.samples), recording.gaps, recording.assumed) == (1800, (), ())


@pytest.mark.parametrize(
    ("title", "entries"),
    [("q", [104, 105]), ("q", [1, 2]), ("station", [3, 7]), ("test_point", [1, 2]), ("height", [0.5, -1.5])],
)
def test_sensors_that_hear_one_signal_are_read_apart(tmp_path, title, entries):
    signal = (SMOOTH[COUNT // 2] + X / 50).round(4)
    path = saved(tmp_path, f"{title},x", np.array(entries)[COUNT % 2], signal)
    recording = read_recording(path, ReadOptions(100, f"{title} {entries[1]}/x"))
    np.testing.assert_array_equal(recording.samples, signal[1::2].astype(np.float32))
    with pytest.raises(InputError, match="could be"):
        read_recording(path, ReadOptions(100, "x"))


def test_a_channels_number_does_not_choose_among_doubtful_sensors(tmp_path):
    path = saved(tmp_path, "", X, -X, at_random([0, 1], 3))
    with pytest.raises(InputError, match=r"'2' could be 'sensor ./ch2', 'sensor ./ch2', 'all rows/ch2'"):
        read_recording(path, ReadOptions(100, "2"))


@pytest.mark.parametrize("size", [1, 20, 32])
@pytest.mark.parametrize("seed", range(6))
def test_jitter_alone_is_no_loss(tmp_path, size, seed):
    late = np.random.default_rng(seed).uniform(0, 0.7, 1800)[COUNT // size]
    times = (1.7e12 + (COUNT // size + late) * size * 1000 / 310).astype(int)
    recording = read_recording(saved(tmp_path, "timestamp,x", times, X))
    assert (recording.rate, recording.gaps) == (pytest.approx(310, rel=0.005), ())


@pytest.mark.parametrize(
    "line", ["[{1}, {2}]", "[2024-03-01 10:00:00.{0:03}] {1},{2}", "I ({0}) acc: {1} {2}"]
)
@pytest.mark.parametrize("name", ["run.csv", "run.log"])
def test_lines_from_a_terminal(tmp_path, line, name):
    path = write(tmp_path, name, "".join(line.format(n, SMOOTH[n], X[n]) + "\n" for n in range(900)))
    recording = read_recording(path, ReadOptions(100, "2"))
    np.testing.assert_array_equal(recording.samples, X[:900].astype(np.float32))


def test_a_third_header_row_hides_neither_names_nor_units(tmp_path):
    header = '"TOA5","Mill"\n"Time (ms)","Ax","Az"\n"","mg","mg"\n"","Smp","Smp"'
    recording = read_recording(saved(tmp_path, header, COUNT, SMOOTH, X), ReadOptions(channel="z"))
    assert (recording.channel, recording.rate, recording.unit) == ("Az", 1000, "g")
    np.testing.assert_allclose(recording.samples, X / 1000, rtol=1e-6)


def test_a_registers_code_is_no_rate(tmp_path):
    assert inspect_data(saved(tmp_path, "# ODR=7\nx", X)).sample_rate_hz is None


@pytest.mark.parametrize(
    "columns",
    [
        [256 + np.round(X * 0.6).clip(-1, 1).astype(int)],
        [at_random([0, 1], 2), at_random([0, 2], 2)],
        [np.where(np.convolve(X**2, np.ones(8) / 8, "same") > 1, "shaky", "calm")],
    ],
    ids=["a quiet axis", "two flags", "a grade"],
)
def test_columns_that_follow_the_signal_or_each_other_name_no_sensors(tmp_path, columns):
    signal = lfilter([1], [1, -1, 0.8], X).round(4)
    recording = read_recording(saved(tmp_path, "", signal, *columns), ReadOptions(100, "1"))
    assert (len(recording.samples), recording.gaps, recording.assumed) == (1800, (), ())


def test_reading_every_axis_says_when_doubtful_sensors_were_read_apart(tmp_path, caplog):
    caplog.set_level("INFO", "ballpass")
    (channels,), _, _ = read_files(saved(tmp_path, "q,x", COUNT % 2 * 4 + 3, X), ReadOptions(100), ())
    assert [one.channel for one in channels] == ["q 3/x", "q 7/x"]
    assert "--channel 'all rows/x'" in caplog.text
