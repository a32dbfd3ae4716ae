"""Every example in the manual and in the docstrings runs, and prints what it says."""

import doctest
import importlib
import pkgutil
import re
import runpy
from pathlib import Path

import pytest

import tinygrad_edu as tg

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
MODULES = [found.name for found in pkgutil.walk_packages(tg.__path__, "tinygrad_edu.") if "__main__" not in found.name]
FLAGS = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE


def run(test):
    report = []
    assert not doctest.DocTestRunner(optionflags=FLAGS).run(test, out=report.append, clear_globs=False).failed, "".join(
        report
    )


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_examples_on_page(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {"__name__": "__main__"}
    for kind, code in re.findall(r"^```(python|pycon)\n(.*?)^```", page.read_text("utf-8"), re.S | re.M):
        if kind == "python":
            exec(compile(code, page.name, "exec"), names)
        else:
            test = doctest.DocTestParser().get_doctest(code, names, page.name, str(page), 0)
            run(test)
            names = test.globs


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_on_page(page):
    targets = re.findall(
        r"\]\((?!https?:|#)([^)#\s]+)[^)]*\)", re.sub(r"```.*?```|`[^`\n]*`", "", page.read_text("utf-8"), flags=re.S)
    )
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_examples_in_docstrings(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in MODULES:
        for test in doctest.DocTestFinder().find(importlib.import_module(name), extraglobs={"tg": tg}):
            run(test)


def test_the_reference_is_current():
    page = runpy.run_path(ROOT / "docs/reference.py")["page"]()
    assert page == (ROOT / "docs/reference.md").read_text("utf-8"), "Run python docs/reference.py"
