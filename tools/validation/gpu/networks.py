"""Networks of three kinds, in PyTorch alone. Each function returns one, and an example batch."""

import torch
from torch import nn

Example = tuple[nn.Module, torch.Tensor]


def _conv(inputs: int, outputs: int, side: int, stride: int = 1, groups: int = 1) -> nn.Module:
    convolution = nn.Conv2d(inputs, outputs, side, stride, side // 2, groups=groups, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(outputs))


class Residual(nn.Module):
    """A bottleneck; or, where it widens, an inverted one with a depthwise middle."""

    def __init__(self, inputs: int, middle: int, outputs: int, stride: int) -> None:
        super().__init__()
        groups = middle if middle > outputs else 1
        self.branch = nn.Sequential(
            *(_conv(inputs, middle, 1), nn.ReLU(True)),
            *(_conv(middle, middle, 3, stride, groups), nn.ReLU(True)),
            _conv(middle, outputs, 1),
        )
        same = inputs == outputs and stride == 1
        self.shortcut = nn.Identity() if same else _conv(inputs, outputs, 1, stride)

    def forward(self, features: torch.Tensor) -> torch.Tensor:
        return (self.branch(features) + self.shortcut(features)).relu_()


def _convolutional(stages: list[tuple[int, int, int]]) -> Example:
    layers: list[nn.Module] = [_conv(3, 64, 7, 2), nn.ReLU(True), nn.MaxPool2d(3, 2, 1)]
    width = 64
    for stage, (blocks, middle, outputs) in enumerate(stages):
        for block in range(blocks):
            layers.append(Residual(width, middle, outputs, 2 if stage and not block else 1))
            width = outputs
    head = (nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(width, 1000))
    return nn.Sequential(*layers, *head), torch.randn(2, 3, 224, 224)


def resnet50() -> Example:
    return _convolutional([(3, 64, 256), (4, 128, 512), (6, 256, 1024), (3, 512, 2048)])


def mobile() -> Example:
    return _convolutional([(2, 144, 24), (3, 192, 32), (7, 480, 80), (4, 960, 160)])


class Layer(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.project = nn.Sequential(nn.LayerNorm(width), nn.Linear(width, 3 * width))
        self.merge = nn.Linear(width, width)
        widen, narrow = nn.Linear(width, 4 * width), nn.Linear(4 * width, width)
        self.feed_forward = nn.Sequential(nn.LayerNorm(width), widen, nn.GELU(), narrow)

    def forward(self, tokens: torch.Tensor) -> torch.Tensor:
        parts = self.project(tokens).unflatten(2, (3, -1, 64)).permute(2, 0, 3, 1, 4)
        attended = nn.functional.scaled_dot_product_attention(*parts, is_causal=True)
        tokens = tokens + self.merge(attended.transpose(1, 2).flatten(2))
        return tokens + self.feed_forward(tokens)


def language() -> Example:
    layers = [Layer(768) for _ in range(12)]
    model = nn.Sequential(nn.Embedding(32000, 768), *layers, nn.Linear(768, 32000))
    return model, torch.randint(32000, (2, 512))
