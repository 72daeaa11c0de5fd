"""Every family of config.json, against transformers itself, and its operators' marks."""

import json
import re
import subprocess
from pathlib import Path

import pytest

from conftest import ROOT, python_with, run, run_json
from family_configs import CONFIGS, PUBLISHED, SMALL, sized
from test_models import config_file, described

pytestmark = pytest.mark.usefixtures("two_clouds")

TOKENS = 256


def total(model, key, **marks):
    ops = [op for op in model["operators"] if all(op.get(k) == v for k, v in marks.items())]
    return sum(op["count"] * op[key] for op in ops)


@pytest.fixture
def describe(tmp_path):
    return lambda config, *flags: described(config_file(tmp_path, config), *flags)


@pytest.fixture(scope="module")
def theirs(tmp_path_factory):
    path = config_file(tmp_path_factory.mktemp("families"), CONFIGS)
    script = Path(__file__).with_name("transformers_counts.py")
    command = [python_with("torch"), "-B", script, path, str(TOKENS)]
    return json.loads(subprocess.check_output(command, text=True).splitlines()[-1])


@pytest.mark.parametrize("name", CONFIGS)
def test_a_family_has_the_parameters_and_flops_that_transformers_gives_it(name, theirs, describe):
    assert "error" not in theirs[name]
    size = () if CONFIGS[name]["model_type"] == "vit" else ("--input-size", TOKENS)
    model = describe(CONFIGS[name], *size)
    assert "traced" not in model["source"]
    windows = [
        op["window"] for op in model["operators"] if "window" in op for _ in range(op["count"])
    ]
    assert theirs[name] == {
        "parameters": model["parameters"],
        "macs": pytest.approx(model["macs"], rel=0.001),
        "windows": windows,
        "needs_plain_attention": model["needs_plain_attention"],
    }


def test_no_family_goes_untested_or_undocumented():
    tables = "".join(path.read_text() for path in (ROOT / "src/importer/config").glob("*.cpp"))
    types = set(re.findall(r'(?:\{\.type = |like_bert\(|deepseek_v3\()"([\w-]+)"', tables))
    parts = {name for name in types if re.search("_vision|vl_(moe_)?text|pixtral", name)}
    assert types - parts == {config["model_type"] for config in PUBLISHED.values()}
    page = (ROOT / "docs/reference/models.md").read_text()
    assert [name for name in types - parts if f"`{name}`" not in page] == []


def test_the_published_runs_configs_are_read(reference):
    folder = reference / "measurements/llm/configs"
    billions = {"deepseek-v3": 671, "kimi-k2": 1026, "gpt3-175b": 175, "gpt-oss-120b": 117}
    for name, size in billions.items():
        assert round(described(folder / f"{name}.json")["parameters"] / 1e9) == size


def test_experts_are_all_held_and_few_are_run(describe):
    model = describe(PUBLISHED["Moonlight-16B"], "--input-size", 100)
    routed = [op for op in model["operators"] if "experts" in op]
    assert [
        (op["count"], op["experts"], op["weight_shape"], op["projections"]) for op in routed
    ] == [
        (26, 64, [2 * 1408, 2048], ["gate", "up"]),
        (26, 64, [2048, 1408], ["down"]),
    ]
    assert (routed[1]["parameters"], routed[1]["macs"]) == (64 * 2048 * 1408, 600 * 2048 * 1408)
    unnamed = [
        op for op in model["operators"] if op["kind"] == "matmul" and "projections" not in op
    ]
    assert [op["weight_shape"][0] for op in unnamed] == [64, 163840]  # the router and the head


def test_a_fused_projection_is_kept_once_however_it_is_cut(describe):
    fused, apart = (
        describe(sized(family, *SMALL), "--input-size", 64) for family in ("phi3", "llama")
    )
    assert total(fused, "parameters", projections=["q", "k", "v"]) == 4 * 96 * 160
    assert total(fused, "bytes_mixed", name="silu") == total(apart, "bytes_mixed", name="silu")
    assert total(fused, "saved_bytes_mixed", projections=["q", "k", "v"]) == 4 * 64 * 160 * 2
    assert total(fused, "saved_bytes_mixed", projections=["gate", "up"]) == 4 * 64 * 400 * 2
    for model in (fused, apart):
        assert all(op["fusable"] for op in model["operators"] if op["name"] == "silu")
        assert all(op["widens"] for op in model["operators"] if op["name"] == "pow")


def test_gemma_2_caps_its_logits_unless_its_config_says_null(describe):
    def tanhs(**more):
        return total(describe({"model_type": "gemma2", **more}), "count", name="tanh")

    assert (tanhs(), tanhs(final_logit_softcapping=None)) == (1, 0)


@pytest.mark.parametrize("name", ["flan-t5-small", "whisper-large-v3-turbo", "Qwen2.5-VL-7B"])
def test_a_saved_description_rescales_to_what_the_config_gives(name, tmp_path):
    config, saved = config_file(tmp_path, PUBLISHED[name]), tmp_path / "p.json"
    run("profile", "--model", config, "--no-gpu-probe", "--input-size", 300, "-o", saved)
    job = ("--input-size", 448, "--gpu", "b200", "--batch-size", 2)
    one, other = (
        run_json("predict", *m, *job) for m in (("--profile", saved), ("--model", config))
    )
    assert one["samples_per_s"]["mid"] == pytest.approx(other["samples_per_s"]["mid"], rel=0.03)
    assert one["gpu_memory_gib"] == pytest.approx(other["gpu_memory_gib"], rel=0.01)


def test_a_towers_work_follows_the_images_and_its_weights_do_not(describe):
    config = PUBLISHED["gemma-3-4b"]
    usual, none, three = (describe(config, *f) for f in ((), ("--images", 0), ("--images", 3)))
    assert total(three, "macs", in_tower=True) == 3 * total(usual, "macs", in_tower=True) > 0
    assert none["macs"] == describe(config["text_config"])["macs"]
    assert len({total(m, "parameters", in_tower=True) for m in (usual, none, three)}) == 1
    assert [f["code"] for f in usual["findings"]] == ["one-image-assumed"]
    assert none["findings"] == three["findings"] == []


def test_images_need_a_tower_and_room_in_the_sequence(tmp_path):
    path = config_file(tmp_path, {"model_type": "llava"})
    crowded = run("profile", "--model", path, "--images", 2, "--input-size", 1024, code=2)
    assert "1152 tokens" in crowded.stderr
    assert described(path, "--images", 8)["input_size"] == 8192
    assert "no image encoder" in run("profile", "--model", "gpt2", "--images", 1, code=2).stderr


def test_a_nested_config_says_how_its_weights_are_stored(describe):
    stored = {"text_config": {"torch_dtype": "bfloat16"}, "quantization_config": {"bits": 4}}
    model = describe({"model_type": "llava", **stored}, "--images", 0)
    assert model["saved_in"] == "bf16" and "--quantize" in model["warnings"][0]
