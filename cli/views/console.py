"""What every command shares: results go to standard output; progress and notices to standard error."""

import json
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Annotated, Any

import typer

JsonOption = Annotated[bool, typer.Option("--json", help="Print one JSON object and nothing else.")]


def print_json(report: Mapping[str, Any]) -> None:
    print(json.dumps(report, allow_nan=False))


def print_table(header: Sequence[str], rows: Sequence[Sequence[object]]) -> None:
    """The first column is aligned left and the others right. Cells are never read as markup."""
    from rich.console import Console
    from rich.table import Table

    table = Table(box=None, pad_edge=False)
    for column, title in enumerate(header):
        table.add_column(title, justify="right" if column else "left", overflow="fold")
    for row in rows:
        table.add_row(*map(str, row))
    width = None if sys.stdout.isatty() else 1000
    Console(markup=False, emoji=False, highlight=False, width=width).print(table)


@contextmanager
def progress_bar(title: str) -> Iterator[Callable[[float], None]]:
    """Yields a function that takes the share of the work done, from 0 to 1."""
    from rich.console import Console
    from rich.markup import escape
    from rich.progress import Progress

    console = Console(stderr=True)
    progress = Progress(console=console, redirect_stdout=False, transient=console.is_terminal)
    task = progress.add_task(escape(title), total=1.0)

    def advance(share: float) -> None:
        progress.start()  # not before, so that an error in the input is the only message
        progress.update(task, completed=share)

    try:
        yield advance
    finally:
        if progress.live.is_started:
            progress.stop()
