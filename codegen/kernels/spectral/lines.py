"""The stages that use shaft speed."""

from ballpass.codegen.kernels.base import Kernel, Rank, Site, kernel
from ballpass.codegen.operators.speed import SpeedOutside


@kernel(SpeedOutside, Rank.PORTABLE)
def speed_outside(site: Site, limits: SpeedOutside) -> Kernel:
    return Kernel("kernels/spectral/speed_outside.c.j2", {"limits": limits})
