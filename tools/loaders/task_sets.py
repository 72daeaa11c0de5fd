"""Audio, video, detection sets and tables to time loaders on. FFmpeg encodes the first two."""

import json
import random
import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path

from PIL import Image

from .bench import ROOT, ImageSet, python_for

CODECS = {
    "wav": ["-c:a", "pcm_s16le"],
    "flac": ["-sample_fmt", "s16"],
    "mp3": ["-c:a", "libmp3lame", "-q:a", "4"],
    "ogg": ["-c:a", "libvorbis"],
    "opus": ["-c:a", "libopus", "-b:a", "48k"],
    "h264": ["-c:v", "libx264", "-preset", "veryfast"],
    "hevc": ["-c:v", "libx265", "-preset", "superfast", "-x265-params", "log-level=none"],
    "vp9": ["-c:v", "libvpx-vp9", "-deadline", "realtime", "-cpu-used", "8", "-b:v", "1500k"],
}
BOXES = 7  # in an image, as in COCO
COPIES = 12  # of each image, since Ultralytics keeps the last few hundred decoded


def _ffmpeg(*arguments: object) -> None:
    subprocess.run(["ffmpeg", "-v", "error", "-y", *map(str, arguments)], check=True)


@dataclass(frozen=True)
class Recordings:
    """A warbling tone over noise, of lengths up to twice the mean."""

    codec: str
    rate: int
    channels: int
    seconds: float

    def make(self, _: list[Path], parent: Path) -> Path:
        folder = parent / f"{self.codec}-{self.rate}-{self.channels}-{self.seconds}"
        if not folder.exists():
            (folder / "clips").mkdir(parents=True)
            for index in range(8):
                sound = "0.3*sin(900*t+40*sin(9*t))*sin(5*t)+0.02*random({})"
                channels = "|".join(sound.format(channel) for channel in range(self.channels))
                length = self.seconds * (0.3 + 0.2 * index)
                source = ("-f", "lavfi", "-i", f"aevalsrc={channels}:s={self.rate}:d={length}")
                _ffmpeg(*source, *CODECS[self.codec], folder / f"clips/{index}.{self.codec}")
        return folder


@dataclass(frozen=True)
class Videos:
    """A slow turn over a photo, with grain, at 30 frames a second."""

    codec: str
    height: int
    key_frames_apart: int

    def make(self, photos: list[Path], parent: Path) -> Path:
        folder = parent / f"{self.codec}-{self.height}-{self.key_frames_apart}"
        if not folder.exists():
            (folder / "clips").mkdir(parents=True)
            size = f"{self.height * 8 // 9 * 2}:{self.height}"
            motion = f"scale=400:300,rotate=t/9,crop=256:144,scale={size},noise=alls=5:allf=t"
            first = folder / f"clips/0.{'webm' if self.codec == 'vp9' else 'mp4'}"
            source = ("-loop", 1, "-framerate", 30, "-t", 6, "-i", photos[self.height % 90])
            form = ("-vf", motion, "-pix_fmt", "yuv420p", "-g", self.key_frames_apart)
            _ffmpeg(*source, *form, *CODECS[self.codec], first)
            for index in range(1, 4):
                shutil.copy(first, first.with_stem(str(index)))
        return folder


@dataclass(frozen=True)
class Table:
    of: ImageSet | Recordings

    def make(self, photos: list[Path], parent: Path) -> Path:
        loose = self.of.make(photos, parent)
        folder = parent / f"table-{loose.name}"
        if not folder.exists():
            folder.mkdir()
            command = [python_for("datasets"), "-m", "loaders.task_pipelines"]
            files = [str(loose), str(folder / "train.parquet")]
            subprocess.run(command + files, cwd=ROOT / "tools", check=True, capture_output=True)
        return folder


@dataclass(frozen=True)
class Boxes:
    """With the same random boxes as YOLO and as COCO keep them."""

    of: ImageSet

    def make(self, photos: list[Path], parent: Path) -> Path:
        loose = self.of.make(photos, parent)
        folder = parent / f"boxes-{loose.name}"
        if folder.exists():
            return folder
        for part in ("images", "labels"):
            (folder / part).mkdir(parents=True)
        draw = random.Random(0)
        images, boxes = [], []
        for number, photo in enumerate(sorted(loose.glob("*/*")) * COPIES):
            name = f"{number:05}{photo.suffix}"
            (folder / "images" / name).hardlink_to(photo)
            width, height = Image.open(photo).size
            images.append({"id": number, "file_name": name, "width": width, "height": height})
            corners = [(draw.uniform(0, 0.7), draw.uniform(0, 0.7)) for _ in range(BOXES)]
            lines = [f"0 {x + 0.15} {y + 0.15} 0.3 0.3\n" for x, y in corners]
            (folder / f"labels/{number:05}.txt").write_text("".join(lines))
            for x, y in corners:
                box = [x * width, y * height, 0.3 * width, 0.3 * height]
                boxes.append({"image_id": number, "category_id": 1, "bbox": box})
        coco = {
            "images": images,
            "annotations": [{"id": number, **box} for number, box in enumerate(boxes)],
            "categories": [{"id": 1, "name": "thing"}],
        }
        (folder / "instances.json").write_text(json.dumps(coco))
        return folder


TaskSet = ImageSet | Recordings | Videos | Table | Boxes
