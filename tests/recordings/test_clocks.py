"""Clocks that fall, start again, or tick about as fast as the samples come."""

import numpy as np
import polars as pl
import pytest

from ballpass.codegen.errors import InputError
from ballpass.trainer.recordings import ReadOptions, inspect_data, read_recording
from support.recording_files import table_text, vibration, write

COUNT = np.arange(3000)
X, SMOOTH = vibration(3000), np.sin(COUNT / 9).round(4)


def read(tmp_path, header, *columns, **options):
    return read_recording(write(tmp_path, "run.csv", table_text(header, *columns)), ReadOptions(**options))


@pytest.mark.parametrize(
    ("header", "columns", "gaps"),
    [
        ("time (s),x", [COUNT / 1000], ()),
        ("", [COUNT / 1000], ()),
        ("time (ms),x", [COUNT + 500 * (COUNT >= 700)], (700,)),
        ("timestamp,x", [1_700_000_000 + (COUNT + 300) // 1000], ()),
        ("id,when,x", [COUNT, np.datetime64("2024-03-01T23:59:58.000") + COUNT], ()),
        ("secs,nsecs,x", [1_700_000_000 + COUNT // 1000, COUNT % 1000 * 10**6], ()),
    ],
)
def test_a_table_stored_newest_first_is_read_oldest_first(tmp_path, caplog, header, columns, gaps):
    recording = read(tmp_path, header, *(column[::-1] for column in (*columns, X)))
    np.testing.assert_array_equal(recording.samples, X.astype(np.float32))
    assert (recording.rate, recording.gaps) == (1000, gaps)
    assert "last row up" in caplog.text


def test_sensors_stored_newest_first_in_parquet(tmp_path):
    table = pl.DataFrame({"time (ms)": COUNT // 2, "sensor": ["a", "b"] * 1500, "x": X})
    table.reverse().write_parquet(tmp_path / "run.parquet")
    recording = read_recording(tmp_path / "run.parquet", ReadOptions(channel="b/x"))
    np.testing.assert_array_equal(recording.samples, X[1::2].astype(np.float32))


@pytest.mark.parametrize(
    ("header", "columns"),
    [
        ("T,x", [90 - COUNT // 20 / 10]),
        ("sway,x", [-np.sin(COUNT / 600)]),
        ("time (ms),remaining (ms),x", [COUNT, COUNT[::-1]]),
    ],
)
def test_another_column_that_falls_turns_nothing_round(tmp_path, header, columns):
    recording = read(tmp_path, header, *columns, X, rate=1000, channel="x")
    np.testing.assert_array_equal(recording.samples, X.astype(np.float32))


def test_an_index_added_after_sorting_is_no_channel(tmp_path):
    recording = read(tmp_path, ",time (ms),x", COUNT, COUNT[::-1], X[::-1])
    np.testing.assert_array_equal(recording.samples, X.astype(np.float32))


def test_times_that_may_be_hours_and_minutes_are_pointed_out(tmp_path, caplog):
    assert read(tmp_path, "time,x", [f"10:{n // 100:02}" for n in COUNT], X).rate == 100
    assert "hours and minutes" in caplog.text


def test_rows_sorted_by_something_else_are_named(tmp_path):
    with pytest.raises(InputError, match="Sort the rows by time"):
        read(tmp_path, "time (ms),x", np.argsort(X), np.sort(X))


@pytest.mark.parametrize(
    ("header", "times"),
    [
        ("time", [f"{n // 60_000 % 60:02}:{n % 60_000 / 1000:06.3f}" for n in 3_598_000 + COUNT]),
        ("time", [f"{n // 60_000}:{n % 60_000 / 1000:06.3f}" for n in 3_598_000 + COUNT]),
        ("time", [f"{'12:59:5' if n < 2000 else '01:00:0'}{(n + 8000) % 10_000 / 1000:.3f}" for n in COUNT]),
        ("time (s)", (58_000 + COUNT) % 60_000 / 1000),
        ("time", [f"{'12345' if n < 2000 else '12350'}{(n + 8000) % 10_000 / 1000:.3f}" for n in COUNT]),
        ("time", [f"{'12595' if n < 2000 else '13000'}{(n + 8000) % 10_000 / 1000:.3f}" for n in COUNT]),
        ("ms", (300 + COUNT) % 1000),
        ("time (ms)", (86_399_000 + COUNT) % 86_400_000),
        ("time", ((86_399_000 + COUNT) % 86_400_000 / 86_400_000).round(11)),
        ("time (ms)", COUNT % 256),
        ("time (us)", COUNT * 1000 % 2**16),
        ("time (us)", (COUNT - 900) * 1000 % 2**24),
        ("time (s)", (COUNT - 900) * 1000 % 2**32 / 1e6),
        ("millis", (64_000 + COUNT) % 2**16 - 2**15),
    ],
)
def test_a_clock_that_starts_again_at_a_round_value_leaves_no_gap(tmp_path, header, times):
    recording = read(tmp_path, f"{header},x", times, X)
    assert (recording.rate, recording.gaps) == (1000, ())
    cut = read(tmp_path, f"{header},x", *(np.delete(column, np.s_[2500:2540]) for column in (times, X)))
    assert cut.gaps == (2500,)


@pytest.mark.parametrize(
    ("index", "signal", "gaps"),
    [
        ((COUNT + 3000) % 4096, X, ()),
        (COUNT % 1024, X, (1024, 2048)),
        (COUNT % 1024, SMOOTH, ()),
        (COUNT % 256, np.sin((COUNT + COUNT // 256 * 20) / 9), tuple(range(256, 3000, 256))),
    ],
)
def test_captures_of_a_round_length_are_told_from_an_overflow(tmp_path, index, signal, gaps):
    assert read(tmp_path, "index,x", index, signal, rate=100).gaps == gaps


@pytest.mark.parametrize(("rate", "length"), [(990, 300), (990, 3000), (995, 3000), (999, 3000), (999, 2100)])
@pytest.mark.parametrize("jitter", [0, 0.05, 0.3])
def test_whole_milliseconds_just_under_1000_hz_leave_no_gap(tmp_path, rate, length, jitter):
    late = np.random.default_rng(0).uniform(0, jitter, length)
    recording = read(tmp_path, "time (ms),x", np.floor(COUNT[:length] * 1000 / rate + late), X[:length])
    assert (recording.rate, recording.gaps) == (pytest.approx(rate, rel=0.002), ())


@pytest.mark.parametrize(
    ("lost", "signal"), [([400], X), ([400, 570], X), ([400, 570, 1900, 2300], X), ([1000, 2000], SMOOTH)]
)
def test_rows_lost_at_1000_hz_are_still_gaps(tmp_path, lost, signal):
    path = write(tmp_path, "run.csv", table_text("time (ms),x", *np.delete([COUNT, signal], lost, axis=1)))
    assert inspect_data(path).channels[0].gaps == len(lost)


def test_lost_rows_that_look_like_rounding_are_pointed_out_or_shown_by_a_counter(tmp_path, caplog):
    times, counter, signal = np.delete([COUNT, COUNT, X], [1000, 2000], axis=1)
    assert read(tmp_path, "time (ms),seq,x", times, counter, signal).gaps == (1000, 1999)
    assert read(tmp_path, "time (ms),seq,x", times, COUNT[:-2], signal).gaps == ()
    assert not caplog.text
    read(tmp_path, "time (ms),x", times, signal)
    assert "skip a tick 2 times" in caplog.text


@pytest.mark.parametrize(
    ("header", "intervals", "rate"),
    [
        ("dt (ms)", np.full(3000, 2), 500),
        ("dt", np.full(3000, 0.002), 500),
        ("dt_us", np.random.default_rng(0).integers(995, 1006, 3000), 1000),
        ("deltaTime (ms)", np.diff(COUNT * 5 // 2, prepend=0), 400),
    ],
)
def test_a_column_of_intervals_gives_the_rate_and_the_gaps(tmp_path, header, intervals, rate):
    recording = read(tmp_path, f"{header},x", intervals * np.where(COUNT == 1700, 90, 1), X)
    assert (recording.rate, recording.gaps) == (pytest.approx(rate, rel=1e-3), (1700,))


@pytest.mark.parametrize(("interval", "rate"), [("10", 100), ("0.000020", 51200)])
def test_an_interval_with_no_unit_or_too_few_digits_is_asked_about(tmp_path, interval, rate):
    with pytest.raises(InputError, match="--rate"):
        read(tmp_path, "dt,x", [interval] * 3000, X)
    assert read(tmp_path, "dt,x", [interval] * 3000, X, rate=rate).rate == rate


def test_a_shafts_period_is_no_interval(tmp_path):
    with pytest.raises(InputError, match="does not state its sample rate"):
        read(tmp_path, "period (ms),x", 33.4 + X / 50, X, channel="x")
