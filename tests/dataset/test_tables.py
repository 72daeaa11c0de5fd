"""Parquet and Arrow, as pyarrow and `datasets` write them."""

import functools
import json
import subprocess

import pytest

from conftest import ROOT, python_with, run
from test_formats import refusal, scan, write_tar
from test_layouts import JPEG, MASK, counts, fill, many, profile_of
from test_media import encode

pytestmark = pytest.mark.usefixtures("two_clouds")


@functools.cache
def pyarrow_python():
    folder = subprocess.check_output([ROOT / "tools/python-env", "tables"], text=True).strip()
    return f"{folder}/bin/python"


def write_tables(folder, script):
    start = f"""
import pathlib, random, pyarrow as pa, pyarrow.parquet as pq
JPEG, MASK = {JPEG!r}, {MASK!r}
def cell(content): return {{"bytes": content, "path": "x"}}
def save(name, columns, **options):
    pathlib.Path(name).parent.mkdir(parents=True, exist_ok=True)
    pq.write_table(pa.table(columns), name, **options)
"""
    subprocess.run([pyarrow_python(), "-c", start + script], cwd=folder, check=True)
    return folder


def test_what_datasets_writes_is_counted_by_split(tmp_path):
    fill(tmp_path, {"a.jpg": JPEG})
    encode(tmp_path / "a.flac", "sine=d=2")
    script = """
import datasets as d, pathlib
def cells(name): return [{"bytes": pathlib.Path(name).read_bytes(), "path": None}] * 12
chat = [{"role": "user", "content": "a b c"}, {"role": "assistant", "content": "d"}]
for name, rows, features in (
    ("images", {"image": cells("a.jpg"), "text": ["a"] * 12}, {"image": d.Image()}),
    ("audio", {"audio": cells("a.flac"), "text": ["a"] * 12}, {"audio": d.Audio()}),
    ("chat", {"messages": [chat] * 12}, None),
):
    features = features and d.Features(features | {"text": d.Value("string")})
    rows = d.Dataset.from_dict(rows, features)
    splits = d.DatasetDict(train=rows.select(range(9)), validation=rows.select(range(3)))
    splits.save_to_disk(f"{name}-arrow", num_shards={"train": 2, "validation": 1})
    d.load_from_disk(f"{name}-arrow")["train"].map(lambda row: {"n": 1}, input_columns=None)
    for split, part in splits.items():
        part.to_parquet(f"{name}-parquet/data/{split}-00000-of-00001.parquet")
"""
    subprocess.run([python_with("torch"), "-c", script], cwd=tmp_path, check=True)
    for kind, loader in (("images", "datasets"), ("audio", "datasets-speech"), ("chat", "pytorch")):
        for form in ("arrow", "parquet"):
            found = profile_of(tmp_path / f"{kind}-{form}", "--time-limit", "8s")
            dataset = found["dataset"]
            assert (dataset["format"], *counts(dataset), found["loader"]) == (form, 9, 3, loader)
            assert dataset.get("seconds") == (pytest.approx(18) if kind == "audio" else None)
            assert ("tokens" in dataset) == (kind == "chat")


def test_a_repository_of_several_configs_asks_which(tmp_path):
    script = """
for config, count in (("cola", 5), ("mnli", 7)):
    save(f"glue/{config}/train-00000-of-00001.parquet", {"text": ["a b"] * count})
    save(f"glue/{config}/validation-00000-of-00001.parquet", {"text": ["a b"] * 2})
    save(f"days/day={config}/train/0.parquet", {"text": ["a b"] * count})
    save(f"saved/{config}/train/data-0.parquet", {"text": ["a b"] * count})
    pathlib.Path(f"saved/{config}/train/state.json").write_text("{}")
    save(f"crawl/{config}/000.parquet", {"text": ["a b"] * count})
"""
    glue, crawl = write_tables(tmp_path, script) / "glue", tmp_path / "crawl"
    assert "cola, mnli" in refusal(glue)
    assert "cola, mnli" in refusal(tmp_path / "saved")
    assert counts(scan(tmp_path / "days")) == (12, 0)
    assert counts(scan(glue / "mnli")) == (7, 2)
    assert counts(scan(glue / "*")) == counts(scan(glue / "cola", glue / "mnli")) == (12, 4)
    assert counts(scan(crawl)) == (12, 0)  # parts of one, unless its card says otherwise
    fill(crawl, {"README.md": "---\nconfigs:\n- config_name: cola\n- config_name: mnli\n---\n"})
    assert "cola, mnli" in refusal(crawl)


def test_text_in_a_table_has_the_tokens_of_the_same_rows_in_json(tmp_path):
    rows = [list(range(1 + index % 50)) for index in range(500)]
    fill(tmp_path, {"a.jsonl": "".join(json.dumps({"input_ids": row}) + "\n" for row in rows)})
    script = f"""
save("a.parquet", {{"input_ids": {rows}}}, row_group_size=64)
import pyarrow.feather
pa.feather.write_feather(pq.read_table("a.parquet"), "a.arrow")
# Sorted by length, so that reading only its start would be far off.
save("long.parquet", {{"input_ids": [[7] * (1 + i // 4000) for i in range(200_000)]}})
"""
    write_tables(tmp_path, script)
    for name in ("a.jsonl", "a.parquet", "a.arrow"):
        dataset = scan(tmp_path / name)
        assert (dataset["samples"], dataset["tokens"]) == (500, sum(map(len, rows))), name
    dataset = scan(tmp_path / "long.parquet")
    assert (dataset["samples"], dataset["exact"]) == (200_000, True)
    assert dataset["tokens"] == pytest.approx(200_000 * 25.5, rel=0.02)


def test_rows_of_several_images_or_of_paths(tmp_path):
    fill(tmp_path, many("pics/{}.jpg", 6))
    script = """
save("masks.parquet", {"image": [cell(JPEG)] * 6, "annotation": [cell(MASK)] * 6})
save("frames.parquet", {"frames": [[JPEG] * 4] * 6, "weights": [b"other bytes"] * 6})
save("paths.parquet", {"image": [{"bytes": None, "path": f"pics/{i}.jpg"} for i in range(6)]})
"""
    write_tables(tmp_path, script)
    for name, decodes, masks in (("masks", 2, 1), ("frames", 4, 0), ("paths", 1, 0)):
        dataset = scan(tmp_path / f"{name}.parquet")
        found = [dataset[key] for key in ("samples", "decodes_per_sample", "masks_per_sample")]
        assert (found, dataset["mean_pixels"]) == ([6, decodes, masks], 48 * 48)


def test_a_damaged_table_or_row_is_named(tmp_path):
    script = """
save("set/0.parquet", {"image": [cell(JPEG), cell(JPEG), cell(b"lost"), None]})
save("timed/a.parquet", {"text": ["a"] * 9, "at": pa.array([1] * 9, pa.timestamp("ns"))})
save("numbers.parquet", {"price": [1.5], "city": ["x"]})
"""
    write_tables(tmp_path, script)
    fill(tmp_path, {"set/1.parquet": (tmp_path / "set/0.parquet").read_bytes()[:-9]})
    dataset = scan(tmp_path / "set")
    skipped = [each["path"].rpartition("/")[2] for each in dataset["skipped"]]
    assert (dataset["samples"], skipped) == (2, ["0.parquet@2", "0.parquet@3", "1.parquet"])
    assert "1.parquet: damaged" in refusal(tmp_path / "set/1.parquet")
    assert scan(fill(tmp_path / "timed", {"banner.jpg": JPEG + bytes(9000)}))["samples"] == 9
    assert "city, price" in refusal(tmp_path / "numbers.parquet")


def test_a_table_that_describes_shards_is_not_the_dataset(tmp_path):
    write_tar(write_tables(tmp_path, 'save("0.parquet", {"text": ["a"] * 9})') / "0.tar", 7)
    assert scan(tmp_path)["samples"] == 7


def test_an_interpreter_without_pyarrow_is_told_so(tmp_path):
    subprocess.run([pyarrow_python(), "-m", "venv", "--without-pip", tmp_path / "env"], check=True)
    flags = ("--data", fill(tmp_path, {"a.parquet": "PAR1"}) / "a.parquet", "--python")
    done = run("profile", *flags, tmp_path / "env/bin/python", code=2)
    assert "pip install pyarrow" in done.stderr
