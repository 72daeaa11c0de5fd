"""Zips, and tars that were made of folders."""

import struct
import subprocess
import zipfile

import pytest

from conftest import run
from test_formats import refusal, scan
from test_layouts import JPEG, MASK, coco, counts, fill, many, profile_of

pytestmark = pytest.mark.usefixtures("two_clouds")


def write_zip(path, files):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return path


def test_a_zip_is_read_as_the_folder_that_it_holds(tmp_path):
    files = many("set/train/images/{}.jpg", 20) | many("set/train/masks/{}.png", 20, MASK)
    files |= many("set/val/images/{}.jpg", 5) | {"__MACOSX/set/._0.jpg": b"x", "set/train/": b""}
    found = profile_of(write_zip(tmp_path / "set.zip", files))
    dataset = found["dataset"]
    assert (dataset["format"], *counts(dataset), dataset["decodes_per_sample"]) == ("zip", 20, 5, 2)
    assert found["cpu_probe"]["samples_timed"] > 0
    assert dataset["skipped_count"] == 0


def test_a_damaged_zip_or_member_is_named(tmp_path):
    whole = write_zip(tmp_path / "a.zip", many("{}.jpg", 4) | {"bomb.jpg": JPEG}).read_bytes()
    claims = bytearray(whole)
    struct.pack_into("<I", claims, whole.rindex(b"PK\1\2") + 24, 2**32 - 2)
    claims[100] ^= 0xFF
    fill(tmp_path, {"a.zip": bytes(claims), "b.zip": whole[:-30]})
    dataset = scan(tmp_path)
    skipped = [each["path"].removeprefix(f"{tmp_path}/") for each in dataset["skipped"]]
    assert (dataset["samples"], skipped) == (3, ["a.zip/0.jpg", "a.zip/bomb.jpg", "b.zip"])
    assert "not a whole zip" in refusal(tmp_path / "b.zip")


def test_coco_as_it_is_downloaded(tmp_path):
    for split, count in (("train", 9), ("val", 4)):
        write_zip(tmp_path / f"{split}2017.zip", many(split + "2017/{}.jpg", count))
    notes = {f"annotations/instances_{split}2017.json": coco([]) for split in ("train", "val")}
    dataset = scan(write_zip(tmp_path / "annotations_trainval2017.zip", notes).parent)
    assert (*counts(dataset), dataset["layout"]) == (9, 4, "coco")


def tarred(folder, name="set.tar"):
    subprocess.run(["tar", "--sort=name", "-caf", name, folder.name], cwd=folder.parent, check=True)
    return folder.parent / name


def rows(pattern, numbers):
    return "".join(pattern.format(number) + "\n" for number in numbers)


FOLDERS = {
    "splits": many("train/cat/{}.jpg", 20) | many("val/cat/{}.jpg", 5),
    "masks": many("images/{}.jpg", 9) | many("masks/{}.png", 9, MASK),
    "dots in names": many("cat.{}.jpg", 7) | many("dog.{}.jpg", 7),
    "lists": many("pics/{}.jpg", 12)
    | {"train.csv": rows("pics/{}.jpg,1", range(8)), "val.csv": rows("{}.jpg,1", (8, 9, 10))},
    "a column of splits": many("pics/{}.jpg", 12)
    | {"trainval.csv": "file,split\n" + rows("{}.jpg,train", range(7)) + "7.jpg,val\n"},
    "two views": many("left/{}.jpg", 9)
    | many("right/{}.jpg", 9)
    | {"train.txt": rows("left/{0}.jpg right/{0}.jpg", range(6))},
    "a part of what is listed": many("pics/{}.jpg", 5) | {"train.txt": rows("{}.jpg", range(50))},
    "a column of older names": many("pics/{}.jpg", 9)
    | {"train.csv": rows("pics/{0}.jpg,scan_{0}.tif", range(6))},
    "parts of a list": many("pics/{}.jpg", 4)
    | {f"train_{part}.csv": rows(f"{{}}.jpg,caption {part}", range(4)) for part in range(3)},
    "classes that sound like masks": many("with_mask/a{}.jpg", 4)
    | many("without_mask/b{}.jpg", 5)
    | {"files.csv": rows("with_mask/a{}.jpg", range(4))},
    "a list of other files": many("pics/{}.jpg", 5) | {"train.txt": rows("lost{}.jpg", range(9))},
}


@pytest.mark.parametrize("files", FOLDERS.values(), ids=FOLDERS)
def test_an_archive_counts_as_its_folder_does(tmp_path, files):
    folder = fill(tmp_path / "set", files)
    keys = ("samples", "validation_samples", "decodes_per_sample", "layout", "exact")
    loose = scan(folder)
    for archive in (tarred(folder, "set.tar.gz"), write_zip(tmp_path / "set.zip", files)):
        packed = scan(archive)
        assert [packed[key] for key in keys] == [loose[key] for key in keys], archive.name
    unpacked = scan(tarred(folder))
    assert (unpacked["format"], unpacked["bytes"]) == (loose["format"], loose["bytes"])


def test_a_tar_of_a_folder_is_timed_and_said_to_need_unpacking(tmp_path):
    found = profile_of(tarred(fill(tmp_path / "set", FOLDERS["splits"])))
    assert found["cpu_probe"]["samples_timed"] > 0
    assert "tar-holds-a-folder" in [each["code"] for each in found["findings"]]


def test_shards_that_tar_made_stay_shards(tmp_path):
    labelled = fill(tmp_path / "set", many("{}.jpg", 6) | many("{}.cls", 6, "1"))
    dataset = scan(tarred(labelled))
    assert (dataset["format"], dataset["samples"]) == ("webdataset", 6)
    frames = fill(tmp_path / "clips/set", many("{}.cls", 3, "1"))
    for key in range(3):
        fill(frames, many(f"{key}.{{}}.jpg", 16))
    assert scan(tarred(frames))["samples"] == 3
    bare = fill(tmp_path / "shards/set", many("{}.jpg", 2))
    dataset = scan(*(tarred(bare, f"{number}.tar") for number in range(5)))
    assert (dataset["format"], dataset["samples"]) == ("webdataset", 10)


def test_a_tar_from_macos_is_a_folder_too(tmp_path):
    fill(fill(tmp_path, {"._set": "x"}) / "set", FOLDERS["splits"])
    subprocess.run(["tar", "-cf", "set.tar", "._set", "set"], cwd=tmp_path, check=True)
    assert counts(scan(tmp_path / "set.tar")) == (20, 5)


def test_a_cut_tar_of_a_folder_is_named(tmp_path):
    tar = tarred(fill(tmp_path / "set", many("{}.jpg", 200)))
    tar.write_bytes(tar.read_bytes()[: 150 * len(JPEG) + 99])
    assert "set.tar" in run("profile", "--data", tar, code=2).stderr
