"""Portable code has no MISRA finding but the deviations that the manual lists."""

import re
import subprocess
from typing import NamedTuple

import pytest

from ballpass.codegen import GenerateOptions, MonitorOptions, generate
from ballpass.codegen.kernels.base import KERNELS, Rank
from ballpass.codegen.library.plan import make_plan
from support.generated_sources import FAMILIES, model_named
from support.manual import DOCS

DEVIATIONS = {
    f"misra-c2012-{rule}": re.findall("`(.+?)`", where)
    for rule, where in re.findall(r"(?m)^\| (\d+\.\d+) \| (.+?) \|", (DOCS / "misra.md").read_text())
}
# At the end of a file, this is found only if all before it was understood.
PLANTED = "\nstatic void planted_{0}(void) {{ goto end_{0}; end_{0}: return; }}\n"
GOTO = "misra-c2012-15.1"
# Cppcheck takes seconds for each combination of macros, so most models get only the one with the most code.
FULLEST = ["-DPUMP_TRACE", "-DPUMP_PROFILE", "-D__GNUC__=12", "-D__OPTIMIZE__"]
SIMD = ["-D__ARM_FEATURE_SIMD32", "-D__ARM_FEATURE_UNALIGNED"]
# Beside models that stream and have an FFT, with and without SIMD, and beside one that does neither.
MONITORED = {"physics-baseline": SIMD, "envelope-mlp": [], "vector-cfnn": []}
HARMLESS = {"missingIncludeSystem", "shiftNegativeLHS"}  # the second is deviation 10.1 again


class Finding(NamedTuple):
    id: str
    file: str
    line: int
    code: str
    from_column: str

    @property
    def is_deviation(self):
        # Of the operators on a line, only the shift to the right may have a signed operand.
        where = self.from_column[:2] if self.id.endswith("-10.1") else f"{self.file} {self.code}"
        return any(text in where for text in DEVIATIONS.get(self.id, ()))


def check(folder, macros):
    """MISRA findings, and all of Cppcheck's own that are more than a matter of style."""
    sources = sorted(folder.glob("pump*.c"))
    if (
        folder / "pump_monitor.c"
    ).exists():  # Arm's files are slow to check, and our part of them hardly varies
        sources += sorted(folder.glob("cmsis_dsp/*.c"))
    for number, source in enumerate(sources):
        source.write_text(source.read_text() + PLANTED.format(number))
    names = [str(source.relative_to(folder)) for source in sources]
    command = ["cppcheck", "--addon=misra", "--std=c99", "--platform=unix32", "--quiet", *macros]
    command += ["--enable=style,information", "--template={id}|{severity}|{file}|{line}|{column}"]
    done = subprocess.run([*command, *names], cwd=folder, capture_output=True, text=True, check=True)
    assert not done.stdout
    findings = set()
    for report in done.stderr.splitlines():
        kind, severity, file, line, column = report.split("|")
        if kind.startswith("misra") or (severity != "style" and kind not in HARMLESS):
            lines = (folder / file).read_text().split("\n")
            ours = not file.startswith("cmsis_dsp") or "/* Not Arm's: the calls" in "".join(
                lines[: int(line)]
            )
            if ours or "planted" in lines[int(line) - 1]:
                code = lines[int(line) - 1]
                findings.add(Finding(kind, file, int(line), code, code[int(column) - 1 :]))
    assert sorted(finding.file for finding in findings if finding.id == GOTO) == sorted(names)
    return sorted(finding for finding in findings if "planted" not in finding.code)


def findings_of(family, folder, macros, **options):
    generate(model_named(family), folder, GenerateOptions(name="pump", portable=True, **options))
    return check(folder, macros)


def violations(findings):
    return "\n".join(
        f"{finding.file}:{finding.line}: {finding.id}: {finding.code.strip()}"
        for finding in findings
        if not finding.is_deviation
    )


@pytest.mark.parametrize("family", FAMILIES)
def test_no_finding_but_the_deviations(family, tmp_path):
    options = {"monitor": MonitorOptions(counts_per_g=500)} if family in MONITORED else {}
    findings = findings_of(family, tmp_path, FULLEST + MONITORED.get(family, []), **options)
    assert not violations(findings), violations(findings)
    if family == "physics-baseline":  # it needs every deviation, one of them in our part of Arm's file
        assert {finding.id for finding in findings} == set(DEVIATIONS)
        assert any(finding.file.startswith("cmsis_dsp") for finding in findings)


@pytest.mark.parametrize("family", ["imported", "ramp"])
def test_every_combination_of_macros_when_small(family, tmp_path):
    found = violations(findings_of(family, tmp_path, macros=[], optimize="size"))
    assert not found, found


def test_the_models_have_every_portable_kernel():
    plans = [make_plan(model_named(family).graph, "portable", "speed") for family in FAMILIES]
    operators = {type(step.site.node.operator) for plan in plans for step in plan.steps}
    assert {kind for rank, kind, _ in KERNELS if rank < Rank.TUNED} <= operators
