import numpy as np
import pytest

from ballpass.codegen.errors import InputError
from ballpass.trainer.recordings import ReadOptions, inspect_data, read_recording
from support.recording_files import table_text, vibration, write

X, Y = vibration(seed=1), vibration(seed=2)
TIMES = np.arange(200) / 1000
# What is above the table, and what is below it. "~" is the comment's mark, and "," the table's separator.
NAMED = [
    ("~time,Ax,Ay", ""),
    ("~ Title, my logger\n~Gain, 2, high\n~Headers, time,Ax,Ay", "~ 5 logging ended"),
    ("~ Columns: time,Ax,Ay\n~ started by hand\n~ at,2,3", '~ 2" pipe\n\n~ rows,200,0'),
    ("~Spalten,time,Ax,Ay", ""),
    ("~ logger 7\ntime,Ax,Ay\n~ pump,left,cold", "~"),
    ("~ pump,left,cold\ntime,Ax,Ay", "~ end,of,file"),
    ("~ time,Ax,Ay\n~ s,g,g", ""),
    ("~ fields = time Ax Ay", ""),
    ("~ logger 7", "~ Columns: time,Ax,Ay"),
    ("~ Ax,Ay\n~ -----", ""),
    ("Headers,time,Ax,Ay", ""),
]


@pytest.mark.parametrize(("above", "below"), NAMED)
@pytest.mark.parametrize(
    ("mark", "separator"), [(";", ","), (";", ";"), ("#", " "), ("%", "\t"), ("//", ",")]
)
def test_names_in_comments_land_on_their_columns(tmp_path, above, below, mark, separator):
    text = f"{above}\n{table_text('', TIMES, X, Y)}{below}".replace(",", separator).replace("~", mark)
    channels = inspect_data(write(tmp_path, "run.csv", text)).channels
    assert [(one.name, one.samples, one.sample_rate_hz) for one in channels] == [
        ("Ax", 200, 1000),
        ("Ay", 200, 1000),
    ]
    assert [one.mean for one in channels] == pytest.approx([X.mean(), Y.mean()])


@pytest.mark.parametrize(
    "above", ["; Headers, a, b", "# Axes: x,y,temp", "# a,b,c,d", "time acc x acc y", "# recorded by Kim"]
)
def test_names_that_do_not_fit_the_columns_are_not_used(tmp_path, above):
    rows = table_text("", TIMES, X, Y, separator="," if "," in above else " ")
    channels = inspect_data(write(tmp_path, "run.csv", f"{above}\n{rows}")).channels
    assert [one.name for one in channels] == ["ch1", "ch2"]


@pytest.mark.parametrize("above", ["time,x,y", "# columns: time, ax, ay", "t (s),x,y"])
def test_a_named_time_that_the_rows_lack_shifts_no_name(tmp_path, above):
    path = write(tmp_path, "run.csv", f"{above}\n{table_text('', X, Y)}")
    channels = inspect_data(path, ReadOptions(rate=1000)).channels
    assert [(one.name, one.mean) for one in channels] == [
        ("ch1", pytest.approx(X.mean())),
        ("ch2", pytest.approx(Y.mean())),
    ]


@pytest.mark.parametrize(
    "note",
    [";SampleRate, 1.6,kHz", "// rate=1600Hz", "% ADXL345 sampled at 1600 Hz", "# FS: 16 g, ODR: 1600"],
)
@pytest.mark.parametrize("form", ["{note}\n{rows}", "{rows}{note}\n"])
def test_a_rate_in_a_comment_is_used(tmp_path, note, form):
    text = form.format(note=note, rows=table_text("", vibration(12000)))
    recording = read_recording(write(tmp_path, "run.csv", text))
    assert (recording.rate, len(recording.samples), recording.channel) == (1600, 12000, "ch1")


@pytest.mark.parametrize(("step", "rate"), [("0.000020", 51200), ("39 us", 25600), ("0.0003", 3200)])
def test_a_step_with_too_few_digits_only_confirms_a_rate(tmp_path, step, rate):
    path = write(tmp_path, "run.csv", f"# dt: {step}\n{table_text('', X)}")
    with pytest.raises(InputError, match=r"is rounded.*--rate"):
        read_recording(path)
    assert read_recording(path, ReadOptions(rate)).rate == rate


@pytest.mark.parametrize("separator", [",", " "])
@pytest.mark.parametrize(
    "above",
    [
        "# time,Ax,Ay\n# Orientation: y,x",
        "# time,Ax,Ay\n# Time zone,UTC,winter",
        "// Data format: time, Ax, Ay",
        "% [time Ax Ay]",
        '# columns = ["time", "Ax", "Ay"]',
        "# <time>,<Ax>,<Ay>",
        "# Column 1: time (s)\n# Column 2: Ax\n# Column 3: Ay",
    ],
)
def test_the_likeliest_comment_names_the_columns(tmp_path, above, separator):
    rows = table_text("", TIMES, X, Y, separator=separator)
    channels = inspect_data(write(tmp_path, "run.csv", f"{above}\n{rows}")).channels
    assert [(one.name, one.sample_rate_hz) for one in channels] == [("Ax", 1000), ("Ay", 1000)]


@pytest.mark.parametrize(
    "above", ["# Units: s, mg, mg\n# Columns: t, x, y", "# Acceleration unit: mg\nt,x,y"]
)
def test_a_comment_states_the_unit(tmp_path, above):
    path = write(tmp_path, "run.csv", f"{above}\n{table_text('', TIMES, X, Y)}")
    assert [one.unit for one in inspect_data(path).channels] == ["mg", "mg"]


@pytest.mark.parametrize("below", [";200;samples", ";0.2,1,2", "; 2024-03-01 10:00:00; stop", '"; end",""'])
def test_a_semicolon_that_separates_nothing_starts_a_comment(tmp_path, below):
    path = write(tmp_path, "run.csv", table_text("t,x,y", TIMES, X, Y) + below)
    assert [one.samples for one in inspect_data(path).channels] == [200, 200]


@pytest.mark.parametrize(
    ("note", "rate"),
    [
        ("Sample rate: 1.6 kS/s", 1600),
        ("Sample rate: 1.6k", 1600),
        ("Sample rate is 1 600 Hz", 1600),
        ("Rate: 1600 samples/s", 1600),
        ("Sample interval: 625 microseconds", 1600),
        ("Sample interval: 0.625 msec", 1600),
        ("Accel ODR: 1600 Hz, Gyro ODR: 200 Hz", 1600),
        ("FS: 16, ODR: 1600", 1600),
        ("fs=1600 n=200", 1600),
        ("Sample interval: 10", None),
        ("Sample rate: 0x0F", None),
        ("dt: 2024-03-01", None),
    ],
)
def test_a_stated_rate_is_read_with_its_unit_or_not_at_all(tmp_path, note, rate):
    assert inspect_data(write(tmp_path, "run.csv", f"# {note}\n{table_text('x', X)}")).sample_rate_hz == rate
