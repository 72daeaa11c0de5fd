"""Trains a classifier on random images. It is an ordinary script, unaware of the check."""

import random

import networks
import torch
from loop import best_device, common_flags, train
from torch import Tensor
from torch.nn import functional
from torch.utils.data import Dataset

MARGIN = 32


class Images(Dataset):
    """Crops of a few pictures in memory. Each warp adds about a millisecond of CPU time."""

    def __init__(self, samples: int, side: int, warps: int) -> None:
        self.samples, self.side, self.warps = samples, side, warps
        self.pictures = torch.randint(256, (64, 3, side + MARGIN, side + MARGIN), dtype=torch.uint8)

    def __len__(self) -> int:
        return self.samples

    def __getitem__(self, index: int) -> tuple[Tensor, int]:
        top, left = random.randrange(MARGIN), random.randrange(MARGIN)
        picture = self.pictures[index % len(self.pictures)]
        image = picture[:, top : top + self.side, left : left + self.side]
        for _ in range(self.warps):
            matrix = torch.eye(2, 3) + torch.randn(1, 2, 3) / 50
            grid = functional.affine_grid(matrix, [1, *image.shape], align_corners=False)
            image = functional.grid_sample(image[None].float(), grid, align_corners=False)[0].byte()
        return image, index % 1000


def main() -> None:
    parser = common_flags(__doc__)
    parser.add_argument("--model", choices=["resnet50", "mobilenetv2_100"], required=True)
    parser.add_argument("--layout", choices=["nchw", "nhwc"], default="nchw")
    parser.add_argument("--warps", type=int, default=0)
    args = parser.parse_args()
    layout = torch.channels_last if args.layout == "nhwc" else torch.contiguous_format
    model = getattr(networks, args.model)().to(best_device(), memory_format=layout)

    def loss_of(images: Tensor, labels: Tensor) -> Tensor:
        scaled = images.to(torch.float32, memory_format=layout).div_(255)
        return functional.cross_entropy(model(scaled), labels)

    train(model, loss_of, Images(args.samples, args.input_size, args.warps), args)


if __name__ == "__main__":
    main()
