"""Separable blocks on Helium.

The row between the two convolutions is kept less 128, because a vector dot product needs signed bytes on
both sides. The biases make up for it.
"""

from collections.abc import Iterator

import numpy as np

from ballpass.codegen.kernels.base import Kernel, Rank, Site, kernel
from ballpass.codegen.kernels.network.separable.block import Block, Filter
from ballpass.codegen.operators.base import INT32_MAX, Integers
from ballpass.codegen.operators.network.affine import Conv

_OFFSET = 128
_LANES = 4
_WEIGHTS = ("r4", "r5", "r6", "r7", "r8", "r10")  # each channel has a vector too, which leaves two vectors
_MOST_DOWN_TAPS = 96
_LARGEST_OFFSET = 127
_LONGEST_ROW = 65535  # bytes
_LONGEST_SHIFT = 16  # that narrowing can include
# A dot product can only accumulate into an even register.
_SUMS = ("r0", "r2", "r4", "r6", "r8", "r10", "r12", "lr")


@kernel(Conv, Rank.FUSED)
def vector_block(site: Site, layer: Conv) -> Kernel | None:
    block = Block.at(site)
    if not (block and site.instruction_set == "helium" and site.optimize == "speed"):
        return None
    down, across = block.down, block.across
    reach = 3 * across.depth + 16 * (_vectors(across) - 1)
    whole_vectors = (
        block.width % _LANES == block.lines.output_step // across.channels % 2 == across.channels % 2 == 0
    )
    small = down.channels <= len(_WEIGHTS) and down.taps * down.depth <= _MOST_DOWN_TAPS
    reachable = reach <= _LARGEST_OFFSET and block.lines.output_step <= _LONGEST_ROW
    if not (whole_vectors and small and reachable and _offset_fits(down)):
        return None
    context = {
        "down": list(_down(block)),
        "across": list(_across(across, block.lines.output_step)),
        "middle_offset": _OFFSET,
    }
    constants = {"down_table": _down_table(down), "across_table": _across_table(across)}
    # The last vector of a row reads up to 15 bytes past it, which meet weights of zero.
    return block.kernel(
        "kernels/network/separable/assembly_block.c.j2", context, constants, block.line_bytes + 15
    )


def _vectors(across: Filter) -> int:
    return -(-across.taps * across.depth // 16)


def _down_bias(down: Filter) -> Integers:
    """Less the half that a rounding shift adds: binutils 2.40 assembles VQSHRN as VQRSHRN anyway."""
    shifts = down.layer.shifts.astype(np.int64)
    return down.layer.bias - (_OFFSET << shifts) - np.where(shifts <= _LONGEST_SHIFT, 1 << shifts >> 1, 0)


def _offset_fits(down: Filter) -> bool:
    lowest, _ = down.layer.sum_range(down.source)
    return bool((_down_bias(down) + lowest).min() >= -INT32_MAX)


def _down_table(down: Filter) -> Integers:
    """In the order that it is read: the biases, offsets to gather, each tap's weights, offsets to scatter."""
    lanes = np.arange(_LANES)
    parts = (_down_bias(down), lanes * down.depth, down.layer.rows.T.ravel(), lanes * down.channels)
    return np.concatenate(parts).astype(np.int32)


def _down(block: Block) -> Iterator[str]:
    """A function of (rows, line, table, columns). Each channel has a vector of four columns."""
    down = block.down
    weights = _WEIGHTS[: down.channels]
    next_weights = f"ldm r12!, {{{', '.join(weights)}}}" if down.channels > 1 else "ldr r4, [r12], #4"
    load = "vldrb.s32" if down.signed else "vldrb.u32"
    yield from (
        "push {r4-r8, r10, lr}",
        "vpush {d8-d15}",
        "lsr lr, r3, #2",
        "1:",
        "mov r12, r2",
        "mov r3, r0",
    )
    yield next_weights
    yield from (f"vdup.32 q{channel}, {weight}" for channel, weight in enumerate(weights))
    yield "vldrw.u32 q7, [r12], #16"
    offsets = [tap * block.lines.input_step + channel for tap, channel in np.ndindex(down.taps, down.depth)]
    for step in [*np.diff(offsets).tolist(), 0]:
        if down.depth == 1 and step <= _LARGEST_OFFSET:
            yield f"{load} q6, [r3], #{step}"
        else:
            yield from (f"{load} q6, [r3, q7]", f"addw r3, r3, #{step}")
        yield next_weights
        yield from (f"vmla.s32 q{channel}, q6, {weight}" for channel, weight in enumerate(weights))
    yield "vldrw.u32 q7, [r12]"
    # Narrowing saturates into the bottom or the top half of each lane, so two channels share one store.
    paired = down.channels % 2 == 0
    for channel, shift in enumerate(down.layer.shifts.tolist()):
        if not 0 < shift <= _LONGEST_SHIFT:
            yield from [f"vshr.s32 q{channel}, q{channel}, #{shift}"] if shift else []
            yield f"vqmovnb.s32 q{channel}, q{channel}"
        else:
            yield f"vqrshrnb.s32 q{channel}, q{channel}, #{shift}"
        if paired and channel % 2:
            yield from (
                f"vqmovnt.s16 q{channel - 1}, q{channel}",
                f"vstrh.32 q{channel - 1}, [r1, q7]",
                "adds r1, #2",
            )
        else:
            yield f"vqmovnb.s16 q{channel}, q{channel}"
            yield from [] if paired else [f"vstrb.32 q{channel}, [r1, q7]", "adds r1, #1"]
    yield from (
        f"adds r1, #{(_LANES - 1) * down.channels}",
        f"addw r0, r0, #{_LANES * down.depth}",
        "le lr, 1b",
    )
    yield from ("vpop {d8-d15}", "pop {r4-r8, r10, pc}")


def _across_table(across: Filter) -> Integers:
    """For each pair of channels: vectors of biases, shifts and offsets to scatter, then of weights."""
    layer, pairs = across.layer, across.channels // 2
    padded = np.pad(layer.rows, ((0, 0), (0, 16 * _vectors(across) - layer.rows.shape[1])))
    weights = padded.reshape(pairs, 2, -1, 16).swapaxes(1, 2).astype(np.int8, order="C").reshape(pairs, -1)
    bias, shifts = layer.bias + _OFFSET * layer.rows.sum(axis=1), -layer.shifts.astype(np.int64)
    offsets = np.tile([0, 1, across.channels, across.channels + 1], (pairs, 1))
    lanes = [np.tile(values.reshape(pairs, 2), 2) for values in (bias, shifts)]
    return np.hstack([*lanes, offsets, weights.view("<i4")]).astype(np.int32)


def _across(across: Filter, row_bytes: int) -> Iterator[str]:
    """A function of (line, row, table, positions). It takes four positions of two channels at a time."""
    line, row, table, positions, channels = "r1", "r3", "r5", "r7", "r11"
    yield from ("push {r0, r3-r8, r10, r11, lr}", "vpush {d8-d15}", f"mov {row}, r1", f"mov {table}, r2")
    yield from (f"movw {channels}, #{across.channels}", "1:", f"ldr {line}, [sp, #64]")
    yield f"ldr {positions}, [sp, #68]"
    yield from (f"vldrw.u32 q{5 + index}, [{table}], #16" for index in range(3))
    yield from (f"vldrw.u32 q3, [{table}]", f"vldrw.u32 q4, [{table}, #16]", "2:")
    for vector in range(_vectors(across)):
        weights = ("q1", "q2") if vector else ("q3", "q4")  # the first pair stays in its registers
        if vector:
            yield from (
                f"vldrw.u32 {q}, [{table}, #{32 * vector + 16 * half}]" for half, q in enumerate(weights)
            )
        for position in range(4):
            yield f"vldrb.u8 q0, [{line}, #{position * across.depth + 16 * vector}]"
            for total, weight in zip(_SUMS[2 * position :], weights, strict=False):
                yield f"{'vmladava' if vector else 'vmladav'}.s8 {total}, q0, {weight}"
    for parity, channel in np.ndindex(2, 2):
        first, second = _SUMS[2 * parity + channel], _SUMS[2 * parity + 4 + channel]
        yield f"vmov q{parity}[{channel + 2}], q{parity}[{channel}], {first}, {second}"
    yield from ("vmax.s32 q0, q0, q1", "vadd.i32 q0, q0, q5", "vshl.s32 q0, q0, q6")
    yield from ("vqmovunb.s32 q0, q0", "vqmovnb.u16 q0, q0", f"vstrb.32 q0, [{row}, q7]")
    yield from (f"addw {row}, {row}, #{2 * across.channels}", f"adds {line}, #{4 * across.depth}")
    yield from (f"subs {positions}, #4", "bne 2b", f"add {table}, #{32 * _vectors(across)}")
    yield from (f"movw r0, #{row_bytes - 2}", f"subs {row}, r0")
    yield from (f"subs {channels}, #2", "bne 1b", "vpop {d8-d15}", "pop {r0, r3-r8, r10, r11, pc}")
