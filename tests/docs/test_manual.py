"""Runs what the README and docs/ show, checks the output that they quote, and follows their links.

docs/how-to/what-pays.md has a test of its own, and tools/check-install covers the ways to install.
"""

import os
import re
import subprocess
import sys

import pytest

from conftest import BINARY, ROOT, python_with, run
from loopback import Server
from test_formats import write_tar
from test_media import encode

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
BLOCKS = {
    f"{page.name}:{text[: found.start()].count(chr(10)) + 1}": found.groups()
    for page in PAGES
    if page.name != "what-pays.md" and (text := page.read_text())
    for found in re.finditer(r"^```sh\n([^`]*?)^```\n(?:\n```\n(.*?)^```)?", text, re.M | re.S)
    if re.search(r"^(advisor|tools/run) ", found[1], re.M)
}
# What cannot succeed here must still get past its flags: it needs a GPU, or all of the feeds.
ADVISOR = """
advisor() {
  case "$*" in
    *--train-cmd*) "$BINARY" "$@" --time-limit 5s || [ $? -eq 1 ] ;;
    "catalog update"*) "$BINARY" "$@" --base-url "$FEEDS" || [ $? -eq 1 ] ;;
    *) "$BINARY" "$@" ;;
  esac
}
"""


def script(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f"#!/bin/sh\n{text}\n")
    path.chmod(0o755)


def furnish(folder, commands, photos, profile):
    """With the files that the docs take a reader to have."""
    (folder / "examples").symlink_to(ROOT / "examples")
    (folder / "photos").symlink_to(photos)
    (folder / "job.json").write_bytes(profile.read_bytes())
    script(folder / "feed", "while :; do sleep 0.01; echo batch 8; done")
    if " -- python" in commands:
        script(folder / "bin/python", f'exec {python_with("torch")} -B "$@"')
    if ".venv" in commands:
        script(folder / ".venv/bin/python", f'exec {python_with("torch")} -B "$@"')
        for name in ("net.py", "train.py"):
            (folder / name).write_bytes((ROOT / "examples/audio.py").read_bytes())
    if "chats.jsonl" in commands:
        turns = '[{"role": "user", "content": "Why?"}, {"role": "assistant", "content": "So."}]'
        (folder / "chats.jsonl").write_text(f'{{"messages": {turns}}}\n' * 1000)
    if "train.csv" in commands:
        (folder / "train.csv").write_text("path,label\nphotos/class0/0.jpg,0\n")
    if "speech/" in commands:
        encode(folder / "speech/a.flac", "sine=d=1")
        encode(folder / "videos/a.mp4", "testsrc2=d=3:s=64x64", "-preset ultrafast")
    if ".tar" in commands:
        for index in range(128):
            write_tar(folder / f"train-{index:03}.tar", 1)
    if re.search("^advisor (report|export)", commands):
        (folder / "jobs").mkdir()
        for name in ("plan", "main", "branch", "jobs/a", "jobs/b"):
            run("recommend", "--profile", profile, "--cloud", "aws", "-o", folder / f"{name}.json")


@pytest.mark.parametrize("place", BLOCKS)
def test_the_commands_run_and_print_what_is_quoted(
    place, tmp_path, photos, saved_profile, no_proxy
):
    commands, quoted = BLOCKS[place]
    commands = commands.replace("tools/run", "advisor").replace("tools/test\n", "")
    furnish(tmp_path, commands, photos, saved_profile)
    with Server() as feeds:
        done = subprocess.run(
            ["bash", "-ec", f"PATH={tmp_path}/bin:$PATH{ADVISOR}{commands}"],
            cwd=tmp_path,
            env=os.environ | {"BINARY": BINARY, "FEEDS": feeds.url, "XDG_DATA_HOME": str(tmp_path)},
            capture_output=True,
            text=True,
        )
    assert done.returncode == 0, done.stderr
    printed = (done.stderr + done.stdout).splitlines()
    assert [line for line in (quoted or "").splitlines() if line not in ["...", *printed]] == []


def test_the_python_example_runs():
    code = re.search(r"```python\n(.*?)```", (ROOT / "docs/how-to/install.md").read_text(), re.S)[1]
    env = os.environ | {"ADVISOR": BINARY, "PYTHONPATH": str(ROOT / "python")}
    assert "xlarge" in subprocess.check_output([sys.executable, "-Bc", code], env=env, text=True)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_link_leads_somewhere(page):
    for link in re.findall(r"\]\((?!https?:)(.*?)\)", page.read_text()):
        name, _, anchor = link.partition("#")
        target = page.parent / name if name else page
        assert target.exists(), link
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.M)
            assert anchor in [
                re.sub(r"[^\w -]", "", h.lower()).replace(" ", "-") for h in headings
            ], link
