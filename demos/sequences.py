"""What lessons 8 and 10 share: their options, their text in batches, and two measurements."""

import copy
import sys

from common import positive

import tinygrad_edu as tg
from tinygrad_edu import text

OPTIMIZERS = {"sgd": tg.optim.SGD, "adam": tg.optim.Adam}


def add_options(lesson, hidden, epochs, lr):
    lesson.text_options()
    lesson.option("--hidden", hidden, "numbers in the state")
    lesson.option("--epochs", epochs, "passes over the text")
    lesson.option("--batch-size", 32, "rows in a batch")
    lesson.option("--steps", 32, "characters in a row: how far back the gradient goes")
    lesson.option("--optimizer", "adam", "the update rule", choices=OPTIMIZERS)
    lesson.option("--lr", lr, "the learning rate")
    lesson.option("--clip", 1.0, "the longest gradient allowed")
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

    def bigram_perplexity(self):
        """The score to beat. To be fair to the bigram model, it gets whichever smoothing suits it best."""
        models = (
            text.NGramModel(self.train, len(self.vocabulary), 2, k, backoff=True) for k in (0.01, 0.03, 0.1, 0.3, 1)
        )
        return min(text.perplexity(model, self.held_out) for model in models)


def gradient_by_distance(model, data, steps=40):
    """Of the gradient that one prediction sends to the state, the share left 1, 2, 3, ... steps earlier."""
    steps = min(steps, len(data.train) - 2)
    X, Y = next(text.random_batches(data.train, 32, steps + 1, generator=tg.Generator().manual_seed(0)))
    model = copy.deepcopy(model).double()  # what is left can be too small for float32
    state, states = None, []
    for x in X.T:
        scores, state = model(x[:, None], state)
        states.append(state if isinstance(state, tuple) else (state,))  # an LSTM's state is a pair
    tg.nn.functional.cross_entropy(scores[:, 0], Y[:, -1]).backward()
    sizes = tg.stack([tg.cat([part.grad for part in parts]).norm() for parts in reversed(states[:-1])])
    return (sizes / sizes[0]).tolist()
