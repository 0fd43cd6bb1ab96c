import math
from functools import partial

import numpy as np
import onnx
import pytest
import torch
from torch import nn

from ballpass.codegen.errors import InputError
from ballpass.codegen.importing.calibration import run_layers
from ballpass.codegen.importing.folding import fold
from ballpass.codegen.importing.integer_network import quantise_network
from ballpass.codegen.importing.layers import FloatGather, Scale
from ballpass.codegen.importing.reader import read_network
from support.exporting import Apply, Branches, export
from support.firmware import assert_equal_bits

WINDOW = 256


def one_dimensional():
    return (WINDOW,), [
        Apply(lambda x: (x.unsqueeze(1) - 0.5) / 2),
        nn.BatchNorm1d(1),
        nn.Conv1d(1, 4, 8, padding="same"),
        nn.ReLU(),
        nn.BatchNorm1d(4),
        nn.MaxPool1d(3, 2, 1, ceil_mode=True),
        nn.Conv1d(4, 8, 3, stride=2, padding=1, groups=4, dilation=2, bias=False),
        nn.Tanh(),
        nn.AvgPool1d(3, 2, 1),
        nn.AvgPool1d(4, 3, 1, ceil_mode=True, count_include_pad=False),
        nn.AdaptiveMaxPool1d(1),
        Apply(lambda x: x.squeeze(-1)),
        nn.Linear(8, 6, bias=False),
        nn.BatchNorm1d(6),
        nn.Sigmoid(),
        nn.Dropout(),
        nn.Linear(6, 3),
        nn.Softmax(1),
    ]


def two_dimensional():
    return (1, WINDOW), [
        Apply(lambda x: x.view(x.size(0), 1, 16, 16)),
        nn.ZeroPad2d((1, 2, 0, 1)),
        nn.Conv2d(1, 4, 3, padding=1),
        nn.BatchNorm2d(4),
        nn.MaxPool2d(2),
        nn.ReLU(),
        nn.Conv2d(4, 6, (3, 2), stride=(2, 1), padding=(1, 0), groups=2),
        nn.AvgPool2d(2, ceil_mode=True),
        nn.ReLU(),
        Apply(lambda x: x.view(x.size(0), -1)),
        nn.BatchNorm1d(48),
        nn.Linear(48, 3),
        nn.LogSoftmax(-1),
    ]


def reshaping():
    return (1, WINDOW), [
        nn.Linear(WINDOW, 64),
        Apply(lambda x: x.reshape(-1, 4, 16)),
        nn.Conv1d(4, 6, 5),
        nn.Linear(12, 10),
        Apply(lambda x: x.reshape(x.size(0), 3, 4, 5)),
        nn.Conv2d(3, 4, 2),
        Apply(lambda x: x.mean(1, keepdim=True).amax(3)),
        nn.Conv1d(1, 3, 2),
        nn.AdaptiveAvgPool1d(1),
        Apply(lambda x: x.squeeze(2)),
        nn.Sigmoid(),
    ]


def branching():
    side_by_side = partial(torch.cat, dim=1)
    block = [nn.Conv1d(4, 6, 3, 2, 1), nn.ReLU6(), nn.Conv1d(6, 6, 3, padding=1, padding_mode="reflect")]
    return (1, WINDOW), [
        Branches(sum, [], [nn.Conv1d(1, 4, 5, padding=2), nn.LeakyReLU(0.2)]),
        Branches(sum, block, [nn.Conv1d(4, 6, 1, 2)]),
        nn.BatchNorm1d(6),
        nn.Hardtanh(-0.5, 1.5),
        Branches(side_by_side, [], [nn.Conv1d(6, 2, 3, padding=2), Apply(lambda x: x[..., :-2]), nn.ReLU()]),
        Branches(side_by_side, [nn.AdaptiveAvgPool1d(1), nn.Flatten()], [nn.MaxPool1d(32), nn.Flatten()]),
        nn.Linear(40, 3),
        nn.Softmax(1),
    ]


def gated():
    """Squeeze-and-excitation, attention along the window, and a gated linear unit."""
    squeeze = [
        nn.AdaptiveAvgPool1d(1),
        nn.Flatten(),
        nn.Linear(6, 2),
        nn.Tanh(),
        nn.Linear(2, 6),
        nn.Sigmoid(),
    ]
    return (1, WINDOW), [
        nn.Conv1d(1, 6, 8, 4),
        nn.ReLU(),
        Branches(math.prod, [*squeeze, Apply(lambda x: x[..., None].expand(-1, -1, 63))], []),
        Apply(lambda x: x * x.sum(1, keepdim=True).sigmoid()),
        nn.Conv1d(6, 8, 3),
        nn.GLU(1),
        Apply(lambda x: x[:, :, -1]),
        nn.Linear(4, 3),
        nn.Softmax(1),
    ]


def unevenly_pooled():
    pools = ([nn.AdaptiveAvgPool1d(size)] for size in (5, 8))
    joined = Branches(partial(torch.cat, dim=2), *pools)
    return (1, WINDOW), [nn.Conv1d(1, 4, 5), nn.ReLU(), joined, nn.Flatten(), nn.Linear(52, 3), nn.Softmax(1)]


def unsettled(layers):
    """Fresh batch normalisation changes nothing, and would hide a mistake."""
    for layer in layers:
        if isinstance(layer, nn.BatchNorm1d | nn.BatchNorm2d):
            nn.init.normal_(layer.weight)
            nn.init.normal_(layer.bias, std=0.3)
            nn.init.normal_(layer.running_mean, std=0.3)
            nn.init.uniform_(layer.running_var, 0.5, 2)
    return nn.Sequential(*layers).eval()


BATCH = {0: "batch"}
EXPORTS = [
    *((make, 1, {"opset_version": 11}) for make in (one_dimensional, two_dimensional, reshaping)),
    *((make, 2, {"open_axes": BATCH}) for make in (one_dimensional, two_dimensional, reshaping)),
    *(
        (make, 2, {"exporter": "dynamo", "open_axes": BATCH})
        for make in (one_dimensional, two_dimensional, reshaping)
    ),
    (branching, 1, {}),
    (gated, 1, {}),
    (gated, 2, {"exporter": "dynamo", "open_axes": BATCH}),
    (unevenly_pooled, 1, {"exporter": "dynamo"}),
    (branching, 2, {"exporter": "dynamo"}),
    (one_dimensional, 5, {"exporter": "dynamo", "optimize": False}),
    (two_dimensional, 5, {"do_constant_folding": False, "keep_initializers_as_inputs": True}),
]


@pytest.mark.parametrize(("make", "batch", "options"), EXPORTS)
def test_exported_networks_keep_pytorchs_scores(tmp_path, make, batch, options):
    torch.manual_seed(0)
    shape, layers = make()
    module = unsettled(layers)
    network = read_network(export(module, (batch, *shape), tmp_path / "net.onnx", **options))
    samples = np.random.default_rng(0).normal(0, 2000, (64, WINDOW)).astype(np.int16)
    inputs = samples / np.float32(1000)
    with torch.no_grad():
        windows = torch.from_numpy(inputs).view(-1, *shape)
        outputs, logits = module(windows).numpy(), module[:-1](windows).numpy()
    np.testing.assert_allclose(network.run(inputs), outputs, atol=1e-5)
    np.testing.assert_allclose(run_layers(network.layers, inputs).reshape(logits.shape), logits, atol=1e-5)

    graph, _ = quantise_network(network.layers, samples, 1000, weight_bits=12)
    scores = graph.run(samples, np.zeros(64, np.uint32))[graph.scores].reshape(logits.shape)
    assert np.corrcoef((scores - scores.mean(0)).ravel(), (logits - logits.mean(0)).ravel())[0, 1] > 0.999
    assert len(graph.nodes) < 30
    if batch == 1:
        assert_equal_bits(graph, samples[:2], tmp_path)


def written_gelu(x):
    return 0.5 * x * (1 + torch.tanh(0.7978846 * (x + 0.044715 * x**3)))


def sloped(slopes):
    layer = nn.PReLU(len(slopes))
    layer.weight.data = torch.tensor(slopes)
    return layer


ACTIVATIONS = [  # and the opset, since older ones write some as arithmetic
    *((kind(), 20) for kind in (nn.SELU, nn.GELU, nn.Mish, nn.Softplus, nn.Hardswish, nn.Hardsigmoid)),
    *((kind(), 13) for kind in (nn.SiLU, nn.GELU, nn.Mish, nn.Hardswish)),
    *((layer, 20) for layer in (nn.ELU(0.5), nn.CELU(2), nn.GELU("tanh"), nn.LeakyReLU(2))),
    *((layer, 13) for layer in (Apply(written_gelu), Apply(torch.abs), sloped([0.1, -0.3, 0.0, 1.5]))),
]


@pytest.mark.parametrize(("activation", "opset"), ACTIVATIONS, ids=str)
def test_activations_keep_pytorchs_scores(tmp_path, activation, opset):
    """The loud window stretches a table's range far beyond the bend, where the other windows lie."""
    torch.manual_seed(0)
    module = nn.Sequential(nn.Conv1d(1, 4, 5), activation, nn.MaxPool1d(4), nn.Flatten(), nn.Linear(28, 3))
    network = read_network(export(module, (1, 1, 32), tmp_path / "net.onnx", opset_version=opset))
    samples = np.random.default_rng(0).normal(0, 300, (64, 32)).astype(np.int16)
    samples[0] *= 30
    inputs = samples / np.float32(200)
    logits = module(torch.from_numpy(inputs)[:, None]).detach().numpy()
    np.testing.assert_allclose(run_layers(network.layers, inputs), logits, atol=1e-4)
    graph, _ = quantise_network(network.layers, samples, 200, weight_bits=12)
    scores = graph.run(samples, np.zeros(64, np.uint32))[graph.scores][1:].astype(float)
    errors = scores * np.vdot(scores, logits[1:]) / np.vdot(scores, scores) - logits[1:]
    assert errors.std() < 0.04 * logits[1:].std(axis=0).mean()


def test_the_gelu_that_keras_miswrites_is_read(tmp_path):
    linear, inputs = nn.Linear(8, 2), torch.randn(5, 8)
    path = export(
        nn.Sequential(linear, Apply(lambda x: x / 2 * torch.erf(-x / 2**0.5))), (1, 8), tmp_path / "n.onnx"
    )
    proto = onnx.load(path)
    next(node for node in proto.graph.node if node.op_type == "Erf").op_type = "Erfc"
    onnx.save(proto, path)
    network, expected = read_network(path), nn.functional.gelu(linear(inputs)).detach()
    np.testing.assert_allclose(network.run(inputs.numpy()), expected, atol=1e-5)
    np.testing.assert_allclose(run_layers(network.layers, inputs.numpy()), expected, atol=1e-5)


def z_score(x):
    return (x - x.mean(2, keepdim=True)) / (x.std(2, keepdim=True) + 1e-8)


def as_keras_normalises(x, epsilon=1e-7):
    mean = x.mean(2, keepdim=True)
    gain = torch.rsqrt(((x * x).mean(2, keepdim=True) - mean * mean).clamp(min=0) + epsilon) * 1.5
    return x * gain + (torch.linspace(0, 1, 64) - mean * gain)


def after(standardising):
    flatten = Apply(lambda x: x.view(x.size(0), -1))
    return nn.Sequential(standardising, nn.Conv1d(1, 4, 5, padding=2), nn.ReLU(), flatten, nn.Linear(256, 3))


@pytest.mark.parametrize(
    ("standardising", "options"),
    [
        (Apply(z_score), {"open_axes": BATCH}),
        (Apply(z_score), {"exporter": "dynamo"}),
        *((layer, {}) for layer in (nn.InstanceNorm1d(1), nn.LayerNorm(64), Apply(as_keras_normalises))),
    ],
)
def test_a_network_may_standardise_its_window(tmp_path, standardising, options):
    torch.manual_seed(0)
    network = read_network(export(after(standardising), (2, 1, 64), tmp_path / "net.onnx", **options))
    deviations = np.geomspace(60, 6000, 64)[:, None]
    samples = np.random.default_rng(0).normal(300, deviations, (64, 64)).astype(np.int16)
    logits = network.run(inputs := samples / np.float32(1000))
    np.testing.assert_allclose(run_layers(network.layers, inputs), logits, atol=1e-4)
    offset = Scale(np.ones(1, np.float32), np.full(1, 7, np.float32))  # as unsigned counts bring
    graph, _ = quantise_network([offset, *network.layers], samples, 1000, weight_bits=12)
    scores = graph.run(samples, np.zeros(64, np.uint32))[graph.scores].astype(float)
    assert np.abs(scores * np.vdot(scores, logits) / np.vdot(scores, scores) - logits).max() < 0.01
    assert [node.operator.stored_name for node in graph.nodes].count("Standardise") == 1


def test_an_epsilon_that_matters_is_refused(tmp_path):
    module = after(Apply(partial(as_keras_normalises, epsilon=1e-3)))
    network = read_network(export(module, (1, 1, 64), tmp_path / "net.onnx"))
    samples = np.random.default_rng(0).normal(0, 100, (64, 64)).astype(np.int16)
    with pytest.raises(InputError, match=r"adds 0\.001 .* epsilon under 0\.000"):
        quantise_network(network.layers, samples, 1000)


def test_an_inception_block_needs_no_pass_for_its_gains(tmp_path):
    torch.manual_seed(0)
    pooled = [nn.AvgPool1d(3, 1, 1, count_include_pad=False), nn.Conv1d(1, 3, 1)]
    block = Branches(partial(torch.cat, dim=1), [nn.Conv1d(1, 2, 5, padding=2)], pooled, [nn.Conv1d(1, 1, 1)])
    module = unsettled([block, nn.BatchNorm1d(6), nn.ReLU(), nn.Flatten(), nn.Linear(48, 3)])
    network = read_network(export(module, (1, 1, 8), tmp_path / "net.onnx"))
    samples = np.random.default_rng(0).normal(0, 1000, (64, 8)).astype(np.int16)
    graph, _ = quantise_network(network.layers, samples, 1000, weight_bits=12)
    assert sum(node.name.startswith("conv") for node in graph.nodes) == 3
    scores = graph.run(samples, np.zeros(64, np.uint32))[graph.scores].astype(float)
    logits = network.run(samples / 1000)
    assert np.abs(scores * np.vdot(scores, logits) / np.vdot(scores, scores) - logits).max() < 0.005


def test_a_cropped_convolution_is_padded_less(tmp_path):
    conv = nn.Conv1d(1, 2, 3, 2, padding=4, dilation=2)
    module = nn.Sequential(conv, nn.ELU(), Apply(lambda x: x[..., 1:-2]), nn.Conv1d(2, 3, 15), nn.Flatten())
    network = read_network(export(module, (1, 1, 32), tmp_path / "net.onnx"))
    layers, inputs = fold(network.layers, (32,)), torch.randn(5, 32).numpy()
    assert not any(isinstance(layer, FloatGather) for layer in layers)
    np.testing.assert_allclose(run_layers(layers, inputs).reshape(5, 3), network.run(inputs), atol=1e-5)


@pytest.mark.parametrize(
    ("layers", "shape", "words"),
    [
        ([Apply(torch.exp), Apply(torch.sin)], (1, 32), "operator Exp, Sin"),
        ([nn.LSTM(32, 32, batch_first=True), Apply(lambda pair: pair[0])], (1, 32), "LSTM"),
        ([nn.Conv1d(1, 1, 1), nn.LayerNorm(32)], (1, 32), "LayerNormalization.* use batch normalisation"),
        ([Apply(lambda x: z_score(x) + x)], (1, 32), "Sqrt.* only the result"),
        ([Apply(lambda x: z_score(x + torch.arange(32) / 320))], (1, 32), "Sqrt"),
        ([Apply(lambda x: x / x.std(2, keepdim=True))], (1, 32), "Sqrt.* own mean and deviation"),
        ([Apply(lambda x: x / x.sigmoid())], (1, 32), "Div .* one branch by another"),
        ([nn.ConstantPad1d((1, -1), 2)], (1, 32), "Pad .* another value"),
        ([nn.Softmax(2)], (1, 32), "follows a softmax"),
        ([nn.MaxPool1d(2, 1, 1, dilation=2)], (1, 32), "MaxPool .* dilated"),
        ([nn.Conv1d(3, 1, 1)], (3, 32), "3 channels"),
        ([Apply(lambda x: x.transpose(1, 2)), nn.Conv1d(3, 1, 1)], (32, 3), "3 channels"),
    ],
)
def test_other_networks_are_refused_by_name(tmp_path, layers, shape, words):
    path = export(nn.Sequential(*layers, nn.Flatten(), nn.Linear(32, 2)), (1, *shape), tmp_path / "net.onnx")
    with pytest.raises(InputError, match=f"net.onnx.*{words}"):
        read_network(path)


def test_an_open_length_needs_a_window(tmp_path):
    module = nn.Sequential(nn.Conv1d(1, 2, 3), nn.AdaptiveAvgPool1d(1), nn.Flatten())
    path = export(module, (1, 1, 32), tmp_path / "net.onnx", open_axes={0: "batch", 2: "samples"})
    with pytest.raises(InputError, match="--window"):
        read_network(path)
    assert read_network(path, 100).window == 100


def test_a_window_that_makes_too_much_work_is_refused(tmp_path):
    module = nn.Sequential(nn.Conv1d(1, 32, 500), nn.AdaptiveAvgPool1d(1), nn.Flatten())
    path = export(module, (1, 1, 512), tmp_path / "net.onnx", open_axes={0: "batch", 2: "samples"})
    assert read_network(path, 1024).window == 1024
    with pytest.raises(InputError, match="200,000,000; use a shorter window"):
        read_network(path, 65536)


def test_weights_in_a_side_file(tmp_path):
    path = export(nn.Linear(WINDOW, 2), (1, WINDOW), tmp_path / "net.onnx")
    onnx.save(onnx.load(path), path, save_as_external_data=True, location="net.data")
    assert read_network(path).parameters == 514
    (tmp_path / "net.data").write_bytes(b"short")
    with pytest.raises(InputError, match=r"net\.data"):
        read_network(path)
    (tmp_path / "net.data").unlink()
    with pytest.raises(InputError, match=r"net\.data"):
        read_network(path)


@pytest.mark.parametrize(
    ("name", "head", "words"),
    [
        ("net.tflite", b"\x1c\0\0\0TFL3", "TensorFlow Lite .* --tflite .*net.tflite"),
        ("renamed.onnx", b"\x1c\0\0\0TFL3", "TensorFlow Lite"),
        ("net.h5", b"\x89HDF\r\n\x1a\n", 'Keras .*format="onnx"'),
        ("net.keras", b"PK\x03\x04", 'Keras .*format="onnx"'),
        ("saved_model.pb", b"\x08\x01", "SavedModel.* --saved-model"),
    ],
)
def test_other_formats_are_told_how_to_convert(tmp_path, name, head, words):
    (tmp_path / name).write_bytes(head + bytes(40))
    with pytest.raises(InputError, match=words):
        read_network(tmp_path / name)


@pytest.mark.parametrize(("name", "zipped"), [("net.pt", True), ("net.bin", True), ("net.pth", False)])
def test_pytorchs_own_files_are_told_how_to_export(tmp_path, name, zipped):
    torch.save(nn.Linear(2, 2).state_dict(), tmp_path / name, _use_new_zipfile_serialization=zipped)
    with pytest.raises(InputError, match=r"PyTorch .* torch\.onnx\.export"):
        read_network(tmp_path / name)


def test_a_damaged_file_is_read_or_refused_in_words(tmp_path):
    path = export(unsettled(one_dimensional()[1]), (1, WINDOW), tmp_path / "net.onnx")
    whole, random, refused = path.read_bytes(), np.random.default_rng(0), 0
    for _ in range(300):
        damaged = bytearray(whole)
        damaged[random.integers(len(whole))] = random.choice([0, 1, 2, 7, 100, 255])
        path.write_bytes(damaged)
        try:
            read_network(path)
        except InputError:
            refused += 1
    assert refused > 50
