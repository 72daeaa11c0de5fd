"""ONNX graphs that parse, and that no runtime would run."""

import math
import os
import re

import pytest

from conftest import run, run_json
from onnx_writer import FLOAT, INT64, constant, data, field, model, node, result, weight

pytestmark = pytest.mark.usefixtures("two_clouds")

IMAGE = data("x", 1, 3, 8, 8)
KERNEL = weight("w", 2, 3, 1, 1)

# libonnx 1.12's shape inference crashes on each, or makes up a shape.
MISFITS = {
    "Conv": (weight("v", 2, 3, 1, 1, 1, 1), node("Conv", "xv", "y")),
    "ConvTranspose": (weight("v", 3), node("ConvTranspose", "xv", "y")),
    "ConvInteger": (weight("v", 2, 3), node("ConvInteger", "xv", "y")),
    "LayerNormalization": (node("LayerNormalization", "xw", "yab", axis=-(2**30)),),
    "GatherND": (constant("i", 0), node("GatherND", "xi", "y", batch_dims=-(2**30))),
    "STFT": (weight("v"), constant("i", 1), node("STFT", "vi", "y")),
}


def written(folder, *parts):
    (path := folder / "m.onnx").write_bytes(model(*parts))
    return path


def test_a_sound_graph_is_read(tmp_path):
    path = written(tmp_path, IMAGE, KERNEL, node("Conv", "xw", "y", strides=[2, 2]))
    described = run_json("profile", "--model", path, "--no-gpu-probe")["model"]
    assert (described["parameters"], described["macs"]) == (6, 6 * 4 * 4)


@pytest.mark.parametrize("kind", MISFITS)
def test_a_node_that_does_not_fit_its_inputs_is_named(kind, tmp_path):
    path = written(tmp_path, IMAGE, KERNEL, *MISFITS[kind])
    done = run("profile", "--model", path, code=(0, 2))
    if done.returncode == 0 and not kind.startswith("Conv"):
        pytest.skip(f"this libonnx survives the {kind} node")
    assert done.returncode == 2 and len(done.stderr.splitlines()) == 1
    assert f"m.onnx: the {kind} node that makes 'y'" in done.stderr
    assert "do not fit it. Export it again" in done.stderr


@pytest.mark.skipif(
    "ADVISOR_SANITIZED" in os.environ, reason="ASan reserves its heap before the limit is set"
)
def test_a_node_cannot_fill_the_memory_with_axes(tmp_path):
    sides = data("s", 10**12, element=INT64)
    path = written(tmp_path, IMAGE, KERNEL, sides, node("ConstantOfShape", "s", "y"))
    assert "the ConstantOfShape node" in run("profile", "--model", path, code=2).stderr


def test_a_tensor_has_a_limited_number_of_axes(tmp_path):
    path = written(tmp_path, IMAGE, weight("w", *[1] * 65), node("Add", "xw", "y"))
    assert "'w' has an impossible shape" in run("profile", "--model", path, code=2).stderr


def test_a_misfit_that_follows_a_guessed_shape_is_not_blamed_on_the_file(tmp_path):
    nodes = node("Unfold", "x", "u"), node("Conv", "uw", "y")
    path = written(tmp_path, data("x", 1, 3, 64), KERNEL, *nodes)
    assert "shapes of Conv, Unfold are not known" in run("profile", "--model", path, code=2).stderr


def test_a_guess_at_any_output_is_blamed_for_what_depends_on_it(tmp_path):
    layer = data("x", 1, 3, 64), weight("v", 64, 64), node("MatMul", "xv", "m")
    nodes = node("Own", "x", "tu"), node("Relu", "u", "r"), node("Conv", "rw", "y")
    path = written(tmp_path, *layer, KERNEL, result("t", 1, 3, 64), *nodes)
    assert "shapes of Conv are not known" in run("profile", "--model", path, code=2).stderr


def test_a_guess_excuses_nothing_else(tmp_path):
    path = written(tmp_path, IMAGE, KERNEL, node("Own", "x", "u"), *MISFITS["Conv"])
    assert "do not fit it. Export" in run("profile", "--model", path, code=2).stderr


def test_a_crash_that_follows_a_guess_names_the_guess(tmp_path):
    nodes = node("Own", "x", "u"), node("LayerNormalization", "uw", "yab", axis=-(2**30))
    path = written(tmp_path, IMAGE, KERNEL, *nodes)
    done = run("profile", "--model", path, code=(0, 2))  # a later libonnx survives it
    assert re.search("shapes? of Own (is|are) not known", done.stderr)


def test_an_input_without_a_shape_is_refused(tmp_path):
    shapeless = field(11, field(1, "x") + field(2, field(1, field(1, FLOAT))))
    path = written(tmp_path, shapeless, KERNEL, node("Conv", "xw", "y"))
    assert "the input 'x' has no shape" in run("profile", "--model", path, code=2).stderr


def test_an_omitted_last_input_is_as_good_as_none(tmp_path):
    def operators(last):
        nodes = node("Conv", ["x", "w", *last], "c"), node("Mul", ["c", *last], "y")
        path = written(tmp_path, IMAGE, KERNEL, *nodes)
        return run_json("profile", "--model", path, "--no-gpu-probe")["model"]["operators"]

    assert operators([""]) == operators([])


@pytest.mark.parametrize("index", [math.nan, math.inf, 1e30])
@pytest.mark.parametrize(
    ("kind", "inputs"), [("Gather", "si"), ("Slice", "sii"), ("ReduceMean", "si")]
)
def test_an_index_that_is_no_integer_breaks_nothing(kind, inputs, index, tmp_path):
    constants = constant("s", 4), constant("i", index, element=FLOAT)
    nodes = node("Conv", "xw", "y"), node(kind, inputs, "t")
    path = written(tmp_path, IMAGE, KERNEL, *constants, *nodes)
    assert run_json("profile", "--model", path, "--no-gpu-probe")["model"]["parameters"] == 6


def test_a_model_whose_profile_would_not_open_is_refused(tmp_path):
    path = written(tmp_path, IMAGE, KERNEL, node("Conv", "xw", "y", group=2**31))
    error = run("profile", "--model", path, code=2).stderr
    assert "check its sizes" in error and "m.onnx: operators[1].groups" in error


def test_a_node_without_a_type_is_refused(tmp_path):
    path = written(tmp_path, IMAGE, KERNEL, node("", "x", "t"), node("Conv", "tw", "y"))
    assert "makes 't' has no type" in run("profile", "--model", path, code=2).stderr


def test_scores_that_are_fused_into_attention_may_have_another_reader(tmp_path):
    nodes = [
        node("MatMul", "xx", "s"),
        node("Softmax", "s", "p"),
        node("MaxPool", "p", "m", kernel_shape=[1]),
    ]
    nodes += [node("MatMul", "px", "a"), node("MatMul", "aw", "y")]
    path = written(tmp_path, data("x", 1, 8, 8), weight("w", 8, 8), *nodes)
    operators = run_json("profile", "--model", path, "--no-gpu-probe")["model"]["operators"]
    assert sum(op["macs"] for op in operators if op["kind"] == "attention") == 2 * 8**3
