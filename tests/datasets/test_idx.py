"""fashion_mnist, and torchvision's two data sets.

Against small stand-in files, and a server on loopback. No test reaches the network.
"""

import gzip
import hashlib
import socket
import struct
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import numpy as np
import pytest

import tinygrad_edu as tg
from tinygrad_edu.compat.torchvision.datasets import MNIST, FashionMNIST
from tinygrad_edu.datasets import fashion, fashion_mnist, idx

DEBIAN = Path("/usr/share/datasets/fashion-mnist")
IMAGES = (np.arange(3 * 28 * 28) % 256).astype(np.uint8).reshape(3, 28, 28)
ARRAYS = [IMAGES, np.uint8([9, 0, 3]), IMAGES[1:], np.uint8([2, 1])]
FILES = {
    name: struct.pack(f">4B{array.ndim}I", 0, 0, 8, array.ndim, *array.shape) + array.tobytes()
    for name, array in zip(idx.NAMES, ARRAYS, strict=True)
}
FIRST, *_, LAST = FILES
GOOD = gzip.compress(FILES[LAST])
SPOILED = {
    "cut short": GOOD[:-12],
    "scrambled": GOOD[:10] + b"\xff" * 20,
    "a web page": b"<html>Sign in</html>",
    "other data": gzip.compress(FILES[LAST][:-1] + b"\x07"),
    "empty": b"",
}


@pytest.fixture
def cache(tmp_path, monkeypatch):
    monkeypatch.setattr(fashion, "SHA256", [hashlib.sha256(data).hexdigest() for data in FILES.values()])
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    return tmp_path / "tinygrad_edu" / "fashion-mnist"


@pytest.fixture
def server(cache):
    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            body = server.files.get(self.path)
            server.asked.append(self.path)
            self.send_response(404 if body is None else 200)
            self.send_header("Content-Length", str(len(body or b"")))
            self.end_headers()
            self.wfile.write(body or b"")

        def log_message(self, *args):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.files, server.asked = {f"/{name}.gz": gzip.compress(data) for name, data in FILES.items()}, []
        server.url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()


def assert_right(train, test):
    assert (train.X.dtype, train.y.dtype, test.X.shape) == (tg.float32, tg.int64, (2, 1, 28, 28))
    np.testing.assert_allclose(train.X.numpy()[:, 0], IMAGES / 255, rtol=1e-6)
    assert (train.y.tolist(), test.y.tolist()) == ([9, 0, 3], [2, 1])
    assert train.class_names[9] == "ankle boot" and "Zalando" in test.credit


def test_downloads_once_and_shows_progress(server, cache, capsys):
    assert_right(*fashion_mnist(url=server.url))
    assert "100%" in capsys.readouterr().err
    assert_right(*fashion_mnist(url=server.url))
    assert server.asked == list(server.files)
    assert {path.name for path in cache.iterdir()} == {f"{name}.gz" for name in FILES}


@pytest.mark.parametrize("body", [*SPOILED.values(), None], ids=[*SPOILED, "not found"])
def test_a_bad_download_is_not_kept(server, cache, body):
    server.files[f"/{LAST}.gz"] = body
    with pytest.raises(OSError, match=f"Could not download {LAST}"):
        fashion_mnist(url=server.url)
    assert len(list(cache.iterdir())) == 3
    server.files[f"/{LAST}.gz"] = GOOD
    assert_right(*fashion_mnist(url=server.url))
    assert len(server.asked) == 5


def test_an_interrupted_download_is_not_kept(server, cache, monkeypatch):
    def interrupt(*args):
        raise KeyboardInterrupt

    monkeypatch.setattr(idx.tqdm, "update", interrupt)
    with pytest.raises(KeyboardInterrupt):
        fashion_mnist(url=server.url)
    assert list(cache.iterdir()) == []


def test_offline_it_says_what_to_fetch_and_where_to_put_it(cache):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))  # bound but not listening, so it refuses
        url = f"http://127.0.0.1:{closed.getsockname()[1]}/"
        with pytest.raises(OSError) as error:
            fashion_mnist(url=url)
    assert all(part in str(error.value) for part in [*FILES, url, str(cache)])


def test_a_folder_is_read_gzipped_or_not_and_never_downloaded_to(server, tmp_path):
    with pytest.raises(FileNotFoundError, match=f"There is no .*{FIRST}.gz. Fetch"):
        fashion_mnist(tmp_path, url=server.url)
    for name in list(FILES)[:3]:
        (tmp_path / name).write_bytes(FILES[name])
    for body in SPOILED.values():
        (tmp_path / f"{LAST}.gz").write_bytes(body)
        with pytest.raises(OSError, match=f"Could not read .*{LAST}.* Replace it"):
            fashion_mnist(tmp_path, url=server.url)
    (tmp_path / f"{LAST}.gz").write_bytes(GOOD)
    assert_right(*fashion_mnist(str(tmp_path), url=server.url))
    assert server.asked == []


@pytest.mark.skipif(not DEBIAN.exists(), reason="needs Debian's dataset-fashion-mnist")
def test_the_real_files():
    train, test = fashion_mnist(DEBIAN)
    assert (train.X.shape, test.X.shape) == ((60000, 1, 28, 28), (10000, 1, 28, 28))
    assert np.bincount(train.y.numpy()).tolist() == [6000] * 10
    assert train.X.mean().item() == pytest.approx(0.286, abs=0.001)


@pytest.fixture(params=[MNIST, FashionMNIST])
def Pictures(request, server, monkeypatch):
    monkeypatch.setattr(request.param, "mirrors", [f"{server.url}/"])
    monkeypatch.setattr(MNIST, "checksums", [hashlib.md5(body).hexdigest() for body in server.files.values()])
    return request.param


def test_torchvisions_sets_download_once_into_its_layout(Pictures, server, tmp_path):
    train, test = Pictures(tmp_path, download=True), Pictures(str(tmp_path), train=False, download=True)
    assert server.asked == list(server.files)
    assert {path.name for path in (tmp_path / Pictures.__name__ / "raw").iterdir()} == {f"{name}.gz" for name in FILES}
    assert (train.data.dtype, train.data.shape, train.targets.dtype) == (tg.uint8, (3, 28, 28), tg.int64)
    assert [label for _, label in train] == [9, 0, 3] and len(test) == 2
    image, label = test[tg.tensor(-1)]
    assert (image.mode, np.array(image).tolist(), type(label)) == ("L", IMAGES[2].tolist(), int)
    assert train.raw_folder == str(tmp_path / Pictures.__name__ / "raw") and "2 pictures, train=False" in repr(test)
    assert train.class_to_idx[train.classes[9]] == 9 and train.classes[9] in ("9 - nine", "Ankle boot")


@pytest.mark.parametrize("body", SPOILED.values(), ids=SPOILED)
def test_torchvisions_sets_keep_no_bad_download(Pictures, server, tmp_path, body):
    server.files[f"/{LAST}.gz"] = body
    with pytest.raises(OSError, match=f"Could not download {LAST}.* put them in"):
        Pictures(tmp_path, download=True)
    assert not list(tmp_path.rglob(f"{LAST}*"))


def test_torchvisions_sets_find_the_files_that_a_learner_has(Pictures, server, tmp_path):
    with pytest.raises(RuntimeError, match=f"{FIRST}.* Pass download=True"):
        Pictures(tmp_path)
    (raw := tmp_path / Pictures.__name__ / "raw").mkdir(parents=True)
    for name, data in FILES.items():
        (raw / name).write_bytes(data)
    train = Pictures(tmp_path, True, lambda image: image.size, str, download=True)
    assert train[0] == ((28, 28), "9") and server.asked == []
    train.data, train.targets = train.data[train.targets < 5], [7, 8]  # the usual way to keep some classes
    assert list(train) == [((28, 28), "7"), ((28, 28), "8")]
    for spoiled in b"", b"<html>Sign in</html>", FILES[FIRST][:-1]:
        (raw / FIRST).write_bytes(spoiled)
        with pytest.raises(RuntimeError, match=f"Could not read .*{FIRST} .*not an IDX file"):
            Pictures(tmp_path)
