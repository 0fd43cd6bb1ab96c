"""Each hand-written C file compiles by itself, with the flags that an editor reads."""

import subprocess

import pytest

from ballpass.codegen.chips.boards import FIRMWARE

FLAGS = (FIRMWARE / "compile_flags.txt").read_text().split()
FOLDERS = sorted({path.relative_to(FIRMWARE).parts[0] for path in FIRMWARE.rglob("*.[ch]")})


@pytest.mark.parametrize("compiler", ["arm-none-eabi-gcc", "clang"])
@pytest.mark.parametrize("folder", FOLDERS)
def test_each_file_stands_alone(folder, compiler):
    flags = [flag for flag in FLAGS if compiler == "clang" or not flag.startswith("--target")]
    # A header that is compiled alone uses none of its own functions or constants.
    warnings = ["-Wall", "-Wextra", "-Werror", "-Wno-unused-function", "-Wno-unused-const-variable"]
    files = sorted((FIRMWARE / folder).rglob("*.[ch]"))
    done = subprocess.run(
        [compiler, *flags, *warnings, "-fsyntax-only", *files], cwd=FIRMWARE, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
