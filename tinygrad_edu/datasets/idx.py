"""IDX, the file format of MNIST and Fashion-MNIST: finding, fetching and reading such a file."""

import gzip
import tempfile
import zlib
from collections.abc import Callable
from http.client import HTTPException
from pathlib import Path
from urllib.request import urlopen

import numpy as np
from tqdm import tqdm

from ..ops import Array

# MNIST and Fashion-MNIST name their files alike.
NAMES = ["train-images-idx3-ubyte", "train-labels-idx1-ubyte", "t10k-images-idx3-ubyte", "t10k-labels-idx1-ubyte"]
LIMIT = 48_000_000  # bytes; no true file is this large, so there is no need to read further


def locate(folder: Path) -> list[Path]:
    """For each of the four files, the unpacked one if it is there, and otherwise the place for the gzipped one."""
    return [folder / name if (folder / name).is_file() else folder / f"{name}.gz" for name in NAMES]


def remedy(url: str, folder: Path) -> str:
    return f"Fetch {'.gz, '.join(NAMES)}.gz from {url} and put them in {folder}"


def download(url: str, path: Path, check: Callable[[Path], object]) -> None:
    """Fetch this file from the folder at `url`, unless it is here already.

    It takes its place only once it is whole and `check` has raised no OSError, so no bad one is kept.
    """
    if path.exists():
        return
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=path.parent) as scratch, urlopen(url + path.name, timeout=30) as reply:
            partial = Path(scratch, path.name)
            with partial.open("wb") as file, tqdm(desc=path.name, total=reply.length, unit="B", unit_scale=True) as bar:
                while file.tell() < LIMIT and (chunk := reply.read(1 << 16)):
                    bar.update(file.write(chunk))
            check(partial)
            partial.replace(path)
    except (OSError, HTTPException) as error:
        raise OSError(f"Could not download {path.name} ({error}). {remedy(url, path.parent)}") from None


def contents(path: Path) -> bytes:
    try:
        with gzip.open(path) if path.suffix == ".gz" else path.open("rb") as file:
            return file.read(LIMIT)
    except (EOFError, zlib.error, gzip.BadGzipFile):
        raise OSError("it is cut short, or is not gzip data") from None


def parse(idx: bytes) -> Array:
    """An IDX file has its number of dims in byte 3, then their sizes, then the values."""
    try:
        shape = np.frombuffer(idx, ">u4", count=idx[3], offset=4)
        return np.frombuffer(idx, np.uint8, offset=4 + shape.nbytes).reshape(shape)
    except (IndexError, ValueError):
        raise OSError(f"it is cut short, is over {LIMIT:,} bytes, or is not an IDX file of bytes") from None
