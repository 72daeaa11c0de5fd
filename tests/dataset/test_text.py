"""Text and chat in `--data`: layouts, faults, and what the job makes of the lengths."""

import gzip
import json
import random
import shutil

import pytest

from conftest import run, run_json, stage

pytestmark = pytest.mark.usefixtures("two_clouds")

ASK, SAY = "1" * 20, "2" * 30  # without a tokenizer, a digit counts as a token
USER, BOT = {"role": "user", "content": ASK}, {"role": "assistant", "content": SAY}
PLAIN, CHAT = 51, 60  # with an end token; with five tokens a turn
LAYOUT_ROWS = {
    "text": {"text": ASK + SAY, "messages": None},
    "messages": {"messages": [USER, BOT], "prompt": ASK},
    "conversations": {
        "conversations": [{"from": "human", "value": ASK}, {"from": "gpt", "value": SAY}]
    },
    "parts": {"messages": [{"role": "user", "content": [{"type": "text", "text": ASK}]}, BOT]},
    "tools": {"messages": [USER, {"role": "assistant", "content": None, "tool_calls": SAY}]},
    "instruction": {"instruction": ASK[:9], "input": ASK[10:], "output": SAY},
    "prompt-completion": {"prompt": ASK, "completion": SAY, "score": float("nan")},
    "prompt-messages": {"prompt": [USER], "completion": [BOT]},
    "input_ids": {"input_ids": list(range(51)), "text": "not this"},
    "pair": {"prompt": ASK, "chosen": SAY, "rejected": SAY},
    "pair-whole": {"chosen": ASK + SAY, "rejected": ASK + SAY},
    "pair-messages": {"prompt": [USER], "chosen": [BOT], "rejected": [BOT]},
    "pair-repeats": {"prompt": ASK, "chosen": [USER, BOT], "rejected": [USER, BOT]},
}
PAIRS = [row for name, row in LAYOUT_ROWS.items() if name.startswith("pair")]
SINGLES = [row for row in LAYOUT_ROWS.values() if row not in PAIRS]


def lines(rows):
    return "".join(json.dumps(row) + "\n" for row in rows)


def write(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    content = content if isinstance(content, bytes) else content.encode()
    path.write_bytes(gzip.compress(content, 1) if path.suffix == ".gz" else content)
    return path


def profile(*flags):
    return run_json("profile", "--data", *flags)


def codes(document):
    return {finding["code"]: finding["text"] for finding in document["findings"]}


def ids(*lengths):
    return lines({"input_ids": [1] * length} for length in lengths)


def test_every_layout_gives_its_length(tmp_path):
    made = profile(write(tmp_path / "a.jsonl", lines(SINGLES)))
    dataset = made["dataset"]
    assert dataset["text"]["lengths"]["parts"] == [PLAIN] * 3 + [CHAT] * 6
    assert (dataset["samples"], dataset["tokens"]) == (9, 3 * PLAIN + 6 * CHAT)
    extent = dataset["text"]["tokens_range"]
    assert extent["low"] < 0.9 * extent["mid"] and extent["high"] > 1.3 * extent["mid"]
    assert "--tokenizer" in codes(made)["tokens-from-bytes"]


def test_pairs_are_two_sequences_and_imply_dpo_unless_told_otherwise(tmp_path):
    data = write(tmp_path / "a.jsonl", lines(PAIRS))
    done = run("profile", "--model", "gpt2", "--data", data, "-o", saved := tmp_path / "p.json")
    assert "planned as --objective dpo" in done.stderr
    made = json.loads(saved.read_text())
    assert made["dataset"]["text"]["lengths"]["parts"] == [PLAIN] * 4 + [CHAT] * 4
    assert (made["dataset"]["samples"], made["dataset"]["tokens"]) == (4, 4 * PLAIN + 4 * CHAT)
    assert made["training"]["objective"] == "dpo"
    assert profile(data, "--objective", "sft")["training"]["objective"] == "sft"
    single = write(tmp_path / "b.jsonl", ids(5))
    assert profile(single, "--profile", saved)["training"]["objective"] == "sft"
    assert "'rejected'" in run("profile", "--data", single, "--objective", "dpo", code=2).stderr


def test_however_the_files_were_saved_the_rows_are_the_same(tmp_path):
    clean = lines(SINGLES)
    forms = {
        "windows.jsonl": "\ufeff\r\n" + clean.replace("\n", "\r\n \r\n").rstrip(),
        "lines.json": clean,
        "array.json": json.dumps(SINGLES),
        "indented.JSON.gz": "\ufeff" + json.dumps(SINGLES, indent=2),
        "jq.json": "".join(json.dumps(row, indent=2) + "\n" for row in SINGLES),
        "powershell.jsonl": clean.encode("utf-16"),
        "deep/packed.jsonl.gz": clean,
    }
    for name, content in forms.items():
        write(tmp_path / "data" / name, content)
    for name in ("test.jsonl", "validation/part-0.jsonl"):
        write(tmp_path / "data" / name, ids(1000, 1000))
    write(tmp_path / "data/dataset_info.json", '{"features": {}}')
    dataset = profile(tmp_path / "data", write(tmp_path / "rows.txt", clean))["dataset"]
    assert (dataset["samples"], dataset["tokens"]) == (8 * 9, 8 * (3 * PLAIN + 6 * CHAT))
    assert (dataset["exact"], dataset["validation_samples"], dataset["skipped_count"]) == (
        True,
        2,
        1,
    )


GOOD = '{"text": "a"}'
FAULTS = {
    "blank-lines.jsonl.gz": (
        f'{GOOD}\r\n\r\n{{"text": "a\r\n{GOOD}',
        "line 3: the row ends before",
    ),
    "array.json": (f'[\n{GOOD},\n{{\n"text": oops\n}}\n]', "line 4: the row is not valid JSON"),
    "open.json": (f"[\n{GOOD},\n", "line 3: the file ends before its array"),
    "comma.json": (f"[\n{GOOD},\n]", "line 3: a comma follows the last row"),
    "keys.jsonl": ('{"q": 1, "a": 2}', "the keys a, q, and its values fit no known layout"),
    "turns.jsonl": (f'{GOOD}\n{{"messages": [{{"x": 1}}]}}', "line 2: 'messages' must be a list"),
    "mixed.jsonl": (f"{GOOD}\n{lines(PAIRS)}", "line 2: this row has 'chosen'"),
    "deep.jsonl": ('{"text":' + "[" * 100_000, "line 1: the row nests"),
}


@pytest.mark.parametrize("name", FAULTS)
def test_a_fault_is_named_with_its_file_and_line(tmp_path, name):
    content, expected = FAULTS[name]
    said = run("profile", "--data", write(tmp_path / name, content), code=2).stderr
    assert name in said and expected in said


def test_an_endless_line_is_refused_without_reading_it(tmp_path):
    with (path := tmp_path / "a.jsonl").open("w") as file:
        file.write(f'{GOOD}\n{{"text": "')
        file.truncate(200 << 30)  # sparse
    assert "line 2: the row is over" in run("profile", "--data", path, code=2).stderr


def test_labels_beside_images_are_not_text(tmp_path, photos):
    shutil.copy(photos / "class0/0.jpg", tmp_path / "no-extension")
    write(tmp_path / "metadata.jsonl", lines([{"text": "a caption"}] * 9000))
    dataset = profile(tmp_path, "--loader", "synthetic")["dataset"]
    assert (dataset["format"], dataset["samples"]) == ("image-folder", 1)
    assert "tokens" not in dataset


def test_a_large_gzip_says_that_only_its_start_was_seen(tmp_path):
    dice = random.Random(1)
    rows = [{"text": dice.randbytes(dice.randrange(2000)).hex()} for _ in range(6000)]
    made = profile(write(tmp_path / "a.jsonl.gz", lines(rows)), "--time-limit", "0.1s")
    assert not made["dataset"]["exact"]
    assert made["dataset"]["samples"] == pytest.approx(6000, rel=0.05)
    assert made["dataset"]["text"]["rows_spread"]["above"] > 0.1
    assert "only from its start" in codes(made)["text-partly-read"]


def test_the_job_follows_the_cut_lengths_in_any_unit(tmp_path):
    data = write(tmp_path / "a.jsonl", ids(100, 100, 100, 700))
    saved = tmp_path / "p.json"
    run("profile", "--model", "gpt2", "--data", data, "--samples", "4M", "-o", saved)
    assert json.loads(saved.read_text())["dataset"]["tokens"] == 1000e6
    job = ("predict", "--profile", saved, "--gpu", "l4", "--input-size", 500)
    done = run(*job, "--format", "json")
    by_row, by_token = json.loads(done.stdout), run_json(*job, "--unit", "tokens")
    assert (by_row["workload"]["samples"], by_token["workload"]["samples"]) == (4e6, 800e6)
    assert by_token["hours"]["mid"] == pytest.approx(by_row["hours"]["mid"], rel=1e-3)
    assert "25% of the rows short, and loses 20% of the tokens" in done.stderr
    assert "--data" not in done.stderr and "--tokenizer" not in done.stderr
    assert stage(by_row, "cpu")["samples_per_s"] is None
    flags = ("--profile", saved, "--input-size", 500, "--unit", "tokens", "--samples", "2M")
    assert run_json("profile", *flags)["dataset"]["samples"] == 10_000


def test_text_does_not_suit_an_image_model(tmp_path):
    data = write(tmp_path / "a.jsonl", ids(5))
    assert "takes images" in run("profile", "--model", "resnet18", "--data", data, code=2).stderr
