"""Why doesn't my network learn? `diagnose` watches a run, and names the cause.

Read causes.py first. It judges what watching.py has seen, and has summed up in the records of records.py.
"""

from .report import Finding, Report, diagnose
