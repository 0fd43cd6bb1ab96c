"""The one rule: an output replaces only a file of its own kind."""

import io
import zipfile
from pathlib import Path

import onnx
import pytest

from ballpass.codegen import InputError
from ballpass.codegen.files import GOLDEN_FILE, MODEL_FILE, PLOT_FILE, REPORT_FILE, write_output

STORED = Path(__file__).parents[1] / "stored" / "format-1"
KINDS = (MODEL_FILE, GOLDEN_FILE, REPORT_FILE, PLOT_FILE)
REPORT = b'<!doctype html>\n<meta name="generator" content="ballpass">'


def backup_of(content):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive:
        archive.writestr("kept", content)
    return buffer.getvalue()


def converted(path):
    """Tools that rewrite a network keep its metadata."""
    network = onnx.load(path)
    network.producer_name = "onnx.quantize"
    return network.SerializeToString()


FILES = {
    "model": ((STORED / "ann.onnx").read_bytes(), MODEL_FILE),
    "model that another tool converted": (converted(STORED / "ann.onnx"), None),
    "backup of a model": (backup_of((STORED / "ann.onnx").read_bytes()), None),
    "report": (REPORT, REPORT_FILE),
    "backup of a report": (backup_of(REPORT), None),
    "golden": ((STORED / "ann.json").read_bytes(), GOLDEN_FILE),
    "golden from Windows": (
        b"\xef\xbb\xbf" + (STORED / "ann.json").read_bytes().replace(b"\n", b"\r\n"),
        GOLDEN_FILE,
    ),
    "record": ((STORED / "monitor" / "ballpass.json").read_bytes(), None),
    "baseline": ((STORED / "monitor" / "baseline.bin").read_bytes(), None),
    "recording": (b"time,z\n0,1\n", None),
    "recording as JSON": (b'{"model_id": "M-200", "vectors": [[0.1, 0.2, 0.9]]}', None),
    "notes": (b"See ballpass.format in the manual. The figures were Plotted by ballpass.\n", None),
}


@pytest.mark.parametrize("kind", KINDS, ids=lambda kind: kind.name)
@pytest.mark.parametrize("name", FILES)
def test_only_its_own_kind_is_replaced(tmp_path, name, kind):
    (content, own_kind), path = FILES[name], tmp_path / "out"
    path.write_bytes(content)
    if kind is own_kind:
        write_output(path, b"new", kind)
    else:
        with pytest.raises(InputError, match="will not be overwritten"):
            write_output(path, b"new", kind)
    assert path.read_bytes() == (b"new" if kind is own_kind else content)


def test_a_place_that_cannot_be_written_is_refused_before_the_work(ballpass, tmp_path):
    (tmp_path / "file").write_text("mine")
    for out, cause in ((tmp_path / "file" / "m.onnx", "cannot write in"), (tmp_path, "not be overwritten")):
        outcome = ballpass("train", "nowhere", "--out", out)
        assert (outcome.status, cause in outcome.err) == (2, True)
