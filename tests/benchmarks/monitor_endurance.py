"""Pushes more than 2^32 samples, which is 100 hours at 12 kHz, through the monitor's C on this host.

    python tests/benchmarks/monitor_endurance.py

The signal repeats, so the last report must equal an early one, and the reference's, in all but its counters.
The microsecond clock wraps around 83 times on the way.
"""

import subprocess
import sys
import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from ballpass.codegen import MonitorOptions, plan_monitor
from ballpass.codegen.monitor.report import Report
from support.monitors import CompiledMonitor, reference_reports, toy_model, toy_window

RATE, WINDOW, EARLY = 12000, 6144, 400
WINDOWS = 2**32 // WINDOW + 1000
MICROSECONDS = WINDOW * 10**6 // RATE
MAIN = f"""
#include <stdio.h>
#include "probe_monitor.h"
static probe_monitor monitor;
static probe_monitor_report report;
static int16_t queue[2 * PROBE_WINDOW], window[PROBE_WINDOW];
int main(void)
{{
    if (fread(window, sizeof window, 1, fopen("window.bin", "rb")) != 1) return 1;
    probe_monitor_init(&monitor, &probe_monitor_defaults, queue, 2 * PROBE_WINDOW);
    for (uint32_t count = 0; count < {WINDOWS}; count++) {{
        probe_monitor_push(&monitor, window, PROBE_WINDOW, 1);
        probe_monitor_clock(&monitor, count * {MICROSECONDS}u);
        while (probe_monitor_poll(&monitor, &report)) if (report.alarms || report.state) return 2;
    }}
    FILE *output = fopen("report.bin", "wb");
    fwrite(&report, offsetof(probe_monitor_report, result), 1, output);
    fwrite(report.result.scores, sizeof report.result.scores, 1, output);
    return fclose(output);
}}
"""


def main():
    plan = plan_monitor(toy_model(RATE, WINDOW), MonitorOptions(counts_per_g=1000, speed=1800))
    window = toy_window(np.random.default_rng(0), window=WINDOW)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        CompiledMonitor(plan, folder)
        window.tofile(folder / "window.bin")
        (folder / "main.c").write_text(MAIN)
        subprocess.run(
            ["gcc", "-O3", "main.c", "probe.c", "probe_monitor.c", "-o", "run"], cwd=folder, check=True
        )
        subprocess.run([folder / "run"], cwd=folder, check=True)
        last = Report.from_words(tuple(np.fromfile(folder / "report.bin", "<u4").tolist()), classes=3)
    calls = [call for count in range(EARLY) for call in (("push", window), ("clock", count * MICROSECONDS))]
    early = reference_reports(plan, calls)[0][-1]
    print(last)
    assert last == replace(early, samples=WINDOWS * WINDOW, number=WINDOWS - 1), early
    print(f"After {last.samples:,} samples, the counters and every value are right.")


if __name__ == "__main__":
    main()
