"""Where CMSIS-DSP comes from, and what happens with a user's own copy."""

import base64
import http.server
import os
import shutil
import subprocess
import tarfile
import threading

import pytest

from ballpass.codegen import GenerateOptions, generate
from ballpass.codegen.errors import InputError, ToolError
from ballpass.codegen.graph.graph import GraphBuilder
from ballpass.codegen.kernels.base import DependencyRequest
from ballpass.codegen.kernels.signal import cmsis_dsp
from ballpass.codegen.library.emitter import LibraryOptions, emit_library
from ballpass.codegen.operators.signal.fft import REAL_LENGTHS
from ballpass.codegen.operators.signal.spectrum import LogSpectrum
from ballpass.codegen.targets import TARGETS
from support.firmware import HERE, assert_equal_bits, model_of, probe_windows

CFFT = "Source/TransformFunctions/arm_cfft_q31.c"
RADIX4 = "Source/TransformFunctions/arm_cfft_radix4_q31.c"
TABLES = "Source/CommonTables/arm_common_tables.c"


@pytest.fixture(scope="module")
def archive():
    cmsis_dsp.load_sources()
    return cmsis_dsp.cache_path().read_bytes()


@pytest.fixture(scope="module")
def unpacked(archive, tmp_path_factory):
    folder = tmp_path_factory.mktemp("cmsis")
    wanted = ("Include/", "PrivateInclude/", "LICENSE", "Source/TransformFunctions/", TABLES[:20])
    with tarfile.open(cmsis_dsp.cache_path()) as tar:
        for member in tar:
            name = member.name.partition("/")[2]
            if member.isfile() and name.startswith(wanted):
                (folder / name).parent.mkdir(parents=True, exist_ok=True)
                (folder / name).write_bytes(tar.extractfile(member).read())
    return folder


@pytest.fixture
def changed_copy(unpacked, tmp_path):
    def change(file, old, new):
        copy = shutil.copytree(unpacked, tmp_path / "own")
        text = (copy / file).read_bytes()
        assert old in text
        (copy / file).write_bytes(text.replace(old, new))
        return copy

    return change


@pytest.fixture
def empty_cache(archive, tmp_path, monkeypatch):
    path = tmp_path / "cache" / cmsis_dsp.ARCHIVE
    monkeypatch.setattr(cmsis_dsp, "cache_path", lambda: path)
    for variable in [name for name in os.environ if name.startswith(("PIP_", "UV_"))]:
        monkeypatch.delenv(variable)
    monkeypatch.setenv("PIP_CONFIG_FILE", os.devnull)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    return path


@pytest.fixture
def index(archive, monkeypatch, empty_cache):
    """A private index on this machine. Its `files` can be changed."""
    page = f'<a href="../../files/{cmsis_dsp.ARCHIVE}#sha256=0">x</a>'.encode()
    files = {"/simple/cmsisdsp/": page, f"/files/{cmsis_dsp.ARCHIVE}": archive}

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            allowed = self.headers["Authorization"] == f"Basic {base64.b64encode(b'me:s@cret').decode()}"
            self.send_response(200 if allowed and self.path in files else 404)
            self.end_headers()
            self.wfile.write(files.get(self.path, b""))

        def log_message(self, *arguments):
            pass

    with http.server.HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        monkeypatch.setenv("PIP_INDEX_URL", f"http://me:s%40cret@127.0.0.1:{server.server_port}/simple")
        yield files
        server.shutdown()


def spectrum_model():
    builder = GraphBuilder(128)
    builder.add("spectrum", LogSpectrum.design(builder.tensors["samples"], 128, 128, 64))
    return model_of(builder.build())


def write_library(folder, name="probe", target="cortex-m4", **options):
    library = emit_library(spectrum_model(), LibraryOptions(name, TARGETS[target], **options))
    for path, content in library.files.items():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_bytes(content)
    return library


def test_it_is_downloaded_once_from_the_configured_index_and_again_if_damaged(index, empty_cache, archive):
    empty_cache.parent.mkdir()
    empty_cache.write_bytes(archive[:1000])
    cmsis_dsp.load_sources()
    assert empty_cache.read_bytes() == archive
    index.clear()
    assert "Apache License" in cmsis_dsp.load_sources().texts["LICENSE"]


@pytest.mark.parametrize(("content", "cause"), [(None, "Not Found"), (b"other", "SHA-256")])
def test_without_it_the_message_says_what_to_put_where(index, empty_cache, content, cause):
    path = f"/files/{cmsis_dsp.ARCHIVE}"
    if content:
        index[path] = content
    else:
        del index[path]
    with pytest.raises(ToolError) as error:
        cmsis_dsp.load_sources()
    assert all(
        part in str(error.value) for part in (cause, cmsis_dsp.ARCHIVE, str(empty_cache), "--cmsis-dsp")
    )
    assert "cret" not in str(error.value)
    assert not empty_cache.exists()


def test_the_reference_has_the_librarys_tables_at_every_length():
    for length in REAL_LENGTHS:
        files = cmsis_dsp.fft_files(length // 2, DependencyRequest("pump", None)).files
        assert files[f"cmsis_dsp/pump_cfft_{length // 2}.c"].count(b"_q31[] =") == 1


def test_the_folder_carries_the_licence(tmp_path):
    generate(spectrum_model(), tmp_path / "pump", GenerateOptions(name="pump"))
    assert "Apache License" in (tmp_path / "pump/cmsis_dsp/LICENSE").read_text()
    assert "ARM Limited" in (tmp_path / "pump/cmsis_dsp/NOTICE").read_text()
    assert "SPDX-License-Identifier" in (tmp_path / "pump/cmsis_dsp/pump_cfft_64.c").read_text()


def test_an_own_copy_needs_no_download(unpacked, index, empty_cache, archive, tmp_path):
    index.clear()
    (tmp_path / "saved.tgz").write_bytes(archive)
    code = [
        write_library(tmp_path, cmsis_dsp=copy).files["cmsis_dsp/probe_cfft_64.c"].partition(b"*/")[2]
        for copy in (unpacked, tmp_path / "saved.tgz")
    ]
    assert code[0] == code[1]
    assert not empty_cache.exists()


@pytest.mark.parametrize("name", ["", "missing"])
def test_a_path_that_is_no_copy_is_refused(name, tmp_path):
    with pytest.raises(InputError, match="Include and Source"):
        cmsis_dsp.load_sources(tmp_path / name)


def test_a_copy_with_other_tables_is_refused(changed_copy):
    with pytest.raises(InputError, match="other bits"):
        cmsis_dsp.fft_files(64, DependencyRequest("pump", changed_copy(TABLES, b"0x7641AF3C", b"0x7641AF3D")))


def test_a_copy_with_other_arithmetic_fails_the_check(changed_copy, tmp_path, monkeypatch):
    monkeypatch.setenv(
        cmsis_dsp.OWN_COPY_VARIABLE, str(changed_copy(RADIX4, b"(r1 + t1) >> 2U", b"(r1 + t1 + 2) >> 2U"))
    )
    with pytest.raises(AssertionError, match="stage spectrum"):
        assert_equal_bits(spectrum_model(), probe_windows(128), tmp_path)


def test_the_users_whole_library_can_stand_in_or_link_beside_two_models(unpacked, tmp_path):
    first, second = write_library(tmp_path, portable=True), write_library(tmp_path, "fan", portable=True)
    parts = [CFFT, RADIX4, TABLES, "Source/CommonTables/arm_const_structs.c"]
    parts += [f"Source/TransformFunctions/arm_bitreversal{suffix}.c" for suffix in ("", "2")]
    flags = [
        "-D__GNUC_PYTHON__",
        f"-I{unpacked}/Include",
        f"-I{unpacked}/PrivateInclude",
        "-I.",
        "-DPROBE_TRACE",
    ]
    subprocess.run(["gcc", *flags, "-c", *(unpacked / part for part in parts)], cwd=tmp_path, check=True)
    (tmp_path / "input.bin").write_bytes(b"".join(bytes(4) + row.tobytes() for row in probe_windows(128)))
    outputs = []
    for sources in ([*first.sources, *second.sources], ["-DPROBE_EXTERNAL_CMSIS_DSP", "probe.c"]):
        command = ["gcc", *flags, *sources, HERE / "runner.c", *tmp_path.glob("arm_*.o"), "-o", "probe"]
        subprocess.run(command, cwd=tmp_path, check=True)
        subprocess.run([tmp_path / "probe"], cwd=tmp_path, check=True)
        outputs.append((tmp_path / "output.bin").read_bytes())
    assert outputs[0] == outputs[1] != b""


def test_the_users_helium_build_fails_to_compile(unpacked, tmp_path):
    write_library(tmp_path, target="cortex-m55")
    flags = [*TARGETS["cortex-m55"].compiler_flags(), "-D__GNUC_PYTHON__", f"-I{unpacked}/Include"]
    command = ["arm-none-eabi-gcc", *flags, "-DPROBE_EXTERNAL_CMSIS_DSP", "-E", "probe.c", "-o", "probe.i"]
    assert "gives other bits" in subprocess.run(command, cwd=tmp_path, capture_output=True, text=True).stderr
    subprocess.run([*command, "-DARM_MATH_AUTOVECTORIZE"], cwd=tmp_path, check=True)
