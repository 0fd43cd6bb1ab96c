import pytest

from support.costs import CASES, Cost, compiler_version, measure_case, read_baseline

RENEW = "If that is intended, run: python tests/benchmarks/renew_costs.py"
BUDGETS = {  # time, and then flash and RAM where they have one
    "envelope-mlp cortex-m0 speed": (1_100_000,),
    "envelope-mlp cortex-m3 speed": (400_000,),
    "envelope-mlp cortex-m4 speed": (200_000, 16_000, 5_000),
    "envelope-mlp cortex-m55 speed": (60_000,),
}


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


@pytest.mark.parametrize(("case", "budget"), BUDGETS.items())
def test_the_baseline_is_never_renewed_past_a_budget(case, budget):
    assert all(cost <= most for cost, most in zip(read_baseline()[1][case], budget, strict=False))


def test_each_cost_is_judged_alone():
    assert growth(Cost(102, 50, 103), Cost(100, 100, 100)) == ["ram_bytes grew from 100 to 103"]
