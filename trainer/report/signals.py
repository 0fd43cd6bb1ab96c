"""Waveforms, spectra and envelope spectra, with a bearing's fault frequencies marked."""

import logging
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import NullFormatter
from numpy.typing import NDArray
from scipy import fft

from ballpass.codegen.errors import InputError
from ballpass.trainer.analysis.plot_files import save_plot
from ballpass.trainer.bearings import Orders
from ballpass.trainer.recordings import Inspection
from ballpass.trainer.recordings.names import tidy
from ballpass.trainer.report.envelopes import EnvelopeSpectrum, whitened_spectrum

log = logging.getLogger(__name__)

Floats = NDArray[np.float64]

INK = "#24435f"
_FAULT_STYLES = {
    "outer": ("#d55e00", "-"),
    "inner": ("#009e73", "--"),
    "ball": ("#cc79a7", "-."),
    "cage": ("#8a8a8a", ":"),
}
_HARMONICS = 3
_WAVEFORM_SECONDS = 0.5  # short enough to show single impacts
_MOST_POINTS = 1500
FEWEST_SAMPLES = 16


def spectrum(samples: NDArray[Any], rate: float, resolution_hz: float) -> tuple[Floats, Floats]:
    """Frequencies, and the amplitude of a sine at each, averaged over half-overlapping Hann windows."""
    length = int(np.clip(rate / resolution_hz, FEWEST_SAMPLES, len(samples)))
    frames = np.lib.stride_tricks.sliding_window_view(samples.astype(np.float64), length)[:: length // 2]
    window = np.hanning(length)
    lines = np.abs(fft.rfft((frames - frames.mean(axis=1, keepdims=True)) * window))
    return fft.rfftfreq(length, 1 / rate), np.sqrt(np.mean(lines**2, axis=0)) * 2 / window.sum()


def draw_waveform(axes: Axes, samples: NDArray[Any], rate: float, unit: str | None) -> None:
    shown = samples[: max(2048, round(rate * _WAVEFORM_SECONDS))]
    _draw_line(axes, np.arange(len(shown)) / rate, shown)
    axes.set(xlabel="time (s)")
    axes.set_ylabel(unit or "amplitude", parse_math=False)


def draw_spectrum(
    axes: Axes, samples: NDArray[Any], rate: float, orders: Orders | None, rpm: float | None
) -> None:
    hertz, amplitude = spectrum(samples, rate, rate / 4096)
    top = amplitude.max() or 1
    _draw_line(axes, hertz[2:], 20 * np.log10(np.maximum(amplitude[2:] / top, 1e-6)))
    axes.set(xlabel="frequency (Hz)", ylabel="dB below the peak", xscale="log")
    axes.xaxis.set(major_formatter="{x:g}", minor_formatter=NullFormatter())
    _mark_faults(axes, orders, rpm, harmonics=1)


def draw_envelope(
    axes: Axes,
    samples: NDArray[Any],
    rate: float,
    orders: Orders | None,
    rpm: float | None,
    own: EnvelopeSpectrum | None = None,
) -> None:
    """`own` is a detector's spectrum of these samples."""
    highest = (_HARMONICS + 0.3) * max(orders.inner, orders.ball) * rpm / 60 if orders and rpm else 600
    top = 20.0
    if found := own or whitened_spectrum(samples, rate, highest):
        shown = max(2, np.count_nonzero(found.hertz <= highest))
        _draw_line(axes, found.hertz[:shown], found.decibels[:shown])
        top = max(top, found.decibels[:shown].max())
    else:
        axes.set_xlim(0, highest)
        axes.text(0.5, 0.4, "too few samples", transform=axes.transAxes, ha="center")
    axes.set(xlabel="frequency (Hz)", ylabel="dB above the median", ylim=(-5, 1.4 * top))
    if _mark_faults(axes, orders, rpm, _HARMONICS):
        axes.legend(
            ncols=4,
            fontsize=7.5,
            loc="upper center",
            framealpha=1,
            handlelength=1.6,
            columnspacing=0.7,
            handletextpad=0.4,
        )


def _mark_faults(axes: Axes, orders: Orders | None, rpm: float | None, harmonics: int) -> bool:
    if not (orders and rpm):
        return False
    for part, (colour, dashes) in _FAULT_STYLES.items():
        hertz = orders.hertz(part, rpm)
        for harmonic in range(1, 2 if part == "cage" else harmonics + 1):
            label = f"{part}\n{hertz:.1f} Hz" if harmonic == 1 else None
            axes.axvline(harmonic * hertz, color=colour, linestyle=dashes, linewidth=1, label=label, zorder=1)
    return True


def _draw_line(axes: Axes, x: NDArray[Any], y: NDArray[Any]) -> None:
    axes.set_xlim(x[0], x[-1])
    if len(y) > 2 * _MOST_POINTS:
        # The lowest and highest of each span, so that no impact or line is lost.
        starts = np.arange(0, len(y), len(y) // _MOST_POINTS)
        x, y = (
            np.repeat(x[starts], 2),
            np.ravel([np.minimum.reduceat(y, starts), np.maximum.reduceat(y, starts)], "F"),
        )
    axes.plot(x, y, color=INK, linewidth=0.7)
    axes.spines[["top", "right"]].set_visible(False)


def plot_inspection(inspection: Inspection, path: Path, orders: Orders | None = None) -> None:
    """One row for each channel of a file, or for the first recording of each class, up to eight."""
    figure = Figure(figsize=(15, 3 * len(inspection.excerpts)), layout="constrained")
    rows = figure.subplots(len(inspection.excerpts), 3, squeeze=False)
    for (summary, samples), (waveform, lines, modulation) in zip(inspection.excerpts, rows, strict=True):
        rate = summary.sample_rate_hz
        if rate is None:
            raise InputError(f"{summary.file}: a spectrum needs the sample rate. Give --rate.")
        if len(samples) < FEWEST_SAMPLES:
            raise InputError(
                f"{summary.file}: {len(samples)} samples are too few to plot. Record for longer."
            )
        if orders and not summary.rpm:
            raise InputError(f"{summary.file}: fault frequencies need the shaft's speed. Give --rpm.")
        draw_waveform(waveform, samples, rate, summary.read_as)
        draw_spectrum(lines, samples, rate, orders, summary.rpm)
        draw_envelope(modulation, samples, rate, orders, summary.rpm)
        title = ", ".join(filter(None, (summary.file, summary.name, summary.label)))
        waveform.set_title(tidy(title, "NFC")[-60:], loc="left", parse_math=False)
        lines.set_title("spectrum", loc="left")
        modulation.set_title("envelope spectrum", loc="left")
    save_plot(figure, path)
    if orders is None:
        log.info("Give --bearing, --geometry or --orders, and --rpm, to have the fault frequencies marked.")
