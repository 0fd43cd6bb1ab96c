"""The stages that read raw samples: the sensor check and standardising."""

from ballpass.codegen.kernels.base import Kernel, Rank, Site, kernel
from ballpass.codegen.operators.sensor import SensorCheck
from ballpass.codegen.operators.standardise import Standardise

_STATE_BYTES = 28


@kernel(SensorCheck, Rank.PORTABLE)
def sensor_check(site: Site, check: SensorCheck) -> Kernel:
    return Kernel("kernels/sensor_check.c.j2", {"check": check}, scratch_bytes=_STATE_BYTES, streaming=True)


@kernel(Standardise, Rank.PORTABLE)
def standardise(site: Site, layer: Standardise) -> Kernel:
    return Kernel("kernels/standardise.c.j2", {"layer": layer}, helpers=("helpers/root64.c.j2",))
