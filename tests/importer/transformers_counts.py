"""Prints what transformers and PyTorch's FLOP counter say of each config in a file of them.

usage: transformers_counts.py CONFIGS.json TOKENS
"""

import json
import sys
from pathlib import Path

import torch
import transformers as hf
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves, tree_map_only
from torch.utils.flop_counter import FlopCounterMode

# Its repository's code is DeepSeek's.
SAME_AS = {"kimi_k2": "deepseek_v3"}
QWEN_PATCHES_A_SIDE = 32


class MixingDevices(TorchDispatchMode):
    """An image's layout needs values, so it is on the CPU until it meets a weight."""

    def __torch_dispatch__(self, func, types, args=(), kwargs=None):
        if any(torch.is_tensor(t) and t.is_meta for t in tree_leaves(args)):
            args = tree_map_only(torch.Tensor, lambda t: t.to("meta"), args)
        return func(*args, **(kwargs or {}))


def build(stated):
    model_type = SAME_AS.get(stated["model_type"], stated["model_type"])
    config = hf.CONFIG_MAPPING[model_type].from_dict({**stated, "model_type": model_type})
    if config.architectures:
        make = getattr(hf, config.architectures[0])._from_config
    elif hasattr(config, "vision_config"):
        make = hf.AutoModelForImageTextToText.from_config
    elif config.is_encoder_decoder:
        sound = model_type == "whisper"
        make = (hf.AutoModelForSpeechSeq2Seq if sound else hf.AutoModelForSeq2SeqLM).from_config
    elif model_type == "vit":
        make = hf.AutoModelForImageClassification.from_config
    elif "bert" in model_type:
        make = hf.AutoModelForSequenceClassification.from_config
    else:
        make = hf.AutoModelForCausalLM.from_config
    with torch.device("meta"):
        model = make(config, attn_implementation="eager", experts_implementation="batched_mm")
        # T5's config class ties the head whatever the file says, and loading the weights unties it.
        if model_type.endswith("t5") and stated.get("tie_word_embeddings") is False:
            model.lm_head.weight = torch.nn.Parameter(torch.empty_like(model.lm_head.weight))
    return model.float().eval()


def run_equal_blocks_once(model, counter, repeated):
    """The meta device is slow. The FLOPs of the calls that are saved go into `repeated`."""
    known = {}

    def flops():
        return counter.get_total_flops() + sum(repeated)

    def once(block, forward):
        weights = tuple((name, p.shape) for name, p in block.named_parameters())

        def call(*args, **kwargs):
            shapes = tuple(t.shape for t in tree_leaves((args, kwargs)) if torch.is_tensor(t))
            if (weights, shapes) in known:
                repeated.append(known[weights, shapes][1])
            else:
                before = flops()
                known[weights, shapes] = forward(*args, **kwargs), flops() - before
            return known[weights, shapes][0]

        return call

    for row in model.modules():
        if isinstance(row, torch.nn.ModuleList):
            for block in row:
                block.forward = once(block, block.forward)


def see_one_image(model):
    vision = model.config.vision_config
    if model.config.model_type.startswith("qwen"):
        side = QWEN_PATCHES_A_SIDE
        patches = torch.empty(side * side, 3 * 2 * vision.patch_size**2, device="meta")
        model.model.visual(patches, torch.tensor([[1, side, side]]))
        return
    pixels = torch.empty(1, 3, vision.image_size, vision.image_size, device="meta")
    if model.config.model_type in ("idefics3", "smolvlm"):  # they look for blank images first
        tower = model.model.vision_model
        patches = tower.embeddings.patch_embedding(pixels).flatten(2).transpose(1, 2).contiguous()
        model.model.connector(tower.encoder(patches).last_hidden_state)
    elif model.config.model_type == "mistral3":
        sizes = torch.tensor([pixels.shape[2:]])
        patches = model.model.vision_tower(pixels, image_sizes=sizes).last_hidden_state
        model.model.multi_modal_projector(patches[0], sizes)
    else:
        model.model.get_image_features(pixels)


def run(model, length):
    config = model.config
    if hasattr(config, "vision_config"):
        with MixingDevices():
            see_one_image(model)
    with torch.device("meta"):
        tokens = torch.zeros(1, length, dtype=torch.long)
        if config.model_type == "vit":
            model(torch.empty(1, 3, config.image_size, config.image_size))
        elif config.model_type == "whisper":
            sound = torch.empty(1, config.num_mel_bins, 2 * config.max_source_positions)
            model(sound, decoder_input_ids=tokens)
        elif config.is_encoder_decoder:
            model(tokens, decoder_input_ids=tokens)
        elif config.model_type == "paligemma":  # its own mask needs values
            model.lm_head(model.model.language_model(tokens).last_hidden_state)
        else:
            model(input_ids=tokens)


def windows_of(config):
    """The window of each layer that has one."""
    window = getattr(config, "sliding_window", None)
    types = getattr(config, "layer_types", None) or ["sliding_attention"] * config.num_hidden_layers
    return [window] * types.count("sliding_attention") if window else []


def counts_of(stated, length):
    model, counter, repeated = build(stated), FlopCounterMode(display=False), []
    run_equal_blocks_once(model, counter, repeated)
    with torch.no_grad(), counter:
        run(model, length)
    return {
        "parameters": sum(p.numel() for p in model.parameters()),
        "macs": (counter.get_total_flops() + sum(repeated)) / 2,
        "windows": windows_of(model.config.get_text_config()),
        "needs_plain_attention": not all(
            getattr(m, "_supports_sdpa", True) for m in model.modules()
        ),
    }


def counts_or_error(stated, length):
    try:
        return counts_of(stated, length)
    except Exception as error:  # so that the other families are still judged
        return {"error": repr(error)}


if __name__ == "__main__":
    hf.logging.set_verbosity_error()
    configs = json.loads(Path(sys.argv[1]).read_text())
    print(json.dumps({name: counts_or_error(c, int(sys.argv[2])) for name, c in configs.items()}))
