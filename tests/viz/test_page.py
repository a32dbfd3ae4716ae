"""The player, in a real browser."""

import re

import pytest

import tinygrad_edu as tg
from tinygrad_edu import nn

LAPTOP, PHONE = {"width": 1280, "height": 720}, {"width": 390, "height": 844}
at_both_widths = pytest.mark.parametrize("play", [LAPTOP, PHONE], ids=["laptop", "phone"], indirect=True)


@pytest.fixture
def play(browser, tmp_path, request):
    page = browser.new_page(viewport=getattr(request, "param", LAPTOP), has_touch=True, reduced_motion="reduce")
    errors, requests = [], []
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
    assert errors == [] and set(requests) == {path.as_uri()}


def shown(page, row):
    """The names of the boxes whose value, or gradient, has appeared."""
    boxes = page.locator(f".node:has([id$='-{row}']:not(.unknown))")
    return set(boxes.evaluate_all("boxes => boxes.map(box => box.querySelector('text').textContent)"))


def box(page, name):
    return page.locator(".node").filter(has=page.get_by_text(name, exact=True))


def tap(page, name):
    box(page, name).focus()  # which brings it into view
    box(page, name).tap()


def is_inside(inner, outer):
    a, b = inner.bounding_box(), outer.bounding_box()
    return all(b[at] <= a[at] and a[at] + a[size] <= b[at] + b[size] for at, size in (("x", "width"), ("y", "height")))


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


@at_both_widths
def test_any_element_of_a_large_tensor_is_read_by_tap_or_key(play):
    X = tg.arange(2 * 3 * 40 * 50.0).reshape(2, 3, 40, 50).requires_grad_()
    page = play(X.sum(), names={"X": X})
    tap(page, "X")
    figure = page.locator("figure").first
    assert is_inside(figure.locator("output"), page.locator("aside"))
    figure.locator("tr").nth(3).locator("td").nth(5).tap()
    press(page, "ArrowRight")
    press(page, "ArrowDown")
    assert figure.locator("output").inner_text() == f"{X[0, 0, 3, 6]:.0f}" and "1 of" in page.inner_text("#status")
    for field, index in zip(figure.locator("input").all(), (1, 2, 39, 49), strict=True):
        field.fill(str(index))
    assert figure.locator("output").inner_text() == "11999"
    assert figure.locator("th span:visible").all_inner_texts() == ["32", "36", "40", "44", "48", "32", "36"]
    page.click("#next")
    assert page.locator("aside").evaluate("panel => panel.scrollTop") == 0


def test_token_ids_are_exact(play):
    ids, lengths = tg.tensor([12345, 49999]), tg.tensor([12345.0, 12345.5])
    page = play((tg.ones(50_000, requires_grad=True)[ids] * lengths).sum(), names={"ids": ids, "lengths": lengths})
    for name, numbers in (("ids", ["12345", "49999"]), ("lengths", ["12345", "1.23e4"])):
        box(page, name).click()
        assert page.locator("td").all_inner_texts() == numbers


def test_a_page_says_where_its_numbers_end(play, monkeypatch):
    monkeypatch.setattr("tinygrad_edu.viz.player.page.MOST_NUMBERS", 11)
    w = tg.ones(20, requires_grad=True)
    page = play(w.sum(), names={"w": w})
    box(page, "w").click()
    assert page.locator("table").first.locator("td").all_inner_texts() == ["1"] * 10 + ["not kept"] * 10


@at_both_widths
def test_a_fold_opens_at_any_time_step(play):
    h = tg.tensor(0.5, requires_grad=True)
    for _ in range(35):
        h = (2 * h).abs()
    page = play(
        h * 1,
    )
    box(page, "× 34 more").focus()
    press(page, "Enter")
    press(page, "ArrowRight", 8)
    assert page.inner_text("h2") == "Repeat 10 of 35"
    assert page.locator("output").all_inner_texts() == ["512", f"{2**25:.6e}".replace("+0", "")]


@at_both_widths
def test_a_collapsed_module_opens(play):
    net, X = nn.Sequential(nn.Linear(4, 3), nn.Tanh()), tg.ones(2, 4)
    page = play(net(X).sum(), names={"net": net, "X": X}, depth=0)
    tap(page, "net: Sequential")
    titles = ["net.0.weight (3, 4)", "net.0.bias (3,)", "t1 = linear(X, net.0.weight, net.0.bias) (2, 3)"]
    assert page.locator("summary").all_inner_texts() == [*titles, "t2 = tanh(t1) (2, 3)"]
    page.locator("summary").nth(1).tap()
    reading = page.locator("details").nth(1).locator("output").first.inner_text()
    assert float(reading.replace("−", "-")) == pytest.approx(net[0].bias[0].item())


# The numbers in the panel that span two lines, or stick out of it.
BROKEN_NUMBERS = """panel => {
    const broken = [], texts = document.createTreeWalker(panel, NodeFilter.SHOW_TEXT);
    while (texts.nextNode()) {
        for (const found of texts.currentNode.data.matchAll(/−?\\d[\\d.]*(e−?\\d+)?/g)) {
            const range = new Range();
            range.setStart(texts.currentNode, found.index);
            range.setEnd(texts.currentNode, found.index + found[0].length);
            const lines = new Set([...range.getClientRects()].map((piece) => piece.top));
            if (lines.size > 1 || range.getBoundingClientRect().right > innerWidth) broken.push(found[0]);
        }
    }
    return broken;
}"""
# The op of this step and its operands, less those that are wholly in view.
OUT_OF_VIEW = """main => {
    const frame = main.getBoundingClientRect();
    const ids = [...main.querySelectorAll(".flowing")].flatMap((edge) => edge.id.split("-").slice(0, 2));
    return ids.filter((id) => {
        const { left, right, top, bottom } = document.getElementById(id).getBoundingClientRect();
        return left < frame.left || right > frame.right || top < frame.top || bottom > frame.bottom;
    });
}"""


@at_both_widths
def test_at_every_step_the_operands_are_in_view_and_no_number_is_broken(play):
    net = nn.Sequential(nn.Conv2d(1, 6, 3), nn.ReLU(), nn.MaxPool2d(2), nn.Flatten(), nn.Linear(54, 6))
    page = play(nn.functional.cross_entropy(net(tg.randn(2, 1, 8, 8)), tg.tensor([1, 5])), names={"net": net})
    for _ in range(int(page.inner_text("#status").split()[-1])):
        assert page.locator("aside").evaluate(BROKEN_NUMBERS) == []
        assert page.locator("main").evaluate(OUT_OF_VIEW) == []
        press(page, "ArrowRight")
    tap(page, "net.0.bias")
    assert page.locator("td").count() == 12 and page.locator("aside").evaluate(BROKEN_NUMBERS) == []


@pytest.mark.parametrize("play", [PHONE], indirect=True)
def test_two_fingers_zoom(play, neuron):
    page = play(neuron["L"], names=neuron)
    before, touch = box(page, "z").bounding_box()["width"], page.context.new_cdp_session(page)
    for kind, apart in (("touchStart", 40), ("touchMove", 60), ("touchMove", 80)):
        fingers = [{"x": 195 + side * apart, "y": 300} for side in (-1, 1)]
        touch.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": fingers})
    touch.send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})
    assert box(page, "z").bounding_box()["width"] == pytest.approx(2 * before, rel=0.02)
    assert page.locator("figure").count() == 0 and page.locator(".cropped").count() > 0


def test_space_presses_the_button_that_has_the_focus(play, neuron):
    page = play(neuron["L"])
    press(page, "ArrowRight", 2)
    page.focus("#back")
    for status in ("Forward · 2 of 13", "Start · 1 of 13", "Start · 1 of 13"):
        press(page, "Space")
        assert (page.inner_text("#status"), page.inner_text("#play")) == (status, "Play")


def test_a_reload_and_the_browsers_back_come_to_the_same_step(play, neuron):
    page = play(neuron["L"])
    press(page, "ArrowRight", 4)
    page.reload()
    page.goto("about:blank")
    page.go_back()
    assert (page.inner_text("#status"), page.input_value("#position")) == ("Forward · 5 of 13", "4")


def test_the_end_names_the_first_nan_and_no_banner_comes_early(play):
    x, w = tg.tensor(0.0, requires_grad=True), tg.tensor([2.0, 3.0], requires_grad=True)
    square = x * x
    page = play(square.sqrt() + w.sum(), names={"x": x, "w": w, "square": square})
    press(page, "ArrowRight", 4)
    assert page.locator("[id*='-grad-alarm']").count() == page.locator("[id*='-grad-alarm'].unknown").count() == 2
    legend = page.locator("[id^='a_graph']", has_text="grad = ")
    assert legend.evaluate("legend => getComputedStyle(legend).opacity") == "0"
    press(page, "End")
    said = " ".join(page.inner_text("#explanation").split())
    assert "The first NaN gradient is that of x. It comes from the derivative of square = x·x, where x is 0." in said
    assert "∂x = NaN" in said and "∂w = 1 1" in said


def test_the_end_says_which_gradients_are_unknown(play):
    w = tg.ones(200, requires_grad=True)
    loss = (w * tg.rand(200)).sum()
    loss.backward()
    w.sum().backward()  # the next pass releases that graph
    page = play(loss, names={"w": w})
    press(page, "End")
    said = " ".join(page.inner_text("#explanation").split())
    assert "∂w = unknown" in said and "Compute the loss again" in said


def test_the_player_runs_inside_a_notebooks_page(browser, neuron):
    page = browser.new_page()
    output = tg.draw(neuron["L"], play=True)._repr_mimebundle_()["text/html"]
    page.set_content(f"<div hidden>{output}</div>")  # as in a tab that is not in front
    page.evaluate("document.querySelector('div').hidden = false")
    page.frame_locator("iframe").get_by_text("Start · 1 of 13").wait_for()
    page.frame_locator("iframe").locator("#next").click()
    assert page.frame_locator("iframe").locator("#status").inner_text() == "Forward · 2 of 13"
    assert page.frame_locator("iframe").locator(".current").bounding_box()["height"] > 40
    page.close()


def test_labels_stay_text_and_nan_survives(play):
    label = "</script><i>$svg"
    w = tg.tensor([tg.nan, 1.0], requires_grad=True)
    page = play(w * 2, names={label: w})
    box(page, label).click()
    assert label in page.inner_text("#explanation") and label in page.inner_text("#maps")
    assert page.locator("td").all_inner_texts() == ["NaN", "1"]


@at_both_widths
def test_a_long_graph_starts_readable_and_the_view_follows_the_focus(play):
    h = tg.ones(2, requires_grad=True)
    for _ in range(20):
        h = h.sin()
    page = play(h.sum(), every_op=True, direction="LR")
    page.focus("#fit")
    for n in range(22):
        press(page, "Tab")
        focused = page.locator(f"#n{n}:focus")
        assert focused.bounding_box()["height"] > 60 and is_inside(focused, page.locator("main"))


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
    press(page, "ArrowRight", 4)
    assert "Back through the other 99 repeats" in page.inner_text("#explanation")
    press(page, "End")
    assert page.locator(".unknown, .waiting, .unreached").count() == 0
