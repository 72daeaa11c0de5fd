"""The usual loaders of speech, video, detection and tables, in their own libraries.

Run as a program, it packs a folder into Parquet with `datasets`: task_pipelines FOLDER FILE.
"""

import functools
import itertools
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

from .pipelines import MEAN, STD, Setup, staged_loader, torch_loader

SAMPLE_RATE = 16_000
FRAMES, FRAME_STRIDE = 16, 4


def speech(setup: Setup) -> Any:
    """soundfile, and torchaudio's resampling and mel spectrogram; padded to the batch's longest."""
    import soundfile
    import torch
    from torchaudio import transforms as t

    resampler = functools.cache(lambda rate: t.Resample(rate, SAMPLE_RATE))
    mel = t.MelSpectrogram(SAMPLE_RATE, n_fft=400, hop_length=160, n_mels=80)

    def to_one_channel(sound: tuple[Any, int]) -> Any:
        wave = torch.from_numpy(sound[0])
        return resampler(sound[1])(wave if wave.ndim == 1 else wave.T.sum(0) / wave.shape[1])

    steps: list[Callable[[Any], Any]] = [
        lambda path: path,
        lambda path: soundfile.read(path, dtype="float32"),
        to_one_channel,
        lambda wave: mel(wave).clamp(min=1e-10).log().T,
    ]
    return staged_loader(setup, steps, torch.nn.utils.rnn.pad_sequence)


def video(setup: Setup) -> Any:
    """torchcodec, with a clip from a random place and the v2 transforms."""
    import torch
    from torchcodec.decoders import VideoDecoder
    from torchvision.transforms import v2 as t

    places = itertools.count(0.5, 0.618034)  # as even as random ones, and steadier over few clips

    def clip(decoder: Any) -> Any:
        span = (FRAMES - 1) * FRAME_STRIDE + 1
        start = int(next(places) % 1 * (len(decoder) - span + 1))
        return decoder.get_frames_in_range(start, start + span, FRAME_STRIDE).data

    to_float = t.ToDtype(torch.float32, scale=True)
    steps: list[Callable[[Any], Any]] = [
        lambda path: VideoDecoder(path, seek_mode="approximate"),
        clip,
        t.RandomResizedCrop(setup.output_size),
        t.Compose([t.RandomHorizontalFlip(), to_float, t.Normalize(MEAN, STD)]),
    ]
    return staged_loader(setup, steps)


def _table(setup: Setup) -> Any:
    import datasets

    datasets.disable_progress_bars()
    return datasets.Dataset.from_parquet(
        str(setup.folder / "train.parquet"), cache_dir=str(setup.folder.parent / "cache")
    )


def datasets_images(setup: Setup) -> Any:
    """A column of images in `datasets`, with Pillow and the classic transforms."""
    from torchvision import transforms as t

    table = _table(setup)
    crop = t.RandomResizedCrop(setup.output_size)
    transform = t.Compose([crop, t.RandomHorizontalFlip(), t.ToTensor(), t.Normalize(MEAN, STD)])
    return torch_loader(
        setup, lambda index: transform(table[index]["sample"].convert("RGB")), len(table)
    )


def datasets_speech(setup: Setup) -> Any:
    """A column of audio in `datasets`, and Whisper's features, which always span 30 seconds."""
    import datasets
    from transformers import WhisperFeatureExtractor

    table = _table(setup).cast_column("sample", datasets.Audio(sampling_rate=SAMPLE_RATE))
    features = WhisperFeatureExtractor()

    def get(index: int) -> Any:
        wave = table[index]["sample"]["array"]
        return features(wave, sampling_rate=SAMPLE_RATE).input_features[0]

    return torch_loader(setup, get, len(table))


def yolo(setup: Setup) -> Any:
    """Ultralytics' dataset for training, with its default mosaic and colour changes."""
    from ultralytics.cfg import get_cfg
    from ultralytics.data import build_yolo_dataset

    settings = get_cfg(overrides={"imgsz": setup.output_size})
    names = {"names": {0: "thing"}, "nc": 1, "channels": 3}
    images = build_yolo_dataset(settings, str(setup.folder / "images"), setup.batch_size, names)
    return torch_loader(setup, images.__getitem__, len(images), images.collate_fn)


def detection(setup: Setup) -> Any:
    """torchvision's CocoDetection, resized with its boxes and flipped."""
    import torch
    from torchvision import datasets
    from torchvision.transforms import v2 as t

    size = (setup.output_size, setup.output_size)
    to_float = t.ToDtype(torch.float32, scale=True)
    steps = [t.ToImage(), t.Resize(size), t.RandomHorizontalFlip(), to_float]
    coco = datasets.CocoDetection(
        setup.folder / "images",
        setup.folder / "instances.json",
        transforms=t.Compose([*steps, t.Normalize(MEAN, STD)]),
    )
    images = datasets.wrap_dataset_for_transforms_v2(coco, target_keys=("boxes", "labels"))

    def collate(batch: list[Any]) -> Any:
        return torch.stack([image for image, _ in batch]), [target for _, target in batch]

    return torch_loader(setup, images.__getitem__, len(images), collate)


TASK_PIPELINES = {
    "speech": speech,
    "video": video,
    "datasets": datasets_images,
    "datasets-speech": datasets_speech,
    "yolo": yolo,
    "detection": detection,
}


def pack(folder: Path, table: Path) -> None:
    import datasets

    files = sorted(folder.glob("*/*"))
    kind = datasets.Image() if files[0].suffix in (".jpg", ".png") else datasets.Audio()
    rows = {"sample": [{"bytes": file.read_bytes(), "path": file.name} for file in files]}
    datasets.Dataset.from_dict(rows, datasets.Features({"sample": kind})).to_parquet(table)


if __name__ == "__main__":
    pack(Path(sys.argv[1]), Path(sys.argv[2]))
