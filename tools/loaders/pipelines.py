"""The usual ImageNet training pipeline in each framework, which can stop after any stage.

Each imports its framework only when called, since they cannot share an environment.
"""

import functools
import io
import os
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

STAGES = ("read", "decode", "resize", "normalize", "handoff")
MEAN, STD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)
ENDLESS = 200_000  # samples in an epoch, so that no run meets the end of one


@dataclass(frozen=True)
class Setup:
    folder: Path
    output_size: int
    workers: int
    batch_size: int
    last_stage: str = "handoff"
    model_width: int = 0  # above zero, a model of that many channels trains on the batches

    def files(self) -> list[str]:
        return sorted(str(path) for path in self.folder.glob("*/*"))

    def reaches(self, stage: str) -> bool:
        return STAGES.index(stage) <= STAGES.index(self.last_stage)


def torch_loader(setup: Setup, get: Callable[[int], Any], count: int, collate: Any = None) -> Any:
    import torch

    class Endless(torch.utils.data.Dataset):
        def __len__(self) -> int:
            return ENDLESS

        def __getitem__(self, index: int) -> Any:
            sample = get(index % count)
            return sample if setup.reaches("handoff") else 0

    return torch.utils.data.DataLoader(
        Endless(),
        batch_size=setup.batch_size,
        num_workers=setup.workers,
        collate_fn=collate if setup.reaches("handoff") else None,
    )


def staged_loader(setup: Setup, steps: list[Callable[[Any], Any]], collate: Any = None) -> Any:
    files = setup.files()
    wanted = steps[: STAGES.index(setup.last_stage) + 1]

    def get(index: int) -> Any:
        return functools.reduce(lambda sample, step: step(sample), wanted, files[index])

    return torch_loader(setup, get, len(files), collate)


def _labelled(
    setup: Setup, steps: list[Callable[[Any], Any]], collate: Any = None
) -> Iterable[Any]:
    loader: Iterable[Any] = staged_loader(setup, [*steps, lambda image: (image, 0)], collate)
    return loader


def _pillow_crop(setup: Setup) -> list[Callable[[Any], Any]]:
    from PIL import Image
    from torchvision import transforms as t

    return [
        lambda path: Path(path).read_bytes(),
        lambda data: Image.open(io.BytesIO(data)).convert("RGB"),
        t.RandomResizedCrop(setup.output_size),
    ]


def pytorch(setup: Setup) -> Iterable[Any]:
    """Pillow and the classic transforms, as ImageFolder has them."""
    from torchvision import transforms as t

    floats = t.Compose([t.RandomHorizontalFlip(), t.ToTensor(), t.Normalize(MEAN, STD)])
    return _labelled(setup, [*_pillow_crop(setup), floats])


def pytorch_uint8(setup: Setup) -> Iterable[Any]:
    """Pillow, with timm's collation of bytes. The GPU makes floats of them and normalizes."""
    from timm.data.loader import fast_collate
    from timm.data.transforms import ToNumpy
    from torchvision import transforms as t

    as_bytes = t.Compose([t.RandomHorizontalFlip(), ToNumpy()])
    return _labelled(setup, [*_pillow_crop(setup), as_bytes], fast_collate)


def pytorch_v2(setup: Setup) -> Iterable[Any]:
    """torchvision's own decoder, and the v2 transforms on uint8 tensors."""
    import torch
    from torchvision.io import ImageReadMode, decode_image, read_file
    from torchvision.transforms import v2 as t

    to_float = t.ToDtype(torch.float32, scale=True)
    return _labelled(
        setup,
        [
            read_file,
            lambda data: decode_image(data, ImageReadMode.RGB),
            t.RandomResizedCrop(setup.output_size),
            t.Compose([t.RandomHorizontalFlip(), to_float, t.Normalize(MEAN, STD)]),
        ],
    )


def tf_data(setup: Setup) -> Iterable[Any]:
    """A parallel map with a full decode; the workers are its threads."""
    import tensorflow as tf

    def load(path: Any) -> tuple[Any, int]:
        sample = tf.io.read_file(path)
        if setup.reaches("decode"):
            sample = tf.io.decode_jpeg(sample, channels=3)  # it takes PNG too
        if setup.reaches("resize"):
            begin, size, _ = tf.image.sample_distorted_bounding_box(
                tf.shape(sample),
                tf.zeros([1, 0, 4]),
                min_object_covered=0,
                area_range=(0.08, 1.0),
                use_image_if_no_bounding_boxes=True,
            )
            sample = tf.image.resize(tf.slice(sample, begin, size), [setup.output_size] * 2)
        if setup.reaches("normalize"):
            sample = tf.image.random_flip_left_right(sample)
            sample = (sample - [255 * m for m in MEAN]) / [255 * s for s in STD]
        if setup.reaches("handoff"):
            return sample, 0
        # A result that depends on the work, or the graph optimizer would drop it.
        return tf.reshape(sample, [-1])[0], 0

    options = tf.data.Options()
    options.threading.max_intra_op_parallelism = 1
    dataset = tf.data.Dataset.from_tensor_slices(setup.files()).repeat()
    dataset = dataset.map(load, num_parallel_calls=setup.workers)
    options.threading.private_threadpool_size = setup.workers
    batches: Iterable[Any] = dataset.batch(setup.batch_size).prefetch(2).with_options(options)
    return batches


def mxnet(setup: Setup) -> Iterable[Any]:
    """Gluon's DataLoader and transforms."""
    import mxnet as mx
    from mxnet.gluon.data.vision import transforms as t

    files = setup.files()
    steps = [
        lambda path: Path(path).read_bytes(),
        mx.image.imdecode,
        t.RandomResizedCrop(setup.output_size),
        t.Compose([t.RandomFlipLeftRight(), t.ToTensor(), t.Normalize(MEAN, STD)]),
    ][: STAGES.index(setup.last_stage) + 1]

    def load(index: int) -> tuple[Any, int]:
        sample: Any = files[index % len(files)]
        for step in steps:
            sample = step(sample)
        if setup.reaches("decode"):
            sample.wait_to_read()
        return sample if setup.reaches("handoff") else 0, 0

    dataset = mx.gluon.data.SimpleDataset(range(ENDLESS)).transform(load)
    loader: Iterable[Any] = mx.gluon.data.DataLoader(
        dataset, batch_size=setup.batch_size, num_workers=setup.workers
    )
    return loader


def dali(setup: Setup) -> Iterable[Any]:
    """CPU mode, with the decoder that reads only the crop; the workers are its threads."""
    from nvidia.dali import Pipeline, fn, types

    pipeline = Pipeline(batch_size=setup.batch_size, num_threads=setup.workers, device_id=None)
    with pipeline:
        sample, labels = fn.readers.file(files=setup.files())
        if setup.reaches("decode"):
            sample = fn.decoders.image_random_crop(sample, device="cpu", output_type=types.RGB)
        if setup.reaches("resize"):
            sample = fn.resize(sample, size=[setup.output_size] * 2)
        if setup.reaches("normalize"):
            sample = fn.crop_mirror_normalize(
                sample,
                mean=[255 * m for m in MEAN],
                std=[255 * s for s in STD],
                mirror=fn.random.coin_flip(),
            )
        pipeline.set_outputs(sample, labels)
    pipeline.build()
    return iter(pipeline.run, None)


PIPELINES = {
    "pytorch": pytorch,
    "pytorch-uint8": pytorch_uint8,
    "pytorch-v2": pytorch_v2,
    "tf-data": tf_data,
    "mxnet": mxnet,
    "dali": dali,
}


def from_environment(workers: int, batch_size: int) -> Iterable[Any]:
    """For `advisor --loader pipelines.py:from_environment`."""
    setup = Setup(Path(os.environ["IMAGES"]), int(os.environ["OUTPUT_SIZE"]), workers, batch_size)
    return PIPELINES[os.environ["PIPELINE"]](setup)
