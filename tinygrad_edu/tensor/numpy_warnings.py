"""NumPy's warning of a NaN or an overflow is shown at the user's line, and not at the line of the op.

Catching it round each op would slow every op down. So it is moved only when it is about to be shown,
through Python's hook for that. (The better known `showwarning` is switched off under pytest and
`catch_warnings`.) All other warnings go on as they came.
"""

import os
import sys
import warnings
from typing import Any

import numpy as np

from .errors import PACKAGE

NUMPY = os.path.dirname(np.__file__) + os.sep
_show_as_before = vars(warnings)["_showwarnmsg"]


def _show(warning: warnings.WarningMessage) -> None:
    frames = [sys._getframe(1)]  # from here out to the user's
    while frames[-1].f_back and _is_library(frames[-1]):
        frames.append(frames[-1].f_back)
    is_from_an_op = any(frame.f_code.co_filename.startswith(PACKAGE) for frame in frames)
    is_misplaced = warning.filename.startswith((PACKAGE, NUMPY)) and not _is_library(frames[-1])
    if warning.category is RuntimeWarning and is_from_an_op and is_misplaced:
        for frame in frames[:-1]:  # Python warns once for each line, and that must now be the user's line
            frame.f_globals.pop("__warningregistry__", None)
        warnings.warn(warning.message, stacklevel=len(frames) + 1)
    else:
        _show_as_before(warning)


def _is_library(frame: Any) -> bool:
    is_warnings = frame.f_globals.get("__name__") in ("warnings", "_py_warnings")
    return is_warnings or frame.f_code.co_filename.startswith((PACKAGE, NUMPY))


vars(warnings)["_showwarnmsg"] = _show
