"""The monitor's part of the C library."""

import re
from collections.abc import Mapping
from dataclasses import asdict, dataclass

from ballpass.codegen.library.emitter import Library, LibraryOptions, answer_identifiers
from ballpass.codegen.monitor import alarms, message, reference, tachometer, velocity
from ballpass.codegen.monitor.application import application_files
from ballpass.codegen.monitor.design import BANDS, UNIT_GAIN, Design
from ballpass.codegen.monitor.memory import BLOCK_BYTES, BLOCK_FORMAT
from ballpass.codegen.monitor.planning import MonitorPlan
from ballpass.codegen.monitor.report import Alarm, State
from ballpass.codegen.rendering import PACKAGE, render

# Joined into one file, in this order, so that all but the public functions are static.
_PARTS = "integers acceleration spectrum velocity baseline alarms queue windows storage message tachometer"
_FUNCTIONS = """init set_speed push clock pause overrun sensor_failed poll revision forget export import save
    load message tachometer_init tachometer_pulse tachometer_pulses tachometer_speed"""


@dataclass(frozen=True)
class MonitorFiles:
    library: Mapping[str, bytes]  # to lie beside the model's own header and source
    sources: tuple[str, ...]
    public_functions: tuple[str, ...]
    application: Mapping[str, bytes]  # by path within the generated folder; empty for a custom sensor


def emit_monitor(
    plan: MonitorPlan, options: LibraryOptions | str, library: Library | None = None
) -> MonitorFiles:
    design, name = plan.design, options if isinstance(options, str) else options.name
    context = {
        "name": name,
        "NAME": name.upper(),
        "plan": plan,
        "design": design,
        "meter": design.meter,
        "model": design.model,
    }
    parts = [_named(f"monitor/{part}.c", name) for part in _PARTS.split()]
    header = render(
        "monitor/header.h.j2",
        **context,
        states=list(State),
        alarms=list(Alarm),
        bands=BANDS,
        block_bytes=BLOCK_BYTES,
        message_bytes=message.MESSAGE_BYTES,
        scaled=design.gain != UNIT_GAIN,
        interface=_named("monitor/interface.h", name),
    )
    source = render(
        "monitor/source.c.j2",
        **context,
        constants=_constants(design),
        tables=_tables(design),
        settings=asdict(plan.settings),
        healthy=[answer_identifiers(design.model)[design.model.answers[index]] for index in design.healthy],
        parts=parts,
    )
    return MonitorFiles(
        library={f"{name}_monitor.h": header.encode(), f"{name}_monitor.c": source.encode()},
        sources=(f"{name}_monitor.c",),
        public_functions=tuple(f"{name}_monitor_{function}" for function in _FUNCTIONS.split()),
        application=application_files(plan, name) if plan.options.board else {},
    )


def _named(path: str, name: str) -> str:
    """The hand-written C is for a model named `detector`."""
    text = (PACKAGE / "firmware" / path).read_text(encoding="utf-8")
    return re.sub(
        r"\b(detector|DETECTOR)_", lambda old: f"{name if old[1].islower() else name.upper()}_", text
    )


def _constants(design: Design) -> dict[str, int]:
    meter = design.meter
    shared = {
        name: value
        for module in (alarms, tachometer)
        for name, value in vars(module).items()
        if name.isupper() and isinstance(value, int) and name not in ("NONE", "BANDS")
    }
    return {
        **shared,
        "MILLI_HZ": meter.milli_hz,
        "CLOCK_SAMPLES": design.clock_samples,
        "CLOCK_PARTS": reference.CLOCK_PARTS,
        "SLOWEST": design.centi_rpm_range[0],
        "FASTEST": design.centi_rpm_range[1],
        "GAIN": design.gain,
        "BATCH": design.batch,
        "DECIMATION": meter.decimation,
        "DECIMATION_SHIFT": meter.decimation_shift,
        "HALF_BITS": meter.length.bit_length() - 2,
        "BINS": meter.bins,
        "LINE_BINS": velocity.LINE_BINS,
        "DIVISOR": meter.divisor,
        "LINE_DIVISOR": meter.line_divisor,
        "LAST_SPAN": meter.transform.last_span,
        "BLOCK_FORMAT": BLOCK_FORMAT,
        "SIGNATURE": design.signature,
        "MESSAGE_VERSION": message.MESSAGE_VERSION,
    }


def _tables(design: Design) -> list[tuple[str, str, list[int]]]:
    meter = design.meter
    return [
        ("uint32_t", "twiddles", meter.transform.twiddles.tolist()),
        ("uint16_t", "places", meter.transform.places.tolist()),
        ("int32_t", "taper", meter.taper[: meter.length // 2].tolist()),
        ("uint32_t", "weights", meter.weights.tolist()),
        ("uint32_t", "lifts", meter.lifts.tolist()),
        ("uint32_t", "band_edges", list(design.band_edges)),
    ]
