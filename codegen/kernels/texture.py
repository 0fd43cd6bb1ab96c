"""The `unknown` guard of the convolutional models."""

from ballpass.codegen.kernels.base import Kernel, Rank, Site, kernel
from ballpass.codegen.operators.texture import Texture, Unfamiliar

_SAMPLES_PER_TURN = {"dsp": 32, "helium": 16}


@kernel(Texture, Rank.PORTABLE)
def texture(site: Site, _: Texture) -> Kernel:
    return Kernel("kernels/texture/portable.c.j2", {"unrolled": site.optimize == "speed"})


@kernel(Texture, Rank.TUNED)
def packed_texture(site: Site, _: Texture) -> Kernel | None:
    per_turn = _SAMPLES_PER_TURN.get(site.instruction_set)
    if not per_turn or site.source.size % per_turn:
        return None
    if site.instruction_set == "dsp" and site.optimize == "size":
        per_turn //= 2
    context = {"turns": site.source.size // per_turn, "per_turn": per_turn}
    return Kernel(f"kernels/texture/{site.instruction_set}.c.j2", context)


@kernel(Unfamiliar, Rank.PORTABLE)
def unfamiliar(site: Site, bounds: Unfamiliar) -> Kernel:
    columns = (bounds.low, bounds.high, bounds.hole_low, bounds.hole_high)
    return Kernel("kernels/unfamiliar.c.j2", {"bounds": list(zip(*columns, strict=True))})
