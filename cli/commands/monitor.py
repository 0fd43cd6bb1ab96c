import sys
import time
from collections.abc import Iterable, Iterator
from contextlib import suppress
from datetime import datetime, timezone
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from ballpass.cli.options.connecting import BaudOption, TimeoutOption
from ballpass.cli.options.monitoring import BoardSpeedOption
from ballpass.cli.views.console import print_json
from ballpass.codegen.errors import InputError

if TYPE_CHECKING:
    from ballpass.hil_tests.link.application import MonitorLink


def run(
    port: Annotated[
        str | None, typer.Option(metavar="URL", help="The board's serial port, or any pyserial URL.")
    ] = None,
    count: Annotated[
        int | None, typer.Option(min=1, metavar="N", help="Stop after this many reports.")
    ] = None,
    seconds: Annotated[
        float | None, typer.Option(min=0, help="Stop at the first report after this long.")
    ] = None,
    rpm: BoardSpeedOption = None,
    relearn: Annotated[
        bool, typer.Option("--relearn", help="First drop the board's baseline and alarms, as after a repair.")
    ] = False,
    decode: Annotated[
        str | None, typer.Option(metavar="HEX", help="Decode one status message, with no board.")
    ] = None,
    model: Annotated[
        Path | None, typer.Option(metavar="M.onnx", help="With --decode: names the answer.")
    ] = None,
    baud: BaudOption = 115_200,
    timeout: TimeoutOption = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print one JSON object a line.")] = False,
) -> None:
    """Watch a board's condition monitor. Ctrl-C ends it."""
    from ballpass.cli.views.live_view import print_lines, show_live
    from ballpass.hil_tests.link.application import MonitorLink
    from ballpass.hil_tests.link.port import FramePort

    if decode is not None and port is None:
        _decode(decode, model, as_json)
        return
    if port is None or decode is not None:
        raise InputError("Give either --port, to watch a board, or --decode, to read a status message.")
    with FramePort(port, baud) as frames, suppress(KeyboardInterrupt):
        link = MonitorLink(frames, timeout)
        if rpm is not None:
            link.set_speed(rpm)
        if relearn:
            link.forget()
        readings = islice(_readings(link, seconds), count)
        if as_json:
            _print_json_lines(readings)
        elif sys.stdout.isatty():
            show_live(link, readings)
        else:
            print_lines(link, readings)


def _readings(link: "MonitorLink", seconds: float | None) -> Iterator[dict[str, Any]]:
    began = time.monotonic()
    for report in link.reports():
        now = datetime.now(timezone.utc).isoformat(timespec="milliseconds")
        yield {"time": now, **link.description.readable(report)}
        if seconds is not None and time.monotonic() - began >= seconds:
            return


def _print_json_lines(readings: Iterable[dict[str, Any]]) -> None:
    for reading in readings:
        print_json(reading)
        sys.stdout.flush()


def _decode(text: str, model: Path | None, as_json: bool) -> None:
    from ballpass.codegen.graph.model_file import load_model
    from ballpass.codegen.monitor.message import decode_message

    try:
        message = bytes.fromhex(text)
    except ValueError:
        raise InputError(
            f"{text[:40]!r} is not hexadecimal. Give the message's bytes, two digits each."
        ) from None
    fields = decode_message(message, load_model(model).answers if model else ())
    if as_json:
        print_json(fields)
    else:
        print("\n".join(f"{name}: {value}" for name, value in fields.items()))
