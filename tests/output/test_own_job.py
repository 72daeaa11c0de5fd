"""An export runs the command or the trainer's files that its plan was made from."""

import json
import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from conftest import ROOT, changed, load, python_with, require, run, run_json

MODEL = ROOT / "examples/llama-7b"
FILES = {
    "axolotl": f"base_model: {MODEL}\nsequence_len: 512\nmicro_batch_size: 1\nlearning_rate: 2e-4\n"
    "gradient_accumulation_steps: 8\nadapter: lora\nlora_r: 8\nhub_token: hf_Secret\n",
    "trl": f"model_name_or_path: {MODEL}\nmax_length: 512\npacking: false\nuse_peft: true\n"
    "per_device_train_batch_size: 1\ngradient_accumulation_steps: 8\ndtype: bfloat16\n",
    "llamafactory": f"model_name_or_path: {MODEL}\nstage: sft\ndo_train: true\ncutoff_len: 512\n"
    "bf16: true\nper_device_train_batch_size: 1\ngradient_accumulation_steps: 8\n",
    "torchtune": "model: {_component_: torchtune.models.llama3_1.lora_llama3_1_8b, lora_rank: 8}\n"
    f"checkpointer: {{checkpoint_dir: {MODEL}}}\ntokenizer: {{max_seq_len: 512}}\ndtype: bf16\n"
    "epochs: 1\nbatch_size: 1\ngradient_accumulation_steps: 8\ndataset: {source: a/b}\n",
}
PROGRAMS = (
    "axolotl",
    "trl",
    "llamafactory-cli",
    "tune",
    "torchrun",
    "accelerate",
    "yolo",
    "python",
)
RECORD = """
import json, os, shutil, sys
for name in os.listdir(folder) if (folder := os.environ.get("ADVISOR_COPIES")) else ():
    shutil.copy(f"{folder}/{name}", f"copy-{name}")
words = [os.path.basename(sys.argv[0]), *sys.argv[1:]]
json.dump([word.replace(f"{folder}/", "copy-") for word in words], open("started", "w"))
"""
FOUR_GPUS = ("--instance", "g6e.12xlarge", "--max-nodes", 1, "--samples", "10k")


def planned(folder, *flags, **files):
    for name, text in files.items():
        (folder / name.replace("_", ".")).write_text(text)
    given = [f"--train-config={name.replace('_', '.')}" for name in files]
    run("recommend", *given, *flags, "-o", "plan.json", cwd=folder)
    return folder / "plan.json"


def started(plan, *flags, env=None):
    """The words that the node's script hands to the trainer, which a recorder stands in for."""
    folder = plan.parent
    (folder / "bin").mkdir(exist_ok=True)
    for name in PROGRAMS:
        (folder / "bin" / name).write_text(f"#!{sys.executable}\n{RECORD}")
        (folder / "bin" / name).chmod(0o755)
    done = run("export", plan, "--to", "skypilot", "--results", "none", "--setup", "true", *flags)
    given = {
        "PATH": f"{folder}/bin:/usr/bin:/bin",
        "TMPDIR": str(folder),
        "SKYPILOT_NODE_RANK": "1",
    }
    given |= {"SKYPILOT_NODE_IPS": "first\nsecond"} | (env or {})
    subprocess.run(
        ["bash", "-c", yaml.safe_load(done.stdout)["run"]], cwd=folder, env=given, check=True
    )
    return shlex.join(load(folder / "started"))


def read_back(folder, row):
    copies = [f"--train-config={path}" for path in folder.glob("copy-*")]
    machine = ("--instance", row["instance"], "--nodes", row["nodes"], "--samples", "10k")
    return run_json("predict", *copies, *machine, cwd=folder, code=(0, 3))


CHANGES = {
    "all": "--batch-size 2 --accumulation 3 --recompute none --compile --epochs 5 --input-size 256",
    "sharded": "--sharding zero2 --recompute full --packing",
    "searched": "--allow recipe",
    "adapters": "--lora 32 --lora-targets q,k,down --quantize nf4 --optimizer adafactor",
    "whole": "--lora 0 --sharding fsdp --recompute full --offload optimizer,parameters",
}


@pytest.mark.parametrize(
    ("trainer", "change"),
    [
        (trainer, change)
        for trainer in FILES
        for change in CHANGES
        if trainer != "torchtune" or change in ("all", "sharded")
    ],
)
def test_the_copy_of_a_trainers_file_is_the_job_that_was_priced(tmp_path, trainer, change):
    plan = planned(tmp_path, *FOUR_GPUS, *CHANGES[change].split(), job_yaml=FILES[trainer])
    assert f"copy-{trainer}.yaml" in started(plan)
    assert (tmp_path / "job.yaml").read_text() == FILES[trainer]
    row = load(plan)["recommendation"]
    again = read_back(tmp_path, row)
    idle = {"lora_targets": not row["recipe"]["lora"], "pad_to_length": row["recipe"]["packing"]}
    moot = dict.fromkeys(key for key in idle if idle[key])
    assert again["recipe"] | moot == row["recipe"] | moot
    assert again["hours"]["mid"] == pytest.approx(row["hours"]["mid"], rel=0.01)
    assert "Secret" not in plan.read_text() + run("export", plan, "--to", "slurm").stdout


TORCHRUN = (
    "--nnodes 2 --nproc-per-node 4 --node-rank 1 --master-addr first --master-port 29500"
    " --rdzv-conf timeout=3600"
)


@pytest.mark.parametrize(
    ("trainer", "command"),
    [
        ("axolotl", f"axolotl train copy-axolotl.yaml --launcher torchrun -- {TORCHRUN}"),
        ("trl", f"torchrun {TORCHRUN} -m trl.scripts.sft --config copy-trl.yaml"),
        ("llamafactory", "llamafactory-cli train copy-llamafactory.yaml"),
        (
            "torchtune",
            f"tune run {TORCHRUN} --rdzv-endpoint first:29500 lora_finetune_distributed"
            " --config copy-torchtune.yaml",
        ),
    ],
)
def test_each_trainer_is_told_of_the_other_nodes(tmp_path, trainer, command):
    plan = planned(tmp_path, *FOUR_GPUS, job_yaml=FILES[trainer])
    assert (
        started(changed(plan, tmp_path, lambda p: p["recommendation"].update(nodes=2))) == command
    )


def test_the_files_of_accelerate_and_deepspeed_follow_the_plan(tmp_path):
    launcher = "distributed_type: DEEPSPEED\nnum_processes: 8\ngpu_ids: 0,1\n"
    launcher += "deepspeed_config: {deepspeed_config_file: ds.json}\n"
    engine = {"zero_optimization": {"stage": 1}, "train_batch_size": 64, "bf16": {"enabled": True}}
    (tmp_path / "ds.json").write_text(json.dumps(engine))
    flags = ("--batch-size", 2, "--sharding", "fsdp")
    plan = planned(tmp_path, *FOUR_GPUS, *flags, job_yaml=FILES["trl"], launch_yaml=launcher)
    assert started(plan) == (
        "accelerate launch --num_machines 1 --num_processes 4 --config_file copy-accelerate.yaml"
        " -m trl.scripts.sft --config copy-trl.yaml"
    )
    copy = load(tmp_path / "copy-deepspeed.json")
    assert (copy["train_batch_size"], copy["train_micro_batch_size_per_gpu"]) == (64, 2)
    assert (copy["gradient_accumulation_steps"], copy["zero_optimization"]) == (8, {"stage": 3})
    copy = yaml.safe_load((tmp_path / "copy-accelerate.yaml").read_text())
    assert copy["num_processes"] == 4 and "gpu_ids" not in copy
    assert copy["deepspeed_config"]["deepspeed_config_file"].endswith("/deepspeed.json")


def test_a_larger_global_batch_takes_fewer_steps(tmp_path):
    plan = planned(
        tmp_path, *FOUR_GPUS, job_yaml=FILES["axolotl"] + "max_steps: 1000\nwarmup_steps: 400\n"
    )
    started(plan)
    assert load(plan)["recommendation"]["global_batch"] == 4 * 8
    copy = (tmp_path / "copy-axolotl.yaml").read_text()
    assert "max_steps: 250\n" in copy and "learning_rate: 2e-4\n" in copy
    assert "warmup_steps: 100\n" in copy


def test_a_setting_that_the_trainer_lacks_is_refused(tmp_path):
    plan = planned(tmp_path, *FOUR_GPUS, "--recompute", "selective", job_yaml=FILES["trl"])
    assert "--recompute selective" in run("export", plan, "--to", "skypilot", code=2).stderr


def test_what_only_the_user_knows_is_asked_for(tmp_path):
    plan, flags = planned(tmp_path, *FOUR_GPUS, job_yaml=FILES["axolotl"]), []
    for flag in ("--image", "--code-from", "--results"):
        assert f"needs {flag}" in run("export", plan, "--to", "kubernetes", *flags, code=2).stderr
        flags += [flag, "none"]
    run("export", plan, "--to", "kubernetes", *flags)
    note = run("export", plan, "--to", "skypilot", "--command", "sh go").stderr
    assert "does not name that file" in note and "ADVISOR_COPIES/axolotl.yaml" in note
    assert str(MODEL) in run("export", plan, "--to", "skypilot", code=2).stderr


@pytest.mark.parametrize(
    ("trainer", "more", "asked"),
    [
        (
            "axolotl",
            "plugins: [axolotl.integrations.cut_cross_entropy.CutCrossEntropyPlugin]",
            "CutCross",
        ),
        ("axolotl", "datasets: [{path: /elsewhere/train.jsonl}]", "needs --data-from"),
        ("torchtune", "quantizer: {groupsize: 256}", "--command"),
    ],
)
def test_what_a_file_needs_and_the_machine_lacks_is_asked_for(tmp_path, trainer, more, asked):
    (tmp_path / "llama").symlink_to(MODEL)
    plan = planned(
        tmp_path, *FOUR_GPUS, job_yaml=FILES[trainer].replace(str(MODEL), "llama") + more
    )
    assert asked in run("export", plan, "--to", "script", code=2).stderr


def test_the_copy_names_the_staged_data_and_paths_from_the_working_folder(tmp_path):
    (tmp_path / "configs").mkdir()
    (tmp_path / "configs/llama").symlink_to(MODEL)
    (tmp_path / "chats.jsonl").write_text('{"text": "a"}\n')
    job = (
        FILES["axolotl"].replace(str(MODEL), "./llama")
        + "datasets: [{path: /away/a.jsonl, type: x}]"
    )
    plan = planned(tmp_path, *FOUR_GPUS, **{"configs/job_yaml": job})
    script = run("export", plan, "--to", "slurm", "--data-from", tmp_path / "chats.jsonl").stdout
    started(plan, "--data-from", "none")  # for its recorders
    node = script.partition("<<'END_OF_NODE'\n")[2].partition("END_OF_NODE")[0]
    subprocess.run(
        ["bash", "-c", node], cwd=tmp_path, env={"PATH": f"{tmp_path}/bin:/usr/bin"}, check=True
    )
    copy = yaml.safe_load((tmp_path / "copy-axolotl.yaml").read_text())
    assert copy["datasets"] == [{"path": str(tmp_path / "chats.jsonl"), "type": "x"}]
    assert copy["base_model"] == "configs/llama"


def test_the_search_chooses_only_what_torchtune_can_be_told(tmp_path):
    for machine in ("g6e.xlarge", "g6e.12xlarge"):
        job = ("--instance", machine, "--max-nodes", 1, "--samples", "10k", "--allow", "recipe")
        assert started(planned(tmp_path, *job, job_yaml=FILES["torchtune"])).startswith("tune run")


def test_a_users_command_loses_a_whole_list_and_gets_its_launchers_file_copied(tmp_path):
    plan = planned(tmp_path, *FOUR_GPUS, "--lora-targets", "q,k", job_yaml=FILES["trl"])
    (tmp_path / "one.yaml").write_text("distributed_type: 'NO'\nnum_processes: 1\n")
    command = "accelerate launch --config_file one.yaml sft.py --config job.yaml"
    words = started(plan, "--command", f"{command} --lora_target_modules a b c --seed 1")
    assert words.endswith("copy-accelerate.yaml sft.py --config copy-trl.yaml --seed 1")
    assert "distributed_type: MULTI_GPU" in (tmp_path / "copy-accelerate.yaml").read_text()
    one_gpu = ("--command", f"CUDA_VISIBLE_DEVICES=0 {command}")
    assert "Leave that flag out" in run("export", plan, "--to", "slurm", *one_gpu, code=2).stderr


def test_every_key_that_is_written_is_in_its_trainers_source():
    require("trainers")
    packages = Path(
        subprocess.check_output([ROOT / "tools/unpack-packages", "trainers"], text=True).strip()
    )
    (site,) = Path(python_with("torch")).parents[1].glob("lib/*/site-packages")

    def text_of(*folders):
        return "".join(path.read_text() for folder in folders for path in folder.rglob("*.py"))

    arguments = (site / "transformers/training_args.py").read_text()
    known = {
        "axolotl": text_of(packages / "axolotl/src/axolotl/utils/schemas"),
        "trl": arguments + text_of(site / "trl/trainer"),
        "factory": arguments + text_of(packages / "llamafactory/src/llamafactory/hparams"),
        "factory_v1": text_of(packages / "llamafactory/src/llamafactory/v1/config"),
        "tune": text_of(packages / "torchtune"),
        "trainer": arguments,
        "yolo": (site / "ultralytics/cfg/default.yaml").read_text(),
    }
    rows = re.findall(
        r'\{in_(\w+),\s+"[^"]+",\s+(.*?)\},\n',
        (ROOT / "src/output/export/dialects.cpp").read_text(),
        re.S,
    )
    keys = {(name, key) for name, entries in rows for key in re.findall(r"(\w+)=(?!null)", entries)}
    assert len(keys) > 50
    assert {(name, key) for name, key in keys if name in known and key not in known[name]} == set()


def with_source(plans, folder, **source):
    """As a rehearsal saves it. test_two_nodes.py takes one from a real rehearsal."""
    return changed(plans["ram"], folder, lambda plan: plan["workload"].update(source=source))


@pytest.mark.parametrize(
    ("command", "options", "own", "expected"),
    [
        (
            "CUDA_VISIBLE_DEVICES=0 torchrun --nproc_per_node=2 t.py -b 32 --data=d/x >log",
            {"--batch-size": "32", "--workers": "2"},
            {"batch_size": "32", "workers": "2"},
            "torchrun --nproc-per-node 4 t.py -b 32 --data=d/x"
            " --batch-size {batch} --workers {workers}",
        ),
        (  # its flag counts the samples of both ranks
            "torchrun --standalone --nproc-per-node 2 t.py --batch_size 64 --lr -1",
            {"--batch_size": "64"},
            {"batch_size": "32", "ranks": "2"},
            "torchrun --nproc-per-node 4 t.py --batch_size {all} --lr -1",
        ),
        (
            "/home/me/.venv/bin/python t.py --out /mine/run --save=~/last.pt --init /models/a.pt",
            {"--devices": "1"},
            {"devices": "1", "nodes": "1"},
            "torchrun --nproc-per-node 4 t.py --out output/run --save=output/last.pt"
            " --init /models/a.pt --devices 4",
        ),
        (
            "yolo detect train data=a.yaml batch=4 device=0",
            {},
            {"batch_size": "4", "workers": "8"},
            "yolo detect train data=a.yaml batch={all} device=0,1,2,3 nbs={all} workers={workers}",
        ),
    ],
)
def test_the_plans_own_command_gets_its_settings(plans, tmp_path, command, options, own, expected):
    plan = with_source(plans, tmp_path, command=command, options=options, own=own)
    row = load(plan)["recommendation"]
    sizes = {
        "batch": row["batch_per_gpu"],
        "all": row["global_batch"],
        "workers": row["loader_workers"] // 4,
    }
    assert started(plan, "--data-from", "none") == expected.format(**sizes)


def test_the_plans_own_command_is_refused_where_it_would_not_be_the_plan(plans, tmp_path):
    def error(*flags, **source):
        plan = with_source(plans, tmp_path, command="python t.py", **source)
        return run("export", plan, "--to", "skypilot", *flags, code=2).stderr

    assert "needs --data-from" in error()
    assert "loader workers" in error("--data-from", "none", own={"workers": "1"})
    unsure = {"own": {"batch_size": "8"}, "options": {"--batch-size": "24"}}
    assert "--batch-size" in error("--data-from", "none", **unsure)
    assert "4 devices a node" in error("--data-from", "none", own={"devices": "1"})
    assert "--max-gpus 1" in error("--data-from", "none", one_process=True)
    assert "--max-gpus 1" in error("--command", "python t.py", one_process=True)


def test_a_rehearsal_shows_a_script_that_trains_alone_and_keeps_no_secret(tmp_path):
    (tmp_path / "t.py").write_text(
        "import torch\nmodel = torch.nn.Conv2d(3, 8, 3).cuda()\n"
        "optimizer = torch.optim.SGD(model.parameters())\n"
        "for _ in range(1000):\n"
        "    model(torch.rand(4, 3, 32, 32).cuda()).sum().backward()\n    optimizer.step()\n"
    )
    token = "hf_" + "Secret" * 6
    command = (
        f"WANDB_API_KEY=Secret1 {python_with('torch')} t.py --hub_token Secret2"
        " --api-key='Secret 3' --eos_token '</s>'"
        f" --from {token} --db https://me:Secret4@host/ --then 'X_TOKEN=Secret5 a'"
        f' --repo https://{token}@host/a --kwargs \'{{"token": "Secret6"}}\' --pass Secret7'
        " --header 'Authorization: Bearer Secret8' --hf-token ${HF_TOKEN:-Secret9} --seed $RUN_SEED"
        " --csv-img-key filepath --class_token sks"
        f" Secret{'0a' * 20} --revision {'0a' * 20}"
    )
    run("profile", "--rehearse", "--train-cmd", command, "-o", "job.json", cwd=tmp_path)
    job = ("--profile", "job.json", "--instance", "g5.xlarge", "--max-nodes", 1)
    run("recommend", *job, "-o", "plan.json", cwd=tmp_path)
    plan = load(tmp_path / "plan.json")
    assert plan["workload"]["source"]["one_process"] and "Secret" not in json.dumps(plan)
    assert "one process" not in json.dumps(plan["findings"])
    assert (
        "one process"
        in run(
            "recommend", "--profile", "job.json", "--instance", "g5.12xlarge", cwd=tmp_path
        ).stdout
    )
    task = yaml.safe_load(run("export", "plan.json", "--to", "skypilot", cwd=tmp_path).stdout)
    names = "API_KEY HF_TOKEN HUB_TOKEN PASS RUN_SEED WANDB_API_KEY X_TOKEN"
    names += " SECRET_1 SECRET_2 SECRET_3 SECRET_4 SECRET_5 SECRET_6"
    assert "--csv-img-key filepath --class_token sks" in task["run"]
    assert task["secrets"] == dict.fromkeys(names.split()) and "--eos_token '</s>'" in task["run"]
    stopped = subprocess.run(["bash", "-c", task["run"]], env={}, capture_output=True, text=True)
    assert stopped.returncode != 0 and "API_KEY: the job needs this variable" in stopped.stderr


@pytest.mark.parametrize("installs_pytorch", [True, False])
def test_a_pytorch_that_cannot_use_the_gpu_stops_the_node(tmp_path, installs_pytorch):
    shutil.copytree(MODEL, tmp_path / "model")
    job = FILES["trl"].replace(str(MODEL), "model")
    plan = planned(tmp_path, "--cloud", "runpod", "--samples", "10k", job_yaml=job)
    task = run("export", plan, "--to", "skypilot", "--results", "none", "--data-from", "none")
    installers = tmp_path / "advisor-uv/bin"
    installers.mkdir(parents=True)
    for name in ("python3", "uv"):
        (installers / name).symlink_to("/bin/true")
    if installs_pytorch:
        (tmp_path / "advisor-env").symlink_to(Path(python_with("torch")).parents[1])
    given = {"HOME": tmp_path, "PATH": f"{installers}:/usr/bin:/bin", "CUDA_VISIBLE_DEVICES": ""}
    command = ["bash", "-c", yaml.safe_load(task.stdout)["setup"]]
    done = subprocess.run(command, cwd=tmp_path, env=given, capture_output=True, text=True)
    assert done.returncode == installs_pytorch
    assert ("cannot use this GPU" in done.stderr) == installs_pytorch
    assert "ModuleNotFoundError" not in done.stderr


@pytest.fixture(scope="module")
def small_llama(tmp_path_factory, photos):
    folder = tmp_path_factory.mktemp("llama")
    making = ROOT / "tests/rehearsal/scripts/make_inputs.py"
    subprocess.run([python_with("torch"), making, folder, photos], check=True)
    return folder


def test_trl_trains_from_the_copy_and_resumes_on_a_new_spot_machine(small_llama, tmp_path):
    job = (
        f"model_name_or_path: {small_llama}/llama\ndataset_name: {small_llama}/rows\n"
        "max_length: 32\n"
        "packing: false\nuse_peft: true\nuse_cpu: true\nbf16: false\nmax_steps: 4\nsave_steps: 2\n"
        f"per_device_train_batch_size: 4\noutput_dir: {tmp_path}/elsewhere\nlogging_steps: 1\n"
    )
    machine = ("--instance", "g5.xlarge", "--max-nodes", 1, "--market", "spot")
    plan = planned(tmp_path, *machine, "--batch-size", 2, "--global-batch", 4, job_yaml=job)
    script = yaml.safe_load(
        run(
            "export",
            plan,
            "--to",
            "skypilot",
            "--name",
            "a",
            "--setup",
            "true",
            "--data-from",
            "none",
        ).stdout
    )["run"]
    kept = tmp_path / "bucket/a/sky-1"
    given = {"SKYPILOT_TASK_ID": "sky-1", "SKYPILOT_NODE_RANK": "0", "HF_HUB_OFFLINE": "1"}
    given |= {
        "PATH": f"{Path(python_with('torch')).parent}:{os.environ['PATH']}",
        "HF_HOME": str(tmp_path),
    }

    def train(folder):
        folder.mkdir()
        (folder / "job.yaml").write_text(job)
        command = ["bash", "-c", script.replace("/results/", f"{tmp_path}/bucket/", 1)]
        done = subprocess.run(
            command, cwd=folder, env=os.environ | given, capture_output=True, text=True
        )
        assert done.returncode == 0, done.stderr
        return done.stdout.count("'loss'")

    assert train(tmp_path / "first") == 4
    assert load(kept / "node-0/output/checkpoint-4/trainer_state.json")["train_batch_size"] == 2
    # As the machine's list was when it was lost, after the first checkpoint.
    files = (kept / "node-0/output/checkpoint-2").iterdir()
    (kept / "node-0.files").write_text(
        "".join(f"node-0\toutput/checkpoint-2/{f.name}\n" for f in files)
    )
    assert train(tmp_path / "second") == 2
