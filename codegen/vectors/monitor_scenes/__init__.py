"""The script that a monitor is checked by.

It is short because it need not wait: the sensitivity setting moves every level with no other samples, and an
imported block puts the monitor one window from any limit, on either side of it.
"""

import random
from collections.abc import Sequence

from ballpass.codegen.monitor.planning import MonitorPlan
from ballpass.codegen.vectors.monitor_calls import LOWEST_SAMPLES, Call
from ballpass.codegen.vectors.monitor_scenes import alarming, baselines, records, signals, stops, timing
from ballpass.codegen.vectors.monitor_scenes.scene_script import SceneScript
from ballpass.codegen.vectors.random_windows import rough_windows
from ballpass.codegen.vectors.windows import Window


def monitor_script(plan: MonitorPlan, windows: Sequence[Window], random_scenes: int = 0) -> list[Call]:
    """`windows` should reach each of the model's answers. One for each is held on the board, in turn."""
    script = SceneScript(plan, windows)
    scenes = {
        "the project's defaults": alarming.with_defaults,
        "each alarm in turn": alarming.each_alarm,
        "zones": alarming.zones,
        "imbalance": alarming.imbalance,
        "levels": alarming.levels,
        "learning": baselines.levels_learned,
        "steadiness": alarming.steadiness,
        "stopping and starting": stops.stopping,
        "noise alone": stops.noise_alone,
        "resonances": stops.resonances,
        "the highest resonance": stops.highest_resonance,
        "a start beside a neighbour": stops.starts,
        "the peaks of a standstill": stops.peaks,
        "the first windows after a gap": stops.first_windows,
        "the first velocity after a gap": stops.first_velocity,
        "what the other axes show": stops.other_axes,
        "wake-ups on a drive": baselines.drive,
        "speeds": timing.speeds,
        "slow machines": timing.slow_machines,
        "severity": alarming.severity,
        "wake-ups without RAM": baselines.wake_ups,
        "the clock": timing.clock,
        "storage": records.storage,
        "the machine and its lines": baselines.machine_and_lines,
        "each answer": alarming.each_answer,
        "extreme signals": signals.extremes,
        LOWEST_SAMPLES: signals.lowest_samples,
        "gaps and the queue": signals.gaps,
        "the status message": records.messages,
        "the tachometer": timing.pulses,
    }
    for script.scene, scene in scenes.items():
        scene(script)
    for seed in range(random_scenes):
        script.scene = f"random life {seed}"
        signals.random_life(script, random.Random(seed))
    if random_scenes:
        script.scene = "rough signals"
        signals.rough_signals(script, rough_windows(script.model, 3 * random_scenes), random.Random(0))
    return script.calls
