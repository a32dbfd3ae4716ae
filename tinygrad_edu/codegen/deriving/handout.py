"""Laying a whole program out for a reader: the preamble, the two passes with their comments, and the results."""

import re

from ..lines import Line
from ..spelling import Names
from .algebra import tidied
from .body import WIDTH, Body
from .preamble import Preamble


def handout(lines: list[Line], arguments: list[Line]) -> tuple[str, dict[Line, str]]:
    """The text of the module, and the name of each argument that it takes."""
    lines = tidied(lines)
    loss, gradients = lines[-1].args
    used = {operand for line in lines for operand in line.operands}
    parameters = [parameter for parameter, _ in gradients]
    arguments = parameters + [line for line in arguments if line in used and line not in parameters]

    naming = Names()  # the arguments get their names first, since their gradients are called after them
    for line in arguments:
        line.name = naming.claim(line.name, is_numbered=line.name in ("input", "leaf"))
    loss.name = loss.name or "loss"
    for parameter, gradient in gradients:
        gradient.name = gradient.name or f"d{parameter.name}"
    preamble = Preamble(naming.taken | {line.name for line in lines})
    body = Body(lines, arguments, preamble.name_of, preamble.definitions)

    rows = [f"def gradients({', '.join(body.parameters.values())}):", "    # Forward"]
    column = max((len(text) for text, _ in body.statements if len(text) < WIDTH - 12), default=0) + 2
    statements = sorted(body.statements, key=lambda statement: statement[1].is_backward)
    for text, line in statements:
        if line.is_backward and "    # Backward" not in rows:
            rows += ["", "    # Backward"]
        comment = _comment(line)
        rows.append(f"    {text + '  ':{column}}# {comment}" if comment else f"    {text}")
    pairs = [f'"{body.parameters[parameter]}": {body.speller.value(gradient)}' for parameter, gradient in gradients]
    table = ", ".join(pairs)
    if len(table) > WIDTH + 20:
        table = "".join(f"\n        {pair}," for pair in pairs) + "\n    "
    rows += ["", f"    return {body.speller.value(loss)}, {{{table}}}"]

    imports = [text for text in preamble.definitions.values() if text.startswith(("import ", "from "))]
    helpers = [text for text in preamble.definitions.values() if text not in imports]
    parts = ["\n".join([*imports, "import numpy as np"]), *helpers, "\n".join(rows)]
    return "\n\n\n".join(parts) + "\n", body.parameters


def _comment(line: Line) -> str:
    shape = str(line.shape) if line.shape else ""
    note = re.sub(r"[^\w ]+", "_", line.note)
    return ": ".join(filter(None, [shape, note]))
