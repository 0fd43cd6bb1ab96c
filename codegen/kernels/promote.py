"""Letting a flag decide the class."""

from ballpass.codegen.kernels.base import Kernel, Rank, Site, kernel
from ballpass.codegen.operators.promote import Promote


@kernel(Promote, Rank.PORTABLE)
def promote(site: Site, layer: Promote) -> Kernel:
    return Kernel("kernels/promote.c.j2", {"layer": layer}, inputs=("input", "flag"))
