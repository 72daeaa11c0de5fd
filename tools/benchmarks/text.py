"""Ten gigabytes of chat, sorted by length: how fast, in how much memory, and how near the truth."""

import json
import random
import subprocess
from pathlib import Path
from statistics import median

from loaders.bench import ROOT, advisor

from .ratios import print_row
from .scan import seconds_and_megabytes

FILE_BYTES = 10e9
DISTINCT_ROWS = 20_000
# Without a tokenizer, a digit counts as a token and a turn as five, so the truth is known.
TOKENS_A_CHAT = 10


def _write(path: Path, size: float) -> tuple[int, int]:
    """Returns the rows and the tokens."""
    dice = random.Random(1)
    lengths = sorted(int(dice.lognormvariate(7, 1)) for _ in range(DISTINCT_ROWS))
    repeats = round(size / sum(length + 80 for length in lengths))
    with path.open("w") as file:
        for length in lengths:
            turns = [
                {"role": "user", "content": ""},
                {"role": "assistant", "content": "7" * length},
            ]
            file.write((json.dumps({"messages": turns}) + "\n") * repeats)
    return repeats * len(lengths), repeats * sum(length + TOKENS_A_CHAT for length in lengths)


def _measure(name: str, path: Path, truth: tuple[int, int], rounds: int) -> None:
    flags = ["profile", "--data", str(path)]
    runs = [seconds_and_megabytes([str(ROOT / "build/advisor"), *flags]) for _ in range(rounds)]
    found = advisor(*flags)["dataset"]
    print_row(
        name,
        f"{median(seconds for seconds, _ in runs):.1f}",
        f"{max(megabytes for _, megabytes in runs):.0f}",
        f"{found['samples'] / truth[0] - 1:+.2%}",
        f"{found['tokens'] / truth[1] - 1:+.2%}",
    )


def run(_photos: list[Path], rounds: int, work: Path) -> None:
    print_row("Text", "Seconds", "Peak MB", "Error in rows", "Error in tokens")
    print_row(*["---"] * 5)
    path, packed = work / "chats.jsonl", work / "chats.jsonl.gz"
    try:
        _measure("10 GB", path, _write(path, FILE_BYTES), rounds)
        truth = _write(path, FILE_BYTES / 10)
        _measure("1 GB", path, truth, rounds)
        subprocess.run(["gzip", "-1", "--force", path], check=True)
        _measure("1 GB, in gzip", packed, truth, rounds)
    finally:
        path.unlink(missing_ok=True)
        packed.unlink(missing_ok=True)
    print(flush=True)
