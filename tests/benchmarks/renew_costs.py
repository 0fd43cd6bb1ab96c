"""Measures the seeded models again, and writes the baseline that the tests hold them to.

python tests/benchmarks/renew_costs.py
"""

import sys
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1]))

from support.costs import CASES, measure_case, write_baseline

if __name__ == "__main__":
    costs = {}
    for case in CASES:
        with tempfile.TemporaryDirectory() as folder:
            costs[case] = measure_case(case, Path(folder))
        print(case, costs[case])
    write_baseline(costs)
