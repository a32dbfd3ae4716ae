"""The player, in a real browser."""

import re

import numpy as np
import pytest

import tinygrad_edu as tg
from tinygrad_edu import nn


@pytest.fixture
def play(browser, tmp_path):
    page, errors, requests = browser.new_page(), [], []
    page.on("pageerror", lambda error: errors.append(error))
    page.on("request", lambda request: requests.append(request.url))
    page.clock.install()
    path = tmp_path / "graph.html"

    def open_page(output, **options):
        tg.draw(output, path, **options)
        page.goto(path.as_uri())
        return page

    yield open_page
    page.close()
    assert errors == [] and requests == [path.as_uri()]


def shown(page, row):
    """The names of the boxes whose value, or gradient, has appeared."""
    boxes = page.locator(f".node:has([id$='-{row}']:not(.unknown))")
    return set(boxes.evaluate_all("boxes => boxes.map(box => box.querySelector('text').textContent)"))


def box(page, name):
    return page.locator(".node").filter(has=page.get_by_text(name, exact=True))


def press(page, key, times=1):
    for _ in range(times):
        page.keyboard.press(key)


def test_stepping_forward_and_then_backward(play, neuron):
    page = play(neuron["L"], names=neuron)
    assert (shown(page, "value"), shown(page, "grad")) == ({"x", "w", "b"}, set())
    page.click("#next")
    press(page, "ArrowRight")
    assert shown(page, "value") == {"x", "w", "b", "w·x", "z"}
    assert page.inner_text("#status") == "Forward · 3 of 13" and "z = w·x + b" in page.inner_text("#explanation")
    press(page, "ArrowRight", 7)
    assert shown(page, "grad") == {"L", "log(a)", "a", "z"}
    assert "a·(1 − a) = 0.235" in page.inner_text("#explanation")
    assert page.locator(".flowing").text_content().strip() == "×0.235"
    page.click("#back")
    press(page, "ArrowLeft")
    assert shown(page, "grad") == {"L", "log(a)"}
    press(page, "End")
    assert "−0.7551" in page.inner_text("#explanation") and page.is_disabled("#next")
    press(page, "Home")
    assert page.is_disabled("#back")
    page.fill("#position", "11")
    assert "w" in shown(page, "grad")


def test_playing_pauses_and_stops_at_the_end(play, neuron):
    page = play(neuron["L"])
    page.clock.pause_at("2100-01-01")
    page.click("#play")
    page.clock.run_for(3300)
    press(page, "Space")
    page.clock.run_for(9000)
    assert page.inner_text("#status") == "Forward · 4 of 13"
    press(page, "Space")
    page.clock.run_for(60_000)
    assert (page.inner_text("#status"), page.inner_text("#play")) == ("Done · 13 of 13", "Play")


def test_a_gradient_appears_only_when_its_last_branch_has_arrived(play):
    x = tg.tensor(1.0, requires_grad=True)
    page = play(x.exp() + x, names={"x": x})
    press(page, "ArrowRight", 4)
    assert "branch 1 of 2" in page.inner_text("#explanation") and "x" not in shown(page, "grad")
    press(page, "ArrowRight")
    assert "x" in shown(page, "grad")


def test_pan_and_zoom(play, neuron):
    page = play(neuron["L"], names=neuron)
    z = box(page, "z")
    first = z.bounding_box()
    page.mouse.move(first["x"] + 20, first["y"] + 20)
    page.mouse.down()
    page.mouse.move(first["x"] + 70, first["y"] + 50, steps=2)
    page.mouse.up()
    assert z.bounding_box() == pytest.approx(first | {"x": first["x"] + 50, "y": first["y"] + 30}, abs=1)
    assert page.locator("figure").count() == 0  # a drag is no click
    page.click("#in")
    assert z.bounding_box()["width"] == pytest.approx(1.25 * first["width"], abs=1)
    press(page, "0")
    assert z.bounding_box() == pytest.approx(first, abs=1)
    page.dispatch_event("main svg", "wheel", {"deltaY": 300})
    assert z.bounding_box()["width"] < 0.6 * first["width"]


def test_a_click_shows_heat_maps(play):
    net, X = nn.Linear(40, 3), tg.tensor(np.linspace(-1, 1, 80).reshape(2, 40), dtype=tg.float32)
    page = play(net(X).sum(), names={"net": net, "X": X}, depth=0)
    box(page, "X").click()
    assert "value of X (2, 40), top left 2×32" in page.inner_text("#maps")
    cells = page.locator(".map span")
    assert cells.count() == 64 and cells.first.get_attribute("title") == "row 0, column 0: −1"
    assert cells.first.get_attribute("style") != cells.last.get_attribute("style")
    box(page, "net: Linear").focus()
    press(page, "Enter")
    assert page.locator("figure", has_text="gradient of net.bias").locator("span").all_inner_texts() == ["2"] * 3


def test_labels_stay_text_and_nan_survives(play):
    label = "</script><i>$svg"
    w = tg.tensor([tg.nan, 1.0], requires_grad=True)
    page = play(w * 2, names={label: w})
    box(page, label).click()
    assert label in page.inner_text("#explanation") and label in page.inner_text("#maps")
    assert page.locator(".map span").all_inner_texts() == ["NaN", "1"]


def test_a_tall_graph_starts_readable_and_the_view_follows(play):
    h = tg.ones(2, requires_grad=True)
    for _ in range(20):
        h = h.sin()
    page = play(h.sum())
    frame = page.locator("main").bounding_box()
    for steps in (1, 12, 8, 15):
        press(page, "ArrowRight", steps)
        now = page.locator(".current").bounding_box()
        assert now["height"] > 80 and frame["y"] <= now["y"] <= frame["y"] + frame["height"] - now["height"]


def test_a_collapsed_module_is_explained_in_the_names_of_the_picture(play):
    norm, X = nn.BatchNorm1d(2), tg.randn(4, 2, requires_grad=True)
    y = norm(X)
    page = play(y.sum(), names={"norm": norm, "X": X, "y": y}, depth=0)
    for steps, title in ((1, "Through norm: BatchNorm1d"), (4, "Back through norm: BatchNorm1d")):
        press(page, "ArrowRight", steps)
        said = page.inner_text("#explanation")
        assert title in said and "norm.weight" in said and "X" in said and not re.search(r"t\d", said)


def test_a_folded_graph_plays_to_its_end(play):
    h = w = tg.tensor(0.5, requires_grad=True)
    for _ in range(100):
        h = (h * w).cos()
    page = play(h, names={"w": w})
    press(page, "ArrowRight", 5)
    assert "Back through × 99 more" in page.inner_text("#explanation")
    press(page, "End")
    assert page.locator(".unknown, .waiting, .unreached").count() == 0
