"""Stands in for the compiler, so that the files that a mutant leaves alone are compiled only once.

Unlike ccache it also serves a command that both compiles and links, as the one for the harness does.
Its arguments are the cache's folder and the real command.
"""

import hashlib
import os
import sys
from pathlib import Path

_WITH_A_VALUE = ("-o", "-T", "-MT", "-MF")
_NOT_FOR_COMPILING = ("-c", "-M", "-Wl,", "-nostartfiles", *_WITH_A_VALUE)


def install(folder, compiler):
    """Gives a PATH on which the compiler is cached."""
    script = folder / Path(compiler).name
    script.write_text(f'#!/bin/sh\nexec "{sys.executable}" -IS "{__file__}" "{folder}" "{compiler}" "$@"\n')
    script.chmod(0o755)
    return f"{folder}{os.pathsep}{os.environ['PATH']}"


def _object(cache, compiler, flags, source):
    folders = [Path(source).parent, *(Path(flag[2:]) for flag in flags if flag.startswith("-I"))]
    inputs = [Path(source), *sorted(header for folder in folders for header in folder.glob("*.h"))]
    key = hashlib.sha256(repr([flags, source, *(path.read_bytes() for path in inputs)]).encode()).hexdigest()
    path = Path(cache, f"{key}.o")
    if not path.exists() and os.spawnv(
        os.P_WAIT, compiler, [compiler, *flags, "-c", source, "-o", str(path)]
    ):
        sys.exit(1)
    return str(path)


def _main(cache, compiler, *arguments):
    values = {flag: arguments[at + 1] for at, flag in enumerate(arguments) if flag in _WITH_A_VALUE}
    flags = [word for word in arguments if word.startswith("-") and not word.startswith(_NOT_FOR_COMPILING)]
    if "-E" not in arguments:
        objects = {word: _object(cache, compiler, flags, word) for word in arguments if word.endswith(".c")}
        arguments = [objects.get(word, word) for word in arguments]
    if "-c" not in arguments:
        os.execv(compiler, [compiler, *arguments])
    Path(values["-o"]).write_bytes(Path(*objects.values()).read_bytes())
    Path(values["-MF"]).touch()  # ballpass builds by content, and needs no list of headers


if __name__ == "__main__":
    _main(*sys.argv[1:])
