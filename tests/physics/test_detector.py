"""The detector for one bearing, on signals that its simulator did not make."""

from collections import Counter
from dataclasses import replace

import numpy as np
import onnxruntime
import pytest
from scipy import signal

from ballpass.codegen.graph.graph import Status
from ballpass.codegen.graph.model_file import save_model
from ballpass.codegen.operators.detector.baseline import learn_depths
from ballpass.codegen.operators.machine import Finding, Speed
from ballpass.trainer import ReadOptions, TrainSettings, predict, read_dataset, train
from ballpass.trainer.bearings import PARTS, Orders, find_bearing
from ballpass.trainer.data.machines import MachineOptions
from support import mimics
from support.firmware import assert_equal_bits
from support.physics import ORDERS, Bench, physics_family, physics_model

RPM = 1750
SHAFT_HZ = RPM / 60
NOT_FAULTS = {
    "noise": lambda bench: bench,
    "imbalance": lambda bench: bench.modulated(SHAFT_HZ, 0.4).tones(SHAFT_HZ, [30, 3]),
    "misalignment": lambda bench: bench.modulated(2 * SHAFT_HZ, 0.4).tones(SHAFT_HZ, [10, 30, 10, 20, 5, 8]),
    "bent shaft": lambda bench: bench.struck(np.arange(25) / SHAFT_HZ, np.full(25, 20)).tones(
        SHAFT_HZ, [20, 10]
    ),
    "50 Hz mains": lambda bench: bench.modulated(100, 0.4).tones(50, [10, 20, 5, 8]),
    "60 Hz mains": lambda bench: bench.modulated(120, 0.4).tones(60, [10, 20, 5, 8]),
    "knock": lambda bench: bench.struck([0.85 * bench.random.random()], [200]),
    "knock while learning": lambda bench: bench.struck([0.01], [200]),
    "drive": lambda bench: bench.repeating(4.05 * SHAFT_HZ, 4),
    "rectifier": lambda bench: bench.repeating(300, 6),
    "whistle": lambda bench: bench.tones(bench.random.uniform(300, 5000), [50]),
}


@pytest.fixture(scope="module")
def family():
    return physics_family()


@pytest.fixture(scope="module")
def model(family):
    return physics_model(family)


@pytest.fixture(scope="module")
def with_baseline(family):
    return physics_model(family, [Bench(family.window * 4, seed=100).tones(SHAFT_HZ, [10]).counts()])


def windows(model, make, **scale):
    return np.array([make(Bench(model.window, seed=seed).running()).counts(**scale) for seed in range(6)])


def answers(model, make, stated_rpm=RPM, **scale):
    diagnoses = model.diagnose(windows(model, make, **scale), round(100 * stated_rpm))
    return {model.answers[index] for index in diagnoses.answers}


@pytest.mark.parametrize("error", [0, -0.03, 0.03])
@pytest.mark.parametrize("part", PARTS)
def test_it_names_the_part_even_if_the_stated_speed_is_off(model, part, error):
    assert answers(model, lambda bench: bench.fault(part), RPM * (1 + error)) == {part}


@pytest.mark.parametrize(("gain", "offset"), [(3, 2048), (1000, -5000)])
def test_gain_and_offset_do_not_matter(model, gain, offset):
    assert answers(model, lambda bench: bench.fault("inner"), gain=gain, offset=offset) == {"inner"}


@pytest.mark.parametrize("name", NOT_FAULTS)
def test_other_troubles_are_not_bearing_faults(model, name):
    assert answers(model, NOT_FAULTS[name]) == {"normal"}


def finding(model, make, column, stated_rpm=RPM, **scale):
    return model.diagnose(windows(model, make, **scale), round(100 * stated_rpm)).findings[:, column]


def test_the_evidence_gives_true_frequencies_and_only_what_supports_the_answer(model):
    lines = model.diagnose(windows(model, lambda bench: bench.fault("inner")), 102 * RPM).lines[0]
    evidence = dict(zip(model.line_names, lines.tolist(), strict=True))
    for name, order in (("inner 1x", ORDERS.inner), ("inner 1x + shaft", ORDERS.inner + 1)):
        found, centi_hz, centi_db = evidence[name]
        assert found and centi_db > 1500
        assert centi_hz / 100 == pytest.approx(order * SHAFT_HZ, rel=0.003)
    assert {name.split()[0] for name, (found, *_) in evidence.items() if found} == {"inner", "shaft"}
    assert not model.diagnose(windows(model, NOT_FAULTS["bent shaft"]), 100 * RPM).lines[:, :, 0].any()


@pytest.mark.parametrize("pitch", [0.06, 0.12, 0.4])
def test_a_fault_that_rings_in_one_band_is_heard_under_loud_gears(pitch):
    model = physics_model(physics_family(25600))

    def ringing(seed):
        bench = Bench(model.window, 25600, seed=seed, pitch=pitch, ring=0.96).running().fault("outer", 1.6)
        return bench.tones(0.23 * 25600, [6]).counts()

    diagnoses = model.diagnose(np.array([ringing(seed) for seed in range(4)]), 100 * RPM)
    assert {model.answers[index] for index in diagnoses.answers} == {"outer"}


@pytest.mark.parametrize("error", [-0.11, -0.07, 0.07, 0.11])
def test_the_shafts_lines_overrule_a_wrong_speed(error):
    model, stated = physics_model(physics_family(rpm=(1500, 2000))), RPM * (1 + error)
    assert answers(model, lambda bench: bench.modulated(SHAFT_HZ, 0.2).fault("outer"), stated) == {"outer"}
    assert set(finding(model, NOT_FAULTS["noise"], Finding.SPEED_SOURCE, stated)) == {Speed.CORRECTED}
    assert finding(model, NOT_FAULTS["noise"], Finding.CENTI_RPM, stated) == pytest.approx(
        100 * RPM, rel=0.005
    )


@pytest.mark.parametrize("ratio", [0.75, 5 / 6, 6 / 5])
def test_a_speed_that_is_far_off_is_overruled_where_a_race_fits(ratio, tmp_path):
    model = physics_model(physics_family(rpm=(1300, 2100)))

    def faulty(bench):
        return bench.modulated(SHAFT_HZ, 0.2).fault("inner").tones(SHAFT_HZ, [3, 2, 2])

    assert answers(model, faulty, RPM * ratio) == {"inner"}
    assert finding(model, faulty, Finding.CENTI_RPM, RPM * ratio) == pytest.approx(100 * RPM, rel=0.01)
    assert_equal_bits(model, windows(model, faulty), tmp_path, "host", centi_rpm=round(100 * RPM * ratio))


@pytest.mark.parametrize(
    ("name", "ratio", "part"), [("144", 0.7, "outer"), ("133", 1.2, "outer"), ("107", 1.5, "inner")]
)
def test_a_faults_lines_do_not_confirm_a_far_wrong_speed(name, ratio, part, shared, tmp_path):
    """At those speeds a sideband fits the shaft, BPFO fits its third harmonic, and BPFI fits BPFO."""
    model = physics_model(physics_family(rpm=(1200, 2700)))
    (recording,) = (item for item in read_dataset(shared / "data/cwru") if item.path.stem == name)
    samples = np.rint(recording.samples[: 4 * model.window] * 4000).astype(np.int16).reshape(4, -1)
    stated = round(100 * ratio * recording.rpm)
    assert {model.answers[at] for at in model.diagnose(samples, stated).answers} == {part}
    assert_equal_bits(model, samples, tmp_path, "host", centi_rpm=stated)


@pytest.mark.parametrize("axis", "XYZ")
def test_a_model_for_one_speed_keeps_its_false_alarms_under_two_percent(axis, shared):
    """This rig's BPFI lies 1% from the shaft's fifth harmonic, and its rotors rattle."""
    orders, given = Orders(3.05, 4.95, 3.99, 0.381), []
    for item in read_dataset(shared / "data/adi", ReadOptions(channel=axis), overrule_channel=True):
        if item.label == "normal":
            family = physics_family(20000, (0.98 * item.rpm, 1.02 * item.rpm), orders)
            given += predict(physics_model(family), item).answers
    assert sum(answer not in ("normal", "unknown") for answer in given) <= 0.02 * len(given)


@pytest.mark.parametrize(("swing", "windows"), [(0.08, 2), (0.05, 0.5)])
@pytest.mark.parametrize("part", ["outer", "inner"])
def test_a_fault_is_named_while_the_speed_moves(model, part, swing, windows):
    def moving(bench):
        bench.signal = mimics.at_moving_speed(bench.fault(part, 4.5).signal, swing, windows * model.window)
        return bench

    assert answers(model, moving) == {part}


def test_a_wide_range_does_not_make_a_gearboxs_own_shaft_a_fault(shared):
    """Its belt and its slower shafts have lines too, and its own first harmonic is faint."""
    model = physics_model(physics_family(12800, (300, 3600), None))
    machine = MachineOptions((Orders(3.572, 5.428, 4.644, 0.397),))
    given = Counter(
        answer
        for item in read_dataset(shared / "data" / "gearbox")
        for answer in predict(model, replace(item, rpm=None, rpm_range=(300, 3600)), machine=machine).answers
    )
    assert given["normal"] + given["unknown"] >= 0.97 * given.total()
    assert given["normal"] >= 0.75 * given.total()


def test_the_skirt_of_a_lone_strong_line_is_not_taken_for_the_speed():
    model, speeds = physics_model(physics_family(rpm=(600, 3000))), np.linspace(650, 2800, 12)
    benches = (
        Bench(model.window, seed=seed).tones(rpm / 60, [8]).tones(60, [2, 3])
        for seed, rpm in enumerate(speeds)
    )
    found = model.diagnose(
        np.array([bench.counts() for bench in benches]), machine=model.graph.machine
    ).findings
    assert found[:, Finding.CENTI_RPM] / 100 == pytest.approx(speeds, rel=0.035)


@pytest.mark.parametrize("order", [0.3, 0.717, 1.354, 1.792, 2.7, 6.4, 7.7])
def test_impacts_that_fit_no_part_are_abnormal_with_their_order(model, order):
    """Multiples of 0.717, 1.354 and 1.792 fall on the races' lines."""
    struck = lambda bench: bench.repeating(order * SHAFT_HZ, 25 / order**0.5)  # noqa: E731
    assert answers(model, struck) == {"abnormal"}
    assert finding(model, struck, Finding.IMPACT_MILLI_ORDER) == pytest.approx(1000 * order, rel=0.02)


@pytest.mark.parametrize("order", [1.295, 1.66])
def test_another_shafts_impacts_do_not_overrule_a_speed_that_the_signal_confirms(order, tmp_path):
    """A harmonic of the impacts would fit a race if they were the shaft's."""
    model = physics_model(physics_family(rpm=(1300, 3000), orders=Orders(4.01, 5.99, 4.8, 0.401)))
    struck = lambda bench: bench.tones(SHAFT_HZ, [2, 1, 1]).repeating(order * SHAFT_HZ, 30)  # noqa: E731
    assert answers(model, struck) == {"abnormal"}
    assert finding(model, struck, Finding.CENTI_RPM) == pytest.approx(100 * RPM, rel=0.01)
    assert_equal_bits(model, windows(model, struck), tmp_path, "host", centi_rpm=100 * RPM)


@pytest.mark.parametrize("order", [0.19, 0.24, 0.34, 0.4, 0.47, 0.56])
def test_slow_strikes_are_abnormal_with_their_order(model, order):
    """A cage or a slower shaft strikes only a few times in a window."""
    struck = lambda bench: bench.repeating(order * SHAFT_HZ, 30)  # noqa: E731
    assert answers(model, struck) == {"abnormal"}
    assert finding(model, struck, Finding.IMPACT_MILLI_ORDER) == pytest.approx(1000 * order, rel=0.01)
    assert answers(physics_model(physics_family(known_orders=(order,))), struck) == {"normal"}


@pytest.mark.parametrize("order", [0.31, 0.5, 0.77, 1])
def test_strikes_that_waver_are_abnormal_even_in_step_with_the_shaft(model, order, tmp_path):
    given = counted(model, lambda bench: mimics.wavering_strikes(bench.running(), order), tmp_path)
    assert given["abnormal"] >= 36


@pytest.mark.parametrize(
    ("count", "size", "answer"), [(20, 40, "unknown"), (5, 40, "normal"), (20, 8, "normal")]
)
def test_only_many_hard_knocks_with_no_rhythm_are_in_doubt(model, count, size, answer, tmp_path):
    def knocked(bench):
        return bench.running().struck(bench.random.uniform(0, 0.8, count), np.full(count, size))

    assert counted(model, knocked, tmp_path)[answer] >= 37


def test_uneven_knocks_and_a_short_burst_are_no_strikes(model):
    for times in ([0.1, 0.25, 0.47, 0.6, 0.8], [0.2, 0.45, 0.7], 0.3 + 0.07 * np.arange(4)):
        knocked = lambda bench, times=times: bench.struck(times, np.full(len(times), 30))  # noqa: E731
        assert answers(model, knocked) == {"normal"}


@pytest.mark.parametrize(("known", "answer"), [((), "abnormal"), ((1.0,), "normal")])
def test_violent_impacts_that_may_be_the_shafts_or_a_races_are_abnormal_unless_known(known, answer):
    model = physics_model(physics_family(orders=find_bearing("6309"), known_orders=known))
    assert answers(model, lambda bench: bench.repeating(SHAFT_HZ, 60)) == {answer}


@pytest.mark.parametrize("part", ["outer", "inner"])
def test_a_violent_fault_beside_a_shaft_harmonic_is_neither_normal_nor_the_other_race(part, tmp_path):
    """Bearings of eight balls have their races' orders within 2% of 3 and 5."""
    orders, loads = find_bearing("6309"), np.linspace(0, 6, 8)
    model = physics_model(physics_family(orders=orders))

    def struck(seed, load):
        bench, times = (
            Bench(model.window, seed=seed).running(),
            np.arange(0, 0.9, 1 / orders.hertz(part, RPM)),
        )
        return bench.struck(
            times, 60 * np.maximum(0, 1 + load * np.cos(2 * np.pi * SHAFT_HZ * times))
        ).counts()

    samples = np.array([struck(*each) for each in enumerate(loads)])
    assert {model.answers[at] for at in model.diagnose(samples, 100 * RPM).answers} <= {part, "abnormal"}
    assert_equal_bits(model, samples, tmp_path, "host", centi_rpm=100 * RPM)


def load_zone(bench, order, spacing, narrowness):
    """Impacts that come and go once in `spacing` turns."""
    times = np.arange(0, 0.9, 1 / (order * SHAFT_HZ))
    loads = 1 + narrowness * np.cos(2 * np.pi * (SHAFT_HZ * times / spacing + bench.random.random()))
    return bench.running().struck(times, 8 * np.maximum(0, loads))


@pytest.mark.parametrize("order", [7.98, 8.3, 10.35])
def test_another_bearings_narrow_load_zone_is_not_normal(model, order, tmp_path):
    assert counted(model, lambda bench: load_zone(bench, order, 1, 3), tmp_path)["normal"] == 0


def test_an_inner_race_beside_a_harmonic_of_the_shaft_is_known_by_its_load_zone(tmp_path):
    model = physics_model(physics_family(orders=find_bearing("6309")))
    assert counted(model, lambda bench: load_zone(bench, 4.97, 1, 1.8), tmp_path)["inner"] >= 36


@pytest.mark.parametrize("order", [6.1, 7, 8.15])
def test_another_bearings_inner_race_is_not_the_shaft_or_a_drive(model, order, tmp_path):
    assert counted(model, lambda bench: load_zone(bench, order, 1, 1.8), tmp_path)["abnormal"] >= 36


@pytest.mark.parametrize("name", ["6205", "6016", "NU208"])
def test_a_ball_is_known_by_its_cage_sidebands(name, tmp_path):
    """In the last two, its rate is a race's if the bearing has one ball more or fewer than estimated."""
    orders = find_bearing(name)
    model = physics_model(physics_family(orders=orders))
    given = counted(model, lambda bench: load_zone(bench, orders.ball, 1 / orders.cage, 2.5), tmp_path)
    assert given["ball"] >= 34 and set(given) <= {"ball", "abnormal", "unknown"}


def test_a_known_order_is_no_fault():
    model = physics_model(physics_family(known_orders=(6.4,)))
    assert answers(model, lambda bench: bench.repeating(6.4 * SHAFT_HZ, 8)) == {"normal"}
    assert answers(model, lambda bench: bench.repeating(6.4 * SHAFT_HZ, 8).fault("outer")) == {"outer"}


@pytest.mark.parametrize("orders", [(0.4,), (0.2,), (0.3, 0.4)])
def test_a_slow_shaft_that_is_declared_hides_no_fault(orders, tmp_path):
    """Its harmonics lie so close together that some fall on every fault's lines."""
    model = physics_model(physics_family(known_orders=orders))
    for part in ("outer", "inner"):
        assert answers(model, lambda bench, part=part: bench.fault(part)) == {part}
    samples = windows(model, lambda bench: bench.fault("outer").repeating(orders[0] * SHAFT_HZ, 20))
    assert_equal_bits(model, samples, tmp_path, "host", centi_rpm=100 * RPM)


@pytest.mark.parametrize("order", [7, 7.17, 10.83, 11])
def test_impacts_at_twice_a_races_rate_are_not_that_race(model, order):
    assert answers(model, lambda bench: bench.repeating(order * SHAFT_HZ, 12)) <= {"normal", "abnormal"}


def test_violent_impacts_on_the_mains_are_not_normal_with_no_bearing(tmp_path):
    """On a motor of two poles, an outer race under eight balls strikes at three times the mains."""
    model = physics_model(physics_family(orders=None, rpm=(2900, 3000)))
    benches = (Bench(model.window, rpm=2960, seed=seed, ring=0.95).running() for seed in range(4))
    samples = np.array([bench.repeating(150, 8).counts() for bench in benches])
    assert {model.answers[at] for at in model.diagnose(samples, 296_000).answers} == {"unknown"}
    assert_equal_bits(model, samples, tmp_path, "host", centi_rpm=296_000)


@pytest.mark.parametrize("mains_hz", [50, 60])
def test_the_beats_of_a_buzzing_core_are_no_fault(mains_hz, tmp_path):
    model = physics_model(physics_family(orders=Orders(6.857, 8.229, 5.9, 0.45)))  # races at 200 and 240 Hz
    benches = (Bench(model.window, seed=seed).running() for seed in range(40))
    samples = np.array(
        [bench.tones(2 * mains_hz, bench.random.uniform(0, 3, 25)).counts() for bench in benches]
    )
    given = {model.answers[at] for at in model.diagnose(samples, 100 * RPM).answers}
    assert given <= {"normal", "unknown"}
    assert_equal_bits(model, samples, tmp_path, "host", centi_rpm=100 * RPM)


def counted(model, make, tmp_path):
    """The answers for 40 random signals of a kind, which the C must give too."""
    samples = np.array([make(Bench(model.window, seed=seed)).counts() for seed in range(40)])
    assert_equal_bits(model, samples, tmp_path, "host", centi_rpm=100 * RPM)
    return Counter(model.answers[at] for at in model.diagnose(samples, 100 * RPM).answers)


@pytest.mark.parametrize(
    ("make", "named"), [(mimics.two_tones, 40), (mimics.inverter, 40), (mimics.another_shaft, 32)]
)
def test_tones_that_beat_are_seldom_a_fault_and_hide_no_strong_one(model, make, named, tmp_path):
    given = counted(model, lambda bench: make(bench.running()), tmp_path)
    assert given["normal"] + given["unknown"] >= 38
    given = counted(model, lambda bench: make(bench.running()).fault("outer", 20), tmp_path / "fault")
    assert set(given) <= {"outer", "abnormal", "unknown"} and given["outer"] >= named


@pytest.mark.parametrize("make", [mimics.hum, mimics.buzz])
def test_loud_hum_is_no_sign_of_a_running_machine(model, make, tmp_path):
    assert counted(model, make, tmp_path)["unknown"] >= 38


@pytest.mark.parametrize("make", [mimics.hum, mimics.buzz])
def test_no_speed_in_a_wide_range_makes_hum_a_running_machine(make, tmp_path):
    model = physics_model(physics_family(rpm=(1400, 3700)))
    samples = np.array([make(Bench(model.window, seed=seed)).counts() for seed in range(60)])
    answered = model.diagnose(samples, machine=model.graph.machine).answers
    assert sum(model.answers[at] == "normal" for at in answered) <= 1
    assert_equal_bits(model, samples, tmp_path, "host", machines=model.graph.machine.words())


@pytest.mark.parametrize(("part", "least"), [("outer", 24), ("inner", 30)])
def test_the_depth_that_gear_tones_take_from_a_comb_is_allowed_for(model, part, least, tmp_path):
    """Without the allowance, 15 of the 40 are found."""
    given = counted(model, lambda bench: mimics.gears(bench.running().fault(part, 5)), tmp_path)
    assert given[part] >= least


def test_a_races_line_that_gears_make_shallow_is_not_normal(model, tmp_path):
    given = counted(model, lambda bench: mimics.gears(bench.running().fault("inner", 5)), tmp_path)
    assert given["normal"] <= 2


def test_a_baseline_excuses_a_healthy_races_line_under_gears(family, model, tmp_path):
    """Without one, nothing tells that line from a fault's."""

    def machine(count, seed):
        bench = Bench(count, seed=seed).running().fault("inner", 8)
        for mesh_hz in (930, 1860, 2790, 3720, 4650):
            bench.tones(mesh_hz, [6.5])
        return bench.counts()

    samples = np.array([machine(model.window, seed) for seed in range(8)])
    learned = physics_model(family, [machine(10 * model.window, 100)])
    assert "unknown" in {model.answers[at] for at in model.diagnose(samples, 100 * RPM).answers}
    assert {learned.answers[at] for at in learned.diagnose(samples, 100 * RPM).answers} == {"normal"}
    assert_equal_bits(learned, samples, tmp_path, "host", centi_rpm=100 * RPM)


@pytest.mark.parametrize("order", [3, 7, 7.7, 9, 9.46, 11.6, 14.7, 19.4, 21.7])
def test_strong_impacts_on_a_shafts_harmonic_or_too_fast_for_a_comb_are_abnormal(model, order, tmp_path):
    """A wrong speed or another bearing can put a fault there."""
    samples = windows(model, lambda bench: bench.repeating(order * SHAFT_HZ, 12))
    diagnoses = model.diagnose(samples, 100 * RPM)
    assert {model.answers[at] for at in diagnoses.answers} == {"abnormal"}
    assert diagnoses.findings[:, Finding.IMPACT_MILLI_ORDER] == pytest.approx(1000 * order, rel=0.01)
    assert_equal_bits(model, samples, tmp_path, "host", centi_rpm=100 * RPM)


@pytest.mark.parametrize("teeth", [15, 19])
def test_a_mesh_that_strikes_is_no_fault_once_it_is_declared(model, teeth, tmp_path):
    """The faster one lies beyond the spectrum, and shows as its alias."""
    declared = physics_model(physics_family(known_orders=(teeth,)))

    def meshing(bench):
        return bench.running().repeating(teeth * SHAFT_HZ, 9)

    assert set(counted(model, meshing, tmp_path)) == {"abnormal"}
    assert set(counted(declared, meshing, tmp_path / "declared")) == {"normal"}


@pytest.mark.parametrize(("rpm", "answer"), [(0, "unknown"), (2950, "normal"), (2975, "normal")])
def test_hum_is_not_the_turning_of_a_motor_of_two_poles(rpm, answer, tmp_path):
    model = physics_model(physics_family(rpm=(2900, 3000)))
    benches = (Bench(model.window, seed=seed).tones(50, [3, 2, 2, 1]) for seed in range(8))
    samples = np.array([bench.tones(rpm / 60, [5, 4, 3, 2]).counts() for bench in benches])
    assert {model.answers[at] for at in model.diagnose(samples, 295_000).answers} == {answer}
    assert_equal_bits(model, samples, tmp_path, "host", centi_rpm=295_000)


@pytest.mark.parametrize(("rpm", "mains_hz"), [(1780, 60), (1485, 50), (1185, 60)])
def test_hum_beside_a_harmonic_does_not_pull_the_speed(rpm, mains_hz, tmp_path):
    """Or the shaft's own harmonics would seem to lie between the orders."""
    model = physics_model(physics_family(rpm=(0.98 * rpm, 1.02 * rpm)))
    benches = (Bench(model.window, rpm=rpm, seed=seed).tones(mains_hz, [5, 1, 2]) for seed in range(8))
    samples = np.array(
        [bench.tones(rpm / 60, [0.6, 0.4, 0.4]).modulated(rpm / 60, 0.1).counts() for bench in benches]
    )
    found = model.diagnose(samples, 100 * rpm).findings[:, Finding.CENTI_RPM]
    assert np.median(found) == pytest.approx(100 * rpm, rel=0.005)
    assert_equal_bits(model, samples, tmp_path, "host", centi_rpm=100 * rpm)


def test_a_motor_that_idles_at_the_mains_frequency_runs_if_its_envelope_says_so():
    model = physics_model(physics_family(rpm=(2900, 3000)))
    benches = (Bench(model.window, seed=seed).modulated(50, 0.15).tones(50, [3, 2, 2]) for seed in range(6))
    diagnoses = model.diagnose(np.array([bench.counts() for bench in benches]), 293_000)
    assert {model.answers[at] for at in diagnoses.answers} == {"normal"}


def test_violent_impacts_where_a_drive_hums_are_not_normal(model, tmp_path):
    """A bearing of ten balls has its outer race there."""
    given = counted(model, lambda bench: bench.running().repeating(4.05 * SHAFT_HZ, 10), tmp_path)
    assert set(given) == {"unknown"}


def test_the_skirts_of_hum_are_not_a_balls_hump(tmp_path):
    model = physics_model(physics_family(orders=Orders(3.1, 4.9, 4.2, 0.39)))  # a ball at 122.5 Hz
    given = counted(model, lambda bench: bench.running().repeating(120, 25), tmp_path)
    assert set(given) <= {"normal", "unknown"}


def test_a_couplings_line_beside_a_race_is_not_blamed_on_it(tmp_path):
    model = physics_model(physics_family(orders=Orders(3.02, 4.98, 3.9, 0.38)))

    def coupled(bench):
        return bench.running().repeating(3 * SHAFT_HZ, 3.5).tones(3 * SHAFT_HZ, [3])

    assert set(counted(model, coupled, tmp_path)) <= {"normal", "unknown"}


@pytest.mark.parametrize(("mains_hz", "answer"), [(None, "unknown"), (50, "unknown"), (60, "outer")])
def test_a_fault_that_may_be_hum_is_not_called_normal(mains_hz, answer):
    orders = Orders(100 / SHAFT_HZ, 5.6, 4.7, 0.39)
    model = physics_model(physics_family(orders=orders, mains_hz=mains_hz))
    assert answers(model, lambda bench: bench.repeating(100, 8)) == {answer}


@pytest.mark.parametrize(
    "stopped",
    [
        lambda bench: bench.signal,
        lambda bench: signal.lfilter([1], [1, -0.9], bench.signal),
        lambda bench: bench.tones(60, [10, 0, 2]).signal,
        lambda bench: bench.signal + 3 * bench.seconds,
    ],
    ids=["white", "filtered", "hum", "drift"],
)
def test_a_stopped_machine_is_unknown(model, stopped):
    samples = np.array([np.rint(12 * stopped(Bench(model.window, seed=seed)) + 2000) for seed in range(6)])
    answered = model.diagnose(samples.astype(np.int16), 100 * RPM).answers
    assert {model.answers[index] for index in answered} == {"unknown"}


@pytest.mark.parametrize(("place", "value"), [(100, -9999), (5000, 32767)])
def test_a_loggers_error_value_hides_no_fault(model, place, value):
    samples = windows(model, lambda bench: bench.fault("outer", 3), gain=20)
    samples[:, place] = value
    assert {model.answers[index] for index in model.diagnose(samples, 100 * RPM).answers} == {"outer"}


@pytest.mark.parametrize("rate", [12000, 26667, 64000])
def test_the_size_is_the_sum_of_three_lines_in_the_envelope(rate):
    family = physics_family(rate)
    bench = Bench(family.window, rate)
    envelope = 1 + 0.2 * sum(bench.wave(n * ORDERS.outer * SHAFT_HZ) for n in (1, 2, 3))
    bench.signal += 50 * envelope * bench.wave(family.layout.pooled_rate / 4)
    findings = physics_model(family).diagnose(bench.counts(20)[None], 100 * RPM).findings[0]
    assert findings[Finding.IMPACT_CENTI_COUNTS] / 100 == pytest.approx(3 * 0.2 * 50 * 20, rel=0.15)


def test_a_dead_sensor_or_a_speed_out_of_range_gets_no_class(model):
    samples = np.array([np.zeros(model.window, np.int16), Bench(model.window).counts()])
    statuses = model.diagnose(samples, np.array([175000, 200000])).statuses
    assert statuses.tolist() == [Status.SENSOR_FAULT, Status.SPEED_OUT_OF_RANGE]


def surging(bench):
    bench.signal *= np.where(bench.seconds % 0.3 < 0.1, 1.6, 1)
    return bench


def test_healthy_recordings_add_abnormal_for_a_change_that_fits_no_part(with_baseline):
    assert answers(with_baseline, NOT_FAULTS["noise"], gain=300) == {"abnormal"}
    assert answers(with_baseline, surging) == {"abnormal"}
    assert answers(with_baseline, lambda bench: bench.fault("outer"), gain=300) == {"outer"}


@pytest.mark.parametrize("name", ["noise", "imbalance", "knock", "knock while learning"])
@pytest.mark.parametrize("gain", [20, 140])
def test_a_knock_or_a_small_change_is_not_abnormal(with_baseline, name, gain):
    assert answers(with_baseline, NOT_FAULTS[name], gain=gain) == {"normal"}


def test_a_line_in_doubt_does_not_hide_that_the_machine_is_louder(model, with_baseline, tmp_path):
    def louder(bench):
        bench.running().repeating(4.05 * SHAFT_HZ, 10).signal *= 3
        return bench

    assert set(counted(model, louder, tmp_path)) == {"unknown"}
    assert set(counted(with_baseline, louder, tmp_path / "baseline")) == {"abnormal"}


def test_knocks_on_a_stopped_machine_are_not_abnormal(with_baseline, tmp_path):
    def knocked(bench):
        bench.signal *= np.where(bench.seconds < 0.3, 0.6, 0.1)
        return bench

    assert counted(with_baseline, knocked, tmp_path)["unknown"] >= 39


def test_a_baseline_finds_a_fainter_fault_and_excuses_the_machines_own_lines(family, model, with_baseline):
    def faint(bench):
        return bench.fault("outer", 1.35)

    def share(model):
        return np.mean(
            model.diagnose(windows(model, faint), 100 * RPM).answers == model.answers.index("outer")
        )

    assert share(with_baseline) > share(model)
    own = physics_model(family, [Bench(family.window * 4, seed=100).running().fault("outer", 2.5).counts()])
    assert answers(model, lambda bench: bench.fault("outer", 2.5)) == {"outer"}
    assert answers(own, lambda bench: bench.fault("outer", 2.5)) == {"normal"}
    assert answers(own, lambda bench: bench.fault("outer", 8)) == {"outer"}


def test_a_faint_line_does_not_explain_a_machine_that_has_grown_louder(with_baseline, tmp_path):
    def faint(bench):
        return bench.fault("outer", 1.35)

    assert "outer" in answers(with_baseline, faint)
    assert answers(with_baseline, faint, gain=300) == {"abnormal"}
    samples = np.vstack([windows(with_baseline, faint, gain=gain) for gain in (100, 300)])
    assert_equal_bits(with_baseline, samples, tmp_path, "host", centi_rpm=100 * RPM)


@pytest.mark.parametrize(
    ("bad", "cause"),
    [(lambda bench: bench.fault("ball", 20).counts(), "`ball`"), (lambda bench: bench.counts(800), "louder")],
)
@pytest.mark.parametrize("count", [1, 2])
def test_a_bad_recording_is_left_out_and_named_though_it_is_the_longest(family, bad, cause, count, caplog):
    good = [Bench(family.window * 2, seed=100 + number).running().counts() for number in range(count)]
    spoiled = physics_model(family, [*good, bad(Bench(family.window * 5, seed=102).running())])
    assert f"recording {count} is labelled healthy" in caplog.text and cause in caplog.text
    assert spoiled.graph.machine == physics_model(family, good).graph.machine
    assert answers(spoiled, NOT_FAULTS["noise"], gain=300) == {"abnormal"}


def test_a_bad_spell_within_a_healthy_recording_does_not_blind_it(family):
    samples = Bench(family.window * 12, seed=100).running().counts()
    samples[50000:65000] = Bench(15000).running().fault("outer", 30).counts()
    model = physics_model(family, [samples])
    assert answers(model, lambda bench: bench.fault("outer", 3)) == {"outer"}
    assert answers(model, NOT_FAULTS["noise"], gain=300) == {"abnormal"}


def test_a_baseline_starts_at_once_rises_slowly_and_never_falls():
    assert learn_depths(np.array([0, 100, 100, 100]), np.array([90, 90, 101, 140])).tolist() == [
        90,
        100,
        101,
        102,
    ]


def test_type_1_takes_healthy_recordings_too(tmp_path):
    family = physics_family(type=1)
    model = physics_model(family, [Bench(family.window * 4, seed=100).running().counts()])
    assert answers(model, NOT_FAULTS["noise"], gain=300) == {"abnormal"}
    assert answers(model, lambda bench: bench.fault("inner", 4)) == {"abnormal"}
    samples = np.vstack([windows(model, NOT_FAULTS["noise"], gain=gain)[:1] for gain in (100, 300)])
    assert_equal_bits(model, samples, tmp_path, "host", centi_rpm=100 * RPM)


def test_other_tools_open_the_file(model, tmp_path):
    save_model(model, tmp_path / "pump.onnx")
    session = onnxruntime.InferenceSession(tmp_path / "pump.onnx")
    (scores,) = session.run(None, {"margins": np.array([[0, 2, -1, -3]], np.float32)})
    assert scores.tolist() == [[0, 512, -256, -768]]


def test_it_is_right_on_cwru(model, shared):
    right = Counter()
    for item in read_dataset(shared / "data" / "cwru"):
        if item.label == "normal":
            assert set(predict(model, item).answers) == {"normal"}
        elif item.columns["diagnosable"] == "yes":
            right[predict(model, item).verdict == item.label] += 1
    assert right[True] >= 42


@pytest.mark.parametrize("learned", [0, 1])
def test_a_baseline_from_one_load_raises_no_alarm_at_another(shared, learned):
    """The healthy bearing's outer line is 5 dB deeper under load."""
    healthy = [item for item in read_dataset(shared / "data/cwru") if item.label == "normal"]
    settings = TrainSettings("physics", orders=ORDERS, rpm=(1700, 1800), model_rate=12000, window=10240)
    model = train([healthy[learned]], settings).model
    assert set(predict(model, healthy[1 - learned]).answers) == {"normal"}


def test_the_healthy_bearing_is_normal_in_every_fold(shared):
    training = train(shared / "data/cwru", TrainSettings("physics", orders=ORDERS, split="bearing_id"))
    assert training.integer.recall["normal"] == 1


def test_it_finds_the_turbines_cracked_race(shared):
    model = physics_model(physics_family(97656, (1650, 1900), Orders(6.72, 9.46, 5.74, 0.42)))
    verdicts = [predict(model, item).verdict for item in read_dataset(shared / "data" / "turbine")]
    assert verdicts[:3] == ["normal"] * 3 and verdicts[-5:] == ["inner"] * 5


def test_healthy_recordings_that_show_a_fault_are_questioned(family, caplog):
    physics_model(family, [Bench(family.window * 2).fault("outer").counts()])
    assert "100% of the healthy windows look like `outer`" in caplog.text
    assert "leave out recording 0." in caplog.text
