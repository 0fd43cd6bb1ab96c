import os
import sys
from pathlib import Path

import numpy as np
import pytest
from matplotlib.figure import Figure

from ballpass.codegen import load_model
from ballpass.trainer import ReadOptions, find_bearing, read_recording
from ballpass.trainer.report.envelopes import detector_spectrum
from ballpass.trainer.report.signals import draw_envelope, spectrum
from ballpass.trainer.simulator import simulate
from support.recording_files import table_text, vibration, write

STORED = Path(__file__).parents[1] / "stored" / "format-1"


def test_a_sine_shows_at_its_frequency_and_amplitude():
    hertz, amplitude = spectrum(5 + 3 * np.sin(2 * np.pi * 250 * np.arange(8000) / 4000), 4000, 2)
    assert (hertz[amplitude.argmax()], amplitude.max()) == pytest.approx((250, 3), rel=1e-3)


@pytest.mark.parametrize(("number", "part"), [(105, "inner"), (130, "outer")])
def test_a_real_faults_peak_lies_on_its_marked_line(shared, number, part):
    recording = read_recording(shared / f"data/cwru-original/{number}.mat", ReadOptions(12000, "DE"))
    axes = Figure().subplots()
    draw_envelope(axes, recording.samples, recording.rate, find_bearing("6205"), recording.rpm)
    hertz, depth = axes.lines[0].get_data()
    (mark,) = (line for line in axes.lines if line.get_label().startswith(part))
    assert hertz[depth.argmax()] == pytest.approx(mark.get_xdata()[0], rel=0.01)


@pytest.mark.parametrize("family", ["physics", "envelope-mlp", "hilbert-rbf"])
def test_the_envelope_spectrum_is_the_detectors_own(family):
    model, orders = load_model(STORED / f"{family}.onnx"), find_bearing("6205")
    signal = simulate("outer", orders, 1750, model.sample_rate_hz, 2, 0, 0, 18)[: model.window]
    signal -= signal.mean()
    window = np.rint(signal * 32767 / np.abs(signal).max()).astype(np.int16)
    levels = model.graph.run(window[None], np.array([175000]))["spectrum"][0] / 100
    found = detector_spectrum(model, signal, model.sample_rate_hz)
    assert found.decibels == pytest.approx(levels - np.median(levels), abs=0.01)

    # A recording at another rate is resampled first.
    found = detector_spectrum(model, simulate("outer", orders, 1750, 8000, 3, 0, 0, 18), 8000)
    band = (found.hertz > 70) & (found.hertz < 190)
    assert found.hertz[band][found.decibels[band].argmax()] == pytest.approx(
        orders.hertz("outer", 1750), rel=0.04
    )
    assert detector_spectrum(model, signal[:-1], model.sample_rate_hz) is None


@pytest.mark.parametrize("family", ["fft-som", "vector-cfnn"])
def test_a_model_without_an_envelope_claims_none(family):
    assert detector_spectrum(load_model(STORED / f"{family}.onnx"), vibration(20000), 6000) is None


@pytest.mark.parametrize("samples", [vibration(2000), vibration(16), np.zeros(500)])
def test_inspect_plots_with_the_fault_lines(ballpass, tmp_path, samples):
    path = write(tmp_path, "$\\x$ 軸.csv", table_text("x", samples))
    arguments = ("inspect", path, "--rate", 4000, "--orders", "3,5,4,0.4", "--plot", tmp_path / "plot.svg")
    assert "--rpm" in ballpass(*arguments).err
    assert not (tmp_path / "plot.svg").exists()
    assert ballpass(*arguments, "--rpm", 1200).status == 0
    assert "100.0 Hz" in (tmp_path / "plot.svg").read_text()


@pytest.mark.skipif(sys.platform != "linux", reason="other systems allow no such names")
def test_names_in_another_encoding_are_drawn_and_printed(ballpass, tmp_path):
    folder = tmp_path / "data" / os.fsdecode(b"caf\xe9")
    folder.mkdir(parents=True)
    write(folder, "a.csv", table_text("x", vibration(2000)))
    result = ballpass("inspect", folder.parent, "--rate", 4000, "--plot", tmp_path / "plot.png")
    assert result.status == 0
    assert "caf?" in result.out
