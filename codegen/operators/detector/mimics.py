"""What else may give a line where a fault would: the shaft, known orders, the mains, a drive or tones."""

from dataclasses import dataclass

import numpy as np

from ballpass.codegen.operators.base import Integers
from ballpass.codegen.operators.detector.bands import FIRST_OCTAVE, WHITENED
from ballpass.codegen.operators.detector.explained import KNOWN_HARMONICS
from ballpass.codegen.operators.detector.levels import DB, FULL_DEPTH
from ballpass.codegen.operators.detector.lines import BIN, FURTHEST, at, nearest_bin, per_mille, times_order
from ballpass.codegen.operators.detector.shaft import LOUD_HUM, Shaft

HARMONICS = np.arange(1, 4)
VISIBLE_HEIGHT = 9 * DB
VIOLENT_DEPTH = FULL_DEPTH - 9 * DB  # sound machines strike less hard than this on the shaft's harmonics
DROOP = 4 * DB  # the loss at the top of the spectrum, from averaging over a cell
LINE_WIDTH = BIN // 3  # a peak this near to a place lies on it
LONE_SHARE = 600  # per mille of the second line's height, which the first or the third must reach
KNOWN_ERROR = 6  # per mille, of a known order and the speed together

SYNCHRONOUS = 10  # per mille: a line this near to a harmonic of the shaft is synchronous
# A rattle is an impact once a turn, which raises all the shaft's harmonics alike.
RATTLE_LEAD = 9 * DB // 2  # a synchronous fault's lines stand this far above the next harmonics
LOAD_ZONE_LEAD = 10 * DB  # of an inner race's lines over their second sidebands
LOWEST_INNER_ORDER = 3500  # in thousandths. A coupling's third harmonic can have such sidebands too.
RATTLE_ORDER = 4  # the tolerance stops growing at this order, or rattles would hide many parts
RESOLVING_BINS = 26  # per order. With fewer, a part within 2% of a harmonic merges with it.
SPEED_NOISE = 2  # per mille, of a speed that was refined
HUM_MULTIPLES, HUM_ERROR = (1, 2, 3, 6), 3  # mains harmonics of motors and rectifiers; per mille
# A drive hums at twice its output frequency. As an order, that is the number of poles plus the slip.
MOST_POLE_PAIRS, DRIVE_BELOW, DRIVE_ABOVE = 4, 15, 30

# Steady tones raise an envelope's mean and not its floor, so the floor's depth falls. Where they also beat,
# they give lines with no impacts.
TONAL = 2 * DB  # of such dilution, which noise alone does not reach
# Whitening weakens tones, so their beats lose this much height in that band. Impacts keep theirs.
BEAT_LOSS, DRIVE_LOSS = 6 * DB, 3 * DB
BEAT_HEIGHT = 28 * DB  # a line that is still this high there is from impacts
EVEN_SPREAD = 8 * DB  # the first three lines of sharp impacts differ by no more
BEAT_SLIP = 55  # per mille above an even order, where the sidebands of a drive's carrier beat
MASKING = 3 * DB  # the mean of the bands' dilutions
MODEST_HEIGHT = 20 * DB  # a lower comb is in doubt as soon as the signal itself has as high a line
# From this band down a sound outer race shows its waviness, which stays below this height after whitening.
WAVY_BAND, WAVY_HEIGHT = FIRST_OCTAVE + 1, 13 * DB
TONE_LEAD = 5 * DB  # of a coupling's or a rotor's line in the signal itself, over its line in an envelope


def _miss(position: int, rate: int) -> int:
    """The distance from the nearest harmonic of a rate."""
    return abs((position + rate // 2) % rate - rate // 2)


def _stands_clear(row: Integers, position: int, spacing: int, least_lead: int = RATTLE_LEAD) -> bool:
    """Whether a comb's first two lines are well above those that lie so far to either side."""
    lines = position * HARMONICS[:2]
    leads = at(row, lines) - np.maximum(at(row, lines - spacing), at(row, lines + spacing))
    return bool(leads.sum() >= 2 * least_lead)


@dataclass(frozen=True)
class Band:
    """One band's spectrum in one window, with what is known of the machine."""

    row: int
    unexplained: Integers
    all_heights: Integers  # a row for each band, and a last one for the signal itself
    all_levels: Integers
    tonal_floors: Integers  # for each band, the depth below which its floor shows tones
    shaft: list[int]
    mains: list[int]
    known: list[int]  # the positions of the known orders, or 0

    @property
    def turn(self) -> int:
        return self.shaft[Shaft.POSITION]

    @property
    def heights(self) -> Integers:
        return self.all_heights[self.row]

    @property
    def levels(self) -> Integers:
        return self.all_levels[self.row]

    @property
    def whitened(self) -> Integers:
        return self.all_heights[WHITENED]

    def dilutions(self, position: int) -> Integers:
        """How far tones lower the floor's depth in each band."""
        return self.tonal_floors - at(self.all_levels[:-1], position) + at(self.all_heights[:-1], position)

    def droop(self, line: int) -> int:
        return DROOP * line * line // len(self.levels) ** 2

    def height(self, position: int) -> int:
        line = nearest_bin(position)
        return int(self.unexplained[line]) if 0 < line < len(self.unexplained) else 0

    def sidebands(self, position: int) -> tuple[int, int]:
        return self.height(position - self.turn), self.height(position + self.turn)

    def _miss(self, position: int) -> int:
        return _miss(position, self.turn)

    def is_synchronous(self, position: int, share: int) -> bool:
        return self._miss(position) <= per_mille(position, share)

    def is_rattle(self, position: int, share: int) -> bool:
        """An impact once a turn raises all the shaft's harmonics, and a wandering speed moves them."""
        # The whitened band is checked too, where it shows the line clearly.
        rows = self.heights, *[self.whitened] * bool(at(self.whitened, position) >= 2 * VISIBLE_HEIGHT)
        is_near = self._miss(position) <= per_mille(min(position, RATTLE_ORDER * self.turn), share)
        return is_near and not all(_stands_clear(row, position, self.turn) for row in rows)

    def has_load_zone(self, position: int) -> bool:
        """A load zone raises the lines next to an inner race's, while a rattle raises those beyond too."""
        return (
            position >= times_order(self.turn, LOWEST_INNER_ORDER)
            and self.has_sidebands(position, self.turn)
            and _stands_clear(self.heights, position, 2 * self.turn, LOAD_ZONE_LEAD)
        )

    def is_clear_of_the_shaft(self, position: int) -> bool:
        """Neither a rattle nor a beat gives one comb far above the shaft's other harmonics."""
        return _stands_clear(self.heights, position, self.turn) and not self.is_beat(position)

    def is_known(self, position: int) -> bool:
        """On one of a known order's first harmonics, or on a later one and no higher than its neighbours."""
        reach = LINE_WIDTH + per_mille(position, KNOWN_ERROR)
        return any(
            position - reach <= KNOWN_HARMONICS * rate or not _stands_clear(self.heights, position, rate)
            for rate in self.known
            if rate and _miss(position, rate) <= reach
        )

    def is_lone_second(self, position: int) -> bool:
        """Such a line is the first of impacts at twice the rate. Only a ball's comb is often like that."""
        first, second, third = at(self.heights, position * HARMONICS).tolist()
        return bool(max(first, third) < per_mille(second, LONE_SHARE))

    def is_shaft_instead(self, position: int, order: int) -> bool:
        """Whether the comb is no nearer to the part than a harmonic of the shaft that lies clear of it."""
        own = times_order(self.turn, order)
        gap = self._miss(own)
        return (
            self.turn >= RESOLVING_BINS * BIN
            and gap > per_mille(own, SYNCHRONOUS)
            and self.is_synchronous(position, SYNCHRONOUS)
            and abs(position - own) >= gap - per_mille(own, SPEED_NOISE)
        )

    def is_outer_sideband(self, position: int) -> bool:
        """The races' orders often differ by 2, so an outer race's second sideband may fit the inner."""
        own, lower = (
            int(at(self.levels, line + BIN * np.arange(-1, 2)).max())
            for line in (position, position - 2 * self.turn)
        )
        return lower > own and lower >= VIOLENT_DEPTH

    def is_tone(self, position: int, height: int) -> bool:
        """A turning part shakes the machine at its own rate, while impacts show mostly in the envelopes."""
        in_signal, own = (at(row, position * HARMONICS) for row in (self.all_heights[-1], self.heights))
        if height >= MODEST_HEIGHT:
            return bool(in_signal[0] > own[0] + TONE_LEAD)
        # A shaft that was not found may shake at a later harmonic alone.
        return bool(in_signal[0] >= height or in_signal[own.argmax()] > own.max())

    def may_be_wavy(self, position: int, height: int) -> bool:
        whitened = int(at(self.whitened, position))
        return self.row >= WAVY_BAND and height < MODEST_HEIGHT and whitened < WAVY_HEIGHT

    def is_among_tones(self, position: int) -> bool:
        """Tones fill most bands."""
        dilutions = self.dilutions(position) - self.droop(nearest_bin(position))
        return bool(dilutions.sum() > MASKING * len(dilutions))

    def is_masked(self, position: int) -> bool:
        """They fill this one too, so a comb in it may be far deeper than it seems."""
        return bool(self.dilutions(position)[self.row] > 0) and self.is_among_tones(position)

    def is_buried(self, position: int) -> bool:
        """With no sign of a running machine, a comb below a louder line may be the alias of hum."""
        if self.shaft[Shaft.HAS_LINE]:
            return False
        highest = self.heights.max()
        return bool(highest >= LOUD_HUM and highest > at(self.heights, position * HARMONICS).max())

    def is_hum(self, position: int, width: int = LINE_WIDTH) -> bool:
        reach = width + per_mille(position, HUM_ERROR)
        misses = (abs(position - multiple * mains) for mains in self.mains for multiple in HUM_MULTIPLES)
        return min(misses, default=FURTHEST) <= reach or any(
            self._is_buzz(position, 2 * mains, reach) for mains in self.mains if mains
        )

    def _is_buzz(self, position: int, rate: int, reach: int) -> bool:
        """A buzzing core's harmonics beat at every multiple of its rate, and any beat may be the highest."""
        return _miss(position, rate) <= reach and self.has_sidebands(position, rate)

    def is_beat(self, position: int) -> bool:
        """Tones fill a band, and the comb is weakened by whitening, uneven, or where a drive's tones beat."""
        lines, dilutions = position * HARMONICS, self.dilutions(position)
        is_drive, is_tonal = self._pole_pairs(position, SPEED_NOISE, BEAT_SLIP) > 0, dilutions[self.row] > 0
        if not (is_drive or is_tonal):
            return False
        sums = at(self.all_heights[:-1], lines).sum(axis=1)
        may_beat = at(self.whitened, position) < BEAT_HEIGHT
        # A rough machine raises the floor again, so where a drive's tones beat, less dilution will do.
        least_dilution = -TONAL if is_drive and may_beat else TONAL
        loss = (sums - sums[WHITENED]).max(where=dilutions > least_dilution, initial=0)
        if loss > 3 * (DRIVE_LOSS if is_drive else BEAT_LOSS):
            return True
        if not (is_tonal and may_beat):
            return False
        heights = at(self.heights, lines if nearest_bin(lines[-1]) < len(self.heights) else lines[:-1])
        return is_drive or bool(np.ptp(heights) > EVEN_SPREAD)

    def _pole_pairs(self, position: int, below: int, above: int) -> int:
        """Half the even order that a line lies on, within those shares per mille, or else 0."""
        pairs = (position + per_mille(position, below)) // (2 * self.turn)
        return pairs if position - 2 * pairs * self.turn <= per_mille(position, above) else 0

    def has_sidebands(self, position: int, spacing: int) -> bool:
        beside = at(self.heights, position * HARMONICS[:2, None] + [-spacing, spacing])
        return int(beside.sum()) >= 4 * VISIBLE_HEIGHT

    def is_drive(self, position: int) -> bool:
        return 1 <= self._pole_pairs(position, DRIVE_BELOW, DRIVE_ABOVE) <= MOST_POLE_PAIRS

    def is_shaft_or_drive(self, position: int) -> bool:
        # A loose part may strike every second turn.
        is_loose = position < self.turn and self.is_synchronous(2 * position, SYNCHRONOUS)
        is_shaft = self._miss(position) <= LINE_WIDTH + per_mille(position, SPEED_NOISE)
        return is_shaft or is_loose or self.is_drive(position)
