"""Separable convolutions on the Cortex-M3, M4, M7 and M33: the ways to fill a packed line."""

from collections.abc import Iterator

from ballpass.codegen.kernels.base import Kernel, Rank, Site, kernel
from ballpass.codegen.kernels.separable.block import ACROSS, DOWN, Block, Filter, Lines, pool_after
from ballpass.codegen.kernels.separable.packed_line import SPACING, PackedLine
from ballpass.codegen.operators.affine import Conv

_MOST_FIRST_WEIGHTS = 160  # they become instructions
_REGISTERS = (*(f"r{number}" for number in range(13)), "lr")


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
    length = conv.source.shape[conv.axis]
    line = PackedLine(conv, lines.pooled, output_stride, range((length + 1) // 2))
    if not line.fits:
        return None
    context = {"lines": lines, "line": line, "length": length, "stride": input_stride, "spacing": SPACING}
    return Kernel(
        "kernels/separable/packed_lines.c.j2",
        context,
        {"weights": line.table},
        stages=2 if pool else 1,
        room=lines.written_bytes,
        helpers=("kernels/separable/bytes.c.j2",),
    )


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
    fills = [list(_dual_fill(block, parity)) for parity in (0, 1)] if dual else []
    context = {"line": line, "spacing": SPACING, "fills": fills, "padded_rows": padded_rows}
    return block.kernel("kernels/separable/packed_block.c.j2", context, {"weights": line.table})


def _dual_fill(block: Block, parity: int) -> Iterator[str]:
    """A function of (rows, buffer), on an image whose words hold two columns of two rows.

    Two columns stay in registers while every channel's weights pass by, two taps to an SMLAD. No register
    is left to point at the weights, so they are literals.
    """
    down, row_pair_bytes = block.down, 2 * block.width
    taps_of_word = [
        [row - parity for row in (2 * word, 2 * word + 1) if 0 <= row - parity < down.taps]
        for word in range((parity + down.taps + 1) // 2)
    ]
    columns = _REGISTERS[: down.taps]
    buffer, left, right, *spare = _REGISTERS[down.taps :]
    unpack = "sxtb16" if down.signed else "uxtb16"

    yield "push {r4-r11, lr}"
    yield from (
        f"adds r0, #{2 * parity}",
        f"addw r2, r0, #{row_pair_bytes}",
        "push {r0, r2}",
        f"mov {buffer}, r1",
    )
    yield from ("1:", f"ldr {left}, [sp]", f"ldr {right}, [sp, #4]")
    for word, taps in reversed(list(enumerate(taps_of_word))):
        place = f"[{left}, #{word * row_pair_bytes - 2 * parity}]" if word else f"[{left}], #4"
        yield f"{'ldr' if len(taps) == 2 else 'ldrh'} {columns[taps[0]]}, {place}"
    yield from (f"str {left}, [sp]", f"cmp {left}, {right}")  # nothing below changes these flags
    for taps in taps_of_word:
        first = columns[taps[0]]
        if len(taps) == 2:
            yield f"{unpack} {columns[taps[1]]}, {first}, ror #8"
        else:
            yield f"pkhbt {first}, {first}, {first}, lsl #8"
        yield f"{unpack} {first}, {first}"

    doubles = [taps for taps in taps_of_word if len(taps) == 2]
    singles = [taps[0] for taps in taps_of_word if len(taps) == 1]
    for channel, weights in enumerate(down.weights[:, :, 0].tolist()):
        yield f"ldr.w {right}, ={int(down.layer.bias[channel]) & 0xFFFFFFFF:#x}"
        left_sum = right  # both sums start from the bias
        for start in range(0, len(doubles), len(spare)):
            run = list(zip(spare, doubles[start:], strict=False))
            for register, (tap, following) in run:
                yield f"ldr.w {register}, ={(weights[tap] & 0xFFFF) | (weights[following] & 0xFFFF) << 16:#x}"
            for register, (tap, following) in run:
                yield f"smlad {left}, {columns[tap]}, {register}, {left_sum}"
                yield f"smlad {right}, {columns[following]}, {register}, {right}"
                left_sum = left
        for tap in singles:
            yield f"mov {spare[0]}, #{weights[tap]}"
            yield f"smlabb {left}, {columns[tap]}, {spare[0]}, {left_sum}"
            yield f"smlatb {right}, {columns[tap]}, {spare[0]}, {right}"
            left_sum = left
        shift = f", asr #{down.layer.shifts[channel]}" if down.layer.shifts[channel] else ""
        yield from (f"usat {left}, #8, {left}{shift}", f"usat {right}, #8, {right}{shift}")
        yield from (f"orr {left}, {left}, {right}, lsl #{SPACING}", f"str {left}, [{buffer}], #4")
    yield from ("bne 1b", "add sp, #8", "pop {r4-r11, pc}", ".ltorg")
