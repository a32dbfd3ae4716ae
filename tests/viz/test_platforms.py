"""Where the output has no ∂, pygraphviz has no wheel, or there is no Graphviz at all."""

import configparser
import io
import os
import subprocess
import sys
from pathlib import Path

import pytest
from packaging.requirements import Requirement

import tinygrad_edu as tg
from tinygrad_edu.viz.drawing import rendering

VIZ_JS = "https://cdn.jsdelivr.net/npm/@viz-js/viz@3.31.0/dist/viz.js"


def printed(monkeypatch, encoding, show):
    with monkeypatch.context() as patch:
        patch.setattr(sys, "stdout", io.TextIOWrapper(io.BytesIO(), encoding, write_through=True))
        show()
        return sys.stdout.buffer.getvalue().decode(encoding)


@pytest.mark.parametrize("encoding", ["cp1252", "gbk", "ascii", "cp932"])
def test_everything_prints_in_any_encoding(encoding, neuron, monkeypatch):
    W = tg.ones(2, 2, requires_grad=True)
    loss = ((W.T @ W) ** 2 * neuron["L"]).clamp(0, 9).sum()

    def show():
        explanation = tg.explain(loss, names=neuron | {"权重": W})
        print(explanation, explanation[:], tg.draw(loss))
        for step in explanation:
            print(step, step.formula, [step.input], f"{step.output:>9}")
        assert "a·(1 − a)" in [step.formula for step in explanation]

    text = printed(monkeypatch, encoding, show)
    assert "= a*(1 - a) = 0.235" in text and "da/dz" in text and "\\u2" not in text
    assert ("权重" if encoding == "gbk" else "\\u6743") in text


def test_a_printed_picture_is_still_the_same_picture(neuron, monkeypatch):
    graph = tg.draw(neuron["L"])
    source = printed(monkeypatch, "cp1252", lambda: print(graph))
    svg = rendering.pygraphviz.AGraph(string=source).draw(format="svg", prog="dot")
    assert source.isascii() and svg == graph.pipe(format="svg")


@pytest.mark.parametrize(
    ("system", "machine", "has_wheel"),
    [
        ("linux", "x86_64", True),
        ("linux", "aarch64", True),
        ("darwin", "arm64", True),
        ("win32", "AMD64", True),
        ("win32", "ARM64", False),
        ("linux", "armv7l", False),
        ("emscripten", "wasm32", False),
    ],
)
def test_pygraphviz_is_required_where_it_has_a_wheel(system, machine, has_wheel):
    setup = configparser.ConfigParser()
    setup.read(Path(__file__).parents[2] / "setup.cfg", "utf-8")
    lines = [line for line in setup["options"]["install_requires"].splitlines() if line.startswith("pygraphviz")]
    platform = {"sys_platform": system, "platform_machine": machine, "implementation_name": "cpython"}
    assert any(Requirement(line).marker.evaluate(platform) for line in lines) == has_wheel


def test_explaining_needs_no_graphviz_and_drawing_says_what_to_install(tmp_path):
    script = """if True:
        import sys; sys.modules["pygraphviz"] = None
        import tinygrad_edu as tg
        w = tg.ones(2, requires_grad=True)
        print(tg.explain(w.sum()))
        tg.draw(w.sum(), "g.dot")
        tg.draw(w.sum(), "g.svg")
    """
    env = os.environ | {"PATH": "", "PYTHONPATH": str(Path(tg.__file__).parents[1]), "PYTHONIOENCODING": "cp1252"}
    done = subprocess.run([sys.executable, "-c", script], env=env, cwd=tmp_path, capture_output=True, text=True)
    assert "Backward from sum(w) = 2" in done.stdout and os.listdir(tmp_path) == ["g.dot"]
    assert "RuntimeError: Making a .svg file needs Graphviz. Install it" in done.stderr


def test_the_systems_dot_is_used_without_pygraphviz(neuron, seen, monkeypatch):
    if not rendering.shutil.which("dot"):
        pytest.skip("needs dot on PATH")
    expected = seen(tg.draw(neuron["L"])).boxes
    monkeypatch.setattr(rendering, "pygraphviz", None)
    assert seen(tg.draw(neuron["L"])).boxes == expected


@pytest.fixture
def no_graphviz(monkeypatch):
    monkeypatch.setattr(rendering, "pygraphviz", None)
    monkeypatch.setenv("PATH", "")


@pytest.fixture
def tab(browser):
    """A browser tab from which no request leaves."""
    page = browser.new_page()
    page.route(lambda address: not address.startswith(("file:", "blob:")), lambda route: route.abort())
    yield page
    page.close()


@pytest.fixture
def viz_js(tab):
    if "VIZ_JS" not in os.environ:
        pytest.skip("needs VIZ_JS: the folder of the npm package @viz-js/viz@3.31.0")
    path = Path(os.environ["VIZ_JS"], "dist/viz.js")
    tab.route(VIZ_JS, lambda route: route.fulfill(path=path, headers={"Access-Control-Allow-Origin": "*"}))


def test_with_no_graphviz_a_notebook_lays_the_picture_out(tab, viz_js, no_graphviz, neuron):
    label = '"></div><script>'
    outputs = [tg.draw(neuron["L"], names={name: neuron["w"]})._repr_mimebundle_() for name in ("w", label)]
    tab.set_content("".join(output["text/html"] for output in outputs))
    tab.locator("svg").nth(1).wait_for()
    assert tab.locator("svg .node").count() == 16 and tab.get_by_text(label, exact=True).count() == 1
    assert tab.locator("svg").first.get_by_text("−0.7551").count() == 1


def test_with_no_graphviz_the_player_still_plays(tab, viz_js, no_graphviz, neuron, tmp_path):
    tg.draw(neuron["L"], tmp_path / "g.html", names=neuron)
    tab.goto((tmp_path / "g.html").as_uri())
    tab.get_by_text("Start · 1 of").wait_for()
    tab.click("#next")
    assert "w·x" in tab.locator(".current").text_content()


def test_offline_or_with_other_code_the_page_says_what_failed(tab, no_graphviz, neuron):
    output = tg.draw(neuron["L"])._repr_mimebundle_()["text/html"]
    tab.set_content(output)
    assert VIZ_JS in tab.get_by_text("which failed").inner_text()
    changed = {"body": "window.ran = true", "content_type": "text/javascript"}
    tab.route(VIZ_JS, lambda route: route.fulfill(**changed, headers={"Access-Control-Allow-Origin": "*"}))
    tab.set_content(output)
    tab.get_by_text("which failed").wait_for()
    assert tab.evaluate("window.ran") is None
