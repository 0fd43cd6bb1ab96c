"""A few mutants of the kind that tests/benchmarks/mutations.py tries in hundreds."""

import random

import pytest

from support.mutation.mutants import Mutant, Site
from support.mutation.trials import Subject


@pytest.fixture(scope="module")
def subject(tmp_path_factory):
    """Setting it up checks that a comment passes both verify and the oracle."""
    return Subject(tmp_path_factory.mktemp("mutation"), "imported", windows=120)


def mutant_of(subject, old, new):
    path = subject.project.folder / "probe.c"
    text = path.read_text()
    return Mutant("constant", Site(path, text, text.index(old), text.index(old) + len(old)), new)


def test_verify_catches_the_random_mutants_that_change_a_result(subject):
    chance = random.Random(0)
    outcomes = [subject.trial(kind, chance).outcome for kind in ("immediate", "shift")]
    assert "caught" in outcomes and "missed" not in outcomes


def test_a_change_that_only_a_tie_of_scores_shows_is_caught(subject):
    trial = subject.attempt(
        mutant_of(subject, "scores[label] > scores[best]", "scores[label] >= scores[best]")
    )
    assert trial.verdict == "result"
