"""Models and golden vectors as each release wrote them. They are never written again: add, do not replace."""

from pathlib import Path

import pytest

from ballpass.codegen import load_model
from ballpass.codegen.vectors.golden import read_golden, with_expected

MODELS = sorted(Path(__file__).parent.glob("format-*/*.onnx"))


@pytest.mark.parametrize("path", MODELS, ids=lambda path: f"{path.parent.name}/{path.stem}")
def test_a_stored_model_keeps_its_bits(path):
    model = load_model(path)
    (stored,) = read_golden(path.with_suffix(".json"), model)
    (today,) = with_expected(model, [stored.window])
    assert list(today.expected) == list(stored.expected)
