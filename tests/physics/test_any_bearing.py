"""One model that is told its machine at run time, or finds out."""

from collections import Counter
from dataclasses import replace
from itertools import product

import numpy as np
import pytest

from ballpass.codegen.graph.graph import Status
from ballpass.codegen.operators.machine import Cause, Finding, Machine, Speed
from ballpass.trainer.bearings import Orders, find_bearing
from support import mimics
from support.firmware import assert_equal_bits
from support.physics import ORDERS, Bench, physics_family, physics_model

RATE = 12800
OWN, OTHERS = ORDERS.bearing(), tuple(find_bearing(name).bearing() for name in ("6203", "6305", "NU205"))


@pytest.fixture(scope="module")
def model():
    return physics_model(physics_family(RATE, (300, 3600), None))


def diagnose(model, bench, slowest, fastest=None, bearings=(OWN,)):
    machine = Machine(round(100 * slowest), round(100 * (fastest or slowest)), bearings)
    diagnoses = model.diagnose(bench.counts()[None], machine=machine)
    return model.answers[diagnoses.answers[0]], dict(
        zip(Finding, diagnoses.findings[0].tolist(), strict=True)
    )


@pytest.mark.parametrize("rpm", [420, 890, 1470, 3320])
@pytest.mark.parametrize("part", ["outer", "inner"])
def test_it_finds_the_speed_and_then_the_part(model, part, rpm):
    bench = Bench(model.window, RATE, rpm).running().fault(part, 12)
    answer, found = diagnose(model, bench, 0.75 * rpm, 1.5 * rpm)
    assert (answer, found[Finding.SPEED_SOURCE], found[Finding.BEARING]) == (part, Speed.FOUND, 0)
    assert found[Finding.CENTI_RPM] == pytest.approx(100 * rpm, rel=0.01)


def test_the_races_lines_tell_the_shaft_from_a_louder_belt(model):
    bench = (
        Bench(model.window, RATE).running().tones(22, [2, 1, 0.6]).tones(ORDERS.outer * 1750 / 60, [1, 0.5])
    )
    assert diagnose(model, bench, 1000, 2000)[1][Finding.CENTI_RPM] == pytest.approx(175000, rel=0.01)
    assert diagnose(model, bench, 1000, 2000, ())[1][Finding.CENTI_RPM] != pytest.approx(175000, rel=0.01)


@pytest.mark.parametrize("speeds", [(310,), (1750,), (300, 3600)], ids=str)
@pytest.mark.parametrize("disturb", [mimics.rumble, mimics.drift, mimics.gusts])
def test_a_slow_disturbance_is_no_running_machine(model, disturb, speeds):
    benches = (disturb(Bench(model.window, RATE, seed=seed)) for seed in range(30))
    given = Counter(diagnose(model, bench, *speeds)[0] for bench in benches)
    assert given["unknown"] >= 29


@pytest.mark.parametrize("disturb", [mimics.a_lone_tone, mimics.a_ringing_floor])
def test_one_tone_from_elsewhere_is_no_running_machine(model, disturb):
    """A few of them lie at the shaft's speed."""
    benches = (disturb(Bench(model.window, RATE, seed=seed)) for seed in range(40))
    given = Counter(diagnose(model, bench, 1750)[0] for bench in benches)
    assert given["unknown"] >= 36 and set(given) <= {"unknown", "normal"}


def test_two_tones_show_a_running_machine_whose_shaft_has_no_line(model):
    benches = (Bench(model.window, RATE, seed=seed).tones(137, [1]).tones(223, [1]) for seed in range(10))
    assert {diagnose(model, bench, 1750)[0] for bench in benches} == {"normal"}


@pytest.mark.parametrize("disturb", [mimics.rumble, mimics.drift, mimics.gusts])
def test_a_slow_disturbance_is_not_taken_for_the_speed(model, disturb):
    benches = (Bench(model.window, RATE, seed=seed).tones(1750 / 60, [2, 1]) for seed in range(30))
    found = [diagnose(model, disturb(bench), 300, 3600)[1][Finding.CENTI_RPM] for bench in benches]
    assert all(speed == pytest.approx(175_000, rel=0.035) for speed in found if speed)
    assert found.count(0) <= 10


def test_the_lone_line_of_an_imbalance_gives_a_slow_shafts_speed(model):
    speeds = np.linspace(320, 640, 40)
    benches = (Bench(model.window, RATE, seed=seed).tones(rpm / 60, [1.5]) for seed, rpm in enumerate(speeds))
    found = np.array([diagnose(model, bench, 300, 700)[1][Finding.CENTI_RPM] for bench in benches])
    assert np.count_nonzero(found) >= 39
    assert found[found > 0] == pytest.approx(100 * speeds[found > 0], rel=0.035)


def test_with_no_trace_of_the_speed_it_guesses_no_part(model):
    for seed in range(5):
        bench = Bench(model.window, RATE, seed=seed).repeating(104.5, 8)
        answer, found = diagnose(model, bench, 1000, 2000)
        assert (answer, found[Finding.CENTI_RPM], found[Finding.IMPACT_MILLI_ORDER]) == ("abnormal", 0, 0)
        assert found[Finding.IMPACT_CENTI_HZ] == pytest.approx(10450, rel=0.005)


@pytest.mark.parametrize("part", ["outer", "inner"])
def test_with_no_bearing_a_fault_is_abnormal_at_its_order(model, part):
    answer, found = diagnose(model, Bench(model.window, RATE).running().fault(part), 1750, bearings=())
    assert (answer, found[Finding.BEARING]) == ("abnormal", -1)
    assert found[Finding.IMPACT_MILLI_ORDER] == pytest.approx(1000 * ORDERS.of(part), rel=0.01)


@pytest.mark.parametrize("place", range(4))
def test_it_blames_the_right_bearing_of_four(model, place):
    bench = Bench(model.window, RATE, seed=place).running().fault("inner")
    answer, found = diagnose(model, bench, 1750, bearings=(*OTHERS[:place], OWN, *OTHERS[place:]))
    assert (answer, found[Finding.BEARING], found[Finding.ALIKE_BEARING]) == ("inner", place, -1)


@pytest.mark.parametrize(
    ("order", "height", "answer"),
    [(3, 4, "normal"), (3.975, 4, "normal"), (5, 3, "normal"), (3, 12, "abnormal"), (3.975, 8, "unknown")],
)
def test_blades_and_drives_are_not_the_parts_that_lie_beside_them(model, order, height, answer):
    """A 6203's orders are 3.05, 3.99 and 4.95. Violent impacts beside a race's may yet be a fault."""
    bench = Bench(model.window, RATE).running().repeating(order * 1750 / 60, height)
    assert diagnose(model, bench, 1750, bearings=OTHERS[:1])[0] == answer


def test_it_says_when_two_bearings_are_too_alike(model):
    bench = Bench(model.window, RATE).running().fault("outer")
    _, found = diagnose(model, bench, 1750, bearings=(OTHERS[0], OWN, find_bearing("6206").bearing()))
    assert (found[Finding.BEARING], found[Finding.ALIKE_BEARING]) == (1, 2)


@pytest.mark.parametrize("balls", [8, 10])
def test_an_estimate_may_be_one_ball_out(model, balls):
    bench = (
        Bench(model.window, RATE).running().fault("outer", orders=Orders.from_geometry(balls, 7.94, 39.04))
    )
    assert diagnose(model, bench, 1750, bearings=(replace(OWN, count_step=111),))[0] == "outer"
    assert diagnose(model, bench, 1750)[0] != "outer"


def test_a_bearing_too_fast_for_the_rate_is_unknown_and_its_slower_race_is_still_found(tmp_path):
    model, orders = physics_model(physics_family(3200, (300, 3600), None)), Orders(12.3, 14.7, 10.6, 0.456)
    cases = [
        (lambda bench: bench, 3000, "normal", Cause.NONE),
        (lambda bench: bench, 3500, "unknown", Cause.TOO_FAST),
        (lambda bench: bench.fault("inner", 4, orders), 3500, "unknown", Cause.DOUBTFUL_LINE),
        (lambda bench: bench.fault("outer", 8, orders), 3500, "outer", Cause.NONE),
    ]
    samples = np.array(
        [make(Bench(model.window, 3200, rpm, ring=0.3).running()).counts() for make, rpm, *_ in cases]
    )
    machines = np.array([Machine(100 * rpm, 100 * rpm, (orders.bearing(),)).words() for _, rpm, *_ in cases])
    diagnoses = model.diagnose(samples, machine=machines)
    assert [model.answers[at] for at in diagnoses.answers] == [case[2] for case in cases]
    assert diagnoses.findings[:, Finding.UNKNOWN_CAUSE].tolist() == [case[3] for case in cases]
    assert_equal_bits(model, samples, tmp_path, "host", machines=machines)


def test_no_speed_gets_cells_too_long_for_a_fast_inner_race():
    model, orders = physics_model(physics_family(26667, (300, 3600), None)), Orders(13.4, 16.6, 9.2, 0.447)
    for rpm in range(2600, 3600, 70):
        bench = Bench(model.window, 26667, rpm, ring=0.5).running().fault("inner", orders=orders)
        assert diagnose(model, bench, rpm, bearings=(orders.bearing(),))[0] == "inner", rpm


def test_a_standstill_is_unknown_for_that_cause(model):
    answer, found = diagnose(model, Bench(model.window, RATE), 1750)
    assert (answer, found[Finding.UNKNOWN_CAUSE]) == ("unknown", Cause.STOPPED)


@pytest.mark.parametrize(
    "make", [mimics.hum, lambda bench: bench.tones(50, [9, 1, 3, 0, 2]).repeating(100, 20)]
)
def test_hum_is_not_taken_for_a_speed_within_the_range(model, make, tmp_path):
    samples = np.array([make(Bench(model.window, RATE, seed=seed)).counts() for seed in range(20)])
    assert_equal_bits(model, samples, tmp_path, "host")
    assert Counter(model.answers[at] for at in model.diagnose(samples).answers)["unknown"] >= 18


def test_a_loose_part_that_creeps_round_is_seldom_the_inner_race_on_its_fifth_harmonic(model):
    benches = (
        Bench(model.window, RATE, seed=seed).running().repeating(order * 1750 / 60, height)
        for seed, height, order in product(range(3), (4, 6, 10, 20), (0.975, 0.98, 0.985, 0.99, 1.005))
    )
    given = [diagnose(model, bench, 1750, bearings=OTHERS[:1])[0] for bench in benches]
    assert given.count("inner") <= 0.15 * len(given)


def test_slow_impacts_are_abnormal_wherever_they_fall_between_bins(model):
    for order in np.linspace(1.2, 1.3, 40):
        bench = Bench(model.window, RATE).running().repeating(order * 1750 / 60, 7)
        assert diagnose(model, bench, 1750)[0] == "abnormal", order


def test_bad_settings_get_a_status(model):
    samples = Bench(model.window, RATE).running().counts()[None]
    machines = np.array([Machine(2000, 1000).words(), Machine(10**6, 10**6).words()])
    statuses = model.diagnose(np.tile(samples, (2, 1)), machine=machines).statuses
    assert statuses.tolist() == [Status.BAD_SETTINGS, Status.SPEED_OUT_OF_RANGE]
