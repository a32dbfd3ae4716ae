"""The transforms and the grid. The seeded places and flips are those that torchvision 0.28 chose."""

import numpy as np
import pytest
from PIL import Image

import tinygrad_edu as tg
from tinygrad_edu.compat.torchvision import io
from tinygrad_edu.compat.torchvision import transforms as T
from tinygrad_edu.compat.torchvision.utils import make_grid, save_image

PIXELS = np.arange(6 * 8 * 3, dtype=np.uint8).reshape(6, 8, 3)
COLOUR, GREY = Image.fromarray(PIXELS), Image.fromarray(PIXELS[..., 0])
to_tensor = T.ToTensor()


def test_to_tensor_puts_channels_first_and_scales_bytes_alone():
    expected = PIXELS.transpose(2, 0, 1) / np.float32(255)
    for picture, channels in (COLOUR, 3), (PIXELS, 3), (GREY, 1), (PIXELS[..., 0], 1):
        np.testing.assert_array_equal(to_tensor(picture).numpy(), expected[:channels], strict=True)
    assert to_tensor(picture).view(-1).add_(1).min() == 1 and PIXELS.min() == 0  # it has memory of its own
    assert to_tensor(np.full((1, 1), 300.0)).tolist() == [[[300]]]
    assert to_tensor(Image.new("1", (1, 1), 1)).tolist() == [[[1.0]]]


def test_compose_normalize_and_lambda():
    steps = T.Compose([to_tensor, T.Lambda(lambda x: x * 255), T.Normalize((0, 1, 2), [1, 3, 6])])
    assert steps(COLOUR)[:, 0, 1].tolist() == pytest.approx([3, 1, 0.5])
    assert T.Normalize(0.5, (0.25,))(tg.ones(2, 3, 1, 1)).flatten().tolist() == [2] * 6


@pytest.mark.parametrize("picture", [COLOUR, GREY], ids=["colour", "grey"])
@pytest.mark.parametrize(
    ("transform", "shape"),
    [
        (T.Resize(4), (4, 5)),
        (T.Resize([9]), (9, 12)),
        (T.Resize((3, 20)), (3, 20)),
        (T.Pad(1), (8, 10)),
        (T.Pad((1, 2)), (10, 10)),
        (T.Pad((-1, 2)), (10, 6)),
        (T.Pad([1, 2, 3, 4]), (12, 12)),
        (T.RandomCrop((2, 3)), (2, 3)),
        (T.RandomCrop(8, padding=2), (8, 8)),
        (T.RandomHorizontalFlip(1), (6, 8)),
    ],
    ids=repr,
)
def test_an_image_and_a_tensor_are_changed_alike(picture, transform, shape):
    as_image = to_tensor(transform(picture))
    tg.manual_seed(0)
    assert as_image.shape[1:] == shape
    assert tg.allclose(as_image, transform(to_tensor(picture)), atol=1.01 / 255)  # an image rounds to bytes


def test_padding_goes_left_top_right_bottom():
    padded = np.array(T.Pad((1, 2, 0, 0), fill=200)(COLOUR))
    assert (padded[2:, 1:] == PIXELS).all() and (padded[:2] == 200).all() and (padded[:, 0] == 200).all()


@pytest.mark.parametrize("size", [(3, 5), (13, 9)])
def test_resizing_a_tensor_is_pytorchs_antialiased_interpolation(size, torch):
    x = tg.rand(2, 3, 6, 8)
    expected = torch.nn.functional.interpolate(torch.tensor(x.tolist()), size, mode="bilinear", antialias=True)
    np.testing.assert_allclose(T.Resize(size)(x).numpy(), expected.numpy(), atol=1e-6)


def test_a_seed_gives_torchvisions_crops_and_flips():
    steps = T.Compose([T.RandomCrop((6, 8)), T.RandomCrop((6, 5)), T.RandomCrop(2), T.RandomHorizontalFlip()])
    assert [steps(GREY).getpixel((0, 0)) for _ in range(6)] == [84, 84, 42, 81, 42, 105]


def test_a_picture_and_its_labels_can_be_cropped_alike():
    top, left, *size = piece = T.RandomCrop.get_params(COLOUR, (2, 3))
    tg.manual_seed(0)
    assert size == [2, 3] and T.RandomCrop((2, 3))(COLOUR) == T.functional.crop(COLOUR, *piece)
    labels = tg.tensor(PIXELS[..., 0])
    assert tg.equal(T.functional.crop(labels, *piece), labels[top : top + 2, left : left + 3])
    assert T.functional.crop(labels, 5, 7, 2, 2).tolist() == [[141, 0], [0, 0]]


def test_a_file_is_read_as_bytes_with_channels_first(tmp_path):
    COLOUR.save(tmp_path / "colour.png")
    numbered = Image.fromarray(PIXELS[..., 0] // 3)
    numbered.putpalette(PIXELS.tobytes())
    numbered.save(tmp_path / "palette.png")
    for picture in io.read_image(tmp_path / "colour.png"), io.decode_image(tmp_path / "palette.png", "RGB"):
        np.testing.assert_array_equal(picture.numpy(), PIXELS.transpose(2, 0, 1), strict=True)
    assert io.read_image(tmp_path / "palette.png").shape == (1, 6, 8)
    assert io.read_image(tmp_path / "colour.png", io.image.ImageReadMode.GRAY).shape == (1, 6, 8)


@pytest.mark.parametrize(
    ("transform", "given", "message"),
    [
        (to_tensor, tg.ones(1, 2, 2), "not a Tensor"),
        (T.Normalize(0, 1), GREY, "Put ToTensor"),
        (T.Normalize((0, 0, 0), (1, 1, 1)), tg.ones(1, 2, 2), "one for each channel"),
        (T.Normalize(0, 0), tg.ones(1, 2, 2), "no std may be 0"),
        (T.RandomCrop(7), GREY, "Resize or pad it first"),
        (T.Resize(7), PIXELS, "Put ToTensor"),
        (T.Pad((1, 2, 3)), GREY, "Give 1 or 4"),
    ],
)
def test_mistakes_are_named(transform, given, message):
    with pytest.raises((TypeError, ValueError), match=message):
        transform(given)


def test_make_grid(tmp_path):
    images = tg.tensor([1.0, 2.0, 5.0], requires_grad=True).reshape(3, 1, 1, 1)
    grid = make_grid(images, nrow=2, padding=1, pad_value=9)
    assert grid.tolist() == [[[9] * 5, [9, 1, 9, 2, 9], [9] * 5, [9, 5, 9, 9, 9], [9] * 5]] * 3
    assert not grid.requires_grad and make_grid(tg.ones(4, 5)).shape == (3, 4, 5)
    save_image(list(images), tmp_path / "grid.png", padding=0, normalize=True)
    assert np.array(Image.open(tmp_path / "grid.png"))[0, :, 0].tolist() == [0, 64, 255]
