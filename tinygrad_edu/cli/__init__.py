"""The `tinygrad-edu` command. Each subcommand is a module with `add_arguments` and `run`."""

import argparse
import importlib
import os
import sys

from .. import __version__

COMMANDS = {
    "tour": "train a model, check its gradient and draw its graph",
    "check": "test the gradients of the built-in ops, or of your own",
    "run": "run a PyTorch script, unchanged, on this engine",
}


def main(argv: list[str] | None = None) -> int:
    argv = sys.argv[1:] if argv is None else argv
    parser = argparse.ArgumentParser(prog="tinygrad-edu", description="A small autograd engine for learning.")
    parser.add_argument("--version", action="version", version=__version__)
    subcommands = parser.add_subparsers(required=True, metavar="command")
    for name, summary in COMMANDS.items():
        subparser = subcommands.add_parser(name, help=summary, description=summary)
        if argv[:1] == [name]:  # load only the one in use: `run` should not wait for matplotlib
            command = importlib.import_module(f".{name}", __name__)
            command.add_arguments(subparser)
    args = parser.parse_args(argv or ["--help"])
    try:
        return command.run(args)
    except BrokenPipeError:  # as with `| head`: the reader has seen enough
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 1
