"""Machines that allow more or less, made by dropping to a user and denying calls with seccomp."""

import ctypes
import hashlib
import json
import os
import platform
import shutil
import struct
import subprocess
import tempfile
import time
from dataclasses import dataclass
from errno import ENOSYS, EPERM
from pathlib import Path

import pytest

from conftest import BINARY

PYTHON = "/usr/bin/python3"  # one that any user may run
USER, OTHER_GROUP = 54321, 54322
IS_ROOT = os.geteuid() == 0
LIBC = ctypes.CDLL(None, use_errno=True)
NUMBERS = {
    "x86_64": {"unshare": 272, "mount": 165, "seccomp": 317, "process_vm_readv": 310},
    "aarch64": {"unshare": 97, "mount": 40, "seccomp": 277, "process_vm_readv": 270},
}[platform.machine()] | {"mount_setattr": 442, "landlock": 444}


def deny(calls):
    code = [(0x20, 0, 0, 0)]  # load the call's number
    for call in calls:
        error = ENOSYS if call in ("landlock", "mount_setattr") else EPERM
        code += [(0x15, 0, 1, NUMBERS[call]), (0x06, 0, 0, 0x50000 | error)]
    code.append((0x06, 0, 0, 0x7FFF0000))
    packed = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *row) for row in code))
    program = struct.pack("HP", len(code), ctypes.addressof(packed))
    no_new_privileges, set_seccomp = 38, 22
    assert LIBC.prctl(no_new_privileges, 1, 0, 0, 0) == 0
    assert LIBC.prctl(set_seccomp, 2, program, 0, 0) == 0


@dataclass(frozen=True)
class Machine:
    as_root: bool = False
    denied: tuple = ()
    may_mount: bool = True

    @property
    def uid(self):
        return USER if IS_ROOT and not self.as_root else os.geteuid()

    @property
    def has_namespaces(self):
        return not {"unshare", "mount"} & set(self.denied)

    def enter(self):
        """For `preexec_fn`."""
        if not self.may_mount:
            drop_capability, sys_admin = 24, 21
            assert LIBC.prctl(drop_capability, sys_admin, 0, 0, 0) == 0
        if self.uid != os.geteuid():
            os.setgroups([OTHER_GROUP])
            os.setgid(USER)
            os.setuid(USER)
        if self.denied:
            deny(self.denied)


MACHINES = {
    "root": Machine(as_root=True),
    "root-without-sys-admin": Machine(as_root=True, denied=("mount_setattr",), may_mount=False),
    "user": Machine(),
    "docker": Machine(as_root=True, denied=("unshare", "mount"), may_mount=False),
    "apparmor": Machine(denied=("mount",)),
    "no-landlock": Machine(denied=("unshare", "landlock", "process_vm_readv")),
}
NO_SECCOMP = Machine(denied=("seccomp",))
BARE = Machine(denied=("unshare", "seccomp"))


def on(*names):
    return pytest.mark.parametrize("bench", names or MACHINES, indirect=True)


def install(folder):
    """A copy that any user may run, wherever the build lies."""
    build = Path(BINARY).parent
    folder.chmod(0o755)
    for name in ("advisor", "sandbox-driver"):
        shutil.copy(build / name, folder)
    shutil.copytree(build / "share", folder / "share")
    # Only a GPU's driver would load it.
    (folder / "lib/advisor").mkdir(parents=True)
    (folder / "lib/advisor/libadvisor_injection.so").touch()
    return folder


def snapshot(folder):
    """All that a user could notice of it."""
    found = {}
    for path in (folder, *folder.rglob("*")):
        status = path.lstat()
        content = None
        if path.is_symlink():
            content = path.readlink()
        elif path.is_file():
            content = hashlib.sha256(path.read_bytes()).digest(), os.listxattr(path)
        about = ("st_mode", "st_uid", "st_gid", "st_nlink", "st_ino", "st_mtime_ns", "st_ctime_ns")
        found[path] = content, [getattr(status, name) for name in about]
    return found


def processes_with(mark):
    """Those that have it in their command line."""
    found = []
    for entry in Path("/proc").glob("[0-9]*/cmdline"):
        try:
            if mark.encode() in entry.read_bytes():
                found.append(int(entry.parent.name))
        except OSError:
            continue
    return found


def wait_for(condition, limit_s=30):
    end = time.monotonic() + limit_s
    while not (met := condition()):
        assert time.monotonic() < end, "it did not come about in time"
        time.sleep(0.02)
    return met


class Bench:
    """A user's folders on such a machine. `work` and `home` lie in `files`."""

    def __init__(self, machine, programs):
        if machine.as_root and not IS_ROOT:
            pytest.skip("it needs root")
        self.machine, self.programs = machine, programs
        # Any user can get there, and it has few neighbours, each of which may take a mount.
        self.top = Path(tempfile.mkdtemp(prefix="b", dir="/var/tmp"))
        self.top.chmod(0o755)
        self.files, self.tmp = self.top / "files", self.top / "tmp"
        self.work, self.home = self.files / "a, b:c\\d", self.files / "home"
        for folder in (self.work, self.home, self.tmp):
            folder.mkdir(parents=True)
        self.hand_over()
        kept = ("PATH", "ASAN_OPTIONS", "UBSAN_OPTIONS")
        self.env = {name: os.environ[name] for name in kept if name in os.environ}
        self.env |= {"HOME": str(self.home), "TMPDIR": str(self.tmp), "HF_ENDPOINT": "none"}
        self.prepare = lambda: None

    def hand_over(self):
        if self.machine.uid != os.geteuid():
            for path in self.top.rglob("*"):
                os.lchown(path, USER, USER)

    def write(self, files):
        for name, content in files.items():
            (self.work / name).parent.mkdir(parents=True, exist_ok=True)
            (self.work / name).write_text(content)
        self.hand_over()

    def start(self, *command, **options):
        def enter():
            self.prepare()
            os.chdir(self.work)
            self.machine.enter()

        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        return subprocess.Popen(
            list(map(str, command)), env=self.env, preexec_fn=enter, **pipes, **options
        )

    def run(self, program, *args, code=0):
        with self.start(self.programs / program, *args) as process:
            try:
                output, errors = process.communicate(timeout=60)
            finally:
                process.kill()
        assert process.returncode == code, errors
        return json.loads(output) if code == 0 else errors

    def python(self, script, *args, options=()):
        """The script checks what it sees itself. Its files must be as they were afterwards."""
        before = snapshot(self.files)
        ran = self.run("sandbox-driver", *options, "--", PYTHON, "-c", script, *args)
        assert ran["code"] == 0, ran["errors"] + str(ran["findings"])
        assert snapshot(self.files) == before
        assert not list(self.tmp.glob("advisor-*"))
        return ran


@pytest.fixture(scope="module")
def programs():
    with tempfile.TemporaryDirectory(dir="/tmp") as folder:
        yield install(Path(folder))


@pytest.fixture
def bench(request, programs):
    made = Bench(MACHINES.get(request.param, request.param), programs)
    yield made
    shutil.rmtree(made.top)
