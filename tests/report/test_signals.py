import os
import sys

import numpy as np
import pytest
from matplotlib.figure import Figure

from ballpass.trainer import ReadOptions, find_bearing, read_recording
from ballpass.trainer.report.signals import draw_envelope, spectrum
from support.recording_files import table_text, vibration, write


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
