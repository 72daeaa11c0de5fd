"""An ordinary PyTorch training script, which knows nothing of advisor. torchrun can start it."""

import argparse
import os

import torch
import torchvision
from torch.utils.data import DataLoader, DistributedSampler
from torchvision import transforms


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", required=True, help="a folder with one folder for each class")
    parser.add_argument("--batch-size", type=int, default=64, help="of one GPU")
    parser.add_argument("--epochs", type=int, default=90)
    parser.add_argument("--workers", type=int, default=2)
    args = parser.parse_args()

    crop = [transforms.RandomResizedCrop(224), transforms.RandomHorizontalFlip()]
    scale = [transforms.ToTensor(), transforms.Normalize([0.45] * 3, [0.225] * 3)]
    photos = torchvision.datasets.ImageFolder(args.data, transforms.Compose(crop + scale))
    rank, ranks = int(os.environ.get("RANK", "0")), int(os.environ.get("WORLD_SIZE", "1"))
    sampler = DistributedSampler(photos, ranks, rank)
    loader = DataLoader(
        photos, args.batch_size, sampler=sampler, num_workers=args.workers, pin_memory=True
    )
    torch.cuda.set_device(int(os.environ.get("LOCAL_RANK", "0")))
    model = trained = torchvision.models.resnet50().cuda()
    if ranks > 1:
        torch.distributed.init_process_group("nccl")
        trained = torch.nn.parallel.DistributedDataParallel(model)
    optimizer = torch.optim.SGD(model.parameters(), lr=0.1, momentum=0.9)
    scaler = torch.amp.GradScaler()
    for epoch in range(args.epochs):
        sampler.set_epoch(epoch)
        for images, labels in loader:
            with torch.autocast("cuda"):
                loss = torch.nn.functional.cross_entropy(trained(images.cuda()), labels.cuda())
            optimizer.zero_grad()
            scaler.scale(loss).backward()
            scaler.step(optimizer)
            scaler.update()
        if rank == 0:
            print(f"epoch {epoch}: loss {loss.item():.3f}")
            torch.save(model.state_dict(), "last.pt")


if __name__ == "__main__":
    main()
