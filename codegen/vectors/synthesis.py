"""Machine-like signals from a few dozen parameters: shaped noise, modulated at the model's own lines."""

from functools import cached_property

import numpy as np

from ballpass.codegen.graph.model import Model
from ballpass.codegen.operators.base import Floats, Integers
from ballpass.codegen.operators.checks.resonances import SIDE_BANDS, Resemblance

_KNOTS, _RESONANCES, _FREE_LINES = 16, 3, 2
# How many parameters there are of each kind. The depth of each free line and of each of the model's follows.
_SIZES = {
    "level": 1,  # 3 to 11,600 counts RMS
    "offset": 1,  # zero over the middle half
    "start": 1,  # where the noise and the lines begin; the upper half also has the model's resonances
    "tones": 1,  # over the upper half, the lines are also added to the signal, for a plain spectrum
    "speed": 1,
    "slip": 1,  # of the lines from the stated speed, up to 1.5%. Over the top quarter they also rise by 8%.
    "tilt": 1,  # this and the next four shape the noise
    "knots": _KNOTS,
    "centres": _RESONANCES,
    "widths": _RESONANCES,
    "heights": _RESONANCES,
    "rates": _FREE_LINES,  # of lines that do not follow the shaft, from half a cycle a window
}
_GRID = 512  # points on which the noise's spectrum is designed
_PHASE_BITS = 12
_COSINE = np.cos(2 * np.pi * np.arange(1 << _PHASE_BITS) / (1 << _PHASE_BITS))
_STARTS = 256
_HIGHEST_RESONANCE = 3.0


def noise(count: int, seed: int) -> Integers:
    """Uniform over int16. Unlike numpy's distributions, a raw bit stream is the same in every release."""
    return (np.random.PCG64(seed).random_raw(count) >> np.uint64(48)).astype(np.int32) - 32768


def uniform(bits: np.random.PCG64, *shape: int) -> Floats:
    """From 0 up to 1."""
    return (bits.random_raw(shape) >> np.uint64(40)) / 2**24


def _resonances(model: Model, bins: int) -> Floats:
    """The gain at each bin that makes noise resemble the trained machine, if the model asks for that."""
    gains = np.ones(bins)
    for layer in (node.operator for node in model.graph.nodes):
        if isinstance(layer, Resemblance):
            bands = np.arange(bins) * layer.bands // bins
            gains = _HIGHEST_RESONANCE ** (np.pad(layer.weights, SIDE_BANDS)[bands] / 127)
    return gains


class Synthesiser:
    """Each row of parameters, all from 0 to 1, gives a window and a speed within the model's range.

    Floats differ between hosts by about 1e-11 of a count, which rounding to int16 removes.
    """

    def __init__(self, model: Model) -> None:
        self.model = model
        self.size = sum(_SIZES.values()) + _FREE_LINES + len(model.line_names)
        white = np.fft.rfft(noise(1 << (model.window - 1).bit_length(), 1) / 32768)
        self._white, self._ringing = white, white * _resonances(model, len(white))
        # The grid is finer at low frequencies.
        self._grid_index = np.rint(np.linspace(0, 1, len(self._white)) ** 0.7 * (_GRID - 1)).astype(np.intp)

    def random(self, bits: np.random.PCG64, count: int) -> Floats:
        """Mostly with one or two lines, as a real fault has."""
        parameters = uniform(bits, count, self.size)
        depths = self._split(parameters)["depths"]
        depths[uniform(bits, *depths.shape) * depths.shape[1] > 1.5] = 0
        return parameters

    def windows(self, parameters: Floats) -> tuple[Integers, Integers]:
        named = self._split(parameters)
        slowest, fastest = self.model.rpm_range or (0, 0)
        speeds = np.rint(100 * (slowest + (fastest - slowest) * named["speed"][:, 0])).astype(np.uint32)
        rates = np.hstack(
            [
                0.5 / self.model.window * (self.model.window / 8) ** named["rates"],
                self._line_rates * speeds[:, None] * (0.985 + 0.03 * named["slip"]),
            ]
        )
        depths = np.where(named["depths"] > 0.2, 4 * 2 ** (8 * (named["depths"] - 1)), 0)
        spectra, time = self._spectra(named), np.arange(self.model.window, dtype=np.uint32)
        ramp = np.rint(time * (0.96 + 0.04 * time / len(time))).astype(np.uint32)
        samples = np.empty((len(parameters), self.model.window), np.int16)
        for row, (level, offset, start, tones) in enumerate(parameters[:, :4]):
            used = np.flatnonzero(depths[row])
            steps = np.rint(rates[row, used, None] % 1 * (2**32 - 1)).astype(np.uint32)
            first = int(start * (_STARTS - 1))
            turned = ramp if named["slip"][row, 0] > 0.75 else time
            lines = depths[row, used] @ _COSINE.take((turned + first * 37) * steps >> 32 - _PHASE_BITS)
            source = self._ringing if start > 0.5 else self._white
            carrier = np.fft.irfft(spectra[row].take(self._grid_index) * source)
            # A shallow cosine in the exponent gives one line, and a deep one a train of impacts.
            signal = np.roll(carrier, first)[: len(time)] * np.exp(lines)
            signal /= np.sqrt(signal @ signal / len(time))
            if tones > 0.5:
                signal += lines * 2 ** (24 * tones - 21)
                signal /= np.sqrt(signal @ signal / len(time))
            shift = 32767 * np.sign(offset - 0.5) * max(0, 4 * abs(offset - 0.5) - 1) ** 3
            samples[row] = np.rint(signal * 2 ** (1.5 + 12 * level) + shift).clip(-32768, 32767)
        return samples, speeds

    def _split(self, parameters: Floats) -> dict[str, Floats]:
        parts = np.split(parameters, np.cumsum(list(_SIZES.values())), axis=1)
        return dict(zip([*_SIZES, "depths"], parts, strict=True))

    def _spectra(self, named: dict[str, Floats]) -> Floats:
        """The noise's amplitude at each point of the grid: a slope, a broken line, and resonances."""
        grid = np.linspace(0, 1, _GRID)
        nearness = np.maximum(0, 1 - np.abs(grid * (_KNOTS - 1) - np.arange(_KNOTS)[:, None]))
        octaves = 6 * named["knots"] @ nearness + (5 - 15 * named["tilt"]) * grid
        detuning = (grid - named["centres"][..., None]) * 2 ** (3 + 6 * named["widths"][..., None])
        peaks = 2 ** (12 * named["heights"][..., None] - 5) / (1 + detuning**2)
        spectra: Floats = 2**octaves * (1 + peaks.sum(axis=1))
        return spectra

    @cached_property
    def _line_rates(self) -> Floats:
        """In cycles a sample at 0.01 rpm: where, on average, the model finds its lines in noise."""
        model = self.model
        if not (model.line_names and model.rpm_range):
            return np.zeros(len(model.line_names))
        count, speed = min(32, max(4, 2**19 // model.window)), round(100 * model.rpm_range[1])
        samples = (noise(count * model.window, 2) // 8).astype(np.int16).reshape(count, -1)
        centi_hz = model.diagnose(samples, speed).lines[:, :, 1]
        rates: Floats = centi_hz.mean(axis=0) / 100 / model.sample_rate_hz / speed
        return rates
