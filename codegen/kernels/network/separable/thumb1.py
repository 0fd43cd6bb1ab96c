"""Separable blocks on the Cortex-M0, with the weights as immediates.

A load costs two cycles there and a constant one, so a product takes three at most. Zeros, powers of two
and weights that two channels share take fewer.
"""

from collections.abc import Iterator

import numpy as np

from ballpass.codegen.kernels.base import Kernel, Rank, Site, kernel
from ballpass.codegen.kernels.network.separable.block import Block, Filter
from ballpass.codegen.operators.network.affine import Conv

_SAMPLE, _PRODUCT = "r1", "r2"
_LOW_SUMS, _HIGH_SUMS = ("r3", "r4", "r5", "r6", "r7"), ("r12", "r8", "r10", "r11")
_SUMS = (*_LOW_SUMS, *_HIGH_SUMS)
_MOST_WEIGHTS = 512  # in one convolution, at about 6 bytes each
_LARGEST_OFFSET = 31
# On the stack:
_OUTPUT, _BIAS, _REMAINING = "[sp]", "[sp, #4]", "[sp, #8]"


@kernel(Conv, Rank.FUSED)
def immediate_block(site: Site, layer: Conv) -> Kernel | None:
    block = Block.at(site)
    if not (block and site.instruction_set == "thumb1" and site.optimize == "speed"):
        return None
    down, across = block.down, block.across
    if any(conv.channels > len(_SUMS) or conv.weights.size > _MOST_WEIGHTS for conv in (down, across)):
        return None
    context = {
        "down": list(_positions(down, block.lines.input_step, pooled=False)),
        "across": list(_positions(across, across.depth, pooled=True)),
    }
    constants = {
        "down_table": down.layer.bias.astype(np.int32),
        "across_table": across.layer.bias.astype(np.int32),
    }
    return block.kernel("kernels/network/separable/assembly_block.c.j2", context, constants, block.line_bytes)


def _positions(conv: Filter, tap_stride: int, pooled: bool) -> Iterator[str]:
    """A function of (input, output, bias, positions) that gives all channels at each position in turn."""
    sums = _SUMS[: conv.channels]
    high_sums = _HIGH_SUMS[: max(0, conv.channels - len(_LOW_SUMS))]
    yield "push {r4-r7, lr}"
    saved = high_sums[1:]  # r12 is the callee's
    for high in saved:
        yield from (f"mov r4, {high}", "push {r4}")
    yield from ("push {r1-r3}", "1:", f"ldr {_PRODUCT}, {_BIAS}")
    yield f"ldm {_PRODUCT}!, {{{', '.join(sums[: len(_LOW_SUMS)])}}}"
    for index, high in enumerate(high_sums):
        yield from (f"ldr {_SAMPLE}, [{_PRODUCT}, #{4 * index}]", f"mov {high}, {_SAMPLE}")

    pointer = 0
    for tap, channel in np.ndindex(conv.taps, conv.depth):
        offset = tap * tap_stride + channel
        if offset - pointer > _LARGEST_OFFSET:
            yield from _advance(offset - pointer)
            pointer = offset
        yield f"ldrb {_SAMPLE}, [r0, #{offset - pointer}]"
        if conv.signed:
            yield f"sxtb {_SAMPLE}, {_SAMPLE}"
        yield from _products(dict(zip(sums, conv.weights[:, tap, channel].tolist(), strict=True)))
    yield from _advance(conv.depth - pointer)

    yield from (f"ldr {_SAMPLE}, {_REMAINING}", f"subs {_SAMPLE}, #1", f"str {_SAMPLE}, {_REMAINING}")
    if pooled:
        yield from (f"lsrs {_SAMPLE}, {_SAMPLE}, #1", f"ldr {_SAMPLE}, {_OUTPUT}", "bcc 3f")
        yield from _store(conv, keep_larger=False)
        yield from ("bl 1b", "3:")  # only BL reaches that far
    else:
        yield f"ldr {_SAMPLE}, {_OUTPUT}"
    yield from _store(conv, keep_larger=pooled)
    yield from (f"adds {_SAMPLE}, #{conv.channels}", f"str {_SAMPLE}, {_OUTPUT}")
    yield from (f"ldr {_SAMPLE}, {_REMAINING}", f"cmp {_SAMPLE}, #0", "beq 4f", "bl 1b", "4:", "add sp, #12")
    for high in reversed(saved):
        yield from ("pop {r4}", f"mov {high}, r4")
    yield "pop {r4-r7, pc}"


def _advance(distance: int) -> Iterator[str]:
    while distance:
        step = max(-255, min(255, distance))
        yield f"{'adds' if step > 0 else 'subs'} r0, #{abs(step)}"
        distance -= step


def _products(weights: dict[str, int]) -> Iterator[str]:
    """Adds the sample times its weight to each sum. Rising sizes let a product grow out of the last."""
    held = 0  # the multiple of the sample in _PRODUCT
    for total, weight in sorted(weights.items(), key=lambda item: (abs(item[1]), item[0] in _HIGH_SUMS)):
        size, term = abs(weight), _PRODUCT
        if size == 0:
            continue
        if size == 1:
            term = _SAMPLE
        elif size != held:
            yield from _multiply(held, size)
            held = size
        if total in _LOW_SUMS:
            yield f"{'adds' if weight > 0 else 'subs'} {total}, {total}, {term}"
            continue
        if weight < 0:  # the high registers can only be added to
            yield f"negs {_PRODUCT}, {term}"
            held, term = weight, _PRODUCT
        yield f"add {total}, {term}"


def _multiply(held: int, size: int) -> Iterator[str]:
    if size.bit_count() == 1:
        yield f"lsls {_PRODUCT}, {_SAMPLE}, #{size.bit_length() - 1}"
    elif held > 0 and size == held + 1:
        yield f"adds {_PRODUCT}, {_PRODUCT}, {_SAMPLE}"
    elif held > 0 and size % held == 0 and (size // held).bit_count() == 1:
        yield f"lsls {_PRODUCT}, {_PRODUCT}, #{(size // held).bit_length() - 1}"
    else:
        yield from (f"movs {_PRODUCT}, #{size}", f"muls {_PRODUCT}, {_SAMPLE}, {_PRODUCT}")


def _store(conv: Filter, keep_larger: bool) -> Iterator[str]:
    for channel, (total, shift) in enumerate(zip(_SUMS, conv.layer.shifts.tolist(), strict=False)):
        value, place = total, f"[{_SAMPLE}, #{channel}]"
        if total in _HIGH_SUMS:
            value = _LOW_SUMS[0]
            yield f"mov {value}, {total}"
        if shift:
            yield f"asrs {value}, {value}, #{shift}"
        if keep_larger:
            yield from (f"ldrb {_PRODUCT}, {place}", f"cmp {value}, {_PRODUCT}", "ble 5f")
        # Out of range, the inverted sign is 0 or 255 as a byte.
        yield from (f"cmp {value}, #255", "bls 2f", f"asrs {value}, {value}, #31", f"mvns {value}, {value}")
        yield from ("2:", f"strb {value}, {place}", "5:")
