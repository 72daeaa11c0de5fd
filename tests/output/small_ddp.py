"""An ordinary training script. Each rank starts from other weights, and sees other samples."""

import argparse
import json
import os
from pathlib import Path

import torch
import torch.distributed as dist
from torch import nn

parser = argparse.ArgumentParser()
parser.add_argument("--data", type=Path, required=True)
parser.add_argument("--batch-size", type=int, default=2)
parser.add_argument("--workers", type=int, default=0)
args = parser.parse_args()

device = "cuda" if torch.cuda.is_available() else "cpu"
dist.init_process_group("nccl" if device == "cuda" else "gloo")
torch.manual_seed(dist.get_rank())
values = [float(path.read_text()) for path in sorted(args.data.rglob("*.txt"))]
samples = [(torch.rand(3, 96, 96) * value, torch.tensor([value])) for value in values]
sampler = torch.utils.data.DistributedSampler(samples)
loader = torch.utils.data.DataLoader(samples, args.batch_size, sampler=sampler)
layers = nn.Conv2d(3, 32, 5), nn.ReLU(), nn.Conv2d(32, 32, 5), nn.AdaptiveAvgPool2d(1)
model = nn.Sequential(*layers, nn.Flatten(), nn.Linear(32, 1)).to(device)
trained = nn.parallel.DistributedDataParallel(model)
optimizer = torch.optim.SGD(model.parameters(), lr=0.01)
first = model[-1].weight.tolist()
for _epoch in range(2):
    for images, targets in loader:
        optimizer.zero_grad()
        nn.functional.mse_loss(trained(images.to(device)), targets.to(device)).backward()
        optimizer.step()
seen = {
    "first": first,
    "weights": [weight.tolist() for weight in model.parameters()],
    "batch": args.batch_size,
    "ranks": dist.get_world_size(),
    "data": str(args.data),
    "host": os.uname().nodename,
}
Path(f"rank{dist.get_rank()}.json").write_text(json.dumps(seen))
dist.destroy_process_group()
