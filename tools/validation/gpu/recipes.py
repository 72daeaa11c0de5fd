#!/usr/bin/env python3
"""Trains transformers' and timm's own models under many recipes, and prints a CSV row for each.

The weights are random, so nothing is downloaded. A row's columns are named after advisor's flags.
"""

import argparse
import csv
import dataclasses
import functools
import gc
import statistics
import sys
import time
from collections.abc import Callable, Iterator
from typing import Any

import timm
import torch
import transformers
from torch import nn
from torch.utils import checkpoint

GIB = 2**30
WARM_UP_STEPS = 3
TIMINGS = 3
LEAST_TIMING_S = 0.3

CONFIGS: dict[str, dict[str, Any]] = {
    "gpt2": {"model_type": "gpt2"},
    "llama-1b": {
        **{"model_type": "llama", "hidden_size": 2048, "intermediate_size": 5632},
        **{"num_hidden_layers": 22, "num_attention_heads": 32, "num_key_value_heads": 4},
        **{"vocab_size": 32000, "max_position_embeddings": 4096},
    },
    "qwen-0.5b": {
        **{"model_type": "qwen2", "hidden_size": 896, "intermediate_size": 4864},
        **{"num_hidden_layers": 24, "num_attention_heads": 14, "num_key_value_heads": 2},
        **{"vocab_size": 151936, "max_position_embeddings": 4096, "tie_word_embeddings": True},
    },
    "mistral-7b": {
        **{"model_type": "mistral", "hidden_size": 4096, "intermediate_size": 14336},
        **{"num_hidden_layers": 32, "num_attention_heads": 32, "num_key_value_heads": 8},
        **{"vocab_size": 32000, "max_position_embeddings": 4096, "sliding_window": None},
    },
}


@dataclasses.dataclass(frozen=True)
class Case:
    model: str
    input_size: int
    batch_size: int
    precision: str = "bf16"
    recompute: str = "none"
    lora: int = 0
    attention: str = "fused"
    layout: str = "nchw"


def cases() -> Iterator[Case]:
    ways = ("none", "selective", "full")
    for model, length, batch in (("llama-1b", 2048, 4), ("qwen-0.5b", 1024, 8), ("gpt2", 1024, 16)):
        for precision in ("bf16", "bf16-true"):
            yield from (Case(model, length, batch, precision, way) for way in ways)
    yield from (Case("llama-1b", 2048, 1, "bf16-true", way, attention="plain") for way in ways)
    yield from (Case("llama-1b", 2048, 4, recompute=way, lora=16) for way in ways)
    yield Case("llama-1b", 512, 1)
    yield Case("mistral-7b", 4096, 4, "bf16-true", "full")
    yield Case("mistral-7b", 2048, 1, "bf16-true")
    yield Case("mistral-7b", 2048, 1, "bf16-true", "selective")
    yield Case("mistral-7b", 2048, 2, lora=16)
    yield Case("mistral-7b", 2048, 8, recompute="full", lora=16)
    for precision in ("bf16", "bf16-true"):
        yield from (Case("vit_base_patch16_224", 224, 256, precision, way) for way in ways)
    for model in ("resnet50", "convnext_tiny", "efficientnet_b0", "mobilenetv3_large_100"):
        yield from (Case(model, 224, 256, "amp", layout=layout) for layout in ("nchw", "nhwc"))
    yield Case("swin_base_patch4_window7_224", 224, 128, "amp")
    yield Case("vit_large_patch16_224", 224, 128)


def keep_products(_context: Any, operator: Any, *_args: Any, **_kwargs: Any) -> Any:
    """Selective recomputation keeps what linear layers and fused attention put out."""
    name = str(operator).split(".")[1]
    kept = name in ("mm", "addmm", "convolution") or name.startswith("_scaled_dot_product")
    policies = checkpoint.CheckpointPolicy
    return policies.MUST_SAVE if kept else policies.PREFER_RECOMPUTE


def recompute_blocks(model: nn.Module, way: str) -> None:
    lists = (part for part in model.modules() if isinstance(part, nn.ModuleList | nn.Sequential))
    options: dict[str, Any] = {"use_reentrant": False}
    if way == "selective":
        options["context_fn"] = lambda: checkpoint.create_selective_checkpoint_contexts(
            keep_products
        )
    for block in max(lists, key=len):
        block.forward = functools.partial(checkpoint.checkpoint, block.forward, **options)


def language_model(case: Case, dtype: torch.dtype) -> tuple[nn.Module, Callable[[], torch.Tensor]]:
    config = transformers.AutoConfig.for_model(**CONFIGS[case.model], use_cache=False)
    kernel = "sdpa" if case.attention == "fused" else "eager"
    model: Any = transformers.AutoModelForCausalLM.from_config(
        config, dtype=dtype, attn_implementation=kernel
    )
    if case.lora:
        import peft

        adapters = peft.LoraConfig(r=case.lora, target_modules="all-linear")
        model = peft.get_peft_model(model, adapters)
    tokens = torch.randint(config.vocab_size, (case.batch_size, case.input_size))
    return model, lambda: model(input_ids=tokens, labels=tokens).loss


def image_model(case: Case, dtype: torch.dtype) -> tuple[nn.Module, Callable[[], torch.Tensor]]:
    layout = torch.channels_last if case.layout == "nhwc" else torch.contiguous_format
    model: Any = timm.create_model(case.model)
    model.to(dtype=dtype, memory_format=layout)
    images = torch.randn(case.batch_size, 3, case.input_size, case.input_size, dtype=dtype)
    images = images.contiguous(memory_format=layout)
    labels = torch.randint(1000, (case.batch_size,))
    return model, lambda: nn.functional.cross_entropy(model(images), labels)


def make_step(case: Case, device: str) -> Callable[[], None]:
    pure = case.precision == "bf16-true"
    make = language_model if case.model in CONFIGS else image_model
    with torch.device(device):
        model, loss_of = make(case, torch.bfloat16 if pure or case.lora else torch.float32)
    model.train()
    if case.recompute != "none":
        recompute_blocks(model, case.recompute)
    trained = [weight for weight in model.parameters() if weight.requires_grad]
    optimizer = torch.optim.AdamW(trained, 1e-5, fused=True)
    narrow = torch.float16 if case.precision == "amp" else torch.bfloat16
    scaler = torch.amp.GradScaler(device, enabled=case.precision == "amp")

    def step() -> None:
        with torch.autocast(device, narrow, enabled=not pure):
            loss = loss_of()
        scaler.scale(loss).backward()
        scaler.step(optimizer)
        scaler.update()
        optimizer.zero_grad()

    return step


def seconds_of(step: Callable[[], None], steps: int) -> float:
    torch.cuda.synchronize()
    start = time.perf_counter()
    for _ in range(steps):
        step()
    torch.cuda.synchronize()
    return (time.perf_counter() - start) / steps


def measure(case: Case) -> dict[str, str]:
    gc.collect()
    torch.cuda.empty_cache()
    step = make_step(case, "cuda")
    torch.cuda.reset_peak_memory_stats()
    warm_s = [seconds_of(step, 1) for _ in range(WARM_UP_STEPS)][-1]
    steps = 1 + int(LEAST_TIMING_S / warm_s)
    step_s = statistics.median(seconds_of(step, steps) for _ in range(TIMINGS))
    free, total = torch.cuda.mem_get_info()
    return {
        "samples_per_s": f"{case.batch_size / step_s:.5g}",
        "allocated_gib": f"{torch.cuda.max_memory_allocated() / GIB:.2f}",
        "used_gib": f"{(total - free) / GIB:.2f}",
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--models", nargs="+", help="only these")
    args = parser.parse_args()
    names = [field.name for field in dataclasses.fields(Case)]
    figures = ["samples_per_s", "allocated_gib", "used_gib"]
    table = csv.DictWriter(sys.stdout, ["gpu", *names, *figures], lineterminator="\n")
    table.writeheader()
    for case in cases():
        if args.models and case.model not in args.models:
            continue
        try:
            seen = measure(case)
        except RuntimeError as error:  # out of memory, above all; the others go on
            print(f"{case}: {str(error)[:300]}", file=sys.stderr)
            continue
        table.writerow({"gpu": torch.cuda.get_device_name(), **dataclasses.asdict(case), **seen})
        sys.stdout.flush()


if __name__ == "__main__":
    main()
