"""The monitor's C gives the reference's reports, bit for bit, however the samples reach it."""

import subprocess
from dataclasses import replace

import numpy as np
import pytest

from ballpass.codegen.graph.model_file import load_model
from ballpass.codegen.library.emitter import LibraryOptions
from ballpass.codegen.monitor.integers import NONE
from ballpass.codegen.monitor.options import AlarmOptions, MonitorOptions
from ballpass.codegen.monitor.planning import plan_monitor
from ballpass.codegen.monitor.report import State
from support.firmware import WARNINGS
from support.monitors import (
    STREAMING,
    CompiledMonitor,
    hard_life,
    pushes,
    toy_model,
    toy_window,
    write_monitor,
)

TWITCHY = MonitorOptions(counts_per_g=500, speed=1800, alarms=AlarmOptions("I", persistence=2, settle=0.5))


@pytest.mark.parametrize("seed", range(6))
def test_on_hard_input(toy, seed):
    settings = replace(toy.plan.settings, persistence=2, settle_windows=1, speed_is_measured=seed % 2)
    reports = toy.agreed_reports(hard_life(toy.plan.design, seed, 150), settings=settings)
    assert len({report.state for report in reports}) >= 5


@pytest.mark.parametrize(
    ("rate", "window", "target"),
    [(100, 64, "host"), (5000, 300, "host"), (102400, 65536, "host"), (12000, 4096, "cortex-m0"),
     (20480, 8192, "cortex-m4")],
)  # fmt: skip
def test_at_any_rate_and_on_the_cores(tmp_path, rate, window, target):
    plan = plan_monitor(toy_model(rate, window), TWITCHY)
    reports = CompiledMonitor(plan, tmp_path, target).agreed_reports(hard_life(plan.design, rate))
    assert len({report.velocity_um_s for report in reports}) > 5


def test_a_model_that_streams(tmp_path):
    plan = plan_monitor(load_model(STREAMING), TWITCHY)
    reports = CompiledMonitor(plan, tmp_path).agreed_reports(hard_life(plan.design, 0, 80))
    assert any(any(report.lines) and report.milli_hz != NONE for report in reports)


def test_a_model_that_compares_levels_gets_its_own_scale(tmp_path):
    model = toy_model(gain_invariant=False, counts_per_unit=5000, unit="g", rpm_range=None)
    compiled = CompiledMonitor(plan_monitor(model, TWITCHY), tmp_path)
    window = toy_window(np.random.default_rng(0))
    window[:4] = 250 + 60 * np.array([1, -1, 1, -1])
    (report,) = compiled.agreed_reports(pushes(window))
    assert report.scores == (400, 600, -600)
    assert report.rms_micro_g == pytest.approx(window.std() / 500 * 1e6, rel=1e-3)
    compiled.agreed_reports(hard_life(compiled.plan.design, 0))


def test_the_largest_gain_with_the_dsp_instructions(tmp_path):
    model = toy_model(gain_invariant=False, counts_per_unit=500 * 4096, unit="g")
    compiled = CompiledMonitor(plan_monitor(model, TWITCHY), tmp_path, "cortex-m4")
    assert any(any(report.scores) for report in compiled.agreed_reports(hard_life(compiled.plan.design, 0)))


def test_the_block_size_does_not_matter(toy):
    random = np.random.default_rng(0)
    samples = np.concatenate([toy_window(random, answer) for answer in ["normal"] + ["outer"] * 9])
    whole = toy.agreed_reports(pushes(samples))
    assert whole[-1].alarms
    for size, queue in ((1, 16), (7, 16), (1000, 1010), (4096, 5000)):
        blocks = [samples[start : start + size] for start in range(0, len(samples), size)]
        assert toy.run(pushes(*blocks), queue).reports == whole


def test_an_overrun_is_reported_and_its_window_is_not_diagnosed(toy):
    random = np.random.default_rng(0)
    faulty, healthy = toy_window(random, "outer"), toy_window(random)
    calls = [("push", faulty[:500]), ("push", faulty[500:]), ("push", faulty), ("poll",)]
    lost, after = toy.run([*calls, *pushes(healthy[:512], healthy[512:])], queue=600).reports
    assert (lost.state, lost.overruns, lost.scores) == (State.OVERRUN, 1, (0, 0, 0))
    assert (after.state, after.overruns, after.answer) == (State.RUNNING, 1, 0)
    assert after.rms_micro_g == toy.run(pushes(healthy)).reports[0].rms_micro_g


def test_counters_pass_32_bits(toy):
    window = toy_window(np.random.default_rng(0))
    first, second = toy.run([("age", 2**32 - 1500, 2**32 - 1), *pushes(window, window)]).reports
    assert (first.samples, first.number) == (2**32 - 476, 2**32 - 1)
    assert (second.samples, second.number) == (2**32 + 548, 0)
    assert second.rms_micro_g == first.rms_micro_g


@pytest.mark.parametrize("compiler", ["gcc -O0", "gcc -Os", "gcc -O3", "clang -O0", "clang -O2"])
def test_it_is_a_clean_guest(tmp_path, compiler):
    plan = plan_monitor(toy_model(12000), TWITCHY)
    write_monitor(plan, tmp_path, LibraryOptions("Fan_2", portable=True))
    name, level = compiler.split()
    command = (
        ["arm-none-eabi-gcc"] if name == "gcc" else ["clang", "--target=arm-none-eabi", "-ffreestanding"]
    )
    flags = ["-mcpu=cortex-m0", "-mthumb", level, *WARNINGS]
    subprocess.run([*command, *flags, "-c", "Fan_2_monitor.c"], cwd=tmp_path, check=True)
    listing = subprocess.check_output(["arm-none-eabi-nm", "Fan_2_monitor.o"], cwd=tmp_path, text=True)
    for kind, symbol in (line.split()[-2:] for line in listing.splitlines()):
        assert kind not in "bBdDC", f"{symbol} is a mutable global"
        helper = symbol.startswith(("__aeabi_l", "__aeabi_u", "__gnu_thumb1", "__aeabi_idiv"))
        assert kind.islower() or symbol.startswith("Fan_2_") or helper
