"""The eager peers' step, under `tg.compile` or `torch.compile`. Compiling is not timed."""

from . import eager


def build(problem, T, optimizer="SGD"):
    return eager.build(problem, T, optimizer, decorator=T.compile)
