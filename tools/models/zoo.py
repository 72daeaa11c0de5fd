"""Where each model's definition comes from, and how it is customarily trained."""

from dataclasses import dataclass
from functools import partial

import timm
import torch
import torchvision

from .trace import BATCH, Operator, trace

# Absent from timm, or (VGG) built there with a classifier that grows with the image.
TORCHVISION = ("alexnet", "vgg", "shufflenet", "squeezenet", "mnasnet0", "mnasnet1")


@dataclass(frozen=True)
class Recipe:
    """Model-labelled from common ImageNet recipes; a default, never a measurement."""

    batch_per_gpu: int
    max_global_batch: int
    optimizer: str = "sgd"
    input_size: int = 224


SHIPPED = {
    "alexnet": Recipe(128, 1024),
    "vgg16": Recipe(64, 512),
    "inception_v3": Recipe(128, 2048, input_size=299),
    "densenet121": Recipe(64, 1024),
    "resnet18": Recipe(256, 8192),
    "resnet34": Recipe(256, 8192),
    "resnet50": Recipe(128, 8192),
    "resnet101": Recipe(128, 8192),
    "resnet152": Recipe(64, 8192),
    "resnext101_32x4d": Recipe(64, 2048),
    "shufflenet_v2_x0_5": Recipe(128, 1024),
    "shufflenet_v2_x1_0": Recipe(128, 1024),
    "mobilenetv2_100": Recipe(128, 1536),
    "mobilenetv3_large_100": Recipe(128, 4096),
    "efficientnet_b0": Recipe(128, 4096),
    "regnety_032": Recipe(64, 2048),
    "convnext_tiny": Recipe(128, 4096, "adam"),
    "convnext_base": Recipe(64, 4096, "adam"),
    "swin_base_patch4_window7_224": Recipe(64, 1024, "adam"),
    "vit_base_patch16_224": Recipe(128, 4096, "adam"),
    "vit_large_patch16_224": Recipe(32, 4096, "adam"),
}


def library_of(name: str) -> str:
    if name.startswith("bert_"):
        return "transformers"
    return "torchvision" if name.startswith(TORCHVISION) else "timm"


def _bert(name: str, fused_attention: bool) -> torch.nn.Module:
    import transformers  # only the fit's models need it

    large = {"hidden_size": 1024, "num_hidden_layers": 24, "num_attention_heads": 16}
    config = transformers.BertConfig(
        **({**large, "intermediate_size": 4096} if "large" in name else {}),
        attn_implementation="sdpa" if fused_attention else "eager",
    )
    if name.endswith("mlm"):
        return transformers.BertForMaskedLM(config)
    return transformers.BertForQuestionAnswering(config)


def _timm(name: str, size: int) -> torch.nn.Module:
    try:
        return timm.create_model(name, img_size=size)
    except TypeError:  # convolutional models take any size
        return timm.create_model(name)


def trace_named(name: str, size: int, fused_attention: bool = True) -> tuple[int, list[Operator]]:
    """Traces a model by name at an image side or sequence length."""
    library = library_of(name)
    if library == "transformers":
        tokens = torch.zeros(BATCH, size, dtype=torch.long, device="meta")
        return trace(partial(_bert, name, fused_attention), tokens)
    images = torch.empty(BATCH, 3, size, size, device="meta")
    if library == "torchvision":
        return trace(partial(torchvision.models.get_model, name), images)
    timm.layers.set_fused_attn(fused_attention)
    return trace(partial(_timm, name, size), images)
