"""Places where a file hints at a break, and what the signal says about them."""

from enum import Enum, IntEnum, auto

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]

FEWEST_JUDGED = 16  # places, where no single one shows a jump
_JUDGED_SAMPLES, _JUDGED_PLACES = 1 << 14, 1 << 12
_ORDER = 16  # of the samples that predict the next
_SURE = 4  # deviations


class Seam(IntEnum):
    """How likely a break is. The signal can move that by one step."""

    NONE = -1
    POSSIBLE = 0
    LIKELY = 1
    SURE = 2


class Sign(IntEnum):
    """What the signal does at some places. It is also the step by which that moves a `Seam`."""

    RUNS_ON = -1
    UNCLEAR = 0  # as white noise always is
    JUMPS = 1


class Follows(Enum):
    """Which earlier rows predict a row, where a column gives each row a code."""

    OWN_CODE = auto()  # the codes tell sensors apart
    UNCLEAR = auto()
    ABOVE = auto()  # one sensor, or several that hear one signal
    ABOVE_EVENLY = auto()  # and as well at every code, which several sensors' rows do not


def breaks_among(seams: dict[int, Seam], samples: NDArray[np.float32]) -> list[int]:
    """Seams of one likelihood are judged together, since a single one says little."""
    breaks = []
    for kind in set(seams.values()):
        starts = [at for at, seam in seams.items() if seam == kind and 0 < at < len(samples)]
        breaks += starts if kind + jumps_at(samples, np.array(starts)) > 0 else []
    return breaks


def jumps_at(samples: NDArray[np.float32], starts: NDArray[np.intp]) -> Sign:
    if not len(starts := starts[starts < len(samples)]):
        return Sign.UNCLEAR
    model = Predictor(samples, starts)
    surprises, missed, carried = model.across(starts[:_JUDGED_PLACES])
    # Bounded, so that a few lost packets do not count for all. A lone one must outdo a bearing's impact.
    mean = np.minimum(surprises, max(9, 40 / len(starts))).mean()
    limit = max(2.5, 1.3 + 7 / np.sqrt(len(starts)), 25 / len(starts))
    if mean > limit or _outweighs(missed, carried - missed):
        return Sign.JUMPS
    would_show = limit < model.unrelated / 2
    return Sign.RUNS_ON if would_show or _runs_on(surprises, missed, carried) else Sign.UNCLEAR


def surely_runs_on(samples: NDArray[np.float32], starts: NDArray[np.intp]) -> bool:
    """Whether it is seen to, at many places. A signal of rare impacts seldom shows a jump in any case."""
    return bool(len(starts)) and _runs_on(*Predictor(samples, starts).across(starts[:_JUDGED_PLACES]))


def _runs_on(surprises: Floats, missed: Floats, carried: Floats) -> bool:
    return bool(np.minimum(surprises, 9).mean() < 2) and _outweighs(carried - missed, 2 * missed)


def rows_follow(signals: list[Floats], codes: NDArray[np.intp]) -> Follows:
    own, changes = np.argsort(codes, kind="stable"), np.diff(codes, prepend=codes[0]) != 0
    kinds, are_alike = 2 * codes.astype(int) + changes, True
    # By how much the rows with a row's own code predict it better, from one sample and from many.
    leads = np.zeros((2, len(codes)))
    for signal in filter(np.ptp, signals):
        for lead, order in zip(leads, (1, _ORDER), strict=True):
            above, apart = _errors(signal, order), _errors(signal[own], order)[np.argsort(own)]
            floor = np.median(above) + 1e-4 * signal.var()
            sizes = np.log(above + floor)  # so that an impact does not count for all
            lead += sizes - np.log(apart + floor)
            sums = np.bincount(kinds, sizes - sizes.mean())
            are_alike &= bool(np.all(np.abs(sums) <= _SURE * sizes.std() * np.sqrt(np.bincount(kinds))))
    if _outweighs(leads[1], np.zeros(1)):
        return Follows.OWN_CODE
    if not any(_outweighs(-lead, np.zeros(1)) for lead in leads):
        return Follows.UNCLEAR
    return Follows.ABOVE_EVENLY if are_alike else Follows.ABOVE


def _errors(signal: Floats, order: int) -> Floats:
    """Squared, of the best prediction of each sample from the `order` before it."""
    past = np.lib.stride_tricks.sliding_window_view(np.pad(signal - signal.mean(), (order, 0)), order + 1)
    return np.square(past[:, -1] - past[:, :-1] @ np.linalg.lstsq(past[order:, :-1], past[order:, -1])[0])


def _outweighs(these: Floats, others: Floats) -> bool:
    """Whether `these` are the larger, and above zero by more than chance."""
    chance = _SURE * np.sqrt(len(these)) * these.std()
    return len(these) >= FEWEST_JUDGED and bool(these.sum() > max(others.sum(), chance))


class Predictor:
    """Of each sample from those before it. It is fitted away from the `starts`, where the signal may jump."""

    def __init__(self, samples: NDArray[np.float32], starts: NDArray[np.intp]) -> None:
        order = int(np.clip(np.median(np.diff(starts, prepend=0)) // 2, 1, _ORDER))
        places = np.arange(min(len(samples), _JUDGED_SAMPLES))
        places = places[~np.isin(places, starts[: len(places), None] + np.arange(order))]
        self._samples, self._level = samples, samples[:_JUDGED_SAMPLES].mean(dtype=float)
        inside = self._near(places[places >= order], -np.arange(order + 1))
        self._weights, self._usual, self._bias, self.unrelated = np.zeros(order + 1), np.inf, 0.0, 1.0
        if len(inside) >= 8 * order and inside.any():
            self._weights = np.append(-1, np.linalg.lstsq(inside[:, 1:], inside[:, 0])[0])
            spread = np.mean(np.square(inside))
            self._usual = np.mean(np.square(inside @ self._weights)) + 1e-9 * spread
            self.unrelated = float(2 * spread / self._usual - 1)  # the surprise at a jump
            clear = places[np.isin(places + order - 1, places) & (places >= order)]
            # Where impacts come and go, one rule is a little wrong everywhere. It also learns some noise.
            _, missed, carried = self.across(
                clear[:: len(clear) // _JUDGED_PLACES + 1] if len(clear) else places
            )
            self._bias = float(
                missed.mean() + self._usual * order**2 / len(inside) / (carried.mean() + 1e-30)
            )

    def across(self, starts: NDArray[np.intp]) -> tuple[Floats, Floats, Floats]:
        """For each: its squared error over the usual one, and two measures for a signal too rough for that.

        The last is the size of what the samples before it add to the predictions after it. The other is how
        much of that goes wrong: on average all at a jump, and none where the signal runs on.
        """
        order = len(self._weights) - 1
        taps = np.array([np.pad(self._weights[::-1], (at, order - 1 - at)) for at in range(order)]).T
        near = self._near(starts, np.arange(-order, order))
        errors, carried = near @ taps, near[:, :order] @ taps[:order]
        size = np.linalg.norm(carried, axis=1)
        missed = np.einsum("ij,ij->i", errors, carried) / np.maximum(size, 1e-30)
        return np.square(errors[:, 0]) / self._usual, missed - self._bias, size - self._bias

    def _near(self, places: NDArray[np.intp], offsets: NDArray[np.intp]) -> Floats:
        return np.asarray(self._samples.take(places[:, None] + offsets, mode="clip") - self._level)
