"""How a convolutional model takes other gains, sensors and signals.

python tests/benchmarks/robustness.py CWRU_FOLDER MODEL.onnx
"""

import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
from scipy import signal

from ballpass.codegen import load_model
from ballpass.trainer import Recording, evaluate, predict, read_dataset

SIGNALS = 200


def sensor(bits, full_scale_g, unsigned):
    def convert(item):
        half = 2 ** (bits - 1)
        counts = np.rint(item.samples * half / full_scale_g).clip(-half, half - 1) + unsigned * half
        return replace(item, samples=counts, unit="counts")

    return convert


CHANGES = {
    "as recorded": lambda item: item,
    "half the gain": lambda item: replace(item, samples=item.samples / 2),
    "double the gain": lambda item: replace(item, samples=item.samples * 2),
    "1 g of offset": lambda item: replace(item, samples=item.samples + 1),
    "12-bit unsigned counts, 16 g": sensor(12, 16, True),
    "16-bit signed counts, 8 g": sensor(16, 8, False),
    "16-bit unsigned counts, 16 g": sensor(16, 16, True),
}


def strangers(rate, random):
    """One second of each, at frequencies from 10 Hz to just under half the rate."""
    time = np.arange(round(rate)) / rate
    start, end = np.exp(random.uniform(np.log(10), np.log(0.49 * rate), 2))
    phase = 2 * np.pi * start * time + random.uniform(0, 2 * np.pi)
    return {
        "white noise": random.normal(size=len(time)),
        "tone": np.sin(phase),
        "square wave": signal.square(phase),
        "chirp": signal.chirp(time, start, time[-1], end),
    }


def main(cwru, path):
    model, recordings = load_model(path), read_dataset(cwru)
    for name, change in CHANGES.items():
        score = evaluate(model, list(map(change, recordings)))
        rejected = f"unknown {score.share('unknown'):.2%}, sensor_fault {score.share('sensor_fault'):.2%}"
        print(f"{name:<30} accuracy {score.accuracy:.2%}, {rejected}")
    random, answers = np.random.default_rng(1), {}
    for _ in range(SIGNALS):
        for name, samples in strangers(model.sample_rate_hz, random).items():
            recording = Recording(Path(name), samples.astype(np.float32), model.sample_rate_hz)
            answers.setdefault(name, []).extend(predict(model, recording).answers)
    for name, given in answers.items():
        share = np.isin(given, ["unknown", "sensor_fault"]).mean()
        print(f"{name:<30} no class in {share:.2%} of {len(given):,} windows")


if __name__ == "__main__":
    main(*sys.argv[1:])
