{"trainer-unknown",
 "--train-config: {file} is no file of Axolotl, LLaMA-Factory, TRL, torchtune, DeepSpeed or "
 "Accelerate: it has none of their keys, such as base_model, model_name_or_path or "
 "zero_optimization. A model's config.json goes to --model."},
{"trainer-twice",
 "--train-config: {first} is a file of {first_kind}, and {second} one of {second_kind}. Give at "
 "most one trainer's file, one of Accelerate and one of DeepSpeed."},
{"trainer-not-training",
 "--train-config: {file} trains nothing: it is for inference, evaluation or export. Give the file "
 "that you train with."},
{"trainer-not-yaml",
 "{file}, line {line}: this is not YAML or JSON ({problem}). Check the indentation, quotes and "
 "brackets there and just above."},
{"trainer-tab", "{file}, line {line}: YAML cannot be indented with tabs. Use spaces."},
{"trainer-key-twice",
 "{file}: lines {first} and {line} give {key} different values. Remove one of them."},
{"trainer-bad-merge", "{file}, line {line}: << merges keys. Give it an alias of a mapping."},
{"trainer-second-document",
 "{file}, line {line}: a second document starts here. Keep one, with its keys aligned."},
{"trainer-file-too-large",
 "{file} is nested too deeply, or its aliases and references expand too far. Write its values "
 "out."},
{"trainer-bad-key", "{file}, line {line}: {key} {problem}."},
{"trainer-wants-value", "takes plain values, and no further keys. Check its indentation"},
{"trainer-wants-keys", "takes keys with their values. Indent them below it"},
{"trainer-wants-number", "must be a number from {least:g} to {most:number}"},
{"trainer-wants-whole", "must be a whole number"},
{"trainer-wants-switch", "must be true or false"},
{"trainer-wants-choice", "must be {choices:or}"},
{"trainer-unresolved",
 "refers to something that the file does not set, and the environment is not read. Write its value "
 "out"},
{"trainer-two-precisions", "is on, and so is bf16. Turn one of them off"},
{"trainer-batch-indivisible",
 "must be a multiple of train_micro_batch_size_per_gpu times gradient_accumulation_steps"},
{"trainer-reference-missing",
 "names '{name}', which is not beside that file or in the working folder. Put it "
 "there{is_deepspeed:?, or give it with another --train-config|}"},
{"trainer-model-missing",
 "names the folder '{name}', but it is not beside that file or in the working folder with a "
 "config.json in it. Give --model ORG/NAME or --model FILE"},
{"trainer-model-is-code", "must be a hub name or a folder. For anything else, give --model"},
{"trainer-builder-unknown",
 "names a builder whose model advisor does not know, and checkpoint_dir has no config.json. Give "
 "--model ORG/NAME or --model FILE"},
{"trainer-batch-too-large",
 "--train-config: the batch, the accumulation and the processes make a step of {samples:number} "
 "samples, which is past the limit. Check them, or give --global-batch."},
{"trainer-all-held-out",
 "--train-config: validation takes {held:number} of the {rows:number} rows, which leaves none to "
 "train on. Hold out fewer, or give --samples N."},
{"trainer-method-refused",
 "--train-config: advisor cannot price {method}, whose passes differ from those of its objectives. "
 "It plans --objective sft and dpo."},
{"trainer-priced-as-dpo",
 "{method} is priced as DPO. It trains on the same pairs but runs no reference model, so it will "
 "take less time and memory than is shown."},
{"trainer-objective-open",
 "a TRL file does not name its trainer, and no key of this one tells. It is taken for `trl sft`, or "
 "for `trl dpo` if the data holds pairs. --objective settles it."},
{"trainer-tuning-approximated",
 "tuning of the type {type} is priced as {as_lora:?LoRA on the same layers|training every weight, "
 "which takes more time and memory}."},
{"trainer-optimizer",
 "the optimizer {name} is not modelled, and is priced as {nearest}. --optimizer names another."},
{"trainer-plugin-missing",
 "the file asks for kernels of {plugin}, but `plugins` does not list it. Axolotl leaves them off, "
 "and so does this plan."},
{"trainer-files-disagree",
 "{file} means {field:flag} {value}, but {kept} is set elsewhere and is used. Make them agree, or "
 "give the flag."},
{"trainer-keys-unmodelled",
 "{file} sets what changes the cost but is not modelled in full: {keys}."},
{"trainer-keys-unknown",
 "{file} has keys that advisor does not know, and ignores: {keys}{more:? and {more} more|}. Check "
 "their spelling, and whether they change the cost."},
{"trainer-gpus",
 "the trainer's files are for {gpus:#GPU}{nodes:? on {nodes:#node}|}. That does not limit the "
 "machines that are considered."},
{"trainer-steps-of-one-gpu",
 "the files count steps but not GPUs, so the job is taken to be {steps:#step} of one GPU's "
 "{batch:#sample}. The same steps on N GPUs are N times the work. Give --global-batch, or the "
 "Accelerate file with another --train-config."},
{"trainer-data-remote", "the dataset {name} is not on this machine"},
{"trainer-data-missing", "'{name}' is not beside {file} or in the working folder"},
{"trainer-data-unlisted", "{file} does not list the dataset {name}"},
{"trainer-data-format", "'{name}' is not JSON, JSONL, Parquet or Arrow"},
{"trainer-test-split", "it is the dataset's test split"},
{"trainer-data-uncounted",
 "the data cannot be counted: {why:;}. {has_length:?Every sample is priced at the full sequence "
 "length.|For hours and cost, give --data with a copy of it, or --samples N.}"},
{"trainer-data-at-limit",
 "the data is taken to have all of the {rows:#row} that the file allows. If it has fewer, give "
 "--samples N."},
{"trainer-validation-uncounted",
 "validation is left out, since its data cannot be counted: {why:;}. Give --validation-samples N."},
