"""A model holds nothing of the user's recordings, and none of their names, unless asked to."""

import copy
import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from onnx import numpy_helper
from scipy.signal import fftconvolve

from ballpass.codegen import load_model
from ballpass.codegen.graph.model_file import model_bytes, model_id
from ballpass.codegen.vectors.privacy import without_recordings
from ballpass.codegen.vectors.windows import built_in_windows, example_windows
from ballpass.trainer import TrainSettings, find_bearing, train
from ballpass.trainer.simulator.demo import BEARING, save_recordings, simulated_recordings

STORED = Path(__file__).parents[1] / "stored" / "format-1"


@pytest.fixture(scope="module")
def recordings():
    return [
        replace(one, path=Path("secret site", f"secret{n}.wav"), columns={"bearing_id": f"secret{n}.wav"})
        for n, one in enumerate(simulated_recordings(seconds=3))
    ]


def likeness(rows, signals):
    """The highest correlation of any row with any part of any signal, both whitened by differencing."""
    signal = np.diff(np.concatenate([one / one.std() for one in signals]).astype(float))
    energies = fftconvolve(signal**2, np.ones(len(rows[0]) - 1), "valid")
    steps = [step for row in rows if (step := np.diff(row.astype(float))).any()]
    return max(
        np.abs(fftconvolve(signal, step[::-1], "valid") / np.sqrt(energies * (step @ step))).max()
        for step in steps
    )


def signal_like_rows(model):
    weights = [numpy_helper.to_array(tensor) for tensor in model.network.graph.initializer]
    arrays = [array for one in weights for array in (one, one.T) if array.shape[-1:] == (model.window,)]
    rows = [row for array in arrays for row in array.reshape(-1, model.window)[:32]]
    return rows + [window.samples for window in example_windows(model)]


@pytest.mark.parametrize("family", ["mlp", "vector-cfnn", "fnn"])
def test_a_trained_model_shows_no_recording_and_no_name(recordings, family):
    settings = TrainSettings(model=family, split="random", epochs=2, orders=find_bearing(BEARING))
    model = train(recordings, settings).model
    assert b"secret" not in model_bytes(model)
    assert likeness(signal_like_rows(model), [one.samples for one in recordings]) < 0.6


def test_recordings_are_kept_on_request_and_can_be_taken_out_again(recordings):
    settings = TrainSettings(model="mlp", split="random", orders=find_bearing(BEARING))
    kept = train(recordings, replace(settings, keep_recordings=True)).model
    assert b"secret3.wav" in model_bytes(kept)
    assert b"secret site" not in model_bytes(kept)
    recorded = [window for window in example_windows(kept) if window.origin == "recorded"]
    assert len(recorded) == 8
    assert likeness([recorded[0].samples], [one.samples for one in recordings]) > 0.99
    assert model_bytes(without_recordings(kept)) == model_bytes(train(recordings, settings).model)


@pytest.mark.parametrize("family", ["physics-baseline", "vector-cfnn", "imported"])
def test_a_model_of_the_first_release_loses_its_recordings_and_keeps_its_id(family):
    old = load_model(STORED / f"{family}.onnx")
    files = [recording["file"].encode() for recording in old.facts["data"]["recordings"]]
    new = without_recordings(old)
    assert model_id(new) == model_id(old)
    assert all(file in model_bytes(old) for file in files)
    assert not any(file in model_bytes(new) + new.network.SerializeToString() for file in files)
    assert {window.origin for window in built_in_windows(old)} == {"synthesised", "recorded"}
    assert {window.origin for window in built_in_windows(new)} == {"synthesised"}
    assert likeness(new.examples.samples, old.examples.samples) < 0.6
    assert model_bytes(without_recordings(new)) == model_bytes(new)


def test_no_file_of_a_generated_folder_names_the_data(ballpass, tmp_path):
    """One recording is too short for most candidates, and `auto` says so with its path."""
    recordings = [replace(one, path=Path(f"secret{n}.wav")) for n, one in enumerate(simulated_recordings(1))]
    recordings[0] = replace(recordings[0], samples=recordings[0].samples[:1500])
    save_recordings(recordings, tmp_path / "secret site")
    model, folder = tmp_path / "model.onnx", tmp_path / "firmware"
    options = ("--bearing", BEARING, "--epochs", 1, "--split", "random", "--out", model)
    assert ballpass("train", tmp_path / "secret site", *options).status == 0
    assert "one recording: " in " ".join(load_model(model).facts["auto"]["dropped"])
    assert ballpass("generate", model, "--out", folder).status == 0
    files = [model, *filter(Path.is_file, folder.rglob("*"))]
    assert [file.name for file in files if b"secret" in file.read_bytes()] == []


def test_windows_of_the_simulator_are_not_called_recorded():
    assert {one.origin for one in example_windows(load_model(STORED / "physics.onnx"))} == {
        "synthesised",
        "simulated",
    }


def test_an_exporters_notes_are_removed():
    model = load_model(STORED / "imported.onnx")
    network = copy.deepcopy(model.network)
    graph = network.graph
    graph.name = "/home/secret/net"
    for part in (network, graph, graph.node[0], graph.initializer[0], graph.input[0]):
        part.doc_string = 'File "/home/secret/train.py", line 3'
        part.metadata_props.add(key="stack_trace", value="/home/secret/train.py")
    cleaned = without_recordings(replace(model, network=network))
    assert b"secret" not in model_bytes(cleaned)
    assert [node.op_type for node in cleaned.network.graph.node] == [node.op_type for node in graph.node]


@pytest.mark.parametrize("path", ["secret.csv", "secret site/run: 2/secret", "C:\\secret\\a", "secret"])
def test_no_path_is_left_in_the_reasons_of_auto(path):
    model = load_model(STORED / "ann.onnx")
    causes = [f"{path}: it is too short: 1 s.", "it needs --bearing", None]
    choice = {
        "candidates": [{"dropped": cause} for cause in causes],
        "dropped": [f"mlp, rbf: {causes[0]}", f"som: {causes[1]}"],
    }
    facts = {"auto": choice, "data": {"recordings": [{"file": "secret"}]}}
    cleaned = without_recordings(replace(model, facts=facts)).facts
    assert "secret" not in json.dumps(cleaned)
    assert cleaned["auto"]["dropped"] == [
        "mlp, rbf: one recording: it is too short: 1 s.",
        "som: it needs --bearing",
    ]
