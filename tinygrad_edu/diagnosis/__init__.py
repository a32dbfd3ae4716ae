"""Why doesn't my network learn? `diagnose` watches a run, and names the cause.

Read causes.py first. It judges the records that watching.py keeps and measuring.py fills in.
"""

from .records import Finding
from .report import Report, diagnose
