"""WAV and FLAC. Samples are shares of full scale."""

import re
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from pathlib import Path

import soundfile

from ballpass.trainer.recordings.failures import cut_off
from ballpass.trainer.recordings.formats.table import Block, Column, Contents, Table
from ballpass.trainer.recordings.limits import BLOCK_VALUES, FILE_BYTES, check_size
from ballpass.trainer.recordings.rates import RateClaim

_BITS = {"PCM_U8": 8, "PCM_S8": 8, "PCM_16": 16, "PCM_24": 24, "PCM_32": 32}
# A recorder that writes to a pipe cannot go back to fill in the length, and leaves one of these.
_UNKNOWN_LENGTHS = {0x7FFFF000, 0x7FFFFFFF, 0x80000000, 0xFFFFFFFF}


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

    def scan(places: Sequence[int]) -> Iterator[tuple[int, Block]]:
        for block in sound.blocks(BLOCK_VALUES // sound.channels, dtype="float32", always_2d=True):
            yield from ((place, block[:, place]) for place in places)

    column = Column("", full_scale_counts=1 << (bits - 1) if bits else None)
    return Contents(
        [Table([column] * sound.channels, scan)], [RateClaim("the header", float(sound.samplerate))]
    )
