"""Lesson 7. Text, and language models that count.

A model sees text as a row of numbers, one for each token. A language model gives the probability
of the next token. The simplest counts what followed the same few tokens before: an n-gram model.
"""

import sys

import numpy as np
from common import Lesson, heading, panels, plot_curves, progress

from tinygrad_edu import text

lesson = Lesson(7, __doc__)
lesson.text_options()
lesson.option("--max-n", 7, "the longest n-gram")
lesson.option("--batch-size", 2, "rows in a batch")
lesson.option("--steps", 12, "characters in a row")
args = lesson.start()
corpus = lesson.text(at_least=max(20, args.batch_size * args.steps + 1))


heading("Tokens and the vocabulary")
words = text.words(corpus.lower())
vocabulary = text.Vocabulary(words, min_count=2)
print(f"{len(corpus):,} characters make {len(words):,} tokens, {len(vocabulary.counts):,} of them different.")
print("A token seen only once is too rare to learn from, and becomes <unk>, number 0.")
print(f"{words[:8]}\nbecomes {vocabulary.encode(words[:8]).tolist()}")


heading("Zipf's law")
# The r-th commonest word occurs about 1/r as often as the first: a line of slope −1 on log scales.
words = text.words(text.letters_only(corpus))
if len(set(words)) < 3:
    sys.exit("This text has fewer than 3 different words. Choose one with more.")
print("Commonest:", ", ".join(f"{word} ({n})" for word, n in text.Vocabulary(words).counts.most_common(6)))
figure, (left, right) = panels(2, width=4.4)
for n, name, dashes in (1, "words", "-"), (2, "pairs", "--"), (3, "triples", "-."):
    grams = text.Vocabulary(" ".join(words[i : i + n]) for i in range(len(words) - n + 1))
    counts = np.array(sorted(grams.counts.values(), reverse=True))
    ranks = np.arange(1, len(counts) + 1)
    left.loglog(ranks, counts, dashes, label=name)
    print(f"{len(counts):,} different {name}, of which {np.mean(counts == 1):.0%} occur only once")
    if n == 1:
        slope = np.polyfit(np.log(ranks[:500]), np.log(counts[:500]), 1)[0]
print(f"The slope over the commonest words is {slope:.2f}")
left.set(title="Zipf's law: most n-grams are rare", xlabel="rank", ylabel="occurrences")
left.legend()


heading("Perplexity by n, over characters")
# Perplexity is the number of equally likely characters that the model is, in effect, choosing among.
cut = len(corpus) * 9 // 10
alphabet = text.Vocabulary(corpus[:cut])  # from the training text alone, as the counts are
train, held_out = alphabet.encode(corpus[:cut]), alphabet.encode(corpus[cut:])
perplexities, samples = {"training text, add 0.01": [], "held out, add 0.01": [], "held out, backoff": []}, []
for n in progress(args.max_n, "n"):
    # An n-gram never seen would have probability 0, so 0.01 is added to every count.
    model = text.NGramModel(train, len(alphabet), n + 1, smoothing=0.01)
    perplexities["training text, add 0.01"].append(text.perplexity(model, train[: len(held_out)]))
    perplexities["held out, add 0.01"].append(text.perplexity(model, held_out))
    model.backoff = True  # better: share those imagined counts out as a shorter context would
    perplexities["held out, backoff"].append(text.perplexity(model, held_out))
    samples.append("".join(text.generate(model, alphabet, corpus[:3], 60, temperature=0.8)))
print("n", *perplexities, sep="   ")
for n, row in enumerate(zip(*perplexities.values(), strict=True), 1):
    print(n, *(f"{value:{len(name)}.2f}" for name, value in zip(perplexities, row, strict=True)), sep="   ")
print("A longer context fits the training text better, but is ever less likely to be met again.")
for n, sample in enumerate(samples, 1):
    print(f"n = {n} writes {sample!r}")
plot_curves(right, perplexities, title="More context helps, then overfits", xlabel="n", ylabel="perplexity")
lesson.save(figure, "counts")


heading("Two ways to cut a text into batches")
# Cutting the positions 0, 1, 2, ... in place of the ids shows where each row comes from.
positions = np.arange(min(len(corpus), 4 * args.batch_size * args.steps + 1))
samplers = {
    "Random: each batch starts afresh": text.random_batches,
    "Consecutive: each row carries on from the batch before": text.consecutive_batches,
}
figure, column = panels(1, 2, width=8.8, height=1.6, sharex=True)
for axes, (title, sampler) in zip(column, samplers.items(), strict=True):
    print(title)
    for number, (X, Y) in enumerate(sampler(positions, args.batch_size, args.steps), 1):
        x, y = ("".join(corpus[i] for i in row) for row in (X[0], Y[0]))
        print(f"  batch {number}, first row: {x!r}, to predict {y!r}")
        bars = axes.barh(range(len(X)), args.steps, left=X[:, 0], edgecolor="white", alpha=0.5)
        axes.bar_label(bars, [f"batch {number}"] * len(X), label_type="center")
    axes.set(title=title, ylabel="row", yticks=range(args.batch_size))
    axes.invert_yaxis()
column[1].set_xlabel("position in the text")
lesson.save(figure, "batches")
