"""The generated library as a guest in someone's firmware."""

import dataclasses
import subprocess

import pytest

from ballpass.codegen.errors import InputError
from ballpass.codegen.library.emitter import LibraryOptions, emit_library
from ballpass.codegen.targets import TARGETS
from support.firmware import CORES, WARNINGS, model_of
from support.networks import random_vector_cfnn

MODEL = model_of(random_vector_cfnn())


def write_library(folder, model=MODEL, **options):
    for path, content in emit_library(model, LibraryOptions("pump", **options)).files.items():
        (folder / path).write_bytes(content)


def run(folder, *command):
    return subprocess.run(command, cwd=folder, check=True, stdout=subprocess.PIPE).stdout


@pytest.mark.parametrize(
    "labels",
    [
        ('*/ #error "', "100% ??/ \\", "Außen­ring\n%s", "正常"),
        ("a b", "a-b", "A_B_3", "Unknown"),
        ("0.007", "", "sensor fault", "abnormal"),
    ],
)
def test_labels_stay_text_and_the_header_suits_cpp(labels, tmp_path):
    model = dataclasses.replace(MODEL, labels=labels, unit="*/ g \\", counts_per_unit=4096.5)
    write_library(tmp_path, model, portable=True)
    (tmp_path / "main.cpp").write_text(
        '#include "pump.h"\n#include <cstdio>\n'
        "int main() { for (int i = 0; i < PUMP_CLASSES; i++) "
        'std::printf("%s|", pump_answer_name(static_cast<pump_answer>(i)));\n'
        "std::fputs(pump_answer_name(PUMP_ANSWER_SENSOR_FAULT), stdout); }\n"
    )
    run(tmp_path, "gcc", *WARNINGS, "-c", "pump.c")
    run(tmp_path, "g++", "-Wall", "-Wextra", "-Werror", "main.cpp", "pump.o", "-o", "names")
    assert run(tmp_path, tmp_path / "names").decode() == "|".join([*labels, "sensor_fault"])


@pytest.mark.parametrize("core", CORES)
def test_no_globals_no_c_library_and_every_symbol_has_the_name(core, tmp_path):
    write_library(tmp_path, target=TARGETS[core])
    run(tmp_path, "arm-none-eabi-gcc", *TARGETS[core].compiler_flags(), *WARNINGS, "-O2", "-c", "pump.c")
    symbols = [
        line.split()[-2:] for line in run(tmp_path, "arm-none-eabi-nm", "pump.o").decode().splitlines()
    ]
    assert {kind for kind, _ in symbols} <= set("TtrU")
    assert all(name.startswith("pump_") for kind, name in symbols if kind == "T")
    assert {name for kind, name in symbols if kind == "U"} <= {"__aeabi_uidiv", "__aeabi_lmul"}


def test_code_for_another_core_says_so(tmp_path):
    write_library(tmp_path)
    command = ["arm-none-eabi-gcc", "-mcpu=cortex-m0", "-mthumb", "-E", "pump.c"]
    assert b"tuned for another core" in subprocess.run(command, cwd=tmp_path, capture_output=True).stderr


def test_the_same_model_gives_the_same_bytes():
    again = model_of(random_vector_cfnn())
    assert emit_library(MODEL, LibraryOptions()).files == emit_library(again, LibraryOptions()).files


@pytest.mark.parametrize(
    "name", ["", "2pump", "my pump", "pümpe", "_pump", "int", "stdint", "pump\n", "x" * 33]
)
def test_a_name_that_c_cannot_take_is_refused(name):
    with pytest.raises(InputError, match="such as pump"):
        LibraryOptions(name)
