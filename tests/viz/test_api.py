import os
import re
import runpy
import subprocess
import sys
from pathlib import Path

import graphviz
import numpy as np
import pytest

import tinygrad_edu as tg
from tinygrad_edu import nn

DOCS = Path(__file__).parents[2] / "docs"


@pytest.mark.parametrize(
    ("name", "start"),
    [("g.svg", b"<?xml"), ("g.PNG", b"\x89PNG"), ("g.pdf", b"%PDF"), ("图.dot", b"digraph"), ("g.html", b"<!doctype")],
)
def test_the_suffix_picks_the_format_and_no_dot_is_needed(name, start, neuron, tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", "")
    assert isinstance(tg.draw(neuron["L"], tmp_path / name), graphviz.Digraph)
    assert (tmp_path / name).read_bytes().startswith(start)
    assert os.listdir(tmp_path) == [name]


def test_the_digraphs_own_methods_need_no_dot(neuron, tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", "")
    graph = tg.draw(neuron["L"]).copy()
    graph.node("extra", "my note")
    assert "my note" in graph._repr_mimebundle_()["image/svg+xml"]
    assert Path(graph.render(tmp_path / "g", format="png")).read_bytes().startswith(b"\x89PNG")
    graph.render(outfile=tmp_path / "h.svg", cleanup=True)
    assert "my note" in (tmp_path / "h.svg").read_text("utf-8")


def test_a_script_prints_nothing_and_gives_the_same_text_each_time(tmp_path):
    script = """if True:
        import sys, tinygrad_edu as tg
        tg.manual_seed(0)
        cell, state = tg.nn.GRUCell(2, 3), None
        for x in tg.randn(9, 1, 2):
            state = cell(x, state)
        tg.draw(state.sum(), sys.argv[1])
    """
    for seed in "12":
        env = os.environ | {"PYTHONHASHSEED": seed}
        done = subprocess.run([sys.executable, "-c", script, tmp_path / f"{seed}.html"], env=env, capture_output=True)
        assert (done.returncode, done.stdout, done.stderr) == (0, b"", b"")
    assert (tmp_path / "1.html").read_bytes() == (tmp_path / "2.html").read_bytes()
    assert "cell.weight_hh" in (tmp_path / "1.html").read_text("utf-8")


def test_looking_changes_nothing(tmp_path):
    net = nn.Sequential(nn.Linear(20, 20), nn.Dropout(), nn.Linear(20, 1))
    loss = net(tg.randn(10, 20)).sum()
    random_state = tg.get_rng_state()
    tg.draw(loss, tmp_path / "g.html")
    steps = tg.explain(loss)
    assert all(p.grad is None for p in net.parameters())
    assert tg.equal(tg.get_rng_state(), random_state) and tg.is_grad_enabled()
    loss.backward()
    np.testing.assert_allclose(steps[-2].total, net[0].weight.grad.numpy(), atol=1e-6)


def test_the_picture_is_the_same_before_and_after_backward(neuron):
    before = tg.draw(neuron["L"]).source
    neuron["L"].backward()
    (neuron["w"] * 100).backward()  # which is in w.grad, but is no gradient of L
    assert tg.draw(neuron["L"]).source == before


def test_the_graph_of_a_gradient_shows_second_derivatives(seen):
    x = tg.tensor(2.0, requires_grad=True)
    y = x**3
    (slope,) = tg.autograd.grad(y, x, create_graph=True)
    picture = seen(tg.draw([slope, y]))
    assert picture.boxes["x"] == "parameter value 2 grad 12"
    assert picture.boxes["y"] == "= x³ value 8"
    assert "∂slope/∂box" in picture.text


def test_an_output_of_several_numbers_has_gradients_only_if_given_one(seen):
    x = tg.tensor([1.0, 2.0], requires_grad=True)
    y = x * x
    assert "grad" not in seen(tg.draw(y)).text
    assert seen(tg.draw(y, gradient=tg.tensor([1.0, 10.0]))).boxes["x"].endswith("grad 2 40")
    assert tg.explain(y, gradient=[1, 10])[-1].total.tolist() == [2, 40]
    with pytest.raises(ValueError, match=r"shape \(2,\). Reduce it"):
        tg.explain(y)
    with pytest.raises(ValueError, match=r"gradient has shape \(3,\), but y has \(2,\)"):
        tg.explain(y, gradient=[1, 2, 3])


def test_a_leaf_alone(seen, tmp_path):
    w = tg.tensor(2.0, requires_grad=True)
    assert seen(tg.draw([w, w], tmp_path / "g.html")).boxes == {"w": "parameter value 2 grad 1"}
    assert str(tg.explain(w)) == "Backward from w = 2\n    ∂w/∂w = 1"


@pytest.mark.parametrize("show", [tg.draw, tg.explain])
@pytest.mark.parametrize(
    ("wrong", "words"),
    [
        (nn.Linear(1, 1), r"Pass what it computes: tg\.\w+\(model\(x\)"),
        (tg.ones(1), "not tracked.*requires_grad=True"),
        (0.5, "of type float. Pass the tensor itself"),
        ([], "takes a tensor"),
    ],
)
def test_the_wrong_thing_is_told_what_to_pass(show, wrong, words):
    with pytest.raises((TypeError, ValueError), match=words):
        show(wrong)


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"path": "g.gif"}, "Use one of .svg"),
        ({"path": ""}, "Use one of .svg"),
        ({"path": tg.ones(1)}, "several tensors as a list"),
        ({"depth": -1}, "depth counts"),
        ({"limit": 10**6}, "from 1 to 500"),
        ({"direction": "up"}, "'LR'"),
        ({"blank": True}, "blank is 'gradients', or 'values'"),
        ({"blank": "values", "path": "g.html"}, "shows the answers"),
        ({"names": {"w": 2.0}}, "not str to float"),
        ({"names": {tg.ones(1): "w"}}, "not Tensor to str"),
    ],
)
def test_bad_options_are_refused(options, words, neuron):
    with pytest.raises((TypeError, ValueError), match=words):
        tg.draw(neuron["L"], **options)


def test_too_many_outputs_are_refused():
    with pytest.raises(ValueError, match="Pass fewer"):
        tg.draw(list(tg.ones(501, requires_grad=True)))


def test_the_gallery_is_rebuilt_by_one_command_and_fits_slides(tmp_path):
    runpy.run_path(str(DOCS / "gallery.py"))["gallery"](tmp_path)
    kept = sorted(DOCS.glob("images/gallery_*.svg"))
    assert sorted(os.listdir(tmp_path)) == [path.name for path in kept]
    for path in kept:  # the layout depends on the fonts installed, so compare the boxes
        assert boxes_in(tmp_path / path.name) == boxes_in(path)
        svg = (tmp_path / path.name).read_text("utf-8")
        width, height = map(float, re.search(r'viewBox="\S+ \S+ (\S+) (\S+)"', svg).groups())
        smallest_text = min(map(float, re.findall(r'font-size="([\d.]+)"', svg)))
        assert smallest_text * min(1920 / width, 1080 / height) >= 16, f"{path.name} does not fit a slide"


def boxes_in(path):
    return path.read_text("utf-8").count('class="node"')


def test_a_real_notebook_shows_both(tmp_path):
    nbclient, nbformat = pytest.importorskip("nbclient"), pytest.importorskip("nbformat")
    pytest.importorskip("ipykernel")
    cells = [
        "import tinygrad_edu as tg\nweight = tg.tensor(3.0, requires_grad=True)\nweight * 2",
        "loss = (_ - 1).tanh()\ntg.draw(loss)",
        "tg.explain(loss)",
        "tg.explain(loss)[0]",
    ]
    notebook = nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(cell) for cell in cells])
    nbclient.NotebookClient(notebook, kernel_name="python3", resources={"metadata": {"path": tmp_path}}).execute()
    (picture,), (explanation,), (step,) = (cell.outputs for cell in notebook.cells[1:])
    svg = picture.data["image/svg+xml"]
    assert ">weight<" in svg and ">loss<" in svg and ">weight·2<" in svg and "Out[" not in svg
    assert "∂<i>weight</i>" in explanation.data["text/html"]
    assert "∂loss/∂weight" in explanation.data["text/plain"]
    assert "∂<i>loss</i>" in step.data["text/html"]
