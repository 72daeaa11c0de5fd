"""Machines on this one: each has its own network, name, processes and top-level folders.

They are joined by a bridge in a namespace of its own, so nothing reaches this machine's network.
"""

import contextlib
import os
import shutil
import subprocess
import time
from pathlib import Path

import pytest

from conftest import program, python_with, require

SHARED = "bin sbin lib lib32 lib64 usr dev sys var home root"
BOOT = """
set -e
cd "$1"
for name in $3; do
  [ -e "/$name" ] || continue
  if [ -L "/$name" ]; then cp -a "/$name" .; continue; fi
  mkdir -p "$name"
  mount --rbind "/$name" "$name"
done
mount -t tmpfs tmpfs dev/shm
mount -t proc proc proc
hostname "$2"
ip link set lo up
touch ready
exec chroot . sleep infinity
"""


class Host:
    def __init__(self, folder, name, address, hosts, shared):
        self.root, self.name, self.address = folder / name, name, address
        for own in ("proc", "run", "tmp", "mnt", "job", "shims"):
            (self.root / own).mkdir(parents=True)
        shutil.copytree("/etc", self.root / "etc", symlinks=True)
        (self.root / "etc/hosts").write_text(hosts)
        self.shim("sudo", 'exec "$@"')
        names = " ".join([SHARED, *(str(path).lstrip("/") for path in shared)])
        unshare = ["unshare", "--mount", "--net", "--uts", "--pid", "--fork", "--kill-child"]
        self.keeper = subprocess.Popen([*unshare, "sh", "-c", BOOT, "boot", self.root, name, names])
        wait_for(lambda: self.keeper.poll() is not None or (self.root / "ready").exists())
        children = Path(f"/proc/{self.keeper.pid}/task/{self.keeper.pid}/children")
        self.pid = children.read_text().strip()
        wait_for(lambda: Path(f"/proc/{self.pid}/comm").read_text() == "sleep\n")
        self.env = {}

    def shim(self, name, text):
        (self.root / "shims" / name).write_text(f"#!/bin/sh\n{text}\n")
        (self.root / "shims" / name).chmod(0o755)

    def start(self, *command, env=None, folder="/job", **options):
        enter = ["-t", self.pid, "--mount", "--net", "--uts", "--pid", "--root"]
        return subprocess.Popen(
            [shutil.which("nsenter"), *enter, "env", "-C", folder, *map(str, command)],
            env=self.env | (env or {}),
            text=True,
            **options,
        )

    def run(self, *command, code=0, **options):
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
        process = self.start("timeout", 250, *command, **pipes, **options)
        output = process.communicate()[0]
        assert process.returncode in (code if isinstance(code, tuple) else (code,)), output
        return output

    def stop(self):
        self.keeper.kill()
        self.keeper.wait()
        wait_for(lambda: not Path(f"/proc/{self.pid}/ns/mnt").exists())


def wait_for(condition, seconds=120):
    end = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < end, "it never happened"
        time.sleep(0.05)


class Network:
    """`hub` serves S3 from the folder `buckets`. Host i also answers to each name of `aliases`."""

    def __init__(self, folder, aliases, shared, stack):
        self.folder, self.stack, self.buckets = folder, stack, folder / "buckets"
        (self.buckets / "store").mkdir(parents=True)
        rclone = Path(program("rclone", "rclone=1.73"))
        tools = Path(python_with("torch")).parent
        self.shared = [self.buckets, rclone.parents[1], tools.parent, *shared]
        self.hosts = "127.0.0.1 localhost\n10.0.0.1 hub\n" + "".join(
            f"10.0.0.{10 + i} n{i} {names}\n" for i, names in enumerate(aliases)
        )
        self.env = {
            "PATH": f"/shims:{tools}:{rclone.parent}:/usr/sbin:/usr/bin:/sbin:/bin",
            "HOME": "/tmp",
            "AWS_ENDPOINT_URL": "http://10.0.0.1:9000",
            "AWS_ACCESS_KEY_ID": "key",
            "AWS_SECRET_ACCESS_KEY": "secret",
            "AWS_EC2_METADATA_DISABLED": "true",
            "HF_HUB_OFFLINE": "1",
            "OMP_NUM_THREADS": "1",
        }
        self.made = 0
        self.hub = self._boot("hub", "10.0.0.1")
        self.hub.run(
            "sh", "-ec", "ip link add br0 up type bridge; ip address add 10.0.0.1/24 dev br0"
        )
        serve = ("serve", "s3", "--addr=10.0.0.1:9000", "--auth-key=key,secret")
        self.hub.start(
            "rclone", *serve, "--dir-cache-time=0", self.buckets, stderr=subprocess.DEVNULL
        )
        wait_for(lambda: ":9000" in self.hub.run("ss", "-ltn"))

    def _boot(self, name, address):
        self.made += 1
        host = Host(self.folder / str(self.made), name, address, self.hosts, self.shared)
        self.stack.callback(host.stop)
        host.env = dict(self.env)
        return host

    def node(self, index):
        """A new machine, with empty disks."""
        host = self._boot(f"n{index}", f"10.0.0.{10 + index}")
        link = f"v{self.made}"
        pair = ["netns", self.hub.pid, "type", "veth", "peer", "eth0", "netns", host.pid]
        subprocess.run(["ip", "link", "add", link, *pair], check=True)
        self.hub.run("sh", "-ec", f"ip link set {link} master br0 up; ip neighbour flush all")
        host.run("sh", "-ec", f"ip address add {host.address}/24 dev eth0; ip link set eth0 up")
        return host


@contextlib.contextmanager
def network(folder, aliases=("", ""), shared=()):
    require("consumers")
    if subprocess.run(["unshare", "--mount", "--net", "true"], check=False).returncode != 0:
        assert not os.environ.get("CI"), "the hosts of this test need root"
        pytest.skip("making namespaces needs root")
    with contextlib.ExitStack() as stack:
        yield Network(folder, aliases, shared, stack)
