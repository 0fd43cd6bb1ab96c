"""The `unknown` guard of the networks that read a waveform."""

import numpy as np

from ballpass.codegen.kernels.base import Kernel, Rank, Site, kernel
from ballpass.codegen.operators.checks import likeness
from ballpass.codegen.operators.checks.likeness import BLOCK, RADIUS, RATIOS, OutsideEllipsoids, StepRatios

_SIMD_SUMS = {"dsp": "dsp", "helium": "helium"}  # the template for each instruction set
_SUMS = {"size": _SIMD_SUMS, "speed": {**_SIMD_SUMS, "thumb1": "pairs", "thumb2": "pairs"}}


@kernel(StepRatios, Rank.PORTABLE)
def step_ratios(site: Site, layer: StepRatios) -> Kernel:
    sums = _SUMS[site.optimize].get(site.instruction_set) if layer.count % BLOCK == 0 else None
    context = {
        "count": layer.count,
        "low_step": layer.low_step,
        "likeness": likeness,
        "sums": sums or "portable",
    }
    return Kernel("kernels/checks/step_ratios/ratios.c.j2", context)


@kernel(OutsideEllipsoids, Rank.PORTABLE)
def outside_ellipsoids(site: Site, guard: OutsideEllipsoids) -> Kernel:
    rows = [np.column_stack([guard.centres[:, at], guard.weights[:, at, : at + 1]]) for at in range(RATIOS)]
    count = len(guard.centres)
    allowed = (guard.allowed != 0) @ 2 ** np.arange(count)
    context = {
        # On the small cores the guard's code is a large part of a small network's flash.
        "rolled": site.optimize == "size" or site.instruction_set in ("thumb1", "thumb2"),
        "limit": RADIUS**2,
        "classes": len(allowed),
        "row_starts": np.cumsum([0, *(row.shape[1] for row in rows)]).tolist(),
    }
    constants = {
        "rows": np.hstack(rows).astype(np.int8),
        "allowed": allowed.astype(np.uint16 if count <= 16 else np.uint32),
    }
    return Kernel("kernels/checks/outside_ellipsoids.c.j2", context, constants, inputs=("ratios", "scores"))
