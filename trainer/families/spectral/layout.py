"""The window, decimation and FFT that a rate, a bearing and a range of speeds call for."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import combinations

from ballpass.codegen.errors import InputError
from ballpass.codegen.operators.signal.fft import REAL_LENGTHS
from ballpass.trainer.bearings import PARTS, Orders
from ballpass.trainer.families.base import Task
from ballpass.trainer.families.spectral.lines import RESOLUTION_BINS, Line, fault_lines
from ballpass.trainer.settings import Features

FIRST_BIN = 2  # the window spreads what is left of the mean over the bins below
_LONGEST_WINDOW = 2**20
_USUAL_SECONDS = 0.4
_USUAL_BINS_APART = 3
_LARGEST_DECIMATION = 64
_TOP_OF_SPECTRUM = 0.96  # of the Nyquist frequency
_LINES_KEPT = 0.85  # a decimation may lose lines above this share of the highest, since it halves the RAM


@dataclass(frozen=True)
class Layout:
    features: Features
    orders: Orders
    rate: float
    rpm_range: tuple[float, float]
    window: int

    @cached_property
    def decimation(self) -> int:
        if self.features != "envelope":
            return 1
        highest = max(self.highest_hz(line) for line in fault_lines(self.orders))
        room = _TOP_OF_SPECTRUM * self.rate / 2 / (_LINES_KEPT * highest)
        return min(_LARGEST_DECIMATION, 2 ** max(0, math.floor(math.log2(room))))

    @property
    def taps(self) -> int:
        return max(16, 3 * self.decimation) if self.features == "envelope" else 1

    @property
    def count(self) -> int:
        """Of the values that go into the spectrum."""
        return (self.window - self.taps) // self.decimation + 1

    @property
    def length(self) -> int:
        return max(REAL_LENGTHS[0], _power_of_two(self.count))

    @property
    def bin_hz(self) -> float:
        return self.rate / self.decimation / self.length

    @cached_property
    def lines(self) -> list[Line]:
        """Those that the spectrum shows at every speed."""
        top = _TOP_OF_SPECTRUM * self.rate / self.decimation / 2
        return [line for line in fault_lines(self.orders) if self.highest_hz(line) <= top]

    @property
    def bins(self) -> int:
        highest = max(self.highest_hz(line) for line in self.lines)
        return min(self.length // 2, math.ceil((highest / self.bin_hz + 2) / 4) * 4)

    def highest_hz(self, line: Line) -> float:
        return line.span[1] * self.rpm_range[1] / 60

    @property
    def closest_parts(self) -> tuple[str, str]:
        return min(combinations(PARTS, 2), key=lambda pair: self._gap(*pair))

    @property
    def bins_apart(self) -> float:
        """Of the closest two fundamentals, at the lowest speed. Padding with zeros resolves nothing."""
        return self._gap(*self.closest_parts) * self.rpm_range[0] / 60 * self.window / self.rate

    def _gap(self, first: str, second: str) -> float:
        return abs(self.orders.of(first) - self.orders.of(second))

    @property
    def fits_fft(self) -> bool:
        if self.features == "hilbert":
            return self.window in REAL_LENGTHS
        return REAL_LENGTHS[0] // 2 < self.count <= REAL_LENGTHS[-1]

    @property
    def works(self) -> bool:
        return self.fits_fft and self.bins_apart >= RESOLUTION_BINS and self.rate >= self.lowest_rate

    @property
    def lowest_rate(self) -> float:
        return 2 * max(map(self.highest_hz, fault_lines(self.orders)[: len(PARTS)])) / _TOP_OF_SPECTRUM


def choose_layout(task: Task) -> Layout:
    settings = task.settings
    if settings.orders is None:
        raise InputError(
            f"--model {settings.model} takes a bearing's fault frequencies as its inputs. Describe the "
            "bearing with --bearing 6205, --geometry or --orders."
        )
    if task.rpm_range is None:
        raise InputError(
            f"--model {settings.model} needs the shaft's speed, and no recording states it. Add an rpm "
            "column to the manifest, or give the speed, such as --rpm 1750:1800."
        )
    layout = Layout(
        settings.features or "envelope", settings.orders, task.sample_rate_hz, task.rpm_range, window=1
    )
    _check_rate(layout)
    layout = replace(layout, window=settings.window or _usual_window(layout))
    if not layout.works:
        raise InputError(f"{_fault(layout)} {_remedy(layout)}")
    return layout


def _power_of_two(least: float) -> int:
    return 2 ** math.ceil(math.log2(max(least, 1)))


def _working_windows(layout: Layout) -> list[Layout]:
    windows = (2**bits for bits in range(5, _LONGEST_WINDOW.bit_length()))
    return [found for window in windows if (found := replace(layout, window=window)).works]


def _usual_window(layout: Layout) -> int:
    working = _working_windows(layout)
    for found in working:
        if found.window >= _USUAL_SECONDS * found.rate and found.bins_apart >= _USUAL_BINS_APART:
            return found.window
    return working[-1].window if working else min(_LONGEST_WINDOW, REAL_LENGTHS[-1] * layout.decimation)


def _check_rate(layout: Layout) -> None:
    if layout.rate < layout.lowest_rate:
        part, fastest = max(PARTS, key=layout.orders.of), layout.rpm_range[1]
        raise InputError(
            f"At {fastest:g} rpm the {part} fault frequency is {layout.orders.hertz(part, fastest):.0f} Hz, "
            f"beyond what {layout.rate:g} samples a second can show. Use recordings and a --model-rate of at "
            f"least {math.ceil(layout.lowest_rate)} Hz, or keep --rpm below "
            f"{math.floor(fastest * layout.rate / layout.lowest_rate)}."
        )


def _fault(layout: Layout) -> str:
    if layout.bins_apart < RESOLUTION_BINS:
        first, second = layout.closest_parts
        return (
            f"At {layout.rpm_range[0]:g} rpm, a window of {layout.window} samples puts the {first} and "
            f"{second} fault frequencies {math.floor(100 * layout.bins_apart) / 100:g} bins apart, and "
            f"telling them apart takes {RESOLUTION_BINS}."
        )
    if layout.features == "hilbert":
        return f"--features hilbert needs a window that is a power of two, up to {REAL_LENGTHS[-1]}."
    size = "long" if layout.count > REAL_LENGTHS[-1] else "short"
    return f"A window of {layout.window} samples is too {size} for the FFT of --features {layout.features}."


def _remedy(layout: Layout) -> str:
    if working := _working_windows(layout):
        nearest = min(working, key=lambda found: abs(math.log(found.window / layout.window)))
        return f"Use --window {nearest.window}."
    if working := _working_windows(replace(layout, features="envelope")):
        return f"Use --features envelope --window {working[0].window}."
    if slower := _working_windows(replace(layout, rate=math.ceil(layout.lowest_rate))):
        return f"Use --model-rate {slower[0].rate:g} --window {slower[0].window}."
    return (
        "No window is long enough. Raise the lowest --rpm, check the bearing's orders, or use "
        "--model vector-cfnn, which needs no fault frequencies."
    )
