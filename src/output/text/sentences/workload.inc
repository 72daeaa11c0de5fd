{"unordered-runs", "the field 'runs' must list runs by rising worker count"},
{"not-above-zero", "must be above zero"},
{"fixed-input-size",
 "{model} is described at an input size of {input_size} only. Leave out --input-size, or "
 "describe it at the size that you want."},
{"input-too-small",
 "{model} cannot take an input size of {input_size}. Give --input-size {min_input_size} or more."},
{"no-operators", "the field 'operators' must list the model's operators"},
{"parameters-do-not-add-up",
 "'position_parameters' and 'frozen_parameters' must be part of 'parameters'"},
{"not-a-profile",
 "this is not a profile (its 'kind' differs). Make one with `advisor profile -o FILE`"},
{"see-models", "`advisor models` lists what ships."},
{"no-model",
 "the job has no model. Give --model NAME (`advisor models` lists what ships), or else --trace "
 "FILE or --gpu-rate GPU=RATE."},
{"uncosted-operators",
 "these operators have no cost model, and are charged for their share of the model's memory "
 "traffic: {operators}. They may take longer; a trace would tell."},
{"operator-share", "{name} ({percent:.2g}%)"},
{"uncounted-unit",
 "--unit: nothing says how many {unit} one sample holds. Count in {text:?tokens or "
 "sequences|samples}, or give a --loader that reports its {unit}."},
{"unconvertible-rate",
 "{input}: the job counts {counted}, and nothing says how {unit} become those. Give the rate in "
 "{counted}/s{steps:?|, or count the whole job with --unit}."},
{"batches-do-not-divide",
 "--global-batch {global} is no multiple of --batch-size {batch}. Change one, or leave out "
 "--batch-size."},
{"saving-loses-measurements",
 "the profile's GPU measurements are of another model or input size, and saving over it would "
 "lose them. Give -o another file."},
{"measurement-needs-model",
 "a GPU measurement with no model cannot be carried to another input size or way of training. "
 "Give --model too, or measure again."},
{"exchange-of-another-model",
 "the profile's observed gradient exchange is of another model or input size, so it is not used."},
{"measurement-of-another-model",
 "the profile's GPU measurements are of another model or input size, so they are not used."},
{"images-for-text",
 "{model} takes text, and {dataset} is {kind}. Give --samples N for the job's length, and "
 "--loader FILE.py:FUNC to time your input."},
{"text-for-images",
 "{model} takes images, and {dataset} is text. Give a language model, or --data with images."},
{"dpo-without-pairs",
 "--objective dpo needs rows with 'chosen' and 'rejected', and {dataset} has the layout {layout}. "
 "Give such rows, or --objective sft."},
{"dpo-implied",
 "the rows hold chosen and rejected answers, so the job is planned as --objective dpo. For one "
 "answer a row, give --objective sft."},
{"text-truncated",
 "the input size of {input_size} cuts {rows_percent:.3g}% of the {paired:?sequences|rows} short, and "
 "loses {tokens_percent:.3g}% of the tokens. To keep more, raise --input-size."},
{"bad-lengths", "'parts' must list 1 to {most} rising lengths, and none above 'longest'"},
{"no-data",
 "no data was given, so the input is taken to keep up. --data or --loader FILE.py:FUNC would "
 "check that."},
{"generates-text", "{method} is reinforcement learning that generates text as it trains. Generation takes most of its time, and advisor does not model that. It plans --objective sft and dpo."},
{"quantized-without-adapters", "--quantize {format} freezes the weights, so there would be nothing to train. Add --lora RANK, or leave --quantize out."},
{"quantized-and-fp8", "quantized weights are widened to 16 bits to be multiplied, so --quantize cannot go with fp8. Use --precision bf16."},
{"only-for-text", "that {field:flag} is for sequences of text, which {model} does not take. Leave it out."},
{"cannot-be-split", "{model} shows no row of transformer blocks to split over GPUs. Leave out --tp, --pp and --cp, or use --sharding fsdp."},
{"heads-do-not-divide", "--tp {tp} does not divide the model's {heads} attention heads and {key_value_heads} key-value heads. Give a number that does."},
{"too-many-stages", "the model's {blocks} blocks cannot fill {stages} pipeline stages. Lower --pp or --virtual-stages."},
{"length-does-not-divide", "--cp {cp} does not divide a sequence of {length} tokens. Change it, or --input-size."},
{"experts-do-not-divide", "--ep {ep} {experts:?does not divide the model's {experts} experts. Give a number that does|is for a mixture of experts, and this model is dense. Leave it out}."},
