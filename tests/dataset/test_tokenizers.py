"""Token counts, against those of transformers itself."""

import json
import subprocess
import sys

import pytest

from conftest import ROOT, python_with, run
from test_text import codes, lines, profile, write

pytestmark = pytest.mark.usefixtures("two_clouds")

TEMPLATE = """{{ bos_token }}
{% if tools %}{{ tools | tojson(indent=2) }}{% endif %}
{% for message in messages %}
  {% if message.role == 'narrator' %}{{ raise_exception('no narrators') }}{% endif %}
  {% if message.role == 'system' and not message.content %}{% continue %}{% endif %}
<turn>{{ message.role }}
  {%- generation %} {{ message.content or '' }}{% endgeneration %}
  {% for call in message.tool_calls %}{{ call | tojson }}{% endfor %}{{ eos_token }}
{% endfor %}"""
# In the order in which advisor passes keys on. Another can change the count by a token or two.
CALL = {"function": {"arguments": {"of": "<b>"}, "name": "größe"}, "type": "function"}
PROSE = (ROOT / "LICENSE").read_text().split("\n\n")
ROWS = [
    *({"text": text} for text in PROSE[:5]),
    *(
        {"messages": [{"role": "user", "content": ask}, {"role": "assistant", "content": say}]}
        for ask, say in zip(PROSE[5:15], PROSE[15:], strict=False)
    ),
    {
        "messages": [
            {"role": "system", "content": ""},
            {"role": "user", "content": "猫\u2028🙂"},
            {"role": "assistant", "content": None, "tool_calls": [CALL]},
        ],
        "tools": [CALL],
    },
]
# Trains a small tokenizer, so that no hub is needed, and counts as a trainer would.
REFERENCE = """
import json, sys
from tokenizers import Tokenizer, models, pre_tokenizers, processors, trainers
from transformers import PreTrainedTokenizerFast
folder, template, rows = json.load(sys.stdin)
core = Tokenizer(models.BPE())
core.pre_tokenizer = pre_tokenizers.ByteLevel()
core.train_from_iterator(map(str, rows), trainers.BpeTrainer(
    vocab_size=600, special_tokens=["<s>", "</s>", "<turn>"], show_progress=False,
    initial_alphabet=pre_tokenizers.ByteLevel.alphabet()))
core.post_processor = processors.TemplateProcessing("<s> $A", special_tokens=[("<s>", 0)])
core.enable_truncation(8)
whole = PreTrainedTokenizerFast(
    tokenizer_object=core, bos_token="<s>", eos_token="</s>", chat_template=template)
whole.save_pretrained(folder)
print(json.dumps([len((
    whole(row["text"] + "</s>") if "text" in row
    else whole.apply_chat_template(row["messages"], tools=row.get("tools"), return_dict=True)
)["input_ids"]) for row in rows]))
"""


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    """A folder with a config and a tokenizer, and the true length of each of the rows."""
    folder = tmp_path_factory.mktemp("model")
    request = json.dumps([str(folder), TEMPLATE, ROWS])
    command = [python_with("torch"), "-c", REFERENCE]
    counts = json.loads(subprocess.check_output(command, input=request, text=True))
    (folder / "config.json").write_bytes((ROOT / "examples/llama-7b/config.json").read_bytes())
    return folder, counts


def test_the_models_own_tokenizer_counts_as_transformers_does(model, tmp_path):
    folder, counts = model
    data = write(tmp_path / "a.jsonl", lines(ROWS))
    made = profile(data, "--model", folder / "config.json", "--python", python_with("torch"))
    text = made["dataset"]["text"]
    assert text["lengths"]["parts"] == sorted(counts)
    assert text["lengths"]["longest"] == max(counts)
    assert set(text["tokens_range"].values()) == {made["dataset"]["tokens"]} == {sum(counts)}
    assert text["tokenizer"] == f"{folder.name}/tokenizer.json"
    assert not codes(made)


def test_a_hub_name_comes_from_the_cache_and_a_refused_chat_is_named(model, tmp_path, monkeypatch):
    folder, counts = model
    write(tmp_path / "models--org--tiny/refs/main", "abc")
    (tmp_path / "models--org--tiny/snapshots").mkdir()
    (tmp_path / "models--org--tiny/snapshots/abc").symlink_to(folder)
    monkeypatch.setenv("HF_HUB_CACHE", str(tmp_path))
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    refused = {"messages": [{"role": "narrator", "content": "a"}]}
    data = write(tmp_path / "a.jsonl", lines([ROWS[5], refused]))
    made = profile(data, "--tokenizer", "org/tiny", "--python", python_with("torch"))
    assert made["dataset"]["text"]["lengths"]["longest"] == counts[5]
    assert "1 sampled chat (no narrators)" in codes(made)["chats-not-templated"]


def test_without_the_package_only_a_named_tokenizer_is_an_error(tmp_path):
    write(tmp_path / "model/tokenizer.json", "{}")
    write(tmp_path / "model/config.json", (ROOT / "examples/llama-7b/config.json").read_text())
    bare = write(tmp_path / "python", f'#!/bin/sh\nexec {sys.executable} -S "$@"\n')
    bare.chmod(0o755)
    flags = (write(tmp_path / "a.jsonl", lines(ROWS)), "--python", bare)
    made = profile(*flags, "--model", tmp_path / "model")
    assert made["dataset"]["text"]["from_bytes"]
    assert "pip install tokenizers" in codes(made)["tokens-from-bytes"]
    said = run("profile", "--data", *flags, "--tokenizer", tmp_path / "model", code=2).stderr
    assert "pip install tokenizers" in said
