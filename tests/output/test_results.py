"""A SkyPilot task's results outlive its machines. A folder stands for the mounted bucket."""

import os
import subprocess

import pytest

from conftest import changed, load, run
from test_exports import ANYWHERE, documents, export


def task_of(path, *flags):
    return next(task for task in documents(path, "skypilot", *flags) if "setup" in task)


def start_node(task, tmp_path, rank=0):
    work = tmp_path / f"work{rank}"
    work.mkdir()
    (work / "train.py").write_text("uploaded")
    given = {
        "SKYPILOT_TASK_ID": "sky-1",
        "SKYPILOT_NODE_RANK": str(rank),
        "SKYPILOT_NODE_IPS": "127.0.0.1\n127.0.0.2",
        "TMPDIR": str(tmp_path),
    }
    script = task["run"].replace("/results/", f"{tmp_path}/bucket/", 1)
    return subprocess.Popen(
        ["timeout", "50", "bash", "-c", script], cwd=work, env=os.environ | given
    )


def files_in(folder):
    return {str(p.relative_to(folder)): p.read_text() for p in folder.rglob("*") if p.is_file()}


@pytest.mark.parametrize("name", ANYWHERE)
def test_machines_are_deleted_only_with_a_bucket_that_stays(plans, name):
    task = task_of(plans[name])
    assert ("file_mounts" in task) == task["resources"]["autostop"]["down"]
    for bucket in task.get("file_mounts", {}).values():
        assert bucket["persistent"] and bucket["mode"] == "MOUNT"


@pytest.mark.parametrize(("ending", "code"), [("exec true # done", 0), ("exit 7", 7)])
def test_what_the_command_wrote_is_copied_however_it_ends(plans, tmp_path, ending, code):
    command = (
        "mkdir -p 'out/a b' && cd out && printf w >'a b/$(last).pt' && touch -d 2001-01-01 */*"
        f' && printf c >"$ADVISOR_RESULTS/checkpoint" && {ending}'
    )
    task = task_of(plans["lambda"], "--command", command)
    assert start_node(task, tmp_path).wait() == code
    assert files_in(tmp_path / "bucket/train/sky-1") == {
        "node-0/out/a b/$(last).pt": "w",
        "checkpoint": "c",
        "node-0.status": f"exit {code}\n",
    }


def test_nothing_is_trained_if_the_bucket_cannot_be_written(plans, tmp_path):
    (tmp_path / "bucket").write_text("")
    task = task_of(plans["lambda"], "--command", "touch trained")
    assert start_node(task, tmp_path).wait() != 0
    assert not (tmp_path / "work0/trained").exists()


def test_a_node_that_fails_waits_for_the_others_to_copy(plans, tmp_path):
    path = changed(plans["lambda"], tmp_path, lambda plan: plan["recommendation"].update(nodes=2))
    both_began = 'until [ -s "$ADVISOR_RESULTS/node-0.status" ]; do sleep 0.1; done'
    command = f"{both_began}; [ $NODE_RANK = 0 ] || exit 5; sleep 2; printf w >last.pt"
    first, failing = (start_node(task_of(path, "--command", command), tmp_path, r) for r in (0, 1))
    assert failing.wait() == 5  # SkyPilot would now kill the first
    assert (tmp_path / "bucket/train/sky-1/node-0/last.pt").read_text() == "w"
    assert first.wait() == 0


@pytest.mark.parametrize(
    ("url", "source", "folder"),
    [
        ("s3://my.models", "s3://my.models", ""),
        (" GS://models/runs//it's $(id)/ ", "gs://models", "runs/it's $(id)/"),
        ("https://me.blob.core.windows.net/all/x", "https://me.blob.core.windows.net/all", "x/"),
    ],
)
def test_a_bucket_of_ones_own_is_used_even_where_machines_stop(
    plans, tmp_path, url, source, folder
):
    task = task_of(plans["volume"], "--results", url, "--command", "printf w >last.pt")
    assert task["file_mounts"] == {"/results": {"source": source, "mode": "MOUNT"}}
    assert start_node(task, tmp_path).wait() == 0
    assert (tmp_path / f"bucket/{folder}train/sky-1/node-0/last.pt").read_text() == "w"


@pytest.mark.parametrize(
    "url", ["models", "s3://", "/tmp/out", "s3://$HOME", "s3://a/../b", "https://example.com/a"]
)
def test_what_is_no_bucket_is_refused(plans, url):
    assert "s3://BUCKET" in export(plans["lambda"], "skypilot", "--results", url, code=2).stderr


def test_the_made_bucket_is_one_for_each_region(plans):
    def bucket(name, *flags):
        return task_of(plans[name], *flags)["file_mounts"]["/results"]["name"]

    assert bucket("lambda") == bucket("lambda", "--name", "other") != bucket("azure")


def test_a_command_may_keep_its_own_results(plans):
    task = task_of(plans["lambda"], "--results", "none", "--command", "sh go")
    assert task["run"].endswith("\nsh go") and "copy" not in task["run"]
    assert "file_mounts" not in task


def test_machines_that_are_worked_on_by_hand_are_not_deleted(plans):
    assert load(plans["lambda"])["recommendation"]["cloud"] == "lambda"
    done = run("export", plans["lambda"], "--to", "skypilot")
    assert "autostop" not in done.stdout and "sky down" in done.stderr
