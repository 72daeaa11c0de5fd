"""Writes what the trainers read: a small Llama, its tokenizer, rows of text and a YOLO dataset.

usage: make_inputs.py FOLDER PHOTOS
"""

import json
import random
import shutil
import sys
from pathlib import Path

import sentencepiece
import tokenizers
import torch
import transformers

folder, photos = map(Path, sys.argv[1:])
dice = random.Random(0)
words = [f"w{number}" for number in range(2000)]
(folder / "rows").mkdir(exist_ok=True)
with (folder / "rows/train.jsonl").open("w") as rows:
    for _ in range(400):
        print(
            json.dumps({"text": " ".join(dice.choices(words, k=dice.randint(20, 200)))}), file=rows
        )

model = folder / "llama"
config = transformers.LlamaConfig(
    vocab_size=2048,
    hidden_size=256,
    intermediate_size=704,
    num_hidden_layers=4,
    num_attention_heads=4,
    num_key_value_heads=2,
    max_position_embeddings=1024,
)
transformers.LlamaForCausalLM(config).to(torch.bfloat16).save_pretrained(model)
vocabulary = {word: number for number, word in enumerate(["<unk>", "<s>", "</s>", *words])}
tokenizer = tokenizers.Tokenizer(tokenizers.models.WordLevel(vocabulary, "<unk>"))
tokenizer.pre_tokenizer = tokenizers.pre_tokenizers.WhitespaceSplit()
transformers.PreTrainedTokenizerFast(
    tokenizer_object=tokenizer, unk_token="<unk>", bos_token="<s>", eos_token="</s>"
).save_pretrained(model)
sentencepiece.SentencePieceTrainer.train(
    sentence_iterator=iter(words), model_prefix=model / "pieces", vocab_size=100, minloglevel=2
)

for number, photo in enumerate(sorted(photos.rglob("*.jpg"))):
    split = "val" if number < 4 else "train"
    for kind in ("images", "labels"):
        (folder / kind / split).mkdir(parents=True, exist_ok=True)
    shutil.copy(photo, folder / f"images/{split}/{number}.jpg")
    (folder / f"labels/{split}/{number}.txt").write_text(f"{number % 2} 0.5 0.5 0.4 0.6\n")
(folder / "boxes.yaml").write_text(
    f"path: {folder}\ntrain: images/train\nval: images/val\nnames: [cat, dog]\n"
)
