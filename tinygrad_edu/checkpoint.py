"""Saving and loading, in the safetensors format. Unlike a pickle, such a file can run no code.

safetensors holds a flat table of named arrays. The dicts, lists and plain values around them are
written as JSON, in the file's metadata. docs/saving.md describes the format.
"""

import json
import math
import os
import shutil
import tempfile
from collections import OrderedDict
from collections.abc import Mapping
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
import safetensors.numpy

from .nn import Parameter
from .ops import Array
from .tensor import Tensor
from .tensor.creation import tensor
from .tensor.devices import check_device
from .tensor.inside import array_of
from .tensor.methods.base import Size

VERSION = 1
SEQUENCES = {"size": Size, "tuple": tuple, "list": list, "set": set}  # a subclass comes before its base
MAPPINGS = {"ordered_dict": OrderedDict, "dict": dict}
File = str | os.PathLike[str] | BinaryIO


def save(obj: Any, f: File) -> None:
    """Write a tensor, or nested dicts, lists and tuples of tensors and plain values, to a path or a file.

    An earlier file at the path stays whole until the new one is complete.

    >>> tg.save({"epoch": 3, "weight": tg.ones(2)}, "run.safetensors")
    >>> tg.load("run.safetensors")
    {'epoch': 3, 'weight': tensor([1., 1.])}
    """
    if not isinstance(f, str | os.PathLike) and not hasattr(f, "write"):
        raise TypeError(f"Cannot save to a {type(f).__name__}. The order is save(what, path).")
    packer = _Packer()
    try:
        outline = json.dumps({"version": VERSION, "value": packer.pack(obj, ())}, separators=(",", ":"))
        data = safetensors.numpy.save(packer.arrays, {"tinygrad_edu": outline})
    except RecursionError:
        raise ValueError("Cannot save a container that holds itself, or is hundreds deep. Flatten it.") from None
    except safetensors.SafetensorError as error:
        raise ValueError(f"Cannot save this ({error}). Plain values may take 100 MB: use tensors for more.") from None
    if isinstance(f, str | os.PathLike):
        _replace(Path(f), data)
    else:
        f.write(data)


def load(f: File, map_location: Any = None, *, weights_only: bool | None = None) -> Any:
    """Read what `save` wrote. Any other safetensors file comes back as a dict of tensors.

    `map_location` may name only the CPU. No code is ever loaded, whatever `weights_only` is.
    """
    for place in map_location.values() if isinstance(map_location, dict) else [map_location]:
        check_device(None if callable(place) else place)
    if isinstance(f, str | os.PathLike):
        with open(f, "rb") as file:
            return load(file)
    data, name = f.read(), getattr(f, "name", "this file")
    arrays = _read_arrays(data, name)
    header = json.loads(data[8 : 8 + int.from_bytes(data[:8], "little")])
    text = (header.get("__metadata__") or {}).get("tinygrad_edu")
    del data  # or a large file would be in memory three times over
    if text is None:
        return {key: tensor(arrays.pop(key)) for key in sorted(arrays)}
    try:
        outline = json.loads(text)
        if outline["version"] <= VERSION:
            return _unpack(outline["value"], arrays, {})
    except (AttributeError, LookupError, TypeError, ValueError, RuntimeError) as error:
        raise ValueError(f"Cannot load {name}: its list of contents is damaged. Use another copy.") from error
    raise ValueError(f"Cannot load {name}: it has format {outline['version']}, which is newer. Upgrade tinygrad_edu.")


class _Packer:
    """Turns a value into JSON, and collects its arrays, each named by the keys that lead to it."""

    def __init__(self) -> None:
        self.arrays: dict[str, Array] = {}
        self.first_names: dict[Any, str] = {}  # for each place in memory, the first name that it was stored under
        self.kept: list[Array] = []  # an array that was freed could leave its place to another, and seem tied to it

    def pack(self, value: Any, path: tuple[Any, ...]) -> Any:
        if isinstance(value, Tensor):
            kind = "parameter" if isinstance(value, Parameter) else "tensor"
            return {kind: [self.store(np.asarray(array_of(value.detach())), path), value.requires_grad]}
        # Other kinds of array, such as masked ones, mean more than their numbers, and the rest would be lost.
        is_numpy = type(value) in (np.ndarray, np.memmap) or isinstance(value, np.generic)
        if is_numpy and value.dtype.kind in "biuf" and value.itemsize <= 8:
            if isinstance(value, np.ndarray):
                return {"array": self.store(value, path)}
            return {"scalar": [value.dtype.name, self.pack(value.item(), path)]}
        if isinstance(value, float) and not math.isfinite(value):  # JSON has no way to write these
            return {"float": str(value)}
        if isinstance(value, str | int | float | None):
            return value
        if isinstance(value, Mapping):
            kind = "ordered_dict" if isinstance(value, OrderedDict) else "dict"
            return {kind: [[self.pack(key, path), self.pack(item, (*path, key))] for key, item in value.items()]}
        for kind, container in SEQUENCES.items():
            if isinstance(value, container):
                return {kind: [self.pack(item, (*path, i)) for i, item in enumerate(value)]}
        where = " at " + "".join(f"[{key!r}]" for key in path) if path else ""
        remedy = "Save its .state_dict() instead." if hasattr(value, "state_dict") else "Convert it to one of those."
        if isinstance(value, np.ma.MaskedArray):
            remedy = "Save its .data and its .mask."
        raise TypeError(
            f"Cannot save the {type(value).__name__}{where}. A file holds no code: only tensors, numbers, strings, "
            f"None and plain arrays of numbers, in dicts, lists, tuples and sets. {remedy}"
        )

    def store(self, array: Array, path: tuple[Any, ...]) -> str:
        """Tied tensors are stored under each of their names, for PyTorch, but come back from the first."""
        name = ".".join(map(str, path)) if path else "tensor"
        while name in self.arrays or name == "__metadata__":
            name += "~"
        self.kept.append(array)
        self.arrays[name] = np.asarray(array, order="C")  # safetensors copies raw memory, and ignores strides
        return self.first_names.setdefault((array.ctypes.data, array.shape, array.strides, array.dtype), name)


def _unpack(packed: Any, arrays: dict[str, Array], tensors: dict[str, Tensor]) -> Any:
    if not isinstance(packed, dict):
        return packed
    [(kind, body)] = packed.items()
    if kind in ("tensor", "parameter"):
        name, tracked = body
        if name not in tensors:
            tensors[name] = tensor(arrays[name])
        return (
            Parameter(tensors[name], tracked) if kind == "parameter" else tensors[name].detach().requires_grad_(tracked)
        )
    if kind == "array":
        return arrays[body].copy()
    if kind == "scalar":
        return np.dtype(body[0]).type(_unpack(body[1], arrays, tensors))
    if kind == "float":
        return float(body)
    if kind in MAPPINGS:
        return MAPPINGS[kind]([_unpack(part, arrays, tensors) for part in pair] for pair in body)
    return SEQUENCES[kind](_unpack(item, arrays, tensors) for item in body)


def _read_arrays(data: bytes, name: Any) -> dict[str, Array]:
    try:
        return safetensors.numpy.load(data)
    except KeyError as error:
        why = f"NumPy has no dtype for its {error.args[0]} tensors. In PyTorch, call .float() on them and save again."
    except safetensors.SafetensorError as error:
        if data[8:9] == b"{" or not data:
            why = f"it is cut short or damaged ({error}). Copy it again, or use an earlier checkpoint."
        elif data.startswith((b"PK\x03\x04", b"\x80")):
            why = (
                "it looks like a pickle, as torch.save writes, and loading one can run code. Convert a state_dict "
                "with PyTorch: import safetensors.torch; safetensors.torch.save_file("
                "{key: x.contiguous().clone() for key, x in torch.load(OLD, 'cpu').items()}, NEW)"
            )
        else:
            why = "it is not a safetensors file. Pass one that tg.save, or safetensors itself, has written."
    raise ValueError(f"Cannot load {name}: {why}")


def _replace(path: Path, data: bytes) -> None:
    """Write beside the path and then rename, which either happens completely or does not happen."""
    if path.exists() and not (path.is_file() and os.access(path, os.W_OK)):
        path.write_bytes(data)  # a pipe takes the bytes, and a folder or a read-only file refuses them
        return
    path = path.resolve()  # keep a symbolic link, and replace what it points to
    if not path.parent.is_dir():
        raise FileNotFoundError(f"Cannot save {path.name}: there is no folder {path.parent}. Create it first.")
    with tempfile.TemporaryDirectory(prefix=".saving-", dir=path.parent) as scratch:
        with (partial := Path(scratch, path.name)).open("wb") as file:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        if path.exists():
            shutil.copymode(path, partial)
        partial.replace(path)
