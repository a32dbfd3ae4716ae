import runpy
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest

DEMOS = Path(__file__).parents[2] / "demos"


@pytest.fixture
def run_lesson(tmp_path, monkeypatch, capsys):
    """Runs a lesson as a script. Gives its variables, with what it `printed` and the `pictures` that it saved."""
    monkeypatch.syspath_prepend(DEMOS)

    def run(number, *options):
        (script,) = DEMOS.glob(f"{number:02}_*.py")
        monkeypatch.setattr(sys, "argv", [script.name, "--out", str(tmp_path / "out"), *map(str, options)])
        names = runpy.run_path(str(script), run_name="__main__")
        pictures = {path.stem[10:] for path in tmp_path.glob("out/*.png") if path.read_bytes().startswith(b"\x89PNG")}
        return SimpleNamespace(**names, printed=capsys.readouterr().out, pictures=pictures)

    return run
