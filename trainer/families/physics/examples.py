"""Labelled features of simulated machines, and of simulated faults laid over real healthy envelopes."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ballpass.codegen.operators.base import Floats, Integers
from ballpass.trainer.bearings import PARTS
from ballpass.trainer.families.base import Progress, Stretch
from ballpass.trainer.families.physics.front_end import FrontEnd
from ballpass.trainer.families.physics.layout import SPEED_ERROR, Layout
from ballpass.trainer.labels import match_label
from ballpass.trainer.simulator import LABELS, Fault, simulate
from ballpass.trainer.simulator.envelopes import Scene
from ballpass.trainer.simulator.signals import Random, log_uniform

_SHARES = (0.43, 0.18, 0.18, 0.21)  # of LABELS, before faults that cannot be seen are dropped
_BATCH = 32
_TRIAL_SAMPLES, _MOST_TRIALS = 2_000_000, 25
_COUNTS = 4096  # in a simulated envelope's mean
_DEEPEST_DB = -6
_GAP_DB = 2  # between the deepest blemish and the faintest fault, so that no example is ambiguous
_BALL_ALLOWANCE_DB = 4  # sound bearings show no ball lines, so fainter ones already count
_VISIBLE_CENTI_DB = 2600  # in the part's first three harmonics together
_CLEAR_CENTI_DB = 1600  # or in one of them


@dataclass(frozen=True)
class Examples:
    features: Integers
    classes: Integers  # indices into LABELS

    def __add__(self, other: Examples) -> Examples:
        return Examples(np.vstack([self.features, other.features]), np.r_[self.classes, other.classes])


@dataclass(frozen=True)
class Backgrounds:
    """Envelopes of the user's healthy machine."""

    envelopes: Integers
    centi_rpm: Integers


def simulate_examples(
    front_end: FrontEnd,
    count: int,
    blemish_db: float,
    random: Random,
    progress: Progress,
    backgrounds: Backgrounds | None = None,
) -> Examples:
    classes = random.choice(len(LABELS), count, p=_SHARES)
    batches = []
    for start in range(0, count, _BATCH):
        drawn = [
            _draw(front_end, LABELS[index], blemish_db, random, backgrounds)
            for index in classes[start : start + _BATCH]
        ]
        envelopes, stated_rpm = map(np.array, zip(*drawn, strict=True))
        batches.append(front_end.features((envelopes * _COUNTS).astype(np.int32), np.rint(stated_rpm * 100)))
        progress(start / count)
    features = np.vstack(batches)
    # To call a fault that left no trace by its name would teach the network to guess.
    keep = np.ones(count, np.bool_)
    for part in PARTS:
        heights = features[:, front_end.harmonics(part)[:3]]
        visible = (heights.sum(axis=1) >= _VISIBLE_CENTI_DB) | (heights.max(axis=1) >= _CLEAR_CENTI_DB)
        keep &= visible | (classes != LABELS.index(part))
    return Examples(features[keep], classes[keep])


def _draw(
    front_end: FrontEnd, label: str, blemish_db: float, random: Random, backgrounds: Backgrounds | None
) -> tuple[Floats, float]:
    """An envelope, and the speed that is stated for it."""
    layout = front_end.layout
    chosen = random.integers(len(backgrounds.envelopes)) if backgrounds else 0
    rpm = backgrounds.centi_rpm[chosen] / 100 if backgrounds else log_uniform(random, *layout.rpm_range)
    scene = Scene.draw(layout.orders, rpm, layout.rate, layout.count, layout.decimation, random)
    if backgrounds:
        envelope = backgrounds.envelopes[chosen] / max(1, backgrounds.envelopes[chosen].mean())
    else:
        envelope = scene.healthy(blemish_db)
    if label != "normal":
        faintest = blemish_db + _GAP_DB - (_BALL_ALLOWANCE_DB if label == "ball" else 0)
        depth_db = faintest + (_DEEPEST_DB - faintest) * random.random() ** 1.3
        envelope = (
            envelope + scene.roughen(scene.fault(Fault.draw(random, label), depth_db)) * envelope.mean()
        )
    error = random.uniform(-SPEED_ERROR, SPEED_ERROR) if random.random() < 0.75 else random.normal(0, 0.005)
    return envelope, rpm * (1 + error)


def trial_stretches(layout: Layout, labels: tuple[str, ...], seed: int) -> list[Stretch]:
    """Raw signals of other machines, with clear faults, which test the whole graph."""
    random = np.random.default_rng(seed)
    stretches: list[Stretch] = []
    for _ in range(int(np.clip(_TRIAL_SAMPLES // layout.window // len(LABELS), 1, _MOST_TRIALS))):
        for label in LABELS:
            rpm, machine = random.uniform(*layout.rpm_range), int(random.integers(2**31))
            signal = simulate(label, layout.orders, rpm, layout.rate, layout.seconds, 0, machine, 10)
            samples = np.rint(signal * (16000 / np.abs(signal).max())).astype(np.int16)
            stretches.append(Stretch(samples, match_label(label, labels), round(100 * rpm), len(stretches)))
    return stretches
