"""The spectral lines that a network may take as inputs."""

from collections.abc import Sequence
from dataclasses import dataclass

from ballpass.trainer.bearings import PARTS, Orders

HARMONICS = 4
SLIP = 0.015  # rolling elements slip, so a line lies this far either side of its kinematic place
RESOLUTION_BINS = 2  # a Hann window merges lines that are closer


@dataclass(frozen=True)
class Line:
    part: str
    harmonic: int
    sideband: int  # in multiples of shaft speed
    fundamental: float  # the part's order

    @property
    def name(self) -> str:
        multiple = f"{self.harmonic} x " if self.harmonic > 1 else ""
        return multiple + self.part + {-1: " - shaft", 0: "", 1: " + shaft"}[self.sideband]

    @property
    def order(self) -> float:
        return self.harmonic * self.fundamental + self.sideband

    @property
    def span(self) -> tuple[float, float]:
        """The lowest and highest order at which to look for it."""
        room = SLIP * self.harmonic * self.fundamental
        return self.order - room, self.order + room


def fault_lines(orders: Orders) -> list[Line]:
    """The paper's lines, with the fundamentals first."""
    lines = [
        Line(part, harmonic, sideband, orders.of(part))
        for sideband in (0, -1, 1)
        for harmonic in range(1, HARMONICS + 1)
        for part in PARTS
    ]
    return [line for line in lines if line.span[0] > 0]


def collisions(chosen: Sequence[Line], known: Sequence[Line], bin_order: float) -> list[str]:
    """Names the pairs of different parts' lines that can pass for each other, those with a chosen line first.

    A chosen line is also tried against the shaft's harmonics. `bin_order` is a bin's width in orders.
    """
    ordered, found = list(dict.fromkeys([*chosen, *known])), []
    for index, line in enumerate(ordered):
        rivals = {other.name: other.order for other in ordered[index + 1 :] if other.part != line.part}
        if line in chosen:
            rivals[f"{round(line.order)} x shaft"] = round(line.order)
        reach = max(RESOLUTION_BINS * bin_order, line.span[1] - line.order)
        found += [
            f"{line.name} and {name}" for name, order in rivals.items() if abs(order - line.order) < reach
        ]
    return found
