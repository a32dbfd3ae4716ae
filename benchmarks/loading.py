"""One epoch of 28 × 28 pictures through a transform and a DataLoader, here and in PyTorch.

    python benchmarks/loading.py

Every side turns each picture into a Pillow image and then into a tensor, one at a time, in the main process.
PyTorch is timed with torchvision, if that is installed, and with the fewest calls that do the same work.
"""

import importlib.util
import json
import statistics
import struct
import sys
import tempfile
from pathlib import Path

import numpy as np
from PIL import Image
from timing import in_own_process, times

PICTURES, BATCH_SIZE = 10_000, 256
MEAN, STD = (0.3,), (0.35,)
STEPS = {"ToTensor": False, "ToTensor, Normalize": True}


def made_up(count):
    random = np.random.RandomState(0)
    return random.randint(256, size=(count, 28, 28), dtype=np.uint8), random.randint(10, size=count, dtype=np.uint8)


def with_transforms(torchvision, images, labels, normalise):
    transforms = torchvision.transforms
    steps = [transforms.ToTensor(), transforms.Normalize(MEAN, STD)] if normalise else [transforms.ToTensor()]
    with tempfile.TemporaryDirectory() as root:
        folder = Path(root, "MNIST", "raw")
        folder.mkdir(parents=True)
        for part in "train", "t10k":
            for name, array in ("images-idx3-ubyte", images), ("labels-idx1-ubyte", labels):
                header = struct.pack(f">4B{array.ndim}I", 0, 0, 8, array.ndim, *array.shape)
                (folder / f"{part}-{name}").write_bytes(header + array.tobytes())
        return torchvision.datasets.MNIST(root, transform=transforms.Compose(steps))


def with_fewest_calls(torch, images, labels, normalise):
    data, targets = torch.tensor(images), torch.tensor(labels).long()
    mean, std = torch.tensor(MEAN).view(1, 1, 1), torch.tensor(STD).view(1, 1, 1)

    class Pictures(torch.utils.data.Dataset):
        def __len__(self):
            return len(data)

        def __getitem__(self, index):
            image = Image.fromarray(data[index].numpy())
            x = torch.from_numpy(np.array(image))[None].float().div(255)
            return (x - mean) / std if normalise else x, int(targets[index])

    return Pictures()


def measure(side, steps):
    """The ms for an epoch, and the first batch's first row of pixels, to show that the work is the same."""
    if side == "tinygrad_edu":
        importlib.import_module(side).as_torch()
    import torch

    if side == "fewest calls":
        dataset = with_fewest_calls(torch, *made_up(PICTURES), STEPS[steps])
    else:
        dataset = with_transforms(importlib.import_module("torchvision"), *made_up(PICTURES), STEPS[steps])
    torch.manual_seed(0)
    loader = torch.utils.data.DataLoader(dataset, BATCH_SIZE, shuffle=True)
    first_images, _ = next(iter(loader))

    def epoch():
        for _ in loader:
            pass

    return statistics.median(times(epoch, seconds=0)) / 1e3, first_images[0, 0, 0].tolist()


def main():
    peers = ["torchvision", "fewest calls"] if importlib.util.find_spec("torchvision") else ["fewest calls"]
    print(f"| {PICTURES:,} pictures, ms | tinygrad_edu |", *(f"PyTorch, {peer} |" for peer in peers))
    print("|---|--:|" + "--:|" * len(peers))
    for steps in STEPS:
        ours, our_pixels = in_own_process(__file__, "tinygrad_edu", steps)
        cells = [steps, f"{ours:.0f}"]
        for peer in peers:
            theirs, their_pixels = in_own_process(__file__, peer, steps)
            np.testing.assert_allclose(our_pixels, their_pixels, atol=1e-6)
            cells.append(f"{theirs:.0f} ({theirs / ours:.1f}×)")
        print(f"| {' | '.join(cells)} |")


if __name__ == "__main__":
    if sys.argv[1:]:
        print(json.dumps(measure(*sys.argv[1:])))
    else:
        main()
