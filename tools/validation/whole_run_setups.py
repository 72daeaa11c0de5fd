"""From a published run with a real input pipeline to its row of the table of observations.

What the table leaves blank about a machine is model-labelled here from its maker's specification.
"""

from typing import Any

from common.tables import Record, Row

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
    # NVIDIA's examples and the DALI demo collate bytes, and normalize on the GPU.
    "NGC PyTorch": "pytorch-uint8",
    "torch DataLoader + AutoAugment": "pytorch-uint8",
    "Torchvision w/ PIL-SIMD": "pytorch-uint8",
    "": "pytorch",
}
# Where the source's scripts set them, by the loader and then the GPUs of a node that they cover.
WORKERS_PER_GPU = {
    "MXNet native": dict.fromkeys((1, 2, 4, 8), 8),
    "Paddle native reader": {8: 8},
}
CALTECH_BYTES = 39_000


def _starting(table: dict[str, Any], text: str) -> Any:
    keys = [key for key in table if text.startswith(key)]
    return table[max(keys, key=len)] if keys else None


def _machine(row: Row) -> Record:
    """A run is taken to have had a worker for each vCPU, unless its scripts say otherwise."""
    if listed := _starting(IN_THE_CATALOG, row["instance_or_machine"]):
        return {"instance": listed[0], "workers": listed[1]}
    vcpus, cpu, ram_gib, gbps = _starting(HOSTS, row["instance_or_machine"])
    gpus = int(row["gpus_per_node"])
    workers = gpus * (_starting(WORKERS_PER_GPU, row["loader"]) or {}).get(gpus, 0) or vcpus
    host = {
        "vcpus": vcpus,
        "workers": workers,
        "cpu": cpu,
        "ram_gib": ram_gib,
        "network_gbps": gbps,
    }
    return {"gpu": _starting(GPUS, row["gpu"]), **host}


def whole_run(row: Row) -> Record:
    named = row["loader"] or row["framework"]
    known = _starting(IN_THE_CATALOG | HOSTS, row["instance_or_machine"])
    return {
        "kind": "run",
        **{key: row[key] for key in ("id", "nodes", "samples_per_s", "input_bound")},
        "source": row["id"].partition("-")[0],
        "anchor": row["anchor_id"],
        "model": _starting(MODELS, row["model"]),
        "precision": {"fp16": "amp", "": "fp32"}.get(row["precision"], row["precision"]),
        "batch_size": row["batch_per_gpu"],
        "gpus": int(row["gpus_per_node"]) * int(row["nodes"]),
        **(_machine(row) if known else {}),
        "loader": next(ours for word, ours in LOADERS.items() if word in named),
        "storage": _starting(STORAGE, row["storage"]) or "ram",
        "data_format": "records" if row["data_format"] in ("TFRecord", "RecordIO") else "files",
        "placement": "gpu-decode" if row["placement"] == "hybrid" else "cpu",
        "sample_bytes": CALTECH_BYTES if "Caltech" in row["notes"] else "",
    }
