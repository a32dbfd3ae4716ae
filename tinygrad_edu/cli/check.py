"""`tinygrad-edu check`: property tests of the built-in gradients, or of those in the user's files."""

import argparse
import difflib
import runpy
import secrets
import sys
import traceback
from dataclasses import replace
from pathlib import Path
from typing import Any

from tqdm import tqdm

from ..autograd import Function, GradcheckError
from ..ops import BUILT_IN, Op
from ..testing import CASES, Case, Outcome
from ..testing.cases import GROUPS
from ..testing.guessing import CannotGuess


def add_arguments(parser: argparse.ArgumentParser) -> None:
    about = (
        f"cases such as tanh or Linear, groups ({', '.join(GROUPS)}), or .py files of your own (default: all built in)"
    )
    parser.add_argument("names", nargs="*", metavar="NAME", help=about)
    parser.add_argument("--examples", type=_count, help="for each case (default: 25, or what your test says)")
    parser.add_argument("--seed", type=int, help="to repeat a run (default: a fresh one)")
    parser.add_argument("--order", type=_count, help="the highest derivative that must pass (default: 2; 1 for a file)")


def _count(word: str) -> int:
    if not word.isdecimal() or int(word) < 1:
        raise argparse.ArgumentTypeError(f"must be a whole number of 1 or more, not {word}")
    return int(word)


def run(args: argparse.Namespace) -> int:
    try:
        cases = [pair for name in args.names or GROUPS for pair in _select(name).items()]
    except LookupError as error:
        print(error, file=sys.stderr)
        return 2
    seed = secrets.randbelow(10**6) if args.seed is None else args.seed
    width, passed = max(4, *(len(name) for name, _ in cases)), 0
    details = []
    print(f"{'case':{width}}  examples  worst error  orders  result")
    for name, case in (bar := tqdm(cases, leave=False, unit="case", disable=None)):
        bar.set_description(name)
        try:
            outcome, order = _run(case, args.order, args.examples or case.examples or 25, seed)
            row = f"{outcome.examples:8}  {outcome.error:11.1e}  {f'1-{order}' if order > 1 else '1':>6}  ok"
            notes = outcome.notes
            passed += 1
        except Exception as error:
            is_report = isinstance(error, GradcheckError)
            is_unchecked = isinstance(error, CannotGuess) or (is_report and error.args[0].verdict == "inconclusive")
            row = f"{'-':>8}  {'-':>11}  {'-':>6}  {'UNCHECKED' if is_unchecked else 'FAILED'}"
            notes = [str(error) if is_report or is_unchecked else _told(error)]
        tqdm.write(f"{name:{width}}  {row}")
        if notes:
            details += ["", name, *notes]
    print(*details, f"\n{passed} of {len(cases)} passed, with --seed {seed}.", sep="\n")
    return 0 if passed == len(cases) else 1


def _run(case: Case, order: int | None, examples: int, seed: int) -> tuple[Outcome, int]:
    """The outcome, and the highest order that passed. Unless asked, a user's op need only have a first derivative."""
    if order or case in CASES.values():
        return replace(case, order=order or case.order).run(examples, seed), order or case.order
    outcome = replace(case, order=1).run(examples, seed)
    try:
        if case.order > 1:
            case.run(examples, seed, shrink=False)
    except Exception:
        outcome.notes.append(f"Its gradient cannot be differentiated again. To see why, use --order {case.order}.")
        return outcome, 1
    return outcome, case.order


def _select(name: str) -> dict[str, Case]:
    if name.endswith(".py"):
        return _load(Path(name))
    if name not in GROUPS and name not in CASES:
        close = [f"{name}.py"] if Path(f"{name}.py").is_file() else difflib.get_close_matches(name, [*GROUPS, *CASES])
        hint = f"Did you mean {' or '.join(close)}?" if close else f"The groups are {', '.join(GROUPS)}."
        raise LookupError(f"There is no case called {name}. {hint}")
    return {key: CASES[key] for key in GROUPS.get(name, [name])}


def _load(path: Path) -> dict[str, Case]:
    """The file's gradient tests, and one with guessed inputs for each Op or Function that has none."""
    if not path.is_file():
        raise LookupError(f"There is no file {path}.")
    sys.path.insert(0, str(path.resolve().parent))  # as when it is run, it may import its neighbours
    try:
        names = runpy.run_path(str(path), run_name=path.stem)
    except (Exception, SystemExit) as error:
        raise LookupError(f"{path} could not be loaded:\n{_told(error)}") from None
    cases = {name: item.case for name, item in names.items() if isinstance(getattr(item, "case", None), Case)}
    tested = [case.func for case in cases.values()]
    for name, item in names.items():
        if (func := _own_op(item)) and func not in tested:
            tested.append(func)
            cases[name] = Case(name if func is item else f"{name}.apply", func, None)
    if not cases:
        raise LookupError(f"{path} has nothing to check: no tg.Op, autograd.Function or testing.gradient_test.")
    return cases


def _own_op(item: Any) -> Any:
    if isinstance(item, type) and issubclass(item, Function) and hasattr(item, "forward"):
        return item.apply
    return item if isinstance(item, Op) and item.rules and item not in BUILT_IN.values() else None


def _told(error: BaseException) -> str:
    """The error, with the place where it arose."""
    place = traceback.format_tb(error.__traceback__)[-1:] * (not isinstance(error, SyntaxError))
    return "".join(place + traceback.format_exception_only(error)).rstrip()
