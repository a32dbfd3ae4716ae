import re
import shutil
from types import SimpleNamespace
from xml.etree import ElementTree

import pytest

import tinygrad_edu as tg

SVG = "{http://www.w3.org/2000/svg}"
OFFLINE = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]


@pytest.fixture(scope="module")
def browser():
    api = pytest.importorskip("playwright.sync_api")
    path = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
    if not path:
        pytest.skip("needs Chromium on PATH")
    with api.sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=[*OFFLINE, "--disable-gpu", "--no-first-run"])


@pytest.fixture
def seen():
    """Render a graph, and read back what a reader would see. `boxes` has each box's words, by its first."""

    def words(element):
        return [text.text.replace("\xa0", " ").strip() for text in element.iter(f"{SVG}text") if text.text.strip()]

    def read(graph):
        root = ElementTree.fromstring(graph.pipe(format="svg"))
        drawn = [group for group in root.iter(f"{SVG}g") if not re.fullmatch(r"n\d+_tag\d+", group.get("id", ""))]
        groups = [(group.get("class", "").split()[:1], words(group)) for group in drawn]
        nodes, clusters, arrows = ([w for kind, w in groups if kind == [k]] for k in ("node", "cluster", "edge"))
        return SimpleNamespace(
            boxes={box[0]: " ".join(box[1:]) for box in nodes},
            count=len(nodes),
            clusters=sorted(title for cluster in clusters for title in cluster),
            arrows=arrows,
            text=" ".join(words(root)),
        )

    return read


@pytest.fixture
def neuron():
    x = tg.tensor(2.0)
    w = tg.tensor(-0.5, requires_grad=True)
    b = tg.tensor(1.5, requires_grad=True)
    z = w * x + b
    a = z.sigmoid()
    return {"x": x, "w": w, "b": b, "z": z, "a": a, "L": -a.log()}
