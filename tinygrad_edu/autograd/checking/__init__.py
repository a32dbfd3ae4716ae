"""The gradient checker. Start at api.py; the numerical idea is in differences.py."""

from .api import gradcheck, gradgradcheck
from .report import GradcheckError, NothingToCheck, Report
