"""A torchvision loop as people write it. It also runs on a CPU, for real."""

import argparse
import os

import torch
import torch.distributed as dist
import torchvision
from torchvision import transforms

parser = argparse.ArgumentParser()
parser.add_argument("--data", required=True)
parser.add_argument("--arch", default="resnet18")
parser.add_argument("--batch-size", type=int, default=4)
parser.add_argument("--workers", type=int, default=2)
parser.add_argument("--epochs", type=int, default=7)
parser.add_argument("--accumulate", type=int, default=1)
parser.add_argument("--pretrained", action="store_true")
parser.add_argument("--compile", action="store_true")
parser.add_argument("--channels-last", action="store_true")
args = parser.parse_args()

has_gpu = torch.cuda.is_available()
dist.init_process_group("nccl" if has_gpu else "gloo")
rank = int(os.environ["LOCAL_RANK"])
device = torch.device("cuda", rank) if has_gpu else torch.device("cpu")
if has_gpu:
    torch.cuda.set_device(rank)

steps = [transforms.RandomResizedCrop(224), transforms.RandomHorizontalFlip()]
steps += [transforms.ToTensor(), transforms.Normalize([0.5] * 3, [0.25] * 3)]
data = torchvision.datasets.ImageFolder(args.data, transforms.Compose(steps))
sampler = torch.utils.data.DistributedSampler(data)
loader = torch.utils.data.DataLoader(
    data, args.batch_size, sampler=sampler, num_workers=args.workers, pin_memory=True
)
model = torchvision.models.get_model(args.arch, weights="DEFAULT" if args.pretrained else None)
model = model.cuda() if has_gpu else model
if args.channels_last:
    model = model.to(memory_format=torch.channels_last)
model = torch.nn.parallel.DistributedDataParallel(model, device_ids=[rank] if has_gpu else None)
if args.compile:
    model = torch.compile(model)
optimizer = torch.optim.SGD(model.parameters(), lr=0.1, momentum=0.9)
scheduler = torch.optim.lr_scheduler.CosineAnnealingLR(optimizer, args.epochs)
scaler = torch.amp.GradScaler(enabled=has_gpu)
criterion = torch.nn.CrossEntropyLoss().to(device)

for epoch in range(args.epochs):
    sampler.set_epoch(epoch)
    for index, (images, labels) in enumerate(loader):
        pixels, wanted = images.to(device, non_blocking=True), labels.to(device)
        with torch.autocast("cuda", enabled=has_gpu):
            scores = model(pixels)
            loss = criterion(scores, wanted)
        scaler.scale(loss).backward()
        if index % args.accumulate == 0:
            scaler.unscale_(optimizer)
            torch.nn.utils.clip_grad_norm_(model.parameters(), 1.0)
            scaler.step(optimizer)
            scaler.update()
            optimizer.zero_grad()
        right = (scores.argmax(1) == wanted).sum()
        dist.all_reduce(right)
        assert torch.isfinite(loss) and scores.device == device
        print(f"loss {loss.item():.3f}, {right.item()} right")
    scheduler.step()
    torch.save(model.state_dict(), "last.pt")
