"""Real loaders of speech, video, detection and tables, predicted from their data alone; and the
native probe's decoding against bare loops over its libraries.

Each real run has a witness, and is scaled to the speed that the machine had for the probe.
"""

import json
import subprocess
import sys
from pathlib import Path

from PIL import Image

from common.tables import Record
from loaders.bench import ROOT, ImageSet, Stopwatch, advisor, local_rate, save_profile
from loaders.pipelines import Setup
from loaders.task_sets import Boxes, Recordings, Table, TaskSet, Videos
from loaders.witness import Witness, share_its_cpu

from .ratios import Pairs

PHOTOS = slice(150, 246)  # none of these photos or sets was used in the fit
RECORDINGS = [
    Recordings("wav", 48_000, 1, 6),
    Recordings("flac", 44_100, 2, 7),
    Recordings("mp3", 48_000, 1, 5),
    Recordings("ogg", 44_100, 2, 10),
    Recordings("opus", 48_000, 2, 11),
]
VIDEOS = [Videos("h264", 540, 120), Videos("hevc", 360, 60), Videos("vp9", 288, 60)]
# Each loader's batch, and its sets with their output sizes.
CASES: dict[str, tuple[int, list[tuple[TaskSet, int]]]] = {
    "speech": (16, [(each, 224) for each in RECORDINGS]),
    "datasets-speech": (16, [(Table(each), 224) for each in RECORDINGS[1:3]]),
    "video": (2, [(each, 224) for each in VIDEOS]),
    "datasets": (32, [(Table(ImageSet(side)), 224) for side in (192, 768)]),
    "pytorch-uint8": (32, [(ImageSet(side), 224) for side in (192, 768)]),
    "yolo": (8, [(Boxes(ImageSet(384)), 512), (Boxes(ImageSet(768)), 640)]),
    "detection": (8, [(Boxes(ImageSet(384)), 512), (Boxes(ImageSet(768)), 640)]),
}
REAL_RUN_S = 1.5


def _reference_ms(profile: Record) -> float:
    return float((profile["media_probe"] or profile["cpu_probe"])["reference_ms"]["decode"])


def run(photos: list[Path], rounds: int, work: Path) -> None:
    pairs, profile = Pairs(), work / "profile.json"
    for loader, (batch, sets) in CASES.items():
        folders = [(each.make(photos[PHOTOS], work), size) for each, size in sets]
        watch = Stopwatch(loader)
        for folder, size in folders * rounds:
            print(loader, folder.name, file=sys.stderr, flush=True)
            job = ("--loader", loader, "--input-size", size, "--batch-size", batch)
            save_profile(profile, "--data", folder, *job, "--time-limit", "3s")
            predicted = local_rate(profile, 1, "--storage", "ram")
            samples = max(int(REAL_RUN_S * predicted), 4 * batch)
            timing = watch.time(Setup(folder, size, 1, batch), samples, witnessed=True)
            slowdown = timing["reference_ms"] / _reference_ms(json.loads(profile.read_text()))
            real = 1e3 / timing["wall_ms"] * slowdown
            pairs.add((loader, folder.name), predicted, real)
        watch.close()
    pairs.print("Loader", "Data")


def _bare_rate(library: str, folder: Path, profile: Record) -> float:
    files = sorted(map(str, folder.glob("*/*")))
    command = [str(ROOT / "build/advisor-bare-media"), library, *files]
    witness = Witness()
    rate = float(subprocess.check_output(command, preexec_fn=share_its_cpu))
    return rate * witness.finish() / _reference_ms(profile)


def run_decoding(photos: list[Path], rounds: int, work: Path) -> None:
    tiffs = work / "tiff"
    (tiffs / "images").mkdir(parents=True, exist_ok=True)
    for photo in photos[PHOTOS]:
        Image.open(photo).convert("RGB").save(
            tiffs / f"images/{photo.stem}.tif", compression="tiff_lzw"
        )
    sets: list[TaskSet] = [*RECORDINGS, *VIDEOS]
    media = [each.make(photos[PHOTOS], work) for each in sets]
    pairs, limit = Pairs(), ("--time-limit", "3s")
    for _ in range(rounds):
        profile = advisor("profile", "--data", tiffs, *limit)
        rate = 1e3 / profile["cpu_probe"]["stage_ms"]["decode"]
        pairs.add(("libtiff", "lzw"), rate, _bare_rate("tiff", tiffs, profile))
        for folder in media:
            is_video = folder.name.startswith(("h264", "hevc", "vp9"))
            # With every frame kept, it decodes the whole file, as the bare loop does.
            whole = ("--frames", 180, "--frame-stride", 1) if is_video else ()
            profile = advisor("profile", "--data", folder, *whole, *limit)
            clip = profile["media_probe"]["work"]
            rate = 1e3 / (clip["open_ms"] + clip["decode_ms"])
            pairs.add(("FFmpeg", folder.name), rate, _bare_rate("ffmpeg", folder, profile))
            if not is_video:
                real = _bare_rate("sndfile", folder, profile)
                pairs.add(("libsndfile", folder.name), 1e3 / clip["sndfile_ms"], real)
    pairs.print("Library", "Data")
