"""Tiles for Helium: one VMLADAVA for eight products."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np

from ballpass.codegen.kernels.network.tiled.machine import Code, Cursor
from ballpass.codegen.kernels.network.tiled.products import Product, TileShape
from ballpass.codegen.kernels.network.tiled.thumb2 import Thumb2


class Helium(Thumb2):
    lanes = 8
    registers = ("r0", "r2", "r4", "r6", "r8", "r10", "r12", "lr")  # VMLADAVA adds to even registers alone
    most_sums = 8
    batch_cycles = 0
    inputs = "r3"
    temporaries = ("r5", "r7")

    def operand_registers(self, shape: TileShape) -> Sequence[str]:
        return [f"q{number}" for number in range(8)]

    def as_function(self, lines: list[str]) -> list[str]:
        if re.search("q[4-7]", " ".join(lines)):
            lines = ["vpush {d8-d15}", *lines, "vpop {d8-d15}"]
        return super().as_function([f"mov {self.inputs}, r0", *lines])

    def load(self, code: Code, register: str, cursor: Cursor, offset: int, kind: np.dtype[Any]) -> None:
        mnemonic = {"int8": "vldrb.s16", "uint8": "vldrb.u16", "int16": "vldrh.u16"}[kind.name]
        reach, distance = 127 * kind.itemsize, offset - cursor.at
        if reach // 2 < abs(distance) <= reach:  # moving with the load is free, and keeps the next in reach
            code.emit(f"{mnemonic} {register}, [{cursor.register}, #{distance}]!")
            cursor.at = offset
        else:
            if abs(distance) > reach:
                cursor.move(code, offset)
            code.emit(f"{mnemonic} {register}, [{cursor.register}, #{offset - cursor.at}]")

    def multiply(self, code: Code, shape: TileShape, product: Product, value: str, weight: str) -> None:
        code.emit(f"vmladava.s16 {self.sum_of(shape, product.channel, product.position)}, {value}, {weight}")
