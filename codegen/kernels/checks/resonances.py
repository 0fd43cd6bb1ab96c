"""The guard that asks a spectral detector's fault for a line, or for the trained machine's resonances."""

from ballpass.codegen.kernels.base import Kernel, Rank, Site, kernel
from ballpass.codegen.operators.checks.resonances import (
    BREADTH_DEPTH,
    SIDE_BANDS,
    Breadth,
    Excerpt,
    Resemblance,
    Unsupported,
    highest_ripple,
)


@kernel(Excerpt, Rank.PORTABLE)
def excerpt(site: Site, layer: Excerpt) -> Kernel:
    return Kernel("kernels/checks/excerpt.c.j2", scratch_bytes=4, streaming=True)


@kernel(Resemblance, Rank.PORTABLE)
def resemblance(site: Site, layer: Resemblance) -> Kernel:
    context = {"layer": layer, "side_bands": SIDE_BANDS, "highest": highest_ripple(layer.pool)}
    return Kernel("kernels/checks/resemblance.c.j2", context, {"weights": layer.weights})


@kernel(Breadth, Rank.PORTABLE)
def breadth(site: Site, layer: Breadth) -> Kernel:
    context = {"layer": layer, "bins": site.source.size, "depth": BREADTH_DEPTH}
    return Kernel("kernels/checks/breadth.c.j2", context)


@kernel(Unsupported, Rank.PORTABLE)
def unsupported(site: Site, guard: Unsupported) -> Kernel:
    return Kernel(
        "kernels/checks/unsupported.c.j2",
        {"guard": guard},
        {"least_heights": guard.least_heights},
        inputs=("unfamiliar", "resemblance", "breadth", "lines", "scores"),
    )
