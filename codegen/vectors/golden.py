"""Windows with their expected results, and the file of golden vectors."""

import base64
import json
import zlib
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import numpy as np

from ballpass.codegen.errors import InputError
from ballpass.codegen.graph.graph import LINE_FIELDS, Status
from ballpass.codegen.graph.model import Model
from ballpass.codegen.graph.model_file import model_id
from ballpass.codegen.vectors.windows import Window

FORMAT_VERSION = 1
_BATCH_SAMPLES = 1 << 16


@dataclass(frozen=True, eq=False)
class Vector:
    """A window, and the words of its result in the order of `result_fields`."""

    window: Window
    expected: tuple[int, ...]


def result_fields(model: Model) -> list[str]:
    scores = [f"scores[{label}]" for label in range(len(model.labels))]
    lines = [f"lines[{line}].{field}" for line in range(len(model.line_names)) for field in LINE_FIELDS]
    return ["status", "answer", *scores, *lines]


def with_expected(model: Model, windows: Iterable[Window]) -> Iterator[Vector]:
    remaining = iter(windows)
    while batch := list(islice(remaining, max(1, _BATCH_SAMPLES // model.window))):
        speeds = np.array([window.centi_rpm for window in batch], np.uint32)
        result = model.diagnose(np.stack([window.samples for window in batch]), speeds)
        lines = result.lines.reshape(len(batch), len(model.line_names) * len(LINE_FIELDS))
        words = np.column_stack([result.statuses, result.answers, result.scores, lines])
        yield from map(Vector, batch, map(tuple, words.tolist()))


def first_diagnosed(model: Model, windows: Sequence[Window]) -> Vector:
    """The first window that no guard turns away, since it exercises most; failing that, the first."""
    diagnosed = (vector for vector in with_expected(model, windows) if vector.expected[0] == Status.OK)
    return next(diagnosed, None) or next(with_expected(model, windows))


def golden_bytes(model: Model, windows: Iterable[Window]) -> bytes:
    vectors = [
        {
            "name": vector.window.name,
            "centi_rpm": vector.window.centi_rpm,
            "expected": vector.expected,
            "samples": base64.b64encode(
                zlib.compress(vector.window.samples.astype("<i2").tobytes())
            ).decode(),
        }
        for vector in with_expected(model, windows)
    ]
    head = {"version": FORMAT_VERSION, "model_id": f"{model_id(model):08X}", "fields": result_fields(model)}
    return (json.dumps({**head, "vectors": vectors}, indent=1) + "\n").encode()


def read_golden(path: Path, model: Model) -> list[Vector]:
    try:
        document = json.loads(path.read_bytes())
        if document["version"] != FORMAT_VERSION:
            raise InputError(
                f"{path}: golden format {document['version']} is unknown here. Upgrade ballpass."
            )
        if document["model_id"] != f"{model_id(model):08X}":
            raise InputError(
                f"{path}: these vectors are of model {document['model_id']}, and the project's is "
                f"{model_id(model):08X}. If the model was meant to change, save them again with "
                "`ballpass verify --save-golden`."
            )
        vectors = []
        for entry in document["vectors"]:
            raw = zlib.decompressobj().decompress(base64.b64decode(entry["samples"]), 2 * model.window + 2)
            samples = np.frombuffer(raw, "<i2").astype(np.int16).reshape(model.window)
            expected = np.array(entry["expected"], np.int32).reshape(len(result_fields(model)))
            window = Window(str(entry["name"]), samples, int(np.uint32(entry["centi_rpm"])))
            vectors.append(Vector(window, tuple(expected.tolist())))
        if not vectors:
            raise ValueError("there are none")
    except OSError as error:
        raise InputError(f"{path}: cannot read the vectors ({error.strerror}). Check the path.") from error
    except (KeyError, TypeError, ValueError, OverflowError, zlib.error) as error:
        raise InputError(f"{path}: the golden vectors are damaged ({error}). Restore the file.") from error
    return vectors
