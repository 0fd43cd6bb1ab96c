"""The stages that run on CMSIS-DSP's FFT."""

import numpy as np

from ballpass.codegen.kernels.base import Kernel, Rank, Site, kernel
from ballpass.codegen.operators.signal import polar
from ballpass.codegen.operators.signal.envelope import HILBERT_FRACTION_BITS, HilbertEnvelope
from ballpass.codegen.operators.signal.spectrum import LARGEST_SHIFT, LogSpectrum


def uses_helium(site: Site) -> bool:
    return site.instruction_set == "helium"


@kernel(LogSpectrum, Rank.PORTABLE)
def log_spectrum(site: Site, spectrum: LogSpectrum) -> Kernel:
    in_place = site.owns_input and site.source.dtype == np.int32 and site.source.size >= spectrum.length
    gap = -(-site.output.bytes // 4) * 4
    return Kernel(
        "kernels/signal/log_spectrum.c.j2",
        {
            "spectrum": spectrum,
            "largest_shift": LARGEST_SHIFT,
            "in_place": in_place,
            "vectors": uses_helium(site),
        },
        {
            "taper": spectrum.taper,
            "cosines": spectrum.twiddles[:, 0],
            "sines": spectrum.twiddles[:, 1],
            "levels": polar.LEVELS,
        },
        scratch_bytes=0 if in_place else 4 * spectrum.length,
        overlap=gap if in_place else None,
        fft_points=spectrum.length // 2,
    )


@kernel(HilbertEnvelope, Rank.PORTABLE)
def hilbert_envelope(site: Site, envelope: HilbertEnvelope) -> Kernel:
    return Kernel(
        "kernels/signal/hilbert.c.j2",
        {"envelope": envelope, "fraction_bits": HILBERT_FRACTION_BITS, "vectors": uses_helium(site)},
        {"cosines": envelope.twiddles[:, 0], "sines": envelope.twiddles[:, 1], "roots": polar.ROOTS},
        fft_points=envelope.window // 2,
    )
