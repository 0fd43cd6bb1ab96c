"""The envelopes' spectra, on CMSIS-DSP's FFT, and the heights of their lines."""

from ballpass.codegen.kernels.base import Kernel, Rank, Site, kernel
from ballpass.codegen.kernels.detector.context import stage_context
from ballpass.codegen.operators.detector import aliasing, levels, phasors, spectra, tracking
from ballpass.codegen.operators.detector.spectra import BandSpectra, Heights

_BYTE_VALUES = 256
_PHASE_BYTES = 4 * (4 * tracking.MOST_ENDS + 3)  # for tracking and aliases


@kernel(BandSpectra, Rank.PORTABLE)
def band_spectra(site: Site, layer: BandSpectra) -> Kernel:
    # Each row of levels ends before its own cells start, since order tracking reads the first again.
    in_place = site.owns_input and layer.bins <= site.source.shape[1]
    # Where one instruction reverses a bin's bits, that is cheaper than putting the FFT's output in order.
    in_order = site.instruction_set in ("portable", "thumb1")
    return Kernel(
        "kernels/detector/band_spectra.c.j2",
        {**stage_context(layer, levels, phasors, tracking, aliasing, spectra), "unordered": not in_order},
        {
            "taper": layer.taper,
            "twiddles": layer.twiddles,
            "amplitudes": spectra.AMPLITUDES,
            "cosines": phasors.COSINES,
        },
        inputs=("cells",),
        scratch_bytes=4 * layer.length + 2 * _BYTE_VALUES + _PHASE_BYTES,
        overlap=layer.bins if in_place else None,
        fft_points=layer.length // 2,
        fft_in_order=in_order,
    )


@kernel(Heights, Rank.PORTABLE)
def heights(site: Site, layer: Heights) -> Kernel:
    return Kernel("kernels/detector/heights.c.j2", {"layer": layer, "fixed": spectra}, inputs=("spectra",))
