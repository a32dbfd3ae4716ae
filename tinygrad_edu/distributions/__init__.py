"""Probability distributions: `sample` draws from one, and `log_prob` scores a value, differentiably."""

from .categorical import Categorical
from .multinomial import Multinomial
from .normal import Normal
