"""`verify`: holding firmware to the reference, bit for bit."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from itertools import chain
from pathlib import Path

import numpy as np

from ballpass.codegen.errors import InputError
from ballpass.codegen.files import write_atomically
from ballpass.codegen.graph.model import Model
from ballpass.codegen.project.folder import Project, ProjectLike, digest, open_project
from ballpass.codegen.project.images import read_objects
from ballpass.codegen.vectors.golden import Vector, golden_bytes, result_fields, with_expected
from ballpass.codegen.vectors.windows import Window, example_windows, hard_windows, noise, usual_speed
from ballpass.hil_tests.link.harness import Harness
from ballpass.hil_tests.session import Connection, connect
from ballpass.hil_tests.verifying.tracing import StageDifference, first_difference

__all__ = ["Verification", "Window", "verify"]

SERIAL_WINDOWS = 20
_SERIAL_SAMPLES, _PERIOD = 40_960, 128


@dataclass(frozen=True)
class Mismatch:
    window: Window
    field: str  # of the result
    expected: int
    actual: int


@dataclass(frozen=True)
class Comparison:
    windows: int
    serial_windows: int
    mismatches: tuple[Mismatch, ...]  # the first wrong field of each wrong window


@dataclass(frozen=True)
class Verification:
    port: str
    real_windows: int
    hard_windows: int
    serial_windows: int
    mismatches: tuple[Mismatch, ...]
    self_test_passed: bool
    changed_tables: tuple[str, ...]  # in an emulator's image; a change that no window shows is still found
    retries: int  # requests that the link had to repeat
    stage: StageDifference | None  # the first that differs in a traced build of the sources, in QEMU

    @property
    def windows(self) -> int:
        return self.real_windows + self.hard_windows

    @property
    def passed(self) -> bool:
        return self.self_test_passed and not self.mismatches and not self.changed_tables

    def explain(self) -> str:
        tables = "".join(f" The table {name} is not as it was generated." for name in self.changed_tables)
        if not self.mismatches:
            return f"No window differs.{tables or ' But the self-test fails.'} Generate the project again."
        trace = self.stage or "No stage was found to differ in a traced build of the sources in QEMU."
        return f"{describe(self.mismatches, self.windows)} {trace}{tables}"


def describe(mismatches: Sequence[Mismatch], windows: int) -> str:
    first = mismatches[0]
    return (
        f"{len(mismatches)} of {windows} windows differ. In the first, {first.window.name}, {first.field} is "
        f"{first.actual} and should be {first.expected}."
    )


def verify(
    project: ProjectLike,
    windows: Iterable[Window] | None = None,
    connection: Connection | None = None,
    progress: Callable[[float], None] = lambda share: None,
    *,
    save_golden: Path | None = None,
) -> Verification:
    """Runs `windows`, or else the model's own examples, and the hard ones. A link fault raises ToolError."""
    project, connection = open_project(project), connection or Connection()
    with connect(project, connection) as harness:
        real = None if windows is None else list(windows)  # only now, so that a dead board is reported early
        result = verify_through(harness, project, connection.port, real, progress)
    if save_golden and result.passed:
        write_atomically(
            save_golden, golden_bytes(project.model, chain(*choose_windows(project.model, real)))
        )
    return result


def verify_through(
    harness: Harness,
    project: Project,
    port: str,
    windows: Sequence[Window] | None,
    progress: Callable[[float], None] = lambda share: None,
) -> Verification:
    real, hard = choose_windows(project.model, windows)
    vectors = list(with_expected(project.model, [*real, *hard]))
    comparison = compare(harness, project.model, vectors, progress)
    wrong = comparison.mismatches
    return Verification(
        port=port,
        real_windows=len(real),
        hard_windows=len(hard),
        serial_windows=comparison.serial_windows,
        mismatches=wrong,
        self_test_passed=harness.self_test(),
        changed_tables=_changed_tables(project, harness.link.image) if Connection(port).emulated else (),
        retries=harness.link.retries,
        stage=first_difference(project, wrong[0].window) if wrong else None,
    )


def _changed_tables(project: Project, image: Path | None) -> tuple[str, ...]:
    tables = project.record.tables
    found = read_objects(image, tables) if image else {}
    return tuple(name for name, content in found.items() if digest(content) != tables[name])


def choose_windows(model: Model, windows: Sequence[Window] | None) -> tuple[list[Window], list[Window]]:
    """The real windows and the hard ones, at least SERIAL_WINDOWS in all."""
    real, hard = list(example_windows(model) if windows is None else windows), hard_windows(model)
    for window in real:
        check_window(model, window)
    repeating = SERIAL_WINDOWS - _whole_serial_windows(model)
    for number in range(max(repeating, SERIAL_WINDOWS - len(real) - len(hard))):
        pattern = noise(_PERIOD, seed=number + 1) >> (number % 12)
        samples = np.resize(pattern, model.window).astype(np.int16)
        hard.append(Window(f"repeating noise {number}", samples, usual_speed(model)))
    return real, hard


def check_window(model: Model, window: Window) -> None:
    shaped = window.samples.dtype == np.int16 and window.samples.shape == (model.window,)
    if not (shaped and 0 <= window.centi_rpm < 2**32):
        raise InputError(f"{window.name}: a window is {model.window} int16 samples, with a uint32 speed.")


def _whole_serial_windows(model: Model) -> int:
    """QEMU's UARTs take about 25 kB a second. A window that repeats itself crosses the link in few bytes."""
    return max(1, min(SERIAL_WINDOWS, _SERIAL_SAMPLES // model.window))


def compare(
    harness: Harness,
    model: Model,
    vectors: Sequence[Vector],
    progress: Callable[[float], None] = lambda share: None,
) -> Comparison:
    """In QEMU the first and last few windows cross the serial link, and the rest go by semihosting."""
    fields, mismatches, serial_windows = result_fields(model), [], 0
    whole = _whole_serial_windows(model)
    for number, vector in enumerate(vectors):
        serial = not harness.shared_folder or not whole <= number < len(vectors) - (SERIAL_WINDOWS - whole)
        outcome = harness.diagnose(vector.window, serial=serial, misaligned=number % 2 == 1)
        serial_windows += serial
        wrong = (
            Mismatch(vector.window, field, expected, actual)
            for result in outcome.results
            for field, expected, actual in zip(fields, vector.expected, result, strict=True)
            if expected != actual
        )
        if first := next(wrong, None):
            mismatches.append(first)
        progress((number + 1) / len(vectors))
    return Comparison(len(vectors), serial_windows, tuple(mismatches))
