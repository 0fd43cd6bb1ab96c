"""One generated project, on which mutants are tried in turn."""

from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from ballpass.codegen import GenerateOptions, generate
from ballpass.codegen.errors import BallpassError, ToolError
from ballpass.codegen.project.building import make
from ballpass.hil_tests import verify
from support.firmware import run_tool
from support.mutation.mutants import Mutator
from support.mutation.oracle import Oracle

STORED = Path(__file__).parents[2] / "stored" / "format-1"


@dataclass(frozen=True)
class Trial:
    kind: str
    change: str
    verdict: str  # what made verify fail: a result, a fault, or only internals; or else "passed"
    oracle_differs: bool

    @property
    def outcome(self):
        if self.verdict == "passed":
            return "missed" if self.oracle_differs else "equivalent"
        # A wrong result is proof of a change, whether or not the oracle meets one too.
        if self.verdict == "result" or self.oracle_differs:
            return "fault" if self.verdict == "fault" else "caught"
        return "no change shown"


class Subject:
    def __init__(self, folder, model, windows, history_samples=0, **options):
        """With a monitor, only the monitor's files are mutated."""
        options = GenerateOptions("probe", **options)
        self.project = generate(STORED / f"{model}.onnx", folder / "project", options).project
        source = self.project.folder / ("probe_monitor.c" if options.monitor else "probe.c")
        self.mutator = Mutator(source, [*self.project.target.compiler_flags(), "-O2"])
        self.original = self._machine_code()
        self.oracle = Oracle(self.project, folder / "oracle", windows, history_samples)
        with self._holding(source, source.read_text() + "/* A comment changes nothing. */\n"):
            assert self._verdict() == "passed" and not self.oracle.differs()

    def trial(self, kind, chance):
        while not (trial := self.attempt(self.mutator.draw(kind, chance))):
            pass
        return trial

    def attempt(self, mutant):
        """None for a mutant that does not compile, or that compiles to the same code."""
        with self._holding(mutant.site.path, mutant.text):
            code, public = self._machine_code(), mutant.changes_a_public_constant
            if not code or (code == self.original and not public):
                return None
            return Trial(mutant.kind, str(mutant), self._verdict(), public or self.oracle.differs())

    @contextmanager
    def _holding(self, path, text):
        original = path.read_text()
        path.write_text(text)
        try:
            yield
        finally:
            path.write_text(original)

    def _machine_code(self):
        try:
            library = make(self.project, "libprobe.a", self.project.board())
        except ToolError:
            return None
        stripped = self.project.folder.parent / "stripped.a"
        run_tool(["arm-none-eabi-objcopy", "-D", "--strip-debug", library, stripped], stripped.parent)
        return stripped.read_bytes()

    def _verdict(self):
        try:
            result = verify(self.project, stop_early=True)
        except BallpassError:
            return "fault"
        if result.passed:
            return "passed"
        return "internals" if result.changed_tables or result.stage else "result"
