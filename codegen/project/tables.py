"""The library's tables of constants. An entry can be wrong in a way that hardly any input shows."""

import re
from collections import Counter
from collections.abc import Mapping
from pathlib import Path

import numpy as np

from ballpass.codegen.project.folder import digest
from ballpass.codegen.project.images import read_objects

_TABLE = re.compile(r"const (u?int\d+_t|q\d+_t) (\w+)\[[^]]*\][^={;]*=\s*\{([^{}]*)\}")
_NUMBER = re.compile(r"(?i)(?:\(\w+\))?\s*(-?(?:0x[\da-f]+|\d+))[ul]*")
_Q_TYPES = {"q7_t": "int8_t", "q15_t": "int16_t", "q31_t": "int32_t"}


def table_digests(library: Mapping[str, bytes]) -> dict[str, str]:
    """From each table of plain numbers in the generated C to the SHA-256 of its bytes."""
    text = "".join(
        content.decode(errors="replace") for path, content in library.items() if path.endswith(".c")
    )
    tables = _TABLE.findall(re.sub(r"(?s)/\*.*?\*/", "", text))
    definitions, digests = Counter(name for _, name, _ in tables), {}
    for kind, name, body in tables:
        entries = body.replace("INT32_MIN", str(-(2**31))).strip(", \n").split(",")
        numbers = [found[1] for entry in entries if (found := _NUMBER.fullmatch(entry.strip()))]
        if len(numbers) == len(entries) and definitions[name] == 1:
            dtype = np.dtype(_Q_TYPES.get(kind, kind).removesuffix("_t")).newbyteorder("<")
            digests[name] = digest(np.array([int(number, 0) for number in numbers]).astype(dtype).tobytes())
    return digests


def changed_tables(image: Path, digests: Mapping[str, str]) -> tuple[str, ...]:
    return tuple(
        name for name, content in read_objects(image, digests).items() if digest(content) != digests[name]
    )
