"""The `unknown` guard of the convolutional models."""

from ballpass.codegen.kernels.base import Kernel, Rank, Site, kernel
from ballpass.codegen.operators.checks.differences import MagnitudeDifferences, OutsideBounds

_SAMPLES_PER_TURN = {"dsp": 32, "helium": 16}


@kernel(MagnitudeDifferences, Rank.PORTABLE)
def differences(site: Site, _: MagnitudeDifferences) -> Kernel:
    return Kernel("kernels/checks/differences/portable.c.j2", {"unrolled": site.optimize == "speed"})


@kernel(MagnitudeDifferences, Rank.TUNED)
def packed_differences(site: Site, _: MagnitudeDifferences) -> Kernel | None:
    per_iteration = _SAMPLES_PER_TURN.get(site.instruction_set)
    if not per_iteration or site.source.size % per_iteration:
        return None
    if site.instruction_set == "dsp" and site.optimize == "size":
        per_iteration //= 2
    context = {"iterations": site.source.size // per_iteration, "per_iteration": per_iteration}
    return Kernel(f"kernels/checks/differences/{site.instruction_set}.c.j2", context)


@kernel(OutsideBounds, Rank.PORTABLE)
def unfamiliar(site: Site, bounds: OutsideBounds) -> Kernel:
    return Kernel("kernels/checks/outside_bounds.c.j2", {"bounds": bounds})
