"""The monitor's part of the C library."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass

import numpy as np

from ballpass.codegen.kernels.signal.cmsis_dsp import further_fft_files
from ballpass.codegen.library.emitter import Library, LibraryOptions, answer_identifiers
from ballpass.codegen.library.pruning import runtime_for
from ballpass.codegen.monitor.application import application_files
from ballpass.codegen.monitor.design import BANDS, UNIT_GAIN, Design
from ballpass.codegen.monitor.memory import BLOCK_BYTES
from ballpass.codegen.monitor.message import MESSAGE_BYTES
from ballpass.codegen.monitor.planning import MonitorPlan
from ballpass.codegen.monitor.report import Alarm, State
from ballpass.codegen.operators.base import Integers
from ballpass.codegen.rendering import PACKAGE, render

# They become one file, so that a user's build needs no more, and all but the public functions are static.
_PARTS = """internal.h integers.c acceleration.c velocity.c baseline.c alarms.c queue.c gain.c windows.c
    storage.c message.c tachometer.c"""
_TYPES = "settings report storage tachometer sum wide moments meter band batch memory queue"
_FUNCTIONS = """init set_speed push clock pause overrun sensor_failed poll revision forget export import save
    load message tachometer_init tachometer_pulse tachometer_pulses tachometer_speed"""


@dataclass(frozen=True)
class MonitorFiles:
    library: Mapping[str, bytes]  # beside the model's own files, or in their place if the path is the same
    sources: tuple[str, ...]
    public_functions: tuple[str, ...]
    application: Mapping[str, bytes]  # by path within the generated folder; empty for a custom sensor


def emit_monitor(plan: MonitorPlan, options: LibraryOptions, library: Library) -> MonitorFiles:
    design, name = plan.design, options.name
    instruction_set = "portable" if options.portable else options.target.instruction_set
    helium = instruction_set == "helium"
    fft = further_fft_files(design.meter.length // 2, name, options.cmsis_dsp, helium, library.sources)
    answers = list(answer_identifiers(design.model).values())
    scaled = design.gain != UNIT_GAIN
    parts = "\n".join(_without_includes(part) for part in _PARTS.split() if scaled or part != "gain.c")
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
    }
    header = render(
        "monitor/header.h.j2",
        **context,
        alarms=list(Alarm),
        bands=BANDS,
        block_bytes=BLOCK_BYTES,
        message_bytes=MESSAGE_BYTES,
    )
    source = render(
        "monitor/source.c.j2",
        **context,
        types=_TYPES.split(),
        functions=_FUNCTIONS.split(),
        healthy=[answers[index] for index in design.healthy],
        settings=asdict(plan.settings),
        tables=_tables(design),
        runtime=runtime_for(parts, instruction_set),
        parts=parts,
    )
    return MonitorFiles(
        library={f"{name}_monitor.h": header.encode(), f"{name}_monitor.c": source.encode(), **fft},
        sources=(f"{name}_monitor.c",),
        public_functions=tuple(f"{name}_monitor_{function}" for function in _FUNCTIONS.split()),
        application=application_files(plan, name) if plan.options.board else {},
    )


def _without_includes(part: str) -> str:
    lines = (PACKAGE / "firmware/monitor" / part).read_text(encoding="utf-8").splitlines(keepends=True)
    return "".join(line for line in lines if not line.startswith("#include")).replace("\n\n\n", "\n\n")


def _tables(design: Design) -> dict[str, tuple[Integers, str]]:
    meter = design.meter
    return {
        "taper": (meter.taper[: meter.length // 2].astype(np.int32), "Q31: the rising half of the window."),
        "sines": (meter.sines.astype(np.int16), "Q15: the twiddles of the real transform."),
        "velocity_weights": (meter.weights.astype(np.uint32), "Q32: each bin's power, as velocity."),
        "droop_compensation": (meter.droop_compensation.astype(np.uint32), "Q32: undoes the CIC's droop."),
        "band_edges": (np.array(design.band_edges, np.uint32), "Of the baseline, in hundredths of an rpm."),
    }
