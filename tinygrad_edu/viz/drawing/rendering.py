"""Running Graphviz: the one inside pygraphviz, or else the system's, or else one that the browser loads."""

import contextlib
import functools
import html
import os
import shutil
from importlib import resources
from pathlib import Path
from typing import Any

import graphviz

try:
    import pygraphviz
except ImportError:  # it has no wheel for some platforms
    pygraphviz = None


def has_graphviz() -> bool:
    return pygraphviz is not None or shutil.which("dot") is not None


class Picture(graphviz.Digraph):  # type: ignore[misc]
    """A Digraph that uses whichever Graphviz there is."""

    player = ""  # the web page that plays it, if that was asked for

    def __str__(self) -> str:
        # Graphviz expects UTF-8, but reads &#8706; as ∂, so in ASCII the text survives any encoding.
        return self.source.encode("ascii", "xmlcharrefreplace").decode()

    def as_html(self) -> str:
        """The picture as part of a web page, no wider than the page."""
        if has_graphviz():
            svg = self.pipe(format="svg", encoding="utf-8")
            return '<svg style="max-width:100%;height:auto"' + svg.partition("<svg")[2]
        script = resources.files(__package__).joinpath("layout.js").read_text("utf-8")
        return f'<div data-tinygrad-dot="{html.escape(self.source)}">Drawing…</div><script>{script}</script>'

    def _repr_image_svg_xml(self) -> str:
        return self.as_html()

    def _repr_mimebundle_(self, *args: Any, **options: Any) -> dict[str, Any]:
        bundle = super()._repr_mimebundle_(*args, **options) if has_graphviz() else {"text/html": self.as_html()}
        if self.player:  # in a frame of its own, so that its keys and styles and the notebook's do not meet
            frame = 'title="Player" sandbox="allow-scripts" style="width:100%;height:620px;border:1px solid #d5dae2"'
            bundle["text/html"] = f'<iframe {frame} srcdoc="{html.escape(self.player)}"></iframe>'
        return bundle

    # Digraph's pipe(), render() and view() all end in these three.

    def _pipe_lines(self, engine: str, format: str, lines: Any, **options: Any) -> bytes:
        if not has_graphviz():
            raise RuntimeError(
                f"Making a .{format} file needs Graphviz. Install it from https://graphviz.org/download, so that `dot` "
                "is on your PATH. Without it, a notebook still shows the picture, and .html and .dot files still work."
            )
        if pygraphviz is None:
            return graphviz.pipe(engine, format, "".join(lines).encode())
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
