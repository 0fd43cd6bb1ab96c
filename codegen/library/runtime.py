"""The part of firmware/runtime that a generated file uses."""

import re
from functools import cache

from ballpass.codegen.rendering import RUNTIME

_PORTABLE = ("compiler", "integers", "root64", "polar", "combs")
_TUNED = ("thumb1", "thumb2", "dsp", "helium")  # each has the instructions of those before it
_COMMENT = re.compile(r"/\*.*?\*/", re.DOTALL)
_NAME = re.compile(r"\bballpass_\w+|\bBALLPASS_\w+")


def runtime_for(code: str, instruction_set: str) -> list[str]:
    """The definitions that the code needs, each after those that it needs itself."""
    wanted, kept = set(_NAME.findall(code)), []
    for names, definition in reversed(_definitions(instruction_set).items()):
        if wanted.intersection(names):
            wanted.update(_NAME.findall(definition))
            kept.append(definition)
    return kept[::-1]


@cache
def _definitions(instruction_set: str) -> dict[tuple[str, ...], str]:
    """Each paragraph, by the names that it defines. A core's own takes the place of the portable one."""
    tuned = _TUNED[: _TUNED.index(instruction_set) + 1] if instruction_set in _TUNED else ()
    definitions = {}
    for header in (*_PORTABLE, *tuned):
        _, *paragraphs, _ = (RUNTIME / f"ballpass_{header}.h").read_text(encoding="utf-8").split("\n\n")
        for paragraph in paragraphs:
            code = _COMMENT.sub("", paragraph).strip()
            names = _NAME.findall(code.removeprefix("BALLPASS_INLINE"))
            if not code.startswith("#include"):
                definitions[tuple(names if code.startswith("enum") else names[:1])] = paragraph
    return definitions
