"""Data to learn from: three real tables, synthetic sets, a text, and Fashion-MNIST."""

from .embedded import breast_cancer, corpus, digits, iris
from .fashion import fashion_mnist
from .synthetic import line, moons, spirals, xor
from .table import Table
