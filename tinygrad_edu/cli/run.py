"""`tinygrad-edu run script.py [args]`: as `python script.py [args]`, but with this package for `torch`."""

import argparse
import builtins
import contextlib
import sys
from pathlib import Path
from types import ModuleType

import tinygrad_edu as tg

from ..compat.aliases import as_torch


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--diagnose", action="store_true", help="watch the training, and say why it does not learn")
    # One argument takes all the words, so that even `--help` and `--` reach the script.
    parser.add_argument("argv", nargs=argparse.PARSER, metavar="script.py", help="the script, then its own arguments")


def run(args: argparse.Namespace) -> int:
    script = Path(args.argv[0]).absolute()
    try:
        source = script.read_bytes()
    except OSError as error:
        print(f"tinygrad-edu run: cannot open {args.argv[0]}: {error.strerror}.", file=sys.stderr)
        return 2
    if script.suffix == ".ipynb":  # its JSON is often valid Python, which would do nothing and succeed
        print("tinygrad-edu run: this is a notebook. Call tinygrad_edu.as_torch() in its first cell.", file=sys.stderr)
        return 2
    as_torch()
    sys.argv = args.argv
    if not sys.flags.safe_path:
        sys.path[0] = str(script.resolve().parent)
    # runpy would put its own frames in tracebacks, and take __main__ away before threads and atexit have finished.
    main = sys.modules["__main__"] = ModuleType("__main__")
    vars(main).update(__file__=str(script), __builtins__=builtins)
    with tg.diagnose() if args.diagnose else contextlib.nullcontext():
        try:
            exec(compile(source, script, "exec"), vars(main))
        except (Exception, KeyboardInterrupt) as error:
            own_frames = error.__traceback__ and error.__traceback__.tb_next
            sys.excepthook(type(error), error.with_traceback(own_frames), own_frames)
            return 130 if isinstance(error, KeyboardInterrupt) else 1
    return 0
