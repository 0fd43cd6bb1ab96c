"""Notes that do not fix the rate, and rows and columns of numbers that are no vibration."""

import numpy as np
import pytest

from ballpass.codegen.errors import InputError
from ballpass.trainer.recordings import ReadOptions, inspect_data, read_dataset, read_recording
from support.recording_files import table_text, vibration, write

X, Y = vibration(300, seed=1), vibration(300, seed=2)


def read(tmp_path, text, **options):
    return read_recording(write(tmp_path, "run.csv", text), ReadOptions(**options))


@pytest.mark.parametrize(
    ("note", "said", "rate"),
    [
        ("Delta t 0.0004", "is rounded", 2560),
        ("Sampling period (ms),0.2", "is rounded", 5120),
        ("# dt = 1e-4 s", "is rounded", 12000),
        ("dt: 0.001", "is rounded", 1024),
        ("dt: 0.001 s", "is rounded", 1000),
        ("Sample interval: 10 ms", "is rounded", 104),
        ("Sample interval: 2.5 ms", "is rounded", 400),
        ("Sample rate: 1.000 Hz", "decimals or thousands", 1000),
        ("# fs=25.600", "decimals or thousands", 25600),
        ("# fs=12.500", "decimals or thousands", 12.5),
        ("# Sample rate: 25600 Hz\n# Decimation factor: 4", "before or after", 6400),
        ("# ODR 3200 Hz, downsampled by 10", "before or after", 320),
        ("# dt: 125 us (8x decimated)", "before or after", 1000),
        ("# fs: 25600\n# resampled to 6400 Hz", "before or after", 6400),
        ("# fs: 8 kHz\n# every 4th sample kept", "before or after", 2000),
    ],
)
def test_a_note_that_fits_two_rates_is_asked_about(tmp_path, note, said, rate):
    text = f"{note}\n{table_text('x', X)}"
    with pytest.raises(InputError, match=f"({said}).*--rate"):
        read(tmp_path, text)
    assert read(tmp_path, text, rate=rate).rate == rate
    assert read(tmp_path, f"{note}\n{table_text('time (s),x', np.arange(300) / rate, X)}").rate == rate


@pytest.mark.parametrize(
    ("note", "rate"),
    [
        ("Delta t 0.000400", 2500),
        ("dt: 0.00100 s", 1000),
        ("Sample interval: 2.50 ms", 400),
        ("Sample rate: 1.000 kHz", 1000),
        ("Sample rate: 800.000 Hz", 800),
        ("Sample rate: 1\u202f000 Hz", 1000),
        ("Sample rate: 25'600 Hz", 25600),
        ("fs: 1600, downsampled to 1600 Hz", 1600),
        ("fs: 1600, decimation: 1, decimal places: 4", 1600),
        ("fs: 1600, downsampling: off, decimation filter: sinc3", 1600),
    ],
)
def test_a_plain_note_gives_the_rate(tmp_path, note, rate):
    assert read(tmp_path, f"# {note}\n{table_text('x', X)}").rate == rate


@pytest.mark.parametrize(
    ("note", "step", "rate"),
    [("dt: 0.01 s", 1 / 104, 104), ("Sample interval: 10 ms", 10, 100), ("fs: 100.000 Hz", 1e-5, 100_000)],
)
def test_a_doubtful_note_and_times_with_no_unit_settle_each_other(tmp_path, note, step, rate):
    recording = read(tmp_path, f"# {note}\n{table_text('time,x', np.arange(300) * step, X)}")
    assert (recording.rate, recording.assumed) == (rate, ())


@pytest.mark.parametrize("written", ["100.000", "102.400", "131.072", "500.000"])
def test_a_point_that_may_mark_a_hundred_thousand_is_asked_about_or_stated(tmp_path, written):
    counts, decimals = (f"# fs: {written} Hz\n{table_text('x', x)}" for x in ((1000 * X).astype(int), X))
    with pytest.raises(InputError, match=r"decimals or thousands.*--rate"):
        read(tmp_path, counts)
    recording = read(tmp_path, decimals)
    assert recording.rate == float(written)
    assert "decimals or thousands" in recording.assumed[0]
    for text in (counts, decimals):
        for rate in (float(written), int(written.replace(".", ""))):
            recording = read(tmp_path, text, rate=rate)
            assert (recording.rate, recording.assumed) == (rate, ())


@pytest.mark.parametrize("written", ["100.0", "100.0000", "416.667", "800.000"])
def test_a_point_that_gives_no_recorders_rate_as_thousands_marks_decimals(tmp_path, written):
    recording = read(tmp_path, f"# fs: {written} Hz\n{table_text('x', (1000 * X).astype(int))}")
    assert (recording.rate, recording.assumed) == (float(written), ())


@pytest.mark.parametrize(("given", "rates"), [(800, [100, 800]), (100_000, [100_000, 100_000])])
def test_a_data_sets_rate_overrules_only_a_note_that_it_fits(tmp_path, given, rates):
    write(tmp_path, "a.csv", f"# fs: 100.000 Hz\n{table_text('x', X)}")
    write(tmp_path, "b.csv", table_text("x", Y))
    assert [one.rate for one in read_dataset(tmp_path, ReadOptions(given))] == rates


def test_a_column_of_steps_is_judged_by_its_digits(tmp_path):
    assert read(tmp_path, table_text("dt,x", ["0.000400"] * 300, X)).rate == 2500
    with pytest.raises(InputError, match="is rounded"):
        read(tmp_path, table_text("dt,x", ["0.0004"] * 300, X))


@pytest.mark.parametrize(("header", "step"), [("dt,x", "0.001"), ("dt (ms),x", "1")])
def test_a_column_of_round_steps_is_read_as_exact_and_stated(tmp_path, header, step):
    text = table_text(header, [step] * 300, X)
    recording = read(tmp_path, text)
    assert recording.rate == 1000
    assert "may be rounded" in recording.assumed[0]
    for rate in (1000, 1024):
        recording = read(tmp_path, text, rate=rate)
        assert (recording.rate, recording.assumed) == (rate, ())


def test_a_variable_may_state_the_decimation(tmp_path):
    np.savez(tmp_path / "run.npz", x=X, fs=25600, decimation=4)
    with pytest.raises(InputError, match=r"25600 Hz\. That may be before or after 'decimation = 4'"):
        read_recording(tmp_path / "run.npz")
    assert read_recording(tmp_path / "run.npz", ReadOptions(6400)).rate == 6400


@pytest.mark.parametrize(
    ("first", "footer"),
    [
        (X, "Mean,0.01\nMin,-3\nMax,3"),
        (X, "\nMittelwert,0.01"),
        ([""] * 300, "Std. dev.:,0.97"),
        (["ok"] * 300, "RMS,0.97"),
        (X, f"{X.mean()},{Y.mean()}\n{X.min()},{Y.min()}\n{X.max()},{Y.max()}"),
    ],
)
def test_totals_below_a_table_are_no_samples(tmp_path, first, footer):
    channel = "2" if first is X else "1"
    with pytest.raises(InputError, match="emove th"):
        read(tmp_path, f"{table_text('', first, Y)}{footer}\n", rate=100, channel=channel)


@pytest.mark.parametrize(
    "above",
    [
        "25600,300",
        "1,2",
        "25600",
        "25600,0\n300,0",
        "x,y\n101.3,99.8",
        "1,2\n\n100.2513,99.8127",
    ],
)
def test_settings_above_the_samples_are_passed_over(tmp_path, above):
    text = f"{above}\n{table_text('', *np.char.mod('%.4f', [X, Y]))}"
    for channel, samples in (("1", X), ("2", Y)):
        recording = read(tmp_path, text, rate=100, channel=channel)
        np.testing.assert_array_equal(recording.samples, samples.astype(np.float32))
        assert "are read as settings" in recording.assumed[-1]


@pytest.mark.parametrize("first", ["0,0", "-9999,-9999", "32767,0.1234", "4.1234,3.9876"])
def test_an_odd_first_sample_is_still_a_sample(tmp_path, first):
    found = inspect_data(write(tmp_path, "run.csv", f"x,y\n{first}\n{table_text('', X, Y)}"))
    assert [one.samples for one in found.channels] == [301, 301]
    assert not found.assumed


@pytest.mark.parametrize("name", ["gyro_z", "gZ", "Magnetic field z", "mag z", "z (rad/s)", "Bz (µT)"])
def test_an_axis_does_not_choose_another_kind_of_sensor(tmp_path, name):
    text = table_text(f"acc_x,{name}", X, Y)
    with pytest.raises(InputError, match=r"accelerometer's.*in full|no channel 'z'"):
        read(tmp_path, text, rate=100, channel="z")
    np.testing.assert_array_equal(read(tmp_path, text, rate=100, channel=name).samples, Y.astype(np.float32))


def test_times_that_wander_a_little_at_about_one_tick_are_pointed_out(tmp_path):
    times = np.cumsum(np.random.default_rng(0).normal(1.2, 0.15, 3000)).astype(int)
    recording = read(tmp_path, table_text("time (ms),x", times, vibration(3000)))
    assert recording.rate == pytest.approx(833, rel=0.01)
    assert "uneven pace" in recording.assumed[0]


@pytest.mark.parametrize("rate", [150, 310, 650])
@pytest.mark.parametrize("jitter", [0.4, 0.7])
def test_lost_rows_show_under_a_jittery_clock_in_whole_milliseconds(tmp_path, rate, jitter):
    generator, count = np.random.default_rng(0), np.arange(3000)
    times, samples = ((count + generator.uniform(0, jitter, 3000)) * 1000 / rate).astype(int), vibration(3000)
    recording = read(tmp_path, table_text("time (ms),x", times, samples))
    assert (recording.rate, recording.gaps, recording.assumed) == (pytest.approx(rate, rel=0.005), (), ())
    for kept in (generator.random(3000) > 0.04, count % 25 > 0):
        with pytest.raises(InputError, match="--rate"):
            read(tmp_path, table_text("time (ms),x", times[kept], samples[kept]))
