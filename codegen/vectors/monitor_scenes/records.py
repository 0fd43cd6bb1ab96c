"""Scenes about what leaves the monitor: its saved block and its status message."""

import struct
import zlib
from dataclasses import replace
from itertools import product
from typing import Any

from ballpass.codegen import older_formats
from ballpass.codegen.monitor.design import BANDS
from ballpass.codegen.monitor.integers import NONE
from ballpass.codegen.monitor.memory import (
    Band,
    Batch,
    Memory,
    block_bytes,
)
from ballpass.codegen.monitor.message import message_layout
from ballpass.codegen.monitor.report import Report, State
from ballpass.codegen.monitor.velocity import SLOW_CENTI_RPM
from ballpass.codegen.vectors.monitor_calls import Fault, Operation
from ballpass.codegen.vectors.monitor_scenes.scene_script import SceneScript


def storage(script: SceneScript) -> None:
    script.init()
    whole = block_bytes(script.design.axes)
    words = whole // 4
    bands = [
        Band(index, word, word + 1, word + 2, word + 3, 1, 3 * index)
        for index, word in enumerate(range(0x01020304, 2**32, 0x10101010)[:BANDS])
    ]
    memory = Memory(0xFF, 2, 3, [4, 5, 6, 7], Batch(8, 9, 10, 11, 12, 13, 14), bands)
    script.call(Operation.LOAD, 0)
    block = memory.block(script.design)
    for word, resealed in ((0, True), (1, True), (5, False), (words - 2, False), (words - 1, False)):
        script.call(Operation.IMPORT, whole, data=_damaged(block, word, resealed))
    for length in (0, whole - 1, whole + 1, whole):
        script.call(Operation.IMPORT, length, data=block + bytes(4))
    script.call(Operation.EXPORT)
    if script.design.axes == 1:
        bands[3].slowest = SLOW_CENTI_RPM
        older = older_formats.as_baseline_1(script.design.signatures[0], memory.words())
        for data in (older, _damaged(older, 5), older.ljust(whole, b"\xff")):
            script.call(Operation.IMPORT, len(data), data=data)
    cuts = [(0, cut) for cut in (whole, whole, whole, 0, 12, whole - 1, whole)]
    for number, (fault, cut) in enumerate([*cuts, *((fault, whole) for fault in Fault)]):
        script.remember(replace(memory, alarms=number, hold_off=number))
        script.call(Operation.SAVE, fault, cut)
        script.call(Operation.FORGET)
        script.call(Operation.LOAD, fault & (Fault.UNREADABLE_0 | Fault.UNREADABLE_1))
    script.call(Operation.LOAD, Fault.UNREADABLE_0 | Fault.UNREADABLE_1)
    for sequences in ((NONE, 0), (0, NONE), (7, 7), (0, 2**31 - 1), (0, 2**31), (NONE, NONE - 1), (3, 9)):
        for slot, sequence in enumerate(sequences):
            block = replace(memory, hold_off=slot).block(script.design, sequence)
            script.call(Operation.SLOT, slot, data=_damaged(block, 9) if sequence == 9 else block)
        script.call(Operation.LOAD, 0)
        script.call(Operation.SAVE, 0, whole)


def messages(script: SceneScript) -> None:
    steps = {member: sent.step for member, sent in message_layout(3).items() if sent.step > 1}
    reports = [Report(0, 0, 0, 0, 0), Report(0, 0, 0x1FE, 5, 256), Report(0, 0, 1, 1, 254, cause=255)]
    for number, (count, below) in enumerate(
        product((0, 0xA5, 0xFD, 0xFE, 0x1FF, 0xA55A, 0xFFFD, 0xFFFE), (0, 1))
    ):
        report = Report(0, 0, 37 * number, number % len(State), number, 15 - number, zone=number % 4)
        report.cause, report.baseline_learned = (NONE, 1) if below else (number + 1, 0)
        report.severity, report.imbalance, report.zone_y = number // 2 % 4, number // 4 % 2, number % 3
        values: dict[str, Any] = {name: count * step + step // 2 - below for name, step in steps.items()}
        reports.append(replace(report, **values))
    for report in reports:
        words = report.words()
        script.call(Operation.MESSAGE, data=struct.pack(f"<{len(words)}I", *words))


def _damaged(block: bytes, word: int, resealed: bool = False) -> bytes:
    """One bit is wrong. A block that is resealed has the right checksum all the same."""
    changed = bytearray(block)
    changed[4 * word] ^= 1
    if resealed:
        changed[-4:] = struct.pack("<I", zlib.crc32(changed[:-4]))
    return bytes(changed)
