"""Learning the depths of a machine's own healthy lines. `train` and the monitor both use this rule."""

import numpy as np

from ballpass.codegen.operators.base import Integers
from ballpass.codegen.operators.detector.levels import DB

LARGEST_RISE = 1 * DB


def learn_depths(baseline: Integers, depths: Integers) -> Integers:
    """The baseline after one more healthy window. It starts as zeros.

    It follows the deepest line, but slowly, so that a short bad spell cannot blind the detector.
    """
    known = baseline.astype(np.int32)
    return np.where(known == 0, depths, np.clip(depths, known, known + LARGEST_RISE)).astype(np.uint8)
