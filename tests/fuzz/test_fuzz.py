"""Runs each libFuzzer target from sound inputs, which the other tests' writers make."""

import ctypes
import gzip
import io
import json
import os
import random
import re
import struct
import subprocess

import pytest

from conftest import ROOT, load, picture, run_json
from onnx_writer import field, random_model
from test_formats import rec, write_tar
from test_gpu_log import GPU_LOGS
from test_layouts import MANIFESTS, coco
from test_own_files import BOX, HEADER
from test_quota import T4_FAMILY, G, aws_rows, azure_rows, gcp_region
from test_seller_feeds import FEEDS
from test_slurm import LISTINGS
from test_text import LAYOUT_ROWS
from test_traces import write_trace
from test_trainer_files import SAMPLES
from test_update import aws_feeds, gcp_feeds, lambda_feed, meter, page

FIXTURES = ROOT / "tests/fixtures"
SECONDS = os.environ.get("ADVISOR_FUZZ_SECONDS")


def masked_crc(data):
    crc = 0xFFFFFFFF
    for byte in data:
        crc ^= byte
        for _ in range(8):
            crc = crc >> 1 ^ (crc & 1) * 0x82F63B78
    crc ^= 0xFFFFFFFF
    return struct.pack("<I", ((crc >> 15 | crc << 17) + 0xA282EAD8) & 0xFFFFFFFF)


def records(folder):
    images = []
    for kind in ("JPEG", "PNG", "WEBP", "TIFF", "BMP", "PPM"):
        picture(8, 8).save(buffer := io.BytesIO(), kind)
        images.append(buffer.getvalue())
    example = field(1, field(1, field(2, field(1, field(1, images[1])))))
    length = struct.pack("<Q", len(example))
    shards = [
        write_tar(folder / "shard.tar", 1, side=8).read_bytes()[:4096],
        length + masked_crc(length) + example + masked_crc(example),
        rec(bytes(24) + images[1]),
    ]
    return images + shards + [gzip.compress(shard, mtime=0) * 2 for shard in shards]


def rows(_):
    files = [json.dumps(row) + "\r\n" + json.dumps(row) for row in LAYOUT_ROWS.values()]
    chats = [LAYOUT_ROWS["tools"], LAYOUT_ROWS["conversations"]]
    files += [json.dumps(chats), "\ufeff" + json.dumps(chats[0], indent=1) * 2]
    return [*files, gzip.compress(files[0].encode(), mtime=0)]


def manifests(_):
    return [*MANIFESTS.values(), coco(["a.jpg"]), "set/train_2/masks/a_gt.png"]


def csv(_):
    prices = (
        'Title\ncloud;instance;region;on_demand_usd_h;as_of\naws;g5.xlarge;any;"1,2 $";4.3.2026\n'
    )
    custom = "cloud,instance,region,spot_usd_h\ngcp,n1-custom-12-46080+1xT4,us-central1,1\n"
    machines = f"{HEADER},region,cpu,nvlink,local_nvme_gib\n{BOX}2,east,zen3,yes,1.5TB\n"
    return [prices, prices.encode("utf-16"), custom, machines]


def feeds(_):
    order = re.findall(r"FEED\((\w+)\)", (ROOT / "src/catalog/feeds/feeds.inc").read_text())
    clouds = sorted(path.stem for path in (ROOT / "catalogs/clouds").iterdir())

    def seed(feed, cloud, *replies):
        texts = [json.dumps(reply) if isinstance(reply, dict) else reply for reply in replies]
        return chr(order.index(feed) + len(order) * clouds.index(cloud)) + "\0".join(texts)

    locations, on_demand, spot, blocks, bands = aws_feeds(1.1, date="2029-01-01").values()
    pricing, sold, attached = gcp_feeds({"g2-standard-8": 0.9}).values()
    pages = page(meter(0.6), link="http://feed/2"), page(meter(0.2, meterName="T4 Spot"))
    return [
        seed("aws_on_demand", "aws", locations, on_demand),
        seed("aws_spot", "aws", spot),
        seed("aws_interruptions", "aws", bands),
        seed("aws_blocks", "aws", blocks),
        seed("azure_retail", "azure", *pages),
        seed("gcp_pricing", "gcp", sold, pricing),
        seed("skypilot", "gcp", attached),
        seed("gpu_rental_prices", "lambda", lambda_feed(("gpu_1x_a10", 1.2))),
        seed("oracle_products", "oci", FEEDS["oracle"][2]),
        seed("vast_offers", "vast", FEEDS["vast"][2]),
    ]


def quotas(_):
    listings = [
        aws_rows({G: 8}),
        gcp_region({"CPUS": (8, 1)}),
        azure_rows({T4_FAMILY: (4, 0)}, str),
    ]
    table = "Name  CurrentValue  Limit\nTotal Regional vCPUs  4  40\n"
    return [*map(json.dumps, listings), "name: x\nquotas:\n- {metric: CPUS, limit: &a 1}\n", table]


def slurm(_):
    limits = "PartitionName=gpu MaxTime=1-2:3 MaxMemPerCPU=4000 TRESBillingWeights=CPU=1,GRES/gpu=9"
    node = {"name": "n", "cpus": 8, "real_memory": 9000, "gres": "gpu:t4:1", "partitions": ["p"]}
    texts = [(LISTINGS / name).read_text() for name in ("sinfo.txt", "sinfo-grouped.txt")]
    first = (LISTINGS / "nodes-oneliner.txt").read_text().splitlines()[0]
    return [*texts, f"{first}\n{limits}", json.dumps({"nodes": [node]})]


def quantities(_):
    return [
        "2d",
        "1h30m",
        "90 min",
        "1.5TB",
        "$1,300.50",
        "5k/s",
        "25%",
        "1e3",
        "2026-08-31",
        "23 Nov 2026",
        "5k tokens/s",
        "2s/it",
        "25Gbps",
    ]


def bucket(_):
    return [
        "<ListBucketResult><IsTruncated>true</IsTruncated><Contents><Key>a&amp;b</Key><Size>1</Size>"
        "</Contents><NextContinuationToken>t</NextContinuationToken></ListBucketResult>",
        "[default]\nregion = x\ns3 =\n  region = y\n[profile b]\n# c\n",
        "é/{a,b}/*.[jp]?g",
    ]


def commands(_):
    return ["A=1 python a.py 'b c' \"$(d `e`)\" \\\n 2>&1 | tee f && (g; h) # i\nj"]


def sandbox(_):
    return [
        "GET /a/b/resolve/main/m%2Ebin?x HTTP/1.1\r\nRange: bytes=0-7\r\nHost: h",
        "POST http://[::1]:80/api/datasets/a/b/paths-info/main HTTP/1.1\r\nContent-Length: 1",
        "CONNECT data.example.com:443 HTTP/1.0",
        "32 2 254:0 / /a\\040b rw,nosuid,relatime shared:1 - ext4 /dev/sda rw\n",
    ]


def traces(folder):
    write_trace(path := folder / "trace.json")
    return [path.read_bytes()]


def gpu_logs(_):
    return [write([[0, 40, 0, 90], [0, 0, 5, 80]]) for write in GPU_LOGS.values()]


def saved(_):
    """The files of earlier releases, and a plan with the keys that this one writes."""
    job = "--model gpt2 --samples 5M --gpu a100 --gpu-rate a100-sxm4-80gb=80 --recompute full"
    stored = [load(path) for path in sorted(FIXTURES.glob("*/*.json"))]
    return [json.dumps(file) for file in (*stored, run_json("recommend", *job.split(), "--top", 1))]


def graphs(_):
    """Changing bytes at random almost never makes a second node, or names another operator."""
    dice = random.Random(1)
    models = [bytearray(random_model(dice)) for _ in range(1500)]
    for damaged in models[::2]:
        damaged[dice.randrange(len(damaged))] = dice.choice([0, 1, 8, 74, 127])
    return models


def configs(_):
    dice = random.Random(1)
    sizes = [
        "hidden_size",
        "intermediate_size",
        "num_attention_heads",
        "num_key_value_heads",
        "head_dim",
        "vocab_size",
        "max_position_embeddings",
        "n_embd",
        "n_head",
        "n_inner",
        "n_positions",
        "ffn_dim",
        "num_labels",
        "word_embed_proj_dim",
        "patch_size",
        "image_size",
        "num_channels",
        *("sliding_window", "sliding_window_pattern", "num_experts", "num_experts_per_tok"),
        *("q_lora_rank", "d_model", "spatial_merge_size"),
    ]
    heads = ["ForMaskedLM", "ForQuestionAnswering", "ForSequenceClassification", "ForCausalLM"]

    def config(family):
        chosen = {key: dice.choice([1, 4, 64, 64, 4096, 2**22]) for key in dice.sample(sizes, 8)}
        named = {"model_type": family, "architectures": [dice.choice(heads)]}
        chosen |= {"num_hidden_layers": 2, "depth": 2, "limit": [-float("inf")]}
        nested = {"text_config": chosen, "vision_config": chosen}
        return json.dumps(named | (nested if family in with_towers else chosen))

    with_towers = ("llava", "gemma3", "mistral3", "qwen2_5_vl")
    families = ("bert", "gpt2", "opt", "llama", "vit", "gpt_oss", "deepseek_v3", "t5", "whisper")
    return [config(family) for family in (*families, *with_towers) * 24]


def trainers(_):
    return list(SAMPLES.values())


RUNS = {
    records: 20_000,
    rows: 5000,
    manifests: 3000,
    csv: 3000,
    feeds: 3000,
    quotas: 3000,
    slurm: 1000,
    quantities: 20_000,
    bucket: 20_000,
    commands: 20_000,
    sandbox: 20_000,
    traces: 2000,
    gpu_logs: 5000,
    trainers: 1500,
    saved: 1000,
    graphs: 0,  # the seeds alone: the importer forks, so its coverage follows the process table
    configs: 3000,
}


# Otherwise addresses and timing steer the search, whatever its seed. Leaks are still found at exit.
REPEATABLE = ("-seed=1", "-use_cmp=0", "-reload=0", "-detect_leaks=0")


def fix_addresses():
    """The standard library compares unrelated pointers. A container may refuse this."""
    addr_no_randomize = 0x40000
    ctypes.CDLL(None).personality(addr_no_randomize)


def fuzz(target, folder, *options):
    for name in ("seeds", "found"):
        (folder / name).mkdir(parents=True)
    seeds = []  # listed, since a folder's order differs by file system
    for index, seed in enumerate(target(folder)):
        seeds.append(f"seeds/{index}")
        (folder / seeds[-1]).write_bytes(seed.encode() if isinstance(seed, str) else seed)
    limits = ("-timeout=20", "-malloc_limit_mb=1100")
    done = subprocess.run(
        [
            os.environ["ADVISOR_FUZZER"],
            *options,
            *limits,
            f"-seed_inputs={','.join(seeds)}",
            "found",
        ],
        env=os.environ | {"ADVISOR_FUZZ_TARGET": target.__name__},
        cwd=folder,
        preexec_fn=fix_addresses,
        capture_output=True,
        errors="replace",
    )
    assert done.returncode == 0, f"the input is in {folder}\n{done.stderr[-8000:]}"


@pytest.mark.parametrize("target", RUNS)
def test_no_input_breaks_a_parser(target, tmp_path):
    options = [f"-max_total_time={SECONDS}"] if SECONDS else [*REPEATABLE, f"-runs={RUNS[target]}"]
    fuzz(target, tmp_path, *options)
