"""Scenes that raise and clear each alarm, and meet each of its limits."""

from dataclasses import replace
from itertools import product
from typing import Any

from ballpass.codegen.monitor import alarms
from ballpass.codegen.monitor import baseline as learning
from ballpass.codegen.monitor.design import BANDS, IMBALANCE_UM_S
from ballpass.codegen.monitor.integers import NONE
from ballpass.codegen.monitor.memory import (
    Band,
    LineBaseline,
    Lines,
    Memory,
)
from ballpass.codegen.monitor.report import Alarm, State
from ballpass.codegen.vectors.monitor_calls import UNITY, Operation
from ballpass.codegen.vectors.monitor_scenes.scene_script import SHORT, VELOCITY, SceneScript


def with_defaults(script: SceneScript) -> None:
    """No setting is changed, so the samples alone must be quiet enough, and then loud enough."""
    script.call(Operation.DEFAULTS)
    script.init()
    script.signal = script.healthy.signal
    script.windows()
    script.run(script.healthy)
    script.call(Operation.PAUSE)  # which ends the warm-up
    settings, first = script.reference.settings, script.windows_to_velocity
    trials = {gain: script.foresee(first, gain=gain) for gain in (UNITY >> 6, UNITY >> 4, UNITY >> 2, UNITY)}
    calm = (
        gain
        for gain, report in trials.items()
        if report.state == State.RUNNING
        and report.answer in script.design.healthy
        and not settings.alarm_zone <= report.zone < NONE
    )
    gain = next(calm, UNITY)
    if script.windows(first + learning.READY_BATCHES * script.design.batch, gain=gain).state == State.STOPPED:
        script.call(Operation.PAUSE)  # the healthy example is too quiet, and the alarms would wait after it
    script.run(script.faulty)
    script.windows(script.persist(Alarm.BEARING))
    loud = script.persist(Alarm.LEVEL | Alarm.ZONE) + first
    script.windows(loud, gain=UNITY >> 1, **script.tone(15, 12_000))
    for _ in range(script.persist(Alarm.SENSOR)):
        script.call(Operation.SENSOR_FAILED)
        script.call(Operation.POLL)
    script.run(script.healthy)
    script.windows(first + script.persist(15), gain=gain)
    script.call(Operation.EXPORT)


def each_alarm(script: SceneScript) -> None:
    script.begin()
    usual, turn = script.reference.settings.nano_g_per_count, script.windows_to_frame
    script.call(Operation.FORGET)
    script.windows(learning.READY_BATCHES * script.design.batch + 1)
    for change, back in (
        ({"nano_g_per_count": 8 * usual}, {"nano_g_per_count": usual}),
        ({"zone_b": 1, "zone_c": 2, "zone_d": 3}, {"zone_d": 50 * VELOCITY}),
    ):
        for settings in (change, back):
            script.set(**settings)
            script.windows(turn + 4)
    script.windows(2, gain=0)
    script.windows(4)
    script.call(Operation.FORGET)


def zones(script: SceneScript) -> None:
    script.begin()
    for zone, above, raised in [
        *product((1, 2, 3), (0, 1), (0,)),
        (3, 0, 1),
        (3, 1, 1),
        (0, 0, 0),
        (4, 0, 0),
    ]:
        limit = script.foresee().velocity_um_s * (100 if not raised else 125) // 100 + above
        starts = {name: limit + (number - zone) * 900 for number, name in enumerate("bcd", 1)}
        script.set(alarm_zone=zone, **{f"zone_{name}": max(1, start) for name, start in starts.items()})
        script.remember(script.memory_with(alarms=raised * Alarm.ZONE.value))
        script.windows()
    script.set(alarm_zone=1, zone_b=1, zone_c=2, zone_d=0)
    script.windows()


def imbalance(script: SceneScript) -> None:
    script.begin(zone_b=1, zone_c=2, zone_d=3, nano_g_per_count=1 << 16)
    turning: dict[str, Any] = {"gain": UNITY >> 6, **script.tone(script.speed / 6000, 20_000)}
    script.call(Operation.OVERRUN)
    first, count = 0, max(2, script.windows_to_velocity)  # so that every axis has a turn
    for share in (1, 0.999, 1.001):  # of the least velocity at shaft speed that counts
        if 0 < (seen := script.foresee(count, first=first, **turning).shaft_1x_um_s) < NONE:
            usual = script.reference.settings.nano_g_per_count
            script.set(nano_g_per_count=max(1, round(usual * share * IMBALANCE_UM_S / seen)))
        script.windows(count, first=first, **turning)
        first += count * script.design.axes * script.model.window


def levels(script: SceneScript) -> None:
    script.begin()
    for percent, raised, above in product((100, 200), (0, 1), (0, 1)):
        share = percent * (alarms.RELEASE_PERCENT if raised else 100)
        script.set(level_percent=percent)
        for by_velocity in (False, True):
            seen = script.foresee()
            rms, velocity = seen.rms_micro_g, seen.velocity_um_s
            if not by_velocity:
                rms, velocity = rms * 10_000 // share + above, 2 * velocity
            elif percent == 100:
                rms, velocity = 2 * rms, velocity * 10_000 // share - alarms.SIGNIFICANT_UM_S + above
            else:
                rms, velocity = 2 * rms, velocity * 10_000 // share + above
            band = script.baseline(rms, velocity)
            script.remember(script.memory_with(band, alarms=raised * Alarm.LEVEL.value))
            script.windows()
    rms = script.foresee().rms_micro_g
    for measured, above in product((0, 1), (0, 1)):
        script.set(speed_is_measured=measured, stopped_below_micro_g=0)
        script.remember(script.memory_with(script.baseline(alarms.QUIET_PARTS * rms + above, 4 * VELOCITY)))
        script.windows()
        script.set(stopped_below_micro_g=rms + above)
        script.call(Operation.FORGET)
        script.windows()
    script.set(stopped_below_micro_g=0)
    faulty = replace(script.baseline(2 * alarms.QUIET_PARTS * rms, 4 * VELOCITY), faulty=1)
    script.remember(script.memory_with(faulty))
    script.windows()
    velocity = script.foresee().velocity_um_s
    for above in (0, 2):
        for rough, usual in ((velocity // 2 + above, velocity * 3 // 5), (1, velocity * 2 // 3 + above)):
            script.set(rough_um_s=rough)
            script.remember(script.memory_with(script.baseline(rms, usual)))
            script.windows()


def steadiness(script: SceneScript) -> None:
    """The zone alarm counts only steady windows, and here never reaches its persistence."""
    script.begin(zone_b=1, zone_c=2, zone_d=3, persistence=10_000)
    for velocity in (6000, 4000, 6001, 4000):
        script.scale_to(velocity)
        script.windows(script.windows_to_frame)
    speed = script.speed // 10_000 * 10_000
    step = speed // alarms.STEADY_SPEED_PARTS
    for change in (0, step, 0, step + 1, 0, -step, 0, -step - 1):
        script.call(Operation.SET_SPEED, speed + change)
        script.windows()
    script.call(Operation.OVERRUN)
    script.windows(script.windows_to_velocity + 1)


def severity(script: SceneScript) -> None:
    """One window from each grade's limit, on either side of it."""
    script.begin()
    script.run(script.faulty)
    seen, speed = script.windows(script.windows_to_velocity + 1), script.faulty.centi_rpm
    size = seen.impact_micro_g if script.design.machine else seen.rms_micro_g
    for growth, above, raised in product(script.design.growths, (0, 1), (0, 1)):
        usual = size // growth + above
        memory = Memory(raised, counts=[4 * raised, 0, 0, 0], severity=raised, growth_counts=[1, 1])
        memory.bands = [Band(learning.READY_BATCHES, usual, NONE - 1, 0, NONE)] * BANDS
        memory.lines = LineBaseline(NONE, 0, speed, learned=Lines(usual))
        script.remember(memory)
        script.windows()
    script.run(script.healthy)
    script.windows(5)


def each_answer(script: SceneScript) -> None:
    script.init(**SHORT)
    for machine in script.machines.values():
        script.run(machine)
        script.call(Operation.FORGET)
        script.windows(3)
        script.remember(Memory(Alarm.BEARING.value, len(script.model.answers), counts=[3, 0, 0, 0]))
        script.windows()
        script.remember(Memory(counts=[4, 0, 0, 0]))
        script.windows()
    for machine, windows in ((script.faulty, 3), (script.healthy, 5)):
        script.run(machine)
        script.windows(windows)
    script.remember(Memory(Alarm.BEARING.value, 0, counts=[2, 0, 0, 0], severity=1))  # a warning would hold
    script.windows(3)
