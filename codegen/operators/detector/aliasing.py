"""Whether the whitened band's deepest line is the alias of impacts that are too fast for the spectrum.

An impact shows at once in the whitened band, and later in an octave, whose filters are longer and keep the
ringing. An alias's phase runs backwards, so there the octave seems to lead.
"""

import numpy as np

from ballpass.codegen.operators.base import Integers
from ballpass.codegen.operators.detector.bands import FIRST_OCTAVE, WHITENED
from ballpass.codegen.operators.detector.levels import TOWERING_DEPTH
from ballpass.codegen.operators.detector.phasors import SEGMENTS, phase, phase_steps, phasors

DRIFT_SHARE = 8  # of the spectrum. Lines below it are slow changes of level.


def possible_alias(spectrum: Integers) -> int:
    """The deepest line if it towers in the upper half, or else 0. Lower down, the delay hardly shows."""
    first = len(spectrum) // DRIFT_SHARE
    line = first + int(spectrum[first:].argmax())
    return line if 2 * line > len(spectrum) and spectrum[line] >= TOWERING_DEPTH else 0


def is_aliased(envelopes: Integers, line: int, length: int) -> bool:
    sums = [phasors(envelopes[band], line, length, SEGMENTS) for band in (WHITENED, FIRST_OCTAVE)]
    return bool(phase_steps(phase(*(np.sum(sums, axis=2).T >> 5)))[0] > 0)
