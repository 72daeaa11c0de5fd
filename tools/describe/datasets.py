"""Regenerates profiles/datasets from published sizes and a sample of ImageNet photos."""

import argparse
import json
import subprocess
from pathlib import Path
from typing import Any

from common.jsonfile import write_json

ROOT = Path(__file__).parents[2]


def imagenet(photos: Path) -> dict[str, Any]:
    command = [str(ROOT / "tools/run"), "profile", "--data", str(photos)]
    sample = json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)[
        "dataset"
    ]
    images = 1_281_167
    tar_overhead = 768  # a header, and half a block of padding on average
    return {
        "name": "imagenet-1k",
        "format": "image-folder",
        "source": "ILSVRC 2012 (Russakovsky et al.): the size of ILSVRC2012_img_train.tar; "
        f"pixels from {sample['samples']} photos of EliSchwartz/imagenet-sample-images",
        "samples": images,
        "validation_samples": 50_000,
        "bytes": 147_897_477_120 - images * tar_overhead,
        "mean_pixels": round(sample["mean_pixels"]),
        "headers_read": sample["samples"],
    }


COCO = {
    "name": "coco2017",
    "format": "image-folder",
    "source": "COCO 2017 (Lin et al.): the size of train2017.zip; "
    "the mean image of about 578x484 is unverified",
    "samples": 118_287,
    "validation_samples": 5_000,
    "bytes": 19_336_861_798,
    "mean_pixels": 578 * 484,
    "max_pixels": 640 * 640,
}
CIFAR = {
    "name": "cifar10",
    "format": "arrays",
    "source": "CIFAR-10 (Krizhevsky): 32x32 RGB arrays, which loaders hold in memory",
    "samples": 50_000,
    "validation_samples": 10_000,
    "bytes": 50_000 * 32 * 32 * 3,
    "mean_pixels": 32 * 32,
    "max_pixels": 32 * 32,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("photos", type=Path, help="a folder of ImageNet training photos")
    for dataset in (imagenet(parser.parse_args().photos), COCO, CIFAR):
        write_json(ROOT / f"profiles/datasets/{dataset['name']}.json", {**dataset, "exact": True})


if __name__ == "__main__":
    main()
