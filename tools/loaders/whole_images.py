"""A loader that only decodes, and hands each image over at its full size.

Such arrays are pickled through a pipe, which costs the main process far more than a stacked tensor
does. It stands in for the published runs of that kind. To record it again:

    IMAGES=PHOTOS advisor profile --loader tools/loaders/whole_images.py:make_loader \\
        --batch-size 32 --python TORCH_PYTHON -o job.json

and keep the profile's `loader_probe` as tools/validation/loader_runs/whole_images.json.
"""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any

ENDLESS = 200_000  # samples in an epoch, so that no run meets the end of one


def make_loader(workers: int, batch_size: int) -> Iterable[Any]:
    import torch
    from torchvision.io import ImageReadMode, decode_image, read_file

    files = [read_file(str(path)) for path in sorted(Path(os.environ["IMAGES"]).glob("*/*"))]

    class Images(torch.utils.data.Dataset):
        def __len__(self) -> int:
            return ENDLESS

        def __getitem__(self, index: int) -> Any:
            return decode_image(files[index % len(files)], ImageReadMode.RGB).numpy()

    loader: Iterable[Any] = torch.utils.data.DataLoader(
        Images(),
        batch_size=batch_size,
        num_workers=workers,
        collate_fn=lambda images: (torch.zeros(len(images)), images),
    )
    return loader
