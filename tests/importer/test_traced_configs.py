"""Architectures that no family describes, traced through the user's transformers."""

import json

import pytest

from conftest import ROOT, python_with, run
from family_configs import SMALL, sized
from test_families import total
from test_models import config_file, described, in_torch

pytestmark = pytest.mark.usefixtures("two_clouds")

TOKENS = 64
WIDE = (4000, 512, 1024, 2, 8, 8)
IDS = {"pad_token_id": 0}
BUILT_IN = {
    "dense": sized("qwen3", *WIDE),
    "fused": sized("phi3", *WIDE, **IDS),
    "windows": sized("gemma3_text", *WIDE, sliding_window=16, sliding_window_pattern=2),
    "experts": sized("mixtral", *WIDE),
}
OTHERS = {
    "stablelm": sized("stablelm", *SMALL),
    "phimoe": sized("phimoe", *SMALL),
    "bloom": {"model_type": "bloom"},
}
WITH_TOWER = {
    "model_type": "internvl",
    "text_config": sized("qwen2", *SMALL),
    "vision_config": {"num_hidden_layers": 2},
    "dtype": "bfloat16",
    "attn_implementation": "some-org/a-kernel",  # would be fetched and run
}
REFUSED = {
    "does not know it": {"model_type": "no-such-net"},
    "never run": {"model_type": "own-net", "auto_map": {"AutoConfig": "own.Config"}},
    "mixture of experts": sized("llama4_text", *SMALL),
    "at most 1024": sized("stablelm", num_hidden_layers=10**9),
    "hidden_size": sized("stablelm", hidden_size="wide"),
}


@pytest.fixture(scope="module")
def traced():
    return in_torch(
        """
        import json, sys
        sys.path.append(sys.argv[1])
        from advisor_helper.hf_tracing import describe_config
        from advisor_helper.user_code import UsageError
        from transformers_counts import counts_or_error

        configs, counted, tokens = json.loads(sys.argv[2])
        results = {}
        for name, config in configs.items():
            try:
                results[name] = describe_config(config, tokens)
            except UsageError as error:
                results[name] = str(error)
        for name in counted:
            results[name]["theirs"] = counts_or_error(configs[name], tokens)
        print(json.dumps(results))
        """,
        ROOT / "tests/importer",
        json.dumps([BUILT_IN | OTHERS | REFUSED, list(OTHERS), TOKENS]),
    )


@pytest.mark.parametrize("name", OTHERS)
def test_a_traced_config_has_pytorchs_own_counts(name, traced):
    model = traced[name]
    assert model["parameters"] == model["theirs"]["parameters"]
    assert total(model, "macs") == pytest.approx(model["theirs"]["macs"], rel=0.02)
    assert any(op.get("projections") == ["down"] for op in model["operators"])
    assert any(op.get("causal") for op in model["operators"])


@pytest.mark.parametrize("name", BUILT_IN)
def test_a_family_and_its_trace_move_keep_and_mark_the_same(name, traced, tmp_path):
    ours = described(config_file(tmp_path, BUILT_IN[name]), "--input-size", TOKENS)

    def marks(model):
        keys = ("projections", "experts", "window", "causal", "weight_shape")
        large = [op for op in model["operators"] if op["macs"]]
        return sorted(
            str([op.get(k) or 0 for k in keys]) for op in large for _ in range(op["count"])
        )

    assert marks(ours) == marks(traced[name])
    for key in ("bytes_mixed", "saved_bytes_mixed"):
        assert total(ours, key) == pytest.approx(total(traced[name], key), rel=0.1)


@pytest.mark.parametrize("says", REFUSED)
def test_what_cannot_be_traced_is_refused_with_its_cause(says, traced):
    assert says in traced[says]


def test_the_program_traces_a_config_and_says_what_it_left_out(tmp_path):
    model = described(config_file(tmp_path, WITH_TOWER), "--python", python_with("torch"))
    assert "traced on transformers" in model["source"] and model["from_config"]
    assert (model["heads"], model["key_value_heads"], model["saved_in"]) == (6, 2, "bf16")
    assert total(model, "parameters") == model["parameters"]
    assert total(model, "parameters", in_tower=True) > 0.9 * model["parameters"]
    assert [finding["code"] for finding in model["findings"]] == ["tower-not-traced"]


def test_without_transformers_the_remedy_is_named(tmp_path):
    path = config_file(tmp_path, OTHERS["stablelm"])
    error = run("profile", "--model", path, "--python", "/usr/bin/python3", code=2).stderr
    assert all(word in error for word in ("config.json", "stablelm", "transformers", "--python"))
