"""Runs the real program, on files that real libraries write."""

import fcntl
import functools
import json
import os
import random
import resource
import shutil
import subprocess
from pathlib import Path

import pytest
from PIL import Image, ImageFilter

ROOT = Path(__file__).parents[1]
BINARY = os.environ.get("ADVISOR", str(ROOT / "build/advisor"))
IMAGENET = ("--dataset", "imagenet-1k", "--epochs", "90")


@pytest.fixture(scope="session", autouse=True)
def nobody_elses_settings(tmp_path_factory):
    """Keeps the developer's downloaded prices and AWS credentials out of the tests."""
    empty = tmp_path_factory.mktemp("settings")
    with pytest.MonkeyPatch.context() as patch:
        for name in [name for name in os.environ if name.startswith("AWS_")]:
            patch.delenv(name)
        for name in ("XDG_DATA_HOME", "AWS_SHARED_CREDENTIALS_FILE", "AWS_CONFIG_FILE"):
            patch.setenv(name, str(empty / name))
        yield


@pytest.fixture(scope="session")
def data_of_two_clouds(tmp_path_factory):
    folder = tmp_path_factory.mktemp("data")
    left_out = shutil.ignore_patterns("azure.json", "gcp.json")
    shutil.copytree(ROOT / "catalogs", folder / "catalogs", ignore=left_out)
    (folder / "profiles").symlink_to(ROOT / "profiles")
    (folder / "helpers").symlink_to(ROOT / "python/helpers")
    return folder


@pytest.fixture
def two_clouds(data_of_two_clouds, monkeypatch):
    """Most of a short run goes to reading the catalog, so tests of other things read less of it."""
    monkeypatch.setenv("ADVISOR_DATA_DIR", str(data_of_two_clouds))


@pytest.fixture
def no_proxy(monkeypatch):
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)


def run(*args, code=0, **options):
    done = subprocess.run(
        [BINARY, *map(str, args)], capture_output=True, text=True, timeout=300, **options
    )
    assert done.returncode in (code if isinstance(code, tuple) else (code,)), (
        done.stderr + done.stdout
    )
    return done


def as_flags(recipe):
    for key, value in recipe.items():
        flag = key.replace("_", "-")
        if isinstance(value, bool):
            yield f"--{flag}" if value else f"--no-{flag}"
        elif value is not None:
            yield f"--{flag}={value}"


def run_json(*args, **options):
    flags = () if args[0] == "profile" else ("--format", "json")
    return json.loads(run(*args, *flags, **options).stdout)


def fill_the_disk():
    """For `preexec_fn`: a write fails after its first few bytes."""
    resource.setrlimit(resource.RLIMIT_FSIZE, (60, 60))


def stage(candidate, name):
    return next(entry for entry in candidate["stages"] if entry["name"] == name)


def picture(width, height, seed=0):
    noise = Image.frombytes(
        "RGB", (width, height), random.Random(seed).randbytes(3 * width * height)
    )
    return noise.filter(ImageFilter.BoxBlur(1))


@pytest.fixture(scope="session")
def photos(tmp_path_factory):
    folder = tmp_path_factory.mktemp("photos")
    for index in range(24):
        path = folder / f"class{index % 3}" / f"{index}.jpg"
        path.parent.mkdir(exist_ok=True)
        picture(300 + 10 * index, 400 - 5 * index, index).save(path, quality=90)
    return folder


@pytest.fixture(scope="session")
def saved_profile(photos, tmp_path_factory):
    path = tmp_path_factory.mktemp("profile") / "p.json"
    run(
        "profile",
        "--model",
        "resnet18",
        "--data",
        photos,
        "--samples",
        "1,281,167",
        "--epochs",
        90,
        "--time-limit",
        "5s",
        "-o",
        path,
    )
    return path


def require(framework):
    """The frameworks take gigabytes, so only those named in $ADVISOR_FRAMEWORKS are installed."""
    if framework not in os.environ.get("ADVISOR_FRAMEWORKS", "").split():
        pytest.skip(f"{framework} is not in $ADVISOR_FRAMEWORKS")


@functools.cache
def python_with(framework):
    require(framework)
    return (
        subprocess.check_output([ROOT / "tools/python-env", framework], text=True).strip()
        + "/bin/python"
    )


def program(name, package):
    """From the PATH, or else from conda-forge."""
    cache = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache")) / "advisor/envs"
    binary = cache / package.partition("=")[0] / "bin" / name
    cache.mkdir(parents=True, exist_ok=True)
    with (cache / "conda.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)  # another worker may be installing it
        if found := shutil.which(name) or shutil.which(binary):
            return found
        if not shutil.which("micromamba"):
            pytest.skip(f"there is no {name}, and no micromamba to install it")
        subprocess.run(
            ["micromamba", "create", "-qy", "-p", binary.parents[1], "-c", "conda-forge", package],
            check=True,
        )
    return binary


@pytest.fixture(scope="session")
def reference():
    """Other people's data, which a clone does not have."""
    folder = ROOT.parent / "shared"
    if not folder.is_dir():
        assert not os.environ.get("ADVISOR_REQUIRE_REFERENCE"), f"{folder} is required"
        pytest.skip("no reference material beside the checkout")
    return folder


PLANS = {
    "volume": "resnet50 --cloud aws --gpu a10g,l4 --storage ebs-gp3 --max-nodes 1"
    " --deadline 240h --top 12",
    "fast-volume": "resnet18 --instance g5.4xlarge --storage ebs-gp3 --max-nodes 1",
    "nodes": "resnet50 --instance p4d.24xlarge --storage instance-nvme --deadline 3h",
    "ram": "resnet18 --instance g6.12xlarge --storage ram --deadline 24h --budget 80"
    " --current p4d.24xlarge",
    "helpers": "resnet50 --cpu-ms zen3=25 --cloud aws --gpu l40s --allow remote --market spot",
    "custom": "resnet18 --cloud gcp --gpu t4 --storage pd-balanced",
    "infiniband": "resnet50 --cloud azure --gpu h100 --storage ram --minimize time",
    "azure": "resnet50 --cloud azure --market spot --storage ram",
    "lambda": "resnet50 --cloud lambda",
    "endless": "bert_base --cloud aws --throughput 500",
    "infeasible": "resnet50 --deadline 1m",
}


@pytest.fixture(scope="session")
def plans(tmp_path_factory):
    folder = tmp_path_factory.mktemp("plans")
    for name, flags in PLANS.items():
        data = () if name == "endless" else IMAGENET
        run(
            "recommend",
            *data,
            "--model",
            *flags.split(),
            "-o",
            folder / f"{name}.json",
            code=(0, 3),
        )
    return {name: folder / f"{name}.json" for name in PLANS}


def load(path):
    return json.loads(path.read_text())


def changed(path, folder, change):
    """A copy of a saved plan, after `change` has edited it."""
    plan = load(path)
    change(plan)
    copy = folder / path.name
    copy.write_text(json.dumps(plan))
    return copy
