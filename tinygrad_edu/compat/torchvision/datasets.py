"""MNIST and Fashion-MNIST, in the folders where torchvision keeps them."""

import hashlib
from pathlib import Path
from typing import Any

from PIL import Image

from ...datasets import fashion, idx
from ...tensor import Tensor, array_of
from ...tensor.creation import tensor
from ...utils.data import Dataset

DIGITS = "zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine"


class MNIST(Dataset[tuple[Any, Any]]):
    """Handwritten digits, by Y. LeCun, C. Cortes and C. Burges. An example is a Pillow image and its label.

    The files are in `root/MNIST/raw`, gzipped or not. `download=True` fetches those that are missing.
    """

    mirrors = ["https://ossci-datasets.s3.amazonaws.com/mnist/"]
    checksums = [  # the MD5 of each of idx.NAMES, gzipped
        "f68b3c2dcbeaaa9fbdd348bbdeb94873", "d53e105ee54ea40749a09fcbcd1e9432",
        "9fb629c4189551a2d022fa330f9573f3", "ec29112dd5afa0611ce80d1b7f02629c",
    ]  # fmt: skip
    classes = [f"{i} - {name}" for i, name in enumerate(DIGITS)]

    def __init__(
        self, root: Any, train: bool = True, transform: Any = None, target_transform: Any = None, download: bool = False
    ) -> None:
        self.root, self.train, self.transform, self.target_transform = root, train, transform, target_transform
        folder = Path(root, type(self).__name__, "raw").expanduser()
        self.raw_folder = str(folder)
        self.class_to_idx = {name: i for i, name in enumerate(self.classes)}
        paths = idx.locate(folder)
        if download:
            for path in paths:
                idx.download(self.mirrors[0], path, self._check)
        images, labels = paths[:2] if train else paths[2:]
        self.data, self.targets = self._load(images), self._load(labels).long()

    def __repr__(self) -> str:
        return f"{type(self).__name__}({len(self)} pictures, train={self.train}, transform={self.transform})"

    def __len__(self) -> int:
        return len(self.data)

    def __getitem__(self, index: Any) -> tuple[Any, Any]:
        image = Image.fromarray(array_of(self.data)[int(index)])
        label = int(array_of(self.targets)[int(index)])
        image = image if self.transform is None else self.transform(image)
        return image, label if self.target_transform is None else self.target_transform(label)

    def _check(self, path: Path) -> None:
        found = hashlib.md5(path.read_bytes(), usedforsecurity=False).hexdigest()
        if found != self.checksums[idx.NAMES.index(path.stem)]:
            raise OSError("its checksum is wrong")

    def _load(self, path: Path) -> Tensor:
        try:
            return tensor(idx.parse(idx.contents(path)))
        except OSError as error:  # torchvision raises RuntimeError, which programs catch in order to download
            remedy = f"Pass download=True if it is missing. {idx.remedy(self.mirrors[0], path.parent)}"
            raise RuntimeError(f"Could not read {path} ({error}). {remedy}") from None


class FashionMNIST(MNIST):
    """Pictures of clothes, by H. Xiao, K. Rasul and R. Vollgraf. The files are in `root/FashionMNIST/raw`."""

    mirrors = [fashion.URL]
    classes = ["T-shirt/top", "Trouser", "Pullover", "Dress", "Coat", "Sandal", "Shirt", "Sneaker", "Bag", "Ankle boot"]

    def _check(self, path: Path) -> None:
        fashion.verified(path)
