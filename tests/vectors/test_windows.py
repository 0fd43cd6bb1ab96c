"""The built-in windows, on a really trained model of each family as the first release stored it."""

from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np
import pytest

from ballpass.codegen import load_model
from ballpass.codegen.graph.graph import Status
from ballpass.codegen.operators.checks.sensor import SensorCheck
from ballpass.codegen.vectors.boundaries import boundary_windows
from ballpass.codegen.vectors.random_windows import varied_windows
from ballpass.codegen.vectors.sensor_faults import sensor_faults
from ballpass.codegen.vectors.windows import built_in_windows, synthesised_windows, unreached_answers
from ballpass.trainer import TrainSettings, find_bearing, read_dataset, train

STORED = Path(__file__).parents[1] / "stored" / "format-1"
FAMILIES = sorted(path.stem for path in STORED.glob("*.onnx"))


@cache
def stored(family):
    return load_model(STORED / f"{family}.onnx")


def outcome(model, window):
    result = model.diagnose(window.samples[None], window.centi_rpm)
    return Status(result.statuses[0]), model.answers[result.answers[0]]


def by_name(windows):
    return {window.name.removeprefix("synthesised: "): window for window in windows}


@pytest.mark.parametrize("family", FAMILIES)
def test_every_answer_and_status_is_reached_without_the_recordings(family):
    model = replace(stored(family), examples=None)
    expected = {(Status.OK, label) for label in model.labels} | {(Status.SENSOR_FAULT, "sensor_fault")}
    expected |= {(Status.OK, guard) for guard in ("unknown", "abnormal") if guard in model.graph.guards}
    if model.rpm_range:
        expected.add((Status.SPEED_OUT_OF_RANGE, "unknown"))
    windows = built_in_windows(model)
    assert {outcome(model, window) for window in windows} == expected
    assert unreached_answers(model, windows) == []
    assert {window.origin for window in windows} == {"synthesised"}


def test_what_no_window_reaches_is_named():
    model = stored("physics-baseline")
    windows = by_name(synthesised_windows(model))
    assert unreached_answers(model, [windows["normal"], windows["ball"]]) == [
        *("outer", "inner"),
        *("sensor_fault", "speed_out_of_range", "abnormal"),
    ]


def test_each_cause_of_abnormal_is_raised_alone():
    model = stored("physics-baseline")
    windows = by_name(synthesised_windows(model))
    (stage,) = (node.inputs[0] for node in model.graph.nodes if node.name == model.graph.guards["abnormal"])
    for name, raised in (
        ("louder than the baseline", [True, False]),
        ("less steady than the baseline", [False, True]),
    ):
        values = model.graph.run(windows[name].samples[None], np.array([windows[name].centi_rpm]))
        assert (values[stage][0] > 0).tolist() == raised
        assert outcome(model, windows[name]) == (Status.OK, "abnormal")


@pytest.mark.parametrize("window", [64, 100, 1024, 5134, 47132])
@pytest.mark.parametrize(
    ("fault", "limit", "step"),
    [("flat", "flat_range", 1), ("stuck", "stuck_blocks", -1), ("clipped", "rail_visits", -1)],
)
def test_sensor_faults_lie_exactly_on_their_limit(window, fault, limit, step):
    check = SensorCheck.for_window(window)
    pair = np.stack([sensor_faults(check, window, raised)[fault] for raised in (True, False)])
    lenient, strict = (replace(check, **{limit: getattr(check, limit) + move}) for move in (-step, step))
    assert [one.evaluate(pair)[:, 0].tolist() for one in (lenient, check, strict)] == [[0, 0], [1, 0], [1, 1]]


def test_the_speed_range_is_tried_at_its_ends_and_one_beyond():
    model = stored("envelope-mlp")
    slowest, fastest = (round(100 * rpm) for rpm in model.rpm_range)
    windows = built_in_windows(model) + boundary_windows(model)
    statuses = {window.centi_rpm: outcome(model, window)[0] for window in windows}
    assert statuses[slowest] == statuses[fastest] == Status.OK
    assert statuses[slowest - 1] == statuses[fastest + 1] == Status.SPEED_OUT_OF_RANGE


@pytest.mark.parametrize("family", ["vector-cfnn", "envelope-mlp", "physics", "imported"])
def test_each_class_is_just_won_and_just_lost(family):
    model = stored(family)
    windows = by_name(boundary_windows(model))
    for index, label in enumerate(model.labels):
        pair = [windows[f"{side} {label}"] for side in ("just", "not quite")]
        assert [outcome(model, window)[1] == label for window in pair] == [True, False]
        clear = by_name(synthesised_windows(model))[label]
        won, lost, typical = (lead(model, window, index) for window in (*pair, clear))
        assert lost <= 0 <= won <= typical


def lead(model, window, index):
    scores = model.diagnose(window.samples[None], window.centi_rpm).scores[0].astype(int)
    return scores[index] - np.delete(scores, index).max()


@pytest.mark.parametrize(
    ("family", "limit", "error"),
    [
        *(("envelope-mlp", f"{name}_limit", 0.01) for name in ("input", "shape", "drift")),
        ("envelope-mlp", "white_limit", 0.1),  # a sum of four small squares moves in coarse steps
        *(("vector-cfnn", limit, 0.001) for limit in ("low", "high")),
    ],
)
@pytest.mark.parametrize("sign", [-1, 1])
def test_a_guards_limit_that_is_slightly_wrong_changes_an_answer(family, limit, error, sign):
    model = stored(family)
    nodes = list(model.graph.nodes)
    at = [node.name for node in nodes].index(model.graph.guards["unknown"])
    moved = np.rint(getattr(nodes[at].operator, limit) * (1 + sign * error)).astype(np.int32)
    nodes[at] = replace(nodes[at], operator=replace(nodes[at].operator, **{limit: moved}))
    wrong = replace(model, graph=replace(model.graph, nodes=tuple(nodes)))
    assert any(outcome(model, window) != outcome(wrong, window) for window in boundaries(family))


@cache
def boundaries(family):
    return boundary_windows(stored(family))


def test_the_same_model_gives_the_same_windows():
    def contents():
        model = load_model(STORED / "fft-som.onnx")
        windows = built_in_windows(model) + boundary_windows(model) + varied_windows(model, 5)
        return [(window.name, window.samples.tobytes(), window.centi_rpm) for window in windows]

    assert contents() == contents()


@pytest.mark.parametrize(("family", "options"), [("vector-cfnn", {"epochs": 5}), ("som", {})])
def test_ten_classes_of_real_recordings_are_reached(shared, family, options):
    recordings = [
        replace(one, label=one.label + one.columns["fault_size_in"])
        for one in read_dataset(shared / "data/cwru/manifest.csv")
        if one.columns["load_hp"] == "2" and one.columns["fault_size_in"] != "0.028"
    ]
    settings = TrainSettings(model=family, split="random", orders=find_bearing("6205"), **options)
    model = train(recordings, settings).model
    assert len(model.labels) == 10
    assert unreached_answers(model, built_in_windows(model)) == []
