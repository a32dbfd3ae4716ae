"""Laying a graph out with the Graphviz that comes inside pygraphviz, so that none need be installed."""

import contextlib
import functools
import os
from pathlib import Path
from typing import Any

import graphviz
import pygraphviz


class Picture(graphviz.Digraph):  # type: ignore[misc]
    """A Digraph that runs no `dot` program."""

    # Digraph's pipe(), render(), view() and notebook display all end in these three.

    def _pipe_lines(self, engine: str, format: str, lines: Any, **options: Any) -> bytes:
        _load_fonts()
        return pygraphviz.AGraph(string="".join(lines)).draw(format=format, prog=engine)

    def _pipe_lines_string(self, *args: Any, encoding: str, **options: Any) -> str:
        return self._pipe_lines(*args).decode(encoding)

    def _render(self, engine: str, format: str, filepath: str, *, outfile: Any = None, **options: Any) -> str:
        target = Path(outfile or f"{filepath}.{format}")
        target.write_bytes(self._pipe_lines(engine, format, self))
        return str(target)


@functools.cache
def _load_fonts() -> None:
    """On first use, pygraphviz's fontconfig complains to stderr of settings that are newer than it is. Hide that."""
    with open(os.devnull, "wb") as nowhere, contextlib.ExitStack() as restore:
        with contextlib.suppress(OSError):  # a windowed program has no stderr
            stderr = os.dup(2)
            restore.callback(os.close, stderr)
            restore.callback(os.dup2, stderr, 2)
            os.dup2(nowhere.fileno(), 2)
        pygraphviz.AGraph(string="graph { a }").draw(format="svg", prog="dot")
