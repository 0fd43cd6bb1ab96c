"""What a monitor remembers: its baseline and its alarms. It is saved as one checksummed block."""

import struct
import zlib
from dataclasses import dataclass, field, fields

from ballpass.codegen.errors import InputError
from ballpass.codegen.monitor.design import BANDS, Design
from ballpass.codegen.monitor.integers import NONE
from ballpass.codegen.monitor.report import Alarm

BLOCK_FORMAT = int.from_bytes(b"bpm\x01", "little")  # the last byte is the version


@dataclass
class Band:
    batches: int = 0
    rms: int = 0
    velocity: int = 0
    slowest: int = 0  # the speeds at which it was learned
    fastest: int = 0


@dataclass
class Batch:
    """Healthy windows at one speed, which the baseline takes if no fault is seen before there are enough."""

    band: int = 0
    centi_rpm: int = 0
    windows: int = 0
    rms_sum: int = 0
    rms_max: int = 0
    velocity_sum: int = 0
    velocity_max: int = 0


@dataclass
class Memory:
    alarms: int = 0
    cause: int = NONE
    hold_off: int = 0  # healthy windows to wait for, before learning again
    counts: list[int] = field(default_factory=lambda: [0] * len(Alarm))
    batch: Batch = field(default_factory=Batch)
    bands: list[Band] = field(default_factory=lambda: [Band() for _ in range(BANDS)])

    def words(self) -> list[int]:
        bands = [word for band in self.bands for word in vars(band).values()]
        return [self.alarms, self.cause, self.hold_off, *self.counts, *vars(self.batch).values(), *bands]

    def block(self, design: Design, sequence: int = 0) -> bytes:
        words = [BLOCK_FORMAT, design.signatures[0], sequence, *self.words()]
        body = struct.pack(f"<{len(words)}I", *words)
        return body + struct.pack("<I", zlib.crc32(body))

    @classmethod
    def from_block(cls, block: bytes, design: Design) -> "Memory":
        if len(block) != BLOCK_BYTES or block[-4:] != struct.pack("<I", zlib.crc32(block[:-4])):
            raise InputError("The baseline is damaged. Learn a new one.")
        version, signature, _, alarms, cause, hold_off, *rest, _ = struct.unpack(
            f"<{len(block) // 4}I", block
        )
        if version != BLOCK_FORMAT or signature not in design.signatures:
            raise InputError("The baseline is from another version, model or sensor. Learn a new one.")
        size = len(fields(Band))
        counts, batch, bands = rest[: len(Alarm)], rest[len(Alarm) : -size * BANDS], rest[-size * BANDS :]
        levels = [Band(*bands[start : start + size]) for start in range(0, len(bands), size)]
        return cls(alarms, cause, hold_off, counts, Batch(*batch), levels)


BLOCK_BYTES = 4 * (len(Memory().words()) + 4)
