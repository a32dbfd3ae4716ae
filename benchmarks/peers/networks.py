"""The networks whose training takes minutes. `nn` is ours or PyTorch's, and one seed gives both the same weights."""


def blocks(nn, problem):
    """Two blocks of convolution, batch norm, ReLU and pooling."""
    (channels, side, _), layers = problem.example, []
    for width in (problem.hidden, 2 * problem.hidden):
        layers += [nn.Conv2d(channels, width, 3, padding=1), nn.BatchNorm2d(width), nn.ReLU(), nn.MaxPool2d(2)]
        channels = width
    return [*layers, nn.Flatten(), nn.Linear(channels * (side // 4) ** 2, problem.classes)]


def transformer(nn, problem):
    tokens, width = problem.example
    block = nn.TransformerEncoderLayer(width, 4, 4 * width, 0.0, "gelu", batch_first=True, norm_first=True)
    return [block, nn.Flatten(), nn.Linear(tokens * width, problem.classes)]


def vgg(nn, problem):
    """VGG-11 with a quarter of its channels, as Dive into Deep Learning trains it."""
    channels, layers = 1, []
    for convolutions, width in [(1, 16), (1, 32), (2, 64), (2, 128), (2, 128)]:
        for _ in range(convolutions):
            layers += [nn.Conv2d(channels, width, 3, padding=1), nn.ReLU()]
            channels = width
        layers.append(nn.MaxPool2d(2))
    return layers + classifier(nn, 128 * 7 * 7, problem.classes)


def alexnet(nn, problem):
    layers = [nn.Conv2d(1, 96, 11, stride=4, padding=1), nn.ReLU(), nn.MaxPool2d(3, 2)]
    layers += [nn.Conv2d(96, 256, 5, padding=2), nn.ReLU(), nn.MaxPool2d(3, 2)]
    for channels, width in [(256, 384), (384, 384), (384, 256)]:
        layers += [nn.Conv2d(channels, width, 3, padding=1), nn.ReLU()]
    return [*layers, nn.MaxPool2d(3, 2), *classifier(nn, 256 * 5 * 5, problem.classes)]


def classifier(nn, features, classes):
    layers = [nn.Flatten()]
    for inputs in (features, 4096):
        layers += [nn.Linear(inputs, 4096), nn.ReLU(), nn.Dropout(0.5)]
    return [*layers, nn.Linear(4096, classes)]


NETWORKS = {build.__name__: build for build in (blocks, transformer, vgg, alexnet)}
