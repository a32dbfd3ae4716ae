import subprocess
import sys

import pytest

import tinygrad_edu as tg


@pytest.mark.parametrize("kind", [tg.DoubleTensor, "torch.DoubleTensor"])
def test_set_default_tensor_type(kind):
    try:
        tg.set_default_tensor_type(kind)
        assert tg.ones(1).dtype == tg.range(0, 1).dtype == tg.float64
        with pytest.raises(TypeError, match="floating-point"):
            tg.set_default_tensor_type(tg.LongTensor)
    finally:
        tg.set_default_tensor_type(tg.FloatTensor)
    assert tg.ones(1).dtype == tg.float32


def test_a_star_import_leaves_pythons_names_alone():
    code = "import random; from tinygrad_edu import *; print(range(2), random.__name__)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "range(0, 2) random\n"
