"""What narrow-band sensors can see: the physics detector on real recordings, cut to each sensor's band.

    python tests/benchmarks/monitor_sensors.py DATA_FOLDER

Recordings in g also get the sensor's noise, steps and range. The cut is a sharp filter, with no aliasing.
"""

import logging
import sys
from collections import Counter
from dataclasses import replace
from pathlib import Path

import numpy as np
from scipy import signal

from ballpass.codegen import MonitorOptions
from ballpass.codegen.monitor.sensors import choose_sensor
from ballpass.trainer import Orders, TrainSettings, find_bearing, predict, read_dataset, train
from ballpass.trainer.data.resampling import Resampler

RIGS = {
    "cwru": find_bearing("6205"),
    "adi": Orders(3.05, 4.95, 3.99, 0.381),
    "hit": find_bearing("6205"),
    "mfpt": Orders(3.245, 4.755, 5.112, 0.4056),
}
SENSORS = {"custom": 12000, "adxl345": 3200, "lis2dw12": 1600}
RANGE_G = 16


def sensed(recording, sensor, random):
    blocks = Resampler.between(recording.rate, sensor.rate_hz).blocks(recording.samples)
    samples = np.concatenate(list(blocks))
    if sensor.bandwidth_hz < sensor.rate_hz / 2:
        samples = signal.sosfiltfilt(
            signal.butter(4, sensor.bandwidth_hz, fs=sensor.rate_hz, output="sos"), samples
        )
    if sensor.counts_per_g and recording.unit == "g":
        noisy = (samples + random.normal(0, sensor.noise_g, len(samples))).clip(-RANGE_G, RANGE_G)
        samples = np.rint(noisy * sensor.counts_per_g) / sensor.counts_per_g
    return replace(recording, samples=samples.astype(np.float32), rate=sensor.rate_hz)


def main():
    logging.disable(logging.WARNING)
    random = np.random.default_rng(0)
    print("share of windows: false alarms, then the right answer for each fault")
    for rig, orders in RIGS.items():
        recordings = read_dataset(Path(sys.argv[1]) / rig)
        speeds = [recording.rpm for recording in recordings]
        for name, rate in SENSORS.items():
            settings = TrainSettings(
                "physics", orders=orders, rpm=(min(speeds), max(speeds)), model_rate=rate
            )
            model = train(None, settings).model
            sensor, windows, right = choose_sensor(model, MonitorOptions(name)), Counter(), Counter()
            for recording in recordings:
                answers = predict(model, sensed(recording, sensor, random)).answers
                windows[recording.label] += len(answers)
                right[recording.label] += answers.count(recording.label)
            right["normal"] = windows["normal"] - right["normal"]
            shares = (
                f"{label} {right[label] / windows[label]:.1%}"
                for label in ("normal", "inner", "outer", "ball")
                if windows[label]
            )
            print(f"{rig:5}{name:9}{rate:6} Hz", *shares, sep="  ", flush=True)


if __name__ == "__main__":
    main()
