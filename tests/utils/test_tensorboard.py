import importlib
import sys

import pytest
from matplotlib.figure import Figure
from tensorboardX.proto.event_pb2 import Event

import tinygrad_edu as tg
from tinygrad_edu.utils.tensorboard import SummaryWriter


def logged(folder):
    """(step, value) for all that is on disk. A record is a length, its checksum, an event, and its checksum."""
    found = []
    for path in sorted(folder.rglob("events.*")):
        data = path.read_bytes()
        while data:
            end = 12 + int.from_bytes(data[:8], "little")
            event, data = Event.FromString(data[12:end]), data[end + 4 :]
            found += [(event.step, value) for value in event.summary.value]
    return found


def test_nothing_is_lost_to_a_flush_a_close_or_a_second_writer(tmp_path):
    first, second = SummaryWriter(tmp_path), SummaryWriter(log_dir=tmp_path)
    loss = tg.tensor(0.5, requires_grad=True)
    for step, (writer, finish) in enumerate([(first, "flush"), (second, "close"), (first, "close"), (first, "flush")]):
        for _ in range(20):
            writer.add_scalar("loss", loss * step, global_step=tg.tensor(step))
        getattr(writer, finish)()
        assert len(logged(tmp_path)) == 20 * (step + 1)
    assert {(step, value.simple_value) for step, value in logged(tmp_path)} == {(0, 0), (1, 0.5), (2, 1), (3, 1.5)}


def test_every_kind_takes_tensors(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    images = tg.rand(4, 3, 5, 5, requires_grad=True)
    with SummaryWriter(comment="-trial") as writer:
        writer.add_scalars("both", {"train": images.mean(), "test": 1}, 0)
        writer.add_histogram("histogram", images)
        writer.add_image("image", images[0])
        writer.add_images("images", list(images))
        writer.add_figure("figure", Figure((1, 1)), close=False)
        writer.add_text("text", "白日")
        writer.add_pr_curve("curve", tg.tensor([0, 1]), tg.tensor([0.2, 0.7]))
        writer.add_hparams({"lr": 0.1}, {"accuracy": images.max()})
        writer.add_embedding(images.flatten(1), metadata=tg.arange(4), label_img=images)
        with pytest.warns(UserWarning, match="not logged"):
            writer.add_graph(tg.nn.ReLU(), images)
    [folder] = tmp_path.glob("runs/*-trial")
    values = {value.tag.partition("/")[0]: value for _, value in logged(folder)}
    assert values.keys() == {"both", "histogram", "image", "images", "figure", "text", "curve", "_hparams_", "accuracy"}
    assert values["histogram"].histo.num == 300 and values["image"].image.width == 5
    assert next(folder.rglob("metadata.tsv")).read_text().split() == list("0123")


def test_without_tensorboardx_it_says_what_to_install(monkeypatch):
    monkeypatch.setitem(sys.modules, "tensorboardX", None)
    monkeypatch.delitem(sys.modules, "tinygrad_edu.utils.tensorboard")
    with pytest.raises(ImportError, match="pip install tensorboardX"):
        importlib.import_module("tinygrad_edu.utils.tensorboard")
