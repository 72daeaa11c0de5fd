"""Where each model's definition comes from, and how it is customarily trained."""

from dataclasses import dataclass
from functools import partial

import torch
import torchvision
import transformers as hf
from torch import nn

from advisor_helper.recorder import Trace
from advisor_helper.timm_models import build_timm
from advisor_helper.tracing import trace

from .language import build_language_model, is_language_model
from .ssd import Ssd300

# Absent from timm, or (VGG) built there with a classifier that grows with the image.
TORCHVISION = ("alexnet", "vgg", "shufflenet", "squeezenet", "mnasnet0", "mnasnet1")


@dataclass(frozen=True)
class Recipe:
    """Model-labelled from common training recipes; a default, never a measurement."""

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
    "efficientnet_b4": Recipe(32, 4096, input_size=380),
    "regnety_032": Recipe(64, 2048),
    "regnety_1280": Recipe(32, 2048),
    "convnext_tiny": Recipe(128, 4096, "adam"),
    "convnext_base": Recipe(64, 4096, "adam"),
    "convnext_large": Recipe(32, 4096, "adam"),
    "focalnet_base_lrf": Recipe(64, 1024, "adam"),
    "swin_base_patch4_window7_224": Recipe(64, 1024, "adam"),
    "vit_base_patch16_224": Recipe(128, 4096, "adam"),
    "vit_large_patch16_224": Recipe(32, 4096, "adam"),
    "ssd300_resnet50": Recipe(32, 2048, input_size=300),
    "bert_base": Recipe(32, 256, "adam", 384),
    "bert_large": Recipe(12, 256, "adam", 384),
    "bert_base_mlm": Recipe(32, 32768, "adam", 512),
    "gpt2": Recipe(8, 512, "adam", 1024),
    "gpt2_large": Recipe(4, 512, "adam", 1024),
    "opt_1.3b": Recipe(2, 512, "adam", 2048),
    "mpt_1b": Recipe(4, 512, "adam", 2048),
    "mpt_7b": Recipe(1, 1024, "adam", 2048),
    "llama_7b": Recipe(1, 2048, "adam", 2048),
}


def library_of(name: str) -> str:
    if is_language_model(name):
        return "transformers"
    return "torchvision" if name.startswith((*TORCHVISION, "ssd300")) else "timm"


def build_named(name: str, size: int) -> nn.Module | tuple[nn.Module, torch.Tensor]:
    if name == "whisper_tiny_encoder":
        config = hf.WhisperConfig()  # whose defaults are those of the tiny model
        return hf.WhisperForAudioClassification(config), torch.empty(2, config.num_mel_bins, size)
    if is_language_model(name):
        return build_language_model(name, size)
    if name == "ssd300_resnet50":
        return Ssd300()
    if library_of(name) == "torchvision":
        return torchvision.models.get_model(name)
    return build_timm(name, size)


def trace_named(name: str, size: int) -> Trace:
    """Traces a model by name at an image side or sequence length."""
    return trace(partial(build_named, name), size)
