"""`--data s3://`, against SeaweedFS, which checks signatures, and against stores with faults."""

import contextlib
import json
import os
import socket
import subprocess
import time
import urllib.error
import urllib.request
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import parse_qs, quote, urlsplit

import pytest

from conftest import program, require, run, run_json
from loopback import Server
from test_archives import write_zip
from test_formats import jpeg, scan, write_tar
from test_layouts import fill, many
from test_media import encode
from test_tables import write_tables

KEY_ID, SECRET, TOKEN = "AKIDADVISORTEST", "s3cr3t/with+signs", "session-t0ken"
ODD_NAMES = [
    "a b.jpg",
    "a+b.jpg",
    "größe/猫.jpg",
    "100%25 & <more>.jpg",
    "what?#=;.jpg",
    "[1]{2}~.jpg",
]
IMAGE = jpeg()


def free_ports(count):
    with contextlib.ExitStack() as stack:
        sockets = [
            stack.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(count)
        ]
        return [listener.getsockname()[1] for listener in sockets]


@pytest.fixture(scope="module")
def seaweed(tmp_path_factory):
    """Yields its address, and a function that stores objects."""
    require("s3")
    folder = tmp_path_factory.mktemp("seaweed")
    keys = [{"accessKey": KEY_ID, "secretKey": SECRET}]
    identities = [
        {"name": "user", "credentials": keys, "actions": ["Read", "List"]},
        {"name": "anonymous", "actions": ["Read:public", "List:public"]},
    ]
    (folder / "s3.json").write_text(json.dumps({"identities": identities}))
    names = [
        f"{part}.port{kind}"
        for part in ("master", "volume", "filer", "s3")
        for kind in ("", ".grpc")
    ]
    ports = dict(zip(names, free_ports(len(names)), strict=True))
    command = [program("weed", "seaweedfs=4"), "server", "-s3", "-ip=127.0.0.1", f"-dir={folder}"]
    command += [f"-{name}={port}" for name, port in ports.items()]
    command += ["-s3.config=s3.json", "-s3.port.iceberg=0", "-master.telemetry=false"]
    command += ["-master.volumeSizeLimitMB=64", "-volume.max=100", "-volume.minFreeSpace=0"]
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))

    def put(path, content):
        url = f"http://127.0.0.1:{ports['filer.port']}/buckets/{quote(path)}"
        request = urllib.request.Request(url, content, method="PUT")
        # A fresh server answers 500 now and then, while it makes a bucket's first volumes.
        for _ in range(5):
            with contextlib.suppress(urllib.error.HTTPError):
                return direct.open(request, timeout=60).close()
            time.sleep(1)
        return direct.open(request, timeout=60).close()

    def store(objects):
        with ThreadPoolExecutor(4) as pool:
            list(pool.map(put, objects, objects.values()))

    with (
        (folder / "log").open("w") as log,
        subprocess.Popen(
            command, cwd=folder, stdout=log, stderr=log, env={"HOME": str(folder)}
        ) as process,
    ):
        try:
            for _ in range(600):
                with contextlib.suppress(OSError):
                    socket.create_connection(("127.0.0.1", ports["s3.port"])).close()
                    store({"public/0.jpg": IMAGE})
                    break
                time.sleep(0.1)
            store({f"private/odd names+/{name}": IMAGE for name in ODD_NAMES})
            yield f"http://127.0.0.1:{ports['s3.port']}", store
        finally:
            process.kill()


@pytest.fixture
def store(seaweed, monkeypatch, no_proxy):
    monkeypatch.setenv("AWS_ENDPOINT_URL", seaweed[0])
    monkeypatch.setenv("AWS_ACCESS_KEY_ID", KEY_ID)
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", SECRET)
    return seaweed[1]


def without_keys(**more):
    return {k: v for k, v in os.environ.items() if "ACCESS_KEY" not in k} | more


def figures(dataset):
    return {key: value for key, value in dataset.items() if key != "name"}


def test_a_bucket_gives_what_its_folder_gives_and_places_the_data(store, photos, monkeypatch):
    store({f"private/photos/{p.relative_to(photos)}": p.read_bytes() for p in photos.glob("*/*")})
    store({"private/photos/.cache/0.jpg": IMAGE, "private/photos-old/0.jpg": IMAGE})
    monkeypatch.setenv("AWS_REGION", "eu-west-1")
    job = ("--model", "resnet18", "--data", "s3://private/photos", "--time-limit", "10s")
    done = run("profile", *job)
    profile = json.loads(done.stdout)
    assert figures(profile["dataset"]) == pytest.approx(figures(scan(photos)) | {"skipped": []})
    assert profile["data_location"] == {"cloud": "aws", "region": "eu-west-1"}
    reads = profile["storage_probe"]["small_reads"]
    assert [rate["readers"] for rate in reads][:2] == [1, 4]
    assert all(rate["latency_ms"] > 0 and rate["reads_per_s"] > 0 for rate in reads)
    plan = run("recommend", *job, "--cloud", "aws", "--format", "json")
    assert json.loads(plan.stdout)["recommendation"]["region"] == "eu-west-1"
    said = done.stdout + done.stderr + plan.stdout + plan.stderr
    assert KEY_ID not in said and SECRET not in said


@pytest.mark.parametrize(
    ("region", "flags", "expected"),
    [("auto", (), None), ("us-east-1", ("--data-location", "gcp/us-east1"), "us-east1")],
)
def test_a_location_that_is_given_wins_and_an_unknown_one_is_dropped(
    store, region, flags, expected
):
    profile = run_json(
        *("profile", "--loader", "synthetic", "--data", "s3://public", *flags),
        env=os.environ | {"AWS_REGION": region},
    )
    assert (profile["data_location"] or {}).get("region") == expected


def test_keys_with_spaces_signs_and_other_alphabets_are_signed_and_read(store):
    dataset = scan("s3://private/odd names+/")
    assert (dataset["samples"], dataset["skipped"]) == (len(ODD_NAMES), [])
    for name in ODD_NAMES:
        assert scan(f"s3://private/odd names+/{name}")["samples"] == 1


def test_text_in_a_bucket_is_read_past_its_first_range(store):
    row = json.dumps({"input_ids": [1] * 500}).encode() + b"\n"
    store({"private/text/train.jsonl": row * 1000, "private/text/test.jsonl": row})
    dataset = scan("s3://private/text")
    assert (dataset["samples"], dataset["validation_samples"]) == (1000, 1)
    assert dataset["tokens"] == 500_000


def test_media_tables_archives_and_manifests_in_a_bucket_give_what_they_give_here(store, tmp_path):
    flac = encode(tmp_path / "speech/train/0.flac", "sine=d=2").read_bytes()
    fill(tmp_path, many("speech/train/{}.flac", 5, flac) | many("speech/dev/{}.flac", 2, flac))
    # Longer than what is downloaded whole.
    encode(tmp_path / "video/a.mp4", "testsrc2=d=5:s=320x240,noise=alls=60:allf=t", "-preset 0")
    fill(tmp_path, many("listed/pics/{}.jpg", 5) | {"listed/a.csv": "1.jpg,7\n3.jpg,7\n"})
    write_zip(tmp_path / "a.zip", many("train/{}.jpg", 6) | many("val/{}.jpg", 2))
    script = """
save("a.parquet", {"image": [cell(JPEG)] * 30}, row_group_size=7)
with pa.ipc.new_stream("a.arrow", pq.read_schema("a.parquet")) as stream:
    stream.write(pq.read_table("a.parquet"))
"""
    files = [path for path in write_tables(tmp_path, script).rglob("*") if path.is_file()]
    store({f"private/kinds/{path.relative_to(tmp_path)}": path.read_bytes() for path in files})
    for name in ("speech", "video", "listed/a.csv", "a.zip", "a.parquet", "a.arrow"):
        here, there = (scan(f"{root}/{name}") for root in (tmp_path, "s3://private/kinds"))
        for key in ("format", "samples", "validation_samples", "bytes", "seconds", "mean_pixels"):
            assert there.get(key) == pytest.approx(here.get(key)), name
    video = run_json("profile", "--data", "s3://private/kinds/video", "--time-limit", "5s")
    assert video["media_probe"]["work"]["frames_decoded"] > 60
    fill(tmp_path, {"far.csv": "s3://private/kinds/listed/pics/0.jpg\n" * 3})
    assert scan(tmp_path / "far.csv")["samples"] == 3


def test_a_listing_is_paged(store):
    store({f"private/many/é {index}+.jpg": IMAGE for index in range(1100)})
    dataset = scan("s3://private/many")
    assert (dataset["samples"], dataset["bytes"], dataset["exact"]) == (
        1100,
        1100 * len(IMAGE),
        True,
    )


@pytest.mark.parametrize("suffix", ["tar", "tgz"])
def test_shards_by_folder_glob_and_range(store, tmp_path, suffix):
    shards = [write_tar(tmp_path / f"train-{i:02}.{suffix}", 12, side=300) for i in range(8, 11)]
    store({f"private/{suffix}/{path.name}": path.read_bytes() for path in shards})
    root = f"s3://private/{suffix}"
    for pattern in ("", "/train-", "/*.t??", f"/train-{{08..10}}.{suffix}"):
        assert figures(scan(root + pattern)) == figures(scan(*shards))
    missing = run("profile", "--data", f"{root}/train-{{08..11}}.{suffix}", code=2)
    assert f"nothing at {root}/train-11" in missing.stderr
    assert run_json("profile", "--data", root, "--time-limit", "5s")["storage_probe"]


def test_credentials_come_from_a_profile_or_from_nowhere(store, tmp_path):
    (tmp_path / "keys").write_text(
        f"# mine\r\n[default]\r\naws_access_key_id=x\r\naws_secret_access_key=y\r\n"
        f"[work]\r\naws_access_key_id = {KEY_ID}\r\naws_secret_access_key = {SECRET}\r\n"
    )
    (tmp_path / "config").write_text("[profile work]\nregion = us-west-2\ns3 =\n  region = moon\n")
    files = {"AWS_SHARED_CREDENTIALS_FILE": "keys", "AWS_CONFIG_FILE": "config"}
    command = ("profile", "--loader", "synthetic", "--data", "s3://private/odd names+")
    profile = run_json(*command, env=without_keys(AWS_PROFILE="work", **files), cwd=tmp_path)
    assert profile["data_location"]["region"] == "us-west-2"
    assert "AWS_PROFILE" in run(*command, env=without_keys(AWS_PROFILE="gone"), code=2).stderr
    assert "no credentials were found" in run(*command, env=without_keys(), code=2).stderr
    assert scan("s3://public", env=without_keys())["samples"] == 1


@pytest.mark.parametrize(
    ("data", "changes", "cause"),
    [
        ("s3://private/x", {"AWS_SECRET_ACCESS_KEY": "wrong"}, "SignatureDoesNotMatch"),
        ("s3://private/x", {"AWS_SECRET_ACCESS_KEY": ""}, "AWS_SECRET_ACCESS_KEY"),
        ("s3://private/x", {}, "nothing at s3://private/x"),
        ("s3://absent", {}, "NoSuchBucket"),
        (f"s3://{KEY_ID}:pass@private", {}, "no credentials in it"),
        ("gs://private", {}, "AWS_ENDPOINT_URL"),
    ],
)
def test_a_refusal_names_its_cause_and_no_credential(store, data, changes, cause):
    message = run("profile", "--data", data, env=os.environ | changes, code=2).stderr
    assert cause in message and KEY_ID not in message


@pytest.fixture
def fake(monkeypatch, no_proxy):
    with Server() as server:
        monkeypatch.setenv("AWS_ENDPOINT_URL", server.url)
        server.routes[".jpg"] = lambda request: request.send(IMAGE, 206)
        yield server


def listing(keys_under, pause_s=0):
    """Answers with 10 names a page."""

    def answer(request):
        query = {k: v[0] for k, v in parse_qs(urlsplit(request.path).query).items()}
        start = int(query.get("continuation-token", 0))
        names = keys_under(query.get("prefix", ""), "delimiter" in query)
        items = "".join(
            f"<CommonPrefixes><Prefix>{name}</Prefix></CommonPrefixes>"
            if name.endswith("/")
            else f"<Contents><Key>{name}</Key><Size>{len(IMAGE)}</Size></Contents>"
            for name in names[start : start + (100 if names and names[0].endswith("/") else 10)]
        )
        end = start + items.count("</Key>") + items.count("</Prefix>")
        time.sleep(pause_s)
        request.send(
            f"<ListBucketResult>{items}<IsTruncated>{str(end < len(names)).lower()}</IsTruncated>"
            f"<NextContinuationToken>{end}</NextContinuationToken></ListBucketResult>"
        )

    return answer


def test_a_large_bucket_is_counted_from_some_of_its_folders(fake):
    folders = [f"{index:04}/" for index in range(1000)]

    def keys_under(prefix, by_folder):
        if by_folder and not prefix:
            return folders
        return [
            f"{folder}{i}.jpg" for folder in ([prefix] if prefix else folders) for i in range(9)
        ]

    fake.routes["/b/"] = listing(keys_under, 0.07)
    dataset = scan("s3://b", "--time-limit", "8s")
    assert (dataset["samples"], dataset["exact"]) == (9000, False)


def test_a_flat_bucket_that_cannot_be_counted_asks_for_its_size(fake):
    keys = [f"{index}.jpg" for index in range(50_000)]
    fake.routes["/b/"] = listing(lambda *_: keys, 0.01)
    command = ("profile", "--loader", "synthetic", "--data", "s3://b", "--time-limit", "1s")
    assert "Give --samples" in run(*command, code=2).stderr
    size = f"{50 * len(IMAGE)} kB"
    assert run_json(*command, "--data-size", size)["dataset"]["samples"] == 50_000


def test_the_buckets_own_region_is_signed_for_and_an_error_echoes_no_token(fake):
    def answer(request):
        if "/eu-north-1/s3/" not in request.headers["Authorization"]:
            return request.send("", 301, {"x-amz-bucket-region": "eu-north-1"})
        assert "x-amz-security-token" in request.headers["Authorization"]
        token = request.headers["x-amz-security-token"]
        return request.send(
            f"<Error><Code>ExpiredToken</Code><Token-0>{token}</Token-0></Error>", 400
        )

    fake.routes["/b/"] = answer
    keys = {
        "AWS_ACCESS_KEY_ID": KEY_ID,
        "AWS_SECRET_ACCESS_KEY": SECRET,
        "AWS_SESSION_TOKEN": TOKEN,
    }
    message = run("profile", "--data", "s3://b", env=os.environ | keys, code=2).stderr
    assert "ExpiredToken" in message and TOKEN not in message


def test_a_server_that_is_no_store_fails_cleanly(fake):
    fake.routes["/b/"] = "<html>Welcome</html>"
    assert "no listing of a bucket" in run("profile", "--data", "s3://b", code=1).stderr


def test_only_what_is_named_is_listed_and_each_folder_stands_for_its_siblings(fake):
    sizes = {"train/": 9, "val/": 1}

    def keys_under(prefix, by_folder):
        assert prefix.startswith(("train", "val"))
        top = prefix.partition("/")[0] + "/"
        folders = [f"{top}{index:03}/" for index in range(400)]
        if prefix not in folders and by_folder:
            return folders if prefix == top else [top]
        return [f"{f}{i}.jpg" for f in folders if f.startswith(prefix) for i in range(sizes[top])]

    fake.routes["/b/"] = listing(keys_under, 0.07)
    assert scan("s3://b/train", "s3://b/val", "--time-limit", "8s")["samples"] == 4000


def test_a_mistyped_folder_is_not_taken_for_a_prefix(store):
    assert "odd names+/?" in run("profile", "--data", "s3://private/odd", code=2).stderr


@pytest.mark.parametrize("dripping", ["/b/", ".jpg"])
def test_a_store_that_drips_bytes_is_left_at_the_time_limit(fake, dripping):
    def drip(request):
        request.send(b"", 200 if dripping == "/b/" else 206, {"Content-Length": len(IMAGE)})
        for byte in IMAGE:
            request.wfile.write(bytes([byte]))
            time.sleep(0.2)

    fake.routes["/b/"] = listing(lambda *_: [f"{index}.jpg" for index in range(9)])
    fake.routes[dripping] = drip
    assert "--time-limit" in run("profile", "--data", "s3://b", "--time-limit", "3s", code=1).stderr
