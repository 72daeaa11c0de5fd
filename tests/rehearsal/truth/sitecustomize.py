"""Has a command train for real on the CPU, and prints what PyTorch counts of one step."""

import gc
import json
import os

import torch
from torch.utils.data.dataloader import _BaseDataLoaderIter
from torch.utils.flop_counter import FlopCounterMode

torch.backends.cuda.enable_flash_sdp(False)  # the counter does not know the CPU's fused kernel
counter = FlopCounterMode(display=False)
fetch, backward = _BaseDataLoaderIter.__next__, torch.Tensor.backward
before = []


def fetch_and_count(iterator):
    batch = fetch(iterator)
    if not before:
        counter.__enter__()
    before.append(counter.get_total_flops())
    return batch


def backward_and_tell(loss, *args, **kwargs):
    forward = counter.get_total_flops() - before[-1]
    backward(loss, *args, **kwargs)
    modules = [each for each in gc.get_objects() if issubclass(type(each), torch.nn.Module)]
    trained = [each for each in modules if any(p.grad is not None for p in each.parameters())]
    weights = max((list(each.parameters()) for each in trained), key=len)
    truth = {
        "parameters": sum(p.numel() for p in weights),
        "trainable_parameters": sum(p.numel() for p in weights if p.requires_grad),
        "forward_flops": forward,
        "training_flops": counter.get_total_flops() - before[-1],
    }
    print(f"\nTRUTH {json.dumps(truth)}", flush=True)
    os._exit(0)


_BaseDataLoaderIter.__next__, torch.Tensor.backward = fetch_and_count, backward_and_tell
