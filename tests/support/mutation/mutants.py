"""Small changes to generated C, drawn at random from the code that the preprocessor keeps."""

import re
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

from support.firmware import run_tool

_NUMBER = re.compile(r"(?<![\w.%])(0x[\dA-Fa-f]+|\d+)(?=[uUlL]*\b)")
_OPERATOR = re.compile(r"(?<= )(?:<<=?|>>=?|<=|>=|==|!=|<|>)(?= )")
_TABLE = re.compile(r"const \w+ \w+\[[^=;()]*=\s*\{[^;]*;")
_STRING = re.compile(r'"(?:\\.|[^"\\\n])*"')
_ASSEMBLY_SHIFT = re.compile(r"\b(?:asr|lsl|lsr|ror)[^#\\]*#$")
_OFF_BY_ONE = {"<": "<=", "<=": "<", ">": ">=", ">=": ">", "==": "!=", "!=": "=="}
_OPPOSITE = {"<": ">=", "<=": ">", ">": "<=", ">=": "<", "==": "<=", "!=": ">"}
_GENTLE = 0.75  # the share of changes that are by one


@dataclass(frozen=True)
class Site:
    path: Path
    text: str  # of the whole file
    start: int
    end: int


@dataclass(frozen=True)
class Mutant:
    kind: str
    site: Site
    replacement: str

    @property
    def text(self):
        return self.site.text[: self.site.start] + self.replacement + self.site.text[self.site.end :]

    @property
    def changes_a_public_constant(self):
        before = self.site.text[: self.site.start]
        return self.kind == "macro" and self.site.path.suffix == ".h" and "---- Private" not in before

    def __str__(self):
        before, after = self.site.text[: self.site.start].split("\n"), self.site.text[self.site.end :]
        change = f"[[{self.site.text[self.site.start : self.site.end]} -> {self.replacement}]]"
        line = before[-1].lstrip()[-70:] + change + after.partition("\n")[0][:50]
        return f"{self.site.path.name}:{len(before)}: {line}"


class Mutator:
    """Tables are drawn with equal chances, whatever their lengths. So are all other sites of a kind."""

    def __init__(self, source, flags):
        self.groups = defaultdict(lambda: defaultdict(list))
        preprocessed = run_tool(
            ["arm-none-eabi-gcc", *flags, "-E", "-fdirectives-only", source.name], source.parent
        )
        for path in (source, source.with_suffix(".h")):
            text = path.read_text()
            for kind, group, span in _sites(_live_code(text, path.name, preprocessed)):
                self.groups[kind][group].append(Site(path, text, *span))

    def draw(self, kind, chance):
        site = chance.choice(chance.choice(list(self.groups[kind].values())))
        return Mutant(kind, site, _changed(site.text[site.start : site.end], chance))


def _live_code(text, name, preprocessed):
    """The text, with spaces for its comments and for lines that the preprocessor drops."""
    kept, current, number = set(), None, 0
    for line in preprocessed.split("\n"):
        if marker := re.match(r'# (\d+) "(.*?)"', line):
            current, number = Path(marker[2]).name, int(marker[1])
            continue
        if current == name and line.strip():
            kept.add(number)
        number += 1
    lines = re.sub(r"(?s)/\*.*?\*/", lambda found: re.sub(".", " ", found[0]), text).split("\n")
    return "\n".join(line if number in kept else " " * len(line) for number, line in enumerate(lines, 1))


def _sites(code):
    """Each is a kind, a group within it, and a span."""
    tables = [range(code.index("{", found.start()), found.end()) for found in _TABLE.finditer(code)]
    for line in re.finditer(r".+", code):
        strings = [range(*found.span()) for found in _STRING.finditer(code, *line.span())]
        for found in _OPERATOR.finditer(code, *line.span()):
            if not any(found.start() in string for string in strings):
                yield "shift" if found[0] not in _OFF_BY_ONE else "comparison", None, found.span()
        for found in _NUMBER.finditer(code, *line.span()):
            before = code[line.start() : found.start()]
            if table := next((table for table in tables if found.start() in table), None):
                yield "table", table.start, found.span()
            elif not any(found.start() in string for string in strings):
                named = re.match(r"#define|\s*[A-Z_]+ = $", before)
                yield "macro" if named else "constant", None, found.span()
            elif before.endswith(("#", "#-")):
                yield "shift" if _ASSEMBLY_SHIFT.search(before) else "immediate", None, found.span()


def _changed(old, chance):
    gentle = chance.random() < _GENTLE
    if old in _OFF_BY_ONE:
        return (_OFF_BY_ONE if gentle else _OPPOSITE)[old]
    if old[0] in "<>":  # a sum binds tighter than a shift
        return f"{old} {chance.choice([1, -1])} +" if gentle else old.translate(str.maketrans("<>", "><"))
    value = int(old, 0)
    if gentle:
        value += chance.choice([1, -1]) if value else 1
    else:
        value ^= 1 << chance.randrange(max(2, value.bit_length()))
    return f"0x{value:X}" if old.startswith("0x") else str(value)
