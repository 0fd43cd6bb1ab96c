"""Holding a model to `--max-flash`, `--max-ram` and `--max-cycles`, by measuring its firmware."""

from collections.abc import Callable
from typing import Protocol

from ballpass.codegen.errors import InputError
from ballpass.codegen.graph.model import Model
from ballpass.trainer.settings import TrainSettings, option_name

_BUDGETS = {
    "flash_bytes": ("max_flash", "B of flash"),
    "ram_bytes": ("max_ram", "B of RAM"),
    "cycles": ("max_cycles", "cycles"),
}


class Cost(Protocol):
    """What `ballpass.hil_tests.bench` measures."""

    @property
    def flash_bytes(self) -> int: ...
    @property
    def ram_bytes(self) -> int: ...
    @property
    def stack_bytes(self) -> int | None: ...
    @property
    def cycles(self) -> int | None: ...
    @property
    def instructions(self) -> int | None: ...


Measure = Callable[[Model, str], Cost]  # takes a model and a target


def cost_of(model: Model, settings: TrainSettings, measure: Measure | None) -> dict[str, int]:
    """Empty where there is no budget."""
    if not (settings.max_flash or settings.max_ram or settings.max_cycles):
        return {}
    if measure is None:
        raise InputError(
            "A budget needs a way to measure firmware. Pass measure=ballpass.hil_tests.bench_model."
        )
    measured = measure(model, settings.target)
    return {
        "flash_bytes": measured.flash_bytes,
        "ram_bytes": measured.ram_bytes + (measured.stack_bytes or 0),
        "cycles": measured.cycles or measured.instructions or 0,  # some cores have no model of their cycles
    }


def excess(cost: dict[str, int], settings: TrainSettings) -> str | None:
    excesses = [
        f"it needs {cost[key]:,} {unit}, over {option_name(option)} {budget}"
        for key, (option, unit) in _BUDGETS.items()
        if (budget := getattr(settings, option)) and cost[key] > budget
    ]
    return "; ".join(excesses) or None


def check_budget(name: str, model: Model, settings: TrainSettings, measure: Measure | None) -> None:
    if found := excess(cost_of(model, settings, measure), settings):
        raise InputError(f"--model {name} is too big: {found}. Raise the budget, or use --model auto.")
