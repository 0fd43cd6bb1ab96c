"""Diagnosing one recording."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from statistics import mode
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ballpass.codegen.errors import InputError
from ballpass.codegen.graph.graph import Status
from ballpass.codegen.graph.model import Diagnoses, Model
from ballpass.codegen.operators.machine import Cause, Finding, Machine
from ballpass.trainer.bearings import Orders
from ballpass.trainer.data.machines import MachineOptions, own_bearing
from ballpass.trainer.data.windows import recordings_of, window_batches
from ballpass.trainer.recordings import ReadOptions, Recording, read_recording
from ballpass.trainer.scoring.explanation import explain, why_unknown
from ballpass.trainer.scoring.findings import Findings, recording_findings, window_findings
from ballpass.trainer.scoring.levels import Levels, measure_levels
from ballpass.trainer.scoring.verdict import UNDIAGNOSED, is_fault, verdict_of


@dataclass(frozen=True)
class Evidence:
    """A spectral line, over the windows that gave the verdict."""

    name: str
    found_share: float
    frequency_hz: float  # the median where it was found
    above_floor_db: float


@dataclass(frozen=True, eq=False)
class Prediction:
    model: Model
    recording: Recording
    diagnoses: Diagnoses  # the integers that the C returns
    start_seconds: NDArray[np.float64]
    window_findings: Sequence[Findings]
    machine: Machine | None  # as the model was told of it
    bearings: Sequence[Orders]  # those that `Findings.bearing` numbers

    @cached_property
    def answers(self) -> list[str]:
        return np.array(self.model.answers)[self.diagnoses.answers].tolist()

    @property
    def counts(self) -> dict[str, int]:
        """Commonest first; of equals, the one that came first."""
        return dict(Counter(self.answers).most_common())

    @cached_property
    def verdict(self) -> str:
        return verdict_of(self.answers)

    @cached_property
    def findings(self) -> Findings:
        windows = zip(self.answers, self.window_findings, strict=True)
        diagnosed = [(answer, found) for answer, found in windows if answer not in UNDIAGNOSED]
        deciding = [found for answer, found in diagnosed if answer == self.verdict]
        return recording_findings([found for _, found in diagnosed], deciding)

    @cached_property
    def levels(self) -> Levels:
        return measure_levels(self.recording, self.findings.rpm)

    @property
    def _unknown_cause(self) -> Cause:
        """The commonest, where a physics detector itself answered `unknown`, and not a check before it."""
        findings = self.diagnoses.findings
        if findings is None or self.verdict != "unknown":
            return Cause.NONE
        causes = findings[self.diagnoses.statuses == Status.OK, Finding.UNKNOWN_CAUSE].tolist()
        return Cause(mode(causes or [Cause.NONE]))

    @property
    def seems_stopped(self) -> bool:
        return self._unknown_cause == Cause.STOPPED

    @property
    def outvoted(self) -> list[int]:
        """The windows that show a fault, where the verdict is none."""
        return [] if is_fault(self.verdict) else [at for at, one in enumerate(self.answers) if is_fault(one)]

    @property
    def explanation(self) -> list[str]:
        """The findings in sentences, and how many windows the verdict leaves out."""
        if self.verdict in UNDIAGNOSED:
            cause = self._unknown_cause
            return [why_unknown(cause, self.model.sample_rate_hz)] if cause else []
        sentences = (
            [*explain(self.verdict, self.findings, self.machine, self.bearings)] if self.machine else []
        )
        if outvoted := self.outvoted:
            answer, start = mode(self.answers[at] for at in outvoted), self.start_seconds[outvoted[0]]
            sentences.append(
                f"A fault, mostly `{answer}`, shows in {len(outvoted)} of {len(self.answers)} windows, first "
                f"at {start:.1f} s. A verdict needs a third of them."
            )
        if left_out := sum(answer in UNDIAGNOSED for answer in self.answers):
            sentences.append(
                f"{left_out} of {len(self.answers)} windows could not be diagnosed, and do not count."
            )
        return sentences

    @property
    def evidence(self) -> list[Evidence]:
        if self.verdict == "sensor_fault" or (self.machine and self.verdict in UNDIAGNOSED):
            return []
        lines = self.diagnoses.lines[self.diagnoses.answers == self.model.answers.index(self.verdict)]
        evidence = []
        for name, line in zip(self.model.line_names, lines.swapaxes(0, 1), strict=True):
            if len(found := line[line[:, 0] != 0]):
                hertz, decibels = (np.median(found[:, 1:], axis=0) / 100).tolist()
                evidence.append(Evidence(name, len(found) / len(line), hertz, decibels))
        return evidence

    def as_dict(self) -> dict[str, Any]:
        diagnoses = self.diagnoses
        columns = (self.start_seconds.tolist(), diagnoses.statuses.tolist(), diagnoses.scores.tolist())
        windows: list[dict[str, Any]] = [
            {"start_s": start, "answer": answer, "status": Status(status).name.lower(), "scores": scores}
            for answer, start, status, scores in zip(self.answers, *columns, strict=True)
        ]
        for window, findings in zip(windows, self.window_findings, strict=True):
            window.update(vars(findings))
        if self.model.line_names:
            for window, lines in zip(windows, diagnoses.lines.tolist(), strict=True):
                window["lines"] = [
                    {"name": name, "found": bool(found), "frequency_hz": hz / 100, "above_floor_db": db / 100}
                    for name, (found, hz, db) in zip(self.model.line_names, lines, strict=True)
                ]
        return {
            "verdict": self.verdict,
            **vars(self.findings),
            **vars(self.levels),
            "explanation": self.explanation,
            "labels": list(self.model.labels),
            "counts": self.counts,
            "evidence": [vars(line) for line in self.evidence],
            "windows": windows,
        }


def predict(
    model: Model,
    source: Path | str | Recording,
    options: ReadOptions | None = None,
    machine: MachineOptions | None = None,
) -> Prediction:
    (recording,) = recordings_of(source if isinstance(source, Recording) else read_recording(source, options))
    parts, starts = [], []
    for batch in window_batches(model, recording, machine):
        parts.append(vars(model.diagnose(batch.samples, batch.centi_rpm, batch.machine)))
        starts.append(batch.start_seconds)
    given = [name for name, values in parts[0].items() if values is not None]
    diagnoses = Diagnoses(**{name: np.concatenate([part[name] for part in parts]) for name in given})
    if diagnoses.findings is None:
        stated = Findings(recording.rpm, "stated") if recording.rpm else Findings()
        by_window = [stated] * len(diagnoses.answers)
    else:
        counts_per_g = batch.counts_per_unit if recording.unit == "g" else None
        by_window = [window_findings(row, counts_per_g) for row in diagnoses.findings.tolist()]
    own = own_bearing(model)
    bearings = (own,) if own else (machine or MachineOptions()).bearings
    return Prediction(model, recording, diagnoses, np.concatenate(starts), by_window, batch.machine, bearings)


def found_rpm(model: Model, recording: Recording) -> float | None:
    """None also where the model cannot find a speed, or cannot take the recording."""
    try:
        return predict(model, recording).findings.rpm if model.graph.machine else None
    except InputError:
        return None
