import csv

import numpy as np
import pytest

from ballpass.codegen.errors import InputError
from ballpass.trainer.recordings import ReadOptions, inspect_data, read_dataset, write_manifest
from support.recording_files import table_text, vibration, write, write_workbook

HEADER = "file,label,rpm,sample_rate_hz,bearing_id,size\n"
ROWS = """runs/a.csv,normal,1797,12000,B1,0
runs/b.csv,inner race,1750.5,12000,B2,0.007
runs/c.csv,inner race,,8000,B2,0.007
"""
PLAIN = HEADER + ROWS
EXPECTED = [
    ("a.csv", "normal", 1797, 12000, "B1", "0"),
    ("b.csv", "inner race", 1750.5, 12000, "B2", "0.007"),
    ("c.csv", "inner race", None, 8000, "B2", "0.007"),
]
SAME_MANIFEST = {
    "plain": PLAIN,
    "tabs": PLAIN.replace(",", "\t"),
    "decimal comma": PLAIN.replace(",", ";").replace(".5", ",5").replace("0.0", "0,0"),
    "byte-order mark": "\ufeff" + PLAIN,
    "UTF-16": PLAIN.encode("utf-16"),
    "Windows": PLAIN.replace("\n", "\r\n").replace("runs/", ".\\Runs\\"),
    "another computer's paths": PLAIN.replace("runs/", "C:\\Users\\lab\\runs\\"),
    "title": "List of files, March\n\n" + PLAIN,
    "units row": HEADER + ",,rpm,Hz,,in\n" + ROWS,
    "kilohertz": PLAIN.replace("sample_rate_hz", "Sample rate (kHz)").replace("000,", ","),
    "units in cells": PLAIN.replace("000,", " kHz,"),
    "empty rows": PLAIN.replace("\n", "\n\n,,,,,\n"),
    "headers in words": " File , LABEL,RPM,Sample Rate Hz,Bearing ID,Size\n" + ROWS,
    "case and spacing": PLAIN.replace("inner race,,8000,B2", " Inner  Race ,,8000,B2 ").replace(
        "normal", "Normal"
    ),
    "exponents": PLAIN.replace("0.007", "7.0E-03"),
}


@pytest.fixture
def folder(tmp_path):
    for seed, name in enumerate("abc"):
        write(tmp_path, f"runs/{name}.csv", table_text("x", vibration(seed=seed)))
    return tmp_path


def described(recordings):
    return [
        (r.path.name, r.label, r.rpm, r.rate, r.columns["bearing_id"], r.columns["size"]) for r in recordings
    ]


@pytest.mark.parametrize("name", SAME_MANIFEST)
def test_a_manifest_reads_the_same_however_it_is_saved(folder, name):
    assert described(read_dataset(write(folder, "list.csv", SAME_MANIFEST[name]))) == EXPECTED


def test_a_folder_may_hold_its_manifest_as_a_workbook(folder):
    write_workbook(folder / "Manifest.xlsx", List=csv.reader(PLAIN.splitlines()))
    assert described(read_dataset(folder)) == EXPECTED


def test_labels_keep_their_accents_in_any_encoding(folder):
    for encoding in ("utf-8", "cp1252"):
        write(folder, "manifest.csv", PLAIN.replace("inner race", "Außenring é 5 µm²"), encoding)
        assert read_dataset(folder)[1].label == "Außenring é 5 µm²"


def test_options_fill_only_what_a_row_leaves_out(folder):
    write(folder, "manifest.csv", PLAIN.replace("8000", "").replace("normal", ""))
    recordings = read_dataset(folder, ReadOptions(rate=500, rpm=900))
    assert [(r.label, r.rate, r.rpm) for r in recordings[::2]] == [
        (None, 12000, 1797),
        ("inner race", 500, 900),
    ]
    assert [r.origins["rate"] for r in recordings[::2]] == ["the manifest", "--rate"]
    assert read_dataset(folder, ReadOptions(rate=500, label="Bearing ID"))[0].label == "B1"


@pytest.mark.parametrize(
    ("content", "options", "said"),
    [
        (PLAIN.replace("b.csv", "gone.csv"), {}, "line 3: there is no file .*gone.csv"),
        (PLAIN.replace("runs/b.csv", ""), {}, "line 3: it names no file"),
        (PLAIN.replace("8000", "fast"), {}, "line 4: sample_rate_hz is 'fast'"),
        (PLAIN.replace("8000", '"8,000"'), {}, "line 4: .*decimals or thousands"),
        (PLAIN.replace("1797", "-5"), {}, "line 2: .*shaft speed"),
        (PLAIN.replace("8000", ""), {}, r"c.csv \(manifest.csv, line 4\): .*--rate"),
        (PLAIN.replace("normal", "normal,new"), {}, "line 2 has more cells"),
        (PLAIN.replace("normal", '"normal'), {}, "line 2 has a quotation mark"),
        (PLAIN[:-12], {}, "line 4 .*cut off"),
        (PLAIN.replace("size", "Label"), {}, "mean the same"),
        (PLAIN, {"label": "kind"}, "no column 'kind'"),
        (PLAIN, {"rate": 500}, "disagree"),
        (HEADER, {}, "no recordings"),
        (ROWS, {}, "no header"),
    ],
)
def test_a_broken_manifest_is_refused_with_its_place(folder, content, options, said):
    write(folder, "manifest.csv", content)
    with pytest.raises(InputError, match=said):
        read_dataset(folder, ReadOptions(**options))


def test_a_manifest_may_not_contradict_its_file(folder):
    write(folder, "runs/a.csv", table_text("time (ms),x", range(200), vibration()))
    with pytest.raises(InputError, match="gives 1000 Hz, but the manifest gives 12000 Hz"):
        read_dataset(write(folder, "manifest.csv", PLAIN))


def test_folders_name_the_classes(tmp_path):
    for name in ("Outer race/run10.csv", "Outer race/run2.csv", "outerrace/x.csv", "Normal/pump/1.csv"):
        write(tmp_path, name, table_text("x", vibration()))
    for name in ("README.txt", "Normal/.DS_Store", "Normal/plot.png", "summary.csv"):
        write(tmp_path, name, "not a recording")
    recordings = read_dataset(tmp_path, ReadOptions(100))
    assert [r.path.name for r in recordings] == ["1.csv", "run2.csv", "run10.csv", "x.csv"]
    assert [r.label for r in recordings] == ["normal"] + ["Outer race"] * 3
    assert [r.label for r in read_dataset(tmp_path / "Outer race", ReadOptions(100))] == [None, None]


def test_a_written_manifest_holds_no_formula_and_reads_back(folder):
    labels = ["=1+1", "@x", "'-1", 'a,"b"']
    write_manifest(folder / "manifest.csv", [{"file": "runs/a.csv", "label": label} for label in labels])
    cells = [row[1] for row in csv.reader((folder / "manifest.csv").read_text().splitlines())]
    assert not any(cell.startswith(("=", "+", "-", "@")) for cell in cells)
    assert [r.label for r in read_dataset(folder, ReadOptions(100))] == labels


def test_inspect_finds_each_planted_flaw_and_no_other(tmp_path, ballpass):
    steps = np.arange(4000)
    signals = {
        name: vibration(4000, seed) for seed, name in enumerate(["fine", "clipped", "stuck", "paused"])
    }
    signals["clipped"] = signals["clipped"].clip(-2, 2)
    signals["stuck"][1000:1500] = 0.25
    signals |= {"dead": np.ones(4000), "copy": (3 * signals["fine"][:3000]).round(2)}
    signals |= {"tone": np.rint(100 * np.sin(steps / 7)), "counts": np.rint(vibration(4000, 9) * 6)}
    for name, samples in signals.items():
        times = steps[: len(samples)] + 50 * (name == "paused") * (steps[: len(samples)] > 99)
        write(tmp_path, f"{name}.csv", table_text("time (ms),x", times, samples))
    found = {(finding.kind, *finding.subjects) for finding in inspect_data(tmp_path).findings}
    assert found == {
        ("clipping", "clipped.csv"),
        ("dead", "stuck.csv"),
        ("dead", "dead.csv"),
        ("gaps", "paused.csv"),
        ("duplicate", "copy.csv", "fine.csv"),
    }
    assert "copy.csv and fine.csv: the same recording twice" in ballpass("inspect", tmp_path).out


def test_an_option_that_every_row_overrules_is_pointed_out(tmp_path, caplog):
    write(tmp_path, "a.csv", table_text("x", vibration(100)))
    write(tmp_path, "manifest.csv", "file,label,rpm,sample_rate_hz\na.csv,normal,1797,12000\n")
    read_dataset(tmp_path, ReadOptions(rpm=1797, unit="g"))
    assert not caplog.text
    assert read_dataset(tmp_path, ReadOptions(rpm=1850))[0].rpm == 1797
    assert "--rpm does not change" in caplog.text


def test_a_plot_shows_every_class_and_says_what_it_leaves_out(tmp_path, ballpass):
    def folder(name, classes, count):
        for label in range(classes):
            for number in range(count):
                write(tmp_path / name, f"c{label}/{number}.csv", table_text("x", vibration(seed=number)))
        return tmp_path / name

    many = inspect_data(folder("many", 10, 2)).excerpts
    assert [summary.label for summary, _ in many] == [f"c{label}" for label in range(10)]
    few = inspect_data(folder("few", 2, 7)).excerpts
    assert [summary.file[-5] for summary, _ in few] == list("02460246")
    result = ballpass("inspect", tmp_path / "few", "--rate", 4000, "--plot", tmp_path / "plot.html")
    assert "shows 8 of 14 recordings, and leaves out 3 of 'c0', 3 of 'c1'" in result.err


def test_files_that_a_folders_manifest_leaves_out_are_named(tmp_path, caplog):
    caplog.set_level("INFO")
    for name in ("listed.csv", "new/added.csv", "README.txt"):
        write(tmp_path, name, table_text("x", vibration()))
    write(tmp_path, "manifest.csv", "file,label,sample_rate_hz\nlisted.csv,normal,100\n")
    assert len(read_dataset(tmp_path)) == 1
    assert caplog.messages[-1].endswith("does not list them: new/added.csv.")
