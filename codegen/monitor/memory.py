"""What a monitor remembers: its machine, its baselines and its alarms, saved as one checksummed block."""

import struct
import zlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, fields
from itertools import islice

import numpy as np

from ballpass.codegen import older_formats
from ballpass.codegen.errors import InputError
from ballpass.codegen.monitor.design import BANDS, Design
from ballpass.codegen.monitor.integers import NONE
from ballpass.codegen.monitor.report import Alarm, Severity
from ballpass.codegen.monitor.velocity import PEAKS, SLOW_CENTI_RPM
from ballpass.codegen.operators import machine as contract
from ballpass.codegen.operators.machine import BEARING_FIELDS, MAX_BEARINGS, Bearing, Machine, Word

BLOCK_FORMAT = int.from_bytes(b"bpm\x03", "little")  # the last byte is the version
DEPTHS = contract.SOURCES * contract.BANDS
DEPTH_WORDS = -(-DEPTHS // 4)
MACHINE_WORDS = Word.BASELINE - 1  # the words of `<name>_machine` before its baseline
MOST_STEPS = 255  # of a level in a byte. As a treble, it marks levels that no neighbour could give
_HEADER_WORDS = 4
_SMALL = struct.Struct(f"<2H2B{PEAKS}s")


@dataclass
class Band:
    batches: int = 0
    rms: int = 0
    velocity: int = 0
    slowest: int = 0  # the speeds at which it was learned
    fastest: int = 0
    faulty: int = 0  # 1 if some of its windows showed a fault
    treble: int = 0  # the least of its windows, in steps; 0 if not known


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
    faulty: int = 0  # these two as in a band
    treble: int = 0


def _packed(part: Band | Batch) -> list[int]:
    """The last two share the first word, whose upper bytes version 1 left empty."""
    first, *rest, faulty, treble = vars(part).values()
    return [*struct.unpack("<I", struct.pack("<H2B", first, faulty, treble)), *rest]


def _unpacked(kind: type[Band | Batch], words: Iterator[int]) -> list[int]:
    shared, *rest = islice(words, len(fields(kind)) - 2)
    first, *last = struct.unpack("<H2B", struct.pack("<I", shared))
    return [first, *rest, *last]


@dataclass(frozen=True)
class Lines:
    """How large the detector's lines are."""

    impact: int = 0  # in millionths of a g
    depths: bytes = bytes(4 * DEPTH_WORDS)

    def words(self) -> list[int]:
        return [self.impact, *struct.unpack(f"<{DEPTH_WORDS}I", self.depths)]


@dataclass
class LineBaseline:
    bands: int = 0  # a bit for each band of speed in which it was learned
    rounds: int = 0  # of learning
    centi_rpm: int = 0  # the latest speed that was known
    round_centi_rpm: int = 0
    windows: int = 0  # of this round
    learned: Lines = Lines()
    batch: Lines = Lines()  # the largest in this batch
    recurring: Lines = Lines()  # the least of those, over this round's batches

    def words(self) -> list[int]:
        bands, rounds, *speeds, windows, learned, batch, recurring = vars(self).values()
        return [bands, *speeds, rounds | windows << 16, *learned.words(), *batch.words(), *recurring.words()]


@dataclass
class Memory:
    """The saved state of one axis."""

    alarms: int = 0
    cause: int = NONE
    hold_off: int = 0  # healthy windows to wait for, before learning again
    counts: list[int] = field(default_factory=lambda: [0] * len(Alarm))
    batch: Batch = field(default_factory=Batch)
    bands: list[Band] = field(default_factory=lambda: [Band() for _ in range(BANDS)])
    severity: int = 0
    bearing: int = NONE
    growth_counts: list[int] = field(default_factory=lambda: [0, 0])  # towards a warning, and danger
    learning_saves: int = 0
    waits: list[int] = field(default_factory=lambda: [0, 0])  # of the batch and the round, for their speed
    lines: LineBaseline = field(default_factory=LineBaseline)
    starts: int = 0  # counts towards taking a baseline for the standstill
    standstill: int = 0  # the treble of one that was so taken, in steps
    quietest: int = 0  # the least treble of all plain noise so far, in steps
    running_from: int = 0  # half the RMS at which the machine ran faintly, in steps; 0 if it did not
    peaks: bytes = bytes(PEAKS)  # the highest of all that may be the standstill, in steps

    def words(self) -> list[int]:
        """Small counts share words, so that three axes' block fits a 2 kB page."""
        levels = _packed(self.batch) + [word for band in self.bands for word in _packed(band)]
        held, waits = self.hold_off | self.starts << 16, self.waits[0] | self.waits[1] << 16
        saves = self.learning_saves | self.standstill << 16 | self.quietest << 24
        small = _SMALL.pack(*self.growth_counts, self.severity, self.running_from, self.peaks)
        later = [self.bearing, *np.frombuffer(small, "<u4").tolist(), saves, waits]
        return [self.alarms, self.cause, held, *self.counts, *levels, *later, *self.lines.words()]

    @classmethod
    def from_words(cls, words: Iterator[int]) -> "Memory":
        def take(count: int) -> list[int]:
            return list(islice(words, count))

        def lines() -> Lines:
            return Lines(next(words), struct.pack(f"<{DEPTH_WORDS}I", *take(DEPTH_WORDS)))

        memory = cls()
        (memory.alarms, memory.cause, held), memory.counts = take(3), take(len(Alarm))
        memory.batch = Batch(*_unpacked(Batch, words))
        memory.bands = [Band(*_unpacked(Band, words)) for _ in range(BANDS)]
        memory.bearing, *small, saves, waited = take(3 + _SMALL.size // 4)
        *memory.growth_counts, memory.severity, memory.running_from, memory.peaks = _SMALL.unpack(
            np.array(small, "<u4").tobytes()
        )
        shared = struct.unpack("<3H2B2H", struct.pack("<3I", held, saves, waited))
        memory.hold_off, memory.starts, memory.learning_saves, memory.standstill = shared[:4]
        memory.quietest, *memory.waits = shared[4:]
        covered, speed, round_speed, progress = take(4)
        windows, rounds = divmod(progress, 1 << 16)
        memory.lines = LineBaseline(covered, rounds, speed, round_speed, windows, lines(), lines(), lines())
        return memory

    def block(self, design: Design, sequence: int = 0) -> bytes:
        """A saved block that has this memory on every axis."""
        return Saved([self] * design.axes).block(design, sequence)


@dataclass
class Saved:
    memories: Sequence[Memory]  # one for each axis
    machine: Machine | None = None  # if one was set in the field

    def block(self, design: Design, sequence: int = 0) -> bytes:
        words = [BLOCK_FORMAT, design.signatures[0], sequence, design.lines_signature]
        words += machine_words(self.machine) if self.machine else [0] * MACHINE_WORDS
        words += [word for memory in self.memories for word in memory.words()]
        body = struct.pack(f"<{len(words)}I", *words)
        return body + struct.pack("<I", zlib.crc32(body))

    @classmethod
    def from_block(cls, block: bytes, design: Design) -> "Saved":
        if design.axes == 1 and (older := older_formats.baseline_1(block, block_bytes(1))):
            later = Memory().words()[older_formats.BASELINE_1_MEMORY_WORDS :]
            memory = Memory.from_words(iter((*_checked(older, design)[3:], *later)))
            memory.severity = Severity.WATCH.value if memory.alarms & Alarm.BEARING else 0
            for band in memory.bands:  # their velocity was measured from 10 Hz
                band.velocity = NONE if band.batches and band.slowest <= SLOW_CENTI_RPM else band.velocity
            return cls([memory])
        words = _checked(block if len(block) == block_bytes(design.axes) else b"", design)
        if words[0] != BLOCK_FORMAT:
            raise InputError("The baseline was saved by another version of ballpass. Learn a new one.")
        rest = iter(words[_HEADER_WORDS + MACHINE_WORDS :])
        memories = [Memory.from_words(rest) for _ in range(design.axes)]
        if words[3] != design.lines_signature:
            for memory in memories:
                memory.lines = LineBaseline()
        return cls(memories, machine_from(words[_HEADER_WORDS:][:MACHINE_WORDS]))


def machine_words(machine: Machine) -> list[int]:
    return np.delete(machine.words()[: Word.BASELINE], Word.CENTI_RPM_AT_START).tolist()


def machine_from(words: Sequence[int]) -> Machine | None:
    """None for all zeros, and for too many bearings."""
    slowest, fastest, count, *rest = words
    if not any(words) or count > MAX_BEARINGS:
        return None
    size = len(BEARING_FIELDS)
    bearings = tuple(Bearing(*rest[size * index :][:size]) for index in range(count))
    mains_hz, *known = rest[size * MAX_BEARINGS :]
    return Machine(slowest, fastest, bearings, mains_hz, tuple(np.trim_zeros(known, "b")))


def _checked(block: bytes, design: Design) -> tuple[int, ...]:
    if block[-4:] != struct.pack("<I", zlib.crc32(block[:-4])):
        raise InputError("The baseline is damaged. Learn a new one.")
    words = struct.unpack(f"<{len(block) // 4 - 1}I", block[:-4])
    if words[1] not in design.signatures:
        raise InputError("The baseline is from another model or sensor. Learn a new one.")
    return words


def block_bytes(axes: int) -> int:
    return 4 * (_HEADER_WORDS + MACHINE_WORDS + axes * len(Memory().words()) + 1)
