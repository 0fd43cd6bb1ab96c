"""The band-pass envelope, which takes its samples in blocks."""

import numpy as np

from ballpass.codegen.kernels.base import Kernel, Rank, Site, kernel
from ballpass.codegen.operators.signal import polar
from ballpass.codegen.operators.signal.envelope import BandEnvelope

_MOST_UNROLLED_TAPS = 64
_GATHERED_SAMPLES = 64  # beyond the taps, so that strided samples are not moved once for every output
_VECTOR = 8


@kernel(BandEnvelope, Rank.PORTABLE)
def band_envelope(site: Site, band: BandEnvelope) -> Kernel:
    constants = {"roots": polar.ROOTS}
    if site.instruction_set == "helium" and band.taps % _VECTOR == 0:
        form = "vectors"
        constants["taps"] = band.parts.reshape(2, -1, _VECTOR).swapaxes(0, 1).astype(np.int16)
    elif site.instruction_set in ("dsp", "helium") and band.taps % 4 == 0:
        form = "pairs"
        pairs = np.stack([band.even, band.odd]).astype("<i2").view("<i4")
        constants["taps"] = pairs.T.astype(np.int32)
    else:
        form = "scalars"
        constants["taps"] = np.stack([band.even, band.odd], axis=1)
    capacity = band.taps + _GATHERED_SAMPLES
    context = {
        "band": band,
        "form": form,
        "unrolled": site.optimize == "speed" and band.taps <= _MOST_UNROLLED_TAPS,
        "count": band.count(site.source.size),
        "capacity": capacity,
    }
    return Kernel(
        "kernels/signal/band_envelope.c.j2",
        context,
        constants,
        scratch_bytes=8 + 2 * capacity,
        streaming=True,
    )
