import math

import pytest

import tinygrad_edu as tg


def test_forward_names_the_op_and_the_line():
    x = tg.tensor([1.0, -1.0])
    with (
        pytest.raises(
            RuntimeError, match=r"(?s)log made NaN in the forward.*test_anomaly.py.*\(x \* 2\).log\(\).*-2 to 2"
        ),
        tg.detect_anomaly(),
    ):
        (x * 2).log()


@pytest.mark.parametrize("create_graph", [False, True])
def test_backward_names_the_op_and_the_line_that_called_it(create_graph):
    x = tg.zeros(2, requires_grad=True)
    with tg.autograd.detect_anomaly():
        root = x[0].sqrt()
        with pytest.raises(
            RuntimeError, match=r"(?s)sqrt made inf in the backward.*root = x\[0\].sqrt\(\).*slope at 0"
        ):
            (root * 2).backward(create_graph=create_graph)


def test_nan_in_the_data_is_reported_from_the_users_line_not_the_layers():
    with tg.detect_anomaly(), pytest.raises(RuntimeError, match=r"(?s)linear was given NaN.*test_anomaly.py"):
        tg.nn.Linear(1, 1)(tg.tensor([math.nan]))


def test_a_mask_of_infinities_is_no_anomaly():
    x = tg.ones(2, requires_grad=True)
    with tg.autograd.set_detect_anomaly(True):
        x.masked_fill(tg.tensor([True, False]), -math.inf).softmax(0)[1].backward()
        assert tg.nn.functional.max_pool2d(tg.ones(1, 2, 2), 3, 2, 1).item() == 1
    assert x.grad.tolist() == [0, 0]


def test_it_is_off_afterwards():
    with tg.detect_anomaly():
        pass
    assert (tg.tensor(math.nan) * 2).isnan()
