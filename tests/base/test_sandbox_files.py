"""A command's writes seem to succeed and change nothing, whatever the kernel allows us."""

import os
import socket
import stat
import subprocess
from pathlib import Path

import pytest
import sandbox_bench
from sandbox_bench import (
    BARE,
    IS_ROOT,
    LIBC,
    NO_SECCOMP,
    OTHER_GROUP,
    PYTHON,
    USER,
    on,
    processes_with,
    wait_for,
)

bench, programs = sandbox_bench.bench, sandbox_bench.programs

needs_root = pytest.mark.skipif(not IS_ROOT, reason="it mounts, or gives files away")

PRELUDE = """
import errno, mmap, os, shutil, socket, subprocess, sys, tempfile
from pathlib import Path as P
def fails(error, call, *args):
    try:
        call(*args)
    except OSError as failure:
        assert failure.errno == error, failure
    else:
        raise AssertionError(f"{call}{args} did not fail")
def sh(line):
    return subprocess.check_output(line, shell=True, text=True)
"""

EVERY_CHANGE = """
assert os.geteuid() == int(sys.argv[1]) and os.getcwd() == sys.argv[2]
P("over").write_text("new"); assert P("over").read_text() == "new"
with open("log", "a") as file: file.write("+")
assert P("log").read_text() == "log+"
with open("mapped", "r+b") as file, mmap.mmap(file.fileno(), 0) as memory: memory[:1] = b"M"
assert P("mapped").read_text() == "Mapped"
os.truncate("cut", 1); assert P("cut").read_text() == "c"
os.chmod("mode", 0o700); assert os.stat("mode").st_mode & 0o777 == 0o700
os.fchmod(os.open("by-fd", os.O_RDONLY), 0o600); assert os.stat("by-fd").st_mode & 0o777 == 0o600
os.utime("times", (5, 5)); assert os.stat("times").st_mtime == 5
os.setxattr("times", "user.mark", b"1")
P(f"/proc/self/fd/{os.open('reopened', os.O_RDONLY)}").write_text("new")
assert P("reopened").read_text() == "new"
P("out/far").write_text("new"); assert (P.home() / "far").read_text() == "new"
P("../home/more").write_text("new"); assert sorted(os.listdir("out")) == ["far", "more"]
os.link("linked", "hard"); P("hard").write_text("new"); assert P("linked").read_text() == "new"
os.symlink("old/a", "soft"); assert os.readlink("soft") == "old/a" and P("soft").read_text() == "a"
os.remove("gone"); assert not P("gone").exists(); fails(errno.ENOENT, open, "gone")
P("t").write_text("t"); os.replace("t", "replaced"); assert P("replaced").read_text() == "t"
os.rename("old", "new"); assert P("new/deep/b").read_text() == "b" and not P("old").exists()
fails(errno.ENOTEMPTY, os.rmdir, "tree"); fails(errno.EEXIST, os.mkdir, "tree")
fails(errno.ENOTEMPTY, os.rename, "new", "tree"); fails(errno.EEXIST, open, "log", "x")
shutil.rmtree("tree"); os.mkdir("tree"); assert os.listdir("tree") == []
for index in range(0, 1500, 2): os.remove(f"many/{index}")
P("many/x").touch()
assert sorted(os.listdir("many")) == sorted([*map(str, range(1, 1500, 2)), "x"])
sh("tar cf many.tar many && rm -r many"); assert not P("many").exists()
os.umask(0o27); P("masked").touch(); assert os.stat("masked").st_mode & 0o777 == 0o640
P("run.sh").write_text("#!/bin/sh\\necho ran > /dev/stdout"); os.chmod("run.sh", 0o755)
assert sh("./run.sh; cp -p /bin/echo . && ./echo too; : > /dev/null") == "ran\\ntoo\\n"
assert sh("mkfifo pipe; echo through > pipe & cat pipe") == "through\\n"
with tempfile.TemporaryFile() as file: file.write(b"x")
os.makedirs("runs/1"); os.chdir("runs/1"); P("here").write_text("here")
assert os.getcwd() == sys.argv[2] + "/runs/1" and P("../../mode").read_text() == "mode"
assert sh("ls . ../../new") == ".:\\nhere\\n\\n../../new:\\na\\ndeep\\n"
assert shutil.disk_usage(".").total > 0
P(sys.argv[3], "out").write_text("shared")
"""


@on()
def test_every_kind_of_change_is_seen_inside_and_nowhere_else(bench):
    names = "over log mapped cut mode by-fd times reopened linked gone replaced ../home/far"
    bench.write({name: name for name in names.split()})
    bench.write({"old/a": "a", "old/deep/b": "b", "tree/deep/c": "c"})
    (bench.work / "out").symlink_to(bench.home)
    bench.write({f"many/{index}": "" for index in range(1500)})
    ran = bench.python(PRELUDE + EVERY_CHANGE, bench.machine.uid, bench.work, "@SHARED@")
    assert ran["shared"] == "shared"
    assert ("sandbox-without-namespaces" in ran["findings"]) != bench.machine.has_namespaces


@on("user", "apparmor")
def test_a_second_command_starts_from_the_real_files(bench):
    bench.write({"count": "1"})
    script = "open('count', 'a').write('1'); print(open('count').read())"
    assert bench.python(script, options=["twice"])["lines"] == ["11"]


@on("root", "user", "apparmor")
def test_workers_share_memory_and_leave_none(bench):
    theirs = Path("/dev/shm") / bench.top.name
    theirs.write_text("data")
    os.chown(theirs, bench.machine.uid, -1)
    script = """
import multiprocessing as mp
from multiprocessing import shared_memory
theirs = P(sys.argv[1]); assert theirs.read_text() == "data"
theirs.write_text("new")
block = shared_memory.SharedMemory(theirs.name + "-ours", create=True, size=48 << 20)
def fill(done): block.buf[-1] = 7; done.put(1)
with mp.Manager() as manager:
    done = manager.Queue()
    with mp.Lock(): mp.Process(target=fill, args=[done]).start()
    assert done.get() == 1 and block.buf[-1] == 7
os._exit(0)
"""
    try:
        bench.python(PRELUDE + script, theirs)
        assert theirs.read_text() == "data"
        assert list(theirs.parent.glob(f"{theirs.name}*")) == [theirs]
    finally:
        theirs.unlink()


def mount(source, target, kind=None, flags=0, options=None):
    words = [
        None if word is None else os.fsencode(word) for word in (source, target, kind, options)
    ]
    assert LIBC.mount(*words[:3], flags, words[3]) == 0, target


def with_mounts(bench, make):
    """The mounts exist for the program alone."""

    def prepare():
        new_namespace, private_below = 0x20000, 0x44000
        assert LIBC.unshare(new_namespace) == 0
        mount(None, "/", flags=private_below)
        make()

    bench.prepare = prepare


BIND, REMOUNT_READ_ONLY = 0x1000, 0x1021


@needs_root
@on("root", "root-without-sys-admin", "user", "apparmor")
def test_mounts_within_the_folder(bench):
    bench.write({"top": "top", "bound": "", "saves/1/w": "w", "da ta/.keep": "", "fixed/f": "f"})
    bench.write({"../disk/set/x": "x", "../disk/inner/.keep": "", "../far/y": "y", "../one": "one"})

    def make():
        mount(bench.files / "disk", bench.work / "da ta", flags=BIND)
        mount(bench.files / "far", bench.work / "da ta/inner", flags=BIND)
        mount(bench.files / "one", bench.work / "bound", flags=BIND)
        mount(bench.work / "fixed", bench.work / "fixed", flags=BIND)
        mount(None, bench.work / "fixed", flags=REMOUNT_READ_ONLY)

    with_mounts(bench, make)
    script = """
for name, text in {"top": "top", "bound": "one", "da ta/set/x": "x", "da ta/inner/y": "y"}.items():
    with open(name, "a") as file: file.write("+")
    assert P(name).read_text() == text + "+", name
assert P("fixed/f").read_text() == "f"
os.replace("top", "saves/top"); os.rename("saves", "kept"); assert P("kept/1/w").read_text() == "w"
shutil.rmtree("da ta/set"); assert not P("da ta/set").exists() and not P("saves").exists()
"""
    bench.python(PRELUDE + script)


@needs_root
@on("root", "user")
def test_a_folder_that_cannot_be_overlaid(bench):
    """The kernel stacks overlays only two deep."""
    bench.write({f"../{name}/f": "f" for name in ("0", "1", "1u", "1w", "2", "2u", "2w")})

    def make():
        for below, name in ("01", "12"):
            at = bench.files / name
            layers = f"lowerdir={bench.files / below},upperdir={at}u,workdir={at}w"
            mount("overlay", at, "overlay", options=layers)

    with_mounts(bench, make)
    deep = bench.files / "2"
    script = PRELUDE + "fails(errno.EROFS, open, sys.argv[1] + '/f', 'w')"
    ran = bench.run("sandbox-driver", "--", PYTHON, "-c", script, deep)
    assert ran["code"] == 0 and str(deep) in ran["findings"]["sandbox-read-only"]
    bench.work = deep
    ran = bench.run("sandbox-driver", "--", "sh", "-c", "echo new >f && cat f")
    assert ran["lines"] == ["new"] and "sandbox-without-overlay" in ran["findings"]
    assert (bench.files / "2u/f").read_text() == "f"


@needs_root
@on("user", "apparmor")
def test_the_files_of_a_group_project(bench):
    """A user namespace knows neither the group nor the colleague."""
    names = ("log", "out/last", "out/1/w", "out/2/w", "../far/a/b/log", "../far/a/c/w", "closed")
    bench.write(dict.fromkeys(names, "old"))
    for path in bench.files.rglob("*"):
        os.chown(path, USER + 9 if path.name in ("log", "far", "closed") else USER, OTHER_GROUP)
        path.chmod(0o2775 if path.is_dir() else 0o644 if path.name == "closed" else 0o664)
    script = """
for name in ("log", "../far/a/b/log", "out/last"):
    with open(name, "a") as file: file.write("+")
    assert P(name).read_text() == "old+"
P("../far/a/c/new").touch(); assert P("../far/a/b/log").read_text() == "old+"
os.rename("out/1", "out/best"); assert P("out/best/w").read_text() == "old"
shutil.rmtree("out/2"); assert sorted(os.listdir("out")) == ["best", "last"]
shutil.rmtree("out"); os.mkdir("out"); assert os.listdir("out") == []
fails(errno.EACCES, open, "closed", "w")
"""
    bench.python(PRELUDE + script)


@needs_root
@on("root", "user", "docker")
def test_a_gpus_device_can_be_opened_and_a_disks_cannot(bench):
    """Each is the null device under another name, in a /dev of the test's own."""
    null = Path("/dev/null").stat().st_rdev

    def make():
        mount("tmpfs", "/dev", "tmpfs")
        Path("/dev/shm").mkdir()
        for path in ("/dev/null", "/dev/nvidia0", "/dev/sda", bench.work / "device"):
            os.mknod(path, stat.S_IFCHR, null)
            Path(path).chmod(0o666)

    with_mounts(bench, make)
    script = """
assert os.fstat(os.open("/dev/nvidia0", os.O_RDWR)).st_rdev == int(sys.argv[1])
fails(errno.EACCES, os.open, "device", os.O_RDWR)
fails(errno.EACCES if P("/dev/sda").exists() else errno.ENOENT, os.open, "/dev/sda", os.O_RDWR)
"""
    ran = bench.run("sandbox-driver", "everywhere", "--", PYTHON, "-c", PRELUDE + script, null)
    assert ran["code"] == 0, ran["errors"]


@needs_root
@pytest.mark.skipif(not Path("/dev/fuse").exists(), reason="it needs FUSE")
@on("root")
def test_a_mount_that_hangs_is_left_out(bench):
    bench.write({"../dead/.keep": ""})
    with Path("/dev/fuse").open("r+b", buffering=0) as unanswered:
        options = f"fd={unanswered.fileno()},rootmode=40000,user_id=0,group_id=0"
        with_mounts(bench, lambda: mount("dead", bench.files / "dead", "fuse", options=options))
        assert str(bench.files / "dead") in bench.python("pass")["findings"]["sandbox-dead-mounts"]


@needs_root
@on("user", "apparmor")
def test_a_command_that_would_fill_the_disk_is_stopped(bench):
    image = bench.top / "disk"
    with image.open("wb") as file:
        file.truncate(64 << 20)
    subprocess.run(["/sbin/mkfs.ext4", "-q", "-E", f"root_owner={USER}:{USER}", image], check=True)
    with_mounts(
        bench, lambda: subprocess.run(["mount", "-o", "loop", image, bench.tmp], check=True)
    )
    fill = "head -c 40000000 /dev/zero >big; sleep 30"
    ran = bench.run("sandbox-driver", "--", "sh", "-c", fill)
    assert ran["code"] == 137 and str(bench.tmp) in ran["findings"]["sandbox-disk-full"]


@on("root", "user", "docker", "no-landlock")
def test_other_programs_are_out_of_reach(bench):
    path, abstract = str(bench.top / "service"), f"\0{bench.top.name}"
    script = """
try: os.kill(int(sys.argv[1]), 9)
except (ProcessLookupError, PermissionError): pass
for name in (sys.argv[2], "\\0" + sys.argv[3]):
    fails(errno.ECONNREFUSED, socket.socket(socket.AF_UNIX).connect, name)
for name in ("own", "\\0own" + sys.argv[3], sys.argv[4] + "/s"):
    server = socket.socket(socket.AF_UNIX); server.bind(name); server.listen()
    socket.socket(socket.AF_UNIX).connect(name)
own = subprocess.Popen(["sleep", "60"], start_new_session=True)
os.killpg(own.pid, 15); assert own.wait() == -15
"""
    with (
        bench.start("sleep", "60") as other,
        socket.socket(socket.AF_UNIX) as by_path,
        socket.socket(socket.AF_UNIX) as by_name,
    ):
        for server, name in ((by_path, path), (by_name, abstract)):
            server.bind(name)
            server.listen()
        Path(path).chmod(0o777)
        arguments = (other.pid, path, abstract[1:], "@SHARED@")
        try:
            ran = bench.python(PRELUDE + script, *arguments, options=["everywhere"])
            assert other.poll() is None
        finally:
            other.kill()
    assert path in ran["findings"]["sandbox-refused-sockets"]


@on("user", "apparmor")
def test_a_child_keeps_its_meaning(bench):
    def run(*command, **options):
        return bench.run("sandbox-driver", "--", *command, **options)

    mark = f"60.{os.getpid()}"
    ran = run(
        "sh", "-c", f"(setsid sleep {mark} &); sleep .2; echo tree; sleep .3; echo e >&2; exit 3"
    )
    assert (ran["code"], ran["errors"], ran["tree"][0]) == (3, "e\n", "sh")
    assert "sleep" in ran["tree"] and set(ran["tree"]) <= {"sh", "sleep"}
    wait_for(lambda: not processes_with(mark), 1)
    assert run("sh", "-c", "kill -SEGV $$")["code"] == 139
    assert "cannot run" in run("no-such-program", code=2)


@on(NO_SECCOMP)
def test_namespaces_serve_without_seccomp(bench):
    bench.write({"f": "old"})
    ran = bench.python("open('f', 'w').write('new'); print(open('f').read())")
    assert ran["lines"] == ["new"] and "sandbox-without-seccomp" in ran["findings"]


@on(BARE)
def test_with_no_protection_it_refuses_unless_told(bench):
    touch = ("--", "touch", "made")
    assert "--unprotected" in bench.run("sandbox-driver", "everywhere", *touch, code=1)
    assert "--unprotected" not in bench.run("sandbox-driver", "unprotected", *touch, code=1)
    assert not (bench.work / "made").exists()
    ran = bench.run("sandbox-driver", "everywhere", "unprotected", *touch)
    assert (bench.work / "made").exists() and "sandbox-off" in ran["findings"]


@pytest.mark.parametrize(
    ("bench", "present", "words"),
    [("user", True, "overlays"), ("apparmor", True, "denied"), (BARE, False, "Linux 5.9")],
    indirect=["bench"],
)
def test_doctor_names_the_protection(bench, present, words):
    checks = bench.run("advisor", "doctor", "--format", "json", "--python", "/no/python")["checks"]
    row = next(check for check in checks if check["name"] == "Sandbox")
    assert row["present"] == present and words in row["detail"]


RANDOM_CALLS = """
import random
dice = random.Random(1)
def name(): return "/".join(dice.choices("abc", k=dice.randint(1, 3)))
def write(how):
    with open(name(), how) as file: file.write(str(dice.random()))
def status(path): found = os.lstat(path); return found.st_mode
calls = [
    lambda: write("w"), lambda: write("a"), lambda: write("x"), lambda: P(name()).read_text(),
    lambda: os.mkdir(name()), lambda: os.mkdir(name()), lambda: os.rmdir(name()),
    lambda: os.remove(name()), lambda: os.rename(name(), name()), lambda: status(name()),
    lambda: os.symlink(name(), name()), lambda: os.readlink(name()),
    lambda: sorted(os.listdir(name())), lambda: os.truncate(name(), 2),
]
for top in sorted(os.listdir()):
    os.chdir(top)
    for _ in range(40):
        try: print(top, dice.choice(calls)())
        except OSError: print(top, "fails")
    print(sorted((folder, sorted(files)) for folder, _, files in os.walk(".")))
    os.chdir("..")
"""


@on("user", "apparmor")
def test_random_calls_end_as_they_would_outside(bench):
    names = ("a/a/a", "a/a/b", "a/b/c", "a/c", "b/a/b", "b/b", "c")
    bench.write({f"{top}/{name}": name for top in range(40) for name in names})
    inside = bench.python(PRELUDE + RANDOM_CALLS)["lines"]
    outside, _ = bench.start(PYTHON, "-c", PRELUDE + RANDOM_CALLS).communicate()
    assert inside == [line.strip() for line in outside.splitlines()]
