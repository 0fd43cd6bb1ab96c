from dataclasses import asdict

from ballpass.cli.options.connecting import BoardOption, HarnessOption, ProfileOption, ProjectArgument
from ballpass.cli.views.console import JsonOption, print_json


def run(
    folder: ProjectArgument,
    board: BoardOption = None,
    harness: HarnessOption = False,
    profile: ProfileOption = False,
    json: JsonOption = False,
) -> None:
    """Compile the library and its firmware, and report their sizes."""
    from ballpass.codegen import build

    built = build(folder, board, harness=harness, profile=profile)
    if json:
        print_json({**asdict(built), "library": str(built.library), "firmware": str(built.firmware)})
        return
    whole = built.firmware_sizes
    print(
        f"{built.library}: {built.flash_bytes:,} B of flash, {built.ram_bytes:,} B of RAM without the stack"
    )
    print(
        f"{built.firmware}: for {built.board}, {whole.flash_bytes:,} B of flash, {whole.ram_bytes:,} B of RAM"
    )
