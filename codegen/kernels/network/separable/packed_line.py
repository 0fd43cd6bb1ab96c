"""A convolution along one line with four products in each multiply, for any Thumb-2 core.

Two neighbouring samples are packed 21 bits apart, and so are two taps, in reverse. Their 64-bit product is
then a product of polynomials. Summed over taps and channels, accumulator n has three fields:

    bits  1 to 21   the odd taps' part of output 2n - 1
    bits 22 to 42   all of output 2n
    bits 43 to 63   the even taps' part of output 2n + 1

The weights are doubled so that the first field, shifted left by 10, lines up with the last one in the
high word. A field is read with 11 bits below it, where its neighbour leaves less than half a count. The
bias carries that half, so the final shift is exact.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ballpass.codegen.kernels.network.separable.block import Filter
from ballpass.codegen.kernels.network.separable.schedule import Operand, Products, load_runs
from ballpass.codegen.operators.base import Integers

SPACING = 21
_FRACTION_BITS = 32 - SPACING
_FIELD_LIMIT = 2 ** (SPACING - 1) - 2**_FRACTION_BITS  # so that the lowest bit of a bias never counts
_LARGEST_WRITEBACK = 255
_TABLE = "r7"
# Accumulators are taken from the front, which leaves to the loads the registers with short encodings.
_REGISTERS = ("r8", "r9", "r10", "r11", "r12", "lr", "r6", "r5", "r4", "r3", "r2", "r1", "r0")
_LARGEST_GROUP = 4
_STORING_REGISTERS = 4
_GROUP_OVERHEAD = 5  # cycles
_MOST_PRODUCTS = 600  # for each output channel; the code is unrolled, at about 6 bytes each


@dataclass(frozen=True)
class _Group:
    """Accumulators that are in registers together. The edge one, past the last, needs only its low word."""

    first: int
    end: int
    edge: bool
    registers: tuple[str, ...]

    @property
    def free(self) -> tuple[str, ...]:
        return self.registers[2 * (self.end - self.first) + self.edge :]

    def low(self, accumulator: int) -> str:
        return self.registers[2 * (accumulator - self.first)]

    def high(self, accumulator: int) -> str:
        return self.registers[2 * (accumulator - self.first) + 1]

    def unused(self, held: Sequence[str]) -> list[str]:
        return [name for name in reversed(self.free) if name not in held]


@dataclass(frozen=True)
class PackedLine:
    conv: Filter
    pooled: bool  # pairs of outputs give their maximum
    output_stride: int  # bytes between a channel's outputs
    slots: Sequence[int]  # where each pair of samples is in the line buffer, in units of `depth` words
    registers: tuple[str, ...] = _REGISTERS

    @cached_property
    def without_r9(self) -> "PackedLine":
        """For builds that reserve it. The table is the same."""
        return replace(self, registers=tuple(name for name in _REGISTERS if name != "r9"))

    @property
    def _outputs(self) -> int:
        length = self.conv.output.shape[self.conv.axis]
        return length // 2 * 2 if self.pooled else length

    @property
    def _leading_zero(self) -> int:
        """A zero tap in front makes odd padding even, so that the pairs of samples stay whole."""
        return self.conv.before % 2

    @property
    def _words(self) -> int:
        return (self._leading_zero + self.conv.taps + 1) // 2

    @property
    def buffer_words(self) -> int:
        return len(self.slots) * self.conv.depth

    @property
    def fits(self) -> bool:
        layer = self.conv.layer
        lowest, highest = layer.sum_range(self.conv.source)
        # Pooling takes the difference of two outputs, which spans the whole range.
        widest = np.maximum(highest - lowest, np.maximum(-lowest, highest) + np.abs(self._bias)).max()
        exact = widest < _FIELD_LIMIT and layer.shifts.max() + _FRACTION_BITS < 32
        small = (self._outputs + 1) // 2 * self._words * self.conv.depth <= _MOST_PRODUCTS
        reachable = self._outputs * self.output_stride < 4096 and self.buffer_words <= 240
        return bool(exact and small and reachable and self._groups and self.without_r9._groups)

    @property
    def _bias(self) -> Integers:
        """A bias so low that the channel never fires may as well be the least such."""
        _, highest = self.conv.layer.sum_range(self.conv.source)
        return np.maximum(self.conv.layer.bias, -highest)

    @cached_property
    def _shift_range(self) -> int | None:
        """Saturating includes a shift, but only a constant one.

        Pooling can drop this many fraction bits for free. Adding the bias then multiplies each channel up
        to the smallest shift's scale, at no cost either. None where that would not be exact.
        """
        layer = self.conv.layer
        shift_range = int(layer.shifts.max()) - int(layer.shifts.min())
        lowest, highest = layer.sum_range(self.conv.source)
        slack = _FIELD_LIMIT - np.maximum(-lowest, highest).max()
        return (
            shift_range
            if shift_range == 0 or (self.pooled and slack >= 1 << shift_range + _FRACTION_BITS - 1)
            else None
        )

    @cached_property
    def table(self) -> Integers:
        """A row for each output channel: its bias, its packed weights, and its shift or multiplier.

        The last row's bias is odd, which ends the loop.
        """
        conv, shifts = self.conv, self.conv.layer.shifts.astype(np.int64)
        trailing = 2 * self._words - self._leading_zero - conv.taps
        taps = np.pad(conv.weights, ((0, 0), (self._leading_zero, trailing), (0, 0)))
        packed = 2 * (taps[:, 1::2] + (taps[:, 0::2] << SPACING))
        bias, scaling = (2 * self._bias + 1) << _FRACTION_BITS - 1, shifts + _FRACTION_BITS
        if self._shift_range:
            scaling = 1 << shifts.max() - shifts
            bias = (bias >> self._shift_range) * scaling
        bias[-1] += 1
        return np.column_stack([bias, packed.reshape(conv.channels, -1), scaling]).astype(np.int32)

    def _products(self, group: _Group) -> Products:
        """Samples are numbered from the group's first. Those in the padding are left out."""
        count, odd_taps = group.end - group.first, (self._leading_zero + self.conv.taps) // 2
        return frozenset(
            (position + word, word)
            for position in range(count + group.edge)
            for word in range(self._words if position < count else odd_taps)
            if 0 <= self._pair(group, position + word) < len(self.slots)
        )

    def _pair(self, group: _Group, sample: int) -> int:
        return group.first + sample - (self.conv.before + self._leading_zero) // 2

    def _runs(self, group: _Group) -> tuple[tuple[Operand, ...], ...]:
        return load_runs(self._products(group), self.conv.depth, len(group.free))

    @cached_property
    def _groups(self) -> tuple[_Group, ...]:
        """The cheapest division of the accumulators, from the last to the first."""
        count = (self._outputs + 1) // 2
        best: dict[int, tuple[int, tuple[_Group, ...]]] = {count: (0, ())}
        for end in range(count, 0, -1):
            for first in range(max(0, end - _LARGEST_GROUP), end):
                group = _Group(first, end, 2 * end == self._outputs, self.registers)
                if end in best and len(group.free) >= _STORING_REGISTERS and (runs := self._runs(group)):
                    cost = best[end][0] + sum(len(run) + 1 for run in runs) + _GROUP_OVERHEAD
                    if first not in best or cost < best[first][0]:
                        best[first] = (cost, (*best[end][1], group))
        return best.get(0, (0, ()))[1]

    def assembly(self) -> Iterator[str]:
        """A function of (input, output, table, fill), where fill(input, buffer) packs the line.

        The buffer is on the stack, so that the stack pointer saves a register.
        """
        row_bytes, output = 4 * self.table.shape[1], f"[sp, #{4 * self.buffer_words}]"
        frame = (self.buffer_words + 1 | 1) * 4  # with nine saved registers, a multiple of 8
        saved = "r4-r11" if "r9" in self.registers else "r3-r8, r10, r11"
        yield from (f"push {{{saved}, lr}}", f"sub sp, #{frame}", f"mov {_TABLE}, r2", f"str r1, {output}")
        yield from ("mov r1, sp", "blx r3", "1:")
        scaling = {} if self._shift_range == 0 else {"scaling": f"[{_TABLE}, #{row_bytes - 4}]"}
        places = {"output": output, **scaling, "bias": f"[{_TABLE}]"}
        load_advances = row_bytes <= _LARGEST_WRITEBACK
        for previous, group in zip((None, *self._groups), self._groups, strict=False):
            if group.first == 0 and load_advances:
                places["bias"] += f", #{row_bytes}"
            code, loaded = self._accumulate(group, previous, places)
            yield from code
            yield from self._store(group, loaded, carried=previous is not None)
        if not load_advances:
            yield f"addw {_TABLE}, {_TABLE}, #{row_bytes}"
        yield from (f"str {loaded['output']}, {output}", f"lsls {loaded['bias']}, #31", "beq 1b")
        yield from (f"add sp, #{frame}", f"pop {{{saved}, pc}}")

    def _accumulate(
        self, group: _Group, previous: _Group | None, places: dict[str, str]
    ) -> tuple[list[str], dict[str, str]]:
        """The group's sums. It also loads `places`, in its last run if there is room, and says where to."""
        code, started, depth = [], set(), self.conv.depth
        if previous:
            code.append(
                f"lsl {group.high(group.end - 1)}, {previous.low(previous.first)}, #{_FRACTION_BITS - 1}"
            )
            code.append(f"mov {group.low(group.end - 1)}, #0")
            started.add(group.end - 1)
        pending = [
            (Operand(False, channel, sample), Operand(True, channel, word))
            for channel in range(depth)
            for sample, word in sorted(self._products(group))
        ]
        held: dict[Operand, str] = {}
        for run in self._runs(group):
            for operand, register in zip(run, group.unused([*held.values()]), strict=False):
                held[operand] = register
                row = operand.number if operand.is_weight else self.slots[self._pair(group, operand.number)]
                base, start = (_TABLE, 1) if operand.is_weight else ("sp", 0)
                code.append(f"ldr {register}, [{base}, #{4 * (start + row * depth + operand.channel)}]")
            end_of_run, spare = len(code), group.unused([*held.values()])
            for sample, word in [pair for pair in pending if held.keys() >= set(pair)]:
                pending.remove((sample, word))
                target = group.first + sample.number - word.number
                code.append(_multiply(group, target, f"{held[sample]}, {held[word]}", target in started))
                started.add(target)
            held = {
                operand: name for operand, name in held.items() if any(operand in pair for pair in pending)
            }
        if group.edge and group.end not in started:
            code.append(f"mov {group.low(group.end)}, #0")
        if len(spare) < len(places):
            end_of_run, spare = len(code), group.unused([])
        loaded = dict(zip(places, spare, strict=False))
        code[end_of_run:end_of_run] = [f"ldr {loaded[key]}, {place}" for key, place in places.items()]
        return code, loaded

    def _store(self, group: _Group, loaded: dict[str, str], carried: bool) -> Iterator[str]:
        even, bias, shift_range = group.unused([*loaded.values()])[0], loaded["bias"], self._shift_range

        def saturate(value: str, position: int) -> Iterator[str]:
            if shift_range is None:
                yield from (f"asr {value}, {value}, {loaded['scaling']}", f"usat {value}, #8, {value}")
            else:
                yield f"usat {value}, #8, {value}, asr #{self.conv.layer.shifts.min() + _FRACTION_BITS}"
            if position == 0:  # the first store of the last group moves on to the next channel
                yield f"strb {value}, [{loaded['output']}], #1"
            else:
                offset = position * self.output_stride - (group.first == 0)
                yield f"strb {value}, [{loaded['output']}, #{offset}]"

        for index in range(group.first, group.end):
            low, odd = group.low(index), group.high(index)
            has_odd = 2 * index + 1 < self._outputs
            # The next field lands above bit 10, so the even output can still be read from this word.
            if has_odd and not (carried and index == group.end - 1):
                yield f"add {odd}, {odd}, {group.low(index + 1)}, lsl #{_FRACTION_BITS - 1}"
            if self.pooled:  # max(even, odd) is odd + max(even - odd, 0)
                drop = f", asr #{shift_range}" if shift_range else ""
                yield f"rsb {even}, {odd}, {odd}, lsl #{SPACING}"
                yield f"add {even}, {even}, {low}, lsr #{_FRACTION_BITS}"
                yield from (f"usat {even}, #31, {even}{drop}", f"add {even}, {even}, {odd}{drop}")
                yield (
                    f"mla {even}, {even}, {loaded['scaling']}, {bias}"
                    if shift_range
                    else f"add {even}, {bias}"
                )
                yield from saturate(even, index)
                continue
            yield f"add {even}, {bias}, {odd}, lsl #{SPACING}"
            yield f"add {even}, {even}, {low}, lsr #{_FRACTION_BITS}"
            yield from saturate(even, 2 * index)
            if has_odd:
                yield f"add {odd}, {bias}"
                yield from saturate(odd, 2 * index + 1)


def _multiply(group: _Group, target: int, factors: str, accumulates: bool) -> str:
    low = group.low(target)
    if target == group.end:
        return f"mla {low}, {factors}, {low}" if accumulates else f"mul {low}, {factors}"
    return f"{'smlal' if accumulates else 'smull'} {low}, {group.high(target)}, {factors}"
