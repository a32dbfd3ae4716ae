"""Code from a trace: `derive` prints a program for people, and `compile` tunes one for the machine.

Both run the ops' own forwards and rules on symbols (symbols.py), and tidy the result (passes.py).
"""

from .compiling.compiled import compile
from .deriving.derivation import Derivation, derive
