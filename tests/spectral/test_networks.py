"""The three learning methods, on inputs whose answer is known."""

import numpy as np
import pytest
from scipy.sparse.csgraph import shortest_path

from ballpass.trainer.families.spectral.examples import Examples
from ballpass.trainer.families.spectral.family import FITS
from ballpass.trainer.families.spectral.generalising import (
    shows_its_line,
    with_any_loudness,
    with_unsure_shape,
)
from ballpass.trainer.families.spectral.levenberg import minimise
from ballpass.trainer.families.spectral.lines import fault_lines
from ballpass.trainer.families.spectral.mlp import Perceptron
from ballpass.trainer.families.spectral.selection import choose_lines
from ballpass.trainer.families.spectral.som import grid_distances
from support.spectral import LABELS, make_task


def crossed_clusters(seed):
    """Four recordings at the corners of a square, with opposite corners in one class."""
    recordings = np.repeat(np.arange(4), 40)
    corners = np.array([[1, 1], [-1, -1], [1, -1], [-1, 1]])[recordings]
    inputs = corners + np.random.default_rng(seed).normal(0, 0.2, (160, 2))
    return inputs, Examples(recordings // 2, recordings, recordings)


def fit(**settings):
    chosen = make_task(**settings).settings
    return FITS[chosen.model](*crossed_clusters(0), 2, chosen, lambda share: None)


@pytest.mark.parametrize(
    "settings",
    [
        {"activation": "tansig", "bayesian": False, "hidden": (4,)},
        {"activation": "logsig", "bayesian": False},
        {"activation": "logsig", "hidden": (5, 4, 3)},
        {"hidden": (40, 20), "epochs": 12},
        {"model": "rbf"},
        {"model": "rbf", "spread": 0.5, "max_neurons": 4},
        {"model": "rbf", "max_neurons": 1000},
        {"model": "som", "learning_rule": "wta", "map_size": (4, 5)},
        {"model": "som", "distance": "link", "radius": 6, "map_size": (8, 8)},
        {"model": "som", "map_size": (1, 9)},
    ],
    ids=str,
)
def test_each_network_separates_classes_that_no_line_does(settings):
    inputs, examples = crossed_clusters(1)
    assert np.mean(fit(**settings).scores(inputs).argmax(axis=1) == examples.classes) > 0.98


def test_given_sizes_are_kept():
    assert fit(model="rbf", spread=0.5, max_neurons=7).describe() == "RBF 2-7-2, spread 0.5"
    assert set(fit(model="som", map_size=(1, 2)).classes) == {0, 1}


def test_regularisation_keeps_weights_small():
    assert np.linalg.norm(fit(bayesian=True).vector) < np.linalg.norm(fit(bayesian=False).vector)


@pytest.mark.parametrize("activation", ["tansig", "logsig"])
def test_the_jacobian_is_the_derivative(activation):
    random = np.random.default_rng(0)
    vector, step, inputs = random.normal(size=39), 1e-6 * random.normal(size=39), random.normal(size=(5, 3))
    before, after = (Perceptron((3, 4, 3, 2), activation, weights) for weights in (vector, vector + step))
    assert before.jacobian(inputs) @ step == pytest.approx(
        after.scores(inputs) - before.scores(inputs), abs=1e-10
    )


@pytest.mark.parametrize("shape", [(30, 5), (5, 30)])
def test_levenberg_marquardt_reaches_least_squares(shape):
    random = np.random.default_rng(0)
    matrix, target = random.normal(size=shape), random.normal(size=shape[0])
    *_, found = minimise(np.zeros(shape[1]), lambda x: matrix @ x - target, lambda x: matrix, 20, False, abs)
    assert found == pytest.approx(np.linalg.lstsq(matrix, target)[0], abs=1e-6)


def test_link_distance_counts_steps_between_hexagons():
    neighbours = np.isclose(grid_distances((5, 6), np.arange(30), "euclidean"), 1)
    assert neighbours.sum(axis=1).max() == 6
    assert np.array_equal(grid_distances((5, 6), np.arange(30), "link"), shortest_path(neighbours))


def test_only_winner_takes_most_orders_the_map():
    def roughness(rule):
        grid = fit(model="som", map_size=(8, 8), learning_rule=rule).centres.reshape(8, 8, 2)
        return np.abs(np.diff(grid, axis=0)).mean()

    assert roughness("wtm") < roughness("wta") / 3


def test_a_line_of_the_fault_is_chosen_before_one_that_only_tells_bearings_apart():
    random, bearings = np.random.default_rng(0), np.repeat(np.arange(8), 30)
    features = random.normal(0, 0.2, (240, 5))
    features[:, 1] += 3 * bearings
    features[:, 2] += bearings % 2
    assert choose_lines(features, Examples(bearings % 2, bearings, bearings), 1) == [2]


def test_generalising_drops_silent_race_faults_and_varies_only_the_faults_loudness():
    recordings = np.repeat(np.arange(6), 50)
    classes = np.array(
        [LABELS.index(label) for label in ("normal", "ball", "inner", "inner", "outer", "outer")]
    )
    examples = Examples(classes[recordings], recordings, recordings)
    levels = np.array([[500, 500, 0], *[[500, 500, 1000]] * 2, [500, 2500, 3000], *[[500, 500, 2000]] * 2])[
        recordings
    ]
    kept = shows_its_line(levels, fault_lines(make_task().settings.orders)[:2], examples, LABELS)
    assert set(recordings[~kept]) == {2}  # no outer fault shows its line, so that line cannot judge
    changed = with_any_loudness(levels, np.full(300, 175000), examples, LABELS, 0)
    assert np.array_equal(changed[:50], levels[:50])
    assert np.array_equal(changed[:, :2], levels[:, :2])
    assert changed[50:100, 2].min() >= 1000 and changed[50:100, 2].max() > 3000


def test_a_clear_line_gets_any_shape_and_health_gets_part_of_the_gap():
    classes = np.repeat([LABELS.index(label) for label in ("normal", "outer", "outer")], 100)
    levels = np.repeat([[500, 0], [3000, 2000], [500, 1000]], 100, axis=0)
    lines = fault_lines(make_task().settings.orders)[:1]
    changed = with_unsure_shape(levels, lines, Examples(classes, classes, classes), LABELS, True, 0)
    healthy, clear, faint = changed[:, 1].reshape(3, -1)
    assert 500 < healthy.max() <= 600 and clear.min() < 200 and set(faint) == {1000}
    changed = with_unsure_shape(levels, lines, Examples(classes, classes, classes), LABELS, False, 0)
    assert set(changed[100:200, 1]) == {1000, 2000}
