import gzip
import io
import json
import os
import random
import struct
import subprocess
import tarfile

import pytest

from conftest import BINARY, picture, python_with, run, run_json, stage

pytestmark = pytest.mark.usefixtures("two_clouds")


def scan(*paths, **options):
    return run_json("profile", "--loader", "synthetic", "--data", *paths, **options)["dataset"]


def refusal(*paths):
    return run("profile", "--data", *paths, code=2).stderr


def jpeg(seed=0, side=48):
    buffer = io.BytesIO()
    picture(side, side, seed).save(buffer, "JPEG")
    return buffer.getvalue()


def write_tar(path, samples, side=48, first=0):
    with tarfile.open(
        path, "w:gz" if path.suffix == ".tgz" else "w", format=tarfile.USTAR_FORMAT
    ) as tar:
        for index in range(first, first + samples):
            for suffix, content in (("cls", b"1"), ("view.jpg", jpeg(index % 5, side))):
                member = tarfile.TarInfo(f"v1.0/{index}.{suffix}")
                member.size = len(content)
                tar.addfile(member, io.BytesIO(content))
    return path


@pytest.fixture
def shards(tmp_path):
    return [
        write_tar(tmp_path / f"train-{index:03}.tar", 10, first=10 * index)
        for index in range(8, 12)
    ]


def written_by(framework, script, photos, folder):
    subprocess.run(
        [
            python_with(framework),
            "-c",
            f"import pathlib; files = sorted(pathlib.Path({str(photos)!r}).glob('*/*'))\n{script}",
        ],
        cwd=folder,
        check=True,
    )


@pytest.fixture(scope="module")
def tfrecords(photos, tmp_path_factory):
    folder = tmp_path_factory.mktemp("tf")
    script = """
import tensorflow as tf
t = tf.train
for name, compression in (("plain", ""), ("packed", "GZIP")):
    with tf.io.TFRecordWriter(name, compression) as writer:
        for file in files:
            feature = {
                "label": t.Feature(int64_list=t.Int64List(value=[3])),
                "weight": t.Feature(float_list=t.FloatList(value=[0.5])),
                "any/name": t.Feature(bytes_list=t.BytesList(value=[file.read_bytes()])),
            }
            writer.write(t.Example(features=t.Features(feature=feature)).SerializeToString())
with tf.io.TFRecordWriter("text.tfrecord") as writer:
    writer.write(b"no image here")
"""
    written_by("tensorflow", script, photos, folder)
    return folder


def assert_holds_the_photos(path, photos, format_name):
    profile, loose = run_json("profile", "--data", path, "--time-limit", "2s"), scan(photos)
    dataset = profile["dataset"]
    assert (dataset["format"], dataset["samples"], dataset["exact"]) == (format_name, 24, True)
    assert dataset["mean_pixels"] == pytest.approx(loose["mean_pixels"])
    assert dataset["mean_image_bytes"] == pytest.approx(loose["bytes"] / 24)
    assert dataset["skipped"] == []
    return profile


@pytest.mark.parametrize("name", ["plain", "packed"])
def test_a_tfrecord_that_tensorflow_wrote(tfrecords, photos, name):
    profile = assert_holds_the_photos(tfrecords / name, photos, "tfrecord")
    assert profile["dataset"]["bytes"] == (tfrecords / name).stat().st_size
    assert (profile["cpu_probe"]["unpack_ms"] > 0) == (name == "packed")


def test_shards_that_webdataset_wrote(photos, tmp_path):
    script = """
import webdataset
with webdataset.ShardWriter("s-%02d.tar.gz", maxcount=10, verbose=0) as writer:
    for index, file in enumerate(files):
        writer.write({"__key__": f"sample{index}", "jpg": file.read_bytes(), "json": {"a": 1}})
"""
    written_by("torch", script, photos, tmp_path)
    assert assert_holds_the_photos(tmp_path, photos, "webdataset")["dataset"]["shards"] == 3


def test_recordio_that_mxnet_wrote_with_a_split_record(photos, tmp_path):
    script = """
import mxnet as mx
writer = mx.recordio.MXIndexedRecordIO("train.idx", "train.rec", "w")
for index, file in enumerate(files):
    # An id that equals the format's magic number makes the writer split the record.
    label = [1.0, 2.0] if index % 2 else 1.0
    header = mx.recordio.IRHeader(0, label, 0xCED7230A if index == 5 else index, 0)
    writer.write_idx(index, mx.recordio.pack(header, file.read_bytes()))
writer.close()
"""
    written_by("mxnet", script, photos, tmp_path)
    assert_holds_the_photos(tmp_path, photos, "recordio")


@pytest.mark.parametrize(
    ("name", "format_name", "samples", "pixels"),
    [
        ("cifar10_test.tfrecord", "tfrecord", 128, 1024),
        ("sample.tgz", "webdataset", 90, 784),
        ("train.rec", "recordio", 12, None),
    ],
)
def test_other_peoples_record_files(reference, name, format_name, samples, pixels):
    path = reference / "datasets/containers" / name
    dataset = run_json("profile", "--data", path, "--time-limit", "2s")["dataset"]
    assert (dataset["format"], dataset["samples"], dataset["skipped"]) == (format_name, samples, [])
    assert pixels in (None, dataset["mean_pixels"])


def test_other_peoples_parquet_and_a_mix_of_formats(reference):
    assert scan(reference / "datasets/containers/petastorm.parquet")["samples"] == 10
    assert "mixes" in refusal(reference / "datasets/containers")


def test_records_without_images_are_told_to_use_a_loader(tfrecords):
    assert "--loader FILE.py:FUNC" in refusal(tfrecords / "text.tfrecord")


def test_a_list_a_glob_and_a_range_are_one_dataset(shards, tmp_path):
    listed = scan(*reversed(shards))
    assert (listed["samples"], listed["shards"], listed["exact"]) == (40, 4, True)
    assert listed["bytes"] == sum(path.stat().st_size for path in shards)
    for pattern in ("train-*.tar", "train-{008..011}.tar", "train-0{08,09,{10..11}}.tar"):
        assert scan(tmp_path / pattern) == listed
    assert {**scan(tmp_path), "name": ""} == {**listed, "name": ""}


def test_a_shard_missing_from_a_range_is_an_error(shards, tmp_path):
    shards[2].unlink()
    assert "train-010.tar, which is missing" in refusal(tmp_path / "train-{008..011}.tar")
    assert "train-000.tar, which is missing" in refusal(tmp_path / "train-{000..999999999999}.tar")
    assert "matches no file" in refusal(tmp_path / "val-*.tar")


def test_an_archive_beside_its_images_leaves_them_an_image_folder(tmp_path):
    write_tar(tmp_path / "backup.tar", 5)
    for index in range(5):
        (tmp_path / f"{index}.jpg").write_bytes(jpeg(index))
    assert scan(tmp_path)["format"] == "image-folder"


def test_shards_cap_the_workers_and_the_gpus(shards, tmp_path):
    path = tmp_path / ".p.json"
    run("profile", "--model", "resnet18", "--data", *shards, "--time-limit", "2s", "-o", path)

    def predict(*flags, code=0):
        return run_json(
            "predict", "--profile", path, "--gpu", "t4", "--vcpus", 64, *flags, code=code
        )

    def cpu_rate(*flags):
        return stage(predict(*flags), "cpu")["samples_per_s"]

    assert cpu_rate("--workers", 2) < cpu_rate("--workers", 4) == cpu_rate("--workers", 16)
    assert cpu_rate("--workers", 16, "--loader", "tf-data") > 3 * cpu_rate(
        "--workers", 4, "--loader", "tf-data"
    )
    assert predict()["data_format"] == "records"
    assert "4 shards" in predict("--workers", 4)["warnings"][0]
    assert "more shards" in predict("--gpus", 8, code=3)["reason"]


def test_a_damaged_shard_is_named_with_its_offset(shards):
    with tarfile.open(shards[1]) as tar:
        offset = tar.getmembers()[7].offset
    whole = shards[1].read_bytes()
    for damaged in (
        whole[: offset + 600],
        whole[:offset],
        whole[:offset] + b"x" * 512 + whole[offset + 512 :],
    ):
        shards[1].write_bytes(damaged)
        assert "train-009.tar: c" in refusal(shards[1]) and f"at offset {offset}" in refusal(
            shards[1]
        )
    dataset = scan(*shards)
    assert (dataset["samples"], dataset["shards"], dataset["exact"]) == (30, 3, False)
    assert [entry["path"] for entry in dataset["skipped"]] == [str(shards[1])]


def test_a_cut_gzip_stream_is_named(tmp_path):
    path = write_tar(tmp_path / "a.tgz", 200)
    path.write_bytes(path.read_bytes()[:-300])
    assert "cut short at offset" in refusal(path)


def test_a_tfrecord_is_checked_against_its_checksums(tfrecords, tmp_path):
    whole = (tfrecords / "plain").read_bytes()
    second = struct.unpack("<Q", whole[:8])[0] + 16
    for damaged, problem in [
        (whole[: second + 100], "cut short"),
        (whole[:second] + b"\xff" * 8 + whole[second + 8 :], "corrupt record length"),
        (whole[: second + 900] + b"!?" + whole[second + 902 :], "wrong checksum"),
    ]:
        (tmp_path / "a").write_bytes(damaged)
        message = refusal(tmp_path / "a")
        assert problem in message and f"at offset {second}" in message


def rec(payload, length=None):
    body = bytes(24) + payload
    return struct.pack("<II", 0xCED7230A, length or len(body)) + body + bytes(-len(body) % 4)


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_a_lying_length_allocates_nothing(tmp_path, pack):
    first = rec(jpeg())
    (tmp_path / "a.rec").write_bytes(pack(first + rec(jpeg(), length=500 << 20)))
    assert f"at offset {len(first)}" in refusal(tmp_path / "a.rec")
    process = subprocess.Popen(
        [BINARY, "profile", "--data", tmp_path / "a.rec"], stderr=subprocess.DEVNULL
    )
    assert os.wait4(process.pid, 0)[2].ru_maxrss * 1024 < 400e6


def test_a_record_with_an_impossible_image_is_skipped(tmp_path):
    huge = b"\x89PNG\r\n\x1a\n" + struct.pack(">I4sII", 13, b"IHDR", 60000, 60000) + bytes(40)
    first = rec(jpeg())
    (tmp_path / "a.rec").write_bytes(first + rec(huge))
    dataset = scan(tmp_path / "a.rec")
    assert dataset["samples"] == 1
    assert dataset["skipped"][0]["path"].endswith(f"a.rec@{len(first)}")
    assert "too large" in dataset["skipped"][0]["reason"]


def test_a_shard_read_in_part_is_extrapolated(tmp_path):
    (tmp_path / "a.rec").write_bytes(rec(jpeg()) * 30_000)
    dataset = scan(tmp_path / "a.rec", "--time-limit", "1ms")
    assert not dataset["exact"] and dataset["headers_read"] < 30_000
    assert dataset["samples"] == pytest.approx(30_000, rel=0.01)


def test_random_damage_never_crashes_a_reader(tmp_path):
    chance = random.Random(3)
    originals = [write_tar(tmp_path / name, 3).read_bytes() for name in ("a.tar", "a.tgz")] + [
        rec(jpeg()) * 3
    ]
    for original in originals * 15:
        damaged = bytearray(
            original[: chance.choice([len(original), chance.randrange(len(original))])] + b"\0"
        )
        for _ in range(4):
            damaged[chance.randrange(len(damaged))] = chance.randrange(256)
        (tmp_path / "shard").write_bytes(damaged)
        done = subprocess.run(
            [BINARY, "profile", "--loader", "synthetic", "--data", tmp_path / "shard"],
            capture_output=True,
        )
        assert done.returncode in (0, 2), done.stderr


@pytest.mark.parametrize("start", [b"", b"not a shard" * 100])
def test_a_shard_that_is_no_longer_recognisable_is_missed(shards, start):
    for path in shards:
        path.rename(path.with_suffix(""))
    shards[1].with_suffix("").write_bytes(start)
    done = run("profile", "--loader", "synthetic", "--data", shards[0].parent)
    assert "train-009 is damaged" in done.stderr
    assert '"exact": false' in done.stdout


def test_previews_beside_the_shards_and_paths_named_twice_change_nothing(shards):
    folder = shards[0].parent
    for index in range(5):
        (folder / f"preview{index}.jpg").write_bytes(jpeg())
    assert scan(folder, f"{folder}/./{shards[0].name}", shards[0])["samples"] == 40


def test_one_photo_among_files_of_another_format_is_told_of_the_loader(tmp_path):
    (tmp_path / "cover.jpg").write_bytes(jpeg())
    for index in range(5):
        picture(64, 64).save(tmp_path / f"{index}.tga")
    assert "--loader FILE.py" in run("profile", "--loader", "synthetic", "--data", tmp_path).stderr


def test_only_a_shard_that_cannot_be_split_limits_the_workers(tmp_path):
    (tmp_path / "a.rec").write_bytes(b"".join(rec(jpeg()) for _ in range(8)))
    profile = run_json("profile", "--data", tmp_path / "a.rec", "--time-limit", "2s")
    job = ("--profile", tmp_path / "p.json", "--model", "resnet18", "--samples", "1000000")
    profile["dataset"] |= {"samples": 1_000_000, "bytes": 1e11}
    assert profile["dataset"]["splittable"]
    for splittable in (True, False):
        changed = profile | {"dataset": profile["dataset"] | {"splittable": splittable}}
        (tmp_path / "p.json").write_text(json.dumps(changed))
        row = run_json("predict", *job, "--instance", "g5.4xlarge")
        assert any(" shard" in warning for warning in row["warnings"]) != splittable
