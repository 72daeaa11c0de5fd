"""A real PyTorch training loop with a small model on one CPU thread, against `predict --local`."""

import math
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from statistics import median

from loaders.bench import ImageSet, Stopwatch, local_rate, save_profile
from loaders.pipelines import Setup

from .ratios import Pairs

BATCH = 32
WIDTHS = (4, 8, 16, 24, 32, 40, 48, 64, 80, 96)  # channels of the model
STEP_SHARES = {"loader-bound": 0.15, "balanced": 1.0, "step-bound": 2.0}  # of a worker's time
THROTTLE_BYTES_S = 10 << 20


def _step_rate(watch: Stopwatch, folder: Path, width: int) -> float:
    return 1e3 / watch.time(Setup(folder, 224, 0, BATCH, model_width=width), 192)["wall_ms"]


def _widths_for_cases(watch: Stopwatch, folder: Path) -> dict[str, int]:
    """Which model is balanced depends on the machine."""
    loader_ms = median(watch.time(Setup(folder, 224, 1, BATCH), 192)["wall_ms"] for _ in range(3))
    shares = {width: 1e3 / _step_rate(watch, folder, width) / loader_ms for width in WIDTHS}

    def nearest(share: float) -> int:
        return min(WIDTHS, key=lambda width: abs(math.log(shares[width] / share)))

    return {case: nearest(share) for case, share in STEP_SHARES.items()}


def run(photos: list[Path], rounds: int, work: Path) -> None:
    folder = ImageSet(384).make(photos[150:246], work)
    watch, pairs = Stopwatch("pytorch"), Pairs()
    widths = _widths_for_cases(watch, folder)
    for _ in range(rounds):
        for case, width in widths.items():
            save_profile(work / "native.json", "--data", folder, "--time-limit", "2s")
            flags = ("--storage", "ram", "--cpu-step-rate", _step_rate(watch, folder, width))
            for workers in (1, 2):
                predicted = local_rate(work / "native.json", workers, *flags)
                real = watch.time(Setup(folder, 224, workers, BATCH, model_width=width), 256)
                pairs.add((case, str(workers)), predicted, 1e3 / real["wall_ms"])
    watch.close()
    pairs.print("Training loop", "Workers")


@contextmanager
def _throttled_reads(path: Path) -> Iterator[None]:
    """Puts this process, and so its children, in a control group of its own. Needs root."""
    device = Path(f"/sys/dev/block/{os.major(path.stat().st_dev)}:{os.minor(path.stat().st_dev)}")
    disk = device.resolve().parent if (device / "partition").exists() else device
    number = (disk / "dev").read_text().strip()
    version_1 = Path("/sys/fs/cgroup/blkio").is_dir()
    mount = Path("/sys/fs/cgroup/blkio" if version_1 else "/sys/fs/cgroup")
    lines = Path("/proc/self/cgroup").read_text().splitlines()
    home = next(line.split(":")[2] for line in lines if (":blkio:" if version_1 else "0::") in line)
    group = mount / "advisor-benchmark"
    group.mkdir()
    try:
        if version_1:
            (group / "blkio.throttle.read_bps_device").write_text(f"{number} {THROTTLE_BYTES_S}")
        else:
            (group / "io.max").write_text(f"{number} rbps={THROTTLE_BYTES_S}")
        (group / "cgroup.procs").write_text(str(os.getpid()))
        yield
    finally:
        (mount / home.lstrip("/") / "cgroup.procs").write_text(str(os.getpid()))
        group.rmdir()


def _drop_from_page_cache(folder: Path) -> None:
    for path in folder.glob("*/*"):
        with path.open("rb") as file:
            os.fsync(file.fileno())
            os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)


def run_throttled(photos: list[Path], rounds: int, work: Path) -> None:
    folder = ImageSet(None).make(photos, work)
    width = 8
    pairs = Pairs()
    with _throttled_reads(folder):
        watch = Stopwatch("pytorch")
        step_rate = _step_rate(watch, folder, width)
        for _ in range(rounds):
            save_profile(work / "native.json", "--data", folder)
            predicted = local_rate(work / "native.json", 1, "--cpu-step-rate", step_rate)
            _drop_from_page_cache(folder)
            # Fewer samples than files, so that every read is cold.
            real_ms = watch.time(Setup(folder, 224, 1, BATCH, model_width=width), 192)["wall_ms"]
            pairs.add(
                (f"reads held to {THROTTLE_BYTES_S >> 20} MiB/s", "1"), predicted, 1e3 / real_ms
            )
        watch.close()
    pairs.print("Training loop", "Workers")
