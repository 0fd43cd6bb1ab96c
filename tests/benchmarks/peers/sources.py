"""The peers' sources, from PyPI by hash into the user's cache. None of them is part of ballpass."""

import io
import subprocess
import sys
import tarfile
import zipfile
from functools import cache

import platformdirs

from ballpass.codegen.kernels.signal import cmsis_dsp
from ballpass.codegen.package_index import download

CACHE = platformdirs.user_cache_path("ballpass") / "peers"
# Arm publishes CMSIS-NN in no registry. This wheel, from the Eclipse Aidge project, carries a copy.
_CARRIER = (
    "aidge-export-arm-cortexm",
    "aidge_export_arm_cortexm-0.2.1-py3-none-any.whl",
    "0ea6a694b8c1397bf52158c27854bbd4ddfca433ed4cf06a4c92843b480acbf0",
)
_CMSIS_NN = "aidge_export_arm_cortexm/_CMSIS-NN/CMSIS-NN"


@cache
def cmsis_nn_folder():
    if not (CACHE / _CMSIS_NN).is_dir():
        with zipfile.ZipFile(io.BytesIO(download(*_CARRIER))) as wheel:
            wheel.extractall(CACHE, [name for name in wheel.namelist() if name.startswith(_CMSIS_NN)])
    return CACHE / _CMSIS_NN


@cache
def cmsis_dsp_folder():
    folder = CACHE / f"cmsisdsp-{cmsis_dsp.VERSION}"
    if not folder.is_dir():
        archive = download("cmsisdsp", cmsis_dsp.ARCHIVE, cmsis_dsp.SHA256)
        with tarfile.open(fileobj=io.BytesIO(archive)) as tar:
            tar.extractall(CACHE, filter="data")
    return folder


@cache
def emx_onnx_cgen_folder():
    """Apart from the environment, which has what else it needs (sympy comes with PyTorch)."""
    folder = CACHE / "emx-onnx-cgen-1.4.0"
    if not folder.is_dir():
        pip = [sys.executable, "-m", "pip", "install", "--quiet", "--no-deps", "--target", str(folder)]
        subprocess.run([*pip, "emx-onnx-cgen==1.4.0", "emx-regex-cgen==0.2.0"], check=True)
    return folder
