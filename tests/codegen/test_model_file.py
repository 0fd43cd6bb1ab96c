import dataclasses

import numpy as np
import onnx
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ballpass.codegen import operators
from ballpass.codegen.discovery import import_all
from ballpass.codegen.errors import InputError
from ballpass.codegen.graph.model import Examples
from ballpass.codegen.graph.model_file import load_model, model_bytes, model_id, operator_types, save_model
from ballpass.codegen.operators.base import Operator
from support.firmware import model_of, probe_windows
from support.networks import random_vector_cfnn

WINDOWS = probe_windows(1024)
MODEL = dataclasses.replace(
    model_of(random_vector_cfnn()),
    rpm_range=(600.0, 3000.0),
    examples=Examples(WINDOWS[:1], np.array([180000], np.uint32)),
    facts={"split": "by bearing", "recall": {"dtype": [0.5]}},
)
STORED = model_bytes(MODEL)


def test_a_saved_model_opens_whole(tmp_path):
    save_model(MODEL, tmp_path / "model.onnx")
    loaded = load_model(tmp_path / "model.onnx")
    assert (model_bytes(loaded), model_id(loaded)) == (STORED, model_id(MODEL))
    assert (loaded.labels, loaded.rpm_range, loaded.facts) == (MODEL.labels, MODEL.rpm_range, MODEL.facts)
    assert np.array_equal(loaded.diagnose(WINDOWS).scores, MODEL.diagnose(WINDOWS).scores)


def test_each_operator_has_a_stored_name_of_its_own():
    defined = (item for module in import_all(operators) for item in vars(module).values())
    kinds = {item for item in defined if isinstance(item, type) and issubclass(item, Operator)}
    assert {kind for kind in kinds if not kind.__subclasses__()} == set(operator_types().values())


def test_other_weights_give_another_id():
    assert model_id(model_of(random_vector_cfnn(seed=1))) != model_id(MODEL)


@settings(max_examples=60)
@given(st.integers(0, len(STORED) - 1), st.integers(0, 255))
def test_damage_is_refused_or_harmless(tmp_path_factory, position, mask):
    """A mask of zero stands for a file that is cut off."""
    path = tmp_path_factory.getbasetemp() / "damaged.onnx"
    rest = bytes([STORED[position] ^ mask]) + STORED[position + 1 :] if mask else b""
    path.write_bytes(STORED[:position] + rest)
    try:
        assert model_id(load_model(path)) == model_id(MODEL)
    except InputError as error:
        assert str(path) in str(error)


def test_a_later_format_asks_for_an_upgrade(tmp_path):
    network = onnx.ModelProto.FromString(STORED)
    onnx.helper.set_model_props(network, {"ballpass.format": "99"})
    onnx.save(network, tmp_path / "later.onnx")
    with pytest.raises(InputError, match="Upgrade ballpass"):
        load_model(tmp_path / "later.onnx")


def test_a_float_network_is_sent_to_import(tmp_path):
    onnx.save(MODEL.network, tmp_path / "float.onnx")
    with pytest.raises(InputError, match="ballpass import"):
        load_model(tmp_path / "float.onnx")


def test_windows_of_the_wrong_kind_are_refused():
    with pytest.raises(InputError, match="int16 windows"):
        MODEL.diagnose(WINDOWS.astype(np.float32))
