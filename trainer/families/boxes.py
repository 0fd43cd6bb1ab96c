"""Covering points with a few boxes that hold few decoys."""

import numpy as np
from numpy.typing import NDArray

from ballpass.codegen.operators.base import Floats, Integers

_COVERED = 0.9995
_FEWEST_POINTS = 15  # for each box
_SCARCITY = 8  # with n points for each, boxes are 1 + _SCARCITY / n times as wide, to hold unseen points
_LEAST_REACH = 4  # from a box's middle to its faces, in deviations
_ROUNDING = 0.45  # the deviation that is added to each, since the points are integers
_BLUR = 0.2  # of a face, in deviations
_NEAR = 4  # blurs outside a face, beyond which a decoy does not push at it
_PRICE = 160  # losing 1 / _PRICE of the points is worth as much as shutting out two thirds of the decoys
_FEW_DECOYS = 20  # not worth shutting out
_LEAST_SHARE = 0.1  # of the points nearest to a box, at which it is one of a kind's own
_STEPS, _STEPS_PER_CHOICE, _LARGEST_STEP = 100, 10, 0.3


def cover(points: Floats, decoys: Floats, most: int, overlap: float) -> tuple[Floats, Floats]:
    """The boxes' lower and upper bounds. So many points as `overlap` count as one independent point."""
    from sklearn.cluster import KMeans

    independent = len(points) / overlap
    count = max(1, min(most, int(independent / _FEWEST_POINTS), len(np.unique(points, axis=0))))
    owners = KMeans(count, n_init=3, random_state=0).fit_predict(points)
    clusters = [points[owners == owner] for owner in np.unique(owners)]
    middles, deviations = (
        np.stack([of(cluster, axis=0) for cluster in clusters]) for of in (np.mean, np.std)
    )
    deviations = np.hypot(deviations, _ROUNDING)
    deviations *= 1 + _SCARCITY * count / independent
    reach = max(_LEAST_REACH, np.quantile(_distances(points, middles, deviations).min(axis=1), _COVERED))
    middles, deviations = np.hstack([-middles, middles]), np.tile(deviations, 2)
    faces = _tighten(points, decoys, (middles + reach * deviations).astype(np.float32), _BLUR * deviations)
    low, high = np.hsplit(faces, 2)
    return -low, high


def holding(points: Floats | Integers, low: Integers, high: Integers) -> NDArray[np.bool_]:
    """For each point and box."""
    return np.all((points[:, None] >= low) & (points[:, None] <= high), axis=2)


def needed_for(kinds: NDArray[np.bool_], points: Floats, low: Integers, high: Integers) -> NDArray[np.bool_]:
    """For each row of `kinds`: the boxes in which its points are common, and a few that hold the rest."""
    reaches = (high.astype(np.float32) - low) / 2
    nearest = _distances(points, low.astype(np.float32) + reaches, reaches + 0.5).argmin(axis=1)
    inside = holding(points, low, high)
    held = inside.any(axis=1)
    common = _LEAST_SHARE * np.bincount(nearest[held], minlength=len(low))
    needs = np.zeros((len(kinds), len(low)), bool)
    for needed, chosen in zip(needs, kinds, strict=True):
        needed[:] = np.bincount(nearest[chosen & held], minlength=len(low)) > common
        left = inside[chosen & ~inside[:, needed].any(axis=1)]
        while left.any():
            box = left.sum(axis=0).argmax()
            needed[box], left = True, left[~left[:, box]]
    return needs


def _distances(points: Floats, middles: Floats, deviations: Floats) -> Floats:
    return np.asarray((np.abs(points.T[:, :, None] - middles.T[:, None]) / deviations.T[:, None]).max(axis=0))


def _tighten(points: Floats, decoys: Floats, faces: Floats, blur: Floats) -> Floats:
    """Draws faces in where that shuts out many decoys and few points. A low face is a high one, negated.

    It descends, by Adam, on the logarithm of the decoys inside plus the price of the points outside. Faces
    are blurred, so that they keep their distance from the outermost points and hold unseen ones.
    """
    from scipy.special import expit

    def nearest(rows: Floats) -> tuple[Integers, Floats]:
        excess = np.full((len(rows), len(faces)), -np.inf, np.float32)
        for values, face, scale in zip(rows.T, faces.T, blur.T, strict=True):
            np.maximum(excess, (values[:, None] - face) / scale, out=excess)
        return excess.argmin(axis=1), excess.min(axis=1)

    points, decoys = (np.hstack([-rows, rows]) for rows in (points, decoys))
    rows = np.vstack([points, decoys[nearest(decoys)[1] < _NEAR]])
    own, widest = np.arange(len(rows)) < len(points), faces
    momentum, power = np.zeros((2, *faces.shape), np.float32)
    for step in range(_STEPS):
        if step % _STEPS_PER_CHOICE == 0:
            owners = nearest(rows)[0]
            members = (owners == np.arange(len(faces))[:, None]).astype(np.float32)
        beyond = expit((rows - faces[owners]) / blur[owners])
        inside = np.where(own, 0, (1 - beyond).prod(axis=1))
        weights = own * np.float32(_PRICE / len(points)) - inside / (inside.sum() + _FEW_DECOYS)
        pull = members @ (weights[:, None] * beyond)
        momentum, power = 0.8 * momentum + 0.2 * pull, 0.95 * power + 0.05 * pull**2
        move = _LARGEST_STEP * (1 - step / _STEPS) * momentum / (np.sqrt(power) + 1e-5)
        faces = np.minimum(faces + move * blur, widest)
    return faces
