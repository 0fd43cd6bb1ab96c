"""Covering points with a few ellipsoids that hold few decoys.

An ellipsoid is a centre and a matrix, which takes a point's offset from the centre into the unit ball.
"""

import math
import warnings

import numpy as np
from numpy.typing import NDArray

from ballpass.codegen.operators.base import Floats

_COVERED = 0.998  # before the surfaces are moved
_FEWEST_POINTS = 35  # for each ellipsoid
# With n points for each, ellipsoids are 1 + _SCARCITY / n times as wide, to hold unseen points.
_SCARCITY = 16
_LEAST_REACH = 3  # from a centre to its surface, in deviations
_ROUNDING = 0.2  # the variance that is added to each, since the points are integers
_BLUR = 0.055  # of a surface, in radii
_NEAR = 1.8  # radii, beyond which a decoy does not push at a surface
_DEEP = 0.6  # radii, within which a point does not
_FEW_DECOYS = 20  # not worth shutting out
_LEAST_SHARE = 0.1  # of the points nearest to an ellipsoid, at which it is one of a kind's own
_FOLDS, _CHUNK = 4, 2  # a fold takes so many independent points at a time, since neighbours overlap
_FEWEST_MEASURED, _ENOUGH_UNSEEN, _TAIL_POINTS = 100, 5000, 30  # independent points
_HARMLESS = 0.009  # of the decoys; a narrower cover would only lose more points
_DOUBT = 300  # independent points at which the aim is halved, since the estimate is then rough
_NARROWEST = 0.85  # radii
_STEPS, _STEPS_PER_CHOICE, _LARGEST_STEP = 100, 10, 0.02


class _Mixture:
    """Of Gaussians. More of them fit the points more closely, but each must then be wider for unseen ones."""

    def __init__(self, points: Floats, count: int, independent: float) -> None:
        from sklearn.exceptions import ConvergenceWarning
        from sklearn.mixture import GaussianMixture

        self._fit = GaussianMixture(count, reg_covar=_ROUNDING, max_iter=50, random_state=0)
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", ConvergenceWarning)  # it is only where the surfaces start
            self._fit.fit(np.resize(points, (max(2, len(points)), points.shape[1])).astype(float))
        self.widening = 1 + _SCARCITY * count / independent
        self.volume = points.shape[1] * np.log(self.widening) - self._fit.lower_bound_  # as a logarithm

    def ellipsoids(self, points: Floats) -> tuple[Floats, Floats]:
        """Their surfaces all lie at one density."""
        order = np.argsort(-self._fit.weights_, kind="stable")
        centres, matrices = self._fit.means_[order], self._fit.precisions_cholesky_[order]
        heights = 2 * np.log(self._fit.weights_[order] * np.linalg.det(matrices))
        floor = np.quantile((radii(points, centres, matrices) ** 2 - heights).min(axis=1), _COVERED)
        matrices /= np.sqrt(np.maximum(floor + heights, _LEAST_REACH**2))[:, None, None]
        return centres.astype(np.float32), matrices.astype(np.float32)


def cover(
    points: Floats, decoys: Floats, most: int, overlap: float, price: float, lost: float = 0
) -> tuple[Floats, Floats]:
    """The centres and matrices, fullest first. So many points as `overlap` count as one independent point.

    Losing one in `price` of the points is worth as much as shutting out two thirds of the decoys. Given a
    share of unseen points that may be `lost`, the ellipsoids are only as wide as that needs, unless few
    decoys lie beyond.
    """
    independent = len(points) / overlap
    is_measured = lost > 0 and independent >= _FEWEST_MEASURED
    worth = independent * (1 + is_measured)  # a measured width needs no margin, and so affords more
    count = max(1, min(most, int(worth / _FEWEST_POINTS), len(np.unique(points, axis=0))))
    best = _Mixture(points, count, worth)
    while count > 1 and (fewer := _Mixture(points, count // 2, worth)).volume < best.volume:
        best, count = fewer, count // 2
    centres, matrices = _tighten(points, decoys, price, *best.ellipsoids(points))
    if not is_measured:
        return centres, matrices / best.widening
    folds, unseen = np.arange(len(points)) // (_CHUNK * overlap) % _FOLDS, np.empty(0)
    for fold in range(min(_FOLDS, math.ceil(_FOLDS * _ENOUGH_UNSEEN / independent))):
        seen = points[folds != fold]
        fit = _tighten(seen, decoys, price, *_Mixture(seen, count, worth).ellipsoids(seen))
        unseen = np.append(unseen, radii(points[folds == fold], *fit).min(axis=1))
    harmless = float(np.quantile(radii(decoys, centres, matrices).min(axis=1), _HARMLESS))
    reach = max(harmless, _reach(unseen, len(unseen) / overlap, lost), _NARROWEST)
    return centres, matrices / min(reach, best.widening**2)  # never much wider than an unmeasured margin


def _reach(unseen: Floats, independent: float, lost: float) -> float:
    """The radius beyond which that share lies. Few points show none so rare, so their tail is extended."""
    lost *= independent / (independent + _DOUBT)
    tail = min(0.2, _TAIL_POINTS / independent)
    near, far = np.quantile(unseen, [1 - tail, 1 - tail / 4]).clip(min=_DEEP)
    return float(near * (far / near) ** math.log(tail / lost, 4))


def radii(points: Floats, centres: Floats, matrices: Floats) -> Floats:
    """For each point and ellipsoid: at most 1 inside it."""
    offsets = ((points - centre) @ matrix for centre, matrix in zip(centres, matrices, strict=True))
    return np.sqrt(np.column_stack([np.einsum("ij,ij->i", offset, offset) for offset in offsets]))


def needed_for(kinds: NDArray[np.bool_], reach: Floats) -> NDArray[np.bool_]:
    """For each row of `kinds`: the ellipsoids in which its points are common, and a few that hold the rest.

    `reach` has the points' `radii`.
    """
    nearest, inside = reach.argmin(axis=1), reach <= 1
    held, count = inside.any(axis=1), reach.shape[1]
    common = _LEAST_SHARE * np.bincount(nearest[held], minlength=count)
    needs = np.zeros((len(kinds), count), bool)
    for needed, chosen in zip(needs, kinds, strict=True):
        needed[:] = np.bincount(nearest[chosen & held], minlength=count) > common
        left = inside[chosen & ~inside[:, needed].any(axis=1)]
        while left.any():
            best = left.sum(axis=0).argmax()
            needed[best], left = True, left[~left[:, best]]
    return needs


def _tighten(
    points: Floats, decoys: Floats, price: float, centres: Floats, matrices: Floats
) -> tuple[Floats, Floats]:
    """Moves and bends the surfaces where that shuts out many decoys and few points.

    It descends, by Adam, on the logarithm of the decoys inside plus the price of the points outside. Surfaces
    are blurred, so that they keep their distance from the outermost points and hold unseen ones.
    """
    from scipy.special import expit

    count, size = centres.shape
    everything = np.vstack([points, decoys[radii(decoys, centres, matrices).min(axis=1) < _NEAR]])
    momentum, power = np.zeros((2, count, size + 1, size), np.float32)
    for step in range(_STEPS):
        if step % _STEPS_PER_CHOICE == 0:
            reach, own = radii(everything, centres, matrices), np.arange(len(everything)) < len(points)
            pushes = ~own | (reach.min(axis=1) > _DEEP)
            rows, own, owners = everything[pushes], own[pushes], reach[pushes].argmin(axis=1)
            members = (owners == np.arange(count)[:, None]).astype(np.float32)
        offsets = np.einsum("ij,ijk->ik", rows - centres[owners], matrices[owners])
        radius = np.linalg.norm(offsets, axis=1) + 1e-6
        beyond = expit((radius - 1) / _BLUR)
        inside = np.where(own, 0, 1 - beyond)
        weights = (own * np.float32(price / len(points)) - inside / (inside.sum() + _FEW_DECOYS)) * beyond
        # Within each ellipsoid's own ball, so that one step suits every direction. The last row is a shift.
        levers = np.column_stack([offsets, np.ones_like(radius)]) * (weights / radius)[:, None]
        pull = members @ (levers[:, :, None] * offsets[:, None]).reshape(len(rows), momentum[0].size)
        momentum = 0.8 * momentum + 0.2 * pull.reshape(momentum.shape)
        power = 0.95 * power + 0.05 * np.mean(pull**2, axis=1)[:, None, None]
        move = _LARGEST_STEP * (1 - step / _STEPS) * momentum / (np.sqrt(power) + 1e-5)
        centres = centres + (move[:, size:] @ np.linalg.inv(matrices))[:, 0]
        matrices = matrices - matrices @ move[:, :size]
    return centres, matrices
