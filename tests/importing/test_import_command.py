import numpy as np
import pytest
import torch
from torch import nn

from ballpass.codegen.graph.model_file import load_model
from support.exporting import Apply, export, fit
from support.machines import RESONANCES_HZ, recording, ringing, write_dataset

WINDOW = 128
LABELS = sorted(RESONANCES_HZ)


def signal(label, seed=0):
    return ringing(RESONANCES_HZ[label], 60 * WINDOW, seed)


@pytest.fixture(scope="module")
def module():
    torch.manual_seed(0)
    layers = [
        nn.Conv1d(1, 4, 8),
        nn.BatchNorm1d(4),
        nn.ReLU(),
        nn.AdaptiveAvgPool1d(1),
        nn.Flatten(),
        nn.Linear(4, 3),
    ]
    windows = np.concatenate([signal(label, 1).reshape(-1, 1, WINDOW) for label in LABELS])
    return fit(nn.Sequential(*layers), windows, np.repeat([0, 1, 2], 60), epochs=20, rate=0.05)


@pytest.fixture
def network(module, tmp_path):
    return export(module, (1, 1, WINDOW), tmp_path / "net.onnx")


def dataset(folder, convert=lambda samples: samples, labels=LABELS, **columns):
    return write_dataset(
        folder / "data", [recording(convert(signal(name)), label=name, columns=columns) for name in labels]
    )


def test_an_imported_network_is_treated_as_any_model(ballpass, network, tmp_path):
    data, out = dataset(tmp_path), tmp_path / "model.onnx"
    report = ballpass("import", network, data, "--out", out, "--json").json
    assert report["float"]["accuracy"] > 0.98
    assert report["integer"]["accuracy"] == report["float"]["accuracy"]
    assert (report["labels"], report["window"], report["split"]) == (LABELS, WINDOW, "random")
    assert "what quantising costs" in report["split_explanation"][0]
    assert ballpass("evaluate", out, data, "--json").json["accuracy"] > 0.98

    model = load_model(out)
    assert not model.gain_invariant
    assert model.answers[model.diagnose(np.zeros((1, WINDOW), np.int16)).answers[0]] == "sensor_fault"
    first = out.read_bytes()
    assert "Outputs, in order: inner, normal, outer" in ballpass("import", network, data, "--out", out).out
    assert out.read_bytes() == first


def test_outputs_follow_the_labels_as_they_are_written(ballpass, network, tmp_path):
    written = {"inner": "IR007", "normal": "Normal", "outer": "OR007"}
    data = write_dataset(tmp_path / "data", [recording(signal(name), label=written[name]) for name in LABELS])
    result = ballpass("import", network, data, "--out", tmp_path / "m.onnx", "--json")
    assert result.json["labels"] == ["IR007", "normal", "OR007"]
    assert result.json["integer"]["accuracy"] > 0.98
    assert "--labels" not in result.err


def test_outputs_in_the_wrong_order_are_pointed_out(ballpass, network, tmp_path):
    wrong = ("--labels", "outer,inner,normal")
    result = ballpass("import", network, dataset(tmp_path), *wrong, "--out", tmp_path / "m.onnx")
    assert "--labels inner,normal,outer would score" in result.err


def test_labels_name_the_outputs_even_beyond_the_data(ballpass, module, tmp_path):
    shuffled = nn.Linear(3, 3, bias=False)
    shuffled.weight.data = torch.eye(3)[[2, 0, 1]]
    network = export(nn.Sequential(module, shuffled), (1, 1, WINDOW), tmp_path / "net.onnx")
    data = dataset(tmp_path, labels=["normal", "outer"])
    report = ballpass(
        "import", network, data, "--labels", "outer, inner,normal", "--out", tmp_path / "m.onnx", "--json"
    ).json
    assert report["labels"] == ["outer", "inner", "normal"]
    assert report["integer"]["accuracy"] > 0.98


@pytest.mark.parametrize(
    ("unit", "gain", "offset", "options"),
    [
        ("mg", 1000, 0, []),
        ("m/s2", 9.80665, 9.80665, []),
        ("V", 0.08, 0.9, []),
        ("counts", 2000, 32768, []),
        ("counts", 500, 2048, ["--counts-per-unit", "7"]),
    ],
)
def test_the_network_gets_the_numbers_in_the_files(ballpass, module, tmp_path, unit, gain, offset, options):
    network = export(
        nn.Sequential(Apply(lambda x: (x - offset) / gain), module), (1, 1, WINDOW), tmp_path / "net.onnx"
    )
    data = dataset(tmp_path, lambda x: np.round(x * gain + offset, 0 if unit == "counts" else 6), unit=unit)
    report = ballpass("import", network, data, "--out", tmp_path / "m.onnx", "--json", *options).json
    assert min(report["float"]["accuracy"], report["integer"]["accuracy"]) > 0.98


def test_the_network_may_take_another_unit(ballpass, network, tmp_path):
    data = dataset(tmp_path, lambda samples: samples * 1000, unit="mg")
    report = ballpass(
        "import", network, data, "--network-unit", "g", "--out", tmp_path / "m.onnx", "--json"
    ).json
    assert report["integer"]["accuracy"] > 0.98


@pytest.mark.parametrize(
    ("options", "words"),
    [
        (["--labels", "inner,outer"], "3 output(s)"),
        (["--labels", "inner,outer,inner"], "repeated"),
        (["--labels", "inner,outer,cage"], "does not name normal"),
        (["--window", "64"], "takes 128 samples"),
        (["--weight-bits", "3"], "8 to 14"),
        (["--network-unit", "g"], "does not state"),
    ],
)
def test_bad_options_get_one_message(ballpass, network, tmp_path, options, words):
    outcome = ballpass("import", network, dataset(tmp_path), "--out", tmp_path / "m.onnx", *options)
    assert outcome.status == 2
    assert words in outcome.err
    assert not (tmp_path / "m.onnx").exists()


def test_the_network_is_never_overwritten(ballpass, network, tmp_path):
    before = network.read_bytes()
    assert ballpass("import", network, dataset(tmp_path), "--out", network).status == 2
    assert network.read_bytes() == before


def test_a_very_quiet_class_gets_the_headroom(ballpass, network, tmp_path):
    gains = {"inner": 1, "normal": 0.003, "outer": 1}
    data = write_dataset(
        tmp_path / "data", [recording(signal(name) * gains[name], label=name) for name in LABELS]
    )
    report = ballpass("import", network, data, "--out", tmp_path / "m.onnx", "--json").json
    loudest = max(np.abs(signal(name)).max() for name in ("inner", "outer"))
    assert 32767 / 1.7 < loudest * report["counts_per_unit"] < 32767 / 1.3
