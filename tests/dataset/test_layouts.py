"""Splits, masks, boxes, frames, further image formats and manifests."""

import io
import json
import random
import struct
import tarfile

import pytest

from conftest import picture, run, run_json, stage
from test_formats import jpeg, refusal, scan

pytestmark = pytest.mark.usefixtures("two_clouds")


def encoded(kind, side=48, mode="RGB", **options):
    picture(side, side).convert(mode).save(buffer := io.BytesIO(), kind, **options)
    return buffer.getvalue()


JPEG, MASK = jpeg(), encoded("PNG", mode="L")


def fill(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return folder


def many(pattern, count, content=JPEG):
    return {pattern.format(index): content for index in range(count)}


def counts(dataset):
    return dataset["samples"], dataset["validation_samples"]


def profile_of(*flags):
    return run_json("profile", "--no-gpu-probe", "--time-limit", "1.5s", "--data", *flags)


SPLITS = {
    "folders": ("train/cat/{}.jpg", "val/cat/{}.jpg"),
    "years": ("train2017/{}.jpg", "val2017/{}.jpg"),
    "below": ("images/Train/{}.jpg", "images/Validation/{}.jpg"),
    "prefix": ("seg_train/a/{}.jpg", "seg_test/a/{}.jpg"),
    "within classes": ("cat/training/{}.jpg", "cat/dev/{}.jpg"),
    "joined": ("TrainImages/{}.jpg", "TestImages/{}.jpg"),
    "dev trains": ("dev/id1/{}.jpg", "test/id2/{}.jpg"),
    "file names": ("train_{}.jpg", "valid_{}.jpg"),
    "classes within": ("train/test_tube/{}.jpg", "val/train/{}.jpg"),
}


@pytest.mark.parametrize("training, held_out", SPLITS.values(), ids=SPLITS)
def test_a_split_is_held_out(tmp_path, training, held_out):
    dataset = scan(fill(tmp_path, many(training, 24) | many(held_out, 6)))
    assert (*counts(dataset), dataset["bytes"]) == (24, 6, 24 * len(JPEG))


def test_validation_is_billed_and_a_test_split_beside_it_is_not(tmp_path):
    fill(tmp_path, many("train/{}.jpg", 240) | many("val/{}.jpg", 60) | many("test/{}.jpg", 9))
    assert counts(scan(tmp_path)) == counts(scan(tmp_path / "*")) == (240, 60)
    assert counts(scan(tmp_path / "train", tmp_path / "val")) == (300, 0)
    job = ("--model", "resnet50", "--instance", "g5.xlarge", "--loader", "synthetic", "--data")
    whole, part = (run_json("predict", *job, path) for path in (tmp_path, tmp_path / "train"))
    assert whole["hours_by_phase"]["training"] == part["hours_by_phase"]["training"]
    assert whole["hours_by_phase"]["validation"] > part["hours_by_phase"]["validation"] == 0


def test_what_is_in_no_split_is_named_and_left_out(tmp_path):
    fill(tmp_path, many("train2017/{}.jpg", 9) | many("val2017/{}.jpg", 4))
    done = run("profile", "--loader", "synthetic", "--data", fill(tmp_path, many("more/{}.jpg", 7)))
    assert counts(json.loads(done.stdout)["dataset"]) == (9, 4)
    assert "7 files in none of the splits" in " ".join(done.stderr.split())
    classes = many("train/{}.jpg", 3) | many("test_tube/{}.jpg", 3) | many("car/{}.jpg", 3)
    assert counts(scan(fill(tmp_path / "more/classes", classes))) == (9, 0)


def test_a_fault_in_a_held_out_split_costs_only_that_split(tmp_path):
    lists = {"train.csv": "0.jpg\n1.jpg\n", "test.csv": "hidden.jpg\n"}
    assert counts(scan(fill(tmp_path, many("pics/{}.jpg", 3) | lists))) == (2, 0)


@pytest.mark.parametrize(
    "classes",
    [("bullet_train", "test_tube"), ("valid", "invalid"), ("mask", "no_mask"), ("label", "car")],
)
def test_classes_that_sound_like_splits_or_masks_are_trained_on(tmp_path, classes):
    numbered_alike = classes[0] != "label"
    files = many(classes[0] + "/{}.jpg", 5)
    files |= many(classes[1] + ("/{}.jpg" if numbered_alike else "/c{}.jpg"), 7)
    dataset = scan(fill(tmp_path, files))
    assert (*counts(dataset), dataset["decodes_per_sample"]) == (12, 0, 1)


MASKS = {
    "folders": ("images/scan{}.jpg", ["masks/scan{}.png"]),
    "endings": ("case{}.jpg", ["case{}_mask.png"]),
    "parent": ("segmentation_data/images/{}.jpg", ["segmentation_data/masks/{}.png"]),
    "camvid": ("train/{}.jpg", ["trainannot/{}_L.png"]),
    "a folder each": ("case{}/images/a.jpg", ["case{}/masks/b.png", "case{}/masks/c.png"]),
    "voc": ("JPEGImages/{}.jpg", ["SegmentationClass/{}.png", "SegmentationObject/{}.png"]),
    "cityscapes": (
        "leftImg8bit/train/a/a_{}_leftImg8bit.jpg",
        [f"gtFine/train/a/a_{{}}_gtFine_{kind}.png" for kind in ("color", "labelIds")],
    ),
}


@pytest.mark.parametrize("image, masks", MASKS.values(), ids=MASKS)
def test_an_image_and_its_mask_are_one_sample_of_two_decodes(tmp_path, image, masks):
    for pattern in masks:
        fill(tmp_path, many(pattern, 20, MASK))
    dataset = scan(fill(tmp_path, many(image, 20)))
    assert (dataset["samples"], dataset["decodes_per_sample"], dataset["layout"]) == (
        20,
        2,
        "masks",
    )
    assert dataset["bytes"] == 20 * (len(JPEG) + len(masks) * len(MASK))


def coco(names):
    images = [{"id": index, "file_name": name} for index, name in enumerate(names)]
    return json.dumps({"annotations": [{"category_id": 1}], "images": images, "categories": []})


def test_coco_is_counted_from_its_folders_or_its_annotations(tmp_path):
    fill(tmp_path, many("train2017/{}.jpg", 9) | many("val2017/{}.jpg", 4))
    for kind in ("instances", "captions"):
        fill(tmp_path, {f"annotations/{kind}_train2017.json": coco(many("{}.jpg", 7))})
    found = profile_of(tmp_path)
    assert (found["loader"], *counts(found["dataset"])) == ("detection", 9, 4)
    assert found["dataset"]["skipped_count"] == 0
    listed = scan(tmp_path / "annotations/instances_train2017.json")
    assert (listed["samples"], listed["layout"]) == (7, "coco")


def test_yolo_is_counted_from_its_folders_or_its_yaml(tmp_path):
    for split, count in (("train", 9), ("valid", 4)):
        fill(tmp_path, many(split + "/images/{}.jpg", count))
        fill(tmp_path, many(split + "/labels/{}.txt", count, "0 .5 .5 .1 .1"))
    fill(tmp_path, {"data.yaml": "path: /far/away\ntrain: ../train/images\nval: [valid/images]\n"})
    for path in (tmp_path, tmp_path / "data.yaml"):
        found = profile_of(path)
        assert (found["loader"], *counts(found["dataset"])) == ("yolo", 9, 4)
        assert found["dataset"]["skipped_count"] == 0
    for text, cause in (
        ("train: lost", "lost, which is not"),
        ("a: [", "line 1"),
        ("a: 1", "YOLO"),
    ):
        assert cause in refusal(fill(tmp_path, {"data.yaml": text}) / "data.yaml")


def test_every_format_of_image_folder_is_counted_and_timed(tmp_path):
    files = {
        "a.jpg": JPEG,
        "b.bmp": encoded("BMP"),
        "c.BMP": encoded("BMP", mode="P"),
        "d.ppm": encoded("PPM"),
        "e.pgm": encoded("PPM", mode="L"),
        "f.tif": encoded("TIFF"),
        "g.tiff": encoded("TIFF", compression="tiff_lzw"),
        "h.tif": encoded("TIFF", mode="F"),
        "i.tif": encoded("TIFF", compression="jpeg"),
    }
    huge = bytearray(files["b.bmp"])
    struct.pack_into("<ii", huge, 18, 60_000, 60_000)
    bad = {f"cut-{name}": files[name][:2000] for name in ("b.bmp", "d.ppm", "f.tif", "g.tiff")}
    bad["wraps.ppm"] = files["d.ppm"].replace(b"48", str(2**32 + 48).encode(), 1)
    found = profile_of(fill(tmp_path, files | bad | {"huge.bmp": bytes(huge)}))
    dataset = found["dataset"]
    assert (dataset["samples"], dataset["mean_pixels"]) == (len(files), 48 * 48)
    assert {each["path"].rpartition("/")[2] for each in dataset["skipped"]} == {*bad, "huge.bmp"}
    assert found["cpu_probe"]["jpeg_share"] == pytest.approx(1 / len(files), abs=0.02)


def cpu_rate(path, folder):
    """With the probe taken out, so that the costs follow from the counts alone."""
    saved = folder / "job.json"
    saved.write_text(json.dumps(profile_of(path) | {"cpu_probe": None}))
    machine = ("--model", "resnet18", "--instance", "g5.xlarge", "--workers", 1, "--storage", "ram")
    return stage(run_json("predict", "--profile", saved, *machine), "cpu")["samples_per_s"]


def test_eight_frames_a_key_cost_eight_times_one(tmp_path):
    for frames in (1, 8):
        with tarfile.open(tmp_path / f"{frames}.tar", "w") as tar:
            for name in (f"{key}.{frame}.jpg" for key in range(10) for frame in range(frames)):
                member = tarfile.TarInfo(name)
                member.size = len(JPEG)
                tar.addfile(member, io.BytesIO(JPEG))
    assert scan(tmp_path / "8.tar")["samples"] == 10
    one, eight = (cpu_rate(tmp_path / f"{frames}.tar", tmp_path) for frames in (1, 8))
    assert one / eight == pytest.approx(8, rel=0.05)


def test_folders_of_frames_count_once_each(tmp_path):
    for clip in range(5):
        fill(tmp_path, many(f"jump/clip{clip}/img_{{}}.jpg", 12))
    dataset = scan(tmp_path, "--frames", 4)
    assert (dataset["samples"], dataset["decodes_per_sample"]) == (5, 4)
    assert dataset["read_share"] == pytest.approx(4 / 12)


NAMES = [f"cat {index}.jpg" for index in range(6)]
MANIFESTS = {
    "plain.csv": "path,label\n" + "".join(f"pics/{name},1\n" for name in NAMES),
    "bare names.csv": "".join(f"7,{name}\n" for name in NAMES),
    "excel.CSV": "\ufeffMy set;\r\n\r\nFile;Note\r\n"
    + "".join(f'"pics\\{name}";"a; b, c"\r\n;\r\n' for name in NAMES),
    "unicode.txt": "".join(f'pics/{name}\t"unclosed\n' for name in NAMES).encode("utf-16"),
    "urls.csv": "".join(f"https://example.com/{name},pics/{name}\n" for name in NAMES),
    "boxes.csv": "file,x_min\n" + "".join(f"{name},{x}\n" for name in NAMES for x in (1, 2)),
    "bare boxes.csv": "".join(f"{name},{x},0,9,9,cat\n" for name in NAMES for x in (1, 2, 3)),
    "corners.csv": "file;x1;y1;x2;y2\n"
    + "".join(f"{name};0,{x};0;1;1\n" for x in (1, 2) for name in NAMES),
    "patches.csv": "slide,x,y,w,h\n"
    + "".join(f"{name},{x},0,9,9\n" for name in NAMES[:3] for x in (1, 2)),
    "oversampled.csv": "".join(f"{name},0,0,1,0\n" for name in NAMES[:3] * 2),
    "captions.csv": "".join(f"{name},view {x}\n" for name in NAMES[:3] for x in (1, 2)),
    "rows.jsonl": "".join(json.dumps({"image": f"pics/{n}", "text": "a"}) + "\n" for n in NAMES),
    "nan.jsonl": "".join(json.dumps({"file": n, "age": float("nan")}) + "\n" for n in NAMES),
    "within.json": json.dumps({"about": {"a": 1}, "data": [{"wav": name} for name in NAMES]}),
    "by id.json": json.dumps({name[:5]: {"path": name} for name in NAMES}, indent=1),
    "splits.csv": "path,Split\n" + "".join(f"{name},train\n{name},val\n" for name in NAMES),
    "array.json": json.dumps([{"image": {"path": name}} for name in NAMES], indent=1),
}


@pytest.mark.parametrize("name", MANIFESTS)
def test_a_manifest_counts_what_it_lists_however_it_was_saved(tmp_path, name):
    fill(tmp_path, many("pics/cat {}.jpg", 9) | {name: MANIFESTS[name]})
    dataset = scan(tmp_path / name)
    assert (dataset["format"], dataset["samples"], dataset["bytes"], dataset["exact"]) == (
        "manifest",
        6,
        6 * len(JPEG),
        True,
    )


def test_manifests_give_a_folder_its_splits_and_its_views(tmp_path):
    fill(tmp_path, many("left/{}.jpg", 12) | many("right/{}.jpg", 12))
    for name, rows in (("train", range(8)), ("val", range(8, 11))):
        fill(tmp_path, {f"{name}.csv": "".join(f"left/{i}.jpg,right/{i}.jpg\n" for i in rows)})
    dataset = scan(tmp_path)
    assert (*counts(dataset), dataset["decodes_per_sample"]) == (8, 3, 2)


def test_a_space_parts_an_image_from_its_mask(tmp_path):
    fill(tmp_path, many("images/{}.jpg", 9) | many("masks/{}.png", 9, MASK))
    rows = "".join(f"images/{i}.jpg masks/{i}.png\n" for i in range(6))
    dataset = scan(fill(tmp_path, {"list.txt": rows}) / "list.txt")
    assert (dataset["samples"], dataset["decodes_per_sample"], dataset["layout"]) == (6, 2, "masks")


def test_a_job_takes_one_of_several_folds(tmp_path):
    """UCF101's layout, with images."""
    names = list(many("Jump/v_{}.jpg", 12))
    fill(tmp_path / "UCF-101", dict.fromkeys(names, JPEG))
    for fold in (1, 2, 3):
        held_out = names[fold::4]
        rows = "".join(f"{name} 1\r\n" for name in names if name not in held_out)
        lists = {f"trainlist0{fold}.txt": rows, f"testlist0{fold}.txt": "\r\n".join(held_out)}
        fill(tmp_path / "ucfTrainTestlist", lists)
    done = run("profile", "--loader", "synthetic", "--data", tmp_path)
    assert json.loads(done.stdout)["dataset"]["samples"] == 9
    assert "trainlist01.txt lists" in " ".join(done.stderr.split())
    assert json.loads(done.stdout)["dataset"]["validation_samples"] == 3


def test_coco_with_its_maps_of_stuff_counts_each_image_once(tmp_path):
    for split, count in (("train", 9), ("val", 4)):
        fill(tmp_path, many(split + "2017/" + split[0] + "{}.jpg", count))
        for maps in (f"stuff_{split}2017_pixelmaps", f"panoptic_{split}2017"):
            fill(tmp_path / "annotations" / maps, many(split[0] + "{}.png", count, MASK))
        fill(tmp_path, {f"annotations/instances_{split}2017.json": coco([])})
    dataset = scan(tmp_path)
    assert (*counts(dataset), dataset["layout"], dataset["decodes_per_sample"]) == (
        9,
        4,
        "masks",
        2,
    )


def test_each_list_is_read_from_its_own_folder(tmp_path):
    for part, count in (("en", 3), ("de", 4)):
        names = many(part + "{}.jpg", count)
        fill(tmp_path / part / "clips", names)
        fill(tmp_path / part, {"train.tsv": "\n".join(names), "dev.tsv": f"{part}0.jpg"})
    assert counts(scan(tmp_path)) == (7, 2)


def test_a_long_manifest_is_counted_whole_and_sampled(tmp_path):
    rows = random.Random(0).choices(["0.jpg 1\n", "lost.jpg 2\n"], [9, 1], k=50_000)
    dataset = scan(fill(tmp_path, {"0.jpg": JPEG, "list.txt": "".join(rows)}) / "list.txt")
    assert (dataset["samples"], dataset["exact"]) == (pytest.approx(45_000, rel=0.03), False)
    assert dataset["skipped"][0]["path"].endswith("lost.jpg")
    assert "lost.jpg" in refusal(fill(tmp_path, {"none.csv": "lost.jpg,1\n"}) / "none.csv")


def test_flags_of_clips_need_clips(photos):
    for flag in ("--sample-rate", "--clip-seconds", "--frame-stride"):
        assert flag in run("profile", "--data", photos, flag, 8000, code=2).stderr
