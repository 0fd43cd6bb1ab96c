"""Generated libraries built with other people's flags, and run under interrupts."""

import re
from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np

from ballpass.codegen.library.emitter import LibraryOptions, emit_library
from ballpass.codegen.monitor.emit import emit_monitor
from ballpass.codegen.monitor.options import AlarmOptions, MonitorOptions
from ballpass.codegen.monitor.planning import plan_monitor
from ballpass.codegen.project.images import function_at, read_symbols
from ballpass.codegen.targets import TARGETS
from support import firmware
from support.costs import imported_network
from support.firmware import HERE, SECTIONS, WARNINGS, model_of, probe_windows, run_tool
from support.monitors import CompiledMonitor, hard_life, toy_model
from support.networks import random_vector_cfnn
from support.physics import Bench, model_with_baseline
from support.spectral import CENTI_RPM, random_detector

MOST_STACK_BYTES = 2048  # with the runner's own frames, and an interrupt's
TRACE = "-DPROBE_TRACE"  # checks every stage. The other builds are what users ship.
_PIC = "-fpic -msingle-pic-base -mpic-register=r9 -mno-pic-data-is-text-relative"
_CANARIES = "-O2 -g -fstack-protector-all -fno-omit-frame-pointer"
_PROFILING = "-pg -finstrument-functions -fsanitize-coverage=trace-pc -funwind-tables -fsigned-char"
_SANITIZED = "-fsanitize=undefined -fsanitize-undefined-trap-on-error"
_OTHER_ABI = "-fno-short-enums -mfloat-abi=hard"
_EXECUTE_ONLY = "-DBALLPASS_EXECUTE_ONLY -mpure-code"
BUILDS = {
    "gcc canaries": f"{_CANARIES} {TRACE}",
    "gcc debug": f"-O0 -g -fstack-protector-strong {TRACE}",
    "gcc profiling": f"-Og {_PROFILING} -fpatchable-function-entry=2",
    "gcc coverage": f"-O1 --coverage -ffixed-r9 -fno-omit-frame-pointer {TRACE}",
    "gcc hardened": f"-Os {_SANITIZED} -fstack-check -fzero-call-used-regs=used-gpr",
    "gcc pic": f"-O2 {_PIC} -mno-unaligned-access {TRACE}",
    "gcc lto": f"-O3 -flto -flto-partition=max -fpic -fstack-clash-protection {_OTHER_ABI}",
    "gcc execute-only": f"-Ofast {_EXECUTE_ONLY} -mno-unaligned-access -ftrivial-auto-var-init=pattern",
    "gcc slow flash": "-O2 -mslow-flash-data -mlong-calls -fno-function-sections -fno-toplevel-reorder",
    "clang canaries": f"{_CANARIES} -mbranch-protection=standard {TRACE}",
    "clang debug": f"-O0 -g -fstack-protector-strong -ffixed-r9 {TRACE}",
    "clang profiling": f"-O1 {_PROFILING}",
    "clang pic": f"-Os -fropi -frwpi -mno-unaligned-access {TRACE}",
    "clang lto": f"-O3 -flto=thin {_OTHER_ABI}",
    "clang execute-only": f"-Oz {_EXECUTE_ONLY} {_SANITIZED} -ffixed-r9",
}
# The compilers themselves refuse these.
_NOT_FOR_THUMB1 = {"-mslow-flash-data", "-mpure-code", "-fstack-check", "-fstack-clash-protection"}
# Assembly routines that run for so long that an interrupt must come upon each.
_BUSY_ROUTINES = ("_line", "_even", "_odd", "_down", "_across", "_two_patches", "_conv_strip", "_filter")
_SHARED_WITH_RUNNER = {TRACE, "-fno-short-enums"}
_RESERVING_R9 = {"-ffixed-r9", "-msingle-pic-base", "-frwpi"}


def _vector_cfnn():
    """Its scores are a whole map, where no wrong bit can hide."""
    return model_of(replace(random_vector_cfnn(padding="paper"), scores="pool2"))


SUBJECTS = {  # what makes the model, and --optimize
    "vector-cfnn": (_vector_cfnn, "speed"),
    "small-cfnn": (_vector_cfnn, "size"),
    "imported": (lambda: model_of(imported_network()), "speed"),
    "spectral": (random_detector, "speed"),
    "hilbert": (lambda: random_detector("rbf", "hilbert"), "speed"),
    "physics": (model_with_baseline, "speed"),
    "monitor": (toy_model, "speed"),
}


@cache
def _model(make):
    return make()


@cache
def _library(subject, core):
    make, optimize = SUBJECTS[subject]
    return emit_library(_model(make), LibraryOptions("probe", TARGETS[core], optimize))


class Case:
    def __init__(self, subject, core, build, folder):
        """`build` is a compiler's name and its flags. Those that the core cannot take are left out."""
        self.subject, self.core, self.folder, target = subject, core, folder, TARGETS[core]
        self.compiler, *flags = build.split()
        self.cpu = target.compiler_flags("hard" if "-mfloat-abi=hard" in flags and target.fpu else "soft")
        refused = {"-mfloat-abi=hard", *(_NOT_FOR_THUMB1 if target.instruction_set == "thumb1" else ())}
        refused |= {TRACE} if subject == "monitor" else set()
        refused |= set() if core == "cortex-m55" else {"-mbranch-protection=standard"}
        self.flags = [flag for flag in flags if flag not in refused]
        self.traps = target.instruction_set in ("thumb1", "thumb2") or "-mno-unaligned-access" in flags
        self.keeps_r9 = bool(_RESERVING_R9 & {*flags})
        self.model, self.image = _model(SUBJECTS[subject][0]), folder / "probe.elf"

    def build(self, runner="runner.c", files=None, sources=()):
        library = _library(self.subject, self.core)
        firmware.write_files(self.folder, {**library.files, **(files or {})})
        sources = [*dict.fromkeys([*library.sources, *sources])]
        options = [*self.cpu, *SECTIONS, *self.flags, "-I."]
        run_tool([*firmware.cross_compiler(self.compiler), *WARNINGS, *options, "-c", *sources], self.folder)
        gcc = ["arm-none-eabi-gcc", *self.cpu]
        rig = ["-O2", "-ffixed-r9", "-mno-unaligned-access", *(_SHARED_WITH_RUNNER & {*self.flags})]
        rig += [f"-DTRAP_UNALIGNED={self.traps:d}"]
        run_tool([*gcc, *rig, "-I.", "-c", HERE / runner, HERE / "interrupts.c"], self.folder)
        objects = [f"{Path(source).stem}.o" for source in (*sources, runner, "interrupts.c")]
        linking = [*firmware.link_flags(self.core), *(self.flags if "-flto" in self.flags else ())]
        if "-frwpi" in self.flags:  # which GCC, for the runner, cannot mark its objects with
            linking.append("-Wl,--no-warn-mismatch")
        if "-flto=thin" in self.flags:
            resources = Path(run_tool(["clang", "-print-resource-dir"], self.folder).strip())
            linking += ["-fno-use-linker-plugin", f"-Wl,-plugin,{resources.parents[1] / 'LLVMgold.so'}"]
        run_tool([*gcc, *linking, *objects, "-o", self.image], self.folder)

    def check(self):
        """Builds and runs it, and returns the bytes of stack that it took."""
        record = self.folder / "interrupts.bin"
        try:
            self._run_monitor() if self.subject == "monitor" else self._run_windows()
        finally:  # a fault explains whatever else went wrong
            fault_pc, *words = np.fromfile(record, "<u4").tolist() if record.exists() else [0]
            assert not fault_pc, f"{function_at(self.image, fault_pc)} faulted"
        stack_bytes, r9_pc, count, *pcs = words
        assert not (self.keeps_r9 and r9_pc), f"{function_at(self.image, r9_pc)} changed r9"
        probes = 4096 * ("-fstack-check" in self.flags)  # it writes that far ahead
        assert stack_bytes <= MOST_STACK_BYTES + probes, f"{stack_bytes} bytes of stack"
        pcs, functions = np.array(pcs[:count]), [s for s in read_symbols(self.image) if s.is_function]
        hit = {f.name for f in functions if np.any((f.address <= pcs) & (pcs < f.address + f.size))}
        assert any(name.startswith("probe_") for name in hit), "the library was never interrupted"
        routines = re.findall(r"(?m)^BALLPASS_ASSEMBLY\((\w+)", (self.folder / "probe.c").read_text())
        missed = {name for name in routines if name.endswith(_BUSY_ROUTINES)} - hit
        assert not missed, f"{missed} were never interrupted"
        return stack_bytes

    def _run_windows(self):
        """The second window is only 2-byte aligned."""
        window = self.model.window
        samples = np.stack([probe_windows(window)[0], Bench(window + 400).fault("inner").counts()[:window]])
        self.build()
        firmware.write_windows(self.folder, samples, CENTI_RPM)
        words = firmware.run_image(self.image, self.core)
        firmware.assert_records_agree(words, self.model, samples, CENTI_RPM, self.core)

    def _run_monitor(self):
        alarms = AlarmOptions("I", persistence=2, settle=0.5)
        plan = plan_monitor(self.model, MonitorOptions(counts_per_g=500, speed=1800, alarms=alarms))
        monitor = emit_monitor(
            plan, LibraryOptions("probe", TARGETS[self.core]), _library(self.subject, self.core)
        )
        self.build("monitor_runner.c", monitor.library, monitor.sources)
        assert _BuiltMonitor(plan, self).agreed_reports(hard_life(plan.design, 0, 6))


class _BuiltMonitor(CompiledMonitor):
    def __init__(self, plan, case):
        self.plan, self.folder, self.target, self.image = plan, case.folder, case.core, case.image


def check_case(subject, core, build, folder):
    return Case(subject, core, f"{build.split()[0]} {BUILDS[build]}", folder).check()
