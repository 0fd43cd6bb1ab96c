import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ballpass.codegen.errors import InputError
from ballpass.trainer.data.segments import Segment, cut_windows
from ballpass.trainer.data.splits import make_split

WINDOW = 4


def numbered(labels, windows=10, tail=0):
    """Every sample is different, so that a leak shows."""
    length = windows * WINDOW + tail
    return [
        Segment(np.arange(number * length, (number + 1) * length, dtype=np.int16), label, recording=number)
        for number, label in enumerate(labels)
    ]


def samples(segments):
    return np.concatenate([segment.samples for segment in segments])


def recordings(segments, label=None):
    return {segment.recording for segment in segments if label in (None, segment.label)}


@settings(max_examples=60)
@given(
    counts=st.lists(st.integers(1, 5), min_size=2, max_size=4),
    name=st.sampled_from(["random", "time", "recording", "bearing_id"]),
    folds=st.none() | st.integers(2, 5),
    seed=st.integers(0, 9),
)
def test_no_sample_is_on_both_sides_and_every_fold_learns_every_class(counts, name, folds, seed):
    labels = [f"class {number}" for number, count in enumerate(counts) for _ in range(count)]
    segments = numbered(labels, tail=3)
    groups = (
        [f"{label} {number // 2}" for number, label in enumerate(labels)] if name == "bearing_id" else None
    )
    split = make_split(name, segments, WINDOW, groups=groups, folds=folds, seed=seed)
    for fold in range(split.folds):
        both = np.concatenate([samples(split.training(fold)), samples(split.test(fold))])
        assert sorted(both) == samples(segments).tolist()
        assert {segment.label for segment in split.training(fold)} == set(labels)
        assert all((np.diff(segment.samples) == 1).all() for segment in split.training(fold))
    if split.folds > 1:
        tested = np.concatenate([cut_windows(split.test(k), WINDOW).samples for k in range(split.folds)])
        assert sorted(tested[:, 0]) == cut_windows(segments, WINDOW).samples[:, 0].tolist()


def test_whole_bearings_are_held_out_with_fallbacks_for_classes_that_have_one():
    labels = ["inner"] * 10 + ["normal"] * 2 + ["ball"]
    groups = [f"inner {number // 2}" for number in range(10)] + ["good", "good", "ball"]
    split = make_split("bearing_id", numbered(labels), WINDOW, groups=groups)
    assert (split.name, split.folds) == ("bearing_id", 4)
    assert split.fallbacks == {"normal": "recording", "ball": "time"}
    for fold in range(4):
        training, test = split.training(fold), split.test(fold)
        assert not {groups[n] for n in recordings(training, "inner")} & {groups[n] for n in recordings(test)}
        assert recordings(training) & recordings(test) == {12}
    assert "normal is split by recording" in " ".join(split.explain())


def test_a_bearing_under_two_labels_is_held_out_under_both():
    groups = ["a", "b", "c"] * 2
    split = make_split("bearing_id", numbered(["normal"] * 3 + ["outer"] * 3), WINDOW, groups=groups)
    assert sorted(sorted(recordings(split.test(fold))) for fold in range(3)) == [[0, 3], [1, 4], [2, 5]]


@pytest.mark.parametrize(("labels", "ran"), [("aabb", "recording"), ("ab", "time")])
def test_the_name_is_of_the_split_that_ran(labels, ran):
    assert make_split("bearing_id", numbered(labels), WINDOW, groups=list(labels)).name == ran


def test_random_holds_out_three_tenths_of_each_class_by_the_seed():
    segments = numbered("aab", windows=50)
    split, other = (make_split("random", segments, WINDOW, seed=seed) for seed in (0, 1))
    assert np.unique(cut_windows(split.test(0), WINDOW).labels, return_counts=True)[1].tolist() == [30, 15]
    assert split.saves_scored_model
    assert set(samples(split.test(0))) != set(samples(other.test(0)))


def test_time_holds_out_the_end_of_each_recording():
    split = make_split("time", numbered("ab"), WINDOW)
    assert samples(split.test(0)).tolist() == [*range(28, 40), *range(68, 80)]


def test_recordings_of_one_window_fall_on_both_sides_of_a_time_split():
    split = make_split("time", numbered("aaabbb", windows=1), WINDOW)
    assert [segment.label for segment in split.test(0)] == ["a", "b"]


@pytest.mark.parametrize("name", ["random", "time", "recording"])
def test_a_class_of_one_window_is_refused(name):
    with pytest.raises(InputError, match="'b' has 1 window"):
        make_split(name, numbered("aaab", windows=1), WINDOW)
