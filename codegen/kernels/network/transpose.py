"""Plain C99 for reordering, which no core does much faster."""

from ballpass.codegen.kernels.base import Kernel, Rank, Site, kernel
from ballpass.codegen.operators.network.transpose import Transpose


@kernel(Transpose, Rank.PORTABLE)
def transpose(site: Site, layer: Transpose) -> Kernel:
    return Kernel("kernels/network/transpose.c.j2", {"layer": layer})
