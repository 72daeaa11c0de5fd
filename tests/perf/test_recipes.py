"""What each field of a recipe does to a step, through the real program."""

import json

import pytest

from conftest import as_flags, run, run_json, stage

pytestmark = pytest.mark.usefixtures("two_clouds")

MISTRAL_7B = {
    "model_type": "mistral",
    **{"hidden_size": 4096, "num_hidden_layers": 32, "intermediate_size": 14336},
    **{"num_attention_heads": 32, "num_key_value_heads": 8, "vocab_size": 32000},
}


def predicted(*flags, code=0):
    return run_json("predict", "--gpu", "a100-sxm4-80gb", *flags, code=code)


def test_a_7b_full_fine_tune_in_16_bits_fits_one_a100(tmp_path):
    """The published run allocated 68 GiB and reserved 76."""
    (tmp_path / "config.json").write_text(json.dumps(MISTRAL_7B))
    job = ("--model", tmp_path / "config.json", "--batch-size", 4, "--input-size", 4096)
    pure = predicted(*job, "--recompute", "full", "--precision", "bf16-true")
    assert pure["fits"]
    assert 68 <= pure["gpu_memory_gib"] <= 80
    mixed = predicted(*job, "--recompute", "full", "--precision", "bf16", code=3)
    assert "--precision bf16-true" in mixed["reason"]


def test_pure_bf16_needs_a_gpu_that_has_it():
    job = ("predict", "--model", "gpt2", "--precision", "bf16-true", "--gpu", "t4")
    assert run_json(*job, code=3)["findings"][0]["code"] == "no-bf16"


@pytest.mark.parametrize("model", ["gpt2 --batch-size 16", "gpt2 --attention plain", "resnet50"])
def test_selective_recomputation_lies_between_none_and_full(model):
    rows = [
        predicted("--model", *model.split(), "--loader", "synthetic", "--recompute", each)
        for each in ("none", "selective", "full")
    ]
    for figures in (
        [row["gpu_memory_gib"] for row in rows],
        [stage(row, "gpu")["samples_per_s"] for row in rows],
    ):
        assert figures[0] > figures[1] > figures[2]


def test_the_older_spelling_is_full_recomputation():
    job = ("--model", "gpt2")
    assert predicted(*job, "--activation-checkpointing") == predicted(*job, "--recompute", "full")
    assert "selective" in run("predict", *job, "--gpu", "t4", "--recompute", "some", code=2).stderr


def test_a_candidates_recipe_repeats_it():
    job = ("--model", "opt_1.3b", "--samples", "1M")
    plan = run_json("recommend", *job, "--cloud", "aws", "--gpu", "a10g,l40s")
    rows = [plan["recommendation"], *(each["candidate"] for each in plan["suggestions"])]
    assert len({json.dumps(row["recipe"]) for row in rows}) > 2
    for row in rows:
        machine = [f"--{key}={row[key]}" for key in ("instance", "region", "nodes")]
        again = run_json("predict", *job, *machine, *as_flags(row["recipe"]))
        assert (again["recipe"], again["cost_usd"]) == (row["recipe"], row["cost_usd"])


@pytest.mark.parametrize(
    ("settings", "flags", "half", "recompute"),
    [
        ("", "", True, "full"),
        ("", "--no-half-weights --recompute selective", False, "selective"),
        ("[predict]\nno-half-weights = true\nrecompute = 'none'", "", False, "none"),
        ("[predict]\nno-half-weights = true", "--half-weights", True, "full"),
    ],
)
def test_the_nearest_setting_of_a_field_wins_however_it_is_spelt(
    tmp_path, settings, flags, half, recompute
):
    config = tmp_path / "job.toml"
    config.write_text(f"half-weights = true\nactivation-checkpointing = true\n{settings}\n")
    recipe = predicted("--model", "gpt2", "--config", config, *flags.split())["recipe"]
    assert (recipe["half_weights"], recipe["recompute"]) == (half, recompute)


@pytest.mark.parametrize("model", ["resnet50", "convnext_tiny", "vit_base_patch16_224"])
def test_compiling_speeds_up_what_memory_bounds_and_not_arithmetic(model):
    def gain(precision):
        job = ("--model", model, "--loader", "synthetic", "--precision", precision)
        eager, compiled = predicted(*job), predicted(*job, "--compile")
        return compiled["samples_per_s"]["mid"] / eager["samples_per_s"]["mid"]

    assert 1 < gain("fp32") < 1.2
    assert gain("amp") > 1.05 * gain("fp32")


def test_compiling_adds_its_own_time_to_the_first_epoch():
    job = ("--model", "resnet50", "--loader", "synthetic", "--samples", 50000, "--epochs", 5)
    eager, compiled = predicted(*job), predicted(*job, "--compile")
    assert eager["hours_by_phase"]["cold_start"] == pytest.approx(0, abs=1e-9)
    assert compiled["hours_by_phase"]["cold_start"] * 3600 == pytest.approx(50, rel=0.01)
    assert compiled["hours"]["mid"] == pytest.approx(sum(compiled["hours_by_phase"].values()))
