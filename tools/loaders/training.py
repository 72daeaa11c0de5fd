"""A small convolutional network in training on one CPU thread."""

import itertools
from collections.abc import Iterable, Iterator
from typing import Any

from .pipelines import Setup, pytorch


def training_steps(setup: Setup) -> Iterator[None]:
    """One step a batch of the PyTorch loader; with no workers, of a synthetic batch."""
    import torch
    from torch import nn

    torch.set_num_threads(1)
    width = setup.model_width
    model = nn.Sequential(
        nn.Conv2d(3, width, 4, stride=4),
        nn.ReLU(),
        nn.Conv2d(width, width, 3, stride=2),
        nn.AdaptiveAvgPool2d(1),
        nn.Flatten(),
        nn.Linear(width, 10),
    )
    optimizer = torch.optim.SGD(model.parameters(), lr=1e-4)
    batches: Iterable[Any]
    if setup.workers == 0:
        noise = torch.randn(setup.batch_size, 3, setup.output_size, setup.output_size)
        batches = itertools.repeat((noise, torch.zeros(setup.batch_size, dtype=torch.long)))
    else:
        batches = pytorch(setup)
    for images, labels in batches:
        optimizer.zero_grad()
        nn.functional.cross_entropy(model(images), labels).backward()
        optimizer.step()
        yield
