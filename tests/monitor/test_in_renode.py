"""The example application on both emulated boards. support/renode says which models are our own."""

import json
import os
import shutil
from contextlib import ExitStack
from functools import cache
from itertools import islice, takewhile

import numpy as np
import pytest

from ballpass.codegen import AlarmOptions, GenerateOptions, MonitorOptions, build, generate
from ballpass.codegen.monitor.report import Alarm, State
from ballpass.codegen.operators.machine import Machine
from ballpass.hil_tests import FramePort, MonitorLink
from ballpass.trainer import find_bearing, read_dataset
from support.monitor_rig import NRF, PULSES_A_TURN, STM32, TACHOMETER_RPM, WIRING, open_rig
from support.monitors import reference_reports, toy_model
from support.wake import BUDGET, generate_sensor, install, measure_wake, three_axes

pytestmark = [
    pytest.mark.xdist_group("monitor in Renode"),
    pytest.mark.skipif(
        not (os.environ.get("BALLPASS_RENODE") or shutil.which("renode")),
        reason="no Renode; `make test` installs it",
    ),
]
PATIENCE = 120
ERASED = 0xFFFFFFFF
KX134_LEVEL, KX134_SAMPLES = 0x60, 0x63
# Each window takes longer than a report does on the line.
RATES_AND_WINDOWS = {
    "iis3dwb": (26667, 4096),
    "kx134": (25600, 2048),
    "adxl345": (3200, 512),
    "lis2dw12": (800, 128),
    "adc": (12000, 2048),
}


def toy_counts(window, healthy, faulty):
    """Windows of x, y and z. The toy model takes an alternation for a fault."""
    counts = np.random.default_rng(0).normal((700, 800, 900), 20, (round((healthy + faulty) * window), 3))
    counts[healthy * window :] += np.resize([[500], [-500]], (len(counts) - healthy * window, 1))
    return np.rint(counts).astype(np.int16)


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    """One folder serves both boards."""

    @cache
    def generated(sensor):
        options = MonitorOptions(
            sensor,
            volts_per_g=0.1 if sensor == "adc" else None,
            speed="tachometer",
            pulses=PULSES_A_TURN,
            alarms=AlarmOptions(persistence=2, settle=0),
        )
        model, folder = toy_model(*RATES_AND_WINDOWS[sensor]), tmp_path_factory.mktemp(sensor)
        return folder, generate(model, folder, GenerateOptions(name="pump", monitor=options)).monitor

    return generated


@pytest.fixture(scope="module")
def rigs(project, tmp_path_factory):
    """Each board's Renode starts once, when it is first needed."""
    with ExitStack() as stack:
        folder = project("iis3dwb")[0]
        yield cache(
            lambda board: stack.enter_context(open_rig(folder, board, tmp_path_factory.mktemp("rig")))
        )


@pytest.fixture
def rig(request, rigs):
    return rigs(request.param)


def on(*boards):
    return pytest.mark.parametrize("rig", boards, indirect=True)


@on(NRF, STM32)
@pytest.mark.parametrize(
    ("sensor", "bus"),
    [("iis3dwb", "SPI"), ("kx134", "SPI"), ("adxl345", "SPI"), ("lis2dw12", "I2C"), ("adc", "ADC")],
)
def test_the_board_equals_the_reference_through_a_save(rig, project, sensor, bus):
    """The alarm is saved while the last windows are being sampled, and the flash keeps halting the core."""
    folder, plan = project(sensor)
    rate, window = RATES_AND_WINDOWS[sensor]
    clock = plan.sensor.rate_hz if sensor == "adc" else round(rate * 1.02)
    counts = toy_counts(window, 1, 4.2)
    rig.flash(build(folder, rig.board).firmware, sensor, bus, round(clock))
    rig.load(counts)
    rig.log_calls("pump")
    with FramePort(rig.renode.url) as port, rig.running():
        link = MonitorLink(port, PATIENCE)
        reports = list(takewhile(lambda report: not report.alarms & Alarm.SENSOR, link.reports()))

    calls, pushed = rig.calls()
    assert (link.connection, rig.broken_rules) == (bus, [])
    assert np.array_equal(pushed[: 5 * window], counts[: 5 * window, 2])
    assert reports == reference_reports(plan, calls)[0][: len(reports)]
    *diagnosed, silence = reports
    assert (silence.state, silence.overruns) == (State.SENSOR_FAULT, 0)
    assert [bool(report.alarms & Alarm.BEARING) for report in diagnosed] == [False, False, True, True, True]
    # By now a later save may be erasing either slot.
    assert any(rig.read_word(slot) != ERASED for slot in WIRING[rig.board].slots)
    if 4 * window > plan.design.clock_samples:
        assert diagnosed[-1].milli_hz == pytest.approx(1000 * clock, rel=0.004)
    assert diagnosed[-1].centi_rpm == pytest.approx(100 * TACHOMETER_RPM, rel=0.001)


@on(STM32)
def test_saves_share_a_sector_and_only_erasing_it_loses_samples(rig, project):
    folder, _ = project("iis3dwb")
    first = WIRING[STM32].slots[0]
    rig.flash(build(folder, STM32).firmware, "iis3dwb", "SPI", 26667)
    rig.renode.run(f"sysbus WriteDoubleWord {first + 29 * 4096} 0")  # as a power cut may leave its 30th block
    rig.load(toy_counts(4096, 1, 0), repeat=True)
    saves = 0
    with FramePort(rig.renode.url) as port, rig.running():
        link = MonitorLink(port, PATIENCE)
        while not next(report for report in link.reports() if report.state == State.RUNNING).overruns:
            assert (saves := saves + 1) <= 5
            link.forget()
    assert saves >= 3  # the slots take turns, and the monitor saves by itself too
    assert rig.broken_rules == ["FIFO overrun"]
    assert [rig.read_word(first + 4096 * block) != ERASED for block in (0, 29, 31)] == [True, False, False]


@on(NRF)
def test_a_sensor_that_overruns_or_is_unplugged_recovers(rig, project):
    """The KX134 has no flag for an overrun, and a stall just after its level was read leaves no trace."""
    rig.flash(build(project("kx134")[0], NRF).firmware, "kx134", "SPI", 25600)
    rig.load(toy_counts(2048, 1, 0), repeat=True)

    def await_state(state):
        with rig.running():
            return next(report for report in islice(link.reports(), 200) if report.state == state)

    with FramePort(rig.renode.url) as port:
        with rig.running():
            link = MonitorLink(port, PATIENCE)
        assert await_state(State.RUNNING).overruns == 0
        for overruns, register in enumerate((KX134_SAMPLES, KX134_LEVEL), 1):
            rig.command(f"HaltAfterReading {register} 3500")
            await_state(State.OVERRUN)
            assert (await_state(State.RUNNING).overruns, rig.broken_rules) == (overruns, ["FIFO overrun"])
        rig.plug("kx134", "nowhere", 0)
        await_state(State.SENSOR_FAULT)
        rig.plug("kx134", "SPI", 25600)
        await_state(State.RUNNING)


IIS3DWB = "11ms 1244 090A 10A4 11ms 0A00 0A06 1ms"
KX134 = "51ms 214F 5FC0 1BD8 51ms 6200 1ms"


@on(NRF)
@pytest.mark.parametrize(
    ("sensor", "start", "read", "mistakes"),
    [
        ("iis3dwb", IIS3DWB, "F8" + "00" * 14, {
            ("11ms 1244", "1244"): "used while it boots",
            ("10A4", "10A0"): "not at 26.7 kHz and 16 g",
            ("0A06", "0A05 0A06"): "wrong write to 0A",
            ("1244", "1204 BA0000"): "level read without BDU",
            ("10A4 11ms", "10A4"): "unsettled sample read",
            (" 1ms", " 20ms"): "FIFO overrun",
            ("090A", "0900"): "empty FIFO read",
            ("F800", "F8"): "part of a sample read",
        }),
        ("kx134", KX134, "E3" + "00" * 12, {
            ("214F", "210F"): "not filtered at half the rate",
            ("214F", "214E"): "wrong rate",
            ("1BD8", "1B98"): "not at 16 bits, low noise and 64 g",
            ("5FC0 1BD8", "1BD8 5FC0"): "set while it runs",
            ("214F", "1C80 214F"): "used while it boots",
            (" 1ms", " 4ms"): "FIFO overrun",
        }),
    ],
    ids=["iis3dwb", "kx134"],
)  # fmt: skip
def test_our_models_of_the_sensors_refuse_mistakes(rig, sensor, start, read, mistakes):
    def broken_by(steps, mode=0, clock_hz=8_000_000):
        rig.plug(sensor, "SPI", RATES_AND_WINDOWS[sensor][0])
        rig.command(f'Script "{steps}" {mode} {clock_hz}')
        return rig.broken_rules

    right = f"{start} {read}"
    rig.load(toy_counts(64, 1, 0), repeat=True)
    assert broken_by(right) == []
    assert broken_by(right, mode=1) == ["wrong SPI mode"]
    assert broken_by(right, clock_hz=10_500_000) == ["SPI too fast"]
    assert {edit: broken_by(right.replace(*edit)) for edit in mistakes} == {
        edit: [rule] for edit, rule in mistakes.items()
    }


@on(NRF)
@pytest.mark.parametrize("image", ["monitor.elf", "harness.elf"])
def test_only_revisions_that_lock_have_their_debug_port_opened(rig, project, image):
    folder, _ = project("adc")
    build(folder, NRF, harness=image == "harness.elf")
    copy = 0x10001FFC  # of what is written to APPROTECT.DISABLE, which Renode lacks
    hook = f"cpu.Bus.WriteDoubleWord({copy}, value)"
    rig.renode.run(f'sysbus AddWatchpointHook 0x40000558 DoubleWord Write "{hook}"')
    for family, revision, uicr, written in [
        (8, 4, 0x5A, 1),
        (8, 5, 0x5A, 0x5A),
        (8, 6, 0, 0),
        (13, 5, 0x5A, 1),
    ]:
        rig.flash(folder / "build/nrf52840-dk" / image)
        words = {0x10000130: family, 0x10000134: revision, 0x10001208: uicr, copy: 1}
        rig.renode.run(*(f"sysbus WriteDoubleWord {address} {word}" for address, word in words.items()))
        rig.renode.run('emulation RunFor "0.02"')
        assert rig.read_word(copy) == written


@on(NRF)
def test_record_and_monitor(rig, project, ballpass, tmp_path):
    folder, _ = project("adc")
    healthy, faulty = toy_counts(2048, 8, 0), toy_counts(2048, 0, 1)
    port = ("--port", rig.renode.url, "--timeout", PATIENCE)

    def succeed(*arguments):
        with rig.running():
            outcome = ballpass(*arguments, *port)
        assert outcome.status == 0, outcome.err
        return outcome.out

    def watch(count, *options):
        return json.loads(succeed("monitor", "--json", "--count", count, *options).splitlines()[-1])

    rig.flash(build(folder, NRF).firmware)
    rig.load(healthy, repeat=True)
    watch(1)  # by when the speed is known
    succeed("record", "--out", tmp_path, "--seconds", 1, "--count", 1)
    (recording,) = read_dataset(tmp_path)
    assert (recording.label, recording.unit, recording.rate) == ("normal", "g", 12000)
    assert recording.rpm == pytest.approx(TACHOMETER_RPM, rel=0.002)
    assert np.load(recording.path).tobytes() in np.tile(healthy[:, 2], 2).tobytes()

    rig.load(faulty, repeat=True)
    assert watch(12)["cause"] in ("outer", "inner")

    # The alarm was saved in flash, so a reset keeps it, even with the sensor silent. Relearning drops it.
    rig.load(healthy[:0])
    rig.renode.run("machine Reset")
    assert watch(1)["cause"] in ("outer", "inner")
    assert watch(1, "--relearn")["cause"] is None


@on(NRF)
def test_a_battery_sensor_is_set_up_in_the_field_and_keeps_within_its_budget(rig, ballpass, tmp_path):
    plan = generate_sensor(tmp_path)
    install(rig, tmp_path)
    watch = ("monitor", "--port", rig.renode.url, "--timeout", PATIENCE, "--json", "--count", 1)
    with rig.running():
        assert ballpass(*watch, "--bearing", 6205, "--rpm", "100:200").status == 2
        assert ballpass(*watch, "--bearing", 6309, "--bearing", 6205, "--rpm", "900:1800").status == 0

    wake = measure_wake(rig, plan, three_axes(plan, 1750, (None, "outer", None)))
    assert wake.lost_nothing
    assert wake.reports == wake.expected
    readings = [plan.description.readable(report) for report in wake.reports]
    assert [reading["answer"] for reading in readings] == ["normal", "outer", "normal"]
    assert readings[1]["rpm"] == pytest.approx(1750, rel=0.01)
    sizes = build(tmp_path).firmware_sizes
    assert sizes.flash_bytes <= BUDGET["flash"]
    assert sizes.ram_bytes <= BUDGET["ram"]
    assert BUDGET["cycles"] / 2 < wake.cycles.total() <= BUDGET["cycles"]
    assert wake.stack_bytes < 3072

    rig.load(counts := toy_counts(64, 1, 0), repeat=True)
    with FramePort(rig.renode.url) as port, rig.running():
        link = MonitorLink(port, PATIENCE)
        bearings = tuple(find_bearing(name).bearing() for name in ("6309", "6205"))
        assert link.machine() == Machine(90_000, 180_000, bearings)
        assert link.capture(64).samples.tobytes() in np.tile(counts[:, 2], 2).tobytes()
