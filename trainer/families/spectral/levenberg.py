"""Levenberg-Marquardt, with MacKay's Bayesian choice of the weight decay as an option."""

from collections.abc import Callable, Iterator

import numpy as np

from ballpass.codegen.operators.base import Floats
from ballpass.trainer.progress import Progress

_DAMPING_STEP = 4
_DAMPING_RANGE = (1e-7, 1e10)
_DECAY_RANGE = (0.1, 10)  # overlapping windows overstate the evidence, which would drive the decay to zero


def minimise(
    start: Floats,
    residuals: Callable[[Floats], Floats],
    jacobian: Callable[[Floats], Floats],
    epochs: int,
    bayesian: bool,
    progress: Progress,
) -> Iterator[Floats]:
    """Yields the start, and then each step that lowers `sum(residuals**2) + decay * sum(weights**2)`."""
    weights, errors = start, residuals(start)
    damping, decay = 10.0, _DECAY_RANGE[0] if bayesian else 0.0
    yield weights
    for epoch in range(epochs):
        slopes = jacobian(weights)
        curvatures, directions = _spectrum(slopes)
        if bayesian and epoch:
            in_use = (curvatures / (curvatures + decay)).sum()
            noise = errors @ errors / max(len(errors) - in_use, 1)
            decay = float(np.clip(noise * in_use / (weights @ weights), *_DECAY_RANGE))
        gradient = slopes.T @ errors + decay * weights
        along = directions.T @ gradient
        across = gradient - directions @ along
        cost = errors @ errors + decay * weights @ weights
        while True:
            stiffness = decay + damping
            trial = weights - directions @ (along / (curvatures + stiffness)) - across / stiffness
            trial_errors = residuals(trial)
            if trial_errors @ trial_errors + decay * trial @ trial < cost:
                break
            damping *= _DAMPING_STEP
            if damping > _DAMPING_RANGE[1]:
                return
        weights, errors = trial, trial_errors
        damping = max(damping / _DAMPING_STEP, _DAMPING_RANGE[0])
        progress((epoch + 1) / epochs)
        yield weights


def _spectrum(slopes: Floats) -> tuple[Floats, Floats]:
    """The eigenvalues and eigenvectors of `slopes.T @ slopes`, which serve every damping that is tried."""
    if len(slopes) >= slopes.shape[1]:
        values, vectors = np.linalg.eigh(slopes.T @ slopes)
        return values.clip(min=0), vectors
    # With more weights than residuals, the smaller product has the same eigenvalues but for zeros.
    values, vectors = np.linalg.eigh(slopes @ slopes.T)
    kept = values > 1e-10 * values[-1]
    return values[kept], slopes.T @ (vectors[:, kept] / np.sqrt(values[kept]))
