"""Programs written for PyTorch run without it, and print the same words and the same numbers on both engines."""

import os
import re
import runpy
import struct
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import tinygrad_edu as tg

FOLDER = Path(__file__).with_name("programs")
PROGRAMS = sorted(path for path in FOLDER.glob("*.py") if path.name != "words.py")
# Beside each of these programs is what it printed under PyTorch 2.13.0 and torchvision 0.28.0.
RECORDED = sorted(Path(__file__).with_name("with_torchvision").glob("*.txt"))
NUMBER = re.compile(r"\s*(-?\d+\.\d*(?:e[-+]\d+)?)")  # whole numbers stay among the words, to be equal exactly


def printed_without_pytorch(program, folder):
    """Run a program in this folder, where any import that would reach the real packages fails."""
    for name in "torch", "torchvision":
        (folder / f"{name}.py").write_text(f"raise ImportError('{name} is not installed')")
    path = os.pathsep.join([str(folder), str(Path(tg.__file__).parents[1])])
    command = [sys.executable, "-m", "tinygrad_edu", "run", program]
    done = subprocess.run(command, cwd=folder, env=os.environ | {"PYTHONPATH": path}, capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout


@pytest.mark.filterwarnings("ignore:`torch.cuda.amp.GradScaler")
@pytest.mark.parametrize("program", PROGRAMS, ids=lambda path: path.stem)
def test_both_engines_print_the_same(program, request, capsys, monkeypatch, tmp_path):
    ours = printed_without_pytorch(program, tmp_path)
    request.getfixturevalue("torch")  # only now, so that the programs still run where PyTorch is absent
    monkeypatch.syspath_prepend(FOLDER)
    runpy.run_path(str(program), run_name="__main__")
    assert_same(ours, capsys.readouterr().out)


@pytest.mark.parametrize("record", RECORDED, ids=lambda path: path.stem)
def test_a_program_that_needs_torchvision_prints_what_it_did_there(record, tmp_path):
    write_pictures(tmp_path / "data")
    assert_same(printed_without_pytorch(record.with_suffix(".py"), tmp_path), record.read_text())


def example_on(page, folder):
    """Save the first whole program on a page of the manual. Return its path, and what the page says that it prints."""
    text = (Path(__file__).parents[2] / "docs" / page).read_text("utf-8")
    code, printed = re.search(r"^```py\n(.*?)^```.*?^```text\n(.*?)^```", text, re.S | re.M).groups()
    (folder / "example.py").write_text(code.replace("download=True", "download=False"))
    return folder / "example.py", printed


def test_the_manuals_first_program_prints_what_it_says_on_both_engines(tmp_path, request, capsys):
    program, printed = example_on("pytorch.md", tmp_path)
    assert_same(printed_without_pytorch(program, tmp_path), printed)
    request.getfixturevalue("torch")
    runpy.run_path(str(program))
    assert_same(capsys.readouterr().out, printed)


def test_the_manuals_torchvision_program_prints_what_it_says(tmp_path):
    write_pictures(tmp_path / "data")
    program, printed = example_on("data.md", tmp_path)
    assert printed_without_pytorch(program, tmp_path) == printed


def write_pictures(root):
    """The embedded digits, enlarged to 28 × 28, stand in for both of torchvision's data sets."""
    X, y = tg.datasets.digits()
    images = np.pad(np.kron(X[:400].numpy().reshape(-1, 8, 8), np.full((3, 3), 15)), [(0, 0), (2, 2), (2, 2)])
    arrays = images[:300], y[:300].numpy(), images[300:], y[300:400].numpy()
    for folder in root / "MNIST/raw", root / "FashionMNIST/raw":
        folder.mkdir(parents=True)
        for name, array in zip(tg.datasets.idx.NAMES, arrays, strict=True):
            header = struct.pack(f">4B{array.ndim}I", 0, 0, 8, array.ndim, *array.shape)
            (folder / name).write_bytes(header + array.astype(np.uint8).tobytes())


def assert_same(ours, theirs):
    got, expected = NUMBER.split(ours), NUMBER.split(theirs)
    assert got[::2] == expected[::2]
    assert len(expected[1::2]) >= 5
    for mine, number in zip(got[1::2], expected[1::2], strict=True):
        assert float(mine) == pytest.approx(float(number), rel=1e-4, abs=1.01 * last_digit(number))


def last_digit(number):
    """What the last printed digit is worth, since float32 rounding may tip it."""
    digits, _, exponent = number.partition("e")
    places = len(digits.partition(".")[2])
    return 10.0 ** (int(exponent or 0) - places) if places > 1 else 0
