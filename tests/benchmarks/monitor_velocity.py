"""The monitor's velocity RMS against SciPy's, on every real recording.

    python tests/benchmarks/monitor_velocity.py DATA_FOLDER

Two usual methods are the references, since neither is exact for a short recording, or for a line at 10 Hz.
"""

import sys
from pathlib import Path

import numpy as np

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from ballpass.trainer import read_dataset
from support.monitor_velocities import filtered_velocity, monitor_velocity, spectral_velocity


def main():
    print("rig, recordings, then for each pair: median and worst difference, and how many are within 3%")
    for rig in ("cwru", "adi", "hit", "mfpt", "ims"):
        methods = (monitor_velocity, spectral_velocity, filtered_velocity)
        recordings = read_dataset(Path(sys.argv[1]) / rig)
        ours, spectral, filtered = np.array(
            [[method(item.samples.astype(float), item.rate) for item in recordings] for method in methods]
        )
        print(rig, len(recordings))
        pairs = {"monitor, Welch": (ours, spectral), "monitor, Butterworth": (ours, filtered)}
        for name, (one, other) in {**pairs, "Welch, Butterworth": (spectral, filtered)}.items():
            off = np.abs(one / other - 1)
            print(f"  {name:22}{np.median(off):7.2%}{off.max():8.2%}{np.sum(off <= 0.03):5}")


if __name__ == "__main__":
    main()
