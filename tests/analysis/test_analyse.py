"""What `analyse` says, and that a device would say the same."""

import shlex

import numpy as np
import pytest

import ballpass as package
from ballpass.codegen.errors import InputError
from ballpass.trainer import ReadOptions, find_bearing
from ballpass.trainer.recordings import write_manifest
from ballpass.trainer.recordings.datasets.dates import hours_from_dates
from ballpass.trainer.recordings.signals.channels import accelerometer_channels
from ballpass.trainer.simulator import simulate
from support.monitors import tone

RATE, RPM = 12000, 1770
READING = ("--rate", RATE, "--rpm", "1700:1800")
OUTER_ORDER = find_bearing("6205").outer


def signal(label, seconds=3, seed=0, severity_db=20):
    return simulate(label, find_bearing("6205"), RPM, RATE, seconds, seed, 0, severity_db)


@pytest.fixture(autouse=True)
def outer(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    np.save("outer.npy", signal("outer"))


def test_it_says_what_is_wrong_how_sure_and_how_large(ballpass):
    said = ballpass("analyse", "outer.npy", *READING, "--unit", "g", "--bearing", "6205").out
    assert said.startswith("The outer race of bearing 6205 is damaged.\n")
    for words in ("The evidence is strong", "with a size of", "found from the vibration: 17", "ISO zone"):
        assert words in said
    assert "ballpass train --bearing 6205 --rpm 1700:1800 --rate 12000 --out" in said


@pytest.mark.parametrize(
    ("machine", "seconds", "verdict"),
    [
        (("--bearing", "6205"), 3, "outer"),
        (("--geometry", "9,7.94,39.04,0", "--mains", 50, "--known-order", 7), 0.5, "outer"),
        (("--bearing", "NU 210", "--bearing", "6205"), 0.4, "outer"),
        ((), 3, "abnormal"),
    ],
)
def test_its_commands_make_the_detector_that_gave_its_answer(ballpass, machine, seconds, verdict):
    np.save("cut.npy", signal("outer", seconds))
    found = ballpass("analyse", "cut.npy", *READING, "--unit", "g", *machine, "--json").json
    assert (found["verdict"], found["impact_order"]) == (verdict, pytest.approx(OUTER_ORDER, rel=0.02))
    for command in found["firmware_commands"]:
        assert ballpass(*shlex.split(command)[1:]).status == 0
    predicted = ballpass(
        "predict", "detector.onnx", "cut.npy", *READING, "--unit", "g", *machine, "--json"
    ).json
    for key in ("windows", "evidence", "rpm", "bearing", "impact_g", "velocity_rms_mm_s"):
        assert found[key] == predicted[key]
    assert set(predicted) < set(found)


@pytest.mark.parametrize(
    ("seconds", "severity_db", "bearing", "headline"),
    [
        (1, -3, ("--bearing", "6205"), "The outer race of bearing 6205 may be damaged."),
        (1, -3, (), "There may be repeating impacts"),
        (3, -3, ("--bearing", "6205"), "The outer race of bearing 6205 is damaged."),
        (1, 20, (), "There are repeating impacts"),
    ],
)
def test_faint_lines_in_one_window_get_no_sure_headline(ballpass, seconds, severity_db, bearing, headline):
    np.save("faint.npy", signal("outer", seconds, severity_db=severity_db))
    assert ballpass("analyse", "faint.npy", *READING, *bearing).out.startswith(headline)


@pytest.mark.parametrize(
    ("seconds", "severity_db", "verdict"), [(1, -3, "normal"), (3, -3, "outer"), (1, 20, "outer")]
)
def test_other_axes_outvote_only_one_faint_window(ballpass, seconds, severity_db, verdict):
    healthy = {name: signal("normal", seconds, seed) for seed, name in enumerate("xy")}
    np.savez("axes.npz", **healthy, z=signal("outer", seconds, severity_db=severity_db))
    found = ballpass("analyse", "axes.npz", *READING, "--bearing", "6205", "--json").json
    assert (found["verdict"], found["axes"][2]["verdict"]) == (verdict, "outer")
    assert ("But one window of z shows a faint one" in found["headline"]) == (verdict == "normal")


def test_a_fault_on_one_axis_and_imbalance_on_another_both_show(ballpass):
    rough = signal("normal") + tone(RPM / 60, 9, RATE, 3)
    np.savez("axes.npz", ax=rough, ay=signal("normal", seed=1), az=signal("inner"), gx=signal("outer"))
    command = ("analyse", "axes.npz", *READING, "--unit", "g", "--bearing", "6205", "--json")
    found = ballpass(*command).json
    assert [(axis["channel"], axis["verdict"]) for axis in found["axes"]] == [
        ("ax", "normal"),
        ("ay", "normal"),
        ("az", "inner"),
    ]
    assert (found["verdict"], found["channel"], found["zone"], found["imbalance"]) == (
        "inner",
        "az",
        "D",
        True,
    )
    assert found["velocity_rms_mm_s"] == pytest.approx(9, rel=0.2)
    assert ballpass(*command, "--machine-class", "IV").json["zone"] == "C"
    assert ballpass(*command, "--channel", "y").json["verdict"] == "normal"


@pytest.mark.parametrize(
    ("header", "wanted"),
    [
        ("accX,accY,accZ,gyroX,gyroY,gyroZ,temperature", ["accX", "accY", "accZ"]),
        ("motor (g),pump (m/s2),tach (V),flow", ["motor", "pump"]),
        ("DE,FE,rpm,Load", ["DE", "FE"]),
        ("x,y,z,status", ["x", "y", "z"]),
        ("x (g),y,flow", ["x", "y"]),
        (",".join("abcdefhijk"), []),
    ],
)
def test_other_sensors_are_no_axes(tmp_path, header, wanted):
    table = np.random.default_rng(0).normal(size=(200, header.count(",") + 1))
    np.savetxt("table.csv", table, "%.4f", ",", header=header, comments="")
    assert accelerometer_channels(tmp_path / "table.csv")[0] == wanted


def test_without_a_unit_it_says_so_and_gives_no_level(ballpass):
    found = ballpass("analyse", "outer.npy", *READING, "--json").json
    assert [found[key] for key in ("velocity_rms_mm_s", "impact_g", "zone")] == [None] * 3
    assert "unit is unknown" in found["summary"][-1]


def test_predict_prints_levels_only_in_a_known_unit(ballpass):
    ballpass("train", "--bearing", "6205", *READING, "--out", "m.onnx")
    np.save("tone.npy", 1 + tone(40, 5, RATE))
    assert "mm/s" not in ballpass("predict", "m.onnx", "tone.npy", *READING).out
    command = ("predict", "m.onnx", "tone.npy", *READING, "--unit", "g")
    assert "mm/s RMS, from 10 to 1000 Hz" in ballpass(*command).out
    found = ballpass(*command, "--json").json
    assert found["velocity_rms_mm_s"] == pytest.approx(5, rel=0.01)
    assert found["acceleration_rms_g"] == pytest.approx(5 * 2 * np.pi * 40 / 9806.65, rel=0.01)


@pytest.mark.parametrize(
    ("samples", "verdict"),
    [(np.zeros(RATE), "sensor_fault"), (np.random.default_rng(0).normal(size=RATE), "unknown")],
)
def test_no_machine_is_not_a_healthy_one(ballpass, samples, verdict):
    np.save("still.npy", samples)
    found = ballpass("analyse", "still.npy", *READING, "--unit", "mg", "--out", "page.html", "--json").json
    assert (found["verdict"], found["zone"]) == (verdict, None)


@pytest.mark.parametrize(
    ("options", "words"),
    [
        (("--rate", RATE), "--rpm 1400:1500"),
        (("--rate", RATE, "--rpm", "29:30"), "hertz"),
        (("--rate", 100 * RATE, "--rpm", RPM), "Record for longer"),
        ((*READING, "--machine-class", "huge"), "medium-rigid"),
        ((*READING, "--axes", "a,a"), "each channel once"),
    ],
)
def test_bad_input_names_its_remedy_and_writes_nothing(ballpass, tmp_path, options, words):
    outcome = ballpass("analyse", "outer.npy", *options, "--out", "page.html")
    assert (outcome.status, words in outcome.err, (tmp_path / "page.html").exists()) == (2, True, False)


def test_a_history_is_put_in_order_and_a_stop_does_not_clear_its_fault(ballpass, tmp_path):
    days = [signal("normal", 1, day) for day in range(3)]
    days += [signal("outer", 1, day, 6 * day) for day in range(3, 7)]
    days += [np.random.default_rng(0).normal(0, 1e-4, RATE), signal("normal", 0.1)]
    for day, samples in enumerate(days):
        np.save(f"{day}.npy", samples)
    rows = [{"file": f"{day}.npy", "hours": 24 * day, "unit": "g"} for day in range(len(days))]
    write_manifest(tmp_path / "manifest.csv", rows[::-1])
    found = ballpass("analyse", "manifest.csv", *READING, "--bearing", "6205", "--json").json
    assert (found["verdict"], found["first_finding"], found["file"]) == ("outer", "3.npy", "6.npy")
    assert found["severity"] != "none"
    assert [row["answer"] for row in found["recordings"]] == ["normal"] * 3 + ["outer"] * 4 + ["unknown"]
    assert found["summary"][0].endswith("far shorter than the others: 8.npy.")


def analysed(ballpass, path, *more):
    return ballpass("analyse", path, *READING, "--unit", "g", "--bearing", "6205", *more, "--json").json


def test_rows_for_one_file_are_its_axes(ballpass, tmp_path):
    np.savez("axes.npz", x=signal("normal"), z=signal("inner"))
    write_manifest(tmp_path / "manifest.csv", [{"file": "axes.npz", "channel": name} for name in "zx"])
    found = analysed(ballpass, "manifest.csv")
    assert (found["verdict"], len(found["axes"]), "recordings" in found) == ("inner", 2, False)


def test_an_odd_file_is_named_and_does_not_spoil_a_history(ballpass, tmp_path):
    (folder := tmp_path / "days").mkdir()
    np.savez(folder / "1.npz", x=signal("normal", 1), fs=RATE)
    np.savez(folder / "2.npz", x=signal("normal")[::15], z=signal("normal")[::15], fs=RATE / 15)
    (folder / "3.npz").write_text("cut off")
    for day, seconds in ((4, 3), (5, 3), (6, 1)):
        np.savez(folder / f"{day}.npz", x=signal("normal", seconds), z=signal("outer", seconds), fs=RATE)
    found = analysed(ballpass, folder)
    assert (found["verdict"], found["file"], found["channel"]) == ("outer", "6.npz", "z")
    said = " ".join(found["summary"])
    assert all(words in said for words in ("last one: 1.npz", "the others': 2.npz", "3.npz:"))


@pytest.mark.parametrize(
    "names",
    [
        ("28-01-2026", "15-02-2026", "03-03-2026"),
        ("b 12.31.2025", "a 1.2.2026", "c 1.20.2026"),
        ("z 2026-03-01 11-00 am", "y 2026-03-01 01-00 pm", "x 2026-03-02 00-00"),
    ],
)
def test_dates_give_a_history_its_order(ballpass, tmp_path, names):
    (tmp_path / "days").mkdir()
    for name, label in zip(names, ("normal", "normal", "outer"), strict=True):
        np.save(f"days/{name}.npy", signal(label, 1))
    found = analysed(ballpass, "days")
    assert [row["file"] for row in found["recordings"]] == [f"{name}.npy" for name in names]


def test_dates_that_could_be_read_two_ways_get_a_question():
    with pytest.raises(InputError, match="Write the year first"):
        hours_from_dates(["01-02-2026", "02-01-2026"])


def test_the_headline_says_what_the_verdict_leaves_out(ballpass):
    square = 16.0 * np.sign(tone(RPM / 60, 9, RATE, 3))
    np.savez("railed.npz", x=signal("normal"), y=square)
    found = analysed(ballpass, "railed.npz")
    assert (found["imbalance"], "Check the sensor on y" in found["headline"]) == (False, True)
    np.save("late.npy", np.r_[signal("normal", 7), signal("outer", 2.2)])
    assert "a part of the recording shows one" in analysed(ballpass, "late.npy")["headline"]
    np.savez("two.npz", x=signal("outer"), y=signal("inner"))
    assert {"inner", "outer"} <= set(analysed(ballpass, "two.npz")["headline"].split())


def test_the_command_for_a_slow_shaft_states_its_unit(ballpass):
    np.save("slow.npy", np.random.default_rng(0).normal(size=12000))
    found = ballpass("analyse", "slow.npy", "--rate", 1000, "--rpm", "60rpm", "--json").json
    assert ballpass(*shlex.split(found["firmware_commands"][0])[1:]).status == 0


def test_python_gives_the_commands_answer(ballpass):
    analysis = package.analyse("outer.npy", ReadOptions(RATE, rpm=(1700, 1800)))
    assert analysis.sentences == ballpass("analyse", "outer.npy", *READING, "--json").json["summary"]


def test_real_machines(ballpass, shared):
    turbine = ballpass("analyse", shared / "data/turbine", "--orders", "6.72,9.46,5.74,0.42", "--json").json
    assert (turbine["verdict"], turbine["severity"]) == ("inner", "watch")
    weighted, reading = shared / "data/adi/1800_GoB_GS_HImL_WA_00lb.npz", ("--sensitivity", "20 mV/g")
    adi = ballpass("analyse", weighted, *reading, "--rate", 20000, "--rpm", "1500:2100", "--json").json
    assert (adi["verdict"], adi["imbalance"], adi["rpm"]) == ("normal", True, pytest.approx(1800, rel=0.02))
