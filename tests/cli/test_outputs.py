"""Writing a result loses no file, runs nothing unseen, and gives away no path."""

import json
import os
import shutil
import signal
import subprocess
import time

import pytest

from conftest import BINARY, IMAGENET, ROOT, load, run
from test_formats import write_tar
from test_models import config_file
from test_traces import write_trace

pytestmark = pytest.mark.usefixtures("two_clouds")

JOB = ("--model", "resnet50", *IMAGENET)
SETTINGS = 'model = "resnet50"\ndataset = "imagenet-1k"\n'


@pytest.fixture
def inputs(tmp_path, photos):
    config_file(tmp_path, {"model_type": "gpt2"})
    write_trace(tmp_path / "trace.json")
    write_tar(tmp_path / "shard-1.tar", 2)
    shutil.copytree(photos, tmp_path / "photos")
    for name in ("prices.csv", "machines.csv"):
        shutil.copy(ROOT / "examples" / name, tmp_path)
    (tmp_path / "job.toml").write_text(SETTINGS)
    (tmp_path / "net.py").write_text("def make(): pass")
    (tmp_path / "link").symlink_to("trace.json")
    os.link(tmp_path / "prices.csv", tmp_path / "twin")
    return tmp_path


@pytest.mark.parametrize(
    ("command", "output"),
    [
        ("profile --model config.json", "config.json"),
        ("profile --model .", "./config.json"),
        ("profile --model net.py:make", "net.py"),
        ("profile --loader net.py:make", "net.py"),
        ("profile --trace trace.json", "trace.json"),
        ("profile --trace trace.json", "link"),
        ("profile --loader-cmd ./net.py", "net.py"),
        ("profile --data shard-1.tar", "shard-1.tar"),
        ("profile --data shard-*.tar", "shard-1.tar"),
        ("profile --data photos", "photos/class0/0.jpg"),
        ("recommend --config job.toml", "job.toml"),
        ("recommend --config job.toml --prices prices.csv", "twin"),
        ("recommend --config job.toml --catalog machines.csv", "machines.csv"),
        ("catalog list --prices prices.csv", "prices.csv"),
    ],
)
def test_an_input_is_never_overwritten(inputs, command, output):
    before = (inputs / output).read_bytes()
    assert "overwrite" in run(*command.split(), "-o", output, cwd=inputs, code=2).stderr
    assert (inputs / output).read_bytes() == before


def test_a_read_only_file_stays(tmp_path):
    (path := tmp_path / "plan.json").write_text("kept")
    path.chmod(0o444)
    assert "read-only" in run("recommend", *JOB, "-o", path, code=1).stderr
    assert path.read_text() == "kept"


@pytest.mark.parametrize("name", ["/dev/stdout", "/dev/fd/1", "/proc/self/fd/1"])
def test_a_log_that_the_shell_opened_is_added_to(tmp_path, name):
    (log := tmp_path / "log").write_text("earlier\n")
    with log.open("a") as stream:
        subprocess.run([BINARY, "models", "-o", name], stdout=stream, check=True)
    assert log.read_text() == "earlier\n" + run("models").stdout


def test_a_new_rate_joins_the_saved_ones(tmp_path):
    path = tmp_path / "p.json"
    rates = ("--gpu-rate", "a10g=700", "--gpu-rate", "t4=250")
    run("profile", *JOB, *rates, "--no-gpu-probe", "-o", path)
    run("profile", "--profile", path, "--gpu-rate", "t4=300", "--no-gpu-probe", "-o", path)
    saved = {rate["gpu"]: rate["samples_per_s"] for rate in load(path)["gpu_rates"]}
    assert saved == {"a10g": 700, "t4": 300}
    before = path.read_bytes()
    error = run("profile", "--profile", path, "--model", "vgg16", "-o", path, code=2).stderr
    assert "would lose them" in error and path.read_bytes() == before


@pytest.mark.parametrize(
    "output", ["../outside.json", "{outside}/outside.json", "out/outside.json"]
)
def test_a_configs_output_stays_in_its_folder(tmp_path, output):
    (folder := tmp_path / "repo").mkdir()
    (folder / "out").symlink_to(tmp_path)
    (folder / "a.toml").write_text(f'{SETTINGS}output = "{output.format(outside=tmp_path)}"')
    assert "outside" in run("recommend", "--config", folder / "a.toml", code=2).stderr
    assert not (tmp_path / "outside.json").exists()


def test_a_configs_output_is_not_shared_between_commands(tmp_path):
    (config := tmp_path / "a.toml").write_text(f'{SETTINGS}output = "result.json"')
    for _ in range(2):
        run("recommend", "--config", config)
    error = run("predict", "--config", config, "--instance", "g5.xlarge", code=2).stderr
    assert "`advisor recommend` wrote" in error
    assert load(tmp_path / "result.json")["recommendation"]


@pytest.mark.parametrize("name", ["train.py", "task.yaml", "package.json", "report.md"])
def test_a_configs_output_replaces_only_what_its_command_could_have_written(tmp_path, name):
    (config := tmp_path / "a.toml").write_text(f'{SETTINGS}[recommend]\noutput = "{name}"')
    (tmp_path / name).write_text("{}")
    assert "would replace" in run("recommend", "--config", config, code=2).stderr
    assert (tmp_path / name).read_text() == "{}"
    config.write_text(f'{SETTINGS}[recommend]\noutput = "answer.txt"')
    for _ in range(2):
        run("recommend", "--config", config)


def test_a_configs_command_is_shown_first_and_the_pull_request_check_runs_none(tmp_path):
    command = "touch ran; while :; do sleep 0.01; echo batch 8; done"
    settings = f'model = "resnet50"\nsamples = 1000\ntime-limit = "2s"\nloader-cmd = "{command}"'
    (config := tmp_path / "a.toml").write_text(settings)
    run("recommend", *JOB, "-o", tmp_path / "main.json")
    check = subprocess.run(
        [ROOT / "examples/cost-check.sh", "main.json", "10%", "--config", config],
        env=os.environ | {"ADVISOR": BINARY},
        cwd=tmp_path,
        capture_output=True,
        text=True,
    )
    assert check.returncode and "would run code" in check.stderr
    assert not (tmp_path / "ran").exists()
    done = run("profile", "--config", config, "--no-gpu-probe", cwd=tmp_path)
    assert command in done.stderr.splitlines()[0] and (tmp_path / "ran").exists()


@pytest.mark.parametrize(
    "line", ['train-cmd = "true"', 'python = "./evil"', 'loader = "a.py:f"', 'model = "a.py:f"']
)
def test_every_way_to_run_code_from_a_config_can_be_refused(tmp_path, line):
    (config := tmp_path / "a.toml").write_text(line)
    error = run("recommend", "--config", config, "--no-config-commands", code=2).stderr
    assert "would run code" in error


def test_no_folder_of_ones_own_reaches_a_comment_or_an_export(tmp_path, photos):
    (folder := tmp_path / "secret-project/vit").mkdir(parents=True)
    shutil.copytree(photos, folder / "photos")
    shutil.copy(ROOT / "examples/prices.csv", folder)
    job = ("--model", config_file(folder, {"model_type": "vit"}), "--data", folder / "photos")
    job += ("--prices", folder / "prices.csv", "--instance", "g5.xlarge", "--time-limit", "2s")
    run("recommend", *job, "-o", plan := folder / "plan.json")
    run("recommend", *JOB, "-o", other := folder / "other.json")
    shown = [run("report", plan, other, "--format", kind) for kind in ("markdown", "html", "csv")]
    shown += [run("diff", other, plan), run("export", plan, "--to", "skypilot")]
    assert [done.args for done in shown if "secret-project" in done.stdout] == []
    assert "vit" in shown[0].stdout and 'name: "train-vit' in shown[-1].stdout


@pytest.mark.parametrize("sent", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_while_saving_leaves_no_partial_file(tmp_path, sent):
    """A large result, so that the signal comes while it is being written."""
    command = [BINARY, "recommend", *JOB, "--region", "any", "--top", "200", "-o", "plan.json"]
    caught = 0
    for _ in range(20):
        with subprocess.Popen(command, cwd=tmp_path, stderr=subprocess.DEVNULL) as process:
            while process.poll() is None and not any(tmp_path.glob(".*.partial")):
                time.sleep(0.0001)
            process.send_signal(sent)
        assert [path.name for path in tmp_path.iterdir()] == ["plan.json"]
        assert json.loads((tmp_path / "plan.json").read_text())["recommendation"]
        if (caught := caught + (process.returncode == -sent)) == 2:
            break
    assert caught


@pytest.mark.parametrize("flag", ["--profile", "--prices", "--catalog", "--config", "--trace"])
def test_a_missing_file_is_called_missing(flag, tmp_path):
    error = run("recommend", *JOB, flag, tmp_path / "gone", code=2).stderr
    assert "gone" in error and "No such file" in error
