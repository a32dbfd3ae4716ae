import os

import pytest
from hypothesis import HealthCheck, settings

import tinygrad_edu as tg

os.environ.setdefault("OMP_NUM_THREADS", "1")  # for the workers of pytest -n, which have a core each

# Seeded and quick by default. For a longer search: pytest --hypothesis-profile=thorough
settings.register_profile("thorough", max_examples=500, deadline=None, suppress_health_check=list(HealthCheck))
settings.register_profile("quick", settings.get_profile("thorough"), max_examples=25, derandomize=True, database=None)
settings.load_profile("quick")


@pytest.fixture(autouse=True)
def same_random_numbers():
    tg.manual_seed(0)


@pytest.fixture(scope="session")
def torch():
    return pytest.importorskip("torch")
