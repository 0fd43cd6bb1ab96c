"""Every file of a generated project."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from ballpass.codegen.graph import LINE_FIELDS, Status
from ballpass.codegen.library import Library, answer_identifiers
from ballpass.codegen.model import Model
from ballpass.codegen.model_file import model_bytes, model_id
from ballpass.codegen.monitor.emit import MonitorFiles
from ballpass.codegen.project.boards import FIRMWARE, Board
from ballpass.codegen.project.exports import export_files, library_folder
from ballpass.codegen.project.folder import MODEL
from ballpass.codegen.project.hardware import Hardware
from ballpass.codegen.project.options import GenerateOptions
from ballpass.codegen.project.vectors import (
    Window,
    built_in_windows,
    first_diagnosed,
    golden_bytes,
    usual_speed,
)
from ballpass.codegen.rendering import render

_SELF_TEST_BLOCK = 1021  # a prime, so that its repeats do not line up with a decimator or an FFT
_HARNESS_RAM = 4096
_BUDGET_HZ = 64_000_000


@dataclass(frozen=True)
class Contents:
    model: Model
    library: Library
    options: GenerateOptions
    hardware: Hardware
    monitor: MonitorFiles

    def files(self) -> dict[str, bytes]:
        name = self.options.name
        library = {
            **self.library.files,
            **self.monitor.library,
            f"{name}_self_test.h": self._render("self_test.h"),
            f"{name}_self_test.c": self._render("self_test.c", golden=self._self_test_vector()),
        }
        files = {
            **export_files(self.options.format, library, self._context),
            **self.monitor.application,
            MODEL: model_bytes(self.model),
            "Makefile": self._render("Makefile"),
            "README.md": self._render("README.md"),
            "golden.json": golden_bytes(self.model, built_in_windows(self.model)),
            f"test_{name}.py": self._render("test.py", budgets=self._budgets()),
            "harness/ballpass_model.h": self._render("ballpass_model.h"),
            **_copy_of(FIRMWARE / "harness", "harness"),
            **_copy_of(FIRMWARE / "boards" / "common", "boards/common"),
        }
        for board in self.hardware.boards.values():
            files |= {f"boards/{board.name}/{file}": text for file, text in self._board_files(board).items()}
        return files

    def _render(self, template: str, **context: Any) -> bytes:
        return render(f"project/{template}.j2", **self._context, **context).encode()

    @cached_property
    def _context(self) -> dict[str, Any]:
        name, library, hardware = self.options.name, self.library, self.hardware
        functions = ["run", "answer_name"]
        functions += ["start", "push", "finish"] if library.plan.streams else []
        functions += ["line_name"] if self.model.line_names else []
        return {
            "name": name,
            "NAME": name.upper(),
            "model": self.model,
            "model_id": model_id(self.model),
            "answers": answer_identifiers(self.model),
            "line_fields": LINE_FIELDS,
            "options": self.options,
            "target": hardware.target,
            "float_abi": hardware.float_abi,
            "board": hardware.board.name,
            "boards": list(hardware.boards),
            "steps": library.plan.steps,
            "streams": library.plan.streams,
            "usual_speed": usual_speed(self.model),
            "workspace_bytes": library.workspace_bytes,
            "cpu_flags": hardware.target.compiler_flags(hardware.float_abi),
            "optimize_flag": "-Os" if self.options.optimize == "size" else "-O2",
            "root": library_folder(self.options.format),
            "own_sources": [f"{name}.c", f"{name}_self_test.c", *self.monitor.sources],
            "dsp_sources": [source for source in library.sources if source != f"{name}.c"],
            "public_functions": [f"{name}_{function}" for function in functions]
            + [*self.monitor.public_functions],
            "application_board": self.options.monitor and self.options.monitor.board,
        }

    def _self_test_vector(self) -> dict[str, Any]:
        model = self.model
        stored = min(model.window, _SELF_TEST_BLOCK) if self.library.plan.streams else model.window
        candidates = [
            Window(window.name, np.resize(window.samples[:stored], model.window), window.centi_rpm)
            for window in built_in_windows(model)
        ]
        vector = first_diagnosed(model, candidates)
        status, answer, *rest = vector.expected
        return {
            "samples": vector.window.samples[:stored].tolist(),
            "centi_rpm": vector.window.centi_rpm,
            "status": Status(status).name,
            "answer": answer_identifiers(model)[model.answers[answer]],
            "scores": rest[: len(model.labels)],
            "lines": np.reshape(rest[len(model.labels) :], (-1, len(LINE_FIELDS))).tolist(),
        }

    def _board_files(self, board: Board) -> dict[str, bytes]:
        needed = 2 * self.model.window + self.library.workspace_bytes + board.stack_bytes + _HARNESS_RAM
        flags = ["-DBALLPASS_SEMIHOSTING"] if board.qemu else []
        flags += ["-DBALLPASS_HOLD_WINDOW"] if needed <= board.ram.size else []
        return {
            **board.files,
            "board.mk": render("project/board.mk.j2", flags=flags).encode(),
            "memory.ld": render("project/memory.ld.j2", board=board).encode(),
        }

    def _budgets(self) -> dict[str, Any]:
        board = self.hardware.board
        return {
            "work": round(_BUDGET_HZ * max(1, self.model.window / self.model.sample_rate_hz)),
            "flash_bytes": board.flash.size,
            "stack_bytes": board.stack_bytes // 2,
        }


def _copy_of(folder: Path, prefix: str) -> dict[str, bytes]:
    return {f"{prefix}/{path.name}": path.read_bytes() for path in sorted(folder.glob("[!.]*"))}
