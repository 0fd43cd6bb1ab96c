"""Scenes in which the monitor learns its levels and its machine's lines."""

import struct
from dataclasses import replace
from itertools import product

from ballpass.codegen.monitor import alarms
from ballpass.codegen.monitor import baseline as learning
from ballpass.codegen.monitor.integers import NONE
from ballpass.codegen.monitor.memory import (
    Batch,
    LineBaseline,
    Lines,
    Memory,
    block_bytes,
    machine_words,
)
from ballpass.codegen.monitor.report import Alarm
from ballpass.codegen.operators.machine import Bearing, Machine
from ballpass.codegen.vectors.monitor_calls import Operation
from ballpass.codegen.vectors.monitor_scenes.scene_script import SHORT, VELOCITY, SceneScript


def levels_learned(script: SceneScript) -> None:
    rms, speed, batch = script.begin().rms_micro_g, script.speed, script.design.batch
    slack, final = speed // learning.NEAR_SPEED_PARTS, learning.FINAL_BATCHES
    known = script.baseline(rms + rms // 3, 3 * VELOCITY)
    full = Batch(script.band, speed, batch - 1, (batch - 1) * rms % 2**31, rms // 2, batch * 3001, 3500)
    full.treble = 100
    bands = [replace(known, batches=batches) for batches in (0, 1, 2, final - 2, final - 1, final)]
    for beyond in (0, 1):
        bands += [
            replace(known, rms=min(2 * rms + beyond, NONE)),
            replace(known, slowest=speed + slack + beyond, fastest=speed + 3 * slack),
            replace(known, slowest=speed - 3 * slack, fastest=speed - slack - beyond, rms=rms * 3 // 4),
        ]
    distant = {"slowest": speed + 2 * slack, "fastest": speed + 2 * slack, "velocity": 1}
    bands += [replace(known, batches=batches, **distant) for batches in (0, 1, 2, final)]
    bands += [replace(known, faulty=1, batches=batches) for batches in (1, final)]
    memories = [script.memory_with(band, batch=full) for band in bands]
    memories.append(script.memory_with(known, batch=replace(full, faulty=1)))
    batches = [replace(full, centi_rpm=speed + gap) for gap in (slack, slack + 1, -slack, -slack - 1)]
    batches += [replace(full, band=script.band ^ 1), replace(full, windows=batch - 2, rms_max=NONE)]
    memories += [script.memory_with(known, batch=other) for other in batches]
    elsewhere = batches[1], replace(batches[1], windows=1), Batch()
    memories += [script.memory_with(known, batch=other, waits=[1, 0]) for other in (full, *elsewhere)]
    memories += [script.memory_with(known, batch=batches[1], waits=[wait, 0]) for wait in script.last_waits]
    memories += [script.memory_with(known, batch=full, hold_off=wait) for wait in (1, 2)]
    for counting in range(len(Alarm) + 1):  # any count but the bearing's holds off the first levels
        counts = [2 * (index == counting) for index in range(len(Alarm))]
        memories.append(script.memory_with(batch=full, hold_off=2, counts=counts))
    raised = {"alarms": Alarm.BEARING.value, "counts": [4, 0, 0, 0], "batch": full}
    memories += [script.memory_with(known, hold_off=wait, **raised) for wait in (0, 7 * batch)]
    for memory in memories:
        script.remember(memory)
        script.windows()
    script.run(script.faulty)
    for band in (known, None):
        script.remember(Memory(batch=full, bands=script.memory_with(band).bands))
        script.windows()
    away = replace(known, **distant)
    for band in (None, away, replace(away, faulty=1), replace(known, faulty=1)):
        script.remember(script.memory_with(band, **raised))
        script.windows()
    script.run(script.healthy)
    script.remember(script.memory_with(known, batch=batches[1]))
    script.call(Operation.PAUSE)
    script.windows(script.windows_to_velocity)
    script.call(Operation.EXPORT)
    script.call(Operation.FORGET)
    script.set(nano_g_per_count=NONE)
    script.windows(script.windows_to_frame + 1)


def drive(script: SceneScript) -> None:
    """The unfinished batch is at another speed, so each wake-up teaches the band by itself."""
    rms, slack = script.begin().rms_micro_g, script.speed // learning.NEAR_SPEED_PARTS
    elsewhere = Batch(script.band ^ 1, 0, 1)
    reach = learning.REACH * slack
    for batches, usual, gap in (
        (0, 0, 0),
        *((1, usual, 0) for usual in (rms // 2, rms, 2 * rms)),
        *((batches, rms * 3 // 5, reach + beyond) for batches in (1, 2) for beyond in (0, 1)),
    ):
        band = replace(script.baseline(usual, VELOCITY * 3 // 5, batches), treble=9)
        band.slowest = band.fastest = script.speed + gap
        script.remember(script.memory_with(band, batch=elsewhere))
        script.call(Operation.PAUSE)
        script.windows(script.windows_to_velocity)


def wake_ups(script: SceneScript) -> None:
    for machine, saves in product((script.healthy, script.faulty), (0, alarms.MOST_LEARNING_SAVES)):
        script.init(**SHORT, centi_rpm=machine.centi_rpm)
        script.remember(Memory(learning_saves=saves))
        script.signal = machine.signal
        script.windows(script.windows_to_velocity + 1)


def machine_and_lines(script: SceneScript) -> None:
    if not (trained := script.design.machine):
        return
    script.begin()
    batch, depths = script.design.batch, bytes(range(60, 128))
    for windows, rounds, bands in product((batch - 1, 3 * batch - 1), (0, learning.FINAL_ROUNDS), (0, NONE)):
        seen = [Lines(impact, depths[turn:] + depths[:turn]) for turn, impact in enumerate((7, 90, 80))]
        lines = LineBaseline(bands, rounds, script.speed, script.speed, windows, *seen)
        script.remember(Memory(lines=lines))
        script.windows()
    for windows, wait in ((0, 1), (1, 0), (1, 1), *((1, wait) for wait in script.last_waits)):
        elsewhere = LineBaseline(0, 0, script.speed, 2 * script.speed, windows)
        script.remember(Memory(waits=[0, wait], lines=elsewhere))
        script.windows()
    first, second = Bearing(3585, 5415, 4714, 398), Bearing(3100, 4900, 4200, 387, 125)
    slowest, fastest = script.design.centi_rpm_range
    abnormal, raised = script.model.answers.index("abnormal"), Alarm.BEARING.value
    script.remember(Memory(raised, 1, counts=[4, 0, 0, 0], severity=2, bearing=0, lines=lines))
    script.call(Operation.SET_SPEED, NONE)
    for machine in (
        replace(trained, centi_rpm_min=script.speed, centi_rpm_max=script.speed),
        Machine(slowest, fastest, (second, *trained.bearings[:1], first)),
        Machine(script.speed * 7 // 8, script.speed * 9 // 8, (first,)),
        Machine(script.speed, script.speed + 1, (second,)),
        Machine(script.speed, script.speed + 1, (second,), 60, (0, 7000)),
    ):
        script.push(script.model.window // 2)  # which the change spoils
        _set_machine(script, machine)
        script.push(script.model.window - script.model.window // 2)
        script.windows()
    script.remember(Memory(raised, abnormal))
    valid = Machine(slowest, slowest, (Bearing(10, 200_000, 10, 999, 250),), 50, (10, 200_000))
    changes = {"outer": 9, "inner": 200_001, "ball": 0, "cage": 1000, "count_step": 251}
    for machine in (
        valid,
        valid,
        *(
            replace(valid, bearings=(first, replace(first, **{name: value})))
            for name, value in changes.items()
        ),
        replace(valid, bearings=(replace(first, outer=first.inner + 1),)),
        replace(valid, mains_hz=55),
        replace(valid, known_orders=(0, 0, 0, 9)),
        Machine(1, slowest - 1),
        Machine(fastest + 1, NONE),
        Machine(fastest, fastest - 1),
    ):
        _set_machine(script, machine)
    script.call(Operation.SAVE, 0, block_bytes(script.design.axes))
    script.init(**SHORT, centi_rpm=script.speed)
    script.call(Operation.LOAD, 0)
    script.windows()


def _set_machine(script: SceneScript, machine: Machine) -> None:
    words = machine_words(machine)
    script.call(Operation.SET_MACHINE, data=struct.pack(f"<{len(words)}I", *words))
