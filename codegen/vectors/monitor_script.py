"""Writing a list of calls on a monitor, with the reference's reports at hand while it is written."""

import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import numpy as np

from ballpass.codegen.monitor.design import UNIT_GAIN
from ballpass.codegen.monitor.integers import NONE
from ballpass.codegen.monitor.memory import Memory
from ballpass.codegen.monitor.planning import MonitorPlan
from ballpass.codegen.monitor.report import Alarm, Report, State
from ballpass.codegen.monitor.velocity import Spectrum
from ballpass.codegen.operators.base import Integers
from ballpass.codegen.vectors.monitor_calls import (
    QUEUE_WORDS,
    SETTINGS,
    Call,
    Operation,
    Push,
    Reference,
    reports_in,
)

_BLOCKS = ((255, 1), (97, 3), (512, 1), (160, 2), (33, 1))  # with their strides


class Script:
    def __init__(self, plan: MonitorPlan) -> None:
        self.reference = Reference(plan.design, plan.settings)
        self.design, self.model = self.reference.design, plan.design.model
        self.calls: list[Call] = []
        self.scene = ""
        self.signal = b""  # little-endian int16; without one, pushes are of noise

    def call(self, operation: Operation, *arguments: int, data: bytes = b"") -> Call:
        words = tuple(int(argument) % 2**32 for argument in arguments)
        self.calls.append(self.reference.answered(Call(operation, words, data, scene=self.scene)))
        return self.calls[-1]

    def init(self, queue_words: int = QUEUE_WORDS, **settings: int) -> None:
        """With the project's defaults, but for these."""
        self.call(Operation.INIT, False, queue_words, self.design.axes)
        if settings:
            self.set(**settings)
            self.call(Operation.INIT, True, queue_words, self.design.axes)

    def set(self, **settings: int) -> None:
        for name, value in settings.items():
            if value != getattr(self.reference.settings, name):
                self.call(Operation.SET, SETTINGS.index(name), min(value, NONE))

    def remember(self, memory: Memory) -> None:
        block = memory.block(self.design)
        self.call(Operation.IMPORT, len(block), data=block)

    def push(self, length: int, **shape: int) -> list[Report]:
        """`shape` is any fields of a Push. Blocks and strides vary by themselves."""
        block, stride = _BLOCKS[len(self.calls) % len(_BLOCKS)]
        push = Push(length=length, block=block, stride=stride, held=bool(self.signal))._replace(**shape)
        call = self.call(Operation.PUSH, *push, data=self.signal if push.held else b"")
        return reports_in(call.expected, self.model, self.design.axes) if push.polls else []

    def windows(self, count: int = 1, **shape: int) -> Report:
        """The last report. More than one are given to each axis."""
        count *= self.design.axes if count > 1 else 1
        return self.push(count * self.model.window, **shape)[-1]

    @contextmanager
    def _undone(self) -> Iterator[None]:
        kept, self.reference, length = self.reference, self.reference.copy(), len(self.calls)
        yield
        self.reference = kept
        del self.calls[length:]

    def foresee(self, count: int = 1, settings: dict[str, int] | None = None, **shape: int) -> Report:
        """What `windows` would give, with nothing changed."""
        with self._undone():
            self.set(**settings or {})
            return self.windows(count, **shape)

    def overhear(self, count: int, **shape: int) -> Spectrum:
        """Likewise, the spectrum that it would leave."""
        with self._undone():
            self.windows(count, **shape)
            return self.spectrum

    @property
    def spectrum(self) -> Spectrum:
        return self.reference.monitor.spectrum

    @property
    def windows_to_velocity(self) -> int:
        """After a gap."""
        return self.design.turn_windows

    @property
    def windows_to_frame(self) -> int:
        return math.ceil(self.design.meter.hop_samples / self.model.window)

    def in_sensor_counts(self, samples: Integers) -> bytes:
        """What the monitor scales to about these samples of the model's."""
        counts = samples.astype(np.int64) * UNIT_GAIN // self.design.gain
        return counts.clip(-32768, 32767).astype("<i2").tobytes()


def reports_of(calls: Sequence[Call], plan: MonitorPlan) -> list[Report]:
    words = (call.expected for call in calls if call.gives_reports)
    return [report for output in words for report in reports_in(output, plan.design.model, plan.design.axes)]


def unreached_by(calls: Sequence[Call], plan: MonitorPlan) -> list[str]:
    """What this monitor can do, and these calls never make it do. An imported alarm does not count."""
    guarded = "speed_out_of_range" in plan.design.model.graph.guards
    states = [state for state in State if guarded or state != State.SPEED_OUT_OF_RANGE]
    names = {alarm: name.lower() for name, alarm in Alarm.__members__.items()}
    wanted = [f"the state {state.name.lower()}" for state in states]
    wanted += [f"{verb} the {name} alarm" for name in names.values() for verb in ("raising", "clearing")]
    wanted.append("learning a baseline")
    reached, last = set(), None
    for call in calls:
        if call.gives_state and not call.gives_reports:
            last = None
        for report in reports_of([call], plan):
            reached.add(f"the state {State(report.state).name.lower()}")
            if last:
                for alarm in (alarm for alarm in Alarm if (last.alarms ^ report.alarms) & alarm):
                    reached.add(
                        f"{'raising' if report.alarms & alarm else 'clearing'} the {names[alarm]} alarm"
                    )
                steady = last.centi_rpm == report.centi_rpm
                if steady and report.baseline_learned > last.baseline_learned:
                    reached.add("learning a baseline")
            last = report
    return [part for part in wanted if part not in reached]
