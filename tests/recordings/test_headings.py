"""Comments and empty rows between a table's rows."""

import numpy as np
import pytest

from ballpass.codegen.errors import InputError
from ballpass.trainer.recordings import ReadOptions, inspect_data, read_recording
from ballpass.trainer.recordings.formats import scanner
from support.recording_files import table_text, vibration, write

COUNT = np.arange(1500)
X, SMOOTH = vibration(1500), np.sin(COUNT / 9).round(4)
STARTS = (400, 1100)


def saved(tmp_path, comments, *columns, header="", starts=STARTS):
    blocks = zip(*(np.split(column, starts) for column in columns), strict=True)
    texts = [f"{comment}\n{table_text('', *block)}" for comment, block in zip(comments, blocks, strict=True)]
    return write(tmp_path, "run.csv", f"{header}\n{''.join(texts)}# end\n")


@pytest.mark.parametrize(
    ("comments", "second"),
    [
        (("# x", "# y", "# z"), "y"),
        (("", "# sensor 2", "# sensor 3"), "sensor 2"),
        ([f"# node {n}, 2024-03-01 10:0{n}:00" for n in (1, 2, 3)], "node 2"),
        (("# temperature", "# vibration", "# sound"), "vibration"),
        (("// Drive end", "// Fan end", "// Base"), "Fan end"),
        (("; --- Lager A ---", "; --- Lager B ---", "; --- Lager C ---"), "Lager B"),
        (("% label: normal", "% label: outer", "% label: inner"), "outer"),
        ([f"# done\n\n# Point: {place}\n# fs: 100" for place in ("pump", "motor", "fan")], "motor"),
    ],
)
@pytest.mark.parametrize("is_timed", [False, True])
def test_blocks_under_their_own_headings_are_read_apart(tmp_path, monkeypatch, comments, second, is_timed):
    monkeypatch.setattr(scanner, "_BLOCK_CHARACTERS", 3000)
    times = np.concatenate([np.arange(length) / 100 for length in (400, 700, 400)])
    path = saved(tmp_path, comments, *[times] * is_timed, X, header="time (s),a" * is_timed)
    assert [one.samples for one in inspect_data(path).channels] == [400, 700, 400]
    with pytest.raises(InputError, match=r"all rows/.*--channel"):
        read_recording(path, ReadOptions(100))
    recording = read_recording(path, ReadOptions(100, second))
    np.testing.assert_array_equal(recording.samples, X[400:1100].astype(np.float32))
    assert read_recording(path, ReadOptions(None if is_timed else 100, "all rows")).gaps == STARTS


def test_a_sensor_that_returns_has_a_gap(tmp_path):
    recording = read_recording(saved(tmp_path, ("# DE", "# FE", "# DE"), X), ReadOptions(100, "DE"))
    assert (len(recording.samples), recording.gaps) == (800, (400,))


@pytest.mark.parametrize("width", [1, 30])
def test_headings_part_runs_of_samples_too(tmp_path, width):
    path = saved(tmp_path, ("# S1", "# S2"), *X.reshape(-1, width).T, starts=[600 // width])
    recording = read_recording(path, ReadOptions(100, "S2/y", interleaved=3))
    np.testing.assert_array_equal(recording.samples, X[601::3].astype(np.float32))


@pytest.mark.parametrize(
    "comments",
    [
        ("; capture 1", "; capture 2", "; capture 3"),
        ("# -----",) * 3,
        ("% 2024-03-01 10:00:00", "% 2024-03-01 10:05:00", "% 2024-03-01 10:10:00"),
        ("", "# FIFO overflow, 37 samples lost", "# neu gestartet"),
    ],
)
def test_comments_between_captures_are_gaps(tmp_path, comments):
    assert read_recording(saved(tmp_path, comments, X), ReadOptions(100)).gaps == STARTS


@pytest.mark.parametrize(
    ("comments", "columns"),
    [
        (("# sensor: A", "# battery low", "# sensor: ok"), (X,)),
        (("# temp 23", "# temp 24", "# marker"), (X,)),
        (("", "", ""), (X,)),
        (("# block 1", "# block 2", "# block 3"), (SMOOTH,)),
        (("# logger 7", "# valve opened", "# paused"), (COUNT / 1000, X)),
        (("# fs: 1000", "# stall, dt=35 ms", "# fs: 1000"), (COUNT / 1000, X)),
    ],
)
def test_remarks_part_nothing(tmp_path, comments, columns):
    channels = inspect_data(saved(tmp_path, comments, *columns)).channels
    assert [(one.samples, one.gaps) for one in channels] == [(1500, 0)]


@pytest.mark.parametrize("form", ["# alive", "# {} s"])
def test_a_heartbeat_parts_nothing(tmp_path, form):
    path = saved(tmp_path, ["# my logger", *map(form.format, range(14))], X, starts=15)
    assert read_recording(path, ReadOptions(100)).gaps == ()


def test_a_spreadsheets_empty_rows_are_no_comments(tmp_path):
    rows = table_text("", X, SMOOTH, separator=";")
    path = write(tmp_path, "run.csv", f"x;y\n{rows};\n;;\n{rows}")
    assert read_recording(path, ReadOptions(100, "x")).gaps == ()


def test_empty_rows_are_gaps_where_the_signal_jumps(tmp_path):
    signal = np.sin((COUNT + 14 * np.searchsorted(STARTS, COUNT, side="right")) / 9).round(4)
    assert read_recording(saved(tmp_path, ("", "", ""), signal), ReadOptions(100)).gaps == STARTS


@pytest.mark.parametrize(
    ("comments", "said"),
    [
        (("# fs: 100", "# fs: 100", "# fs: 200"), "line 2 gives 100 Hz, but line 1104 gives 200 Hz"),
        (("# x,y", "# x,y", "# y,x"), "line 1,104 names the columns anew"),
        (("x,y", "x,y", "x,y"), "line 403.* put # before it"),
    ],
)
def test_blocks_that_are_described_anew_are_not_joined(tmp_path, comments, said):
    with pytest.raises(InputError, match=said):
        inspect_data(saved(tmp_path, comments, X, SMOOTH))


def test_the_first_blocks_unit_is_not_given_to_the_others(tmp_path):
    path = saved(tmp_path, ("# unit: g", "# unit: mg", "# unit: V"), X)
    assert [one.unit for one in inspect_data(path).channels] == [None] * 3
