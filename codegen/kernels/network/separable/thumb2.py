"""Separable convolutions on the Cortex-M3, M4, M7 and M33: the ways to fill a packed line.

A fill is a function of (input, buffer). Those in assembly keep only r7, which is all that PackedLine needs.
"""

from collections.abc import Iterator

from ballpass.codegen.kernels.base import Kernel, Rank, Site, kernel
from ballpass.codegen.kernels.network.separable.block import ACROSS, DOWN, Block, Filter, Lines, pool_after
from ballpass.codegen.kernels.network.separable.packed_line import SPACING, PackedLine
from ballpass.codegen.kernels.network.tiled.thumb2 import Thumb2
from ballpass.codegen.operators.network.affine import Conv
from ballpass.codegen.rendering import c_sum

_MOST_FIRST_WEIGHTS = 160  # they become instructions
_LARGEST_OFFSET = 4095
_FILL_REGISTERS = ("r8", "r9", "r10", "r11", "r12", "lr", *(f"r{number}" for number in range(7, -1, -1)))


def _suits(site: Site) -> bool:
    return site.instruction_set in ("thumb2", "dsp") and site.optimize == "speed"


@kernel(Conv, Rank.SPECIALISED)
def packed_lines(site: Site, layer: Conv) -> Kernel | None:
    """One convolution over several channels, by rows or by columns."""
    conv = Filter.at(site, ACROSS) or Filter.at(site, DOWN)
    if not (conv and _suits(site) and conv.taps >= 3 and conv.depth >= 2):
        return None
    pool = pool_after(site) if conv.axis == ACROSS else None
    output = (pool or site).output
    (_, columns, depth), channels = conv.source.shape, conv.channels
    if conv.axis == ACROSS:
        lines, input_stride, output_stride = Lines.rows(conv.source, output, bool(pool)), depth, channels
    else:
        lines = Lines(columns, depth, channels, pooled=False)
        input_stride, output_stride = columns * depth, columns * channels
    line = PackedLine(conv, lines.pooled, output_stride, range((conv.source.shape[conv.axis] + 1) // 2))
    if 2 * input_stride > _LARGEST_OFFSET or not line.fits:
        return None
    return Kernel(
        "kernels/network/separable/packed_lines.c.j2",
        {"lines": lines, "line": line, "pack": list(_pack(conv, input_stride)), "spacing": SPACING},
        {"weights": line.table},
        stages=2 if pool else 1,
        room=lines.written_bytes,
    )


def _pack(conv: Filter, stride: int) -> Iterator[str]:
    pairs, odd_one = divmod(conv.source.shape[conv.axis], 2)
    load = "ldrsb" if conv.signed else "ldrb"
    registers = (("r3", "r4"), ("r5", "r6"), ("r8", "r12"), ("r10", "r11"))
    if pairs:
        yield from (f"movw r2, #{pairs}", "1:")
        for first in range(0, conv.depth, len(registers)):
            run = list(zip(range(first, conv.depth), registers, strict=False))
            for channel, (even, odd) in run:
                yield from (f"{load} {even}, [r0, #{channel}]", f"{load} {odd}, [r0, #{stride + channel}]")
            for _, (even, odd) in run:
                yield from (f"add {even}, {even}, {odd}, lsl #{SPACING}", f"str {even}, [r1], #4")
        yield from (f"addw r0, r0, #{2 * stride}", "subs r2, #1", "bne 1b")
    for channel in range(conv.depth * odd_one):
        yield from (f"{load} r3, [r0, #{channel}]", "str r3, [r1], #4")
    yield "bx lr"


@kernel(Conv, Rank.FUSED)
def packed_block(site: Site, layer: Conv) -> Kernel | None:
    """A block on one channel, whose first convolution writes the packed line directly."""
    block = Block.at(site)
    if not (block and _suits(site) and block.down.depth == 1 and block.width % 2 == 0):
        return None
    pairs = block.width // 2
    padded_rows = block.down.before + block.down.source.shape[0] + block.down.after
    dual = site.instruction_set == "dsp" and block.down.taps <= 9 and pairs % 2 == padded_rows % 2 == 0
    # Interleaving two rows in place leaves the even pairs of columns in one, and the odd in the other.
    slots = [pair // 2 + pair % 2 * (pairs // 2) if dual else pair for pair in range(pairs)]
    line = PackedLine(block.across, True, block.across.channels, slots)
    if layer.weights.size > _MOST_FIRST_WEIGHTS or not line.fits:
        return None
    fills = [
        [list(_DualFill(block, parity, with_r9).assembly()) for with_r9 in (True, False)]
        for parity in ((0, 1) if dual else ())
    ]
    context = {"line": line, "spacing": SPACING, "fills": fills, "padded_rows": padded_rows}
    return block.kernel("kernels/network/separable/packed_block.c.j2", context, {"weights": line.table})


class _DualFill:
    """The first convolution for an even or an odd row, on an image whose words hold two columns of two rows.

    Two columns stay in registers while every channel's weights pass by, two taps to an SMLAD. No register
    is left to point at the weights, so they are literals. Without r9 no two can be loaded in a run, and
    immediates are as quick.
    """

    def __init__(self, block: Block, parity: int, with_r9: bool) -> None:
        self.down, self.parity, self.row_pair_bytes = block.down, parity, 2 * block.width
        taps = self.down.taps
        self.taps_of_word = [
            [row - parity for row in (2 * word, 2 * word + 1) if 0 <= row - parity < taps]
            for word in range((parity + taps + 1) // 2)
        ]
        registers = [name for name in _FILL_REGISTERS if with_r9 or name != "r9"]
        self.with_r9, self.columns = with_r9, registers[:taps]
        self.buffer, self.left, self.right, *self.spare = registers[taps:]
        self.literals: list[int] = []

    def assembly(self) -> Iterator[str]:
        left, right = self.left, self.right
        yield from (f"addw r2, r0, #{self.row_pair_bytes}", "push {r0, r2, r7, lr}", f"mov {self.buffer}, r1")
        yield from ("1:", f"ldr {left}, [sp]", *self._load(0), *self._unpack(), *self._channels())
        yield from (f"ldr {left}, [sp]", f"ldr {right}, [sp, #4]", *self._load(4))
        # Nothing before the branch changes the flags.
        yield from (f"adds {left}, #8", f"str {left}, [sp]", f"cmp {left}, {right}")
        yield from (*self._unpack(), *self._channels(), "bne 1b", "pop {r0, r2, r7, pc}")
        if self.literals:
            yield from (".balign 4", "2:", *(f".word {value & 0xFFFFFFFF:#010x}" for value in self.literals))

    def _load(self, offset: int) -> Iterator[str]:
        for word, taps in enumerate(self.taps_of_word):
            place = offset + word * self.row_pair_bytes + (2 * self.parity if word == 0 else 0)
            yield f"{'ldr' if len(taps) == 2 else 'ldrh'} {self.columns[taps[0]]}, [{self.left}, #{place}]"

    def _unpack(self) -> Iterator[str]:
        """Two taps take a register for each column. A lone tap has both columns in one."""
        extend = "sxtb16" if self.down.signed else "uxtb16"
        for taps in self.taps_of_word:
            first = self.columns[taps[0]]
            if len(taps) == 2:
                yield f"{extend} {self.columns[taps[1]]}, {first}, ror #8"
            else:
                yield f"pkhbt {first}, {first}, {first}, lsl #8"
            yield f"{extend} {first}, {first}"

    def _constant(self, register: str, value: int) -> list[str]:
        """Not `ldr =`: the assembler would turn some into moves, and so break a run of loads."""
        if not self.with_r9:
            return Thumb2.constant(register, value)
        if value not in self.literals:
            self.literals.append(value)
        return [f"ldr {register}, {c_sum('2f', 4 * self.literals.index(value))}"]

    def _channels(self) -> Iterator[str]:
        left, right, spare, columns, layer = self.left, self.right, self.spare, self.columns, self.down.layer
        doubles = [taps for taps in self.taps_of_word if len(taps) == 2]
        singles = [taps[0] for taps in self.taps_of_word if len(taps) == 1]
        for weights, bias, shift in zip(layer.rows.tolist(), layer.bias.tolist(), layer.shifts, strict=True):
            yield from self._constant(right, bias)
            left_sum = right  # both sums start from the bias
            for start in range(0, len(doubles), len(spare)):
                run = list(zip(spare, doubles[start:], strict=False))
                for register, (tap, following) in run:
                    yield from self._constant(register, weights[tap] & 0xFFFF | weights[following] << 16)
                for register, (tap, following) in run:
                    yield f"smlad {left}, {columns[tap]}, {register}, {left_sum}"
                    yield f"smlad {right}, {columns[following]}, {register}, {right}"
                    left_sum = left
            for tap in singles:
                yield f"mov {spare[0]}, #{weights[tap]}"
                yield f"smlabb {left}, {columns[tap]}, {spare[0]}, {left_sum}"
                yield f"smlatb {right}, {columns[tap]}, {spare[0]}, {right}"
                left_sum = left
            scaled = f", asr #{shift}" if shift else ""
            yield from (f"usat {left}, #8, {left}{scaled}", f"usat {right}, #8, {right}{scaled}")
            yield from (f"orr {left}, {left}, {right}, lsl #{SPACING}", f"str {left}, [{self.buffer}], #4")
