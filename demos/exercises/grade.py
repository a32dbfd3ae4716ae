"""Mark sheets that were handed in, as scripts or notebooks, and print a table of marks in CSV.

    python demos/exercises/grade.py 4 submissions/*.ipynb > marks.csv

Each file is run, so trust it as you would any program. The checks are those of the solution, so
a sheet whose own checks were changed or deleted is marked like any other.
"""

import argparse
import contextlib
import csv
import json
import multiprocessing
import os
import re
import sys
import tempfile
import tokenize
from pathlib import Path

import checks
import engine_checks
import marking

HERE = Path(__file__).parent
CHECK = re.compile(r"^(?:engine_)?checks\.(\w+)\(.*", re.MULTILINE)


def cells(path):
    if path.suffix == ".ipynb":
        notebook = json.loads(path.read_text("utf-8-sig"))
        return ["".join(cell["source"]) for cell in notebook["cells"] if cell["cell_type"] == "code"]
    with tokenize.open(path) as file:
        return re.split(r"^# %%.*", file.read(), flags=re.MULTILINE)


def mark(sheet, calls, folder, results):
    """Run a sheet, less its checks, and then each of ours. Send back each verdict as soon as it is known."""
    os.chdir(folder)
    names = {"__name__": "__main__"}
    sys.stdout = sys.stderr = open(os.devnull, "w", encoding="utf-8")  # noqa: SIM115
    for cell in sheet:
        code = re.sub(r"^[%!].*", "", CHECK.sub("", cell), flags=re.MULTILINE)  # %pip and !ls are not Python
        with contextlib.suppress(Exception, SystemExit):  # one broken cell should not cost the marks of the others
            exec(code, names)
    for name, call in calls.items():
        try:
            exec(call, names | {"checks": checks, "engine_checks": engine_checks})
            results.send((name, marking.marks[name].verdict))
        except NameError:
            results.send((name, "missing"))


def verdicts(path, calls, seconds):
    """Each part's verdict. The sheet gets a process and a folder of its own, and is stopped if it runs too long."""
    found = dict.fromkeys(calls, "did not finish")
    try:
        sheet = cells(path)
    except (OSError, ValueError, SyntaxError, KeyError, TypeError) as error:
        print(f"{path} cannot be read as a script or a notebook: {error}", file=sys.stderr)
        return dict.fromkeys(calls, "unreadable")
    receiver, sender = multiprocessing.Pipe(duplex=False)
    with tempfile.TemporaryDirectory() as folder:
        process = multiprocessing.Process(target=mark, args=(sheet, calls, folder, sender))
        process.start()
        process.join(seconds)
        process.kill()
        process.join()
    while receiver.poll():
        name, verdict = receiver.recv()
        found[name] = verdict
    return found


def main():
    solutions = {int(path.name[:2]): path for path in sorted(HERE.glob("solutions/*.py"))}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("exercise", type=int, choices=solutions)
    parser.add_argument("files", nargs="+", type=Path, help="sheets, as .py or .ipynb")
    parser.add_argument("--seconds", type=float, default=60, help="the time allowed for each (default: 60)")
    args = parser.parse_args()
    calls = {call[1]: call[0] for call in CHECK.finditer(solutions[args.exercise].read_text("utf-8"))}
    sys.stdout.reconfigure(encoding="utf-8")
    table = csv.writer(sys.stdout, lineterminator="\n")
    table.writerow(["file", *calls, f"right of {len(calls)}"])
    for path in args.files:
        found = list(verdicts(path, calls, args.seconds).values())
        table.writerow([path, *found, found.count("right")])
        sys.stdout.flush()


if __name__ == "__main__":
    main()
