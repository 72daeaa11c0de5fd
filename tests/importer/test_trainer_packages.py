"""The examples that the trainers ship, the defaults in their source, and files that they write."""

import ast
import collections
import functools
import json
import os
import re
import subprocess
from pathlib import Path

import pytest
import yaml

from conftest import ROOT, python_with, require
from trainer_jobs import holds, read_jobs, said

SHIPPED = {
    "Axolotl": ("axolotl/examples/**/*.y*ml",),
    "LLaMA-Factory": ("llamafactory/examples/**/*.yaml",),
    "torchtune": ("torchtune/recipes/configs/**/*.yaml",),
    "DeepSpeed": ("axolotl/deepspeed_configs/*.json", "llamafactory/examples/**/*.json"),
    "Accelerate": ("trl/trl/accelerate_configs/*.yaml",),
}
OUTCOMES = {
    None: "read",
    "generates-text": "refused",
    "trainer-method-refused": "refused",
    "trainer-not-training": "no job",
    "trainer-unknown": "no job",
}


@pytest.fixture(scope="module")
def packages():
    require("trainers")
    command = [ROOT / "tools/unpack-packages", "trainers"]
    return Path(subprocess.check_output(command, text=True).strip())


@functools.cache
def examples(packages, trainer):
    files = [file for pattern in SHIPPED[trainer] for file in sorted(packages.glob(pattern))]
    return dict(zip(files, read_jobs(*files), strict=True))


def as_python_reads(packages, trainer, key):
    """The examples that were read and have that key, each beside what PyYAML makes of it."""
    loader = getattr(yaml, "CSafeLoader", yaml.SafeLoader)
    jobs = examples(packages, trainer).items()
    pairs = [(job, yaml.load(file.read_text(), loader)) for file, job in jobs if "error" not in job]
    return [(job, keys) for job, keys in pairs if key in keys]


@pytest.mark.parametrize("trainer", SHIPPED)
def test_the_shipped_examples_fare_as_the_manual_says(packages, trainer):
    jobs = examples(packages, trainer).values()
    counts = collections.Counter(OUTCOMES.get(job.get("error"), "failed") for job in jobs)
    cells = [counts[outcome] for outcome in ("read", "refused", "no job", "failed")]
    row = " | ".join(map(str, (trainer, len(jobs), *cells)))
    assert f"| {row} |" in (ROOT / "docs/reference/trainers.md").read_text()
    unknown = " ".join(said(job, "trainer-keys-unknown") for job in jobs if "error" not in job)
    # Axolotl does not know these two either.
    slips = {"context_parapllel_size", "test_value"} if trainer == "Axolotl" else set()
    assert set(re.findall(r"ignores: (.*?)\. Check", unknown)) == slips


def test_axolotls_examples_keep_their_figures(packages):
    pairs = as_python_reads(packages, "Axolotl", "base_model")
    assert len(pairs) > 200
    for job, keys in pairs:
        assert (job["model"], job["sequence_length"]) == (keys["base_model"], keys["sequence_len"])
        rank = keys["lora_r"] if keys.get("adapter") else 0
        packs = json.dumps(bool(keys.get("sample_packing")))
        assert holds(job, f"batch_size={keys['micro_batch_size']} lora={rank} packing={packs}")


def test_llama_factorys_examples_find_their_data_and_deepspeed_files(packages):
    pairs = as_python_reads(packages, "LLaMA-Factory", "dataset")
    names = {
        Path(file).name for job, _ in pairs for each in job["datasets"] for file in each["files"]
    }
    assert {"identity.json", "alpaca_en_demo.json", "dpo_en_demo.json", "c4_demo.jsonl"} <= names
    stages = {
        (re.search(r"_z(\d)", keys["deepspeed"])[1], job["recipe"]["sharding"])
        for job, keys in pairs
        if "deepspeed" in keys
    }
    assert stages == {("0", "ddp"), ("3", "fsdp")}


def test_torchtunes_builders_name_the_model_that_each_example_downloads(packages):
    compared = 0
    for file, job in examples(packages, "torchtune").items():
        download = re.search(r"tune download (\S+) --output-dir (\S+)", file.read_text())
        if download and "error" not in job and f"dir: {download[2]}" in file.read_text():
            assert job["model"] == download[1].replace("Meta-Llama-3.1", "Llama-3.1"), file
            compared += 1
    assert compared > 80


def declared_defaults(files, classes):
    """Of dataclasses and pydantic models, without importing them. None where it is no literal."""
    defaults = {}
    for node in (node for file in files for node in ast.parse(file.read_text()).body):
        if isinstance(node, ast.ClassDef) and re.fullmatch(classes, node.name):
            for field in (each for each in node.body if isinstance(each, ast.AnnAssign)):
                named = [
                    k.value for k in getattr(field.value, "keywords", []) if k.arg == "default"
                ]
                value = named[0] if named else field.value
                defaults[field.target.id] = value.value if isinstance(value, ast.Constant) else None
    return defaults


@pytest.mark.parametrize(
    ("source", "classes", "least"),
    [
        (
            "axolotl/src/axolotl/utils/schemas/*.py",
            "(AxolotlInput|Model.*put|Lora|ReLoRA|Hyperparameters|LISA|Wandb|Ray|MultiModal)Config",
            {"base_model": "org/model", "adapter": "lora"},
        ),
        (
            "llamafactory/src/llamafactory/hparams/*_args.py",
            "(?!Evaluation|Ray).*Arguments?",
            {"model_name_or_path": "org/model", "template": "qwen", "do_train": True},
        ),
    ],
)
def test_spelling_out_the_sources_defaults_changes_nothing(
    packages, tmp_path, source, classes, least
):
    defaults = declared_defaults(packages.glob(source), classes)
    assert len(defaults) > 150
    keys = {"least": least, "all": defaults | least, "each": dict.fromkeys(defaults) | least}
    for name, content in keys.items():
        (tmp_path / name).write_text(yaml.safe_dump(content))
    expected, *others = read_jobs(*(tmp_path / name for name in keys))
    assert "error" not in expected
    assert others == [expected, expected]


WRITER = """
import sys, yaml
from accelerate.commands.config.config_args import ClusterConfig
from accelerate.commands.config.default import write_basic_config
from accelerate.utils import ComputeEnvironment, DistributedType
from transformers import TrainingArguments
from trl.trainer import dpo_config, grpo_config, kto_config, model_config, rloo_config, sft_config

def dump(name, kind, **more):
    keys = kind(output_dir="out", use_cpu=True, **more).to_dict() | {"use_cpu": False}
    if kind is not TrainingArguments:
        keys |= vars(model_config.ModelConfig("org/model"))
    yaml.dump(keys, open(name, "w"))

dump("plain", TrainingArguments)
dump("sft", sft_config.SFTConfig)
dump("changed", sft_config.SFTConfig, packing=True, per_device_train_batch_size=3, max_steps=7,
     optim="adafactor", hub_token="hf_Secret")
dump("dpo", dpo_config.DPOConfig)
dump("grpo", grpo_config.GRPOConfig)
dump("rloo", rloo_config.RLOOConfig)
dump("kto", kto_config.KTOConfig)
write_basic_config("bf16", "basic.json")
ClusterConfig(
    ComputeEnvironment.LOCAL_MACHINE, DistributedType.FSDP, "bf16", False, False, num_processes=16,
    num_machines=2, fsdp_config={"fsdp_version": 2, "fsdp_reshard_after_forward": True},
    parallelism_config={f"parallelism_config_{key}_size": 2
                        for key in ("dp_replicate", "dp_shard", "tp", "cp")},
).to_yaml_file("mesh")
"""


def test_files_that_their_own_code_writes(packages, tmp_path):
    path = os.pathsep.join(str(packages / name) for name in ("trl", "accelerate"))
    env = os.environ | {"PYTHONPATH": path, "HF_HUB_OFFLINE": "1"}
    subprocess.run([python_with("torch"), "-c", WRITER], cwd=tmp_path, env=env, check=True)
    (tmp_path / "least").write_text("model_name_or_path: org/model\npacking: false\n")
    (tmp_path / "least-plain").write_text("num_train_epochs: 3\n")
    names = [
        "least",
        "sft",
        "least-plain",
        "plain",
        "dpo",
        "basic.json",
        "changed,mesh",
        "grpo",
        "rloo",
        "kto",
    ]
    least, sft, least_plain, plain, dpo, basic, mesh, *refused = read_jobs(*names, cwd=tmp_path)
    assert (sft, plain) == (least, least_plain)
    assert dpo == least | {"recipe": least["recipe"] | {"objective": "dpo"}}
    assert holds(basic, "precision=bf16 sharding=ddp")
    assert not said(basic, "trainer-keys-unknown")
    assert holds(mesh, "packing=true optimizer=adafactor sharding=hsdp tp=2 cp=2 global_batch=12")
    for job, method in zip(refused, ("GRPO is", "RLOO is", "price KTO"), strict=True):
        assert method in job["text"]
