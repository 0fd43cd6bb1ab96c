"""The assembly function that computes one strip of one group, and the weights in the order that it reads.

Its arguments are the strip's first window, the weights and the first result. For each tile of channels the
weights are: a word of bias for each channel, the weights proper, a byte of shift for each channel, and a
byte that says how far the next tile's results lie from this one's, or 0 after the last.
"""

import math
from dataclasses import dataclass, replace

import numpy as np

from ballpass.codegen.kernels.network.tiled.machine import Code, Cursor, Machine, Sources
from ballpass.codegen.kernels.network.tiled.products import Loop, TileShape, tile_loops
from ballpass.codegen.operators.base import Integers, Tensor

_RESULTS, _WEIGHTS, _TILES_LEFT, _LOOP_END = (f"[sp, #{4 * slot}]" for slot in range(4))
_POSITIONS, _CHANNELS, _TAPS = 1, 2, 3  # labels
_BRANCH_CYCLES = 2


@dataclass(frozen=True)
class Work:
    """The matrix product that a layer is, for one group."""

    run: int  # the values in a window
    stride: int  # between windows
    channels: int
    pitch: int  # between the results of neighbouring positions
    output: Tensor


class Tile:
    def __init__(self, machine: Machine, shape: TileShape, work: Work) -> None:
        self.machine, self.shape, self.work = machine, shape, work
        # A last tile that would not be full overlaps the one before it.
        self.firsts = [
            min(first, work.channels - shape.channels) for first in range(0, work.channels, shape.channels)
        ]
        self.code = Code()
        self._slots: list[tuple[Integers, Loop]] = []
        self._inputs, self._weights = Cursor(machine, machine.inputs), Cursor(machine, machine.weights)
        self._bytes = 4 * shape.channels  # of one tile's weights, so far
        machine.start(self.code, shape)
        for loop in tile_loops(shape, work.run, work.stride, machine.lanes, machine.alignment):
            self._multiply(loop)
        self._finish()

    @property
    def cycles(self) -> float:
        """For all the channels of one position."""
        return (self.code.cycles * len(self.firsts) + 12) / self.shape.positions

    @property
    def weight_bytes(self) -> int:
        return self._bytes * len(self.firsts)

    def without_r9(self) -> "Tile":
        return Tile(replace(self.machine, with_r9=False), self.shape, self.work)

    def _multiply(self, loop: Loop) -> None:
        machine, inputs, weights = self.machine, self._inputs, self._weights
        body, entry = Code(), (inputs.at, weights.at)
        sources = Sources(inputs, self.work.stride, weights, self._bytes)
        slots = machine.block(body, self.shape, loop.products, sources)
        size, step = len(slots) * machine.weight_bytes, loop.step * machine.input_type.itemsize
        if loop.passes > 1:
            spare = machine.temporaries[0]
            self.code.emit(f"mov {spare}, {weights.register}", *machine.add(spare, size * loop.passes))
            self.code.emit(f"str {spare}, {_LOOP_END}", f"{_TAPS}:")
            inputs.move(body, entry[0] + step)
            weights.move(body, entry[1] + size)
            body.emit(f"ldr {spare}, {_LOOP_END}", f"cmp {weights.register}, {spare}", extra_cycles=1)
            body.emit(*machine.branch_back(_TAPS, len(body.lines)), extra_cycles=_BRANCH_CYCLES)
            inputs.at, weights.at = entry[0] + step * loop.passes, entry[1] + size * loop.passes
        self.code.lines += body.lines
        self.code.cycles += body.cycles * loop.passes
        self._bytes += size * loop.passes
        self._slots.append((np.array(slots), loop))

    def _finish(self) -> None:
        machine, code, count = self.machine, self.code, self.shape.channels
        results, advance = Cursor(machine, machine.temporaries[0]), machine.temporaries[1]
        self._weights.move(code, self._bytes)
        self._inputs.move(code, 0)
        self._bytes += 4 * math.ceil((count + 1) / 4)
        finishing = Code([f"ldr {results.register}, {_RESULTS}"], 2)
        machine.finish(finishing, self.shape, self.work.output, self.work.pitch, results)
        code.emit(*finishing.lines, extra_cycles=finishing.cycles - len(finishing.lines))
        if len(self.firsts) > 1:
            results.move(code, 0)
            code.emit(f"ldrb {advance}, [{machine.weights}, #{count}]", extra_cycles=1)
            code.emit(f"add {results.register}, {advance}", f"str {results.register}, {_RESULTS}")
            self._weights.move(code, self._bytes)
            code.emit(f"cmp {advance}, #0")
            code.emit(*machine.branch_back(_CHANNELS, len(code.lines)), extra_cycles=_BRANCH_CYCLES)

    def assembly(self, positions: int) -> list[str]:
        machine, work, spare = self.machine, self.work, self.machine.temporaries[0]
        lines = [f"{_CHANNELS}:", *self.code.lines]
        if positions > self.shape.positions:
            onwards = (self.shape.positions * work.pitch - self.firsts[-1]) * work.output.dtype.itemsize
            lines += machine.add(
                machine.inputs, self.shape.positions * work.stride * machine.input_type.itemsize
            )
            lines += [f"ldr {machine.weights}, {_WEIGHTS}", f"ldr {spare}, {_RESULTS}"]
            lines += [*machine.add(spare, onwards), f"str {spare}, {_RESULTS}"]
            lines += [f"ldr {spare}, {_TILES_LEFT}", f"subs {spare}, #1"]
            lines = [
                f"str {machine.weights}, {_WEIGHTS}",
                *machine.constant(spare, positions // self.shape.positions),
                f"{_POSITIONS}:",
                f"str {spare}, {_TILES_LEFT}",
                *lines,
                *machine.branch_back(_POSITIONS, len(lines)),
            ]
        return machine.as_function(["sub sp, #16", f"str r2, {_RESULTS}", *lines, "add sp, #16"])

    def words(self, rows: Integers, bias: Integers, shifts: Integers) -> Integers:
        """One group's weights. `rows` has each channel's in the order of a window's values."""
        channels = np.concatenate([np.tile(slots[:, 0], loop.passes) for slots, loop in self._slots])
        taps = np.concatenate(
            [
                np.add.outer(np.arange(loop.passes) * loop.step, slots[:, 1]).ravel()
                for slots, loop in self._slots
            ]
        )
        inside, parts = (taps >= 0) & (taps < self.work.run), []
        for first, following in zip(self.firsts, [*self.firsts[1:], self.firsts[-1]], strict=True):
            own = slice(first, first + self.shape.channels)
            weights = np.where(inside, rows[first + channels, taps * inside], 0)
            last = bytes([*shifts[own].tolist(), (following - first) * self.work.output.dtype.itemsize])
            parts += [bias[own].astype("<i4").tobytes(), self.machine.encode(weights).tobytes(), last]
            parts.append(bytes(-len(last) % 4))
        return np.frombuffer(b"".join(parts), "<u4").astype(np.uint32)
