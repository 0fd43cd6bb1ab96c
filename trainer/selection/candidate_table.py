"""The candidates that `--model auto` tried, as the terminal and the report show them."""

from collections.abc import Mapping
from typing import Any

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


def candidate_table(choice: Mapping[str, Any]) -> tuple[list[str], list[list[str]]]:
    """The header and the rows, from a model's `facts["auto"]`."""
    tried = [row for row in choice["candidates"] if row["parameters"] is not None]
    shown = {key: column for key, column in _COLUMNS.items() if any(row[key] is not None for row in tried)}

    def cells(row: Mapping[str, Any]) -> list[str]:
        return ["-" if row[key] is None else format(row[key], form) for key, (_, form) in shown.items()]

    return ["model", *(title for title, _ in shown.values())], [[row["model"], *cells(row)] for row in tried]
