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


@pytest.mark.parametrize("above", ["; Headers, a, b", "# Axes: x,y,temp", "# a,b,c,d", "time acc x acc y"])
def test_names_that_do_not_fit_the_columns_are_not_used(tmp_path, above):
    rows = table_text("", TIMES, X, Y, separator="," if "," in above else " ")
    channels = inspect_data(write(tmp_path, "run.csv", f"{above}\n{rows}")).channels
    assert [one.name for one in channels] == ["ch1", "ch2"]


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
