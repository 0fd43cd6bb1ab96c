"""What the detector's templates see of its Python modules."""

from types import ModuleType
from typing import Any

from ballpass.codegen.operators.base import Operator
from ballpass.codegen.operators.machine import MAINS_HZ


def stage_context(operator: Operator, *modules: ModuleType) -> dict[str, Any]:
    """The template defines each of the modules' numbers that it uses, under the same name."""
    fixed = {name: value for module in modules for name, value in vars(module).items()}
    numbers = {name: value for name, value in fixed.items() if name.isupper() and type(value) is int}
    return {"layer": operator, "fixed": fixed, "numbers": numbers, "mains_hz": MAINS_HZ}
