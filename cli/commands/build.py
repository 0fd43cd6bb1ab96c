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
        firmware = built.firmware and str(built.firmware)
        print_json({**asdict(built), "library": str(built.library), "firmware": firmware})
        return
    print(
        f"{built.library}: {built.flash_bytes:,} B of flash, {built.ram_bytes:,} B of RAM without the stack"
    )
    if whole := built.firmware_sizes:
        sizes = f"{whole.flash_bytes:,} B of flash, {whole.ram_bytes:,} B of RAM"
        print(f"{built.firmware}: for {built.board}, {sizes}")
