"""Small data sets whose classes any model can tell apart in a few steps."""

from pathlib import Path

import numpy as np
from scipy.signal import lfilter

from ballpass.trainer.recordings import Recording

RATE = 12000
RESONANCES_HZ = {"normal": 500, "inner": 3000, "outer": 5000}


def ringing(hertz, samples, seed=0, rate=RATE):
    """Noise through one resonance."""
    poles = [1, -1.7 * np.cos(2 * np.pi * hertz / rate), 0.85**2]
    return (0.1 * lfilter([1], poles, np.random.default_rng(seed).normal(size=samples))).astype(np.float32)


def recording(samples, rate=RATE, **fields):
    return Recording(Path("pump.csv"), np.asarray(samples, np.float32), rate, **fields)


def ringing_recordings(windows=16, each=2):
    return [
        recording(
            ringing(hertz, 1024 * windows, hertz + n), label=label, columns={"bearing_id": f"{label}{n}"}
        )
        for label, hertz in RESONANCES_HZ.items()
        for n in range(each)
    ]


def write_dataset(folder, recordings):
    """With a manifest, whose further columns are those of the first recording."""
    folder.mkdir(parents=True, exist_ok=True)
    rows = [["file", "label", "sample_rate_hz", *recordings[0].columns]]
    for number, item in enumerate(recordings):
        np.savez(folder / f"{number}.npz", x=item.samples)
        rows.append([f"{number}.npz", item.label or "", str(item.rate), *item.columns.values()])
    (folder / "manifest.csv").write_text("".join(",".join(row) + "\n" for row in rows))
    return folder
