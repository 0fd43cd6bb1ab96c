from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer

from ballpass.cli.views.console import JsonOption, print_json, progress_bar
from ballpass.cli.views.scores import print_training
from ballpass.codegen.errors import CheckError, InputError
from ballpass.codegen.files import MODEL_FILE, check_output

_TOOLS = ("arm-none-eabi-gcc", "make", "qemu-system-arm")
_MODEL, _RECORDINGS, _FIRMWARE = "model.onnx", "recordings", "firmware"


def run(
    out: Annotated[Path, typer.Option(metavar="DIR", help="The folder to write.")] = Path("ballpass-demo"),
    as_json: JsonOption = False,
) -> None:
    """Simulate a machine, then train, generate, build and verify in QEMU. It needs no data."""
    from ballpass.cli.options.connecting import windows_of
    from ballpass.codegen import build, generate, save_model
    from ballpass.codegen.project.tools import find_tool
    from ballpass.hil_tests import Connection, verify
    from ballpass.trainer import ReadOptions, TrainSettings, train
    from ballpass.trainer.simulator.demo import (
        BEARING,
        check_recordings,
        save_recordings,
        simulated_recordings,
    )

    def say(text: str) -> None:
        typer.echo(text, err=as_json)

    for tool in _TOOLS:
        find_tool(tool)
    check_output(out / _MODEL, MODEL_FILE)
    _refuse_foreign_files(out)

    say(f"1. Simulating a motor with a {BEARING} bearing. These signals are simulated, not measured.")
    recordings = simulated_recordings()
    check_recordings(recordings, out / _RECORDINGS)

    say("\n2. Training a vector-CFNN.")
    with progress_bar("Training") as progress:
        training = train(recordings, TrainSettings(model="vector-cfnn", split="random"), progress=progress)
        progress(1)
    model = replace(training.model, facts={**training.model.facts, "demo": True})
    save_model(model, out / _MODEL)
    save_recordings(recordings, out / _RECORDINGS)
    if not as_json:
        print_training(training, out / _MODEL)

    say("\n3. Generating C for a Cortex-M4, and building it.")
    project = generate(model, out / _FIRMWARE).project
    built = build(project)
    say(f"{built.library}: {built.flash_bytes:,} B of flash, {built.ram_bytes:,} B of RAM without the stack")

    say("\n4. Comparing the firmware in QEMU with the Python reference.")
    with progress_bar("Verifying") as progress:
        windows = windows_of(model, out / _RECORDINGS, ReadOptions(), None)
        result = verify(project, windows, Connection(), progress)
    say(f"{len(result.mismatches)} mismatches in {result.windows:,} windows")

    if as_json:
        sizes = {"flash_bytes": built.flash_bytes, "ram_bytes": built.ram_bytes}
        checks = {"windows": result.windows, "mismatches": len(result.mismatches)}
        print_json({"simulated": True, "folder": str(out), **training.as_dict(), **sizes, **checks})
    if not result.passed:
        raise CheckError(f"{project.folder}: the firmware is not equal to the reference. {result.explain()}")
    say(f"\nNext: ballpass predict {out / _MODEL} {out / _RECORDINGS / recordings[-1].path}")
    say(f"      ballpass bench {project.folder}")


def _refuse_foreign_files(out: Path) -> None:
    from ballpass.codegen import load_model

    if (out / _MODEL).is_file() and load_model(out / _MODEL).facts.get("demo"):
        return
    for path in (out / _MODEL, out / _RECORDINGS, out / _FIRMWARE):
        if path.exists():
            raise InputError(
                f"{path}: the demo did not write it, and would replace it. Choose another --out."
            )
