"""Separable blocks in little code: for `--optimize size`, and as portable C."""

import numpy as np

from ballpass.codegen.kernels.base import Kernel, Rank, Site, kernel
from ballpass.codegen.kernels.portable import affine_constants
from ballpass.codegen.kernels.separable.block import Block, Filter
from ballpass.codegen.operators.affine import Conv
from ballpass.codegen.operators.base import Integers

_MOST_UNROLLED = 12  # taps down, or channels across
_GROUP = 3  # output channels in one call of the dual-multiply routine
_WORD = 4
_SHIFT_BITS = 5
_LONGEST_PATCH = 255


def _block(site: Site) -> Block | None:
    block = Block.at(site)
    return block if block and max(block.down.taps, block.across.depth) <= _MOST_UNROLLED else None


@kernel(Conv, Rank.PORTABLE_FUSED)
def plain_block(site: Site, _: Conv) -> Kernel | None:
    if not (block := _block(site)):
        return None
    constants = {
        f"{axis}_{key}": values
        for axis, conv in (("down", block.down), ("across", block.across))
        for key, values in affine_constants(conv.layer).items()
    }
    return block.kernel("kernels/separable/plain.c.j2", {}, constants, block.line_bytes)


@kernel(Conv, Rank.FUSED)
def small_block(site: Site, layer: Conv) -> Kernel | None:
    """With dual multiplies, one routine serves every convolution. The first gathers its patches for it."""
    if site.optimize != "size" or not (block := _block(site)):
        return None
    convs = (block.down, block.across)
    if site.instruction_set not in ("dsp", "helium") or block.width % 2 or not all(map(_suits_dual, convs)):
        return plain_block(site, layer)
    down, across = map(_dual_table, convs)
    patch_bytes = (down.shape[1] // _GROUP - 1) * _WORD
    return block.kernel(
        "kernels/separable/dual_block.c.j2",
        {
            "group": _GROUP,
            "patch_bytes": patch_bytes,
            "down_words": down.shape[1],
            "across_words": across.shape[1],
        },
        {"down_weights": down, "across_weights": across},
        # The last word read reaches past the line, where it meets weights of zero.
        scratch_bytes=2 * patch_bytes + block.line_bytes + _WORD,
        helpers=("kernels/separable/dual.c.j2",),
    )


def _unsigned_bias(conv: Filter) -> Integers:
    """Signed samples are gathered with 128 added."""
    return conv.layer.bias - 128 * conv.signed * conv.layer.rows.sum(axis=1)


def _suits_dual(conv: Filter) -> bool:
    bias_fits = np.abs(_unsigned_bias(conv)).max() < 2 ** (31 - _SHIFT_BITS)
    return (
        bool(bias_fits) and conv.channels % _GROUP == 0 and conv.taps * conv.depth + _WORD <= _LONGEST_PATCH
    )


def _dual_table(conv: Filter) -> Integers:
    """For each group: its channels' weights, four bytes of each in turn, then their biases and shifts."""
    layer, groups = conv.layer, conv.channels // _GROUP
    padded = np.pad(layer.rows, ((0, 0), (0, -layer.rows.shape[1] % _WORD))).astype(np.int8)
    weights = padded.view("<i4").reshape(groups, _GROUP, -1).swapaxes(1, 2).reshape(groups, -1)
    endings = (_unsigned_bias(conv) << _SHIFT_BITS | layer.shifts).reshape(groups, _GROUP)
    return np.hstack([weights, endings]).astype(np.int32)
