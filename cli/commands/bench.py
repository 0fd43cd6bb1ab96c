from dataclasses import asdict

from ballpass.cli.options.connecting import (
    BaudOption,
    BoardOption,
    PortOption,
    ProjectArgument,
    TimeoutOption,
)
from ballpass.cli.views.console import JsonOption, print_json, print_table

_CYCLES = {
    "modelled": "Cycles are modelled from Arm's timings with no wait states, not read from a board.",
    "counter": "Cycles are read from the core's cycle counter.",
    None: "There are no cycles: this core has no model in QEMU, or its counter does not run.",
}


def run(
    folder: ProjectArgument,
    port: PortOption = "qemu",
    board: BoardOption = None,
    baud: BaudOption = 115200,
    timeout: TimeoutOption = None,
    json: JsonOption = False,
) -> None:
    """Show the instructions, cycles, flash, RAM and stack of each stage."""
    from ballpass.hil_tests import Connection
    from ballpass.hil_tests.costs.benchmark import Bench, StageCost, bench

    result = bench(folder, connection=Connection(port, board, baud, timeout))
    if json:
        print_json(asdict(result))
        return
    rows = []
    costs: list[StageCost | Bench] = [*result.stages, result]
    for name, cost in zip([*(stage.name for stage in result.stages), "in all"], costs, strict=True):
        figures = (cost.instructions, cost.cycles, cost.flash_bytes, cost.ram_bytes, cost.stack_bytes)
        rows.append([name, *("-" if figure is None else f"{figure:,}" for figure in figures)])
    print_table(["stage", "instructions", "cycles", "flash B", "RAM B", "stack B"], rows)
    print(f"{result.target} on {port}, for the slowest of {result.windows_tried} windows: {result.window}.")
    print(_CYCLES[result.cycles_source])
    print("Stack is measured. Stages share their RAM and stack.")
