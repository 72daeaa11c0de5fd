"""Peak memory, against what PyTorch holds in a training step."""

import json
import os
import subprocess

import pytest

from conftest import BINARY, ROOT, python_with, run, run_json

pytestmark = pytest.mark.usefixtures("two_clouds")

# The last of each is how far above PyTorch's figure ours may be. A compiled one's is only a floor.
CASES = [
    ("alexnet", [128, "amp", "sgd"], 0.02),  # the peak is in the middle of the backward pass
    ("alexnet", [4, "fp32", "adamw"], 0.02),  # and here in the update
    ("resnet18", [32, "amp", "adamw"], 0.02),
    ("resnet18", [64, "fp32", "sgd"], 0.02),
    ("resnet18", [128, "amp", "sgd", "--recompute=full"], 0.08),
    ("vit_base_patch16_224", [64, "amp", "adamw"], 0.02),
    ("resnet18", [128, "amp", "sgd", "--compile"], 0.05),
]
SCRIPT = """
import json, sys
from validation.torch_peaks import Case, our_gib, torch_gib
cases = [(name, Case(*case)) for name, case, _ in json.loads(sys.argv[2])]
print(json.dumps([(our_gib(sys.argv[1], *each), torch_gib(*each)) for each in cases]))
"""


def test_peaks_are_those_of_pytorch():
    command = [python_with("torch"), "-B", "-c", SCRIPT, BINARY, json.dumps(CASES)]
    env = os.environ | {"PYTHONPATH": f"{ROOT}/tools:{ROOT}/python/helpers"}
    done = subprocess.run(command, capture_output=True, text=True, env=env)
    assert done.returncode == 0, done.stderr
    results = json.loads(done.stdout.splitlines()[-1])
    for (*case, most), (ours, real) in zip(CASES, results, strict=True):
        assert -0.02 < ours[0] / real[0] - 1 < most, case
        if real[1]:
            assert ours[1] == pytest.approx(real[1], rel=0.15), case


def test_a_loss_in_one_kernel_holds_the_logits_and_their_gradient():
    def peak_gib(*flags):
        machine = ("--gpu", "b200-sxm-180gb", "--loader", "synthetic", "--samples", 1000)
        job = ("--model", "mpt_1b", "--batch-size", 64, "--recompute", "full", *flags)
        return run_json("predict", *job, *machine)["gpu_allocated_gib"]

    logits_gib = 64 * 2048 * 50368 * 2 / 2**30  # PyTorch's loss holds six times this
    assert 1 < (peak_gib() - peak_gib("--fused-loss")) / logits_gib < 3


@pytest.mark.parametrize(
    "flags",
    [
        "--model resnet50 --dataset imagenet-1k --placement gpu-decode",
        "--model vit_base_patch16_224 --recompute full --loader synthetic",
        "--model llama_7b --lora 16 --quantize nf4",
        "--model llama_7b --gpus 8 --sharding fsdp --accumulation 4",
    ],
)
def test_memory_by_kind_adds_up(flags):
    row = run_json("predict", "--gpu", "a100-sxm4-80gb", *flags.split())
    kinds = dict(row["gpu_memory_by_kind"])
    assert kinds.pop("capacity_gib") == 80
    assert sum(kinds.values()) == pytest.approx(row["gpu_memory_gib"], rel=1e-4)
    assert (kinds.pop("preprocessing_gib") > 0) == ("gpu-decode" in flags)
    del kinds["overhead_gib"]
    assert sum(kinds.values()) == pytest.approx(row["gpu_allocated_gib"], rel=1e-4)


def test_the_models_state_is_told_apart_as_plain_arithmetic_has_it():
    job = ("predict", "--model", "gpt2_large", "--gpu", "a100-sxm4-80gb", "--precision", "fp32")
    job += ("--batch-size", 4, "--accumulation", 2)
    kinds = run_json(*job)["gpu_memory_by_kind"]
    weights_gib = 774e6 * 4 / 2**30
    state = [kinds[f"{name}_gib"] for name in ("weights", "gradients", "optimizer")]
    assert state == pytest.approx([weights_gib, weights_gib, 2 * weights_gib], rel=0.01)
    assert "optimizer 5.77 GiB" in " ".join(run(*job, "--details").stdout.split())
