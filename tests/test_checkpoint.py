import io
import json
import math
import os
import pickle
import random
import subprocess
import sys
from collections import OrderedDict, UserDict
from pathlib import Path

import numpy as np
import pytest
import safetensors.numpy
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays

import tinygrad_edu as tg
from tinygrad_edu import nn, optim
from tinygrad_edu.utils.data import DataLoader, TensorDataset

FIXTURE = Path(__file__).with_name("checkpoint_v1.safetensors")
posix_only = pytest.mark.skipif(os.name != "posix", reason="needs POSIX files")


def fixture_contents():
    """What the committed file holds. That file is never written again: a new format gets a new one."""
    weight = nn.Parameter(tg.tensor([[1.5, -2.0], [0.0, math.inf]]))
    return {
        "model": OrderedDict(weight=weight, tied=weight, count=tg.tensor(7)),
        "state": {0: {"betas": (0.9, 0.999), "best": -math.inf, "buffer": None}},
        "other": [True, "诗", {3}, tg.Size([2, 3]), np.float32(0.1), np.arange(3, dtype=np.uint32)],
    }


def exactly(value):
    """A value in a form that compares types, order and bits."""
    if isinstance(value, tg.Tensor):
        return type(value), value.requires_grad, exactly(value.detach().numpy())
    if isinstance(value, np.ndarray):
        return value.dtype, value.shape, value.tobytes()
    if isinstance(value, dict | list | tuple):
        return type(value), [exactly(item) for item in (value.items() if isinstance(value, dict) else value)]
    return type(value), repr(value)


def to_bytes(value):
    tg.save(value, file := io.BytesIO())
    return file.getvalue()


def round_trip(value):
    return tg.load(io.BytesIO(to_bytes(value)))


numbers = arrays.arrays(
    st.sampled_from(["f2", "f4", "f8", "i1", "i2", "i4", "i8", "u1", "?"]), arrays.array_shapes(min_dims=0, min_side=0)
)
keys = st.none() | st.booleans() | st.integers() | st.text() | st.tuples(st.integers(), st.text())
values = st.recursive(
    keys | st.floats() | numbers | numbers.map(tg.tensor) | numbers.map(lambda array: tg.from_numpy(array.T)),
    lambda inner: st.lists(inner) | st.lists(inner).map(tuple) | st.dictionaries(keys, inner),
    max_leaves=8,
)


@given(values)
def test_any_value_comes_back_exactly(value):
    assert exactly(round_trip(value)) == exactly(value)


def test_awkward_tensors_and_names_come_back_exactly():
    x = tg.arange(12.0).reshape(3, 4)
    value = {
        "views": [x, x.T, x[:, 1], x[0], x[0, :3], x[0].expand(2, 4), x.sum(), x[:0], tg.tensor([math.nan, -0.0])],
        "tracked": [tg.ones(2, requires_grad=True), nn.Parameter(tg.ones(1), requires_grad=False)],
        "same names": {"a.b": x + 1, "a": {"b": x + 2}, 0: x + 3, "0": x + 4},
        "__metadata__": x + 5,
        "": x + 6,
        "plain": [math.inf, math.nan, 2**80, {"float": "inf"}, np.float64("nan"), np.bool(True), random.getstate()],
    }
    assert exactly(round_trip(value)) == exactly(value)


def test_tied_tensors_stay_tied_and_equal_ones_stay_apart():
    x = tg.zeros(2)
    first, tied, equal = round_trip([x, x.detach(), x.clone()])
    first += 1
    assert (tied.tolist(), equal.tolist(), x.tolist()) == ([1, 1], [0, 0], [0, 0])


@pytest.mark.parametrize("wrap", [np.asarray, tg.from_numpy])
def test_arrays_that_are_made_one_at_a_time_are_not_tied(wrap):
    class Made(UserDict):
        def __getitem__(self, key):
            return wrap(np.full((3, 3), float(key)).T)

    loaded = round_trip(Made(dict.fromkeys(range(20))))
    assert [float(value[0, 0]) for value in loaded.values()] == list(range(20))


@pytest.mark.parametrize("array", [np.ma.array([1, 2], mask=[0, 1]), np.ma.masked, np.eye(2).view(np.matrix)])
def test_an_array_that_is_more_than_its_numbers_is_refused(array):
    with pytest.raises(TypeError, match=rf"the {type(array).__name__} at \['x'\]"):
        to_bytes({"x": array})


def test_a_mapped_or_big_endian_array_keeps_its_values(tmp_path):
    mapped = np.memmap(tmp_path / "numbers", "float32", "w+", shape=2)
    mapped[:] = 1, 2
    big = mapped.astype(">f8")
    assert [array.tolist() for array in (*round_trip([mapped, big]), big)] == [[1, 2]] * 3


def test_a_computed_number_stays_tied():
    first, tied = round_trip([tg.ones(2).sum()] * 2)
    first += 1
    assert tied.item() == 3


def test_the_first_format_stays_readable():
    assert exactly(tg.load(FIXTURE)) == exactly(fixture_contents())


def test_a_state_dict_is_a_plain_safetensors_file():
    layer = nn.Linear(2, 2)
    state = nn.Sequential(layer, layer).state_dict()
    flat = safetensors.numpy.load(to_bytes(state))
    assert {key: array.tolist() for key, array in flat.items()} == {key: x.tolist() for key, x in state.items()}
    assert exactly(tg.load(io.BytesIO(safetensors.numpy.save(flat)))) == exactly(dict(sorted(state.items())))


@pytest.mark.parametrize(
    ("rule", "schedule"),
    [
        (lambda p: optim.SGD(p, 0.1, momentum=0.9), lambda o: optim.lr_scheduler.StepLR(o, 3, 0.5)),
        (optim.Adam, lambda o: optim.lr_scheduler.CosineAnnealingLR(o, 5)),
        *[
            (rule, lambda o: optim.lr_scheduler.MultiStepLR(o, [1, 3]))
            for rule in (optim.AdamW, optim.Adagrad, optim.Adadelta, optim.RMSprop)
        ],
    ],
)
def test_a_resumed_run_equals_an_unbroken_one(rule, schedule, tmp_path):
    loader = DataLoader(TensorDataset(tg.randn(15, 3), tg.randn(15, 1)), 5, shuffle=True)

    def start(seed):
        tg.manual_seed(seed)
        model = nn.Sequential(nn.Linear(3, 4), nn.BatchNorm1d(4), nn.Dropout(0.3), nn.Linear(4, 1))
        return model, (optimizer := rule(model.parameters())), schedule(optimizer)

    def train(model, optimizer, scheduler):
        for _ in range(2):
            for x, y in loader:
                optimizer.zero_grad()
                # An odd count of normal numbers leaves half of a pair in the generator.
                nn.functional.mse_loss(model(x), y + tg.randn(5, 1)).backward()
                optimizer.step()
            scheduler.step()
        tg.randn(1)
        return [part.state_dict() for part in (model, optimizer, scheduler)], tg.get_rng_state()

    unbroken = start(1)
    tg.save(train(*unbroken), tmp_path / "run")
    expected = exactly(train(*unbroken))
    resumed = start(2)
    states, random_state = tg.load(tmp_path / "run")
    for part, state in zip(resumed, states, strict=True):
        part.load_state_dict(state)
    tg.set_rng_state(random_state)
    assert exactly(train(*resumed)) == expected


@pytest.mark.parametrize("place", [None, "cpu", tg.device("cpu"), {"cuda:0": "cpu"}, lambda storage, _: storage])
def test_pytorchs_call_forms(place, tmp_path):
    tg.save(obj=tg.ones(1), f=str(tmp_path / "模型.pt"))
    assert tg.load(tmp_path / "模型.pt", place, weights_only=True).tolist() == [1]
    assert os.listdir(tmp_path) == ["模型.pt"]


def test_a_gpu_is_refused():
    with pytest.raises(RuntimeError, match="CPU only"):
        tg.load(FIXTURE, map_location="cuda")


def test_what_cannot_be_saved_is_named_and_the_earlier_file_stays(tmp_path):
    tg.save("earlier", path := tmp_path / "run")
    loop = []
    loop.append(loop)
    for value, message in [
        (nn.Linear(1, 1), r"the Linear\. .* \.state_dict\(\)"),
        ({"a": [0, len]}, r"at \['a'\]\[1\]"),
        (np.array(["text"]), "arrays of numbers"),
        (loop, "holds itself"),
        (["x" * 10**6] * 101, "100 MB"),
    ]:
        with pytest.raises((TypeError, ValueError), match=message):
            tg.save(value, path)
    assert tg.load(path) == "earlier"
    with pytest.raises(FileNotFoundError, match="no folder"):
        tg.save(1, tmp_path / "missing" / "run")
    with pytest.raises(OSError):
        tg.save(1, tmp_path)
    assert os.listdir(tmp_path) == ["run"]


@posix_only
@pytest.mark.parametrize("fate", ["SIG_IGN", "SIG_DFL"], ids=["write fails", "process is killed"])
def test_a_save_that_stops_halfway_leaves_the_earlier_file(fate, tmp_path):
    tg.save("earlier", tmp_path / "run")
    code = f"""
import resource, signal
from tinygrad_edu import ones, save
signal.signal(signal.SIGXFSZ, signal.{fate})
resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000))
save(ones(10000), "run")
"""
    done = subprocess.run([sys.executable, "-c", code], cwd=tmp_path, capture_output=True, text=True)
    assert tg.load(tmp_path / "run") == "earlier"
    if fate == "SIG_IGN":
        assert "File too large" in done.stderr and os.listdir(tmp_path) == ["run"]
    else:
        assert done.returncode < 0


@posix_only
def test_links_and_permissions_are_kept(tmp_path):
    tg.save(1, real := tmp_path / "real")
    real.chmod(0o640)
    (link := tmp_path / "link").symlink_to(real)
    tg.save(2, link)
    assert link.is_symlink() and tg.load(real) == 2 and real.stat().st_mode & 0o777 == 0o640


def test_a_file_cut_anywhere_is_refused():
    data = FIXTURE.read_bytes()
    for length in range(len(data)):
        with pytest.raises(ValueError, match="cut short" if length > 8 else "Cannot load"):
            tg.load(io.BytesIO(data[:length]))


def with_outline(text):
    return safetensors.numpy.save({}, {"tinygrad_edu": text})


BFLOAT = json.dumps({"w": {"dtype": "BF16", "shape": [1], "data_offsets": [0, 2]}}).encode()


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (b"x,y\n1,2\n3,4\n", "not a safetensors file"),
        (pickle.dumps([1, 2]), "looks like a pickle"),
        (len(BFLOAT).to_bytes(8, "little") + BFLOAT + bytes(2), r"BF16.*\.float\(\)"),
        (with_outline('{"version": 2}'), "Upgrade"),
        (with_outline('{"version": 1, "value": {"tensor": ["absent", false]}}'), "damaged"),
        (with_outline('{"version": 1, "value": {"unknown": []}}'), "damaged"),
        (with_outline("{"), "damaged"),
    ],
    ids=range(7),
)
def test_foreign_files_are_explained(data, message, tmp_path):
    (tmp_path / "weights.pt").write_bytes(data)
    with pytest.raises(ValueError, match=f"weights.pt: .*{message}"):
        tg.load(tmp_path / "weights.pt")


@pytest.mark.parametrize("zipped", [True, False])
def test_the_advice_for_a_pytorch_pickle_works(zipped, torch, tmp_path):
    old, new = tmp_path / "old.pt", tmp_path / "new.safetensors"
    weight = torch.arange(4.0).reshape(2, 2)
    torch.save({"w": weight, "tied": weight.T}, old, _use_new_zipfile_serialization=zipped)
    with pytest.raises(ValueError, match="torch.save") as caught:
        tg.load(old)
    advice = str(caught.value).rpartition("PyTorch: ")[2]
    exec(advice, {"torch": torch, "OLD": old, "NEW": new})
    assert {key: x.tolist() for key, x in tg.load(new).items()} == {"w": [[0, 1], [2, 3]], "tied": [[0, 2], [1, 3]]}


def test_swapped_arguments():
    with pytest.raises(TypeError, match=r"save\(what, path\)"):
        tg.save("model.safetensors", {})


@pytest.mark.parametrize("method", ["get_extra_state", "state_dict"])
def test_state_that_would_not_be_saved_is_refused(method):
    layer = type("Counter", (tg.nn.Module,), {method: lambda self: {"count": 1}})()
    with pytest.raises(NotImplementedError, match="Counter defines"):
        tg.nn.Sequential(layer).state_dict()
