"""Each lesson runs briefly, and must have learned what it says it has."""

import math
import re

import pytest

import tinygrad_edu as tg

pytestmark = pytest.mark.filterwarnings("error:.*runs at ordinary speed")  # every compiled step is replayed

SMALL = "--hidden", 32, "--batch-size", 16, "--steps", 16, "--lr", 0.02
# After x comes the letter that was before it, which a bigram model cannot know.
RIDDLE = "春x春，秋x秋。\n𠀀x𠀀，春x春。\n" * 60


@pytest.fixture
def riddle(tmp_path):
    (tmp_path / "riddle.txt").write_text(RIDDLE, "utf-8")
    return tmp_path / "riddle.txt"


def bigram(data):
    """The bigram model's perplexity, with whichever smoothing suits it best."""
    models = (tg.text.NGramModel(data.train, len(data.vocabulary), 2, k, backoff=True) for k in (0.01, 0.1, 0.3, 1))
    return min(tg.text.perplexity(model, data.held_out) for model in models)


def test_chain_rule(run_lesson):
    ran = run_lesson(1)
    slope = 2 * (math.tanh(0.4) - 1) / math.cosh(0.4) ** 2 * 2
    assert [x.item() for x in (ran.w.grad, ran.by_hand, ran.by_nudging)] == pytest.approx([slope] * 3, abs=5e-4)
    assert (ran.too_early, ran.in_order, ran.p.grad.item()) == (6, 18, 18)
    assert ran.pictures == {"neuron", "slope", "branches"}


def test_linear_regression(run_lesson):
    ran = run_lesson(2)
    best = tg.tensor([float(ran.best_w), float(ran.best_b)])
    start, distance = (tg.tensor(ran.START) - best).norm(), {k: (p[-1] - best).norm() for k, p in ran.paths.items()}
    assert distance["right"] < 0.001 < 0.5 < distance["too small"] < start < distance["too large"]
    assert ran.rates["right"] < ran.limit < ran.rates["too large"]
    assert ran.best_w == pytest.approx(2, abs=0.1) and ran.gap < 1e-5
    assert ran.pictures == {"graph", "fit", "surface"}


def test_logistic_regression(run_lesson):
    ran = run_lesson(3)
    assert [ran.by_autograd, ran.by_formula] == pytest.approx([2 * (1 / (1 + math.exp(0.5)) - 1)] * 2)
    assert ran.least_bend["squared error"] < -0.1 < 0 < ran.least_bend["cross-entropy"]
    assert ran.result >= 0.96 and ran.gap < 1e-5 and ran.hand_gap < 1e-6
    assert "dw = X.T @ dz" in ran.printed
    assert ran.pictures == {"neuron", "convexity", "training"}


def test_vectorisation(run_lesson):
    ran = run_lesson(4, "--size", 10_000)
    assert ran.dots[0] == pytest.approx(ran.dots[1], rel=1e-12) and ran.dots[0] == pytest.approx(2500, rel=0.05)
    assert ran.gap < 1e-12 and ran.autograd_gap < 1e-12
    assert "dW = X @ dZ.T" in ran.printed
    assert ran.pictures == {"graph", "times"}


def test_softmax_regression(run_lesson):
    ran = run_lesson(5, "--epochs", 20)
    assert ran.result >= 0.95 and ran.gap < 1e-4
    assert tg.allclose(ran.example.grad, ran.example.softmax(1) - tg.tensor([0, 1, 0]))
    assert ran.pictures == {"training", "weights"}


def test_mlp(run_lesson):
    ran = run_lesson(6, "--epochs", 20, "--spiral-steps", 400)
    assert ran.result >= 0.96 and ran.gap < 1e-5 and ran.hand_gap < 1e-6
    assert "dW1 = X.T @ dZ1" in ran.printed
    assert ran.on_spirals["none"] < 0.5 < 0.95 < min(ran.on_spirals["tanh"], ran.on_spirals["ReLU"])
    assert ran.pictures == {"graph", "activations", "training"}


def test_ngrams(run_lesson):
    ran = run_lesson(7, "--max-characters", 20_000)
    seen, added, backoff, strong_backoff = ran.perplexities.values()
    assert ran.best.perplexity <= min(added + backoff + strong_backoff)
    assert added[0] > added[1] > added[2] < added[-1]
    assert seen[-1] < backoff[-1] < added[-1]
    assert -1.3 < ran.slope < -0.7
    assert ran.pictures == {"zipf", "counts", "batches"}


def test_rnn_beats_the_bigram_on_english_but_not_the_best_ngram(run_lesson):
    ran = run_lesson(8, *SMALL, "--max-characters", 30_000, "--epochs", 4, "--prefix", "The ", "--length", 50)
    assert ran.baseline.perplexity < ran.result < 0.9 * bigram(ran.data) and ran.gap < 1e-6
    assert "It loses to the best n-gram" in ran.printed
    assert ran.through_time.item() == pytest.approx(ran.w.grad.item())
    assert ran.written.startswith("The ") and len(ran.written) == 54
    assert all(shares[0] == 1 and shares[-1] < 0.01 for shares in ran.reach.values())
    assert ran.pictures == {"unrolled", "training", "reach"}


def test_rnn_learns_lines_of_chinese_from_windows(run_lesson, riddle):
    ran = run_lesson(8, *SMALL, "--text", riddle, "--windows", 400, 100, "--epochs", 3, "--temperature", 0)
    assert ran.result < 1.2 < bigram(ran.data)
    assert ran.written == RIDDLE[:301] and ran.written in ran.printed
    assert (len(ran.data.train), len(ran.data.held_out)) == (416, 116)


def test_gru_and_lstm(run_lesson, riddle):
    riddle.write_text(RIDDLE * 3, "utf-8")  # the default corpus differs between Python versions
    ran = run_lesson(10, *SMALL, "--text", riddle, "--epochs", 3, "--recall-steps", 200)
    assert list(ran.perplexities) == ["RNN", "GRU", "LSTM"]
    assert all(curve[-1] < bigram(ran.data) for curve in ran.perplexities.values())
    plain, half_shut, *open_gates = (shares[-1] for shares in ran.reach.values())
    assert max(plain, half_shut) < 0.001 < 0.05 < min(open_gates)
    assert ran.recalled["RNN"] < 0.4 < 0.9 < ran.recalled["GRU, gate open"]
    assert ran.gap < 1e-6 and tg.allclose(ran.through_memory, ran.remember.sigmoid())
    assert ran.pictures == {"memory", "comparison"}


def test_residual_network(run_lesson):
    ran = run_lesson(11, "--epochs", 5)
    assert ran.result >= 0.96 and tg.allclose(ran.by_hand, ran.edges, atol=1e-6)
    assert tg.allclose(ran.learned, ran.edge_filter, atol=1e-3)
    assert ran.reaching["without"][-1] < 1e-6 < 0.1 < ran.reaching["with shortcuts"][-1]
    assert ran.pictures == {"block", "training", "filters"}


def test_lenet_trains_on_a_folder(run_lesson, monkeypatch):
    # Its sigmoids take thousands of steps to tell pictures apart. A few teach it the commonest label.
    table = tg.datasets.Table(tg.rand(16, 1, 28, 28), tg.tensor([7] * 12 + [2] * 4))
    monkeypatch.setattr(tg.datasets, "fashion_mnist", {"clothes": (table, table)}.get)
    ran = run_lesson(11, "--lenet", "--fashion-mnist", "clothes", "--epochs", 20)
    assert "61,706 parameters" in ran.printed
    assert ran.model(table.X).softmax(1).mean(0)[[7, 2]].tolist() == pytest.approx([0.75, 0.25], abs=0.05)


def test_overfitting(run_lesson):
    ran = run_lesson(12, "--steps", 250)
    assert ran.memorised["No remedy"] > 0.95 and ran.gap < 1e-6
    assert all(ran.results[name] > ran.results["No remedy"] + 0.1 for name in list(ran.results)[1:])
    assert ran.pictures == {"curves"}


def test_why_it_does_not_learn(run_lesson):
    ran = run_lesson(13, "--steps", 150)
    assert [[found.cause for found in report.findings[:1]] for report in ran.reports.values()] == [
        [], ["no zero_grad"], ["learning rate too high"], ["unscaled inputs"], ["identical units"],
        ["vanishing gradient"],
    ]  # fmt: skip
    healthy, *broken = ran.results.values()
    assert max(broken) < 0.6 < 0.9 < healthy
    assert ran.pictures == {"healthy", "vanishing", "losses"}


def test_attention(run_lesson, riddle):
    ran = run_lesson(14, *SMALL, "--text", riddle, "--epochs", 12, "--blocks", 1, "--heads", 2, "--reversal-steps", 250)
    assert ran.gap < 1e-6 and ran.weights.triu(1).sum() == 0
    assert ran.reversed_rightly > 0.95
    assert ran.reversal_map[:, 0, 8:].mean(0).argmax(1).tolist() == [7, 6, 5, 4, 3, 2, 1, 0]
    assert ran.result < bigram(ran.data) and ran.maps[0].triu(1).sum() == 0
    assert ran.pictures == {"head", "reversal", "training", "maps"}


def test_from_graph_to_program(run_lesson):
    ran = run_lesson(15, "--rounds", 1)
    assert ran.derived_gap < 1e-6 and max(ran.gaps) < 1e-6 and len(ran.times) == len(ran.ALL) + 2
    assert ran.PASSES == ran.ALL  # it has put them back
    # A call that each pass is there to save, and how often it is made before and after.
    calls = "exp", "multiply", "subtract", "add", ".sum", "power"
    counts = [
        [text.count(f"{call}(") for text in pair] for call, pair in zip(calls, ran.programs.values(), strict=True)
    ]
    assert all(after < before for before, after in counts), counts
    assert ran.pictures == {"graph", "times"}


def test_help_begins_with_the_introduction(run_lesson, capsys):
    with pytest.raises(SystemExit):
        run_lesson(2, "--help")
    assert "Lesson 2. Linear regression and gradient descent\n\nThe cost of a line" in capsys.readouterr().out


def test_a_windows_file_gives_the_same_lesson(run_lesson, riddle):
    clean = run_lesson(7, "--text", riddle, "--max-n", 3).printed
    riddle.write_bytes(RIDDLE.replace("\n", " \xa0\r\n").encode("utf-8-sig"))
    assert run_lesson(7, "--text", riddle, "--max-n", 3).printed == clean


@pytest.mark.parametrize("number", [7, 8, 10, 14])
@pytest.mark.parametrize(
    ("data", "options", "message"),
    [
        (RIDDLE.encode("gb18030"), [], "is not utf-8 text"),
        (b"", [], "is empty"),
        ("白日依山尽".encode("gb18030"), ["--encoding", "gb18030"], "too short.* 5 characters"),
        (b"1234 " * 500, ["--letters-only"], "too short.* 0 characters"),
        (None, [], "No such file"),
    ],
    ids=["encoding", "empty", "short", "no letters", "missing"],
)
def test_a_bad_text_gets_one_line(run_lesson, tmp_path, number, data, options, message):
    if data is not None:
        (tmp_path / "a.txt").write_bytes(data)
    with pytest.raises(SystemExit) as stop:
        run_lesson(number, "--text", tmp_path / "a.txt", *options)
    assert re.fullmatch(f".*{message}.*", stop.value.code)


@pytest.mark.parametrize("number", [8, 10])
def test_a_text_in_which_nothing_repeats_gets_one_line(run_lesson, riddle, number):
    riddle.write_text("".join(map(chr, range(0x4E00, 0x4E00 + 2000))), "utf-8")
    with pytest.raises(SystemExit, match="No character occurs twice"):
        run_lesson(number, "--text", riddle)


def test_a_folder_without_the_pictures_gets_one_line(run_lesson, tmp_path):
    with pytest.raises(SystemExit, match="There is no .*train-images"):
        run_lesson(5, "--fashion-mnist", tmp_path)


@pytest.mark.parametrize("options", [("--epochs", 0), ("--lr", "nan"), ("--prefix", ""), ("--temperature", -1)])
def test_a_senseless_option_is_refused(run_lesson, capsys, options):
    with pytest.raises(SystemExit):
        run_lesson(8, *options)
    assert options[0] in capsys.readouterr().err.splitlines()[-1]
