"""Programs written for PyTorch print the same words, and the same numbers, on both engines."""

import re
import runpy
import subprocess
import sys
from pathlib import Path

import pytest

FOLDER = Path(__file__).with_name("programs")
PROGRAMS = sorted(path for path in FOLDER.glob("*.py") if path.name != "words.py")
NUMBER = re.compile(r"\s*(-?\d+\.\d*(?:e[-+]\d+)?)")  # whole numbers stay among the words, to be equal exactly


@pytest.mark.parametrize("program", PROGRAMS, ids=lambda path: path.stem)
def test_both_engines_print_the_same(program, request, capsys, monkeypatch):
    ours = subprocess.run([sys.executable, "-m", "tinygrad_edu", "run", program], capture_output=True, text=True)
    assert (ours.returncode, ours.stderr) == (0, "")

    request.getfixturevalue("torch")  # only now, so that the programs still run where PyTorch is absent
    monkeypatch.syspath_prepend(FOLDER)
    runpy.run_path(str(program), run_name="__main__")
    got, expected = NUMBER.split(ours.stdout), NUMBER.split(capsys.readouterr().out)

    assert got[::2] == expected[::2]
    assert len(expected[1::2]) >= 5
    for mine, theirs in zip(got[1::2], expected[1::2], strict=True):
        assert float(mine) == pytest.approx(float(theirs), rel=1e-4, abs=1.01 * last_digit(theirs))


def last_digit(number):
    """What the last printed digit is worth, since float32 rounding may tip it."""
    digits, _, exponent = number.partition("e")
    places = len(digits.partition(".")[2])
    return 10.0 ** (int(exponent or 0) - places) if places > 1 else 0
