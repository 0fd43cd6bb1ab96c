"""Writing files so that a failure leaves nothing half-written."""

import os
from pathlib import Path

from ballpass.codegen.errors import InputError


def write_atomically(path: Path, content: bytes) -> None:
    partial = path.parent / f".{path.name}.{os.getpid()}.partial"
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            partial.write_bytes(content)
            partial.replace(path)
        finally:
            partial.unlink(missing_ok=True)
    except OSError as error:
        raise InputError(f"{path}: cannot write it ({error.strerror}). Choose another place.") from error
