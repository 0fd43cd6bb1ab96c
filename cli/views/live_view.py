"""A monitor's reports as they arrive: one screen on a terminal, and otherwise a line each."""

from collections import deque
from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from rich.console import Console, Group
from rich.live import Live
from rich.table import Table
from rich.text import Text

from ballpass.cli.options.monitoring import shown

if TYPE_CHECKING:
    from ballpass.hil_tests.link.application import MonitorLink

Reading = Mapping[str, Any]
_TREND_LENGTH = 50


def show_live(link: "MonitorLink", readings: Iterable[Reading]) -> None:
    console = Console(markup=False, emoji=False, highlight=False)
    steps = " .:-=+*#" if console.options.ascii_only else "▁▂▃▄▅▆▇█"
    velocities: deque[float] = deque(maxlen=_TREND_LENGTH)
    with Live(Text("Waiting for the first window"), console=console, refresh_per_second=4) as live:
        for reading in readings:
            if reading["velocity_rms_mm_s"] is not None:
                velocities.append(reading["velocity_rms_mm_s"])
            live.update(_screen(link.description.summary, reading, _trend(velocities, steps)))


def print_lines(link: "MonitorLink", readings: Iterable[Reading]) -> None:
    print(_printable(link.description.summary))
    for reading in readings:
        cells = [
            reading["time"],
            _condition(reading),
            _alarm(reading),
            shown(reading["rpm"], ".0f", "rpm"),
            _velocity(reading),
            shown(reading["acceleration_rms_g"], ".3f", "g"),
            f"overruns {reading['overruns']}",
        ]
        print(_printable("  ".join(cells)), flush=True)


def _screen(summary: str, reading: Reading, trend: str) -> Group:
    def value(key: str, form: str, unit: str = "") -> str:
        return shown(reading[key], form, unit)

    baseline = (
        f"{value('baseline_velocity_mm_s', '.2f', 'mm/s')}, {value('baseline_acceleration_g', '.3f', 'g')}"
    )
    evidence = (
        f"{line['name']} {line['frequency_hz']:.1f} Hz {line['above_floor_db']:+.0f} dB"
        for line in reading["evidence"]
    )
    rows = {
        "Machine": _condition(reading),
        "Speed": value("rpm", ".0f", "rpm"),
        "Velocity": _velocity(reading),
        "Trend": trend,
        "1x, 2x": f"{value('shaft_1x_mm_s', '.2f')}, {value('shaft_2x_mm_s', '.2f', 'mm/s')}",
        "RMS, peak": f"{value('acceleration_rms_g', '.3f')}, {value('acceleration_peak_g', '.3f', 'g')}",
        "Crest, kurtosis": f"{value('crest_factor', '.1f')}, {value('kurtosis', '.1f')}",
        "Baseline": baseline if reading["baseline_learned"] else "not yet learned at this speed",
        "Evidence": ", ".join(evidence) or "-",
        "Sample rate": value("measured_rate_hz", ".1f", "Hz") if reading["measured_rate_hz"] else "nominal",
        "Overruns": str(reading["overruns"]),
    }
    table = Table.grid(padding=(0, 2))
    for title, text in rows.items():
        table.add_row(Text(title, "bold"), Text(_printable(text)))
    banner = Text(_printable(f" {_alarm(reading)} "), "bold white on red" if reading["alarm"] else "green")
    return Group(Text(_printable(summary), "dim"), banner, table)


def _condition(reading: Reading) -> str:
    state = reading["state"].replace("_", " ")
    return f"{state}: {reading['answer']}" if state == "running" else state


def _alarm(reading: Reading) -> str:
    names = [f"bearing ({reading['cause']})" if name == "bearing" else name for name in reading["alarms"]]
    return f"ALARM: {', '.join(names)}" if names else "no alarm"


def _velocity(reading: Reading) -> str:
    zone = f", zone {reading['zone']}" if reading["zone"] else ""
    return shown(reading["velocity_rms_mm_s"], ".2f", "mm/s") + zone


def _trend(values: Sequence[float], steps: str) -> str:
    top = max(values, default=0) or 1
    return "".join(steps[round((len(steps) - 1) * value / top)] for value in values) or "-"


def _printable(text: str) -> str:
    """Names come from the board, and must not steer the terminal."""
    return "".join(character if character.isprintable() else "?" for character in text)
