"""Gathering what the report shows. It joins training and firmware, which know nothing of each other."""

import tempfile
from collections.abc import Callable
from pathlib import Path

from ballpass.cli.connecting import windows_of
from ballpass.codegen import GenerateOptions, Model, Project, generate
from ballpass.hil_tests import Bench, Connection, Verification, bench, verify
from ballpass.trainer import ReadOptions

_MOST_WINDOWS = 500


def check_firmware(
    source: Model | Project,
    data: Path | None,
    options: ReadOptions,
    progress: Callable[[float], None],
    target: str | None = None,
    connection: Connection | None = None,
) -> tuple[Bench, Verification]:
    """A bare model is generated and built in a temporary folder."""
    with tempfile.TemporaryDirectory() as folder:
        if isinstance(source, Model):
            source = generate(source, Path(folder) / "firmware", GenerateOptions(target=target)).project
        windows = windows_of(source.model, data, options, _MOST_WINDOWS) if data else None
        verification = verify(source, windows, connection, lambda share: progress(share / 2))
        cost = bench(source, connection=connection)
    progress(1)
    return cost, verification
