"""Users' files and labels, through to verified firmware."""

import numpy as np
import pytest
import soundfile
from scipy.io import savemat

from ballpass.codegen import save_model
from ballpass.trainer import TrainSettings, train
from ballpass.trainer.recordings import write_manifest
from support.recording_files import table_text, vibration, write, write_workbook

LABELS = ['*/ "a"??/ %s\\', "=$(error x) #", "Außenring 外圈", "1 int"]
RATE, WINDOW = 4000, 1024


def counts(kind, windows):
    steps = np.arange(windows * WINDOW)
    return np.rint(300 * vibration(len(steps), kind) + 900 * np.sin(steps * (kind + 1) / 3)).astype(np.int16)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder, rows = tmp_path_factory.mktemp("path"), []
    for kind, label in enumerate(LABELS):
        path = write(folder, f"$(x) it's #{kind} é.csv", table_text("x", counts(kind, 12)))
        rows.append({"file": path.name, "label": label, "sample_rate_hz": RATE, "unit": "counts"})
    write_manifest(folder / "manifest.csv", rows)
    model = train(folder, TrainSettings(model="vector-cfnn", split="random", epochs=1)).model
    assert sorted(model.labels) == sorted(LABELS)
    save_model(model, folder / "model.onnx")
    return folder


def test_labels_and_file_names_stay_text_in_the_firmware(ballpass, folder):
    assert ballpass("generate", folder / "model.onnx", "--out", folder / "firmware").status == 0
    outcome = ballpass("verify", folder / "firmware", folder, "--json")
    assert (outcome.status, outcome.json["mismatches"], outcome.json["real_windows"]) == (0, 0, 48)


def test_every_format_gives_the_same_scores(ballpass, folder, tmp_path):
    samples = counts(1, 2)
    times = np.arange(len(samples)) / RATE
    write(tmp_path, "run.csv", table_text("time (s),x", times, samples))
    write_workbook(tmp_path / "run.xlsx", Data=zip(times, samples.tolist(), strict=True))
    soundfile.write(tmp_path / "run.wav", samples, RATE)
    savemat(tmp_path / "run.mat", {"x": samples, "fs": RATE})
    np.savez(tmp_path / "run.npz", x=samples, fs=RATE)
    answers = [
        ballpass("predict", folder / "model.onnx", path, "--unit", "counts", "--json").json["windows"]
        for path in tmp_path.iterdir()
    ]
    assert len(answers[0]) == 2
    assert answers == [answers[0]] * 5


def test_no_window_bridges_a_gap(ballpass, folder, tmp_path):
    steps = np.arange(3 * WINDOW)
    path = write(tmp_path, "run.csv", table_text("time (s),x", steps / RATE + (steps >= 1500), counts(0, 3)))
    assert len(ballpass("predict", folder / "model.onnx", path, "--json").json["windows"]) == 2
