# %% [markdown]
# # Lesson 7. Text, and language models that count
#
# A model sees text as a row of numbers, one for each token. A language model gives the probability of the next
# token. The simplest counts what followed the same few tokens before: an n-gram model.

# %%
import sys

import numpy as np
import sequences
from common import Lesson, panels, plot_curves, progress

from tinygrad_edu import text

lesson = Lesson(7)
lesson.text_options()
lesson.option("--max-n", 8, "the longest n-gram")
lesson.option("--batch-size", 2, "rows in a batch")
lesson.option("--steps", 12, "characters in a row")
args = lesson.start()
corpus = lesson.text(at_least=max(20, args.batch_size * args.steps + 1))


# %% [markdown]
# ## Tokens and the vocabulary
#
# A token may be a word or a character, and the vocabulary gives each one a number. A token seen only once is
# too rare to learn from, and becomes `<unk>`, number 0. The default text is the Python language reference.

# %%
words = text.words(corpus.lower())
vocabulary = text.Vocabulary(words, min_count=2)
print(f"{len(corpus):,} characters make {len(words):,} tokens, {len(vocabulary.counts):,} of them different.")
print(f"{words[:8]}\nbecomes {vocabulary.encode(words[:8]).tolist()}")


# %% [markdown]
# ## Zipf's law
#
# The r-th commonest word occurs about 1/r as often as the first, which is a line of slope −1 on log scales. So
# most words are rare, and most pairs and triples are rarer still. A model that counts will keep meeting what it
# has never seen.

# %%
words = text.words(text.letters_only(corpus))
if len(set(words)) < 3:
    sys.exit("This text has fewer than 3 different words. Choose one with more.")
print("Commonest:", ", ".join(f"{word} ({n})" for word, n in text.Vocabulary(words).counts.most_common(6)))
figure, axes = panels(width=5.5)
for n, name, dashes in (1, "words", "-"), (2, "pairs", "--"), (3, "triples", "-."):
    grams = text.Vocabulary(" ".join(words[i : i + n]) for i in range(len(words) - n + 1))
    counts = np.array(sorted(grams.counts.values(), reverse=True))
    ranks = np.arange(1, len(counts) + 1)
    axes.loglog(ranks, counts, dashes, label=name)
    print(f"{len(counts):,} different {name}, of which {np.mean(counts == 1):.0%} occur only once")
    if n == 1:
        slope = np.polyfit(np.log(ranks[:500]), np.log(counts[:500]), 1)[0]
print(f"The slope over the commonest words is {slope:.2f}")
axes.set(title="Zipf's law: most n-grams are rare", xlabel="rank", ylabel="occurrences")
axes.legend()
lesson.show(figure, "zipf")


# %% [markdown]
# ## Perplexity by n, over characters
#
# Perplexity is the number of equally likely characters that the model is, in effect, choosing among. Lower is
# better. We count on nine tenths of the text, and hold out the rest to judge by.
#
# An n-gram that was never seen would have probability 0, so we add a little to every count. That is
# *smoothing*. It is better still to share those imagined counts out as a shorter context would, which is
# *backoff*.

# %%
cut = len(corpus) * 9 // 10
alphabet = text.Vocabulary(corpus[:cut], min_count=2)  # from the training text alone, as the counts are
train, held_out = alphabet.encode(corpus[:cut]), alphabet.encode(corpus[cut:])
names = "training, add 0.01", "held out, add 0.01", "held out, backoff 0.01", "held out, backoff 0.3"
perplexities, samples = {name: [] for name in names}, []
for n in progress(args.max_n, "n"):
    model = text.NGramModel(train, len(alphabet), n + 1, smoothing=0.01)
    perplexities["training, add 0.01"].append(text.perplexity(model, train[: len(held_out)]))
    perplexities["held out, add 0.01"].append(text.perplexity(model, held_out))
    model.backoff = True
    perplexities["held out, backoff 0.01"].append(text.perplexity(model, held_out))
    samples.append("".join(text.generate(model, alphabet, corpus[:3], 60, temperature=0.8)))
    model.smoothing = 0.3
    perplexities["held out, backoff 0.3"].append(text.perplexity(model, held_out))
print("n", *perplexities, sep="   ")
for n, row in enumerate(zip(*perplexities.values(), strict=True), 1):
    print(n, *(f"{value:{len(name)}.2f}" for name, value in zip(perplexities, row, strict=True)), sep="   ")

figure, axes = panels(width=5.5)
plot_curves(axes, perplexities, title="More context helps, then overfits", xlabel="n", ylabel="perplexity")
lesson.show(figure, "counts")


# %% [markdown]
# A longer context fits the training text better, but is ever less likely to be met again. Strong backoff
# protects against that, by trusting a long context only once it has been seen often. Below is what the models
# write, and a search for the best n and smoothing. That gives the score which the networks of lessons 8, 10 and
# 14 have to beat.

# %%
for n, sample in enumerate(samples, 1):
    print(f"n = {n} writes {sample!r}")
best = sequences.best_ngram(train, held_out, len(alphabet))
print(
    f"The best model has n = {best.n}, backoff and smoothing {best.smoothing}. Its perplexity is {best.perplexity:.2f}"
)


# %% [markdown]
# ## Two ways to cut a text into batches
#
# A network learns from rows of text, and its target is the same row moved on by one token. Here we cut the
# positions 0, 1, 2, … in place of the tokens, to show where each row comes from.

# %%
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
lesson.show(figure, "batches")

# %% [markdown]
# **Try it.** Give it a text of your own, with `lesson.start("--text", "book.txt")`. Does more text favour a
# larger n?
