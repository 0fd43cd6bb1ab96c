"""Letting a flag decide the class."""

from ballpass.codegen.kernels.base import Kernel, Rank, Site, kernel
from ballpass.codegen.operators.network.force_class import ForceClass


@kernel(ForceClass, Rank.PORTABLE)
def force_class(site: Site, layer: ForceClass) -> Kernel:
    return Kernel("kernels/network/force_class.c.j2", {"layer": layer}, inputs=("input", "flag"))
