"""The wheel installs and works under Pyodide, the Python that runs in a browser. Here it runs under Node.

PYODIDE names the folder of npm's package, and PYODIDE_WHEELS a folder of wheels for it. .ci/run sets up both.
"""

import json
import math
import os
import shutil
import subprocess
from pathlib import Path

import pytest

HERE = Path(__file__).parent


@pytest.mark.skipif("PYODIDE" not in os.environ, reason="needs Pyodide: see .ci/run")
def test_a_class_in_a_browser(tmp_path):
    shutil.copytree(os.environ["PYODIDE_WHEELS"], tmp_path / "wheels")
    shutil.copytree(HERE.parents[1] / "demos" / "exercises", tmp_path / "exercises")
    shutil.copy(Path(os.environ["PYODIDE"], "pyodide-lock.json"), tmp_path)
    shutil.copy(HERE / "in_pyodide.py", tmp_path / "main.py")
    command = ["node", HERE / "pyodide.mjs", os.environ["PYODIDE"], tmp_path]
    ran = subprocess.run(command, capture_output=True, encoding="utf-8")
    assert ran.returncode == 0, ran.stderr

    results = json.loads((tmp_path / "results.json").read_text())
    assert results["accuracy"] > 0.9 and "def program(" in results["program"]
    assert "x·(a − y)" in results["explanation"]
    assert "data-tinygrad-dot" in results["picture"]["text/html"]
    assert results["derived"] == pytest.approx(2 * (1 / (1 + math.exp(-1)) - 1))
    assert results["deep"] == 5001
    assert (results["right rules"], results["blamed"]) == ("passed", "wrong")
    assert "pip install pydoc_data" in results["corpus"]
    assert set(results["marks"]) == {"right"} and len(results["marks"]) > 20
