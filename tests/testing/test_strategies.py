import numpy as np
import pytest
from hypothesis import Phase, find, given, settings
from hypothesis import strategies as st

import tinygrad_edu as tg
from tinygrad_edu import testing
from tinygrad_edu.testing import Domain


def simplest(strategy, condition, shrink=True):
    phases = [Phase.generate, *[Phase.shrink] * shrink]
    return find(strategy, condition, settings=settings(max_examples=2000, phases=phases))


@pytest.mark.parametrize(
    "domain", [testing.REALS, testing.AWAY_FROM_ZERO, Domain(1e-6, 1e9), Domain(1e9, 1e9 + 1), Domain(-3e-8, -1e-8)]
)
def test_a_domain_keeps_its_bounds_and_fills_them(domain):
    values = domain.values
    assert ((domain.low <= values) & (values <= domain.high) & (abs(values) >= domain.gap)).all()
    assert len(set(values)) > 150 and np.ptp(values) > 0.8 * (domain.high - domain.low)


@pytest.mark.parametrize("bounds", [(1, 1), (2, 1), (0, np.inf), (-1, 1, 2), (np.nan, 1)])
def test_an_impossible_domain_is_refused(bounds):
    with pytest.raises(ValueError, match="empty or endless"):
        Domain(*bounds)


def test_mistaken_arguments_are_refused():
    with pytest.raises(TypeError, match="shape and then a Domain"):
        testing.tensors(testing.POSITIVE)
    with pytest.raises(ValueError, match="minimum"):
        testing.shapes(min_dims=3, max_dims=2)


@given(testing.tensors(testing.shapes(1, 2, 1, 40), testing.POSITIVE))
def test_tensors_are_tracked_float64_in_their_domain(x):
    assert x.requires_grad and x.dtype == tg.float64 and 1 <= x.ndim <= 2 and x.min() > 0


@given(testing.broadcastable(), testing.matmul_pairs(), st.data())
def test_what_is_drawn_together_fits_together(pair, factors, data):
    (x, y), (a, b) = pair, factors
    assert (x + y).shape == np.broadcast_shapes(x.shape, y.shape)
    assert (a @ b).shape == (np.zeros(a.shape) @ np.zeros(b.shape)).shape
    key = data.draw(testing.indices(x.shape))
    assert x[key].tolist() == x.detach().numpy()[key].tolist()
    assert x.sum(data.draw(testing.dims(x.ndim))).sum().item() == pytest.approx(x.sum().item())


@pytest.mark.parametrize(
    "strategy, condition",
    [
        (testing.tensors(), lambda x: x.ndim == 0),
        (testing.tensors(), lambda x: x.ndim == 3 and x.numel() == 0),
        (testing.broadcastable(), lambda pair: pair[0].shape != (pair[0] + pair[1]).shape != pair[1].shape),
        (testing.matmul_pairs(), lambda pair: pair[0].ndim == 1 and pair[1].ndim == 4),
        (testing.dims(3), lambda dims: isinstance(dims, tuple) and len(dims) == 2 and min(dims) < 0),
        (testing.indices((3,)), lambda key: len(key) == 1 and np.size(key[0]) > len(set(np.ravel(key[0]).tolist()))),
        (testing.indices((3, 2)), lambda key: any(getattr(part, "dtype", None) == np.bool for part in key)),
    ],
)
def test_the_awkward_cases_are_drawn(strategy, condition):
    assert condition(simplest(strategy, condition, shrink=False))


def test_tensors_shrink_to_few_and_simple_numbers():
    assert simplest(testing.tensors(), lambda x: x.numel() > 1).tolist() == [1, 2]
    assert simplest(testing.tensors(()), lambda x: bool(x < 0)).tolist() == -1
