import re
import subprocess
import sys
from xml.etree import ElementTree

import pytest

from tinygrad_edu import ops
from tinygrad_edu.cli import main


def test_the_tour_learns_checks_and_draws(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    assert main(["tour"]) == 0
    printed = capsys.readouterr().out
    assert float(re.search(r"accuracy: ([\d.]+)", printed)[1]) >= 0.95
    assert "they agree" in printed
    graph, curve = (ElementTree.parse(tmp_path / "output" / name).getroot() for name in ("graph.svg", "loss.svg"))
    assert {"X", "y", "w", "b", "z", "a", "loss"} <= {text.strip() for text in graph.itertext()}
    assert curve.tag.endswith("svg")


def test_the_tour_notices_a_wrong_rule(tmp_path, monkeypatch, capsys):
    rule = ops.mean.rules[0]
    monkeypatch.setattr(ops.mean, "rules", [lambda *args, **options: rule(*args, **options) * 1.001])
    assert main(["tour", "--out", str(tmp_path)]) == 1
    assert "DISAGREE" in capsys.readouterr().out


def test_a_file_in_the_folders_place(tmp_path):
    (tmp_path / "taken").touch()
    with pytest.raises(SystemExit, match="Choose another with --out"):
        main(["tour", "--out", str(tmp_path / "taken")])


def test_the_module_with_no_command_lists_them():
    done = subprocess.run([sys.executable, "-m", "tinygrad_edu"], capture_output=True, text=True, check=True)
    assert all(command in done.stdout for command in ("tour", "check", "run"))
