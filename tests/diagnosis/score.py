"""Score `diagnose` on a set of runs, and list those that it gets wrong: python -m tests.diagnosis.score [SET ...]"""

import contextlib
import importlib
import io
import sys
import warnings

import tinygrad_edu as tg


def diagnosed(run, seed=0):
    """The report on a run. A broken run may warn."""
    tg.manual_seed(seed)
    with warnings.catch_warnings(action="ignore"), contextlib.redirect_stdout(io.StringIO()), tg.diagnose() as report:
        run()
    return report


def score(name, seed=0):
    right, alarms = [], []
    for cause, title, run in importlib.import_module(f"tests.diagnosis.{name}").CASES:
        report = diagnosed(run, seed)
        first = report.findings[0].cause if report.findings else None
        (right if cause else alarms).append(first == cause)
        if first != cause:
            losses = [f"{run.first_loss:.3g} to {run.last_loss:.3g}" for run in report.runs]
            print(f"  {title}: planted {cause}, found {first}; loss {', '.join(losses)}")
    print(
        f"{name}: {sum(right)} of {len(right)} named first; {alarms.count(False)} of {len(alarms)} healthy runs alarmed"
    )


if __name__ == "__main__":
    for name in sys.argv[1:] or ["tuning", "held_out"]:
        score(name)
