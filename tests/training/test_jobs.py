import os
import time

import pytest

from ballpass.codegen.errors import InputError
from ballpass.trainer.fitting.jobs import run_jobs


def test_jobs_in_other_processes_keep_their_order_and_report_as_they_go(tmp_path):
    seen = tmp_path / "seen"

    def job(number):
        def run(progress):
            progress(0.5)
            deadline = time.monotonic() + 60
            while not seen.exists() and time.monotonic() < deadline:
                time.sleep(0.01)
            return number, seen.exists(), os.getpid() == parent

        return run

    parent = os.getpid()
    results = run_jobs([job(0), job(1)], 2, lambda share: 0 < share < 1 and seen.touch())
    assert results == [(0, True, False), (1, True, False)]


def test_a_refusal_in_another_process_reaches_the_user():
    def refuse(progress):
        raise InputError("no good")

    with pytest.raises(InputError, match="no good"):
        run_jobs([refuse, refuse], 2, lambda _: None)
