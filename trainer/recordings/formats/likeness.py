"""Measures of whether the numbers along a row are successive samples of one signal."""

from typing import NamedTuple

import numpy as np

from ballpass.trainer.recordings.formats.table import Block

_CLEAR_LEAD = 0.06  # in Fisher's z
_ORDER = 24  # of the samples that predict the next
_BAND = 64  # bins
_FEWEST_FOR_TURNS = 900  # samples


class Likeness(NamedTuple):
    """Each axis's correlations with itself as Fisher's z, by lag."""

    along: Block  # at lags that lead to another place in a row
    down: Block  # at lags of whole rows

    def is_by_column(self, chance: float) -> bool:
        """Whether each column follows itself and not its neighbours, as a channel does."""
        return bool(np.abs(self.down).max() > 3 * np.abs(self.along).max() + chance / 4)


def likeness_of(axes: Block, period: int) -> Likeness:
    """`axes` has a column for each, and `period` of its samples make a row of the file."""
    lags = np.arange(1, 4 * period + 1)
    steps = np.array([np.mean(np.square(axes[lag:] - axes[:-lag]), axis=0) for lag in lags])
    likeness = np.arctanh(np.clip(np.nan_to_num(1 - steps / (2 * axes.var(axis=0))), -1 + 1e-9, 1 - 1e-9))
    return Likeness(along=likeness[lags % period > 0], down=likeness[lags % period == 0])


def roughness(values: Block, step: int) -> float:
    return float(np.nanmean(np.square(values[step:] - values[:-step])))


def is_one_signal(rows: Block) -> bool:
    """Whether each number follows from those before it by one rule, across the end of a row too."""
    width, flat = rows.shape[1], rows.ravel().astype(float)
    order, chance = 2 * width + 4, chance_correlation(rows)
    along, down = (part[:, 0] for part in likeness_of(flat[:, None], width))
    past = np.lib.stride_tricks.sliding_window_view(flat, order + 1)
    together, apart = _error_of(past), np.mean([_error_of(past[place::width]) for place in range(width)])
    # What the other columns add to its own. Tones in unrelated channels add a little by chance.
    gain = np.log(_error_of(past[:, order % width :: width]) / together)
    if gain < (order + 40) / len(past) + min(0.08, np.square(down).max()):
        return False
    # One rule can follow any pure tones, so the neighbours must also be equally alike at each place.
    pairs = past[:, -2:].clip(*np.quantile(flat, [0.1, 0.9]))
    neighbours = [np.corrcoef(pairs[place::width].T)[0, 1] for place in range(width)]
    has_seam = np.ptp(np.arctanh(np.clip(neighbours, -0.9999, 0.9999))) > 1.5 * chance
    if has_seam or np.log(together / apart) > max(30 * np.sqrt(width * order) / len(past), gain / 6):
        return False
    # Sensors that hear one slow signal are about as alike at any lag, along or down.
    varies = np.ptp(along.reshape(4, -1), axis=0).max() > chance
    leads = np.abs(along).max() > np.abs(down).max() + _CLEAR_LEAD
    return bool(varies or leads or (gain > 0.5 and np.abs(along).max() < chance))


def takes_turns(samples: Block) -> bool:
    """Whether each place in a short cycle follows a rule of its own, and learns nothing from the others."""
    if len(samples) < _FEWEST_FOR_TURNS or (noise := _noise_in(samples)).var() <= samples.var() / 1000:
        return False
    past = np.lib.stride_tricks.sliding_window_view(noise, _ORDER + 1)
    together = _squared_errors(past)
    floor = np.median(together) + noise.var() / 100

    def gains(turn: int, step: int) -> Block:
        """Of a rule for each place over one for all, if it looks back in such steps."""
        places = [np.s_[place::turn] for place in range(turn)]
        ratios = [(together[at] + floor) / (_squared_errors(past[at, ::step]) + floor) for at in places]
        return np.log(np.concatenate(ratios))

    for turn in (2, 3, 4):
        if gains(turn, turn).mean() > -0.05:
            apart = gains(turn, 1) - (turn - 1) * _ORDER / len(past) / 2  # more weights gain that by chance
            if apart.mean() > max(0.01, 6 * apart.std() / np.sqrt(len(apart))):
                return True
    return False


def _noise_in(samples: Block) -> Block:
    """Without its tones and its peaks, which may keep step with the samples."""
    spectrum = np.fft.rfft(samples - samples.mean())
    bands = np.pad(np.abs(spectrum), (0, -len(spectrum) % _BAND), "reflect").reshape(-1, _BAND)
    spectrum[(bands > 3 * np.median(bands, axis=1, keepdims=True)).ravel()[: len(spectrum)]] = 0
    noise = np.fft.irfft(spectrum)
    return np.asarray(noise.clip(*np.quantile(noise, [0.02, 0.98])))


def _squared_errors(rows: Block) -> Block:
    """Of the last column, if the others predict it and a constant."""
    rows = rows - rows.mean(axis=0)
    products = rows.T @ rows
    return np.square(rows[:, -1] - rows[:, :-1] @ np.linalg.lstsq(products[:-1, :-1], products[:-1, -1])[0])


def _error_of(rows: Block) -> float:
    """The variance of those errors."""
    return float(_squared_errors(rows).sum() / max(1, len(rows) - rows.shape[1]) + 1e-12 * rows[:, -1].var())


def chance_correlation(rows: Block) -> float:
    """A correlation that so many rows of unrelated noise hardly reach."""
    return float(5 / np.sqrt(len(rows)))


def is_steady(rows: Block, turn: int, slack: float = 1) -> bool:
    """Whether places `turn` apart in a row are alike in level, in spread and in the steps that follow."""
    flat, width = rows.ravel(), rows.shape[1]
    steps = (np.abs(flat[lag:] - flat[:-lag]) for lag in range(turn, 4 * turn, turn))
    for values in (flat, np.abs(rows - rows.mean(axis=0)).ravel(), *steps):
        places = values[: len(values) // width * width].reshape(-1, width // turn, turn)
        chance = slack * (5 + width / turn / 8) * places.std(axis=0).mean(axis=0) / np.sqrt(len(places))
        if np.any(np.ptp(places.mean(axis=0), axis=0) > chance):
            return False
    return bool(np.ptp(rows, axis=0).any())
