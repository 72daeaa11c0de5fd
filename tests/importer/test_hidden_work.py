"""Work is costed or refused by name, on every route: none is taken to be free."""

import json
import textwrap

import pytest

from conftest import python_with, run, run_json
from onnx_writer import constant, data, model, node, weight
from test_models import config_file, described
from test_onnx_faults import written
from test_traces import write_trace

pytestmark = pytest.mark.usefixtures("two_clouds")

SOURCE = """
import torch
import transformers as hf
from torch import nn

class Calls(nn.Module):
    def __init__(self, function, *shape):
        super().__init__()
        self.function, self.weight = function, nn.Parameter(torch.empty(*shape))

    def forward(self, x):
        return self.function(x, self.weight)

@torch.library.custom_op("lab::mix", mutates_args=())
def mix(x: torch.Tensor, weight: torch.Tensor) -> torch.Tensor:
    return x @ weight

mix.register_fake(lambda x, weight: torch.empty_like(x))

def mixtral(input_size=2048):
    config = hf.MixtralConfig(dtype="bfloat16")
    return hf.MixtralForCausalLM(config), torch.zeros(2, input_size).long()

def products():
    def function(x, weight):
        pairs = torch.nn.functional.bilinear(x, x, weight)
        return torch.cdist(pairs, pairs) + torch.mv(x[:, 0], weight[0, 0])[:, None, None]
    return Calls(function, 8, 16, 16), torch.empty(2, 10, 16)

def custom():
    return Calls(mix, 16, 16), torch.empty(2, 10, 16)

def solved():
    return Calls(lambda x, w: torch.linalg.solve(x + w, x), 16, 16), torch.empty(2, 16, 16)

def routed():
    def function(x, weight):
        return x @ weight if (x > 0).sum().item() else x + 1
    return Calls(function, 16, 16), torch.empty(2, 10, 16)
"""


@pytest.fixture
def traced(tmp_path):
    (tmp_path / "nets.py").write_text(textwrap.dedent(SOURCE))
    python = ("--python", python_with("torch"), "--no-gpu-probe")
    return lambda name, code=0: run(
        "profile", "--model", f"{tmp_path}/nets.py:{name}", *python, code=code
    )


def test_a_traced_mixture_of_experts_pays_for_the_experts_that_run(traced):
    profile = json.loads(traced("mixtral").stdout)
    attention = 2 * 4096 * (4096 + 1024) + 2 * 2048 * 4096
    layer = attention + 4096 * 8 + 2 * 3 * 4096 * 14336
    assert profile["model"]["macs"] == pytest.approx(2048 * (32 * layer + 4096 * 32000), rel=0.01)
    assert profile["precision"] == "bf16"


def test_the_rarer_products_are_counted(traced):
    macs = json.loads(traced("products").stdout)["model"]["macs"]
    assert macs == 10 * 8 * 16 * 16 + 10 * 10 * 8 + 16


@pytest.mark.parametrize(
    ("name", "says"), [("custom", "lab::mix"), ("solved", "solve"), ("routed", "such as weight")]
)
def test_traced_work_that_cannot_be_counted_is_refused_by_name(traced, name, says):
    error = traced(name, code=2).stderr
    assert says in error and "--trace" in error


@pytest.mark.parametrize(("kind", "gates"), [("LSTM", 4), ("GRU", 3), ("RNN", 1)])
@pytest.mark.parametrize("batch", ["batch", 1, 5])
def test_a_recurrent_layer_pays_for_every_step(kind, gates, batch, tmp_path):
    weights = weight("w", 1, gates * 64, 64), weight("r", 1, gates * 64, 64)
    time_first = data("x", 100, batch, 64), node(kind, "xwr", "y", hidden_size=64)
    batch_first = (
        data("x", batch, 100, 64),
        node("Transpose", "x", "t", perm=[1, 0, 2]),
        node(kind, "twr", "y", hidden_size=64),
    )
    for graph in (time_first, batch_first):
        assert described(written(tmp_path, *weights, *graph))["macs"] == gates * 819_200


def test_weights_that_were_replaced_by_constants_still_count(tmp_path):
    shapes = constant("s", 64, 3, 3, 3), constant("t", 64)
    nodes = node("ConstantOfShape", "s", "w"), node("ConstantOfShape", "t", "b")
    path = written(tmp_path, data("x", 1, 3, 32, 32), *shapes, *nodes, node("Conv", "xwb", "y"))
    assert described(path)["parameters"] == 1792


@pytest.mark.parametrize("equation", ["bti,io->bto", "...i,io->...o", "...i, io"])
def test_an_einsum_costs_what_its_product_does(equation, tmp_path):
    layer = data("x", 1, 10, 16), weight("w", 16, 32), node("Einsum", "xw", "e", equation=equation)
    path = written(tmp_path, *layer, weight("v", 32, 4), node("MatMul", "ev", "y"))
    assert described(path)["macs"] == 10 * 16 * 32 + 10 * 32 * 4


@pytest.mark.parametrize(
    ("says", "nodes"),
    [
        ("FusedMatMul", [node("FusedMatMul", "xw", "y")]),
        ("Einsum", [node("Einsum", "xww", "y", equation="bti,io,oj->btj")]),
        ("Loop", [node("Loop", ["", "", "x"], "y", body=node("MatMul", "xw", "z"))]),
        (
            "quantized",
            [constant("q", 1), node("DequantizeLinear", "qq", "d"), node("Add", "xd", "y")],
        ),
    ],
)
def test_a_node_that_cannot_be_costed_is_refused_by_name(says, nodes, tmp_path):
    (path := tmp_path / "m.onnx").write_bytes(
        model(data("x", 1, 10, 16), weight("w", 16, 16), *nodes)
    )
    assert says in run("profile", "--model", path, code=2).stderr


@pytest.mark.parametrize("value", [float("inf"), float("-inf"), float("nan")])
def test_a_config_with_pythons_infinity_is_as_good_as_one_without(value, tmp_path):
    def read(limit):
        config = {"model_type": "gpt2", "time_step_limit": [0.0, limit], "note": "NaN Infinity"}
        return described(config_file(tmp_path, config))

    assert read(value) == read(1e9)


@pytest.mark.parametrize("added", [{"num_experts": 8}, {"vision_config": {"hidden_size": 64}}])
def test_layers_that_a_config_adds_to_its_family_are_not_dropped(added, tmp_path):
    path = config_file(tmp_path, {"model_type": "llama", **added})
    assert next(iter(added)) in run("profile", "--model", path, code=2).stderr


def test_forward_passes_give_no_training_rate(tmp_path):
    path = write_trace(tmp_path / "t.json", trains=False)
    error = run("predict", "--model", "resnet50", "--trace", path, "--gpu", "t4", code=2).stderr
    assert "forward passes only" in error


@pytest.mark.parametrize("word", ["inf", "-inf", "Infinity", "NaN"])
def test_a_trace_with_a_bare_infinity_is_read(word, tmp_path):
    path = write_trace(tmp_path / "t.json")
    clean = run_json("profile", "--trace", path)["trace"]
    added = f'"device": 0, "memory bandwidth (GB/s)": {word}'.encode()
    path.write_bytes(path.read_bytes().replace(b'"device": 0', added))
    assert run_json("profile", "--trace", path)["trace"] == clean
