"""From a published run to the flags that describe it.

What the table leaves blank about a machine is model-labelled here from its maker's specification.
"""

from typing import Any

from common.tables import Row

MODELS = {
    "ResNet-50": "resnet50",
    "ResNet-152": "resnet152",
    "InceptionV3": "inception_v3",
    "AlexNet": "alexnet",
    "VGG16": "vgg16",
    "EfficientNet-B0": "efficientnet_b0",
    "ShuffleNetV2": "shufflenet_v2_x0_5",
}
GPUS = {
    "V100": "v100-sxm2-16gb",
    "V100 32GB": "v100-sxm2-32gb",
    "P100": "p100-sxm2-16gb",
    "K80": "k80",
    "A100 80GB": "a100-sxm4-80gb",
}
# By how the name starts: vCPUs, CPU, GiB of RAM and Gbit/s between nodes.
HOSTS = {
    "DLPerf": (48, "skylake", 384, 100),
    "DGX-1": (80, "broadwell", 512, 400),
    "DGX-2": (96, "skylake", 1536, 800),
    "DGX A100": (256, "zen2", 1024, 1600),
    "GCE n1-standard-32": (32, "haswell", 120, 16),
    "AWS p2.8xlarge": (32, "broadwell", 488, 10),
    "Alibaba": (82, "skylake", 336, 35),
}
IN_THE_CATALOG = {
    "AWS ml.p3.2xlarge": ("p3.2xlarge", 8),
    "GCE, 12 vCPU": ("n1-custom-12-79872+1xV100", 12),
}
# The nearest tier, where a run says that storage is what it measures.
STORAGE = {
    "S3 streamed": "s3-standard",
    "FSx": "fsx-lustre-scratch-2",
    "Alibaba NAS": "efs-standard",
}
# By a word of the loader's name or else the framework's. Paddle's reader is Python, like PyTorch's.
LOADERS = {
    "synthetic": "synthetic",
    "DALI": "dali",
    "tf.": "tf-data",
    "tf_": "tf-data",
    "TensorFlow": "tf-data",
    "MXNet": "mxnet",
    "": "pytorch",
}
CALTECH_BYTES = 39_000


def _starting(table: dict[str, Any], text: str) -> Any:
    keys = [key for key in table if text.startswith(key)]
    return table[max(keys, key=len)] if keys else None


def job_flags(row: Row, like: Row | None = None) -> list[str]:
    """Only what differs from `like`, since a flag that is given again drops its correction."""
    named = row["loader"] or row["framework"]
    loader = next(ours for word, ours in LOADERS.items() if word in named)
    flags = {
        "--model": _starting(MODELS, row["model"]),
        "--precision": {"fp16": "amp", "": "fp32"}.get(row["precision"], row["precision"]),
        "--batch-size": row["batch_per_gpu"],
        "--loader": loader,
        "--dataset": "" if loader == "synthetic" else "imagenet-1k",
    }
    given = [f"{flag}={value}" for flag, value in flags.items() if value]
    return [flag for flag in given if like is None or flag not in job_flags(like)]


def with_own_images(profile: Any, row: Row) -> Any:
    """One series trains on smaller photos. Their pixels are not given, so they shrink alike."""
    if "Caltech" in row["notes"]:
        dataset = profile["dataset"]
        ratio = CALTECH_BYTES * dataset["samples"] / dataset["bytes"]
        dataset.update(bytes=dataset["bytes"] * ratio, mean_pixels=dataset["mean_pixels"] * ratio)
    return profile


def machine_flags(row: Row) -> list[object]:
    """Every run is taken to have had a worker for each vCPU."""
    flags: list[object] = [
        "--nodes",
        row["nodes"],
        "--storage",
        _starting(STORAGE, row["storage"]) or "ram",
    ]
    if listed := _starting(IN_THE_CATALOG, row["instance_or_machine"]):
        flags += ["--instance", listed[0], "--workers", listed[1]]
    else:
        vcpus, cpu, ram_gib, gbps = _starting(HOSTS, row["instance_or_machine"])
        flags += ["--gpu", _starting(GPUS, row["gpu"]), "--gpus", row["gpus_per_node"]]
        flags += ["--vcpus", vcpus, "--workers", vcpus, "--cpu", cpu]
        flags += ["--ram-gib", ram_gib, "--network-gbps", gbps]
    records = row["data_format"] in ("TFRecord", "RecordIO")
    flags += ["--data-format", "records" if records else "files"]
    return [*flags, "--placement", "gpu-decode" if row["placement"] == "hybrid" else "cpu"]
