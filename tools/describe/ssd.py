"""SSD300 on ResNet-50, in the layout that MLPerf and NVIDIA's examples benchmark."""

from itertools import pairwise

import torch
import torchvision
from torch import nn

CLASSES = 81
CHANNELS = (1024, 512, 512, 256, 256, 256)  # of the six feature maps
BOXES = (4, 6, 6, 6, 4, 4)  # at each place of them


def _reduction(wide: int, out: int, halves: bool) -> nn.Module:
    narrow = out // 2
    return nn.Sequential(
        *(nn.Conv2d(wide, narrow, 1, bias=False), nn.BatchNorm2d(narrow), nn.ReLU(True)),
        nn.Conv2d(narrow, out, 3, stride=1 + halves, padding=int(halves), bias=False),
        *(nn.BatchNorm2d(out), nn.ReLU(True)),
    )


class Ssd300(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        resnet = torchvision.models.resnet50()
        # The third stage keeps the resolution of the second, and the fourth is dropped.
        resnet.layer3[0].conv2.stride = resnet.layer3[0].downsample[0].stride = (1, 1)
        reductions = [_reduction(a, b, i < 3) for i, (a, b) in enumerate(pairwise(CHANNELS))]
        self.stages = nn.ModuleList([nn.Sequential(*list(resnet.children())[:7]), *reductions])
        self.heads = nn.ModuleList(
            nn.ModuleList(nn.Conv2d(wide, boxes * each, 3, padding=1) for each in (4, CLASSES))
            for wide, boxes in zip(CHANNELS, BOXES, strict=True)
        )

    def forward(self, features: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        places, classes = [], []
        for stage, (locate, classify) in zip(self.stages, self.heads, strict=True):
            features = stage(features)
            places.append(locate(features).reshape(len(features), 4, -1))
            classes.append(classify(features).reshape(len(features), CLASSES, -1))
        return torch.cat(places, 2), torch.cat(classes, 2).log_softmax(1)
