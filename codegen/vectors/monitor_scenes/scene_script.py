"""What all scenes share: a healthy and a faulty machine, and ways to put the monitor in a known state."""

from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from ballpass.codegen.monitor import baseline as learning
from ballpass.codegen.monitor.design import BANDS
from ballpass.codegen.monitor.integers import NONE
from ballpass.codegen.monitor.memory import (
    Band,
    Memory,
)
from ballpass.codegen.monitor.planning import MonitorPlan
from ballpass.codegen.monitor.report import Alarm, Report, State
from ballpass.codegen.vectors.monitor_calls import Operation
from ballpass.codegen.vectors.monitor_script import Script
from ballpass.codegen.vectors.random_windows import searched_windows
from ballpass.codegen.vectors.windows import Window, usual_speed

_SPEED = 180_000  # for a model that takes none
VELOCITY = 4000  # in micrometres a second, which the sensitivity is set to give
_LONGEST_WAIT = 9  # windows; a longer persistence is counted on from an imported block
_SEARCHES = 8  # at most, for a window that the monitor finds healthy
NOISE = {"held": 0, "gain": 4000, "offset": -2000}
SHORT = {
    "speed_is_measured": 1,
    "stopped_below_micro_g": 0,
    "settle_windows": 0,
    "persistence": 2,
    "waking_weight": 1,
    "level_percent": 200,
    "zone_b": 0,
    "zone_c": 0,
    "zone_d": 0,
    "alarm_zone": 3,
    "rough_um_s": 0,
}


@dataclass(frozen=True)
class HeldMachine:
    signal: bytes
    centi_rpm: int


class SceneScript(Script):
    def __init__(self, plan: MonitorPlan, windows: Sequence[Window]) -> None:
        super().__init__(plan)
        self.machines: dict[int, HeldMachine] = {}
        self.init(**SHORT)
        for window in windows:
            self.try_as_machine(window)
        # Scaling to the sensor's counts and back can change an answer, and learning needs a healthy one.
        further = searched_windows(self.model, _SEARCHES)
        while self.machines.keys().isdisjoint(self.design.healthy) and (other := next(further, None)):
            self.try_as_machine(other)
        self.calls.clear()
        healthy = [machine for answer, machine in self.machines.items() if answer in self.design.healthy]
        harmless = (*self.design.healthy, self.model.answers.index("unknown"))
        faulty = [machine for answer, machine in self.machines.items() if answer not in harmless]
        noise = HeldMachine(b"", usual_speed(self.model) or _SPEED)
        self.healthy, self.faulty = [*healthy, *faulty, noise][0], [*faulty, *healthy, noise][0]
        self.speed = self.healthy.centi_rpm
        self.band = min(max(bisect_right(self.design.band_edges, self.speed) - 1, 0), BANDS - 1)
        self.last_waits = [learning.LONGEST_WAIT_BATCHES * self.design.batch + beyond for beyond in (0, 1)]

    def try_as_machine(self, window: Window) -> None:
        self.run(HeldMachine(self.in_sensor_counts(window.samples), window.centi_rpm or _SPEED))
        if (report := self.windows()).state == State.RUNNING:
            self.machines.setdefault(report.answer, HeldMachine(self.signal, window.centi_rpm or _SPEED))

    def run(self, machine: HeldMachine) -> None:
        self.signal = machine.signal
        self.call(Operation.SET_SPEED, machine.centi_rpm)

    def begin(self, **settings: int) -> Report:
        """A healthy machine that has a velocity, of about VELOCITY, and no history."""
        self.init(**{**SHORT, "centi_rpm": self.speed, **settings})
        self.signal = self.healthy.signal
        self.windows(self.windows_to_velocity)
        self.scale_to(VELOCITY)
        return self.windows(self.windows_to_frame)

    def scale_to(self, velocity: int) -> None:
        for fine in (1 << 30, 1 << 20, 1 << 10):  # the largest sensitivity at which it does not saturate
            seen = self.foresee(self.windows_to_frame, {"nano_g_per_count": fine}).velocity_um_s
            if seen < NONE - 1:
                break
        self.set(nano_g_per_count=max(1, round(fine * velocity / max(1, seen))))

    def tone(self, hertz: float, amplitude: int) -> dict[str, int]:
        return {"tone_step": round(2**32 * hertz / self.model.sample_rate_hz) % 2**32, "tone": amplitude}

    def memory_with(self, band: Band | None = None, **members: Any) -> Memory:
        memory = Memory(**{"counts": [1, 1, 1, 1], **members})
        memory.bands[self.band] = band or Band()
        return memory

    def baseline(self, rms: int, velocity: int, batches: int = learning.READY_BATCHES) -> Band:
        return Band(
            batches, min(max(rms, 0), NONE - 1), min(max(velocity, 0), NONE - 1), self.speed, self.speed
        )

    def persist(self, alarm: int) -> int:
        """How many windows turn these alarms over. A long persistence has most of its way taken as gone."""
        persistence, memory = self.reference.settings.persistence, self.reference.memory
        if persistence > _LONGEST_WAIT:
            counts = [
                (3 if memory.alarms & each else persistence - 3) if alarm & each else count
                for each, count in zip(Alarm, memory.counts, strict=True)
            ]
            self.remember(replace(memory, counts=counts))
            return 4
        return persistence * (2 if memory.alarms & alarm else 1) + 1
