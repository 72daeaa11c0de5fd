"""The training loop that both scripts share. Their flags are named as advisor's are."""

import argparse
from collections.abc import Callable

import torch
from torch import Tensor, nn
from torch.utils.data import DataLoader, Dataset

AUTOCAST = {"amp": torch.float16, "bf16": torch.bfloat16}
RATE = 1e-5  # so low that random labels do not drive the weights to overflow


def common_flags(description: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--input-size", type=int, required=True)
    parser.add_argument("--batch-size", type=int, required=True)
    parser.add_argument("--precision", choices=[*AUTOCAST, "bf16-true", "tf32", "fp32"])
    parser.add_argument("--optimizer", choices=["adamw-fused", "adamw", "sgd"], required=True)
    parser.add_argument("--accumulation", type=int, default=1)
    parser.add_argument("--workers", type=int, default=0)
    parser.add_argument("--samples", type=int, default=1_000_000)
    parser.add_argument("--epochs", type=int, default=3)
    return parser


def best_device() -> str:
    return "cuda" if torch.cuda.is_available() else "cpu"


def optimizer_for(model: nn.Module, name: str) -> torch.optim.Optimizer:
    trained = [weight for weight in model.parameters() if weight.requires_grad]
    if name == "sgd":
        return torch.optim.SGD(trained, RATE, momentum=0.9)
    # False would also turn off the default, which updates many tensors in each kernel.
    return torch.optim.AdamW(trained, RATE, fused=True if name == "adamw-fused" else None)


def train(
    model: nn.Module, loss_of: Callable[..., Tensor], dataset: Dataset, args: argparse.Namespace
) -> None:
    device = best_device()
    torch.backends.cudnn.allow_tf32 = args.precision != "fp32"
    torch.backends.cuda.matmul.allow_tf32 = args.precision != "fp32"
    optimizer = optimizer_for(model, args.optimizer)
    scaler = torch.amp.GradScaler(device, enabled=args.precision == "amp")
    loader = DataLoader(
        dataset,
        args.batch_size,
        shuffle=True,
        num_workers=args.workers,
        pin_memory=device == "cuda",
        drop_last=True,
    )
    narrow = AUTOCAST.get(args.precision)
    for epoch in range(args.epochs):
        for number, batch in enumerate(loader, 1):
            inputs, targets = (part.to(device, non_blocking=True) for part in batch)
            with torch.autocast(device, narrow, enabled=narrow is not None):
                loss = loss_of(inputs, targets)
            scaler.scale(loss / args.accumulation).backward()
            if number % args.accumulation == 0:
                scaler.step(optimizer)
                scaler.update()
                optimizer.zero_grad()
        print(f"epoch {epoch}: loss {loss.item():.3f}")
