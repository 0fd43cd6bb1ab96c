"""Settings that cannot work are refused with ones that can."""

import re

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ballpass.codegen.errors import InputError
from ballpass.codegen.graph.graph import GraphBuilder
from ballpass.trainer.bearings import CATALOGUE, Orders
from ballpass.trainer.families.spectral.family import SpectralFamily
from ballpass.trainer.families.spectral.front_end import candidate_front_ends
from ballpass.trainer.families.spectral.layout import choose_layout
from ballpass.trainer.families.spectral.lines import collisions, fault_lines
from support.spectral import make_task


@pytest.mark.parametrize(
    ("task", "message"),
    [
        ({"orders": None}, "--bearing 6205"),
        ({"rpm_range": None}, "needs the shaft's speed.*--rpm"),
        ({"rate": 300}, "inner fault frequency is 162 Hz.*at least 344 Hz.*below 1571"),
        ({"window": 1024}, r"inner and ball fault frequencies 1\.69 bins apart.*--window 2048"),
        ({"window": 5000, "features": "hilbert"}, "power of two.*--window 4096"),
        ({"window": 20000, "features": "fft"}, "too long.*--window 8192"),
        ({"rate": 51200, "rpm_range": (600, 1200), "features": "fft"}, "--features envelope --window 16384"),
        ({"orders": Orders(3, 5, 5, 0.4)}, "No window is long enough"),
        ({"inputs": 2}, "give 3 to 38"),
        ({"inputs": 39}, "give 3 to 38"),
        ({"hidden": (500, 500)}, "is 50,000. Give a smaller --hidden"),
        ({"model": "som", "map_size": (1, 3)}, "at least --map-size 2x2"),
    ],
)
def test_refusals_name_the_cause_and_a_remedy(task, message):
    with pytest.raises(InputError, match=message):
        SpectralFamily(make_task(**task))


@settings(max_examples=150)
@given(
    rate=st.sampled_from([200, 800, 3200, 12000, 25600, 102400, 1e6]),
    slowest=st.sampled_from([20, 300, 600, 1750, 6000, 60000]),
    width=st.floats(1, 5),
    bearing=st.sampled_from(sorted(CATALOGUE)),
    features=st.sampled_from(["fft", "hilbert", "envelope"]),
    window=st.none() | st.integers(16, 2**17),
)
def test_a_layout_builds_a_graph_or_its_remedy_does(rate, slowest, width, bearing, features, window):
    task = {"rate": rate, "features": features, "window": window}
    fixed = {"rpm_range": (slowest, slowest * width), "orders": CATALOGUE[bearing]}
    try:
        layout = choose_layout(make_task(**task, **fixed))
    except InputError as error:
        advice = dict(re.findall(r"--([\w-]+) (?:of at least )?(\w+)", str(error).partition(" Use ")[2]))
        task["rate"] = float(advice.get("model-rate", rate))
        task["features"] = advice.get("features", features)
        task["window"] = int(advice["window"]) if "window" in advice else None
        layout = choose_layout(make_task(**task, **fixed))
    assert [line.name for line in layout.lines[:3]] == ["outer", "inner", "ball"]
    for front_end in candidate_front_ends(layout)[::6]:
        front_end.add_to(GraphBuilder(layout.window), layout.lines)


@pytest.mark.parametrize("rpm", [600, 1234.5, 3000])
def test_one_graph_finds_a_slipping_line_at_any_speed_in_its_range(rpm):
    layout = choose_layout(make_task(rate=20000, rpm_range=(600, 3000), features="fft"))
    builder, hertz = GraphBuilder(layout.window), 0.99 * layout.orders.hertz("inner", rpm)
    candidate_front_ends(layout)[0].add_to(builder, layout.lines[:3])
    tone = 300 * np.sin(2 * np.pi * hertz * np.arange(layout.window) / 20000)
    samples = np.rint(tone + np.random.default_rng(0).normal(0, 100, (1, layout.window))).astype(np.int16)
    found, centi_hz, centi_db = builder.run(samples, round(100 * rpm))[0].T
    assert found.tolist() == [0, 1, 0]
    assert abs(centi_hz[1] / 100 - hertz) <= layout.bin_hz
    assert centi_db[1] == pytest.approx(4200, abs=200)


def test_colliding_lines_are_named():
    lines = fault_lines(CATALOGUE["6203"])
    found = collisions(lines[:1], lines, 0.04)
    assert found[:2] == ["outer and ball - shaft", "outer and 3 x shaft"]
    assert "inner and ball + shaft" in found
    assert collisions(lines[:1], lines[:6], 0.001) == []
