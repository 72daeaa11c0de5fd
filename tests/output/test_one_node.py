"""What a task does on its machine: it mounts the disk, stages, and outlives an interruption."""

import subprocess

import pytest

from conftest import IMAGENET, changed, run
from hosts import network, wait_for
from test_exports import documents


@pytest.fixture
def net(tmp_path):
    with network(tmp_path) as made:
        (made.buckets / "store/data/cats").mkdir(parents=True)
        (made.buckets / "store/data/cats/1.jpg").write_text("cat")
        yield made


@pytest.fixture(scope="module")
def on_nvme(tmp_path_factory):
    path = tmp_path_factory.mktemp("plan") / "plan.json"
    job = ("--model", "resnet18", *IMAGENET, "--data-size", "3GiB", "--max-nodes", 1)
    run("recommend", *job, "--instance", "g5.xlarge", "--storage", "instance-nvme", "-o", path)
    return path


@pytest.fixture
def disk(tmp_path):
    """Makes a blank block device of so many GiB."""
    devices = []

    def made(size_gib):
        with (image := tmp_path / f"disk{len(devices)}").open("wb") as file:
            file.truncate(size_gib << 30)
        devices.append(
            subprocess.check_output(["losetup", "-f", "--show", image], text=True).strip()
        )
        return devices[-1]

    yield made
    for device in devices:
        subprocess.run(["losetup", "-d", device], check=True)


def with_disks(node, local, volume):
    listing = f"{local} Amazon EC2 NVMe Instance Storage\\n{volume} Amazon Elastic Block Store"
    node.shim("lsblk", f"printf '{listing}\\n'")
    return node


def task_for(plan, *flags):
    return documents(
        plan, "skypilot", "--data-from", "s3://store/data", "--results", "none", *flags
    )[0]


def test_the_data_is_staged_to_a_local_disk_that_the_task_mounts(on_nvme, disk, net):
    local, volume = disk(8), disk(8)
    node = with_disks(net.node(0), local, volume)
    task = task_for(on_nvme, "--command", 'cat "$ADVISOR_DATA"/*/*; df "$ADVISOR_DATA"')
    for _launch in range(2):
        node.run("bash", "-c", task["setup"])
        output = node.run("bash", "-c", task["run"])
        assert "cat" in output and local in output
    node.run("blkid", "-p", volume, code=2)  # it is still blank


def test_a_disk_that_holds_files_is_used_and_never_formatted(on_nvme, disk, net):
    node = with_disks(net.node(0), local := disk(2048), disk(1))
    fill = f"mkfs.ext4 -qT largefile4 {local}; mount {local} /mnt; echo mine >/mnt/kept"
    node.run("sh", "-ec", fill)
    node.run("bash", "-c", task_for(on_nvme)["setup"])
    assert local in node.run("df", "/data") and node.run("cat", "/mnt/kept") == "mine\n"


def test_a_disk_that_is_too_small_or_a_mistyped_bucket_stops_the_task(on_nvme, disk, net):
    node = with_disks(net.node(0), disk(1), disk(1))
    assert "of local disk" in node.run("bash", "-c", task_for(on_nvme)["setup"], code=1)
    task = task_for(on_nvme, "--data-from", "s3://store/dta", "--command", "touch trained")
    node.run("bash", "-c", task["run"], code=(1, 3))
    assert not (node.root / "job/trained").exists()


# It saves a checkpoint, and then begins another that it never ends.
INTERRUPTED = """
if [ -e first/weights.pt ]; then echo */* >resumed; exit; fi
mkdir .cache partial second && echo 1 | tee .cache/token partial/weights.pt >partial/state
until [ -e rename ]; do echo . >>log; sleep 0.2; done
mv partial first
until [ -e go ]; do sleep 0.2; done
echo 2 >second/state
while echo 2 >>second/weights.pt; do sleep 0.2; done
"""


@pytest.mark.parametrize("results", ["s3://store/out", "pvc:shared/out"])
def test_a_spot_job_gets_its_last_whole_checkpoint_back(plans, net, tmp_path, results):
    path = changed(plans["azure"], tmp_path, lambda plan: plan["recommendation"].update(nodes=1))
    job = documents(path, "kubernetes", "--command", INTERRUPTED, "--results", results)[0]
    (container,) = job["spec"]["template"]["spec"]["containers"]
    kept = net.buckets / "store/out/train/uid"

    def start():
        node = net.node(0)
        (node.root / "mnt/shared").symlink_to(net.buckets / "store")
        given = {"ADVISOR_RUN": "uid", "ADVISOR_COPY_EVERY_S": "2"}
        return node, node.start(*container["command"], env=given)

    node, pod = start()
    listed = kept / "node-0.files"
    wait_for(lambda: listed.exists() and "partial/weights.pt" in listed.read_text())
    (node.root / "job/rename").touch()
    wait_for(lambda: "first/weights.pt" in listed.read_text())
    (node.root / "job/go").touch()
    growing = node.root / "job/second/weights.pt"
    wait_for(lambda: growing.exists() and growing.stat().st_size > 50)
    node.stop()
    pod.wait()

    assert start()[1].wait(100) == 0
    assert (kept / "node-0/resumed").read_text() == "first/state first/weights.pt\n"
    assert (kept / "node-0.status").read_text() == "exit 0\n"
    assert not (kept / "node-0/.cache").exists()
