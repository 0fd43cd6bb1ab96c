import pytest

from support.costs import CASES, Cost, compiler_version, measure_case, read_baseline

RENEW = "If that is intended, run: python tests/benchmarks/renew_costs.py"


def growth(cost, before):
    return [
        f"{name} grew from {old:,} to {new:,}"
        for name, new, old in zip(Cost._fields, cost, before, strict=True)
        if new > 1.02 * old
    ]


@pytest.mark.parametrize("case", CASES)
def test_no_cost_grows_by_more_than_two_percent(tmp_path, case):
    compiler, baseline = read_baseline()
    if compiler != compiler_version():
        pytest.skip(f"the baseline is for arm-none-eabi-gcc {compiler}, and this is {compiler_version()}")
    grown = growth(measure_case(case, tmp_path), baseline[case])
    assert not grown, f"{case}: {'; '.join(grown)}. {RENEW}"


def test_the_baseline_has_every_case():
    assert list(read_baseline()[1]) == CASES, RENEW


def test_each_cost_is_judged_alone():
    assert growth(Cost(102, 50, 103), Cost(100, 100, 100)) == ["ram_bytes grew from 100 to 103"]
