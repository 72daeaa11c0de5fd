"""Small scripts, each of which does one thing that a rehearsal must cope with.

usage: cases.py NAME
"""

import sys

import numpy as np
import torch
from torch import nn
from torch.nn import functional
from torch.utils.data import DataLoader, TensorDataset


def pictures(batch=4, count=40):
    return DataLoader(TensorDataset(torch.rand(count, 3, 32, 32), torch.ones(count).long()), batch)


def convnet():
    return nn.Sequential(
        nn.Conv2d(3, 16, 3), nn.ReLU(), nn.Conv2d(16, 16, 3), nn.Flatten(), nn.Linear(12544, 2)
    )


def train(model, loader, loss_of=None):
    optimizer = torch.optim.Adam(p for p in model.cuda().parameters() if p.requires_grad)
    for _epoch in range(1, 6):
        for inputs, labels in loader:
            scores = model(inputs.cuda())
            loss = loss_of(scores) if loss_of else functional.cross_entropy(scores, labels.cuda())
            loss.backward()
            optimizer.step()


def frozen_first_part():
    model = convnet()
    model[:3].requires_grad_(False)
    train(model, pictures())


def teacher():
    wise, model = convnet().cuda().eval(), convnet().cuda()
    optimizer = torch.optim.SGD(model.parameters(), 0.1)
    for inputs, _ in pictures():
        with torch.inference_mode():
            wanted = wise(inputs.cuda())
        functional.mse_loss(model(inputs.cuda()), wanted.clone()).backward()
        optimizer.step()


def gan():
    maker = nn.Sequential(nn.Linear(8, 3072), nn.Unflatten(1, (3, 32, 32))).cuda()
    judge = convnet().cuda()
    both = [torch.optim.Adam(part.parameters()) for part in (judge, maker)]
    for real, _ in pictures():
        judge(real.cuda()).mean().backward()
        made = maker(torch.randn(4, 8, device="cuda"))
        judge(made.detach()).mean().backward()
        both[0].step()
        judge(made).mean().backward()
        both[1].step()


def no_loader():
    torch.set_default_device("cuda")
    model = nn.Sequential(nn.Embedding(50, 32), nn.Linear(32, 32), nn.Linear(32, 50))
    optimizer = torch.optim.AdamW(model.parameters())
    with torch.no_grad():
        for _ in range(20):
            model(torch.randint(50, (6, 16)))
    for step in range(1000):
        for _ in range(5):
            tokens = torch.randint(50, (6, 16))
            functional.cross_entropy(model(tokens).flatten(0, 1), tokens.flatten()).backward()
        optimizer.step()
        print(step)


class Picky(nn.Module):
    """Only the rows whose score is positive go on, as in a mixture of experts."""

    def __init__(self, width):
        super().__init__()
        self.gate, self.expert = nn.Linear(width, width), nn.Linear(width, width)
        nn.init.constant_(self.gate.bias, 1e3)

    def forward(self, rows):
        scores = self.gate(rows)
        return self.expert(scores[scores[:, 0] > 0])  # the line that needs values


def shapes_from_values(width=64, rows=8):
    loader = DataLoader(
        TensorDataset(torch.ones(1, width).expand(9999, -1), torch.ones(9999)), rows
    )
    train(Picky(width), loader, torch.sum)


def too_large_for_values():
    shapes_from_values(65536, 1024)


@torch.library.custom_op("cases::mix", mutates_args=())
def mix(rows: torch.Tensor, weights: torch.Tensor) -> torch.Tensor:
    return rows @ weights


mix.register_autograd(lambda _ctx, _gradient: (None, None))


class InNumpy(torch.autograd.Function):
    @staticmethod
    def forward(_ctx, rows, weights):
        return torch.from_numpy(np.dot(rows.detach().cpu().numpy(), weights.detach().cpu().numpy()))


class Mixer(nn.Module):
    def __init__(self, kernel):
        super().__init__()
        self.kernel, self.weights = kernel, nn.Parameter(torch.randn(32, 48))

    def forward(self, rows):
        return self.kernel(rows, self.weights)  # the line of the kernel


def rows_of_32():
    return DataLoader(TensorDataset(torch.ones(40, 32), torch.ones(40)), 4)


def custom_operator():
    train(Mixer(mix), rows_of_32(), torch.sum)


def unseen_kernel():
    train(Mixer(InNumpy.apply), rows_of_32(), torch.sum)


def sounds():
    clips = [torch.rand(1, 1000 * (1 + number % 4)) for number in range(40)]
    loader = DataLoader([(clip, 0) for clip in clips], 1)
    train(nn.Sequential(nn.Conv1d(1, 8, 1), nn.Conv1d(8, 8, 1)), loader, torch.sum)


def spawned(rank=None):
    if rank is None:
        torch.multiprocessing.spawn(spawned, nprocs=3)
        return
    torch.distributed.init_process_group("nccl", "tcp://127.0.0.1:29511", world_size=3, rank=rank)
    from torch.distributed.fsdp import MixedPrecisionPolicy, fully_shard

    model = convnet()
    fully_shard(model, mp_policy=MixedPrecisionPolicy(param_dtype=torch.bfloat16))
    train(model, pictures())


def crashes():
    train(convnet(), DataLoader([(torch.rand(3, 30, 30), 0)] * 8, 4))


def stuck():
    torch.multiprocessing.Event().wait()  # the line that waits


if __name__ == "__main__":
    globals()[sys.argv[1]]()
