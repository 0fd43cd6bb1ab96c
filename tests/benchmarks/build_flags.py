"""Every model, built with every set of flags for every instruction set, and run under interrupts.

python tests/benchmarks/build_flags.py [WORD ...]

Words such as `physics`, `m55` or `clang` keep only the cases that have them all.
"""

import sys
import tempfile
from itertools import product
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1]))

from support.flags import BUILDS, SUBJECTS, check_case

# Cores that run the same kernels take turns.
CORES = [
    ("cortex-m0", "cortex-m0plus"),
    ("cortex-m3",),
    ("cortex-m4", "cortex-m7", "cortex-m33"),
    ("cortex-m55",),
]


def cases():
    for (row, build), (column, subject), cores in product(enumerate(BUILDS), enumerate(SUBJECTS), CORES):
        yield subject, cores[(row + column) % len(cores)], build


if __name__ == "__main__":
    chosen = [case for case in cases() if all(word in " ".join(case) for word in sys.argv[1:])]
    failures = 0
    for case in chosen:
        with tempfile.TemporaryDirectory() as folder:
            try:
                outcome = f"{check_case(*case, Path(folder))} bytes of stack"
            except AssertionError as error:
                outcome, failures = f"FAILED: {str(error)[:600]}", failures + 1
        print(f"{', '.join(case)}: {outcome}", flush=True)
    print(f"{len(chosen) - failures} of {len(chosen)} cases passed.")
    sys.exit(failures > 0)
