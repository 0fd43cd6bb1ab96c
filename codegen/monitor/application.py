"""The files of the example application, which runs the monitor on a board."""

import math
import re

from ballpass.codegen.monitor.planning import MonitorPlan
from ballpass.codegen.monitor.sensors import ADC_TIMER_HZ
from ballpass.codegen.rendering import PACKAGE, render

APPLICATION = "application"
_SLOWEST_TICK_US = 20_000
_SAMPLES_A_TICK = 8  # a quarter of the FIFO


def _named(path: str, name: str) -> str:
    """The hand-written C is for a model named `detector`."""
    text = (PACKAGE / "firmware" / path).read_text(encoding="utf-8")
    return re.sub(
        r"\b(detector|DETECTOR)_", lambda old: f"{name if old[1].islower() else name.upper()}_", text
    )


def application_files(plan: MonitorPlan, name: str) -> dict[str, bytes]:
    sensor, options = plan.sensor, plan.options
    own = ["main.c", "host.c", "uart.c", "timing.c", "flash.c", "application.h", "nrf52840.h", "memory.ld"]
    tick_us = _SLOWEST_TICK_US
    constants: dict[str, object] = {"TACHOMETER_PULSES": options.pulses if plan.speed == "tachometer" else 0}
    if sensor.name == "adc":
        own, drivers = [*own, "adc_input.c"], []
        constants["ADC_TICKS"] = f"{round(ADC_TIMER_HZ / sensor.rate_hz)}u"
        constants["ADC_BLOCK"] = f"{16 * round(sensor.rate_hz * tick_us / 16e6)}u"  # for the unrolled loops
    else:
        own += ["fifo_input.c", "buses.h", "i2c.c", "spi.c"]
        drivers = ["ballpass_sensor.h", f"{sensor.name}.c"]
        tick_us = min(tick_us, round(1e6 * _SAMPLES_A_TICK / sensor.rate_hz))
        constants["SENSOR_DRIVER"] = f"ballpass_{sensor.name}"
        constants["SENSOR_RATE_HZ"] = round(sensor.rate_hz)
        constants["SENSOR_AXIS"] = "xyz".index(options.axis)
    constants["TICK_US"] = tick_us
    constants["SILENT_TICKS"] = f"{math.ceil(1e6 * max(plan.design.window_seconds, 0.1) / tick_us)}u"

    paths = [*(f"monitor/{options.board}/{file}" for file in own), *(f"sensors/{file}" for file in drivers)]
    files = {path.rpartition("/")[2]: _named(path, name) for path in paths}
    text = plan.description.as_bytes().decode()
    pieces = [text[start : start + 64] for start in range(0, len(text), 64)]
    files["configuration.h"] = render(
        "monitor/configuration.h.j2", name=name, constants=constants, description=pieces
    )
    return {f"{APPLICATION}/{file}": content.encode() for file, content in files.items()}
