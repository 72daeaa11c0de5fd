"""Unmodified trainers, each beside the same command run for real on the CPU."""

import json
import shutil
import subprocess

import pytest
from rehearsing import SCRIPTS, codes, counted_for_real, recipe_of, rehearsed, with_torch

from conftest import ROOT, python_with, run, run_json, stage

SFT = (
    "trl sft --model_name_or_path llama --dataset_name rows --use_peft --lora_r 8 --output_dir out"
)
# The command; what only the real run needs; its batch; and what the rehearsal must learn.
TRAINERS = {
    "torchrun": (
        f"torchrun --standalone {SCRIPTS}/plain_ddp.py --data photos --accumulate 2",
        "",
        "batch_size=4 accumulation=2 precision=amp optimizer=sgd epochs=7 samples=24",
    ),
    "lightning": (
        f"python {SCRIPTS}/with_lightning.py photos 1 2",
        "",
        "batch_size=2 accumulation=2 precision=bf16 optimizer=adamw epochs=12 samples=20"
        " validation_samples=4 input_size=160",
    ),
    "transformers": (
        f"python {SCRIPTS}/with_trainer.py llama 128",
        "",
        "batch_size=2 accumulation=4 precision=bf16 optimizer=adamw-fused recompute=full epochs=3"
        " samples=300 input_size=128 lora=0",
    ),
    # On a GPU it leaves the padding out of the head, so the two agree only where there is none.
    "trl": (
        f"{SFT} --per_device_train_batch_size 1",
        "--use_cpu --bf16 false",
        "batch_size=1 precision=bf16 lora=8 lora_targets=q,v fp32_frozen=True fused_loss=True"
        " recompute=full epochs=3",
    ),
    "yolo": (
        "yolo train model=yolo11n.pt data=boxes.yaml epochs=50 imgsz=160 batch=4 plots=false",
        "model=yolo11n.yaml project=out",
        "batch_size=4 accumulation=16 precision=amp epochs=50 samples=20 validation_samples=4"
        " input_size=160",
    ),
    "torchtune": (
        f"tune run lora_finetune_single_device --config {SCRIPTS}/tune.yaml",
        "device=cpu dtype=fp32",
        "batch_size=4 accumulation=8 precision=bf16-true lora=8 lora_targets=q,v recompute=full"
        " fused_loss=True epochs=2",
    ),
}


@pytest.fixture(scope="module")
def inputs(tmp_path_factory, photos):
    folder = tmp_path_factory.mktemp("inputs")
    subprocess.run([python_with("torch"), SCRIPTS / "make_inputs.py", folder, photos], check=True)
    shutil.copytree(photos, folder / "photos")
    return folder


@pytest.mark.parametrize("trainer", TRAINERS)
def test_a_trainer_gives_its_recipe_and_the_counts_of_a_real_step(trainer, inputs):
    command, for_cpu, learnt = map(str.split, TRAINERS[trainer])
    before = set(inputs.rglob("*"))
    profile = rehearsed(*command, cwd=inputs)
    assert set(inputs.rglob("*")) == before
    recipe = recipe_of(profile)
    assert [
        f"{key}={recipe[key]}".removesuffix(".0") for key, _ in (s.split("=") for s in learnt)
    ] == learnt
    assert not codes(profile) & {"rehearsal-cut-short", "rehearsal-made-up", "rehearsal-own-kernel"}

    assert not profile["source"]["one_process"]
    assert ("devices" in profile["source"]["own"]) == (trainer == "lightning")

    seen, truth = profile["rehearsal"], counted_for_real(command + for_cpu, inputs)
    print(trainer, seen, truth)
    for key in ("parameters", "trainable_parameters"):
        assert seen[key] == truth[key]
    batch = recipe["batch_size"]
    assert seen["forward_flops"] * batch == pytest.approx(truth["forward_flops"], rel=0.02)
    # The others recompute, or have grouped convolutions, whose backward pass it overcounts.
    if trainer in ("torchrun", "transformers"):
        assert seen["training_flops"] * batch == pytest.approx(truth["training_flops"], rel=0.02)


def time_and_memory(*job):
    machine = (
        "--gpu",
        "h100-sxm5-80gb",
        "--gpus",
        8,
        "--sharding",
        "fsdp",
        "--loader",
        "synthetic",
    )
    predicted = run_json("predict", *job, *machine)
    return stage(predicted, "gpu")["samples_per_s"], predicted["gpu_memory_gib"]


def saved(profile, folder):
    (folder / "job.json").write_text(json.dumps(profile))
    return "--profile", folder / "job.json"


def test_a_70b_model_with_no_weights_is_the_job_that_its_config_describes(tmp_path):
    model = ROOT / "examples/llama-70b"
    profile = rehearsed("accelerate", "launch", "with_trainer.py", model, 2048, "lora")
    assert profile["rehearsal"]["parameters"] == 70_553_706_496 + 207_093_760
    flags = "--input-size 2048 --precision bf16 --lora 16 --batch-size 2 --accumulation 4"
    flags += " --recompute full --optimizer adamw-fused"
    assert time_and_memory(*saved(profile, tmp_path)) == pytest.approx(
        time_and_memory("--model", model, *flags.split()), rel=0.05
    )


@pytest.mark.parametrize(("tuning", "flags"), [("lora", "--lora 16"), ("full", "")])
def test_the_recorded_operators_agree_with_the_config_of_their_shape(tuning, flags, tmp_path):
    model = ROOT / "examples/llama-7b"
    profile = rehearsed("python", "with_trainer.py", model, 1024, tuning, "disguised")
    assert "config" not in profile["model"]["source"]
    flags += " --precision bf16 --batch-size 2 --accumulation 4 --optimizer adamw-fused"
    flags += " --recompute full"
    longer = ("--input-size", 2048)
    recorded = time_and_memory(*saved(profile, tmp_path), *longer)
    described = time_and_memory("--model", model, *longer, *flags.split())
    print(tuning, recorded, described)
    assert recorded == pytest.approx(described, rel=0.05)


def test_qlora_is_seen_without_its_kernels(inputs):
    script = """
import peft, torch, transformers
four_bits = {"quant_method": "bitsandbytes", "load_in_4bit": True}
model = transformers.AutoModelForCausalLM.from_pretrained(
    "llama", quantization_config=four_bits, attn_implementation="flash_attention_2"
)
model = peft.get_peft_model(peft.prepare_model_for_kbit_training(model), peft.LoraConfig(r=4))
rows = [{"input_ids": row, "labels": row} for row in torch.randint(100, (64, 32))]
options = transformers.TrainingArguments("out", bf16=True)
transformers.Trainer(model, options, train_dataset=rows).train()
"""
    recipe = recipe_of(rehearsed("python", "-c", script, cwd=inputs))
    assert "rehearsal-cut-short" not in codes(recipe)
    learnt = [recipe[key] for key in ("quantize", "lora", "recompute", "attention")]
    assert learnt == ["nf4", 4, "full", "fused"]


def test_recommend_answers_from_the_script_alone_and_flags_win(inputs, tmp_path):
    script = (SCRIPTS / "plain_ddp.py", "--data", "photos", "--arch", "resnet50", "--pretrained")
    command = ("torchrun", "--nproc-per-node", 4, *script, "--compile", "--channels-last")
    done = run(
        *("recommend", "--deadline", "24h", "--samples", "1M", "--batch-size", 128),
        *("--format", "json", "--", *command),
        env=with_torch(),
        cwd=inputs,
    )
    said = " ".join(done.stderr.split())
    assert "--batch-size 4 --precision amp --layout nhwc --optimizer sgd --compile" in said, said
    assert "started on 4 GPUs" in said and "with 2 workers" in said
    assert "did not show any validation" in said
    plan = json.loads(done.stdout)
    best, job = plan["recommendation"], plan["workload"]
    assert (job["samples"], job["epochs"], best["batch_per_gpu"]) == (1_000_000, 7, 128)
    assert stage(best, "cpu")["basis"] == "scaled"


def test_a_rehearsed_convnet_agrees_with_the_shipped_one_at_another_size(inputs, tmp_path):
    command = ("torchrun", SCRIPTS / "plain_ddp.py", "--data", "photos", "--arch", "resnet50")
    flags = ("--batch-size", 64, "--input-size", 320, "--optimizer", "sgd")
    own = saved(rehearsed(*command, cwd=inputs), tmp_path)
    assert time_and_memory(*own, *flags) == pytest.approx(
        time_and_memory("--model", "resnet50", *flags), rel=0.05
    )


def test_the_lengths_of_text_come_from_the_scripts_own_batches(inputs):
    profile = rehearsed(*SFT.split(), flags=(), cwd=inputs)
    rows = (inputs / "rows/train.jsonl").read_text().splitlines()
    lengths = [len(json.loads(row)["text"].split()) + 1 for row in rows]  # with the end token
    assert profile["dataset"]["samples"] == len(lengths)
    assert profile["dataset"]["tokens"] == pytest.approx(sum(lengths), rel=0.02)
    assert profile["input_size"] == max(lengths)
