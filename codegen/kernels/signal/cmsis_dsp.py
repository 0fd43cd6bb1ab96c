"""The part of Arm's CMSIS-DSP that firmware uses: the scalar q31 complex FFT, and the tables that it needs.

That form gives the same bits on every core. Its functions are copied unchanged into one C file, where
they are static, so the file needs no flags or headers and cannot clash with another copy of the library.
"""

import hashlib
import io
import logging
import os
import re
import tarfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
import platformdirs

from ballpass.codegen.errors import InputError, ToolError
from ballpass.codegen.files import write_atomically
from ballpass.codegen.kernels.base import Dependency, DependencyRequest
from ballpass.codegen.operators.signal.fft import REAL_LENGTHS, twiddles
from ballpass.codegen.rendering import render

log = logging.getLogger(__name__)

VERSION = "1.10.3"
ARCHIVE = f"cmsisdsp-{VERSION}.tar.gz"
SHA256 = "307d32298faa7c58db912851027fce35f886fec7eb1a27c4b309ce1a97f47519"
OWN_COPY_VARIABLE = "BALLPASS_CMSIS_DSP"

_LICENCE = "LICENSE"
_MACROS = "Include/dsp/none.h"
_TABLES = "Source/CommonTables/arm_common_tables.c"
_RADIX4 = "Source/TransformFunctions/arm_cfft_radix4_q31.c"
_CFFT = "Source/TransformFunctions/arm_cfft_q31.c"
_REVERSAL = "Source/TransformFunctions/arm_bitreversal2.c"
_CODE = (_MACROS, _TABLES, _RADIX4, _CFFT, _REVERSAL)
_FUNCTIONS = {  # each after those that it calls
    "arm_bitreversal_32": _REVERSAL,
    "arm_radix4_butterfly_q31": _RADIX4,
    "arm_cfft_radix4by2_q31": _CFFT,
}


@dataclass(frozen=True)
class Sources:
    origin: str  # for the notice, so never a path of this machine
    texts: Mapping[str, str]

    def excerpt(self, file: str, what: str, pattern: str) -> str:
        """The last match, since the library defines a function's Helium and Neon forms before the scalar."""
        found = re.findall(pattern, self.texts[file], re.MULTILINE | re.DOTALL)
        if not found:
            raise _unusable(f"its {file} does not define {what}")
        return found[-1]

    def function(self, name: str) -> str:
        return self.excerpt(_FUNCTIONS[name], name, rf"void {name}\s*\([^;{{]*\)\s*\{{.*?^\}}")

    def table(self, name: str) -> str:
        return self.excerpt(_TABLES, name, rf"{name}\[[^;{{]*(\{{.*?\}});")

    def macro(self, name: str) -> str:
        return self.excerpt(_MACROS, name, rf"^#define {name}\((?:\\\n|[^\n])*")


def cache_path() -> Path:
    return platformdirs.user_cache_path("ballpass") / ARCHIVE


def load_sources(own_copy: Path | None = None) -> Sources:
    chosen = own_copy or os.environ.get(OWN_COPY_VARIABLE)
    if chosen and Path(chosen).is_dir():
        return _read_folder(Path(chosen))
    if not chosen:
        return _unpack(_pinned_archive())
    if (archive := _read_if_pinned(Path(chosen))) is None:
        raise InputError(
            f"{chosen}: neither a CMSIS-DSP folder nor Arm's {ARCHIVE}. Give the folder that holds "
            "Include and Source."
        )
    return _unpack(archive)


def fft_files(points: int, request: DependencyRequest, helium: bool = False) -> Dependency:
    """Defines `<name>_cfft_<points>(int32_t *values)`: forward, in place, in natural order.

    With `helium`, vector butterflies that round as the library's scalar ones do run on its tables.
    """
    path = f"{_stem(request.name, points)}.c"
    return Dependency(_files([points], request.name, request.cmsis_dsp, helium), (path,))


def further_fft_files(
    points: int, name: str, own_copy: Path | None, helium: bool, model_sources: Sequence[str]
) -> dict[str, bytes]:
    """What gives a library one more length, with the code only once and no further file to compile.

    That is the model's own FFT file with both lengths or, if it has none, a header that holds the code too.
    """
    present = [length // 2 for length in REAL_LENGTHS if f"{_stem(name, length // 2)}.c" in model_sources]
    if points in present:
        return {}
    return _files([*present[:1], points], name, own_copy, helium, in_header=not present)


def _stem(name: str, points: int) -> str:
    return f"cmsis_dsp/{name}_cfft_{points}"


def _files(
    lengths: list[int], name: str, own_copy: Path | None, helium: bool, in_header: bool = False
) -> dict[str, bytes]:
    sources = load_sources(own_copy)
    context = {
        "name": name,
        "origin": sources.origin,
        "helium": helium,
        "powers_of_four": [points for points in lengths if points.bit_length() % 2],
        "copyright": sources.excerpt(_CFFT, "its licence", r"^/\*\s+\* Copyright.*?\*/"),
        "macros": [sources.macro(f"{kind}_32x32_keep32_R") for kind in ("mult", "multAcc", "multSub")],
        "functions": {function: sources.function(function) for function in _FUNCTIONS},
        "tables": {points: _tables(sources, points) for points in lengths},
    }
    files = {
        "cmsis_dsp/NOTICE": render("cmsis_dsp/NOTICE.j2", **context),
        "cmsis_dsp/LICENSE": sources.texts[_LICENCE],
    }
    code = render("cmsis_dsp/cfft.c.j2", **context, in_header=in_header)
    for points in lengths:
        header = render("cmsis_dsp/cfft.h.j2", name=name, points=points, definition=in_header and code)
        files[f"{_stem(name, points)}.h"] = header
    if not in_header:
        files[f"{_stem(name, lengths[0])}.c"] = code
    return {file: text.encode() for file, text in files.items()}


def _tables(sources: Sources, points: int) -> tuple[str, str]:
    """The twiddles and the bit reversal, as the library writes them."""
    table = sources.table(f"twiddleCoef_{points}_q31")
    words = [int(word, 16) for word in re.findall(r"0x[0-9A-Fa-f]{1,8}", table)]
    if not np.array_equal(np.array(words, np.uint32).view(np.int32), twiddles(points).ravel()):
        raise _unusable(f"its table twiddleCoef_{points}_q31 would give other bits than the reference")
    return table, sources.table(f"armBitRevIndexTable_fixed_{points}")


def _unusable(cause: str) -> InputError:
    return InputError(
        f"This copy of CMSIS-DSP cannot be used: {cause}. Leave out --cmsis-dsp and {OWN_COPY_VARIABLE} "
        "to get the pinned release."
    )


def _decode(content: bytes) -> str:
    return content.decode("utf-8-sig", errors="replace").replace("\r\n", "\n")


def _read_folder(folder: Path) -> Sources:
    try:
        texts = {file: _decode((folder / file).read_bytes()) for file in _CODE}
    except OSError as error:
        raise InputError(
            f"{error.filename}: {error.strerror}. Give the CMSIS-DSP folder that holds Include and Source."
        ) from error
    # Vendors' packages keep the licence further up, or not at all.
    licences = [path for place in (folder, folder.parent) for path in sorted(place.glob("LICENSE*"))]
    fallback = "Apache License, Version 2.0: https://www.apache.org/licenses/LICENSE-2.0\n"
    texts[_LICENCE] = next((_decode(path.read_bytes()) for path in licences if path.is_file()), fallback)
    log.info("Using the CMSIS-DSP in %s. `ballpass verify` shows whether it gives the same bits.", folder)
    return Sources("the user's own copy", texts)


@cache
def _unpack(archive: bytes) -> Sources:
    texts = {}
    with tarfile.open(fileobj=io.BytesIO(archive), mode="r|gz") as tar:
        for member in tar:
            file = member.name.partition("/")[2]
            if file in (*_CODE, _LICENCE) and (stream := tar.extractfile(member)):
                texts[file] = _decode(stream.read())
    return Sources(f"Arm's archive {ARCHIVE}", texts)


def _read_if_pinned(path: Path) -> bytes | None:
    try:
        content = path.read_bytes()
    except OSError:
        return None
    return content if hashlib.sha256(content).hexdigest() == SHA256 else None


def _pinned_archive() -> bytes:
    cached = cache_path()
    if (archive := _read_if_pinned(cached)) is not None:
        return archive
    from ballpass.codegen.package_index import DownloadError, download

    log.info("Downloading Arm's CMSIS-DSP (2 MB) into %s.", cached.parent)
    try:
        archive = download("cmsisdsp", ARCHIVE, SHA256)
    except DownloadError as error:
        state = "is damaged" if cached.exists() else "is not in the cache"
        raise ToolError(
            f"This model needs CMSIS-DSP, which {state} and could not be downloaded ({error}). Download "
            f"{ARCHIVE} from https://pypi.org/project/cmsisdsp/{VERSION}/#files and save it as {cached}, "
            "or give your own copy with --cmsis-dsp."
        ) from error
    try:
        write_atomically(cached, archive)
    except InputError:
        log.warning("%s cannot be written, so CMSIS-DSP will be downloaded again next time.", cached)
    return archive
