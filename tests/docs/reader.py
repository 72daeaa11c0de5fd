"""A folder like a reader's, in which the shell blocks of one page run in order.

A block finds what earlier blocks wrote. It also finds each of FILES that it names.
"""

import json
import os
import re
import shutil
import subprocess
import sys

from conftest import BINARY, ROOT, python_with, run
from family_configs import sized
from test_formats import write_tar
from test_media import encode
from test_quota import G, aws_rows

# Probes that would take 30 s are cut short. Downloads go to a server with no feeds, so they get
# past their flags and then fail with 1; tests/catalog/ gives them the feeds.
ADVISOR = """
case "$*" in
  "catalog update"*) "$BINARY" "$@" --base-url "$SERVER" || [ $? -eq 1 ] ;;
  *--time-limit* | *" -- "* | *--train-cmd*) exec "$BINARY" "$@" ;;
  *.py:make_loader* | *--loader-cmd* | *"--data "*/" "*) exec "$BINARY" "$@" --time-limit 8s ;;
  *) exec "$BINARY" "$@" ;;
esac
"""
NEEDS_TORCH = r" -- +(\\\n *)?(python|torchrun|accelerate)|--train-cmd|\.venv|\.py:\w"
AGE_OF_PRICES = r"(?m)^advisor: .*prices are \d+ days? old.*\n"  # which changes each day
HUB = {"Qwen/Qwen3-8B": sized("qwen3", 151936, 4096, 12288, 36, 32, 8)}
CHAT = {"messages": [{"role": "user", "content": "Why?"}, {"role": "assistant", "content": "So."}]}
TRAINING = """
if __name__ == "__main__":
    model = make_model()[0].cuda()
    optimizer = torch.optim.AdamW(model.parameters())
    for epoch in range(30):
        for clips, labels in make_loader(1, 8):
            nn.functional.cross_entropy(model(clips.cuda()), labels.cuda()).backward()
            optimizer.step()
            optimizer.zero_grad()
"""


def script(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f"#!/bin/sh\n{text}\n")
    path.chmod(0o755)


def text(content):
    return lambda path, _: path.write_text(content)


def plan(path, reader):
    path.parent.mkdir(exist_ok=True)
    run("recommend", "--profile", reader.profile, "--cloud", "aws", "-o", path)


def shards(path, _):
    for index in range(128):
        write_tar(path.with_name(f"train-{index:03}.tar"), 1)


def slurm_listing(path, _):
    shutil.copy(ROOT / "tests/catalog/slurm" / path.name, path)


AUDIO = (ROOT / "examples/audio.py").read_text()
FILES = {
    "photos": lambda path, reader: path.symlink_to(reader.photos),
    "job.json": lambda path, reader: shutil.copy(reader.profile, path),
    "plan.json": plan,
    "main.json": plan,
    "branch.json": plan,
    "jobs/": lambda path, reader: [plan(path / name, reader) for name in ("a.json", "b.json")],
    "net.py": text(AUDIO),
    "train.py": text(AUDIO + TRAINING),
    "feed": lambda path, _: script(path, "while :; do sleep 0.01; echo batch 8; done"),
    "chats.jsonl": text(f"{json.dumps(CHAT)}\n" * 1000),
    "train.csv": text("path,label\nphotos/class0/0.jpg,0\n"),
    "train-{": shards,
    "speech/": lambda path, _: encode(path / "a.flac", "sine=d=1"),
    "videos/": lambda path, _: encode(path / "a.mp4", "testsrc2=d=3:s=64x64", "-preset ultrafast"),
    "nodes.txt": slurm_listing,
    "partitions.txt": slurm_listing,
    "quota.json": text(json.dumps({"Quotas": aws_rows({G: 16})})),
}


class Reader:
    def __init__(self, folder, photos, profile, server):
        self.folder, self.photos, self.profile = folder, photos, profile
        (folder / "examples").symlink_to(ROOT / "examples")
        self.furnish("photos")  # which lists of paths name too
        for name in ("bin/advisor", "tools/run"):
            script(folder / name, ADVISOR)
        for name, config in HUB.items():
            server.routes[f"{name}/resolve/main/config.json"] = config
        self.environment = {
            name: value
            for name, value in os.environ.items()
            if not name.startswith(("HF_", "HUGGING"))
        } | {
            "PATH": f"{folder}/bin:{os.environ['PATH']}",
            "ADVISOR": str(folder / "bin/advisor"),
            "BINARY": BINARY,
            "SERVER": server.url,
            "HF_ENDPOINT": server.url,
            "HF_HOME": str(folder / "huggingface"),
            "XDG_DATA_HOME": str(folder),
        }

    def furnish(self, commands):
        for name, make in FILES.items():
            first = re.search(rf"(-o |--save |> |examples/)?{re.escape(name)}", commands)
            if first and not first[1] and not (self.folder / name).exists():
                make(self.folder / name, self)

    def run(self, commands):
        """What a terminal would show. It skips the test if the commands need a missing PyTorch."""
        needs_torch = re.search(NEEDS_TORCH, commands)
        python = python_with("torch") if needs_torch else sys.executable
        for name in ("bin/python", "bin/python3", ".venv/bin/python"):
            script(self.folder / name, f'exec {python} -B "$@"')
        script(self.folder / "bin/torchrun", f'exec {python} -B -m torch.distributed.run "$@"')
        self.furnish(commands)
        done = subprocess.run(
            ["bash", "-e", "-o", "pipefail", "-c", commands],
            cwd=self.folder,
            env=self.environment | {"PYTHONPATH": str(ROOT / "python")},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            timeout=600,
        )
        assert done.returncode == 0, f"exit code {done.returncode}:\n{commands}\n{done.stdout}"
        return re.sub(AGE_OF_PRICES, "", done.stdout)
