"""The files that make a generated folder a library of another build system."""

import hashlib
import io
import struct
import zipfile
from collections.abc import Mapping
from typing import Any

from ballpass.codegen.project.options import Format
from ballpass.codegen.rendering import render

# The first date that a zip file can hold. A real one would make the same model give different bytes.
_ZIP_EPOCH = (1980, 1, 1, 0, 0, 0)


def library_folder(kind: Format) -> str:
    """Arduino compiles all that is under `src`, and nothing else."""
    return "src/" if kind == "arduino" else ""


def package_version(library: Mapping[str, bytes]) -> str:
    """From the code itself, since package managers keep what they have if its version is the same."""
    digest = hashlib.sha256(b"".join(content for _, content in sorted(library.items()))).digest()
    return "1.{}.{}".format(*struct.unpack_from(">2H", digest))


def export_files(kind: Format, library: Mapping[str, bytes], context: Mapping[str, Any]) -> dict[str, bytes]:
    """The library's own files, each where this build system wants it, and the files that describe them."""
    name, version = context["name"], package_version(library)
    description = f"ballpass.{name}.pdsc"
    templates = {
        "make": {},
        "cmake": {"CMakeLists.txt": "CMakeLists.txt"},
        "cmsis-pack": {description: "pack.pdsc"},
        "zephyr": {
            "zephyr/module.yml": "zephyr/module.yml",
            "zephyr/Kconfig": "zephyr/Kconfig",
            "zephyr/CMakeLists.txt": "zephyr/CMakeLists.txt",
        },
        "arduino": {
            f"{name}.h": "arduino/forward.h",
            "library.properties": "arduino/library.properties",
            "library.json": "arduino/library.json",
            "examples/Diagnose/Diagnose.ino": "arduino/Diagnose.ino",
        },
    }[kind]
    files = {f"{library_folder(kind)}{path}": content for path, content in library.items()}
    others = sorted(
        path for path in library if path not in (*context["own_sources"], *context["dsp_sources"])
    )
    for path, template in templates.items():
        files[path] = render(
            f"exports/{template}.j2", **context, version=version, other_files=others
        ).encode()
    if kind == "cmsis-pack":
        files[f"ballpass.{name}.{version}.pack"] = _zipped(files)
    return files


def _zipped(files: Mapping[str, bytes]) -> bytes:
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for path, content in sorted(files.items()):
            member = zipfile.ZipInfo(path, _ZIP_EPOCH)
            member.create_system, member.external_attr = 3, 0o644 << 16
            archive.writestr(member, content, zipfile.ZIP_DEFLATED)
    return buffer.getvalue()
