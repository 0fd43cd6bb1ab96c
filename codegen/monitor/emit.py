"""The monitor's part of the C library."""

import json
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field

import numpy as np

from ballpass.codegen import older_formats
from ballpass.codegen.kernels.signal.cmsis_dsp import further_fft_files
from ballpass.codegen.library.emitter import Library, LibraryOptions, answer_identifiers
from ballpass.codegen.library.pruning import runtime_for
from ballpass.codegen.monitor import alarms, message, wide_band
from ballpass.codegen.monitor.application import application_files
from ballpass.codegen.monitor.design import BANDS, UNIT_GAIN, Design
from ballpass.codegen.monitor.integers import NONE
from ballpass.codegen.monitor.memory import DEPTH_WORDS, MACHINE_WORDS, block_bytes
from ballpass.codegen.monitor.message import known_layouts, message_bytes, message_layout
from ballpass.codegen.monitor.planning import MonitorPlan
from ballpass.codegen.monitor.report import FIELDS, Alarm, Coding, Report, Severity, State
from ballpass.codegen.monitor.velocity import PEAKS
from ballpass.codegen.operators import machine
from ballpass.codegen.operators.base import Integers
from ballpass.codegen.operators.detector.baseline import LARGEST_RISE
from ballpass.codegen.rendering import firmware_text, render

# They become one file, so that a user's build needs no more, and all but the public functions are static.
_PARTS = """internal.h integers.c acceleration.c slow_band.c wide_band.c velocity.c standstill.c baseline.c
    lines.c machine.c alarms.c axes.c queue.c gain.c windows.c storage.c message.c tachometer.c"""
_TYPES = """settings report storage tachometer sum wide moments slow_band wide_band shape spectrum meter band
    batch memory axis queue"""
_FUNCTIONS = """init set_speed push clock pause overrun sensor_failed poll revision forget export import save
    load message registers tachometer_init tachometer_pulse tachometer_pulses tachometer_speed"""


@dataclass(frozen=True)
class MonitorFiles:
    library: Mapping[str, bytes]  # beside the model's own files, or in their place if the path is the same
    sources: tuple[str, ...]
    public_functions: tuple[str, ...]
    application: Mapping[str, bytes]  # by path within the generated folder; empty for a custom sensor
    decoder: Mapping[str, bytes] = field(default_factory=dict)  # likewise


def emit_monitor(plan: MonitorPlan, options: LibraryOptions, library: Library) -> MonitorFiles:
    design, name = plan.design, options.name
    instruction_set = "portable" if options.portable else options.target.instruction_set
    helium = instruction_set == "helium"
    fft = further_fft_files(design.meter.length // 2, name, options.cmsis_dsp, helium, library.sources)
    answers = list(answer_identifiers(design.model).values())
    scaled = design.gain != UNIT_GAIN
    needed = {"gain.c": scaled, "lines.c": design.machine, "machine.c": design.machine}
    parts = "\n".join(firmware_text(f"monitor/{part}") for part in _PARTS.split() if needed.get(part, True))
    functions = _FUNCTIONS.split() + (["set_machine", "machine"] if design.machine else [])
    layout = message_layout(design.axes)
    context = {
        "name": name,
        "NAME": name.upper(),
        "plan": plan,
        "design": design,
        "meter": design.meter,
        "streams": library.plan.streams,
        "scaled": scaled,
        "sum_bits": 32 if design.meter.decimation_shift <= 16 else 64,
        "states": list(State),
        "fields": FIELDS,
        "lags": wide_band.LAGS,
        "chunk": wide_band.CHUNK,
        "peaks": PEAKS,
    }
    header = render(
        "monitor/header.h.j2",
        **context,
        alarms=list(Alarm),
        severities=list(Severity),
        constants=monitor_constants(plan),
        depth_words=DEPTH_WORDS,
    )
    source = render(
        "monitor/source.c.j2",
        **context,
        types=_TYPES.split() + (["lines", "line_baseline"] if design.machine else []),
        alarms=alarms,
        functions=functions,
        layout=layout,
        unknown_words=sum((getattr(Report(0), member) == NONE) << at for at, member in enumerate(FIELDS)),
        older=older_formats,
        contract=machine,
        largest_rise=LARGEST_RISE,
        healthy=[answers[index] for index in design.healthy],
        settings=asdict(plan.settings),
        tables=_tables(design),
        runtime=runtime_for(parts, instruction_set),
        parts=parts,
    )
    return MonitorFiles(
        library={f"{name}_monitor.h": header.encode(), f"{name}_monitor.c": source.encode(), **fft},
        decoder={f"{name}_decoder.js": payload_decoder(plan, name).encode()},
        sources=(f"{name}_monitor.c",),
        public_functions=tuple(f"{name}_monitor_{function}" for function in functions),
        application=application_files(plan, name) if plan.options.board else {},
    )


def monitor_constants(plan: MonitorPlan) -> dict[str, tuple[int, str]]:
    """The header's `<NAME>_MONITOR_` numbers, with their comments."""
    design = plan.design
    return {
        "AXES": (design.axes, ""),
        "QUEUE": (plan.queue_length, "a queue this long lets the main loop be away for 0.1 s"),
        "CALIBRATED": (int(plan.sensor.counts_per_g is not None), "1 if levels are in physical units"),
        "TOP_HZ": (round(design.meter.top_hz), "the upper end of the velocity's band"),
        "FIRST_VELOCITY": (design.first_velocity_samples, "samples from a gap to the first velocity"),
        "WAKE": (design.wake_samples, "samples to push after a pause, to measure every value on every axis"),
        "BANDS": (BANDS, ""),
        "BLOCK_BYTES": (block_bytes(design.axes), ""),
        "MESSAGE_BYTES": (message_bytes(message_layout(design.axes)), "the first 11 can be sent alone"),
        "REGISTERS": (2 * len(FIELDS), ""),
        "MACHINE_WORDS": (MACHINE_WORDS if design.machine else 0, "words before a machine's baseline"),
    }


def payload_decoder(plan: MonitorPlan, name: str) -> str:
    """JavaScript for a LoRaWAN network server."""
    description, layouts = plan.description, {}
    for (version, length), layout in known_layouts().items():
        rows = [
            {
                "key": FIELDS[member].key,
                **sent._asdict(),
                "perUnit": None
                if FIELDS[member].is_level and not description.counts_per_g
                else FIELDS[member].per_unit,
                "names": list(description.answers if FIELDS[member].is_answer else FIELDS[member].names)
                or None,
            }
            for member, sent in layout.items()
        ]
        layouts[f"{version}/{length}"] = [json.dumps(row) for row in rows]
    return render("monitor/decoder.js.j2", name=name, layouts=layouts, message=message, codings=list(Coding))


def _tables(design: Design) -> dict[str, tuple[Integers, str]]:
    meter = design.meter
    return {
        "taper": (meter.taper[: meter.length // 2].astype(np.int32), "Q31: the rising half of the window."),
        "sines": (meter.sines.astype(np.int16), "Q15: the twiddles of the real transform."),
        "velocity_weights": (meter.weights.astype(np.uint32), "Q32: each bin's power, as velocity."),
        "droop_compensation": (meter.droop_compensation.astype(np.uint32), "Q32: undoes the CIC's droop."),
        "slow_sines": (meter.slow.sines.astype(np.int16), "Q15: the twiddles of the slow band."),
        "slow_gains": (meter.slow.gains.astype(np.int32), "Q16: each slow bin's amplitude, as velocity."),
        "slow_shares": (meter.slow_shares.astype(np.uint32), "Q32: each slow bin's share of the power."),
        "lag_window": (wide_band.LAG_WINDOW.astype(np.int16), "Q12: smooths the wide band's spectrum."),
        "lag_cosines": (wide_band.COSINES.astype(np.int16), "Q12: from its lags to its points."),
        "band_edges": (np.array(design.band_edges, np.uint32), "The baseline's speed bands, in centi-rpm."),
    }
