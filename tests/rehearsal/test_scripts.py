"""What scripts do, and what a rehearsal says where it cannot go on."""

import json

import pytest
from rehearsing import SCRIPTS, codes, line_with, recipe_of, refusal, rehearsed, with_torch

from conftest import run, run_json, stage

FIRST, SECOND, LAST = 30 * 30 * 16 * 27, 28 * 28 * 16 * 144, 12544 * 2  # the convnet's MACs
CONVNET = FIRST + SECOND + LAST


def case(name, **options):
    return rehearsed("python", "cases.py", name, **options)


def flops(profile):
    return profile["rehearsal"]["forward_flops"], profile["rehearsal"]["training_flops"]


def test_no_gradient_reaches_a_frozen_first_part(tmp_path):
    profile = case("frozen_first_part")
    assert profile["rehearsal"]["trainable_parameters"] == LAST + 2
    assert flops(profile) == (2 * CONVNET, 2 * (CONVNET + LAST))
    assert profile["epochs"] == 5

    def rate():
        (tmp_path / "job.json").write_text(json.dumps(profile))
        job = ("--profile", tmp_path / "job.json", "--batch-size", 8192, "--gpu", "t4")
        return stage(run_json("predict", *job), "gpu")["samples_per_s"]

    frozen = rate()
    for op in profile["model"]["operators"]:
        op["forward_only"] = False
    assert frozen > 2 * rate()


def test_a_teacher_runs_forward_only_and_unknown_epochs_are_said_to_be():
    profile = case("teacher")
    assert flops(profile) == (4 * CONVNET, 2 * (4 * CONVNET - FIRST))
    assert profile["model"]["frozen_parameters"] == profile["model"]["parameters"] / 2
    assert "how long the job runs" in " ".join(profile["warnings"])


def test_a_step_holds_all_that_is_done_with_one_batch():
    profile = case("gan")
    assert flops(profile)[0] == 2 * (3 * CONVNET + 8 * 3072)
    assert recipe_of(profile)["accumulation"] == 1


def test_a_loop_of_steps_with_no_loader():
    profile = case("no_loader", flags=())
    recipe = recipe_of(profile)
    assert (recipe["batch_size"], recipe["accumulation"], recipe["precision"]) == (6, 5, "fp32")
    assert profile["samples"] * profile["epochs"] == 1000 * 5 * 6
    assert "the rate of a DataLoader" in " ".join(profile["warnings"])


def test_a_small_model_is_computed_where_a_shape_needs_values():
    profile = case("shapes_from_values")
    assert flops(profile)[0] == 2 * 2 * 64 * 64  # its bias lets every row through
    assert line_with("needs values") in " ".join(profile["warnings"])


def test_a_custom_operator_is_looked_into():
    assert flops(case("custom_operator"))[0] == 2 * 32 * 48


def test_time_follows_the_mean_shape_and_memory_the_largest():
    profile = case("sounds")
    assert profile["model"]["macs"] == pytest.approx(2500 * (8 + 64), rel=1e-3)
    kept = sum(op["count"] * op["saved_bytes_fp32"] for op in profile["model"]["operators"])
    assert kept >= 4000 * 8 * 4
    assert "rehearsal-shapes-vary" in codes(profile)


def test_spawned_ranks_under_fsdp():
    profile = case("spawned", PYTHONPATH="elsewhere")
    recipe = recipe_of(profile)
    assert (profile["rehearsal"]["ranks"], recipe["sharding"], recipe["precision"]) == (
        3,
        "fsdp",
        "bf16",
    )


def test_a_command_may_set_its_own_python_path():
    profile = rehearsed("PYTHONPATH=.", "python", "-P", "-c", "import cases; cases.teacher()")
    assert flops(profile)[0] == 4 * CONVNET


@pytest.mark.parametrize(
    ("name", "line", "remedy"),
    [
        ("too_large_for_values", "needs values", "too large to compute"),
        ("unseen_kernel", "of the kernel", "InNumpy, a kernel of its own"),
        ("crashes", "scores = model(", "RuntimeError"),
    ],
)
def test_where_it_cannot_go_on_it_names_the_line(name, line, remedy):
    error = refusal("python", "cases.py", name)
    assert line_with(line) in error and remedy in error and "--model" in error


def test_a_script_that_is_stuck_is_stopped_and_placed():
    error = refusal("python", "cases.py", "stuck", flags=("--time-limit", "15s"))
    assert line_with("that waits") in error and "--time-limit" in error


def test_a_python_that_misses_the_hook_is_stopped():
    assert "-I" in refusal("python", "-I", "cases.py", "stuck")


def test_a_command_that_is_no_pytorch_says_what_to_do():
    error = run("profile", "--", "sh", "-c", "echo 'a  b' >&2; exit 3", code=1).stderr
    assert "never imported PyTorch" in error and "exit code 3" in error and "a  b" in error
    assert "no-such-program" in run("profile", "--", "no-such-program", "x", code=2).stderr


@pytest.mark.parametrize(
    "arguments",
    [("--",), ("--train-cmd", "true", "--", "true"), ("--rehearse",), ("--reach", "example.com")],
)
def test_a_missing_or_second_command_is_refused(arguments):
    assert "command" in run("recommend", "--model", "resnet18", *arguments, code=2).stderr


def test_a_bad_flag_is_refused_before_the_command_runs():
    error = run("profile", "--epochs", "many", "--", "sleep", "99", code=2).stderr
    assert "--epochs" in error


def test_fake_weights_reach_no_file(tmp_path):
    (tmp_path / "old.pt").write_text("real weights")
    script = f"""
import os, sys, torch
sys.path.append({str(SCRIPTS)!r})
import cases
def loss_of(scores):
    torch.save(model.state_dict(), "old.pt")
    os.system("cp old.pt copy.pt; rm old.pt")
    assert os.path.getsize("copy.pt") == 0
    return scores.sum()
model = cases.convnet()
cases.train(model, cases.pictures(), loss_of)
"""
    done = run("profile", "--", "python", "-c", script, env=with_torch(), cwd=tmp_path)
    assert "rehearsal-cut-short" not in codes(json.loads(done.stdout))
    assert [(file.name, file.read_text()) for file in tmp_path.iterdir()] == [
        ("old.pt", "real weights")
    ]
