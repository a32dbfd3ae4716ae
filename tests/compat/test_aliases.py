import importlib
import importlib.metadata
import pkgutil
import subprocess
import sys
from types import ModuleType

import pytest
import safetensors

import tinygrad_edu as tg
from tinygrad_edu.tensor.printing import style


@pytest.fixture
def no_torch(monkeypatch):
    """A Python in which torch has not been imported, put back as it was afterwards."""

    def take_out():
        theirs = ("torch.", "torchvision.", "safetensors.torch.")
        return {name: sys.modules.pop(name) for name in list(sys.modules) if f"{name}.".startswith(theirs)}

    monkeypatch.setattr(sys, "meta_path", sys.meta_path.copy())
    monkeypatch.setattr(sys, "path", sys.path.copy())
    monkeypatch.setattr(safetensors, "torch", getattr(safetensors, "torch", None), raising=False)
    monkeypatch.setattr(sys, "excepthook", sys.__excepthook__)
    monkeypatch.setattr(tg, "__version__", tg.__version__)
    monkeypatch.setattr(style, "package", style.package)
    real = take_out()
    yield
    take_out()
    sys.modules.update(real)


@pytest.fixture
def aliased(no_torch):
    tg.as_torch()


@pytest.mark.parametrize(
    "rest",
    ["", ".nn", ".nn.functional", ".nn.init", ".nn.parameter", ".nn.utils", ".optim.lr_scheduler", ".optim.optimizer"]
    + [".autograd.functional", ".utils.data", ".utils.data.dataloader", ".utils.data.sampler"]
    + [".distributions.multinomial", ".utils.tensorboard"],
)
def test_submodules_are_the_very_same_objects(rest, aliased):
    module = importlib.import_module("torch" + rest)
    assert module is sys.modules["tinygrad_edu" + rest] is eval("tg" + rest)
    assert module.__name__ == module.__spec__.name == "tinygrad_edu" + rest


@pytest.mark.parametrize("rest", ["accelerator", "backends", "backends.cudnn", "cuda", "functional", "random"])
def test_modules_that_are_only_pytorchs_names_come_from_compat(rest, aliased):
    assert importlib.import_module(f"torch.{rest}") is eval(f"tg.{rest}") is sys.modules[f"tinygrad_edu.compat.{rest}"]


def test_torchvision_is_ours(aliased):
    import torchvision.transforms
    from torchvision.datasets import MNIST

    assert torchvision.transforms is sys.modules["tinygrad_edu.compat.torchvision.transforms"]
    assert issubclass(MNIST, tg.utils.data.Dataset)
    assert importlib.metadata.version("torchvision") == torchvision.__version__


def test_the_installed_version_is_that_of_the_pytorch_that_we_follow(aliased):
    assert importlib.metadata.version("torch") == sys.modules["torch"].__version__ == "2.13.0+tinygrad.edu"


def test_no_import_replaces_a_function(aliased):
    names = [
        found.name for found in pkgutil.walk_packages(tg.__path__, "tinygrad_edu.") if "__main__" not in found.name
    ]
    modules = [sys.modules[name] for name in ["tinygrad_edu", *names] if name in sys.modules]
    functions = [(module, *item) for module in modules for item in vars(module).items() if callable(item[1])]
    refused = set()
    for name in names:
        try:
            importlib.import_module(name.replace("tinygrad_edu", "torch"))
        except ModuleNotFoundError as error:
            refused.add(error.name)
    assert "torch.tensor" in refused
    assert [key for module, key, function in functions if getattr(module, key) is not function] == []
    assert tg.tensor([1]).tolist() == [1]


def test_safetensors_takes_our_tensors(aliased, tmp_path):
    import safetensors.torch

    weights = {"turned": tg.arange(6.0).reshape(2, 3).T, "tracked": tg.tensor(2.0, requires_grad=True)}
    safetensors.torch.save_file(weights, tmp_path / "a.safetensors", {"format": "pt"})
    loaded = safetensors.torch.load_file(tmp_path / "a.safetensors")
    assert (loaded["turned"].tolist(), loaded["tracked"].tolist()) == ([[0, 3], [1, 4], [2, 5]], 2)


def test_several_processes_and_bfloat16_can_be_named_but_not_used(aliased):
    import torch
    from torch.distributed import init_process_group
    from torch.nn.parallel import DistributedDataParallel

    for use in (lambda: init_process_group(backend="gloo"), lambda: DistributedDataParallel(tg.nn.ReLU())):
        with pytest.raises(RuntimeError, match="one process"):
            use()
    for use in (tg.ones(1).to, tg.ones(1).type, tg.nn.Linear(1, 1).to, lambda dtype: tg.ones(1, dtype=dtype)):
        with pytest.raises(TypeError, match="cannot hold bfloat16. Convert to one of: float16, float32"):
            use(torch.bfloat16)


def test_sizes_and_dtypes_print_as_pytorchs(aliased):
    x = tg.ones(2, 3).double()
    assert f"{x.shape} {x.dtype} {x.type()}" == "torch.Size([2, 3]) torch.float64 torch.DoubleTensor"


def test_a_second_call_changes_nothing(aliased):
    before = sys.meta_path.copy(), sys.excepthook
    tg.as_torch()
    assert (sys.meta_path, sys.excepthook) == before


def test_it_is_refused_once_pytorch_is_imported(no_torch):
    real = sys.modules["torch"] = ModuleType("torch")
    with pytest.raises(RuntimeError, match="Restart"):
        tg.as_torch()
    assert sys.modules["torch"] is real and style.package == "tg"


def shown_for(code, capsys):
    with pytest.raises((AttributeError, ImportError)) as caught:
        exec(f"import torch; {code}", {})
    sys.excepthook(caught.type, caught.value, caught.tb)
    return capsys.readouterr().err


@pytest.mark.parametrize(
    ("code", "name"),
    [
        ("import torch.distributions.beta", "torch.distributions.beta"),
        ("import torch.tensor", "torch.tensor"),
        ("import torch.random.graphs", "torch.random.graphs"),
        ("torch.cuda.Stream", "torch.cuda.Stream"),
        ("import torchvision.models", "torchvision.models"),
        ("from torchvision import models", "torchvision.models"),
        ("import torchvision; torchvision.datasets.CIFAR10", "torchvision.datasets.CIFAR10"),
        ("from torchvision.transforms import v2", "torchvision.transforms.v2"),
        ("from safetensors.torch import save_model", "safetensors.torch.save_model"),
        ("from torch import onnx", "torch.onnx"),
        ("from torch.nn import Transformer", "torch.nn.Transformer"),
        ("torch.fft", "'fft'"),
        ("torch.optim.LBFGS", "torch.optim.LBFGS"),
        ("torch.nn.init.dirac_", "torch.nn.init.dirac_"),
        ("torch.ones(1).to_sparse()", "Tensor.to_sparse"),
        ("torch.nn.ReLU().share_memory()", "Module.share_memory"),
    ],
)
def test_a_name_that_we_lack_says_so(code, name, aliased, capsys):
    shown = shown_for(code, capsys)
    assert f"has no {name}. If PyTorch has" in shown.splitlines()[-1]


@pytest.mark.parametrize("code", ["[].shape", "import sys; sys.nn", "import torchless", "from math import nn"])
def test_other_errors_are_left_alone(code, aliased, capsys):
    assert "PyTorch" not in shown_for(code, capsys)


def test_libraries_that_look_for_torch_still_work(aliased):
    pandas = pytest.importorskip("pandas")
    from matplotlib.figure import Figure

    x = tg.arange(3.0)
    axes = Figure().subplots()
    [line] = axes.plot(x, x * x)
    assert line.get_xydata().tolist() == [[0, 0], [1, 1], [2, 4]]
    assert axes.imshow(tg.eye(2)).get_array().tolist() == [[1, 0], [0, 1]]
    assert pandas.Series(x).sum() == 3


def test_in_ipython_and_without_pytorch(tmp_path):
    pytest.importorskip("IPython")
    (tmp_path / "torch.py").write_text("raise ImportError('PyTorch is not installed')")
    code = """
import sys, tinygrad_edu as tg
assert "torch" not in sys.modules
from IPython import InteractiveShell
shell = InteractiveShell.instance(ipython_dir=".")
for cell in "import tinygrad_edu as tg; tg.as_torch()", "import torch.nn.functional as F", "F.relu(tg.ones(1)).svd()":
    print(shell.run_cell(cell).success)
"""
    out = subprocess.run([sys.executable, "-c", code], cwd=tmp_path, capture_output=True, text=True, check=True).stdout
    assert out.startswith("True\nTrue\n") and out.endswith("False\n") and "which has no Tensor.svd" in out
