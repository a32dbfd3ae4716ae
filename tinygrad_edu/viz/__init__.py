"""Seeing the chain rule: `draw` for a picture of a graph, and `explain` for its backward pass in steps."""

from .api import draw, explain
from .explaining.explanation import Explanation
from .explaining.steps import Step
