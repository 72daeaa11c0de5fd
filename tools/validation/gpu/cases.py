"""The jobs that are trained. One set of flags describes each, to its script and to advisor."""

import dataclasses
from pathlib import Path
from typing import Any

JOBS = Path(__file__).resolve().with_name("jobs")
Recipe = dict[str, Any]

LLAMA: Recipe = {
    "batch_size": 4,
    "accumulation": 1,
    "precision": "bf16",
    "optimizer": "adamw-fused",
    "recompute": "none",
    "attention": "fused",
    "lora": 0,
    "compile": False,
    "fused_loss": False,
}
IMAGES: Recipe = {"batch_size": 128, "precision": "amp", "optimizer": "sgd", "layout": "nchw"}


def as_flags(recipe: Recipe) -> list[str]:
    def flag(name: str, value: object) -> str:
        if isinstance(value, bool):
            return f"--{name}" if value else f"--no-{name}"
        return f"--{name}={value}"

    return [flag(key.replace("_", "-"), value) for key, value in recipe.items()]


@dataclasses.dataclass(frozen=True)
class Case:
    model: str  # a config in jobs/, or the name of a shipped model
    input_size: int
    recipe: Recipe

    @property
    def is_language(self) -> bool:
        return self.model.endswith(".json")

    @property
    def script(self) -> Path:
        return JOBS / ("train_language.py" if self.is_language else "train_images.py")

    @property
    def flags(self) -> list[str]:
        model = JOBS / self.model if self.is_language else self.model
        return as_flags({"model": model, "input_size": self.input_size, **self.recipe})

    def tiny(self) -> "Case":
        """What a CPU trains in a moment."""
        if self.is_language:
            return Case(f"tiny-{self.model}", self.input_size // 32, self.recipe)
        # Most CPUs have no fp16 arithmetic, and take seconds over one convolution without it.
        return Case(self.model, 64, {**self.recipe, "batch_size": 2, "precision": "fp32"})


def llama(tokens: int = 2048, **changes: Any) -> Case:
    return Case("llama.json", tokens, {**LLAMA, **changes})


def images(model: str, **changes: Any) -> Case:
    return Case(model, 224, {**IMAGES, **changes})


# Nearly all differ from the first in one setting, so that an error can be put down to that setting.
CASES = {
    "llama": llama(),
    "llama-bf16-true": llama(precision="bf16-true"),
    "llama-recompute-full": llama(recompute="full"),
    "llama-recompute-selective": llama(recompute="selective"),
    "llama-lora": llama(lora=16),
    "llama-lora-recompute": llama(lora=16, recompute="full"),
    "llama-batch-1": llama(batch_size=1),
    "llama-long": llama(8192, batch_size=1),
    "llama-short": llama(256, batch_size=1),  # the host is the limit
    "llama-compile": llama(compile=True),
    "llama-fused-loss": llama(fused_loss=True),
    "llama-plain-attention": llama(attention="plain", batch_size=1),
    "llama-adamw": llama(optimizer="adamw"),
    "llama-amp": llama(precision="amp"),
    "llama-tf32": llama(precision="tf32", batch_size=1),
    "llama-accumulation": llama(accumulation=4, batch_size=1),
    "resnet50": images("resnet50"),
    "resnet50-nhwc": images("resnet50", layout="nhwc"),
    "resnet50-fp32": images("resnet50", precision="fp32", batch_size=64),
    "mobilenet": images("mobilenetv2_100"),
}
