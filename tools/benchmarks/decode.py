"""The native probe's decode stage against a bare libjpeg-turbo loop."""

import subprocess
from pathlib import Path

from loaders.bench import ROOT, ImageSet, advisor

from .ratios import Pairs


def run(photos: list[Path], rounds: int, work: Path) -> None:
    folder = ImageSet(384).make(photos[150:246], work)
    files = sorted(map(str, folder.glob("*/*")))
    pairs = Pairs()
    for _ in range(rounds):
        probe = advisor("profile", "--data", folder)["cpu_probe"]
        two = next(rate for rate in probe["scaling"] if rate["threads"] == 2)
        probed = {
            1: 1e3 / probe["stage_ms"]["decode"],
            2: two["samples_per_s"] / two["decode_share"],
        }
        for threads, rate in probed.items():
            command = [str(ROOT / "build/advisor-bare-decode"), str(threads), *files]
            pairs.add((str(threads),), rate, float(subprocess.check_output(command)))
    pairs.print("Threads")
