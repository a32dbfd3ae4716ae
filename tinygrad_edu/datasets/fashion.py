"""Fashion-MNIST, from a folder or by download."""

import hashlib
import os
from pathlib import Path

import numpy as np

from ..ops import Array
from ..tensor.creation import leaf
from . import idx
from .table import Table

URL = "http://fashion-mnist.s3-website.eu-central-1.amazonaws.com/"
CREDIT = "H. Xiao, K. Rasul, R. Vollgraf (Zalando). Fashion-MNIST, MIT licence."
CLASSES = ("T-shirt", "trouser", "pullover", "dress", "coat", "sandal", "shirt", "sneaker", "bag", "ankle boot")
SHA256 = [  # of each of idx.NAMES after decompression, since copies of these files are compressed in different ways
    "c59f468a2f672dc815687fe0f83887768d799fd8a3f3276145d20f83aa44d888",
    "bad3541b69d912435c50bb6ba87bec294ff4f6a2e1246121d8633921760443d9",
    "5b4141f0afbad91edebe8549f8fcffe087ea10ca49f1dbef5c9a5cd8815ce37b",
    "0402a96d92fd2663957122ceb108a494c5af83dab82d92729df917d7dec38c34",
]


def fashion_mnist(folder: str | os.PathLike[str] | None = None, *, url: str = URL) -> tuple[Table, Table]:
    """60,000 training and 10,000 test pictures of clothes, each (1, 28, 28) with pixels from 0 to 1.

    `folder` holds the four IDX files, gzipped or not, and is only read. With no folder, they are
    downloaded from `url`, once, to tinygrad_edu/fashion-mnist in $XDG_CACHE_HOME or ~/.cache.
    """
    cache = Path(os.environ.get("XDG_CACHE_HOME") or "~/.cache", "tinygrad_edu", "fashion-mnist")
    home, url = Path(cache if folder is None else folder).expanduser(), url.rstrip("/") + "/"
    arrays = []
    for path in idx.locate(home):
        if folder is None:
            idx.download(url, path, verified)
        if not path.exists():
            raise FileNotFoundError(f"There is no {path}. {idx.remedy(url, home)}")
        try:
            arrays.append(idx.parse(verified(path)))
        except OSError as error:
            raise OSError(f"Could not read {path} ({error}). Replace it with {url}{path.stem}.gz") from None
    return _table(*arrays[:2]), _table(*arrays[2:])


def verified(path: Path) -> bytes:
    data = idx.contents(path)
    if hashlib.sha256(data).hexdigest() != SHA256[idx.NAMES.index(path.stem)]:
        raise OSError("its checksum is not Fashion-MNIST's")
    return data


def _table(images: Array, labels: Array) -> Table:
    pixels = np.divide(images[:, None], 255, dtype=np.float32)
    return Table(leaf(pixels), leaf(labels.astype(np.int64)), (), CLASSES, CREDIT)
