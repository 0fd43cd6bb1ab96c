"""Scenes in which the machine stops, stands still and starts."""

from dataclasses import asdict, replace
from itertools import product

from ballpass.codegen.monitor import alarms, standstill
from ballpass.codegen.monitor.integers import NONE
from ballpass.codegen.monitor.memory import MOST_STEPS, Batch, LineBaseline, Memory, Saved
from ballpass.codegen.monitor.report import Alarm
from ballpass.codegen.monitor.velocity import PEAKS, STOPPED_CENTI_RPM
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


def _scale_treble(script: SceneScript, **shape: int) -> int:
    """To about 20 mg. Gives the sensitivity."""
    script.set(nano_g_per_count=1000)
    script.windows(script.windows_to_frame + 1, **shape)
    script.set(nano_g_per_count=max(1, 1000 * 20_000 // max(1, script.spectrum.treble_micro_g)))
    return script.reference.settings.nano_g_per_count


def highest_resonance(script: SceneScript) -> None:
    """A tone just raises the last point and no other. That shows in what is learned, whatever the answer."""
    script.begin(speed_is_measured=0, noise_below_micro_g=1)
    _scale_treble(script, **NOISE)
    hertz = 0.995 * script.model.sample_rate_hz / (2 * script.design.wide_band.block)
    turn, silent, risen = script.windows_to_frame + 1, 0, 4000
    while risen - silent > risen // 64 + 1:
        middle = (silent + risen) // 2
        heard = script.overhear(turn, **NOISE, **script.tone(hertz, middle))
        silent, risen = (silent, middle) if heard.noise.ringing else (middle, risen)
    script.remember(Memory(Alarm.BEARING.value, counts=[1000, 0, 0, 0]))
    script.windows(turn, **NOISE, **script.tone(hertz, risen))


def _around(micro_g: int) -> tuple[int, int]:
    return standstill.to_steps(micro_g) - 1, standstill.to_steps(micro_g)


def _with_line(script: SceneScript, share: float = 0.4, amplitude: int = 1500) -> dict[str, int]:
    return {**NOISE, **script.tone(share * script.design.meter.top_hz, amplitude)}


def starts(script: SceneScript) -> None:
    """Noise and a line, against what is remembered, on either side of each limit."""
    script.begin(speed_is_measured=0, noise_below_micro_g=1)
    turn, enough = script.windows_to_frame + 1, alarms.START_PERSISTENCES * SHORT["persistence"]
    machine = _with_line(script)
    nano_g = _scale_treble(script, **machine)
    rms, treble = script.windows(turn, **machine).rms_micro_g, script.spectrum.treble_micro_g
    quiet = replace(script.baseline(rms * 3 // 4, 2 * VELOCITY), treble=standstill.to_steps(treble // 3))
    trebles = (
        0,
        MOST_STEPS,
        *_around(treble // standstill.START_GROWTH),
        *_around(treble * 4 // 5),
    )
    bands = [replace(quiet, treble=steps) for steps in trebles]
    bands += [replace(quiet, rms=rms * 4 // 5 + above) for above in (0, 2)]
    memories = [script.memory_with(band, starts=1) for band in bands]
    hidden = bytes([MOST_STEPS] * PEAKS)
    memories += [
        script.memory_with(quiet, starts=SHORT["persistence"] - less, peaks=hidden) for less in (0, 1)
    ]
    lines = LineBaseline(rounds=1)
    for left, raised in ((1, 0), (2, 0), (1, Alarm.BEARING.value), (1, Alarm.LEVEL.value)):
        memories.append(
            script.memory_with(quiet, alarms=raised, starts=enough - left, hold_off=5, lines=lines)
        )
    like = 6 * standstill.to_steps(treble) // 7
    memories += [script.memory_with(quiet, standstill=steps) for steps in (1, like, like + 1)]
    for memory in memories:
        script.remember(memory)
        script.windows(**machine)

    dim = replace(quiet, rms=rms // 3, treble=standstill.to_steps(treble // 3))
    for share in (0.1, 0.16, 0.98):  # on either side of the shaft's ranges, and in the last
        machine = _with_line(script, share)
        script.windows(turn, **machine)
        tones = script.spectrum.lines_micro_g
        line, at = max(tones), tones.index(max(tones))
        limits = [(quiet, steps) for steps in _around(round(line / (standstill.NEW_LINE_HALVES / 2) ** 0.5))]
        limits += [
            (dim, steps) for steps in _around(round(line / 3 / (standstill.OUTGROWN_HALVES / 2) ** 0.5))
        ]
        limits += [(replace(dim, treble=steps), _around(line // 2)[0]) for steps in _around(treble * 4 // 15)]
        for band, steps in limits:
            script.remember(script.memory_with(band, peaks=hidden[:at] + bytes([steps]) + hidden[at + 1 :]))
            script.windows(**machine)
    for amplitude in range(150, 700, 60):  # the faintest line
        script.remember(script.memory_with(quiet))
        script.windows(**_with_line(script, amplitude=amplitude))

    rms, treble = script.windows(turn, **NOISE).rms_micro_g, script.spectrum.treble_micro_g
    script.set(noise_below_micro_g=NONE)
    sensor = max(treble - standstill.FLOOR_TREBLE_MICRO_G, 0)
    for stated, quietest, loudest in (
        *((stated, 0, 0) for stated in (sensor * 8 // 11, sensor * 8 // 11 + 3)),
        *((0, quietest, 0) for quietest in (*_around(sensor * 4 // 5), *_around(treble * 64 // 49))),
        *((0, 1, standstill.AMBIENT_PARTS * (rms + above)) for above in (0, 1)),
        *((0, 0, rms - rms // 4 - below) for below in (0, 1)),
    ):
        script.set(sensor_noise_micro_g=stated)
        script.remember(script.memory_with(script.baseline(loudest, VELOCITY), quietest=quietest))
        script.windows(**NOISE)
    script.set(noise_below_micro_g=1)
    for percent, stated in ((120, 0), (130, 0), (130, 10_000), (600, 200_000)):  # what a neighbour may give
        script.set(nano_g_per_count=nano_g * percent // 100, sensor_noise_micro_g=stated)
        script.call(Operation.FORGET)
        script.windows(turn, **NOISE)


def peaks(script: SceneScript) -> None:
    script.begin(speed_is_measured=0, noise_below_micro_g=1)
    machine, turn = _with_line(script), script.windows_to_frame + 1
    _scale_treble(script, **machine)
    rms, treble = script.windows(turn, **machine).rms_micro_g, script.spectrum.treble_micro_g
    band, batch = script.baseline(rms, 2 * VELOCITY), Batch(script.band, script.speed, 1, rms, rms)
    memories = [
        script.memory_with(replace(band, treble=steps), peaks=bytes(range(0, 20 * PEAKS, 20)))
        for steps in (*_around(treble // standstill.START_GROWTH), *_around(treble * standstill.START_GROWTH))
    ]
    for own, quieter, louder in ((1, 0, 0), *product((MOST_STEPS,), (0, 2), (0, 2))):
        near = replace(batch, treble=own, rms_max=rms * 8 // 7 + quieter, rms_sum=rms * 8 // 9 + 1 - louder)
        memories.append(script.memory_with(batch=near))
    for memory in memories:
        script.remember(memory)
        script.windows(**machine)
    for at in range(1, 2 * PEAKS):  # a line moves through the ranges
        script.remember(Memory())
        script.windows(turn, **_with_line(script, (at / (2 * PEAKS - 1)) ** 2))


def first_windows(script: SceneScript) -> None:
    """They have no spectrum yet, so they go by the level at which the machine last ran."""
    turn = script.windows_to_velocity
    if turn == 1:
        return
    script.begin(speed_is_measured=0, noise_below_micro_g=NONE)
    script.set(nano_g_per_count=1000)
    for signal, shares in ((NOISE, (0, 1, 1.25)), (_with_line(script, amplitude=8000), (0.5, 0.65))):
        script.call(Operation.PAUSE)
        rms = script.foresee(turn, None, **signal).rms_micro_g
        levels = [steps + 1 for share in shares for steps in _around(round(share * rms))]
        for steps, saves in (
            *product(levels, (0,)),
            *((1, alarms.MOST_LEARNING_SAVES // 2 - less) for less in (0, 1)),
        ):
            script.init(**asdict(script.reference.settings))
            script.remember(Memory(running_from=steps % 256, learning_saves=saves))
            script.windows(turn, **signal)


def first_velocity(script: SceneScript) -> None:
    """It is judged with the windows before it, and counts for them all unless a start is possible."""
    script.begin(speed_is_measured=0, noise_below_micro_g=1, persistence=100)
    turn = script.windows_to_velocity
    _scale_treble(script, **NOISE)
    rms = script.windows(**NOISE).rms_micro_g
    for weight, treble, share in ((1, 0, 4), (2, 0, 4), (2, 1, 4), (2, 0, 2)):
        script.set(waking_weight=weight)
        band = replace(script.baseline(rms * 3 // (2 * share), NONE), treble=treble)
        script.remember(script.memory_with(band, counts=[50] * 4, peaks=bytes([MOST_STEPS] * PEAKS)))
        script.call(Operation.PAUSE)
        for gain in [2 * NOISE["gain"]] * (turn - 1) + [NOISE["gain"]]:
            script.windows(**{**NOISE, "gain": gain})


def other_axes(script: SceneScript) -> None:
    """One axis remembers what the others do not."""
    if script.design.axes == 1:
        return
    script.begin(speed_is_measured=0, noise_below_micro_g=1)
    machine, turn = _with_line(script), max(script.windows_to_velocity, 2)
    _scale_treble(script, **machine)
    rms, treble = script.windows(turn, **machine).rms_micro_g, script.spectrum.treble_micro_g
    quiet = replace(script.baseline(rms // 3, 2 * VELOCITY), treble=standstill.to_steps(treble // 4))
    enough, hidden = alarms.START_PERSISTENCES * SHORT["persistence"], bytes([MOST_STEPS] * PEAKS)
    deaf = script.memory_with(quiet, peaks=hidden)
    trios = [[script.memory_with(quiet, starts=count), deaf, deaf] for count in (0, enough - 1)]
    trios += [
        [
            script.memory_with(script.baseline(level, 1), peaks=bytes(range(PEAKS))),
            Memory(),
            Memory(hold_off=1),
        ]
        for level in (rms // 2, standstill.NEIGHBOUR_MICRO_G - 1, standstill.NEIGHBOUR_MICRO_G)
    ]
    for trio in trios:
        block = Saved(trio).block(script.design)
        script.call(Operation.IMPORT, len(block), data=block)
        script.windows(turn, **machine)
    script.call(Operation.FORGET)
    script.set(stopped_below_micro_g=rms // 2)
    for loud in (0, 0, 1, 0, 0, 0, 0, 1, 1, 0, 0):  # the machine stops at each axis's turn
        script.push(
            script.windows_to_velocity * script.model.window, **(machine if loud else {**NOISE, "gain": 400})
        )
