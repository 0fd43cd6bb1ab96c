"""Other people's build flags give the same bits, under interrupts. A benchmark has every case."""

import re

import pytest

from support.firmware import run_tool
from support.flags import BUILDS, SUBJECTS, Case, check_case

CASES = [
    ("vector-cfnn", "cortex-m0", "gcc canaries"),
    ("vector-cfnn", "cortex-m0plus", "clang pic"),
    ("vector-cfnn", "cortex-m3", "gcc coverage"),
    ("vector-cfnn", "cortex-m3", "clang profiling"),
    ("vector-cfnn", "cortex-m4", "gcc canaries"),
    ("vector-cfnn", "cortex-m4", "gcc pic"),
    ("vector-cfnn", "cortex-m7", "gcc lto"),
    ("vector-cfnn", "cortex-m33", "gcc profiling"),
    ("vector-cfnn", "cortex-m55", "clang pic"),
    ("vector-cfnn", "cortex-m55", "clang lto"),
    ("small-cfnn", "cortex-m4", "gcc execute-only"),
    ("small-cfnn", "cortex-m33", "clang debug"),
    ("small-cfnn", "cortex-m55", "clang execute-only"),
    ("imported", "cortex-m0", "gcc pic"),
    ("imported", "cortex-m3", "clang pic"),
    ("imported", "cortex-m4", "gcc coverage"),
    ("imported", "cortex-m55", "clang debug"),
    ("spectral", "cortex-m3", "gcc hardened"),
    ("spectral", "cortex-m0", "gcc slow flash"),
    ("spectral", "cortex-m4", "clang pic"),
    ("spectral", "cortex-m55", "gcc debug"),
    ("spectral", "cortex-m55", "clang debug"),
    ("hilbert", "cortex-m55", "clang canaries"),
    ("physics", "cortex-m0", "clang debug"),
    ("physics", "cortex-m3", "gcc lto"),
    ("physics", "cortex-m4", "gcc pic"),
    ("physics", "cortex-m55", "gcc debug"),
    ("physics", "cortex-m55", "clang debug"),
    ("monitor", "cortex-m3", "clang canaries"),
    ("monitor", "cortex-m4", "gcc pic"),
]


@pytest.mark.parametrize(("subject", "core", "build"), CASES)
def test_the_same_bits_under_interrupts(tmp_path, subject, core, build):
    check_case(subject, core, build, tmp_path)


def test_every_model_and_build_has_a_case():
    subjects, _, builds = map(set, zip(*CASES, strict=True))
    assert (subjects, builds) == (set(SUBJECTS), set(BUILDS))


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
def test_the_faster_form_takes_r9_when_it_is_free(tmp_path, compiler):
    """It also shows that the handler notices."""
    case = Case("vector-cfnn", "cortex-m4", f"{compiler} -O2", tmp_path)
    case.keeps_r9 = True
    with pytest.raises(AssertionError, match="changed r9"):
        case.check()
    assert "r9" in run_tool(
        ["arm-none-eabi-objdump", "--disassemble=probe_step_conv3_line", case.image], tmp_path
    )


def test_unaligned_loads_trap_unless_the_compiler_was_told(tmp_path):
    case = Case("small-cfnn", "cortex-m4", "gcc -Os", tmp_path)
    case.traps = True
    with pytest.raises(AssertionError, match="probe_two_patches faulted"):
        case.check()


@pytest.mark.parametrize(("flags", "literals"), [("", True), ("-DBALLPASS_EXECUTE_ONLY", False)])
def test_execute_only_code_reads_nothing_from_itself(tmp_path, flags, literals):
    Case("vector-cfnn", "cortex-m4", f"gcc -O1 -mpure-code {flags}", tmp_path).build()
    listing = run_tool(["arm-none-eabi-objdump", "-d", "probe.o"], tmp_path)
    assert bool(re.search(r"\[pc|\.word", listing)) == literals


def test_another_pic_register_stops_with_the_remedy(tmp_path):
    case = Case("small-cfnn", "cortex-m4", "gcc -fpic -msingle-pic-base -mpic-register=r10", tmp_path)
    with pytest.raises(AssertionError, match="use -mpic-register=r9"):
        case.build()
