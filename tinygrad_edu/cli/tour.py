"""`tinygrad-edu tour`: train logistic regression from primitives, check its gradient, and draw it."""

import argparse
import sys
from pathlib import Path

from matplotlib.figure import Figure

from ..autograd import grad
from ..datasets import breast_cancer
from ..tensor import Tensor
from ..tensor.creation import eye, zeros
from ..tensor.functions import stack, where
from ..tensor.modes import no_grad
from ..viz import draw

STEPS, LEARNING_RATE = 300, 0.5


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--out", type=Path, default="output", help="the folder for the pictures (default: output)")


def run(args: argparse.Namespace) -> int:
    try:
        args.out.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        sys.exit(f"Cannot make the folder {args.out}: {error.strerror}. Choose another with --out.")
    training, held_out = breast_cancer().split(standardise=True)
    X, y = training.X, training.y.bool()

    print(f"1. Train logistic regression on {len(X)} breast tumours, with {X.shape[1]} measurements of each")
    w, b, losses = train(X, y)
    right = ((held_out.X @ w + b > 0) == held_out.y).sum().item()
    print(f"   loss: {losses[0]:.4f} at first, {losses[-1]:.4f} after {STEPS} steps of gradient descent")
    print(f"   accuracy: {right / len(held_out.y):.3f} ({right} of {len(held_out.y)} held-out rows)")

    print("\n2. Check the gradient of the loss by the weights, found in three ways")
    gradients = three_gradients(X.double(), y, w.detach().double(), b.detach().double())
    for name, gradient in gradients.items():
        print(f"   {name:<24}{' '.join(f'{g:+.8f}' for g in gradient[:3].tolist())} ...")
    gap = max((gradient - gradients["autograd"]).abs().max().item() for gradient in gradients.values())
    agree = gap < 1e-8
    print(f"   they {'agree' if agree else 'DISAGREE'}: the largest difference over all {len(w)} weights is {gap:.0e}")

    print("\n3. Draw")
    cost(X, y, w, b, picture=args.out / "graph.svg")
    plot(losses, args.out / "loss.svg")
    print(f"   the computation graph: {args.out / 'graph.svg'}\n   the loss curve:        {args.out / 'loss.svg'}")
    print(f"\nData: {training.credit}")
    return 0 if agree else 1


def cost(X: Tensor, y: Tensor, w: Tensor, b: Tensor, picture: Path | None = None) -> Tensor:
    z = X @ w + b
    a = z.sigmoid()
    p = where(y, a, 1 - a)  # the probability given to the right answer
    loss = -p.log().mean()
    if picture:
        draw(loss, picture)
    return loss


def train(X: Tensor, y: Tensor) -> tuple[Tensor, Tensor, list[float]]:
    w, b, losses = zeros(X.shape[1], requires_grad=True), zeros((), requires_grad=True), []
    for _ in range(STEPS):
        loss = cost(X, y, w, b)
        loss.backward()
        with no_grad():
            for parameter in (w, b):
                parameter -= LEARNING_RATE * parameter.grad
                parameter.grad = None
        losses.append(loss.item())
    return w, b, losses


def three_gradients(X: Tensor, y: Tensor, w: Tensor, b: Tensor, h: float = 1e-5) -> dict[str, Tensor]:
    a, tracked = (X @ w + b).sigmoid(), w.clone().requires_grad_()
    nudges = h * eye(len(w), dtype=w.dtype)
    return {
        "autograd": grad(cost(X, y, tracked, b), tracked)[0],
        "by hand, X^T (a - y)/m": X.T @ (a - y) / len(X),
        "finite differences": stack([(cost(X, y, w + d, b) - cost(X, y, w - d, b)) / (2 * h) for d in nudges]),
    }


def plot(losses: list[float], path: Path) -> None:
    figure = Figure((6, 3.5), layout="constrained")
    axes = figure.subplots()
    axes.plot(losses, color="#0072B2", linewidth=2)
    axes.set(title="Logistic regression on the breast cancer table", xlabel="step", ylabel="training loss", ylim=0)
    axes.spines[["top", "right"]].set_visible(False)
    figure.savefig(path)
