"""Each lesson, made into a notebook, runs in a real kernel and shows its pictures on the page."""

import re
from pathlib import Path

import pytest

jupytext = pytest.importorskip("jupytext")
nbclient = pytest.importorskip("nbclient")

DEMOS = Path(__file__).parents[2] / "demos"
FOLDERS = [str(DEMOS), str(DEMOS / "exercises"), str(DEMOS.parent)]
TEXT = "--max-characters 2000 --hidden 8 --epochs 1"
TINY = {
    "03": "--steps 5",
    "04": "--size 100",
    "05": "--epochs 1",
    "06": "--epochs 1 --spiral-steps 2",
    "07": "--max-characters 2000 --max-n 2",
    "08": f"{TEXT} --length 5",
    "10": f"{TEXT} --recall-steps 2 --delay 3",
    "11": "--epochs 1 --batch-size 512",
    "12": "--steps 11",
    "13": "--steps 3",
    "14": f"{TEXT} --reversal-steps 1 --heads 1 --steps 8",
    "15": "--rounds 1",
}


@pytest.fixture(scope="module")
def execute(tmp_path_factory):
    """Runs a percent script as a notebook, and gives its outputs. One kernel serves all, since starting one is slow."""
    folder = tmp_path_factory.mktemp("notebooks")
    client = nbclient.NotebookClient(jupytext.reads("", "py"), kernel_name="python3", timeout=300)

    def run(source):
        setup = f"# %%\nget_ipython().reset()\n__import__('sys').path[:0] = {FOLDERS}\n"
        client.nb = jupytext.reads(setup + source, "py:percent")
        for index, cell in enumerate(client.nb.cells):
            client.execute_cell(cell, index)
        return [output for cell in client.nb.cells for output in cell.get("outputs", [])]

    run.folder = folder
    with client.setup_kernel(cwd=str(folder)):
        yield run


@pytest.mark.parametrize("lesson", sorted(DEMOS.glob("[0-9]*.py")), ids=lambda path: path.stem)
def test_a_lesson_shows_its_pictures_inline(execute, lesson):
    source = lesson.read_text("utf-8")
    options = TINY.get(lesson.name[:2], "").split()
    outputs = execute(source.replace("lesson.start()", f"lesson.start(*{options})"))
    shown = [output.data for output in outputs if "data" in output]
    pictures = [data for data in shown if "image/png" in data or "<svg" in "".join(data.values())]
    drawn = re.findall(r"^(?:tg\.draw|lesson\.show|train)\(", source, re.MULTILINE)  # `train` shows a diagnosis
    assert len(pictures) == len(drawn) > 0
    assert [data for data in shown if list(data) == ["text/plain"]] == []  # no stray repr
    assert [output.text for output in outputs if output.get("name") == "stderr"] == []
    assert list(execute.folder.glob("output")) == []


def test_a_sheet_is_marked_in_a_notebook(execute):
    sheet = (DEMOS / "exercises" / "02_logistic_regression.py").read_text("utf-8")
    for answer in "a - y[i]", "X[i, j] * dz / m", "dz / m":
        sheet = sheet.replace("= todo()", f"= {answer}", 1)
    first, second = (output.data["text/html"] for output in execute(sheet))
    assert "The gradient by loops: right." in first
    assert "not done" in second and "a = todo()" in second


def test_a_notebook_can_run_a_lesson_as_a_script(execute):
    command = f'"{(DEMOS / "01_chain_rule.py").as_posix()}" --out pictures'
    outputs = execute(f"# %%\nget_ipython().run_line_magic('run', {command!r})")
    assert "Autograd gives 18" in "".join(output.get("text", "") for output in outputs)
    assert len(list(execute.folder.glob("pictures/*.png"))) == 3
