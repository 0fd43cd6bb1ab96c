import subprocess
import tarfile
import zipfile

import kconfiglib
import pytest
from cmsis_pack_manager import Cache, ffi, lib
from lxml import etree
from platformio.package.manifest.parser import ManifestParserFactory
from platformio.package.manifest.schema import ManifestSchema

from ballpass.codegen import AlarmOptions, MonitorOptions, build
from ballpass.codegen.kernels.signal import cmsis_dsp
from ballpass.codegen.project.images import read_symbols
from ballpass.hil_tests.emulators.qemu import qemu_command
from support.firmware import WARNINGS
from support.projects import edit, make_project, run, small_model, streaming_model, vector_cfnn

M4 = ["-mcpu=cortex-m4", "-mthumb"]
# Ends QEMU with status 0 if each named model passes its self-test.
APPLICATION = """
{includes}
int main(void)
{{
    {workspaces}
    register unsigned reason __asm__("r1");
    const int passed = {tests};
    reason = passed ? 0x20026u : 0x20023u;
    __asm__ volatile("movs r0, #0x18\\n bkpt 0xab" : : "r"(reason) : "r0");
    return 0;
}}
"""


def write_application(folder, *names):
    (folder / "app.c").write_text(
        APPLICATION.format(
            includes="\n".join(f'#include "{name}_self_test.h"' for name in names),
            workspaces=" ".join(f"static {name}_workspace {name};" for name in names),
            tests=" && ".join(f"{name}_self_test(&{name})" for name in names),
        )
    )


def board_arguments(project):
    boards = project.folder / "boards"
    scripts = [f"-T{boards / name}" for name in ("mps2-an386/memory.ld", "common/sections.ld")]
    return [boards / "common/startup.c", f"-I{project.folder / 'harness'}", "-nostartfiles", *scripts]


def passes_in_qemu(image):
    command = [*qemu_command(["-M", "mps2-an386"], image, image.parent), "-serial", "null"]
    return subprocess.run(command, cwd=image.parent, capture_output=True, timeout=300).returncode == 0


@pytest.fixture(scope="module")
def own_dsp(tmp_path_factory):
    """The flags and sources of a CMSIS-DSP that a user's project already has."""
    folder = tmp_path_factory.mktemp("dsp")
    cmsis_dsp.load_sources()
    wanted = ["CommonTables/arm_common_tables.c", "CommonTables/arm_const_structs.c"]
    wanted += [f"TransformFunctions/arm_{name}.c" for name in ("cfft_q31", "cfft_radix4_q31", "bitreversal2")]
    wanted += ["TransformFunctions/arm_bitreversal.c"]
    with tarfile.open(cmsis_dsp.cache_path()) as archive:
        for member in archive:
            name = member.name.partition("/")[2]
            if member.isfile() and ("Include/" in name or name.removeprefix("Source/") in wanted):
                (folder / name).parent.mkdir(parents=True, exist_ok=True)
                (folder / name).write_bytes(archive.extractfile(member).read())
    flags = [
        "-D__GNUC_PYTHON__",
        "-IInclude",
        "-IPrivateInclude",
    ]  # Arm's switch for building without CMSIS-Core
    sources = [folder / "Source" / name for name in wanted]
    run("arm-none-eabi-gcc", *M4, *flags, "-fdata-sections", "-c", *sources, cwd=folder)
    run("arm-none-eabi-ar", "rcs", "libdsp.a", *folder.glob("*.o"), cwd=folder)
    return folder


def test_two_models_and_the_users_cmsis_dsp_link_into_one_image(tmp_path, own_dsp):
    pump = make_project(tmp_path / "pump", streaming_model(0), "pump")
    fan = make_project(tmp_path / "fan", streaming_model(1), "fan")
    write_application(tmp_path, "pump", "fan")
    libraries = [build(pump).library, build(fan).library, own_dsp / "libdsp.a"]
    everything = ["-Wl,--fatal-warnings,--whole-archive", *libraries, "-Wl,--no-whole-archive"]
    arguments = [*M4, *WARNINGS, "-Ipump", "-Ifan", "app.c", *board_arguments(pump), *everything]
    run("arm-none-eabi-gcc", *arguments, "-o", "app.elf", cwd=tmp_path)
    assert passes_in_qemu(tmp_path / "app.elf")

    edit(fan.folder / "fan.c", r"(result->scores\[label\] = )", r"\1 1 + ")
    build(fan)
    run("arm-none-eabi-gcc", *arguments, "-o", "app.elf", cwd=tmp_path)
    assert not passes_in_qemu(tmp_path / "app.elf")


def test_make_can_call_the_users_cmsis_dsp(tmp_path, own_dsp):
    make_project(tmp_path, streaming_model())
    own = [f"CMSIS_DSP_INCLUDES={own_dsp / 'Include'}", f"LDLIBS={own_dsp / 'libdsp.a'}"]
    run("make", *own, "EXTRA_CFLAGS=-D__GNUC_PYTHON__", cwd=tmp_path)
    names = {symbol.name for symbol in read_symbols(tmp_path / "build/firmware.elf")}
    assert "arm_cfft_sR_q31_len64" in names
    assert "pump_cfft_64" not in names


PARENT = """
cmake_minimum_required(VERSION 3.13)
set(CMAKE_SYSTEM_NAME Generic)
set(CMAKE_C_COMPILER arm-none-eabi-gcc)
set(CMAKE_C_COMPILER_FORCED TRUE)
project(machine C)
set(CMAKE_C_FLAGS "-mcpu=cortex-m4 -mthumb -Wall -Werror")
add_library(CMSISDSP INTERFACE)
target_include_directories(CMSISDSP SYSTEM INTERFACE "{dsp}/Include")
target_compile_definitions(CMSISDSP INTERFACE __GNUC_PYTHON__)
target_link_libraries(CMSISDSP INTERFACE "{dsp}/libdsp.a")
add_executable(pump app.c lib/boards/common/startup.c)
target_include_directories(pump PRIVATE lib/harness)
target_link_options(pump PRIVATE -Wl,--gc-sections {link})
"""
USES = {
    "cmake": "add_subdirectory(lib)\ntarget_link_libraries(pump PRIVATE pump::pump)",
    # Stand-ins for the functions of Zephyr's build system, which no registry has.
    "zephyr": """
macro(zephyr_library_named name)
    set(LIBRARY ${name})
    add_library(${name} STATIC)
    target_link_libraries(${name} PRIVATE CMSISDSP)
endmacro()
macro(zephyr_include_directories)
    target_include_directories(${LIBRARY} PUBLIC ${ARGV})
endmacro()
foreach(kind sources compile_options compile_definitions)
    cmake_language(EVAL CODE "function(zephyr_library_${kind})
        target_${kind}(\\${LIBRARY} PRIVATE \\${ARGV})
    endfunction()")
endforeach()
set(CONFIG_BALLPASS_PUMP y)
add_subdirectory(lib/zephyr)
target_link_libraries(pump PRIVATE ballpass_pump)
""",
}
OWN_DSP = {
    "cmake": "-DPUMP_CMSIS_DSP_TARGET=CMSISDSP",
    "zephyr": "-DCONFIG_BALLPASS_PUMP_PROJECT_CMSIS_DSP=y",
}


@pytest.mark.parametrize(
    ("model", "external"), [(streaming_model, False), (streaming_model, True), (small_model, True)]
)
@pytest.mark.parametrize("kind", ["cmake", "zephyr"])
def test_it_builds_inside_a_parent_project(tmp_path, own_dsp, kind, model, external):
    """With the small model, only the monitor needs an FFT."""
    monitor = MonitorOptions(alarms=AlarmOptions(healthy="class 0"))
    project = make_project(tmp_path / "lib", model(), format=kind, monitor=monitor)
    write_application(tmp_path, "pump")
    link = " ".join([*board_arguments(project)[2:], "-Wl,--require-defined=pump_monitor_poll"])
    (tmp_path / "CMakeLists.txt").write_text(PARENT.format(dsp=own_dsp.as_posix(), link=link) + USES[kind])
    run("cmake", "-B", "build", *([OWN_DSP[kind]] if external else []), cwd=tmp_path)
    run("cmake", "--build", "build", cwd=tmp_path)
    names = {symbol.name for symbol in read_symbols(tmp_path / "build/pump")}
    assert ("pump_cfft_64" in names) == (not external)
    assert any(name.startswith("arm_cfft_sR") for name in names) == external
    assert passes_in_qemu(tmp_path / "build/pump")


def test_zephyrs_options_parse(tmp_path):
    make_project(tmp_path, streaming_model(), format="zephyr")
    given = "".join(f"config {name}\n\tdef_bool y\n" for name in ("CPU_CORTEX_M", "CMSIS_DSP"))
    (tmp_path / "Kconfig").write_text(
        f'{given}config CMSIS_DSP_TRANSFORM\n\tbool\nrsource "zephyr/Kconfig"\n'
    )
    symbols = kconfiglib.Kconfig(str(tmp_path / "Kconfig")).syms
    for name in ("BALLPASS_PUMP", "BALLPASS_PUMP_PROJECT_CMSIS_DSP"):
        symbols[name].set_value("y")
    assert symbols["CMSIS_DSP_TRANSFORM"].str_value == "y"


def unpacked(folder, model):
    make_project(folder, model, format="cmsis-pack")
    with zipfile.ZipFile(next(folder.glob("ballpass.pump.1.*.pack"))) as pack:
        pack.extractall(folder / "unpacked")
    return folder / "unpacked" / "ballpass.pump.pdsc"


@pytest.mark.parametrize("model", [small_model, streaming_model])
def test_the_pack_follows_arms_schema(shared, tmp_path, model):
    schema = etree.XMLSchema(etree.parse(shared / "schemas/PACK.xsd"))
    schema.assertValid(etree.parse(unpacked(tmp_path, model())))


def test_the_pack_is_whole_and_cmsis_pack_manager_reads_it(tmp_path):
    description = unpacked(tmp_path, streaming_model())
    listed = {file.get("name") for file in etree.parse(description).iter("file")}
    files = (path for path in description.parent.rglob("*") if path.is_file() and path != description)
    assert listed == {path.relative_to(description.parent).as_posix() for path in files}
    # It is silent on what it cannot read, so look at the components that it found.
    packs = Cache(True, True, json_path=str(tmp_path), data_path=str(tmp_path)).add_pack_from_path(
        str(description)
    )
    components = ffi.string(lib.dumps_components(packs)).decode()
    assert "Bearing Detector" in components
    assert "pump_self_test.c" in components


ARDUINO = """
#include <stdint.h>
#include <stdlib.h>
#define abs(x) ((x) > 0 ? (x) : -(x))
#define min(a, b) ((a) < (b) ? (a) : (b))
#define max(a, b) ((a) > (b) ? (a) : (b))
#define round(x) ((x) >= 0 ? (long)((x) + 0.5) : (long)((x) - 0.5))
#define constrain(x, low, high) ((x) < (low) ? (low) : ((x) > (high) ? (high) : (x)))
#define sq(x) ((x) * (x))
#define bit(b) (1UL << (b))
#define HIGH 1
#define LOW 0
#define INPUT 0
#define OUTPUT 1
#define A0 14
#ifdef __cplusplus
extern struct Port { void begin(long); void println(const char *); } Serial;
unsigned long micros();
int analogRead(int);
#endif
"""


@pytest.mark.parametrize("model", [vector_cfnn, streaming_model])
def test_the_arduino_library_compiles_under_arduinos_macros(tmp_path, model):
    project = make_project(tmp_path, model(), format="arduino")
    (tmp_path / "Arduino.h").write_text(ARDUINO)
    compiler = [
        "arm-none-eabi-gcc",
        *M4,
        "-Os",
        "-Wall",
        "-Wextra",
        "-Werror",
        "-Isrc",
        "-includeArduino.h",
        "-c",
    ]
    run(*compiler, *tmp_path.glob("src/**/*.c"), cwd=tmp_path)
    run(*compiler, "-xc++", "examples/Diagnose/Diagnose.ino", cwd=tmp_path)
    assert build(project).flash_bytes > 0


@pytest.mark.parametrize("manifest", ["library.json", "library.properties"])
def test_platformio_accepts_the_manifest(tmp_path, manifest):
    make_project(tmp_path, format="arduino")
    parsed = ManifestParserFactory.new_from_file(str(tmp_path / manifest)).as_dict()
    assert "license" not in parsed  # PlatformIO would go online to check one
    assert ManifestSchema().load_manifest(parsed)["name"] == "pump"


def test_another_model_or_core_gives_a_pack_another_version(tmp_path):
    def version(seed, target="cortex-m4"):
        make_project(tmp_path, small_model(seed), format="cmsis-pack", target=target)
        (pack,) = tmp_path.glob("*.pack")
        version = pack.stem.removeprefix("ballpass.pump.")
        assert f'<release version="{version}">' in (tmp_path / "ballpass.pump.pdsc").read_text()
        return version

    first = version(0)
    assert len({first, version(1), version(0, "cortex-m0")}) == 3
    assert version(0) == first
