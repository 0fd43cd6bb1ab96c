"""Running independent fits, on every core where that pays."""

import logging
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import TypeVar

from ballpass.trainer.families.base import Progress

Result = TypeVar("Result")
Job = Callable[[Progress], Result]


def run_jobs(jobs: Sequence[Job[Result]], processes: int | None, progress: Progress) -> list[Result]:
    """With `processes` None there is one for each core. Results keep the order of the jobs."""
    import joblib

    processes = min(processes or joblib.cpu_count(), len(jobs))
    if processes <= 1:
        return [job(part_of(progress, index, len(jobs))) for index, job in enumerate(jobs)]
    results = []
    parallel = joblib.Parallel(processes, return_as="generator", max_nbytes=None, batch_size=1)
    for result in parallel(joblib.delayed(job)(lambda _: None) for job in jobs):
        results.append(result)
        progress(len(results) / len(jobs))
    return results


def part_of(progress: Progress, index: int, parts: int) -> Progress:
    return lambda share: progress((index + share) / parts)


@contextmanager
def without_notices() -> Iterator[None]:
    """For trial fits, whose notices the final one repeats."""
    before = logging.root.manager.disable
    logging.disable(logging.WARNING)
    try:
        yield
    finally:
        logging.disable(before)
