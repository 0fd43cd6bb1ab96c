"""Recognising a separable block, and the loop over lines that every core shares."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from ballpass.codegen.kernels.base import Kernel, Site
from ballpass.codegen.operators.base import Integers, Tensor
from ballpass.codegen.operators.network.affine import Conv
from ballpass.codegen.operators.network.pooling import MaxPool

DOWN, ACROSS = 0, 1


@dataclass(frozen=True)
class Filter:
    """A convolution along one axis, from bytes to bytes, through a ReLU."""

    layer: Conv
    axis: int
    source: Tensor
    output: Tensor

    @classmethod
    def at(cls, site: Site | None, axis: int) -> "Filter | None":
        layer = site and site.node.operator
        if site is None or not isinstance(layer, Conv):
            return None
        along_axis = layer.size[1 - axis] == 1 and not any(layer.padding[1 - axis :: 2])
        plain = layer.stride == (1, 1) and layer.groups == 1 and max(layer.padding) < layer.size[axis]
        narrow = site.source.dtype.itemsize == layer.weights.itemsize == 1 and (layer.low, layer.high) == (
            0,
            255,
        )
        return cls(layer, axis, site.source, site.output) if along_axis and plain and narrow else None

    @property
    def taps(self) -> int:
        return self.layer.size[self.axis]

    @property
    def depth(self) -> int:
        return self.source.shape[2]

    @property
    def channels(self) -> int:
        return self.layer.channels

    @property
    def before(self) -> int:
        return self.layer.padding[self.axis]

    @property
    def after(self) -> int:
        return self.layer.padding[self.axis + 2]

    @property
    def weights(self) -> Integers:
        """(channels, taps, depth)"""
        return self.layer.rows.reshape(self.channels, self.taps, self.depth)

    @property
    def signed(self) -> bool:
        return self.source.dtype.kind == "i"


def pool_after(site: Site) -> Site | None:
    following = site.successor(MaxPool)
    pool = following and following.node.operator
    halves = isinstance(pool, MaxPool) and pool.size == pool.stride == (2, 2) and not any(pool.padding)
    return following if halves else None


@dataclass(frozen=True)
class Lines:
    """The loop. With pooling, an odd line is put in the next output row and then merged into its own."""

    count: int
    input_step: int
    output_step: int
    pooled: bool

    @classmethod
    def rows(cls, source: Tensor, output: Tensor, pooled: bool) -> "Lines":
        rows = output.shape[0]
        return cls(
            2 * rows if pooled else rows, source.bytes // source.shape[0], output.bytes // rows, pooled
        )

    @property
    def written_bytes(self) -> int:
        return (self.count // 2 + 1 if self.pooled else self.count) * self.output_step


@dataclass(frozen=True)
class Block:
    down: Filter
    across: Filter
    output: Tensor

    @classmethod
    def at(cls, site: Site) -> "Block | None":
        second = site.successor(Conv)
        down, across = Filter.at(site, DOWN), Filter.at(second, ACROSS)
        pool = second and pool_after(second)
        return cls(down, across, pool.output) if down and across and pool and site.owns_input else None

    @property
    def lines(self) -> Lines:
        return Lines.rows(self.down.source, self.output, pooled=True)

    @property
    def width(self) -> int:
        return self.down.source.shape[1]

    @property
    def line_bytes(self) -> int:
        """Of one row between the two convolutions, with its padding."""
        return (self.across.before + self.width + self.across.after) * self.across.depth

    def kernel(
        self,
        template: str,
        context: Mapping[str, Any],
        constants: Mapping[str, Integers],
        scratch_bytes: int = 0,
        helpers: tuple[str, ...] = (),
    ) -> Kernel:
        """The image, with its rows of padding, lies far enough into the output never to be overtaken."""
        lines, row_bytes = self.lines, self.lines.input_step
        # Rows are given up two at a time, because one core interleaves them.
        ahead = (
            ((line + 1) // 2 + 1) * lines.output_step - (line + 1) // 2 * 2 * row_bytes
            for line in range(lines.count)
        )
        top_bytes = self.down.before * row_bytes
        overlap = -(-(max(ahead) + top_bytes) // 4) * 4
        bottom_bytes = self.down.after * row_bytes
        layout = {"image_start": overlap - top_bytes, "top_bytes": top_bytes, "bottom_bytes": bottom_bytes}
        return Kernel(
            template,
            {"block": self, "lines": lines, **layout, **context},
            constants,
            stages=3,
            scratch_bytes=scratch_bytes,
            overlap=overlap,
            room=max(lines.written_bytes, overlap + self.down.source.bytes + bottom_bytes),
            helpers=helpers,
        )
