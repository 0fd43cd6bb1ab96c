"""The entry point: gathers the commands, and turns failures into one message and an exit status."""

import importlib
import io
import logging
import sys
from typing import Annotated

import typer

from ballpass.codegen.errors import BallpassError

# In the order of the work, which is that of `--help`.
_COMMANDS = (
    *("demo", "fetch", "inspect", "train", "import_", "evaluate", "predict"),
    *("generate", "build", "verify", "bench", "report", "flash", "monitor", "record", "replay"),
)

app = typer.Typer(
    add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False, rich_markup_mode=None
)
for _name in _COMMANDS:
    app.command(_name.rstrip("_"))(importlib.import_module(f"ballpass.cli.commands.{_name}").run)


class _Notices(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        # Looked up each time, because a progress bar redirects standard error while it shows.
        print(f"note: {record.getMessage()}", file=sys.stderr)


def _show_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(f"ballpass {version('ballpass')}")
        raise typer.Exit


@app.callback()
def _start(
    _: Annotated[bool, typer.Option("--version", callback=_show_version, help="Show the version.")] = False,
) -> None:
    """Bearing-fault detectors as verified fixed-point firmware for Arm Cortex-M."""
    notices = logging.getLogger("ballpass")
    notices.handlers = [_Notices()]
    notices.setLevel(logging.INFO)


def main(arguments: list[str] | None = None) -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):  # a label may hold characters that the console lacks
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        app(arguments, prog_name="ballpass")
    except BallpassError as error:
        print(f"error: {error}", file=sys.stderr)
        sys.exit(error.exit_status)
