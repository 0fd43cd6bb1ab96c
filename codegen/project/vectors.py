"""The windows that firmware is checked on, and the file of golden vectors."""

import base64
import json
import zlib
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import numpy as np

from ballpass.codegen.errors import InputError
from ballpass.codegen.graph import LINE_FIELDS, Status
from ballpass.codegen.model import Model
from ballpass.codegen.model_file import model_id
from ballpass.codegen.operators.base import Integers

FORMAT_VERSION = 1
_BATCH_SAMPLES = 1 << 16
_LOW, _HIGH = -32768, 32767


@dataclass(frozen=True, eq=False)
class Window:
    name: str
    samples: Integers
    centi_rpm: int = 0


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


def usual_speed(model: Model) -> int:
    return round(50 * sum(model.rpm_range)) if model.rpm_range else 0


def example_windows(model: Model) -> list[Window]:
    if model.examples is None:
        return []
    speeds = np.broadcast_to(model.examples.centi_rpm, len(model.examples.samples))
    pairs = enumerate(zip(model.examples.samples, speeds, strict=True))
    return [Window(f"example {number}", samples, int(speed)) for number, (samples, speed) in pairs]


def noise(count: int, seed: int) -> Integers:
    """Uniform over int16. Unlike numpy's distributions, a raw bit stream is the same in every release."""
    return (np.random.PCG64(seed).random_raw(count) >> np.uint64(48)).astype(np.int32) + _LOW


def hard_windows(model: Model) -> list[Window]:
    """The inputs most likely to overflow or to trip a guard, and the ends of the speed range."""
    time, loud = np.arange(model.window), noise(model.window, 0)
    impulse = time == model.window // 3
    signals = {
        "full scale": np.full(model.window, _HIGH),
        "negative full scale": np.full(model.window, _LOW),
        "constant": np.full(model.window, 1234),
        "alternating": np.where(time % 2, _HIGH, _LOW),
        "impulse": np.where(impulse, _HIGH, 0),
        # The rest vary enough to pass the sensor check.
        "full-scale noise": loud,
        "faint noise on an offset": 30000 + loud // 4096,
        "alternating with noise": np.where(time % 2, 31000, -31000) + loud // 32,
        "impulse in noise": np.where(impulse, _LOW, loud // 1024),
        "sawtooth": time * 977 % 65536 + _LOW,
    }
    windows = [
        Window(name, samples.astype(np.int16), usual_speed(model)) for name, samples in signals.items()
    ]
    if model.rpm_range:
        lowest, highest = (round(100 * rpm) for rpm in model.rpm_range)
        samples = (loud // 8).astype(np.int16)
        windows += [
            Window(f"noise at {speed / 100} rpm", samples, speed) for speed in (0, lowest, highest, 2**32 - 1)
        ]
    return windows


def built_in_windows(model: Model) -> list[Window]:
    return example_windows(model) + hard_windows(model)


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
