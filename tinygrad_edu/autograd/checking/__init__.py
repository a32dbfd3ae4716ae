"""The gradient checker. Read plain.py first: it is the whole idea, and the other files make it dependable.

differences.py   measures one slope, and says how far the measurement can be trusted
sandbox.py       calls a function many times from the same state
subject.py       shows that function as a map from arrays to one vector
comparison.py    compares every gradient with a measured one, and gives the verdicts
blame.py         finds the op whose rule is wrong
by_hand.py       takes gradients that were derived by hand, in the forms that courses use
mistakes.py      lists the classic mistakes of such a derivation
retracing.py     finds the step at which it went wrong, and names the mistake
report.py        prints the result
api.py           is `gradcheck` itself
"""

from .api import gradcheck, gradgradcheck
from .report import GradcheckError, NothingToCheck, Report
