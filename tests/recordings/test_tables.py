import re

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ballpass.codegen.errors import InputError
from ballpass.trainer.recordings import ReadOptions, inspect_data, read_recording
from ballpass.trainer.recordings.formats import scanner
from support.recording_files import table_text, vibration, write, write_workbook

X, Y = vibration(seed=1), vibration(seed=2)
TIMES = np.arange(200) / 1000
PLAIN = table_text("time (s),x (g),y (g)", TIMES, X, Y)
BODY = PLAIN.partition("\n")[2]

SAME_TABLE = {
    "tabs": PLAIN.replace(",", "\t"),
    "bars": PLAIN.replace(",", "|"),
    "aligned with spaces": "  " + PLAIN.replace(",", "    ").replace("\n", "\n  "),
    "decimal comma": PLAIN.replace(",", ";").replace(".", ","),
    "quoted decimal comma": re.sub(r"[^,\n]+", lambda cell: f'"{cell[0].replace(".", ",")}"', PLAIN),
    "byte-order mark": "\ufeff" + PLAIN,
    "UTF-16": PLAIN.encode("utf-16"),
    "Windows code page": ("Lüfter\n" + PLAIN).encode("cp1252"),
    "Windows line ends": PLAIN.replace("\n", "\r\n"),
    "old Mac line ends": PLAIN.replace("\n", "\r"),
    "no last line end": PLAIN.rstrip(),
    "title": "Pump 3, run 12\n\n" + PLAIN,
    "notes": "File,run1.csv\nChannels,2\nSample rate,1000\n\n" + PLAIN,
    "group names": "Clock,Motor,Motor\n" + PLAIN,
    "units row": "time,x,y\ns,g,g\n" + BODY,
    "bracketed units row": "Report\ntime,x,y\n[s],[g],[g]\n\n" + BODY,
    "empty rows": PLAIN.replace("\n0.05,", "\n\n  \n,,\n0.05,") + "\n,,\n",
    "an empty row after each": PLAIN.replace("\n", "\r\r\n"),
    "comment": PLAIN.replace("\n0.05,", "\n# paused\n0.05,"),
    "case and spacing": " TIME  (S) , X [G] ,Y(g)\n" + BODY.replace(",", " , "),
    "units in names": "time_s,x_g,y_g\n" + BODY,
    "numpy's header": "# " + PLAIN,
    "quoted comment mark": '"#time","x (g)","y (g)"\n' + BODY,
    "separator at the end": PLAIN.replace("\n", ",\n"),
    "pandas index": table_text(",time (s),x (g),y (g)", range(200), TIMES, X, Y),
    "time last": table_text("x (g),y (g),time (s)", X, Y, TIMES),
    "line breaks in headings": '"time\n(s)","x\n(g)","y\n(g)"\n' + BODY,
    "a line break in a remark": table_text(
        "time (s),note,x (g),y (g)", TIMES, ['"new\nbelt"'] + [""] * 199, X, Y
    ),
    "remarks": table_text("time (s),remark,x (g),y (g)", TIMES, ['"ok, fine"'] * 200, X, Y),
    "typographic minus": PLAIN.replace("-", "\u2212"),
}


@pytest.mark.parametrize("name", SAME_TABLE)
def test_a_table_reads_the_same_however_it_is_saved(tmp_path, name):
    path = write(tmp_path, "run.csv", SAME_TABLE[name])
    recording = read_recording(path, ReadOptions(channel="x"))
    np.testing.assert_array_equal(recording.samples, X.astype(np.float32))
    assert (recording.rate, recording.unit, recording.gaps) == (1000, "g", ())
    assert len(inspect_data(path).channels) == 2


@pytest.mark.parametrize(
    "content",
    [
        table_text("", X),
        table_text("", X).replace(".", ","),
        table_text("acceleration x", X).replace(".", ","),
        table_text("sample,x", range(1, 201), X),
        table_text("", range(200), X),
        table_text(",0", range(200), X),
        table_text("x,label", X, [1] * 200),
        table_text("age,part,x", [f"{n} ms" for n in range(200)], ["fan"] * 200, X),
        table_text("id,x", [7] * 200, X),
        table_text("", [f"10:00:01.250 -> {value}" for value in X]),
        table_text("X,CH1,Start,\nSequence,,-0.012", range(200), X),
        table_text("Title\tpump\nLegend\tx\nVolts/Unit\t1\nData", range(200), X, separator="\t"),
    ],
)
def test_the_only_channel_needs_no_name_and_an_index_gives_no_rate(tmp_path, content):
    path = write(tmp_path, "run.csv", content)
    np.testing.assert_array_equal(read_recording(path, ReadOptions(500)).samples, X.astype(np.float32))
    with pytest.raises(InputError, match="--rate"):
        read_recording(path)


@pytest.mark.parametrize(
    ("line", "channel"),
    [
        ("({}, {})", "1"),
        ("[{},{}]", "1"),
        ("x:{}\ty:{}", "x"),
        ("Accel X: {}, Accel Y: {}", "x"),
        ("10:00:01.250 -> ax={} ay={} ", "x"),
    ],
)
def test_rows_as_firmware_prints_them(tmp_path, line, channel):
    lines = ["Sensor found", *map(line.format, X, Y)]
    path = write(tmp_path, "run.txt", "\n".join(lines))
    recording = read_recording(path, ReadOptions(500, channel=channel))
    np.testing.assert_array_equal(recording.samples, X.astype(np.float32))
    assert len(inspect_data(path).channels) == 2
    lines[150] = line.format("ovf", 0)
    with pytest.raises(InputError, match="line 151"):
        read_recording(write(tmp_path, "bad.txt", "\n".join(lines)), ReadOptions(500, channel=channel))


@pytest.mark.parametrize("line", ["I (12) accel: {}, {}", "$ACC,{},{}*7F"])
def test_samples_that_are_joined_to_text_are_not_dropped(tmp_path, line):
    with pytest.raises(InputError, match="text joined to its numbers"):
        read_recording(write(tmp_path, "run.csv", "\n".join(map(line.format, X, Y))), ReadOptions(500))


@pytest.mark.parametrize("bits", [12, 14, 16, 24])
def test_signed_counts_that_were_saved_as_unsigned_get_their_sign(tmp_path, bits):
    counts = np.rint((X - X.mean()) / np.ptp(X) * 900).astype(int)
    path = write(tmp_path, "run.csv", table_text("x", counts % 2**bits))
    np.testing.assert_array_equal(read_recording(path, ReadOptions(500)).samples, counts)


@pytest.mark.parametrize(
    "counts",
    [
        np.where(np.arange(200) % 20, np.arange(200) * 7 % 90, 65535),  # an error value
        np.rint(2048 + 2000 * np.sin(np.arange(200))),
        np.where(np.arange(200) < 100, 10, 4000) + np.arange(200) * 7 % 50,
    ],
)
def test_unsigned_counts_stay_as_they_are(tmp_path, counts):
    path = write(tmp_path, "run.csv", table_text("x", counts.astype(int)))
    np.testing.assert_array_equal(read_recording(path, ReadOptions(500)).samples, counts)


@pytest.mark.parametrize("heading", ["z (0.01 g)", "z [10 mg]", "z (1/256 g)", "z (0.1 m/s2)", "z x100 g"])
def test_a_scaled_unit_is_not_taken_for_the_unit(tmp_path, heading):
    recording = read_recording(write(tmp_path, "run.csv", table_text(heading, X)), ReadOptions(500))
    assert recording.unit is None


def test_decimal_commas_between_commas_are_refused(tmp_path):
    text = "x,y\n" + "".join(f"{x:.4f},{y:.4f}\n".replace(".", ",") for x, y in zip(X / 9, Y, strict=True))
    with pytest.raises(InputError, match="both decimals and cells"):
        read_recording(write(tmp_path, "run.csv", text), ReadOptions(500, channel="1"))


@pytest.mark.parametrize(("start", "rate"), [(45000.5, 100), (45000.5, 3200), (739000.4, 800), (0.4, 800)])
def test_a_spreadsheets_dates_as_numbers_are_days(tmp_path, start, rate):
    days = [f"{start + second / 86400:.10f}" for second in np.arange(2000) / rate]
    recording = read_recording(write(tmp_path, "run.csv", table_text("Time,x", days, np.resize(X, 2000))))
    assert (recording.rate, recording.gaps) == (pytest.approx(rate, rel=0.001), ())


@pytest.mark.parametrize(
    "note", ["# Sample rate: 12.8 kHz", "fs=12800", "Sampling Frequency (Hz),12800", "dt: 78.125 us"]
)
def test_a_rate_above_the_table_is_used(tmp_path, note):
    recording = read_recording(write(tmp_path, "run.txt", f"{note}\n{table_text('', X)}"))
    assert (recording.rate, recording.origins["rate"], len(recording.samples)) == (12800, "line 1", 200)


@pytest.mark.parametrize("notes", ["# Unit: mg", "Units,mg,\nRate,1000", "unit = s\nunit = mg"])
def test_a_unit_above_the_table_is_used(tmp_path, notes):
    rows = "".join(f"{index / 1000},{value:.4f}\n" for index, value in enumerate(X))
    recording = read_recording(write(tmp_path, "run.csv", f"{notes}\nt,value\n{rows}"))
    assert (recording.rate, recording.unit) == (1000, "g")
    assert recording.samples == pytest.approx(X / 1000, abs=1e-6)


def test_two_columns_of_counts_are_not_one_with_a_decimal_comma(tmp_path):
    counts = np.abs(X * 500).astype(int)
    assert len(inspect_data(write(tmp_path, "run.csv", table_text("", counts, counts[::-1]))).channels) == 2


def test_several_channels_are_listed_and_time_is_not_among_them(tmp_path):
    path = write(tmp_path, "run.csv", PLAIN)
    with pytest.raises(InputError, match=r"2 channels: 'x', 'y'.*--channel"):
        read_recording(path)
    with pytest.raises(InputError, match="no channel 'time'"):
        read_recording(path, ReadOptions(channel="time"))
    assert read_recording(path, ReadOptions(channel="2")).channel == "y"
    assert read_recording(path, ReadOptions(channel="Y (g)")).channel == "y"


@pytest.mark.parametrize("header", ["ax,az", "Ax,Az", "accel_x,accel_z", "ACCX,ACCZ", "hz,zaxis", "x1,z1"])
def test_an_axis_finds_the_only_column_that_fits(tmp_path, header):
    path = write(tmp_path, "run.csv", table_text(header, X, Y))
    assert read_recording(path, ReadOptions(100, "z")).channel == header.split(",")[1]
    with pytest.raises(InputError, match="could be 'az', 'gyro_z'"):
        read_recording(write(tmp_path, "imu.csv", table_text("az,gyro_z", X, Y)), ReadOptions(100, "z"))


@pytest.mark.parametrize("line", [2, 3, 9, 120, 201])
@pytest.mark.parametrize("cell", ["oops", "NaN", "inf", "", "1.2.3", "#DIV/0!", "#N/A"])
def test_a_bad_cell_is_refused_with_its_place(tmp_path, ballpass, line, cell):
    cells = list(X)
    cells[line - 2] = cell
    outcome = ballpass("inspect", write(tmp_path, "run.csv", table_text("time (s),x,y", TIMES, cells, Y)))
    assert outcome.status == 2
    assert f"run.csv: line {line}, column 2 (x)" in outcome.err
    assert cell in outcome.err


@pytest.mark.parametrize("header", ["", "x"])
@pytest.mark.parametrize("place", [1, 4, 150])
def test_text_in_a_single_column_is_not_taken_for_its_header(tmp_path, header, place):
    path = write(tmp_path, "run.csv", table_text(header, [*X[:place], "oops", *X[place:]]))
    with pytest.raises(InputError, match=f"line {place + 1 + bool(header)}, .*oops"):
        inspect_data(path)


@pytest.mark.parametrize(
    ("content", "said"),
    [
        ("", "empty"),
        ("\n \n", "no rows of numbers"),
        ("time,x\n", "no rows of numbers"),
        (table_text(",time,x", range(200), TIMES, [""] * 200), "no usable recording"),
        (table_text(",x", range(200), [f"{value} g" for value in X]), "line 2, column 2"),
        (PLAIN + "0.2,0.5", "line 202, column 3 .* cut off"),
        (PLAIN.replace("\n0.05,", "\n0.05,1,"), "line 52 has more than"),
        (PLAIN.replace("\n0.05,", '\n0.05,"'), "line 52 has a quotation mark"),
        (PLAIN.replace("\n0.05,", '\n",').replace("\n0.051,", '\n",'), "line 52"),
        ("x\ty\n" + "999\t1,004\n" * 20, "decimals or thousands"),
        (table_text("Frequency (Hz),Amplitude", TIMES * 500, X), "spectrum"),
        ((",".join(map(str, vibration(3000))) + "\n") * 2, "--interleaved"),
        (table_text("x,y", [*X[:60], *["err"] * 140], Y), "line 62, column 1"),
    ],
)
def test_a_broken_table_is_refused(tmp_path, content, said):
    with pytest.raises(InputError, match=f"run.csv: .*{said}"):
        read_recording(write(tmp_path, "run.csv", content), ReadOptions(channel="1"))


def test_blocks_join_without_loss_and_keep_count_of_lines(tmp_path, monkeypatch):
    monkeypatch.setattr(scanner, "_BLOCK_CHARACTERS", 333)
    times = TIMES + (TIMES >= 0.1)
    recording = read_recording(write(tmp_path, "run.csv", table_text("time (s),x", times, X)))
    np.testing.assert_array_equal(recording.samples, X.astype(np.float32))
    assert (recording.rate, recording.gaps) == (1000, (100,))
    with pytest.raises(InputError, match="line 153, "):
        inspect_data(write(tmp_path, "bad.csv", PLAIN.replace("\n0.15,", "\n\nx,")))


def test_a_workbook_reads_like_its_table(tmp_path):
    rows = [["Pump 3"], [], ["time", "x"], ["ms", "mg"], *zip(range(200), X * 1000, strict=True)]
    recording = read_recording(write_workbook(tmp_path / "run.xlsx", Notes=[["operator", 7]], Data=rows))
    np.testing.assert_allclose(recording.samples, X, rtol=1e-6)
    assert (recording.rate, recording.unit, recording.channel) == (1000, "g", "x")
    rows[50] = (46, "oops")
    with pytest.raises(InputError, match="sheet 'Data', row 51, column 2"):
        read_recording(write_workbook(tmp_path / "bad.xlsx", Data=rows))


def test_each_sheet_keeps_its_own_clock(tmp_path):
    slow, fast = ([["time (s)", "x"], *zip(TIMES * step, X, strict=True)] for step in (2, 1))
    path = write_workbook(tmp_path / "run.xlsx", Slow=slow, Fast=fast)
    assert [read_recording(path, ReadOptions(channel=name)).rate for name in ("slow", "Fast/x")] == [
        500,
        1000,
    ]


@settings(max_examples=150)
@given(st.text('0123456789.,;\t -"e:#xt\n\n\n', max_size=120))
def test_any_text_is_read_or_refused_with_a_cause(tmp_path_factory, content):
    path = write(tmp_path_factory.getbasetemp(), "any.csv", content)
    try:
        assert all(np.isfinite(channel.mean) for channel in inspect_data(path).channels)
    except InputError as error:
        assert "is damaged or cut off" not in str(error)
