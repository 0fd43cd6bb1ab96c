"""WAV and FLAC. Samples are shares of full scale, unless the file holds a Digiducer's calibration."""

import logging
import re
import struct
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from pathlib import Path

import soundfile

from ballpass.trainer.recordings.failures import cut_off
from ballpass.trainer.recordings.formats.table import Block, Column, Contents, Table
from ballpass.trainer.recordings.limits import BLOCK_VALUES, FILE_BYTES, check_size
from ballpass.trainer.recordings.rates import RateClaim
from ballpass.trainer.recordings.units import STANDARD_GRAVITY, known_unit

log = logging.getLogger(__name__)

_BITS = {"PCM_U8": 8, "PCM_S8": 8, "PCM_16": 16, "PCM_24": 24, "PCM_32": 32}
# A recorder that writes to a pipe cannot go back to fill in the length, and leaves one of these.
_UNKNOWN_LENGTHS = {0x7FFFF000, 0x7FFFFFFF, 0x80000000, 0xFFFFFFFF}
# The Modal Shop's code: its version, a serial number, each channel's 24-bit counts for one unit, and a date.
_CALIBRATION = re.compile(rb"\b(?:1\d{6}(\d{5})(\d{5})|([23])\d{6}(\d{7})(\d{7}))\d{6}\b")


def open_wav(path: Path, files: ExitStack) -> Contents:
    sound = files.enter_context(soundfile.SoundFile(files.enter_context(path.open("rb"))))
    # libsndfile reads what there is of a short file, and says so only in its log.
    if lengths := re.search(r"^data : (\d+) \(should be (\d+)\)", sound.extra_info, re.MULTILINE):
        promised, present = int(lengths[1]), int(lengths[2])
        if promised > present and promised not in _UNKNOWN_LENGTHS:
            raise cut_off(f"its header promises {promised:,} bytes of samples, and it ends after {present:,}")
    if "does not match value from 'ds64' chunk" in sound.extra_info:
        raise cut_off(f"it ends after {sound.frames:,} samples, and its header promises another number")
    bits = _BITS.get(sound.subtype)
    check_size(sound.frames * sound.channels * (bits or 32) // 8, FILE_BYTES, "unpacked, it")
    columns = [Column("", full_scale_counts=1 << (bits - 1) if bits else None)] * sound.channels
    scales = [1.0] * sound.channels
    if calibration := _calibration(path):
        unit, scales[:2] = calibration
        columns[:2] = [Column("", known_unit(unit))] * min(2, sound.channels)

    def scan(places: Sequence[int]) -> Iterator[tuple[int, Block]]:
        for block in sound.blocks(BLOCK_VALUES // sound.channels, dtype="float32", always_2d=True):
            yield from ((place, block[:, place] * scales[place]) for place in places)

    return Contents([Table(columns, scan)], [RateClaim("the header", float(sound.samplerate))])


def _calibration(path: Path) -> tuple[str, list[float]] | None:
    """The unit, and each channel's full scale. Version 1 counts for 1 m/s², 2 for 1 V, and 3 for 50 mV."""
    with path.open("rb") as file:
        is_riff = file.read(12).startswith(b"RIFF")
        while is_riff and len(header := file.read(8)) == 8:
            name, size = struct.unpack("<4sI", header)
            if name == b"CAL1" and (code := _CALIBRATION.search(file.read(min(size, 256)))):
                unit, worth = {None: ("g", 1 / STANDARD_GRAVITY), b"2": ("V", 1), b"3": ("V", 0.05)}[code[3]]
                counts = code.group(4, 5) if code[3] else code.group(1, 2)
                return unit, [worth * 2**23 / int(count) for count in counts]
            if name == b"CAL1":
                log.warning("%s: its CAL1 chunk is of an unknown kind, so it is read uncalibrated.", path)
            if name == b"CAL1" or not name.strip().isalnum():
                break
            file.seek(size + size % 2, 1)
    return None
