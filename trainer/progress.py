"""How slow work says how far it has got."""

from collections.abc import Callable

Progress = Callable[[float], None]  # takes the share that is done, from 0 to 1


def no_progress(share: float) -> None:
    """The default, for a caller who does not watch."""


def part_of(progress: Progress, start: float, end: float) -> Progress:
    """For a step that takes the whole from `start` to `end`."""
    return lambda share: progress(start + share * (end - start))
