"""Choosing a layer's tile and strips by their estimated cycles, flash and RAM."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

from ballpass.codegen.kernels.network.tiled.helium import Helium
from ballpass.codegen.kernels.network.tiled.machine import Machine
from ballpass.codegen.kernels.network.tiled.products import TileShape, tile_loops
from ballpass.codegen.kernels.network.tiled.schedule import operands
from ballpass.codegen.kernels.network.tiled.strips import Geometry, Strips
from ballpass.codegen.kernels.network.tiled.thumb1 import Thumb1
from ballpass.codegen.kernels.network.tiled.thumb2 import Dsp, PairedDsp, Thumb2
from ballpass.codegen.kernels.network.tiled.tile import Tile, Work
from ballpass.codegen.targets import Optimize

_MACHINES: dict[str, type[Machine]] = {"thumb1": Thumb1, "thumb2": Thumb2, "dsp": Dsp, "helium": Helium}
_FINALISTS = 8  # scheduling a tile is slow, so only the likeliest are tried
_WIDEST_STRIP = 256


@dataclass(frozen=True)
class _Prices:
    """In cycles for a byte."""

    flash: float
    ram: float
    unrollings: tuple[int, ...]


_PRICES = {"speed": _Prices(1, 2, (96, 40)), "size": _Prices(100, 50, (16, 1))}


def choose(geometry: Geometry, instruction_set: str, optimize: Optimize) -> tuple[Tile, Strips] | None:
    prices, work, groups = _PRICES[optimize], geometry.work(), geometry.layer.groups
    finalists = []
    for machine in _machines(geometry, instruction_set):
        copied, guesses = not geometry.is_read_in_place(machine), []
        for shape in _shapes(machine, work, prices):
            cycles, instructions = _guess(machine, shape, work)
            options = [
                Strips(geometry, machine, work.output, copied, width)
                for width in _widths(geometry, work, machine, shape)
            ]
            if options and instructions < machine.most_instructions:
                cost = min(strips.cycles(cycles) + prices.ram * strips.scratch_bytes for strips in options)
                guesses.append(
                    (cost + prices.flash * instructions * machine.instruction_bytes, shape, options)
                )
        for _, shape, options in sorted(guesses, key=lambda guess: guess[0])[:_FINALISTS]:
            tile = Tile(machine, shape, work)
            flash = tile.weight_bytes * groups + len(tile.code.lines) * machine.instruction_bytes
            if len(tile.code.lines) <= machine.most_instructions:
                for strips in options:
                    cost = (
                        strips.cycles(tile.cycles) + prices.flash * flash + prices.ram * strips.scratch_bytes
                    )
                    finalists.append((cost, tile, strips))
    return min(finalists, key=lambda finalist: finalist[0])[1:] if finalists else None


def _machines(geometry: Geometry, instruction_set: str) -> Iterator[Machine]:
    weights, kind = geometry.layer.weights, _MACHINES[instruction_set]
    narrow = weights.min() >= -128 and weights.max() <= 127
    yield kind(geometry.source, 1 if narrow else 2)
    if kind is Dsp and narrow:
        yield Dsp(geometry.source, 2)
        if weights.min() > -128:
            yield PairedDsp(geometry.source, 1)


def _shapes(machine: Machine, work: Work, prices: _Prices) -> Iterator[TileShape]:
    for channels, positions in machine.tiles():
        overlapping = positions > 1 and math.lcm(work.stride, machine.lanes) < work.run
        for sliding in (False, True) if overlapping else (False,):
            for unrolling in prices.unrollings if channels <= work.channels else ():
                yield TileShape(channels, positions, sliding, unrolling)


def _guess(machine: Machine, shape: TileShape, work: Work) -> tuple[float, int]:
    """The cycles for a position, and the instructions, if nothing had to be loaded twice."""
    cycles, instructions = 15 + 5 * shape.channels * shape.positions, 0
    for loop in tile_loops(shape, work.run, work.stride, machine.lanes, machine.alignment):
        count = len(loop.products) + len(
            {operand for product in loop.products for operand in operands(product)}
        )
        cycles += loop.passes * (count + 8 * (loop.passes > 1))
        instructions += count
    return cycles * math.ceil(work.channels / shape.channels) / shape.positions, instructions


def _widths(geometry: Geometry, work: Work, machine: Machine, shape: TileShape) -> list[int]:
    """For each number of strips in a row, the narrowest that cover it."""
    unit = math.lcm(shape.positions, geometry.pool[1])
    columns = work.output.shape[1] - work.output.shape[1] % geometry.pool[1]
    # Every tile of a strip must start where a load can.
    widest = min(
        columns, _WIDEST_STRIP if shape.positions * work.stride % machine.alignment == 0 else shape.positions
    )
    return list(
        {math.ceil(columns / width): width for width in range(widest - widest % unit, 0, -unit)}.values()
    )
