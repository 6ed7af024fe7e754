import ctypes

import pytest

from tests.safety.run import CALLS, Fault, run


@pytest.mark.parametrize(("family", "calls"), CALLS.items())
def test_a_bad_call_gets_an_error_or_a_right_answer(family, calls):
    assert 0.15 * calls < run(family, range(calls)) < 0.85 * calls


def crash_sometimes(random):
    return random.random() < 0.9 or ctypes.string_at(0)


def test_a_crash_is_reported_with_its_seed():
    with pytest.raises(Fault, match="status -11 at seed 2"):
        run("test_bad_calls.crash_sometimes", range(5))
