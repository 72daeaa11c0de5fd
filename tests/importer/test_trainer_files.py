"""What is read from small files of each trainer."""

import itertools
import json

import pytest

from trainer_jobs import holds, read_jobs, said

AXOLOTL = "base_model: org/model\n"
FACTORY = "model_name_or_path: org/model\ntemplate: qwen\n"
TRL = "model_name_or_path: org/model\n"
TUNE = "epochs: 1\ndtype: bf16\nmodel:\n  _component_: torchtune.models.llama3_1.llama3_1_8b\n"
LIGER = "plugins: [axolotl.integrations.liger.LigerPlugin]\n"
ZERO3 = {
    "bf16": {"enabled": "auto"},
    "train_batch_size": "auto",
    "train_micro_batch_size_per_gpu": "auto",
    "gradient_accumulation_steps": "auto",
    "zero_optimization": {"stage": 3, "offload_optimizer": {"device": "cpu", "pin_memory": True}},
}
SAMPLES = {
    "axolotl": AXOLOTL + "x: &x {lora_r: 32}\n<<: *x\nadapter: qlora\nmax_steps: 10\n"
    "lora_target_modules: [q_proj]\ndatasets:\n  - {path: a/b, split: 'train[:10%]'}\n"
    "fsdp_config: {offload_params: true}\nval_set_size: 0.1\n",
    "factory": FACTORY + "stage: dpo\ndataset: a, b\nmax_samples: 50\nquantization_bit: 4\n",
    "trl": TRL + "use_peft: true\ndataset_name: a/b\neval_strategy: steps\neval_steps: 0.1\n",
    "tune": TUNE + "n: 4\nbatch_size: ${n}\nmax_steps_per_epoch: 5\ndataset: {source: 'a/${n}'}\n",
    "accelerate": "distributed_type: DEEPSPEED\nmixed_precision: fp16\nnum_processes: 8\n"
    "num_machines: 2\ndeepspeed_config: {zero_stage: 1}\n",
    "deepspeed": json.dumps(ZERO3, indent="\t"),
}


@pytest.fixture
def read(tmp_path):
    """Each argument is the text of one job's file, or a tuple of its files' texts."""
    numbers = itertools.count()

    def saved(text):
        path = tmp_path / f"{next(numbers)}.yaml"
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
        return path

    def read(*jobs):
        files = [tuple(map(saved, job)) if isinstance(job, tuple) else saved(job) for job in jobs]
        return read_jobs(*files, cwd=tmp_path)

    return read


def test_absent_keys_take_each_trainers_own_defaults(read):
    axolotl, factory, trl, tune = read(AXOLOTL, FACTORY + "bf16: true\n", TRL, TUNE)
    assert holds(axolotl, "batch_size=1 precision=bf16-true recompute=none lora=0 sharding=ddp")
    assert holds(factory, "batch_size=8 precision=bf16 recompute=full lora=8 sharding=ddp tp=1")
    assert holds(trl, "batch_size=8 precision=bf16 recompute=full fused_loss=true sharding tp")
    assert holds(tune, "precision=bf16-true optimizer=adamw recompute=none sharding=fsdp")
    lengths = [(job["sequence_length"], job["epochs"]) for job in (axolotl, factory, trl, tune)]
    assert lengths == [(512, 1), (2048, 3), (1024, 3), (None, 1)]


RECIPES = {
    AXOLOTL + "adapter: qlora\nlora_r: 32\nlora_target_linear: true": "lora=32 quantize=nf4"
    " precision=bf16 lora_targets=q,k,v,o,gate,up,down software=liger",
    AXOLOTL + "adapter: lora\nload_in_8bit: true\nlora_modules_to_save: [lm_head]": "quantize=int8"
    " lora_targets=q,v train_embeddings=true software=pytorch-2",
    AXOLOTL + r"adapter: lora" "\n" r"lora_target_modules: 'layers.[\d]+.(k|up)_proj'": (
        "lora_targets=k,up"
    ),
    AXOLOTL + "sample_packing: true": "packing=true pad_to_length=true",
    AXOLOTL + "pad_to_sequence_len: true": "packing=false pad_to_length=true",
    AXOLOTL + "micro_batch_size: 2\nbatch_size: 8": "batch_size=2 accumulation=4 global_batch",
    AXOLOTL + "fp16: true\noptimizer: paged_adamw_8bit": "precision=amp optimizer=adam8bit",
    AXOLOTL + "fp8: true\ntorch_compile: auto": "precision=fp8-true compile=true",
    AXOLOTL + "bf16: false\nattn_implementation: eager": "precision=tf32 attention=plain",
    AXOLOTL + "fsdp: [shard_grad_op, auto_wrap]": "sharding=zero2 precision=bf16",
    AXOLOTL + "fsdp_version: 2\nfsdp_config: {offload_params: true}\ndp_shard_size: 4\n"
    "dp_replicate_size: 2\ncontext_parallel_size: 2": "sharding=hsdp precision=bf16-true cp=2"
    " offload=optimizer,parameters",
    AXOLOTL + "deepspeed: {zero_optimization: {stage: 2}}": "sharding=zero2 precision=bf16",
    AXOLOTL
    + LIGER
    + "liger_fused_linear_cross_entropy: true": "fused_loss=true software=pytorch-2",
    AXOLOTL + "liger_rope: true": "software=pytorch-2",
    AXOLOTL + "plugins: [a.CutCrossEntropyPlugin]\nrl: ipo": "fused_loss=true objective=dpo",
    AXOLOTL + "activation_offloading: true": "offload=activations recompute=full",
    FACTORY + "stage: pt\nfinetuning_type: full": "packing=true lora=0 precision=fp32",
    FACTORY + "pure_bf16: true\nlora_target: q_proj,o_proj": "precision=bf16-true lora_targets=q,o",
    FACTORY + "stage: dpo\nenable_liger_kernel: true": "software=liger fused_loss=false",
    FACTORY + "disable_gradient_checkpointing: true\nflash_attn: disabled": "recompute=none"
    " attention=plain",
    FACTORY + "tensor_model_parallel_size: 4\nuse_distributed_optimizer: true": "tp=4"
    " software=megatron sharding=zero1",
    "model: a/b\ntrain_dataset: c/d\npeft_config: {name: lora, r: 4}\ndist_config: {name: fsdp2}": (
        "lora=4 sharding=fsdp optimizer=adamw recompute=full"
    ),
    TRL + "dtype: bfloat16\ngradient_checkpointing: false": "precision=bf16-true recompute=none",
    TRL + "use_peft: true\nload_in_4bit: true\nbeta: 0.1": "lora=16 lora_targets=q,v quantize=nf4"
    " objective=dpo",
    TRL + "bf16: false\npacking: true\noptim: adamw_torch": "precision=fp32 packing=true"
    " objective=sft optimizer=adamw",
    "per_device_train_batch_size: 4": "batch_size=4 precision=fp32 recompute=none lora packing",
    TUNE.replace(".llama3_1_8b", ".qlora_llama3_1_8b") + "  lora_attn_modules: [output_proj]\n"
    "  apply_lora_to_mlp: True": "lora=8 lora_targets=o,gate,up,down quantize=nf4",
    TUNE + "optimizer: {_component_: torch.optim.AdamW, fused: True}\n"
    "loss: {_component_: a.CEWithChunkedOutputLoss}": "optimizer=adamw-fused fused_loss=true",
    SAMPLES["tune"]: "batch_size=4",
    SAMPLES["deepspeed"]: "sharding=fsdp offload=optimizer precision batch_size accumulation lora",
    '{"train_batch_size":64,"fp16":{"enabled":true},"optimizer":{"type":"AdamW"}}': "precision=amp"
    " global_batch=64 batch_size sharding=ddp half_weights=true optimizer=adamw-fused",
    SAMPLES["accelerate"]: "sharding=zero1 precision=amp recompute batch_size",
    "distributed_type: FSDP\nfsdp_config: {fsdp_reshard_after_forward: HYBRID_SHARD}\n"
    "dynamo_config: {dynamo_backend: INDUCTOR}": "sharding=hsdp compile=true",
}


def test_keys_become_the_recipe(read):
    for job, expected in zip(read(*RECIPES), RECIPES.values(), strict=True):
        assert holds(job, expected)
        assert not said(job, "trainer-keys-unknown")


def test_three_files_give_one_job_in_any_order(read):
    trl = TRL + "per_device_train_batch_size: 2\ngradient_accumulation_steps: 4\nmax_steps: 9\n"
    jobs = read(*itertools.permutations((trl, SAMPLES["accelerate"], SAMPLES["deepspeed"])))
    for job in jobs:
        assert holds(job, "sharding=fsdp offload=optimizer precision=amp global_batch=64")
        assert "8 GPUs on 2 nodes" in said(job, "trainer-gpus")


def test_files_that_disagree_are_named(read):
    engine = json.dumps(ZERO3 | {"train_micro_batch_size_per_gpu": 16})
    stated, by_default = read((TRL + "per_device_train_batch_size: 2\n", engine), (TRL, engine))
    assert holds(stated, "batch_size=2")
    assert "--batch-size 16, but 2" in said(stated, "trainer-files-disagree")
    assert holds(by_default, "batch_size=16")
    assert not said(by_default, "trainer-files-disagree")


def test_references_are_found_beside_the_file_and_then_in_the_working_folder(tmp_path):
    for folder, stage in (("job", 1), ("work", 2)):
        (tmp_path / folder).mkdir()
        for name in ("both.json", f"{folder}.json"):
            (tmp_path / folder / name).write_text(
                json.dumps({"zero_optimization": {"stage": stage}})
            )
    files = [tmp_path / f"job/{name}.yaml" for name in ("both", "work", "nowhere")]
    for file in files:
        file.write_text(f"{AXOLOTL}deepspeed: {file.stem}.json")
    given = (files[2], tmp_path / "work/work.json")
    beside, working, missing, replaced = read_jobs(*files, given, cwd=tmp_path / "work")
    assert holds(beside, "sharding=zero1")
    assert holds(working, "sharding=zero2")
    assert "line 2: deepspeed names 'nowhere.json', which is not beside" in missing["text"]
    assert holds(replaced, "sharding=zero2")


def test_other_keys_are_named_unless_they_are_harmless_or_off(read):
    (job,) = read(
        AXOLOTL + "learning_rate: 1e-4\nwandb_project: x\ntiled_mlp: false\nsaves_per_epoch: 1\n"
        "lisa_n_layers: 4\nmicro_batch_sise: 2\nfsdp_config: {min_num_params: 9, foo: 1}\n"
        "optimizer: muon\nliger_rope: true\nrl: orpo"
    )
    assert said(job, "trainer-keys-unmodelled").endswith(
        ": fsdp_config.min_num_params, lisa_n_layers."
    )
    assert ": fsdp_config.foo, micro_batch_sise. " in said(job, "trainer-keys-unknown")
    assert "muon" in said(job, "trainer-optimizer")
    assert "LigerPlugin" in said(job, "trainer-plugin-missing")
    assert said(job, "trainer-priced-as-dpo").startswith("orpo")


def test_yaml_is_read_as_people_type_it(read):
    plain = f"{AXOLOTL}micro_batch_size: 10\nsample_packing: true\n"
    expected, *others = read(
        plain,
        f"---\n{AXOLOTL}micro_batch_size: 1e1 # ten\nsample_packing: True\nadapter:\nrl: null\n...",
        f"{AXOLOTL}micro_batch_size: '10'\nsample_packing: yes\nrl: ~\nadapter: None\n{AXOLOTL}",
        f"{AXOLOTL}trl: &a {{micro_batch_size: 4, sample_packing: on}}\n<<: [*a]\n"
        "micro_batch_size: 10.0",
        plain.replace("\n", "\r\n").encode("utf-8-sig"),
        plain.encode("utf-16"),
    )
    assert holds(expected, "batch_size=10 packing=true")
    assert others == [expected] * len(others)


ALIASES = "a0: &a0 [x, x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(28))
DOUBLINGS = "a0: x\n" + "".join(f"a{n + 1}: ${{a{n}}}${{a{n}}}\n" for n in range(40))
REFUSED = {
    AXOLOTL + "rl: grpo": "grpo is reinforcement learning",
    FACTORY + "stage: ppo": "ppo is reinforcement learning",
    TRL + "num_generations: 8": "GRPO is reinforcement learning",
    TRL + "missing_eos_penalty: 1": "online DPO is reinforcement learning",
    TUNE + "policy_model: {_component_: x}": "PPO is reinforcement learning",
    FACTORY + "stage: kto": "cannot price kto",
    TUNE + "teacher_model: {_component_: x}": "cannot price distillation",
    FACTORY + "export_dir: out": "trains nothing",
    "": "is no file of Axolotl",
    '{"model_type": "llama"}': "config.json goes to --model",
    (AXOLOTL, TRL): "at most one trainer's file",
    AXOLOTL + "datasets:\n\t- path: x": "line 3: YAML cannot be indented with tabs",
    AXOLOTL + "num_epochs: 1\nnum_epochs: 2": "lines 2 and 3 give num_epochs different values",
    AXOLOTL + "adapter: 'lora\nlora_r: 4\n": "this is not YAML",
    AXOLOTL + "---\nnum_epochs: 2": "a second document",
    AXOLOTL + "micro_batch_size: 0": "line 2: micro_batch_size must be a number from 1",
    AXOLOTL + "micro_batch_size: 1.5": "must be a whole number",
    AXOLOTL + "sample_packing: maybe": "must be true or false",
    AXOLOTL + "sequence_len: {a: 1}": "takes plain values",
    AXOLOTL + "datasets: [a/b]": "takes keys with their values",
    TRL + "bf16: true\nfp16: true": "Turn one of them off",
    "base_model: ./absent": "Give --model",
    "base_model: net.py:build": "must be a hub name or a folder",
    TUNE.replace("llama3_1_8b", "mine"): "names a builder",
    TUNE + "batch_size: ${oc.env:HOME}": "the environment is not read",
    TUNE + "a: ${batch_size}\nbatch_size: ${a}": "does not set",
    AXOLOTL + ALIASES: "expand too far",
    TUNE + DOUBLINGS: "expand too far",
    AXOLOTL + "a: &a [*a]": "expand too far",
    AXOLOTL + "a: " + "[" * 500 + "]" * 500: "nested too deeply",
}


def test_what_cannot_be_priced_or_read_is_refused_with_its_cause(read):
    for job, cause in zip(read(*REFUSED), REFUSED.values(), strict=True):
        assert cause in job.get("text", "")


def test_no_secret_is_repeated(read):
    secret = "hf_AbCdEfSecretGhIjKl"
    jobs = read(
        f"{AXOLOTL}hub_token: {secret}\nmy_key: {secret}\n{secret}: 1\n"
        f"datasets: [{{path: 'https://me:{secret}@host/a.jsonl?sig={secret}'}}]",
        f"{AXOLOTL}micro_batch_size: {secret}",
        f"{AXOLOTL}hub_token: {secret}\nhub_token: {secret}2",
        f'base_model: "org/model\nhub_token: {secret}\n',
        f"{AXOLOTL}hub_token: *{secret}",
    )
    assert "my_key" in said(jobs[0], "trainer-keys-unknown")
    assert "https://host/a.jsonl" in jobs[0]["datasets"][0]["why_uncounted"]
    assert "Secret" not in json.dumps(jobs)
