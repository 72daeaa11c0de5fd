"""What the fit and the benchmark share: image sets, and ways to run advisor and the frameworks."""

import json
import os
import subprocess
from dataclasses import asdict, dataclass
from functools import cache
from pathlib import Path
from typing import Any

from PIL import Image

from .pipelines import Setup

ROOT = Path(__file__).parents[2]
ENVIRONMENTS = {
    "pytorch": "torch",
    "pytorch-v2": "torch",
    "tf-data": "tensorflow",
    "mxnet": "mxnet",
    "dali": "dali",
}


@dataclass(frozen=True)
class ImageSet:
    short_side: int | None  # None keeps the files as published
    quality: int | None = 90  # None is PNG

    def make(self, photos: list[Path], parent: Path) -> Path:
        folder = parent / f"{self.short_side or 'published'}-{self.quality or 'png'}"
        (folder / "images").mkdir(parents=True, exist_ok=True)
        for photo in photos:
            target = folder / "images" / f"{photo.stem}.{'jpg' if self.quality else 'png'}"
            if target.exists():
                continue
            if self.short_side is None:
                target.write_bytes(photo.read_bytes())
                continue
            image = Image.open(photo).convert("RGB")
            scale = self.short_side / min(image.size)
            image = image.resize((round(image.width * scale), round(image.height * scale)))
            image.save(target, quality=self.quality, icc_profile=None)
        return folder


def photos_in(folder: Path) -> list[Path]:
    return sorted(path for path in folder.rglob("*") if path.suffix.lower() in (".jpg", ".jpeg"))


@cache
def python_for(loader: str) -> str:
    command = [str(ROOT / "tools/python-env"), ENVIRONMENTS.get(loader, "torch")]
    folder = subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout.strip()
    return f"{folder}/bin/python"


def advisor(*args: object, env: dict[str, str] | None = None, codes: tuple[int, ...] = (0,)) -> Any:
    command = [str(ROOT / "build/advisor"), *map(str, args)]
    done = subprocess.run(
        command, capture_output=True, text=True, env={**os.environ, **(env or {})}
    )
    if done.returncode not in codes:
        raise RuntimeError(f"{' '.join(command)}: {done.stderr}")
    return json.loads(done.stdout)


def save_profile(path: Path, *flags: object, env: dict[str, str] | None = None) -> None:
    path.write_text(json.dumps(advisor("profile", *flags, env=env)))


def local_rate(profile: Path, workers: int, *flags: object) -> float:
    machine = ("--local", "--workers", workers, "--format", "json")
    return float(advisor("predict", "--profile", profile, *machine, *flags)["samples_per_s"]["mid"])


class Stopwatch:
    """A framework's interpreter, waiting for loaders to time."""

    def __init__(self, loader: str) -> None:
        self.loader = loader
        self.process = subprocess.Popen(
            [python_for(loader), "-m", "loaders.stopwatch"],
            cwd=ROOT / "tools",
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
            env={**os.environ, "TF_CPP_MIN_LOG_LEVEL": "2", "PYTHONWARNINGS": "ignore"},
        )

    def time(self, setup: Setup, samples: int, *, witnessed: bool = False) -> dict[str, float]:
        assert self.process.stdin and self.process.stdout
        request = {"loader": self.loader, "setup": asdict(setup), "samples": samples}
        request["witnessed"] = witnessed
        print(json.dumps(request, default=str), file=self.process.stdin, flush=True)
        answer: dict[str, float] = json.loads(self.process.stdout.readline())
        return answer

    def close(self) -> None:
        self.process.communicate()
