import re

import pytest

from ballpass.codegen import MonitorOptions, build
from support.monitors import toy_model
from support.projects import make_project, run


@pytest.mark.parametrize("options", [{"device": "STM32F407VG"}, {"monitor": MonitorOptions("adxl345")}])
def test_every_wfi_has_sts_workaround(tmp_path, options):
    """No emulator shows the erratum, so this reads the image."""
    image = build(make_project(tmp_path, toy_model(800), **options)).firmware
    listing = run("arm-none-eabi-objdump", "-d", "--no-show-raw-insn", image)
    mnemonics = " ".join(re.findall(r"(?m)^ *\w+:\t(\S+)", listing))
    assert mnemonics.count("wfi") == mnemonics.count("dsb wfi nop nop nop isb") >= 2
