{"rehearsing", "rehearsing: {has_trained:?it has begun to train|waiting for its first step}"},
{"rehearsal-report", "the rehearsal's report"},
{"rehearsal-garbled", "is not as this advisor writes it. Install advisor again"},
{"rehearsed-source",
 "rehearsed on torch {torch}{has_config:?, and as its config describes it|}"},
{"rehearsal-failed", "the command could not be rehearsed: {why}{limits:? {limits:sentence}|}{output}"},
{"rehearsal-crashed",
 "it failed{place:? at {place}|} with {name:sentence} If it runs on a GPU, run advisor there, or "
 "describe the job with --model or --train-config."},
{"rehearsal-too-old",
 "it runs {name}, and a rehearsal needs PyTorch 2.4 and Python 3.10, or later. Describe the job "
 "with --model."},
{"rehearsal-needs-values",
 "at {place}, the shape that {name} gives depends on values, which fake tensors do not have, and "
 "the model is too large to compute them on the CPU. Lower the script's batch size and give the "
 "real one as --batch-size, describe the job with --model, or run advisor on a GPU."},
{"rehearsal-skips-layers",
 "at {place}, the model chooses what to run by a tensor's value, and is too large to compute it on "
 "the CPU. Layers such as {name} took no part. Lower the script's batch size and give the real one "
 "as --batch-size, describe the job with --model, or run advisor on a GPU."},
{"rehearsal-uncounted-kernel",
 "at {place}, the model runs {name}, a kernel of its own whose work cannot be counted. Switch the "
 "script to PyTorch's operators for the rehearsal, describe the job with --model, or run advisor "
 "on a GPU."},
{"rehearsal-generates",
 "at {place}, it generates text as it trains. Generation takes most of such a job's time, and "
 "advisor does not model that. Time a few steps on a GPU, and give --gpu-rate."},
{"rehearsal-steps-run-together",
 "at {place}, it has updated the weights many times with no sign of a new batch, so its steps "
 "cannot be told apart. Feed it from a DataLoader, or describe the job with --model."},
{"rehearsal-one-process",
 "the script trains in one process, so add DistributedDataParallel to it, or give --max-gpus 1."},
{"rehearsal-repeats", "the loop at {place} trains {number:#time}, and all of them are counted."},
{"rehearsal-unread-loop",
 "the loop at {place} trains more than once, and one run is counted. --trials N counts more."},
{"rehearsal-hook-missed",
 "its Python did not start as advisor set it up to, so it was stopped. That happens where a script "
 "replaces PYTHONPATH, or runs python with -E, -I or -S. Add to the path instead: "
 "PYTHONPATH=$PYTHONPATH:FOLDER."},
{"rehearsal-without-torch",
 "it never imported PyTorch, and {ending}. Only PyTorch is rehearsed. For another framework, run "
 "advisor on a GPU, or give --model with --loader-cmd or --trace."},
{"rehearsal-without-steps",
 "it {ending} {has_trained:?during its first step|before any backward pass}{place:?, at {place}|}. "
 "{has_ended:?Give a command that trains|If it is slow rather than stuck, raise --time-limit}."},
{"rehearsal-cut-short",
 "the rehearsed command failed after its first step{place:?, at {place}|}, with {name:sentence} What "
 "it had done by then is used."},
{"rehearsal-skipped", "{cause:brief}. So the job is known by its trace alone."},
{"rehearsal-loader-untimed",
 "the script's loader {has_failed:?failed|was stopped at the time limit} after {batches:#batch/es} "
 "with {workers:#worker}, too few to time.{has_failed:?| Raise --time-limit.}"},
{"rehearsal-computed",
 "{place} needs values, so the forward pass was computed on the CPU, with untrained weights."},
{"rehearsal-made-up",
 "{place} reads a value that is too costly to compute on the CPU, and was given a made-up one. If "
 "the script chooses its work by that value, the real run may do other work."},
{"rehearsal-shapes-vary",
 "the batches differ in shape. Time follows the mean of {name}, whose standard error is "
 "{number:percent}, and memory the largest."},
{"rehearsal-larger-batches",
 "the loader has batches {number:.2f} times as large as any that was rehearsed, and memory allows "
 "for them."},
{"rehearsal-own-kernel",
 "{place} runs {name}, a kernel whose arithmetic cannot be seen and is not counted. The real step "
 "is slower by the time that it takes."},
{"rehearsal-idle-weights",
 "{number:percent} of the parameters took no part in the rehearsed step, such as {name}. They take "
 "memory in the answer, and no time."},
{"rehearsal-partly-recomputed",
 "the script recomputes {number:percent} of its work. That is priced as all of it if over half, "
 "and otherwise as none."},
{"rehearsal-unquantized",
 "the script quantizes the model, but its adapters are not of a kind that --lora describes. The "
 "frozen weights are priced unquantized, which takes more memory."},
{"rehearsal-optimizer",
 "the script's optimizer {name} is not modelled, and is priced as {nearest}. --optimizer names "
 "another."},
{"rehearsal-steps-of-one-gpu",
 "the script counts steps, so the job is taken to be the {samples:number} samples that they hold "
 "on one GPU. On N GPUs, divide the steps by N, or give --global-batch."},
{"rehearsal-not-learnt", "the rehearsal did not show {gaps:;}."},
{"unlearnt-epochs", "how long the job runs, so it is taken to be one pass over its samples (--epochs)"},
{"unlearnt-samples", "the size of the dataset (--samples)"},
{"unlearnt-validation", "any validation, so its time is left out (--validation-samples)"},
{"unlearnt-accumulation", "two updates, so each batch is taken to have one (--accumulation)"},
{"unlearnt-optimizer", "an optimizer, so the usual one is taken (--optimizer)"},
{"unlearnt-loader", "the rate of a DataLoader, so the input is taken to keep up (--data or --loader)"},
{"unlearnt-lengths", "the lengths of other batches, so all are taken to be as long (--data)"},
