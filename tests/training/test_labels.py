import pytest

from ballpass.trainer.data.labels import TYPE_1_LABELS, match_label

PHYSICAL = ("normal", "outer", "inner", "ball")


@pytest.mark.parametrize(
    ("label", "classes", "meant"),
    [
        ("Inner Race", PHYSICAL, "inner"),
        ("Healthy", PHYSICAL, "normal"),
        ("gear", PHYSICAL, "gear"),
        ("outer_race", TYPE_1_LABELS, "abnormal"),
        ("inner race", ("inner", "Inner Race"), "Inner Race"),
        ("0.0070", ("0.007", "0.014"), "0.007"),
    ],
)
def test_a_label_means_the_class_that_it_spells(label, classes, meant):
    assert match_label(label, classes) == meant
