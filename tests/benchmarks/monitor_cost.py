"""What the whole monitor costs on a 64 MHz Cortex-M4, diagnosing every window.

    python tests/benchmarks/monitor_cost.py M.onnx [--block 240]

Cycles are modelled from QEMU's trace of the library. Flash and RAM are those of the nRF52840 DK's
application with the ADC input, its stack included.
"""

import argparse
import sys
import tempfile
from pathlib import Path

import numpy as np

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from ballpass.codegen import GenerateOptions, MonitorOptions, build, generate, load_model
from ballpass.codegen.project.images import read_sizes
from ballpass.hil_tests import meter
from support.monitors import CompiledMonitor

CLOCK_HZ, WINDOWS = 64e6, 3
RUNNER = ("main", "start", "put_reports", "probe_monitor_init")


def part_of(function):
    if function.startswith(RUNNER):
        return "runner"
    if function.startswith("probe_monitor_"):
        return function.removeprefix("probe_monitor_").partition(".")[0]
    return "the model" if function.startswith(("probe_step", "probe_finish", "probe_push")) else None


def cycles_of(compiled, samples, block):
    calls = []
    for start in range(0, len(samples), block):
        taken_at = round((start + block) * 1e6 / compiled.plan.sensor.rate_hz)
        calls += [("push", samples[start : start + block]), ("clock", taken_at), ("poll",)]
    files = {"input.bin": compiled.script(calls, compiled.plan.queue_length)}
    (call,) = meter(compiled.image, "main", "cortex-m4", files=files, part_of=part_of)
    return {part: cost.cycles for part, cost in call.parts.items() if part != "runner"}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", type=Path)
    parser.add_argument("--block", type=int, default=240)
    arguments = parser.parse_args()
    model = load_model(arguments.model)
    options = MonitorOptions("adc", volts_per_g=0.1, speed=sum(model.rpm_range or (1800, 1800)) / 2)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        plan = generate(model, folder / "project", GenerateOptions(monitor=options)).monitor
        sizes = read_sizes(build(folder / "project").firmware)
        compiled = CompiledMonitor(plan, folder, "cortex-m4")
        samples = np.random.default_rng(0).normal(2048, 30, (1 + WINDOWS) * model.window).astype(np.int16)
        # The first window ends fewer frames than the others do, so it is taken off.
        first = cycles_of(compiled, samples[: model.window], arguments.block)
        parts = cycles_of(compiled, samples, arguments.block)
    seconds = WINDOWS * model.window / model.sample_rate_hz
    rates = {part: (cycles - first.get(part, 0)) / seconds for part, cycles in parts.items()}
    for part, rate in sorted(rates.items(), key=lambda item: -item[1]):
        if rate >= 1000:
            print(f"{part:24}{rate:12,.0f} cycles a second")
    total = sum(rates.values())
    print(f"{'all':24}{total:12,.0f} cycles a second, {total / CLOCK_HZ:.2%} of 64 MHz")
    print(f"flash {sizes.flash_bytes:,} B, RAM {sizes.ram_bytes:,} B")


if __name__ == "__main__":
    main()
