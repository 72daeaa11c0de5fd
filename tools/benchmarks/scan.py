"""Counting and sizing: a large tree against `find`, and ten times the shards."""

import io
import os
import subprocess
import tarfile
import time
from pathlib import Path
from statistics import median

from PIL import Image

from loaders.bench import ROOT, advisor

from .ratios import print_row

FOLDERS, FILES_EACH = 1000, 1300
SAMPLES_A_SHARD = 100


def _jpeg(side: int) -> bytes:
    buffer = io.BytesIO()
    Image.effect_noise((side, side), 40).save(buffer, "JPEG")
    return buffer.getvalue()


def _make_tree(root: Path) -> Path:
    content = _jpeg(8)
    for folder in (root / f"n{index:08}" for index in range(FOLDERS)):
        if not (folder / f"{folder.name}_{FILES_EACH - 1}.JPEG").exists():
            folder.mkdir(parents=True, exist_ok=True)
            for index in range(FILES_EACH):
                (folder / f"{folder.name}_{index}.JPEG").write_bytes(content)
    return root


def _make_shards(root: Path, count: int) -> Path:
    content, shard = _jpeg(64), io.BytesIO()
    with tarfile.open(fileobj=shard, mode="w") as tar:
        for index in range(SAMPLES_A_SHARD):
            member = tarfile.TarInfo(f"{index}.jpg")
            member.size = len(content)
            tar.addfile(member, io.BytesIO(content))
    root.mkdir(exist_ok=True)
    for index in range(count):
        (root / f"{index:05}.tar").write_bytes(shard.getvalue())
    return root


def seconds_and_megabytes(command: list[str]) -> tuple[float, float]:
    start = time.perf_counter()
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    assert status == 0, command
    return time.perf_counter() - start, usage.ru_maxrss * 1024 / 1e6


def run(_photos: list[Path], rounds: int, work: Path) -> None:
    tree = _make_tree(work / "tree")
    datasets = {"advisor, 1.3 million files": (tree, FOLDERS * FILES_EACH)}
    for count in (200, 2000):
        datasets[f"advisor, {count} shards"] = (
            _make_shards(work / f"shards-{count}", count),
            count * SAMPLES_A_SHARD,
        )
    os.sync()
    commands = {"find -printf %s, 1.3 million files": ["find", str(tree), "-printf", "%s\n"]}
    for name, (folder, samples) in datasets.items():
        flags = ["profile", "--loader", "synthetic", "--data", str(folder)]  # a scan, and no probe
        found = advisor(*flags)["dataset"]
        assert (found["samples"], found["exact"]) == (samples, True), found
        commands[name] = [str(ROOT / "build/advisor"), *flags]
    runs = [{name: seconds_and_megabytes(c) for name, c in commands.items()} for _ in range(rounds)]
    print_row("Scan", "Seconds", "Peak MB")
    print_row(*["---"] * 3)
    for name in commands:
        print_row(
            name, f"{median(r[name][0] for r in runs):.2f}", f"{max(r[name][1] for r in runs):.0f}"
        )
    print(flush=True)
