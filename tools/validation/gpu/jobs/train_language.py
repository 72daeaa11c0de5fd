"""Trains a Llama on random tokens. It is an ordinary script, unaware of the check."""

import argparse
import json
from pathlib import Path

import torch
from llama import Llama
from loop import best_device, common_flags, train
from torch import Tensor
from torch.utils.data import Dataset


class Tokens(Dataset):
    def __init__(self, samples: int, length: int, words: int) -> None:
        self.samples, self.length, self.words = samples, length, words

    def __len__(self) -> int:
        return self.samples

    def __getitem__(self, index: int) -> tuple[Tensor, Tensor]:
        tokens = torch.randint(self.words, (self.length + 1,))
        return tokens[:-1], tokens[1:]


def read_flags(words: list[str] | None = None) -> argparse.Namespace:
    parser: argparse.ArgumentParser = common_flags(__doc__)
    parser.add_argument("--model", type=lambda path: json.loads(Path(path).read_text()))
    parser.add_argument("--recompute", choices=["none", "selective", "full"], default="none")
    parser.add_argument("--attention", choices=["fused", "plain"], default="fused")
    parser.add_argument("--lora", type=int, default=0)
    parser.add_argument("--compile", action=argparse.BooleanOptionalAction)
    parser.add_argument("--fused-loss", action=argparse.BooleanOptionalAction)
    return parser.parse_args(words)


def make_model(args: argparse.Namespace) -> Llama:
    # Made in its final format, or the allocator's cache would count a copy that training never has.
    narrow = args.lora or args.precision == "bf16-true"
    torch.set_default_dtype(torch.bfloat16 if narrow else torch.float32)
    with torch.device(best_device()):
        model = Llama(args.model, args.attention, args.recompute, args.fused_loss)
        if args.lora:
            model.add_adapters(args.lora)
    torch.set_default_dtype(torch.float32)
    if args.compile:
        model.compile_parts()
    return model


def main() -> None:
    args = read_flags()
    model = make_model(args)
    train(model, model, Tokens(args.samples, args.input_size, args.model["vocab_size"]), args)


if __name__ == "__main__":
    main()
