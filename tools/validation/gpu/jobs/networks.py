"""Two of the models that advisor ships, in PyTorch alone."""

from torch import Tensor, nn


def conv(inputs: int, outputs: int, side: int, stride: int = 1, groups: int = 1) -> nn.Module:
    convolution = nn.Conv2d(inputs, outputs, side, stride, side // 2, groups=groups, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(outputs))


def classifier(layers: list[nn.Module], width: int) -> nn.Module:
    return nn.Sequential(*layers, nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(width, 1000))


class Bottleneck(nn.Module):
    def __init__(self, inputs: int, middle: int, stride: int) -> None:
        super().__init__()
        outputs = 4 * middle
        self.branch = nn.Sequential(
            *(conv(inputs, middle, 1), nn.ReLU(True)),
            *(conv(middle, middle, 3, stride), nn.ReLU(True)),
            conv(middle, outputs, 1),
        )
        self.shortcut = nn.Identity() if inputs == outputs else conv(inputs, outputs, 1, stride)

    def forward(self, features: Tensor) -> Tensor:
        return (self.branch(features) + self.shortcut(features)).relu_()


def resnet50() -> nn.Module:
    layers = [conv(3, 64, 7, 2), nn.ReLU(True), nn.MaxPool2d(3, 2, 1)]
    width = 64
    for blocks, middle, stride in ((3, 64, 1), (4, 128, 2), (6, 256, 2), (3, 512, 2)):
        for block in range(blocks):
            layers.append(Bottleneck(width, middle, 1 if block else stride))
            width = 4 * middle
    return classifier(layers, width)


class Inverted(nn.Module):
    def __init__(self, inputs: int, outputs: int, stride: int) -> None:
        super().__init__()
        middle = 6 * inputs
        self.branch = nn.Sequential(
            *(conv(inputs, middle, 1), nn.ReLU6(True)),
            *(conv(middle, middle, 3, stride, groups=middle), nn.ReLU6(True)),
            conv(middle, outputs, 1),
        )
        self.is_residual = inputs == outputs

    def forward(self, features: Tensor) -> Tensor:
        return features + self.branch(features) if self.is_residual else self.branch(features)


def mobilenetv2_100() -> nn.Module:
    layers = [conv(3, 32, 3, 2), nn.ReLU6(True), conv(32, 32, 3, groups=32), nn.ReLU6(True)]
    width = 16
    layers.append(conv(32, width, 1))
    stages = ((2, 24, 2), (3, 32, 2), (4, 64, 2), (3, 96, 1), (3, 160, 2), (1, 320, 1))
    for blocks, outputs, stride in stages:
        for block in range(blocks):
            layers.append(Inverted(width, outputs, 1 if block else stride))
            width = outputs
    return classifier([*layers, conv(width, 1280, 1), nn.ReLU6(True)], 1280)
