"""A few runs for each cause, and a few healthy ones. score.py runs them all."""

import pytest

from tests.diagnosis import tuning
from tests.diagnosis.score import diagnosed

QUICK = {cause: run for cause, _, run in reversed(tuning.CASES) if cause}


@pytest.mark.parametrize("cause", QUICK)
def test_a_planted_cause_is_named_first(cause):
    assert diagnosed(QUICK[cause]).findings[0].cause == cause
