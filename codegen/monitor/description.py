"""What a monitor says of itself, and its reports in names and physical units."""

import json
from dataclasses import asdict, dataclass
from typing import Any

from ballpass.codegen.graph.graph import LINE_FIELDS
from ballpass.codegen.monitor.integers import NONE
from ballpass.codegen.monitor.message import alarm_names, encode_message
from ballpass.codegen.monitor.options import ZONES
from ballpass.codegen.monitor.report import WORDS, Report, State


@dataclass(frozen=True)
class Description:
    """The board holds this as JSON, so that watching it needs no other file."""

    model_id: int
    answers: tuple[str, ...]
    classes: int
    line_names: tuple[str, ...]
    window: int
    sample_rate_hz: float
    sensor: str
    counts_per_g: float | None
    velocity_band_hz: tuple[float, float]
    machine_class: str | None
    speed: float | str | None

    def as_bytes(self) -> bytes:
        return json.dumps(asdict(self), separators=(",", ":")).encode()

    @classmethod
    def from_bytes(cls, text: bytes) -> "Description":
        facts = json.loads(text)
        lists = {name: tuple(facts[name]) for name in ("answers", "line_names", "velocity_band_hz")}
        return cls(**{**facts, **lists})

    @property
    def summary(self) -> str:
        speed = f"from the {self.speed}" if isinstance(self.speed, str) else f"{self.speed or 0:g} rpm"
        zones = f"ISO zones of class {self.machine_class}" if self.machine_class else None
        low, high = self.velocity_band_hz
        return ", ".join(
            [
                f"{self.sensor} at {self.sample_rate_hz:g} Hz",
                f"speed {speed}" if self.speed else "no shaft speed",
                f"velocity from {low:g} to {high:g} Hz" if self.counts_per_g else "sensitivity unknown",
                zones or "no ISO zones without --machine-class",
            ]
        )

    @property
    def report_words(self) -> int:
        return 2 + len(WORDS) + self.classes + len(LINE_FIELDS) * len(self.line_names)

    def readable(self, report: Report) -> dict[str, Any]:
        """Levels are null where the sensitivity is not known."""

        def level(value: int, per_unit: int) -> float | None:
            return scaled(value, per_unit) if self.counts_per_g else None

        lines = zip(self.line_names, *[iter(report.lines)] * len(LINE_FIELDS), strict=True)
        return {
            "number": report.number,
            "samples": report.samples,
            "state": State(report.state).name.lower(),
            "answer": self.answers[report.answer],
            "alarm": bool(report.alarms),
            "alarms": alarm_names(report.alarms),
            "cause": None if report.cause == NONE else self.answers[report.cause],
            "rpm": scaled(report.centi_rpm, 100),
            "velocity_rms_mm_s": level(report.velocity_um_s, 1000),
            "velocity_band_hz": list(self.velocity_band_hz),
            "zone": None if report.zone == NONE else ZONES[report.zone],
            "shaft_1x_mm_s": level(report.shaft_1x_um_s, 1000),
            "shaft_2x_mm_s": level(report.shaft_2x_um_s, 1000),
            "acceleration_rms_g": level(report.rms_micro_g, 10**6),
            "acceleration_peak_g": level(report.peak_micro_g, 10**6),
            "crest_factor": scaled(report.centi_crest, 100),
            "kurtosis": scaled(report.centi_kurtosis, 100),
            "baseline_learned": report.baseline_rms_micro_g != NONE,
            "baseline_velocity_mm_s": level(report.baseline_velocity_um_s, 1000),
            "baseline_acceleration_g": level(report.baseline_rms_micro_g, 10**6),
            "measured_rate_hz": scaled(report.milli_hz, 1000),
            "overruns": report.overruns,
            "scores": list(report.scores),
            "evidence": [
                {"name": name, "frequency_hz": centi_hz / 100, "above_floor_db": centi_db / 100}
                for name, found, centi_hz, centi_db in lines
                if found
            ],
            "message": encode_message(report).hex(),
        }


def scaled(value: int, per_unit: int) -> float | None:
    return None if value == NONE else value / per_unit
