"""Scenes in which the machine stops, stands still and starts."""

from dataclasses import replace
from itertools import product

from ballpass.codegen.monitor import alarms, standstill
from ballpass.codegen.monitor.integers import NONE, root
from ballpass.codegen.monitor.memory import LineBaseline, Memory
from ballpass.codegen.monitor.report import Alarm
from ballpass.codegen.monitor.velocity import STOPPED_CENTI_RPM
from ballpass.codegen.vectors.monitor_calls import UNITY, Operation
from ballpass.codegen.vectors.monitor_scenes.scene_script import NOISE, SHORT, VELOCITY, SceneScript


def stopping(script: SceneScript) -> None:
    script.begin(settle_windows=1)
    script.windows(alarms.WARM_UP_SETTLES)
    for speed, settle, ends in (
        (STOPPED_CENTI_RPM - 1, 1, None),
        (0, 3, None),
        (0, 3, Operation.PAUSE),
    ):
        script.set(settle_windows=settle)
        script.call(Operation.SET_SPEED, speed)
        script.windows()
        if settle > 1:
            script.call(Operation.SET_SPEED, STOPPED_CENTI_RPM)
            script.windows()
        script.run(script.healthy)
        if ends:
            script.call(ends)
            script.windows(script.windows_to_velocity + 1)
        else:
            script.windows(alarms.WARM_UP_SETTLES + 1 if settle == 1 else 3)
    script.call(Operation.SET_SPEED, 0)
    script.windows()
    script.run(script.healthy)
    script.remember(Memory())  # which ends the warm-up
    script.windows(4)
    script.set(speed_is_measured=0, settle_windows=0)
    for span in (0, 1, alarms.FLAT_SPAN, alarms.FLAT_SPAN + 1):
        script.call(Operation.FORGET)
        script.windows(held=0, gain=0 if span == 0 else 2 * span, offset=32767 - span)
    script.set(persistence=5, waking_weight=3)
    for gain in (0, 0, UNITY):
        script.call(Operation.PAUSE)
        script.windows(2, gain=gain)


def noise_alone(script: SceneScript) -> None:
    script.begin(speed_is_measured=0, noise_below_micro_g=NONE)
    script.set(nano_g_per_count=1000)
    turn = script.windows_to_frame + 1
    for above in (0, 1):
        script.set(noise_below_micro_g=script.foresee(turn, None, **NOISE).rms_micro_g + above)
        script.windows(turn, **NOISE)
    script.set(noise_below_micro_g=NONE)
    for amplitude in (100, 200, 400, 800):
        script.windows(turn, **NOISE, **script.tone(script.design.meter.top_hz / 3, amplitude))
    for hertz, step in product((15, script.design.meter.top_hz / 3), range(3)):  # round the faintest line
        script.set(nano_g_per_count=600 << step)
        script.windows(turn, **NOISE, **script.tone(hertz, 3000))
    script.set(nano_g_per_count=1 << 24)
    script.windows(turn, **NOISE)
    script.set(nano_g_per_count=100)
    for rms, velocity, raised in ((1, 1, 0), (0, 1, 0), (1, 0, 0), (1, 1, 1)):
        band = script.baseline(standstill.IDLE_MICRO_G - rms, standstill.IDLE_UM_S - velocity)
        script.remember(script.memory_with(band, alarms=raised * Alarm.LEVEL.value))
        script.windows()


def resonances(script: SceneScript) -> None:
    """A tone grows until the noise is no longer a sensor's, within the velocity's band and above it."""
    script.begin(speed_is_measured=0, noise_below_micro_g=NONE)
    script.set(nano_g_per_count=10_000)
    top_hz = script.model.sample_rate_hz / (2 * script.design.wide_band.block)
    for share, amplitude in product((0.15, 0.5, 0.9), (500, 1000)):
        script.call(Operation.FORGET)
        script.windows(script.windows_to_frame + 1, **NOISE, **script.tone(share * top_hz, amplitude))
    # A low tone makes the signal dull, and decides whether a resonance is the machine's own.
    script.set(nano_g_per_count=1000, sensor_noise_micro_g=1)
    for share, amplitude in product((0.005, 0.3, 0.4), (4000, 16_000)):
        script.call(Operation.FORGET)
        script.windows(script.windows_to_frame + 1, **NOISE, **script.tone(share * top_hz, amplitude))


def starts(script: SceneScript) -> None:
    """Noise with about 20 mg of treble, against what is remembered, on either side of each limit."""
    script.begin(speed_is_measured=0, noise_below_micro_g=1)
    turn, enough = script.windows_to_frame + 1, alarms.START_PERSISTENCES * SHORT["persistence"]
    script.set(nano_g_per_count=1000)
    script.windows(turn, **NOISE)
    nano_g = max(1, 1000 * 20_000 // max(1, script.reference.monitor.spectrum.treble_micro_g))
    script.set(nano_g_per_count=nano_g)
    rms, heard = script.windows(turn, **NOISE).rms_micro_g, script.reference.monitor.spectrum
    treble = heard.treble_micro_g

    def around(micro_g: int) -> tuple[int, int]:
        return standstill.to_steps(micro_g) - 1, standstill.to_steps(micro_g)

    quiet = replace(
        script.baseline(rms * 3 // 4, 2 * VELOCITY), bass=1, treble=standstill.to_steps(treble // 3)
    )
    trebles = (0, standstill.MOST_STEPS, *around(treble // standstill.START_GROWTH), *around(treble * 4 // 5))
    bass = root(max(heard.bass_micro_g**2 - (treble // standstill.LEAK_PARTS) ** 2, 0)) * 16 // 17
    bands = [replace(quiet, treble=steps) for steps in trebles]
    bands += [replace(quiet, bass=steps) for steps in around(bass)]
    bands += [replace(quiet, rms=rms * 4 // 5 + above) for above in (0, 2)]
    for parts, usual in ((3, treble * 8 // 27), (8, treble // standstill.SURE_GROWTH)):
        bands += [replace(quiet, rms=rms // parts, treble=steps) for steps in around(usual)]
    memories = [script.memory_with(band, starts=3) for band in bands]
    lines = LineBaseline(rounds=1)
    for left, raised in ((1, 0), (2, 0), (1, Alarm.BEARING.value), (1, Alarm.LEVEL.value)):
        memories.append(
            script.memory_with(quiet, alarms=raised, starts=enough - left, hold_off=5, lines=lines)
        )
    like = 6 * standstill.to_steps(treble) // 7
    memories += [script.memory_with(quiet, standstill=steps) for steps in (1, like, like + 1)]
    for memory in memories:
        script.remember(memory)
        script.windows(**NOISE)

    script.set(noise_below_micro_g=NONE)
    sensor = max(treble - standstill.FLOOR_TREBLE_MICRO_G, 0)
    for stated, quietest, loudest in (
        *((stated, 0, 0) for stated in (sensor * 8 // 11, sensor * 8 // 11 + 3)),
        *((0, quietest, 0) for quietest in (*around(sensor * 4 // 5), *around(treble * 64 // 49))),
        *((0, 1, standstill.AMBIENT_PARTS * (rms + above)) for above in (0, 1)),
    ):
        script.set(sensor_noise_micro_g=stated)
        script.remember(script.memory_with(script.baseline(loudest, VELOCITY), quietest=quietest))
        script.windows(**NOISE)
    script.set(noise_below_micro_g=1)
    for percent, stated in ((120, 0), (130, 0), (130, 10_000), (600, 200_000)):  # what a neighbour may give
        script.set(nano_g_per_count=nano_g * percent // 100, sensor_noise_micro_g=stated)
        script.call(Operation.FORGET)
        script.windows(turn, **NOISE)
