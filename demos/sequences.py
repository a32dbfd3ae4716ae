"""What the lessons on text share: their options, their text in batches, and the score to beat."""

import copy
import math
import sys
from typing import NamedTuple

from common import positive

import tinygrad_edu as tg
from tinygrad_edu import text

OPTIMIZERS = {"sgd": tg.optim.SGD, "adam": tg.optim.Adam}
LONGEST = 8  # of the n-grams that are tried. On English, longer ones gain less than 1%.


def add_options(lesson, hidden, epochs, lr, batch_size=32):
    lesson.text_options()
    lesson.option("--hidden", hidden, "numbers in the state, or at each position")
    lesson.option("--epochs", epochs, "passes over the text")
    lesson.option("--batch-size", batch_size, "rows in a batch")
    lesson.option("--steps", 32, "characters in a row: how far back the gradient goes")
    lesson.option("--optimizer", "adam", "the update rule", choices=OPTIMIZERS)
    lesson.option("--lr", lr, "the learning rate")
    lesson.option("--clip", 1.0, "the longest gradient allowed")
    lesson.set_defaults(windows=None)


def add_windows_option(lesson):
    lesson.add_argument(
        "--windows",
        nargs=2,
        type=positive(int),
        metavar=("TRAIN", "HELD_OUT"),
        help="use this many overlapping windows from the start of the text, shuffled, each from an empty state "
        "(default: consecutive batches, with the last tenth of the text held out)",
    )


class Corpus:
    """A text as character ids, in a training part and a held-out part."""

    def __init__(self, lesson):
        self.args = args = lesson.args
        self.consecutive = args.windows is None
        if self.consecutive:
            self.text = lesson.text(at_least=max(20, (args.batch_size * args.steps + 1) * 10 // 9 + 1))
            cut = len(self.text) * 9 // 10
            train, held_out = self.text[:cut], self.text[cut:]
        else:
            cut, end = args.windows[0], sum(args.windows) + args.steps
            self.text = lesson.text(at_least=end)
            train, held_out = self.text[: cut + args.steps], self.text[cut:end]
        # What was seen once counts as <unk>. So the model learns to expect characters that it does not know.
        self.vocabulary = text.Vocabulary(train, min_count=2)
        if len(self.vocabulary) == 1:
            sys.exit("No character occurs twice in the training text, so there is nothing to learn. Give more text.")
        self.train, self.held_out = self.vocabulary.encode(train), self.vocabulary.encode(held_out)
        print(f"{len(train):,} characters to learn and {len(held_out):,} held out, of {len(self.vocabulary):,} kinds")

    def batches(self):
        if self.consecutive:
            return text.consecutive_batches(self.train, self.args.batch_size, self.args.steps)
        return text.random_batches(self.train, self.args.batch_size, self.args.steps, stride=1)

    @tg.no_grad()
    def perplexity(self, model):
        """On the held-out part, read as the training part is: straight through, or window by window."""
        if self.consecutive:
            return text.perplexity(model, self.held_out)
        windows = text.random_batches(self.held_out, 256, self.args.steps, stride=1, generator=tg.Generator())
        losses = [
            tg.nn.functional.cross_entropy(model(X)[0].flatten(0, 1), Y.flatten(), reduction="none") for X, Y in windows
        ]
        return tg.cat(losses).mean().exp().item()

    def best_ngram(self):
        return best_ngram(self.train, self.held_out, len(self.vocabulary))


class Baseline(NamedTuple):
    perplexity: float
    n: int
    smoothing: float

    def plot(self, axes):
        axes.axhline(self.perplexity, color="grey", linestyle=":", label=f"best n-gram (n = {self.n})")


def best_ngram(train, held_out, vocabulary_size):
    """The score to beat. Its n and smoothing are chosen on the held-out text, which flatters it a little."""
    model = text.NGramModel(train, vocabulary_size, LONGEST, backoff=True)  # it counts the shorter runs too
    best = Baseline(math.inf, 0, 0)
    for n in range(1, LONGEST + 1):
        for smoothing in 0.01, 0.03, 0.1, 0.3, 1:
            model.n, model.smoothing = n, smoothing
            best = min(best, Baseline(text.perplexity(model, held_out), n, smoothing))
        if best.n < n:  # a longer context has stopped helping
            break
    return best


def compare(name, perplexity, baseline):
    verdict = "beats" if perplexity < baseline.perplexity else "loses to"
    rival = f"the best n-gram model, which has {baseline.perplexity:.2f} at n = {baseline.n}"
    print(f"{name}: held-out perplexity {perplexity:.2f}. It {verdict} {rival}.")


def gradient_by_distance(model, tokens, targets):
    """Of the gradient that the last prediction sends to the state, the share left 1, 2, 3, ... steps earlier."""
    model = copy.deepcopy(model).double()  # what is left can be too small for float32
    state, states = None, []
    for x in tokens.T:
        scores, state = model(x[:, None], state)
        states.append(state if isinstance(state, tuple) else (state,))  # an LSTM's state is a pair
    tg.nn.functional.cross_entropy(scores[:, 0], targets).backward()
    sizes = tg.stack([tg.cat([part.grad for part in parts]).norm() for parts in reversed(states[:-1])])
    return (sizes / sizes[0]).tolist()
