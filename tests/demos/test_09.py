import pytest


def test_the_mistake_is_missed_caught_shrunk_and_mended(run_lesson):
    ran = run_lesson(9)
    assert ran.lucky and not ran.in_network and ran.mended.checked == 21
    assert ran.in_network.op == ran.shrunk.op == "swish"
    assert "check_call(swish, tg.tensor(1.0, " in ran.printed
    assert ran.careful_rule(1, None, ran.xs) == pytest.approx(ran.slopes, abs=1e-8)
    assert ran.pictures == {"slopes"}
