"""The candidates that `--model auto` tried, as the terminal and the report show them."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from ballpass.trainer.scoring.evaluation import Evaluation

_COLUMNS = {
    "parameters": ("parameters", ","),
    "window": ("window", ""),
    "mean_recall": ("mean recall", ".1%"),
    "accuracy": ("accuracy", ".1%"),
    "unknown": ("unknown", ".1%"),
    "flash_bytes": ("flash B", ","),
    "ram_bytes": ("RAM B", ","),
    "cycles": ("cycles", ","),
}


@dataclass
class Row:
    model: str
    parameters: int | None = None
    window: int | None = None
    score: Evaluation | None = None
    cost: dict[str, int] | None = None
    dropped: str | None = None  # why

    def as_dict(self) -> dict[str, Any]:
        return {
            "model": self.model,
            "parameters": self.parameters,
            "window": self.window,
            "mean_recall": self.score.mean_recall if self.score else None,
            "accuracy": self.score.accuracy if self.score else None,
            "unknown": self.score.share("unknown") if self.score else None,
            **(self.cost or dict.fromkeys(("flash_bytes", "ram_bytes", "cycles"))),
            "dropped": self.dropped,
        }


def causes(rows: Sequence[Row]) -> list[str]:
    """A line for each reason that candidates were dropped for."""
    models_of: dict[str, list[str]] = {}
    for row in reversed(rows):
        if row.dropped:
            models_of.setdefault(row.dropped.rstrip("."), []).insert(0, row.model)
    return [f"{', '.join(names)}: {cause}." for cause, names in models_of.items()]


def candidate_table(choice: Mapping[str, Any]) -> tuple[list[str], list[list[str]]]:
    """The header and the rows, from a model's `facts["auto"]`."""
    tried = [row for row in choice["candidates"] if row["parameters"] is not None]
    shown = {key: column for key, column in _COLUMNS.items() if any(row[key] is not None for row in tried)}

    def cells(row: Mapping[str, Any]) -> list[str]:
        return ["-" if row[key] is None else format(row[key], form) for key, (_, form) in shown.items()]

    return ["model", *(title for title, _ in shown.values())], [[row["model"], *cells(row)] for row in tried]
