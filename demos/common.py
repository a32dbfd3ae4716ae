"""What the lessons share and do not teach: options, loading data, and the look of the plots."""

import argparse
import builtins
import io
import math
import sys
from pathlib import Path

import matplotlib
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator
from tqdm import tqdm

import tinygrad_edu as tg

# Okabe and Ito's colours, which colour-blind readers can tell apart.
COLOURS = BLUE, ORANGE, GREEN, RED, PINK, SKY = "#0072B2", "#E69F00", "#009E73", "#D55E00", "#CC79A7", "#56B4E9"
STYLE = {
    "axes.prop_cycle": matplotlib.cycler(color=COLOURS),
    "axes.spines.right": False,
    "axes.spines.top": False,
    "axes.titlesize": 11,
    "legend.edgecolor": "none",
    "legend.framealpha": 0.9,
    "lines.linewidth": 2,
}


class Lesson(argparse.ArgumentParser):
    """A lesson's options, and where its pictures go: into a folder from a script, and onto the page in a notebook."""

    def __init__(self, number):
        # A notebook has a command line too, but it belongs to the kernel.
        file = sys._getframe(1).f_globals.get("__file__", "")
        self.is_script = bool(file) and Path(file).name == Path(sys.argv[0]).name
        self.number = number
        description = introduction(file) if self.is_script else None
        super().__init__(description=description, formatter_class=argparse.RawDescriptionHelpFormatter)
        self.option("--out", Path("output"), "the folder for the pictures")
        self.add_argument("--seed", type=int, default=0, help="for the random numbers (default: 0)")

    def option(self, flag, default, help, **more):
        """An option of its default's type. A number must be positive."""
        kind = positive(type(default)) if isinstance(default, int | float) else type(default)
        self.add_argument(flag, type=kind, default=default, help=f"{help} (default: {default})", **more)

    def start(self, *options):
        """Read the options. In a notebook, give them here: `lesson.start("--epochs", 5)`."""
        self.args = self.parse_args([*map(str, options), *(sys.argv[1:] if self.is_script else [])])
        tg.manual_seed(self.args.seed)
        matplotlib.rcParams.update(STYLE)
        if self.is_script:
            if isinstance(sys.stdout, io.TextIOWrapper):  # a notebook's %run has another kind of stream
                sys.stdout.reconfigure(encoding="utf-8")  # or, sent to a file on Windows, ∂ and Chinese would fail
            self.attempt(self.args.out.mkdir, parents=True, exist_ok=True)
            print(self.description, end="\n\n")
        return self.args

    def attempt(self, function, *args, **kwargs):
        """Call a function on the user's input. If that is at fault, stop with one line."""
        try:
            return function(*args, **kwargs)
        except (OSError, ValueError) as error:
            sys.exit(str(error))

    def path(self, name):
        """Where a script saves a picture. A notebook saves none."""
        if not self.is_script:
            return None
        path = self.args.out / f"lesson_{self.number:02}_{name}.png"
        print(f"Picture: {path}\n")
        return path

    def show(self, figure, name):
        if self.is_script:
            figure.savefig(self.path(name))
        else:
            show(figure)

    def image_options(self):
        help = "use Fashion-MNIST in place of the digits: from this folder or, with none, by download"
        self.add_argument("--fashion-mnist", nargs="?", const="", metavar="FOLDER", help=help)

    def images(self):
        """Training and test tables of pictures, each (1, height, width) with pixels from 0 to 1."""
        if self.args.fashion_mnist is not None:
            return self.attempt(tg.datasets.fashion_mnist, self.args.fashion_mnist or None)
        X, y = digits = tg.datasets.digits()
        return tg.datasets.Table(X.reshape(-1, 1, 8, 8) / 16, y, class_names=digits.class_names).split()

    def text_options(self):
        self.add_argument("--text", metavar="FILE", help="the text to learn (default: the Python language reference)")
        self.option("--encoding", "utf-8", "of that file")
        self.option("--max-characters", 120_000, "use only this much of it")
        self.add_argument("--letters-only", action="store_true", help="lower case, and a space for all but letters")

    def text(self, at_least):
        args = self.args
        text = tg.datasets.corpus() if args.text is None else self.attempt(tg.text.read, args.text, args.encoding)
        # Spaces at the ends of lines, and no-break spaces, are invisible to whoever saved the file.
        text = "\n".join(line.rstrip() for line in text.replace("\xa0", " ").splitlines())
        characters = tg.text.characters(tg.text.letters_only(text) if args.letters_only else text.strip())
        if (have := min(len(characters), args.max_characters)) < at_least:
            sys.exit(
                f"The text is too short for these batches: it gives {have:,} characters of the {at_least:,} needed. "
                "Give more text, or smaller batches."
            )
        if len(characters) > args.max_characters:
            print(f"Using the first {args.max_characters:,} of {len(characters):,} characters (--max-characters).")
        return "".join(characters[: args.max_characters])


class Plot(Figure):
    """A figure that a notebook can display, whether or not pyplot has been set up."""

    def _repr_png_(self):
        png = io.BytesIO()
        self.savefig(png, format="png")
        return png.getvalue()


def positive(kind):
    def number(word):
        if not 0 < kind(word) < math.inf:
            raise argparse.ArgumentTypeError(f"must be more than 0, not {word}")
        return kind(word)

    return number


def introduction(file):
    """A lesson's first cell, as plain text."""
    cell = Path(file).read_text("utf-8").split("# %% [markdown]\n")[1].partition("# %%")[0]
    return "\n".join(line.lstrip("# ") for line in cell.splitlines()).strip()


def show(thing):
    """Print a thing or, in a notebook, display it with its formatting."""
    getattr(builtins, "display", print)(thing)


def progress(count, name="epochs"):
    """range(count), with a progress bar if this is a terminal."""
    return tqdm(range(count), desc=name, leave=False) if sys.stderr.isatty() else range(count)


def panels(columns=1, rows=1, width=3.7, height=3.3, **options):
    """A figure and its axes. Made without pyplot, so that it needs no screen."""
    figure = Plot((width * columns, height * rows), layout="constrained")
    return figure, figure.subplots(rows, columns, **options)


def plot_curves(axes, curves, **labels):
    """A named line for each list of values, over epochs or steps counted from 1."""
    for (name, values), dashes in zip(curves.items(), ["-", "--", "-.", ":"], strict=False):
        axes.plot(range(1, len(values) + 1), values, dashes, label=name, marker="." if len(values) <= 12 else "")
    axes.xaxis.set_major_locator(MaxNLocator(7, steps=[1, 2, 5, 10], integer=True))
    axes.set(**labels)
    if len(axes.lines) > 1:
        axes.legend()


def show_images(axes, images, titles, **style):
    for ax, image, title in zip(axes, images, titles, strict=False):
        ax.imshow(image.detach().numpy(), **{"cmap": "gray_r", **style})
        ax.set_title(title, fontsize=9)
    for ax in axes:
        ax.set_axis_off()


def largest_gap(these, those):
    """The largest difference between two lists of tensors: how two versions of a model are compared."""
    return tg.stack([(a - b).abs().max() for a, b in zip(these, those, strict=True)]).max().item()


@tg.no_grad()
def accuracy(model, table):
    """The share of a table's rows whose highest score is at the label."""
    guesses = tg.cat([model(X).argmax(1) for X in table.X.split(256)])
    return (guesses == table.y).float().mean().item()


def report_accuracy(accuracies):
    """One epoch's accuracy can swing by a few points, so the result is the median of the last three."""
    last = accuracies[-3:]
    result = sorted(last)[(len(last) - 1) // 2]
    print(f"Test accuracy: {result:.3f} (the median of the last epochs: {', '.join(f'{a:.3f}' for a in last)})")
    return result
