"""Running independent fits, on every core where that pays."""

import os
import tempfile
import threading
import time
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from ballpass.trainer.progress import Progress, part_of

Result = TypeVar("Result")
Job = Callable[[Progress], Result]

_REPORT_SECONDS = 0.2


def run_jobs(jobs: Sequence[Job[Result]], processes: int | None, progress: Progress) -> list[Result]:
    """There is at most one process for each core. Results keep the order of the jobs."""
    import joblib

    processes = min(processes or len(jobs), len(jobs), joblib.cpu_count())
    if processes <= 1:
        return [
            job(part_of(progress, index / len(jobs), (index + 1) / len(jobs)))
            for index, job in enumerate(jobs)
        ]
    # Each job writes its progress into a file that all the processes map.
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        shares = np.memmap(Path(folder) / "progress", np.float32, "w+", shape=len(jobs))
        with _reporting(lambda: progress(float(shares.mean()))), warnings.catch_warnings():
            # joblib replaces a worker that has grown, as by importing torch, and loses nothing by it.
            warnings.filterwarnings("ignore", "A worker stopped while some jobs")
            parallel = joblib.Parallel(
                processes, max_nbytes=None, batch_size=1, initializer=_end_with, initargs=(os.getpid(),)
            )
            return parallel(joblib.delayed(_run)(job, shares, index) for index, job in enumerate(jobs))


def _end_with(parent: int) -> None:
    """A worker would otherwise finish its fit for nobody, when training is killed."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(_REPORT_SECONDS)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()


def _run(job: Job[Result], shares: NDArray[np.float32], index: int) -> Result:
    result = job(lambda share: shares.put(index, share))
    shares[index] = 1
    return result


@contextmanager
def _reporting(report: Callable[[], None]) -> Iterator[None]:
    finished = threading.Event()

    def repeat() -> None:
        while not finished.wait(_REPORT_SECONDS):
            report()

    reporter = threading.Thread(target=repeat)
    reporter.start()
    try:
        yield
    finally:
        finished.set()
        reporter.join()
    report()
