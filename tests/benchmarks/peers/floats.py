"""Peers that compute in float: emx-onnx-cgen, and the textbook envelope on CMSIS-DSP."""

import re
import subprocess
import sys

import numpy as np
import onnx
from scipy.signal import hilbert

from .images import Peer, render
from .sources import cmsis_dsp_folder, emx_onnx_cgen_folder


def emx_onnx_cgen(network, outputs, counts_per_unit, folder):
    fixed = onnx.ModelProto()
    fixed.CopyFrom(network)
    for value in (fixed.graph.input[0], fixed.graph.output[0]):
        value.type.tensor_type.shape.dim[0].dim_value = 1
    onnx.save(fixed, folder / "network.onnx")
    command = [sys.executable, "-m", "emx_onnx_cgen", "compile", "--model-name", "network"]
    # Weights in the source, and temporaries on the stack: otherwise it wants files and a heap.
    command += ["--large-weight-threshold", "0", "--large-temp-threshold", str(2**30)]
    command += [str(folder / "network.onnx"), str(folder / "network.c")]
    subprocess.run(command, cwd=emx_onnx_cgen_folder(), check=True, stdout=subprocess.DEVNULL)
    source = re.sub(
        r"^void network\(", "static void network(", (folder / "network.c").read_text(), flags=re.M
    )
    source += "\nvoid peer_run(float *input, float *output) { network((void *)input, (void *)output); }\n"
    return Peer(
        source,
        "float",
        1 / counts_per_unit,
        "float",
        outputs,
        1,
        flags=("-Ofast", "-w", "-fstack-usage"),
        uses_float=True,
    )


_DSP_SOURCES = {
    "TransformFunctions": "cfft_f32 cfft_init_f32 cfft_radix8_f32 bitreversal2 rfft_fast_f32 "
    "rfft_fast_init_f32",
    "ComplexMathFunctions": "cmplx_mag_f32",
    "StatisticsFunctions": "mean_f32",
    "BasicMathFunctions": "offset_f32 mult_f32",
    "CommonTables": "common_tables const_structs mve_tables",
}


def cmsis_dsp_envelope(window):
    """The Hilbert envelope's spectrum alone, with no network after it."""
    folder = cmsis_dsp_folder()
    library = tuple(
        folder / "Source" / part / f"arm_{name}.c"
        for part, names in _DSP_SOURCES.items()
        for name in names.split()
    )
    # This define spares it CMSIS-Core, which is in no registry; the float functions use none of it.
    flags = ("-Ofast", "-D__GNUC_PYTHON__", "-DARM_MATH_LOOPUNROLL", "-flax-vector-conversions", "-w")
    flags += tuple(f"-I{folder / part}" for part in ("Include", "PrivateInclude"))
    source = render("envelope.c.j2", window=window, taper=np.hanning(window))
    return Peer(source, "float", 1, "float", window // 2, 1, library=library, flags=flags, uses_float=True)


def envelope_spectrum(samples):
    """What that peer should give."""
    envelope = np.abs(hilbert(samples)) / 2
    return np.abs(np.fft.rfft((envelope - envelope.mean()) * np.hanning(len(samples))))[:-1]
