"""Every route to a model description, against PyTorch's own counts and against one another."""

import json
import os
import random
import subprocess
import textwrap

import pytest

from conftest import ROOT, python_with, run, run_json, stage

pytestmark = pytest.mark.usefixtures("two_clouds")

CONFIGS = {
    "bert_base": {"model_type": "bert", "architectures": ["BertForQuestionAnswering"]},
    "bert_base_mlm": {"model_type": "bert", "architectures": ["BertForMaskedLM"]},
    "gpt2_large": {"model_type": "gpt2", "n_embd": 1280, "n_layer": 36, "n_head": 20},
    "opt_1.3b": {
        "model_type": "opt",
        **{"hidden_size": 2048, "num_hidden_layers": 24, "num_attention_heads": 32},
        "ffn_dim": 8192,
    },
    "llama_7b": {"model_type": "llama"},
    "vit_base_patch16_224": {"model_type": "vit", "num_labels": 1000},
}
ON_A_LARGE_GPU = ("--loader", "synthetic", "--gpu", "b200", "--batch-size", 4)


def described(model, *flags):
    return run_json("profile", "--model", model, "--no-gpu-probe", *flags)["model"]


def assert_agree(one, other, flags=(), within=0.1):
    """Models are names, or saved profiles."""
    named = [
        ("--model" if isinstance(m, str) or m.name != "p.json" else "--profile", m)
        for m in (one, other)
    ]
    a, b = (run_json("predict", *model, *ON_A_LARGE_GPU, *flags) for model in named)
    assert a["samples_per_s"]["mid"] == pytest.approx(b["samples_per_s"]["mid"], rel=within)
    assert a["gpu_memory_gib"] == pytest.approx(b["gpu_memory_gib"], rel=within)


def assert_same_size(model, other):
    assert model["parameters"] == pytest.approx(other["parameters"], rel=0.01)
    assert model["macs"] == pytest.approx(other["macs"], rel=0.05)


def config_file(folder, config):
    path = folder / "config.json"
    path.write_text(json.dumps(config))
    return path


def in_torch(script, *args):
    command = [python_with("torch"), "-B", "-c", textwrap.dedent(script), *map(str, args)]
    env = os.environ | {"PYTHONPATH": f"{ROOT}/tools:{ROOT}/python/helpers"}
    done = subprocess.run(command, capture_output=True, text=True, env=env)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout.splitlines()[-1])


@pytest.mark.parametrize("name", CONFIGS)
def test_a_config_agrees_with_the_traced_model(name, tmp_path):
    path = config_file(tmp_path, CONFIGS[name])
    shipped = described(name)
    size = ("--input-size", shipped["input_size"])
    assert_same_size(described(path, *size), shipped)
    # At small batches the host sets the pace, and timm's ViT launches fewer kernels than this one.
    image = shipped["input"] == "image"
    assert_agree(name, path, (*size, "--batch-size", 256 if image else 2))
    other = ("--batch-size", 1024) if image else ("--lora", 8)
    assert_agree(name, path, ("--input-size", 128, "--activation-checkpointing", *other))


def test_shipped_models_and_configs_match_pytorchs_own_counts(tmp_path):
    sizes = {"hidden_size": 96, "num_hidden_layers": 2, "num_attention_heads": 6, "vocab_size": 999}
    gated = {**sizes, "intermediate_size": 200, "num_key_value_heads": 2}
    configs = [
        {"model_type": "llama", **gated, "tie_word_embeddings": True},
        {"model_type": "mistral", **gated, "head_dim": 32},
        {"model_type": "qwen2", **gated},
        {"model_type": "gemma", **gated, "head_dim": 24},
        {"model_type": "opt", **sizes, "word_embed_proj_dim": 48, "do_layer_norm_before": False},
        {"model_type": "gpt2", **sizes, "n_inner": 100},
    ]
    names = ["ssd300_resnet50", "bert_large", "gpt2", "opt_1.3b", "llama_7b", "alexnet"]
    shipped = [described(name) for name in names]
    counts = in_torch(
        """
        import json, sys, torch, transformers as hf
        from torch.utils.flop_counter import FlopCounterMode
        from describe.zoo import build_named

        def count(model, size, text):
            batch = torch.zeros(2, size).long() if text else torch.empty(2, 3, size, size)
            with FlopCounterMode(display=False) as counter:
                model(batch)
            parameters = sum(p.numel() for p in model.parameters())
            return {"parameters": parameters, "macs": counter.get_total_flops() / 4}

        with torch.device("meta"):
            counts = [count(build_named(n, s), s, text) for n, s, text in json.loads(sys.argv[1])]
        for config in json.loads(sys.argv[2]):
            config = hf.AutoConfig.for_model(**config)
            model = hf.AutoModelForCausalLM.from_config(config, attn_implementation="eager")
            counts.append(count(model, 64, True))
        print(json.dumps(counts))
        """,
        json.dumps([(m["name"], m["input_size"], m["input"] == "text") for m in shipped]),
        json.dumps(configs),
    )
    ours = shipped + [described(config_file(tmp_path, c), "--input-size", 64) for c in configs]
    for model, count in zip(ours, counts, strict=True):
        assert_same_size(model, count)


@pytest.mark.parametrize(
    ("config", "says"),
    [
        ({"hidden_size": 8}, "model_type"),
        ({"model_type": "bert", "hidden_size": 100}, "attention heads"),
        ({"model_type": "llama", "num_hidden_layers": "many"}, "num_hidden_layers"),
        ({"model_type": "llama", "num_hidden_layers": 10**9}, "num_hidden_layers"),
        ({"model_type": "qwen2", "num_attention_heads": 16}, "num_key_value_heads"),
        ({"model_type": "mixtral", "num_experts_per_tok": 9}, "num_experts_per_tok"),
        ({"model_type": "gemma2", "layer_types": ["full_attention"]}, "26 layers"),
        ({"model_type": "gemma3", "text_config": {"head_dim": -1}}, "text_config.head_dim"),
        ({"model_type": "llava", "vision_config": {"image_size": 8}}, "patch_size"),
        ({"model_type": "llama", "hidden_size": 2**22}, "past any model"),
        ({"model_type": "llama", "hidden_size": None}, "hidden_size"),
    ],
)
def test_a_bad_config_is_named_with_its_fault(config, says, tmp_path):
    error = run("profile", "--model", config_file(tmp_path, config), code=2).stderr
    assert "config.json" in error and says in error


@pytest.fixture(scope="module")
def exports(tmp_path_factory):
    folder = tmp_path_factory.mktemp("onnx")
    in_torch(
        """
        import sys, torch, onnx
        from describe.zoo import build_named

        def export(name, batch, **options):
            model = build_named(name, batch.shape[-1]).eval()
            for weights in model.parameters():  # equal ones would be stored once
                weights.data.normal_(0, 0.02)
            path = f"{sys.argv[1]}/{name}.onnx"
            torch.onnx.export(model, (batch,), path, input_names=["x"], **options)

        images = torch.zeros(1, 3, 224, 224)
        open_sides = {"x": {0: "batch", 2: "height", 3: "width"}}
        export("resnet18", images, dynamo=True, external_data=True)
        export("shufflenet_v2_x0_5", images, dynamo=False, dynamic_axes=open_sides)
        export("efficientnet_b0", images, dynamo=False, opset_version=18)
        export("vit_base_patch16_224", images, dynamo=False, opset_version=14,
               export_params=False, do_constant_folding=False)

        class Recurrent(torch.nn.Module):
            def __init__(self):
                super().__init__()
                self.lstm = torch.nn.LSTM(40, 64, batch_first=True)
                self.head = torch.nn.Linear(64, 5)
            def forward(self, x):
                return self.head(self.lstm(x)[0])
        frames = torch.zeros(1, 100, 40)
        torch.onnx.export(Recurrent(), (frames,), f"{sys.argv[1]}/lstm.onnx", dynamo=False)
        print(0)
        """,
        folder,
    )
    (folder / "resnet18.onnx.data").unlink()  # so it cannot have been read
    return folder


@pytest.mark.parametrize(
    "name", ["resnet18", "shufflenet_v2_x0_5", "efficientnet_b0", "vit_base_patch16_224"]
)
def test_an_onnx_export_agrees_with_the_traced_model(name, exports):
    path = exports / f"{name}.onnx"
    assert_same_size(described(path), described(name))
    assert_agree(name, path, ("--batch-size", 256), within=0.15)
    assert_agree(name, path, ("--batch-size", 64, "--input-size", 448), within=0.15)


def test_an_exported_lstm_pays_for_every_step(exports):
    done = run("profile", "--model", exports / "lstm.onnx")
    lstm = next(op for op in json.loads(done.stdout)["model"]["operators"] if op["name"] == "LSTM")
    assert lstm["macs"] == pytest.approx(100 * 4 * 64 * (40 + 64), rel=0.05)


def test_a_damaged_onnx_file_is_refused_or_read(exports, tmp_path):
    whole = (exports / "resnet18.onnx").read_bytes()
    path, dice = tmp_path / "damaged.onnx", random.Random(3)
    for content in (b"", b"version https://git-lfs", whole[: len(whole) // 2]):
        path.write_bytes(content)
        assert "Export it again" in run("profile", "--model", path, code=2).stderr
    for _ in range(40):
        content = bytearray(whole)
        for _ in range(8):
            content[dice.randrange(len(content))] = dice.choice([0, 1, 127])
        path.write_bytes(content)
        run("profile", "--model", path, code=(0, 2))


def test_timm_by_name_is_the_shipped_model(tmp_path):
    python = ("--python", python_with("torch"))
    run("profile", "--model", "timm:convnext_tiny", *python, "-o", tmp_path / "p.json")
    flags = ("--input-size", 320, "--optimizer", "adamw")
    assert_agree("convnext_tiny", tmp_path / "p.json", flags, within=0.001)
    assert "resnet" in run("profile", "--model", "timm:resnet51x", *python, code=2).stderr


def test_a_function_is_traced_with_its_own_example_batch(tmp_path):
    (tmp_path / "net.py").write_text(
        textwrap.dedent("""
        import torch
        from torch import nn

        class Audio(nn.Module):
            def __init__(self):
                super().__init__()
                self.front = nn.Conv1d(80, 64, 3, padding=1)
                layer = nn.TransformerEncoderLayer(64, 4, 128, batch_first=True)
                self.encoder = nn.TransformerEncoder(layer, 3)

            def forward(self, frames):
                print("noise")
                return self.encoder(self.front(frames).transpose(1, 2)).sort().values

        def audio(input_size=200):
            return Audio(), torch.randn(5, 80, input_size)

        def broken():
            raise ValueError("no checkpoint")
        """)
    )
    python = ("--python", python_with("torch"))
    done = run("profile", "--model", f"{tmp_path}/net.py:audio", *python)
    model = json.loads(done.stdout)["model"]
    layer_macs = 200 * (4 * 64 * 64 + 2 * 64 * 128) + 2 * 200 * 200 * 64
    assert model["macs"] == 200 * 80 * 64 * 3 + 3 * layer_macs
    assert not model["fixed_input_size"]
    assert sum(op["count"] for op in model["operators"] if op["kind"] == "attention") == 3
    assert sum(op["count"] for op in model["operators"] if op["block_input_bytes"]) == 3
    assert "sort (" in done.stderr
    error = run("profile", "--model", f"{tmp_path}/net.py:broken", *python, code=1).stderr
    assert "net.py" in error and "no checkpoint" in error


def test_a_model_that_cannot_be_had_says_what_to_give(tmp_path):
    for model in ("weights/model.safetensors", tmp_path / "gone.onnx", "net.py"):
        assert "FILE.py:FUNC" in run("profile", "--model", model, code=2).stderr
    flags = ("--model", "timm:resnet18", "--python", "/usr/bin/python3")
    assert "--python" in run("profile", *flags, code=2).stderr


def test_training_flags_decide_what_fits():
    def llama(*flags, gpu="a100-sxm4-80gb", code=0):
        job = ("--model", "llama_7b", "--precision", "bf16", "--gpu", gpu)
        return run_json("predict", *job, *flags, code=code)

    assert "--precision bf16-true" in llama(code=3)["reason"]
    assert "--lora" in llama(gpu="a10g", code=3)["reason"]
    assert "--sharding fsdp" in llama("--gpus", 8, code=3)["reason"]
    sharded = llama("--gpus", 8, "--sharding", "fsdp")
    recomputed = llama("--gpus", 8, "--sharding", "fsdp", "--activation-checkpointing")
    assert recomputed["gpu_memory_gib"] < sharded["gpu_memory_gib"] - 8
    slowdown = stage(sharded, "gpu")["samples_per_s"] / stage(recomputed, "gpu")["samples_per_s"]
    assert 1.2 < slowdown < 4 / 3
    adapted = llama("--lora", 16, "--activation-checkpointing", gpu="a10g")
    assert 12.55 < adapted["gpu_memory_gib"] < 19  # the first is its weights alone, in 16 bits
    adam, fused, sgd = (
        llama("--optimizer", name, code=(0, 3))["gpu_allocated_gib"]
        for name in ("adamw", "adamw-fused", "sgd")
    )
    one_copy = 4 * 6.738e9 / 2**30
    assert fused - sgd == pytest.approx(one_copy, rel=0.001)
    assert 0.5 * one_copy < adam - fused <= one_copy  # the update's temporary copy sets the peak


def test_a_text_job_needs_no_images():
    job = ("--model", "gpt2", "--samples", "1M", "--unit", "tokens")
    tokens = run_json("recommend", *job)["recommendation"]
    sequences = run_json(
        "predict", "--model", "gpt2", "--instance", tokens["instance"], "--nodes", tokens["nodes"]
    )
    assert tokens["samples_per_s"]["mid"] == pytest.approx(1024 * sequences["samples_per_s"]["mid"])
    assert (
        "takes text" in run("recommend", "--model", "gpt2", "--dataset", "cifar10", code=2).stderr
    )
