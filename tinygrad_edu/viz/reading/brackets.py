"""When a piece of a formula needs parentheses. That is read from its text, so names and formulas are treated alike."""

import re

COMPARISON, SUM, QUOTIENT, PRODUCT, SIGN, POWER, ATOM = range(7)  # from the loosest to the tightest
# What shows each of them. Words with spaces between them hold together as loosely as a sum.
MARKS = [" [<≤>≥=≠]", "(?<!@) (?!@)", "/", "[·@]", "^−", "[²³ᵀ^]"]


def binding(text: str) -> int:
    """How tightly the text holds together: by its loosest operator that is outside any brackets."""
    while (outside := re.sub(r"\([^()]*\)|\[[^\[\]]*\]", "_", text)) != text:
        text = outside
    return next((level for level, mark in enumerate(MARKS) if re.search(mark, text)), ATOM)


def enclosed(text: str, need: int = ATOM) -> str:
    """In parentheses, if it would otherwise fall apart."""
    return text if binding(text) >= need else f"({text})"


def as_factor(text: str, need: int = PRODUCT) -> str:
    """The same, for a place in which a leading sign would be misread too."""
    return f"({text})" if text.startswith("−") else enclosed(text, need)
