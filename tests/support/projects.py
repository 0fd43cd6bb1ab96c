"""Small models, and the generated projects that tests of the board's side work on."""

import re
import subprocess
import sys
from dataclasses import replace
from functools import cache

import numpy as np

from ballpass.codegen import GenerateOptions, generate
from ballpass.codegen.graph.graph import CENTI_RPM, SAMPLES, GraphBuilder
from ballpass.codegen.graph.model import Examples
from ballpass.codegen.operators.base import Reshape
from ballpass.codegen.operators.checks.sensor import SensorCheck
from ballpass.codegen.operators.checks.speed import SpeedOutside
from ballpass.codegen.operators.network.affine import Dense
from ballpass.codegen.operators.signal.envelope import BandEnvelope
from ballpass.codegen.operators.signal.spectrum import LogSpectrum
from ballpass.codegen.operators.signal.standardise import Standardise
from support.firmware import model_of, probe_windows
from support.networks import add_random_layer, random_vector_cfnn


def _with_examples(graph, centi_rpm=0, **facts):
    examples = Examples(probe_windows(graph.window)[:3], np.full(3, centi_rpm, np.uint32))
    return replace(model_of(graph), examples=examples, **facts)


@cache
def small_model(seed=0, window=64):
    random, builder = np.random.default_rng(seed), GraphBuilder(window)
    builder.add("sensor", SensorCheck.for_window(window))
    builder.add("standardise", Standardise.quantise((window,)), SAMPLES)
    add_random_layer(builder, "hidden", random, Dense, (6, window), -128, 127)
    add_random_layer(builder, "scores", random, Dense, (3, 6), -32768, 32767, 16)
    return _with_examples(builder.build(sensor_fault="sensor"))


@cache
def vector_cfnn():
    return _with_examples(random_vector_cfnn())


@cache
def streaming_model(seed=0, window=1024):
    """It takes its samples in blocks, uses speed and CMSIS-DSP, and gives lines of evidence."""
    random, builder = np.random.default_rng(seed), GraphBuilder(window)
    builder.add("sensor", SensorCheck.for_window(window))
    builder.add("speed", SpeedOutside.for_range((1000, 2000)), CENTI_RPM)
    decimation = window // 128
    band = BandEnvelope.design(0.2, 0.4, decimation, 2 * decimation, 128)
    envelope = builder.add("envelope", band, SAMPLES)
    builder.add("spectrum", LogSpectrum.design(envelope, band.count(window), 128, 6, band.gain))
    builder.add("lines", Reshape((2, 3)))
    builder.add("levels", Reshape((6,)))
    add_random_layer(builder, "scores", random, Dense, (3, 6), -32768, 32767, 16)
    graph = builder.build(lines="lines", sensor_fault="sensor", speed_out_of_range="speed")
    return _with_examples(graph, 150_000, rpm_range=(1000, 2000))


def make_project(folder, model=None, name="pump", **options):
    return generate(model or small_model(), folder, GenerateOptions(name, **options)).project


def edit(path, pattern, replacement):
    text, count = re.subn(pattern, replacement, path.read_text(), count=1)
    assert count, f"{path} does not hold {pattern}"
    path.write_text(text)


def wrap(path, function, body):
    """Gives a function of the generated C a new body, which may call the old one as `inner`."""
    text = path.read_text()
    found = re.search(rf"(?m)^(\w[\w *]*){function}(\([^{{;]*\))\s*\{{", text)
    result, parameters, inner = found[1], found[2], f"inner_{function}"
    wrapper = f"{result}{function}{parameters} {{ {body.replace('inner', inner)} }}"
    head = f"static {result}{inner}{parameters}"
    path.write_text(f"{text[: found.start()]}{head};\n{wrapper}\n{head} {{{text[found.end() :]}")


def change_one_weight(project):
    table = r"(_step_hidden_weights\[.*\{\s*)(-?\d+)"
    source = project.folder / f"{project.record.name}.c"
    edit(source, table, lambda found: f"{found[1]}{int(found[2]) ^ 64}")


def run(*command, cwd=None):
    done = subprocess.run(list(map(str, command)), cwd=cwd, capture_output=True, text=True, timeout=600)
    assert done.returncode == 0, f"{command[0]} gave {done.returncode}\n{done.stdout}{done.stderr}"
    return done.stdout


def run_pytest(folder, *arguments):
    command = [sys.executable, "-m", "pytest", "-p", "ballpass.hil_tests.plugin", "--ballpass-timeout=120"]
    return subprocess.run([*command, *map(str, arguments)], cwd=folder, capture_output=True, text=True)
