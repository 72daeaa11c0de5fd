"""Peak memory, against what PyTorch holds in a training step."""

import json
import os
import subprocess

import pytest

from conftest import BINARY, ROOT, python_with, run_json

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
