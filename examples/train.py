"""An ordinary PyTorch training script, which knows nothing of advisor."""

import argparse

import torch
import torchvision
from torchvision import transforms


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", required=True, help="a folder with one folder for each class")
    parser.add_argument("--batch-size", type=int, default=64)
    parser.add_argument("--epochs", type=int, default=90)
    parser.add_argument("--workers", type=int, default=2)
    args = parser.parse_args()

    crop = [transforms.RandomResizedCrop(224), transforms.RandomHorizontalFlip()]
    scale = [transforms.ToTensor(), transforms.Normalize([0.45] * 3, [0.225] * 3)]
    photos = torchvision.datasets.ImageFolder(args.data, transforms.Compose(crop + scale))
    loader = torch.utils.data.DataLoader(
        photos, args.batch_size, shuffle=True, num_workers=args.workers, pin_memory=True
    )
    model = torchvision.models.resnet50().cuda()
    optimizer = torch.optim.SGD(model.parameters(), lr=0.1, momentum=0.9)
    scaler = torch.amp.GradScaler()
    for epoch in range(args.epochs):
        for images, labels in loader:
            with torch.autocast("cuda"):
                loss = torch.nn.functional.cross_entropy(model(images.cuda()), labels.cuda())
            optimizer.zero_grad()
            scaler.scale(loss).backward()
            scaler.step(optimizer)
            scaler.update()
        print(f"epoch {epoch}: loss {loss.item():.3f}")
        torch.save(model.state_dict(), "last.pt")


if __name__ == "__main__":
    main()
