{"none-in-region",
 "no machine that passes the other filters is sold in {regions:?{regions}|the default regions}; "
 "try --region any"},
{"sold-elsewhere",
 "{instance} is not sold in {regions:?{regions}|the default regions}, only in {others}; give one "
 "of those as --region"},
{"not-sold-by-cloud", "{clouds:or} does not sell {instances:or}"},
{"no-gpu-as-large",
 "no machine that passes the filters has the {gib:number} GiB of GPU memory that the job was "
 "measured with; give --model, or name a GPU with --gpu"},
{"not-sold-with-gpu",
 "no {instances:?{instances:or}|machine{clouds:? of {clouds:or}}} is sold with {gpus:or}"},
{"all-left-out", "every machine that passes the filters is left out, such as {instance} ({why})"},
{"none-in-market",
 "no machine that passes the other filters has a price in the {market} market there; try "
 "--market any"},
{"needs-other-build",
 "the stock x86 PyTorch runs on no machine that passes the filters, such as {instance}; give "
 "--allow {change} if your software does"},
{"none-with-storage", "no machine that passes the other filters can have {tiers:or}"},
{"none-of-cloud", "the catalog has no machine of that cloud"},
{"too-slow",
 "reaches {rate:number} {unit}/s at {percent:g}% confidence, short of the {asked:number} asked "
 "for"},
{"past-deadline",
 "needs {hours:hours} at {percent:g}% confidence, past the deadline of {asked:hours}"},
{"over-budget", "costs {usd:usd} at {percent:g}% confidence, over the budget of {asked:usd}"},
{"global-batch-too-large",
 "has a global batch of {batch:number}, above the limit of {most:number}; lower --batch-size or "
 "raise --max-global-batch"},
{"cannot-run-job", "cannot run the job: {why}"},
{"nearest-misses", "the nearest, {nodes} x {instance}, {why}"},
{"lost",
 "runs {rate:number} {unit}/s against {winners_rate:number}, limited by its {stage} "
 "stage{hours:?, and takes {hours:hours}}{usd:?: its bill is {usd:usd}, {more_usd:usd} more}"},
{"machines", "{nodes} x {spot:?spot }{instance}{region:? in {region}}"},
{"placement-rejected", "{placement} was rejected on {instance}: {why}."},
{"spot-life-unused", "--spot-life has no effect on demand. Give --market any."},
{"storage-not-shared", "helpers cannot read that --storage"},
{"allow-unused", "--allow {change} has no effect: {why}."},
{"one-epoch",
 "this is the bill for one epoch, much of which is start-up and staging. Give --epochs if the "
 "job is longer: another machine may win."},
{"target-needs-length",
 "a deadline or a budget needs the job's length. Give --samples N, or a dataset."},
{"empty-catalog", "the catalog has no machines."},
{"gap-quota", "quota and capacity"},
{"gap-tax", "tax and unstated discounts"},
{"gap-convergence", "how the global batch changes convergence"},
{"gap-compiling", "torch.compile and fused kernels"},
{"gap-upload", "moving your data to the object store that it is read from (see --data-location)"},
{"gap-augmentation", "augmentation beyond crop and flip"},
{"gap-storage", "storage and validation"},
{"gap-validation", "validation"},
{"gap-weights", "the time to download and load the weights"},
{"gap-spot-capacity", "waiting for spot capacity after an interruption"},
{"settle-by-loader", "time your own loader with --loader FILE.py:FUNC"},
{"settle-by-runs",
 "run the job for a few minutes on {nodes} x {instance} and on {other_nodes} x {other}"},
{"settle-by-rates", "time a few steps on {gpus:and on}, and give --gpu-rate"},
{"sweep-needs-storage",
 "--sweep storage needs a catalog machine and data. Give --instance, and --data or --dataset."},
{"sweep-needs-input",
 "--sweep {over} needs an input pipeline. Give --data, --dataset or a --loader."},
{"nothing-to-sweep", "there is nothing to sweep on this machine."},
{"two-explanations",
 "{rate:number} {unit}/s could come from a limit in the {stage} stage or in the {rival} stage, "
 "so nothing was saved. To tell them apart, {gpu_tells:?give --gpu-util with what nvidia-smi "
 "showed, such as 40%|calibrate a run {both_on_gpus:?on one GPU|with --storage ram} "
 "first}{workers_tell:?, or give --workers with the run's loader workers}. If you know which it "
 "was, give --stage."},
{"helpers-not-named", "say which helpers the run had: give --remote-instance and --remote-nodes."},
{"helpers-add-nothing",
 "the nodes alone are predicted to reach {rate:number} {unit}/s, so this run shows nothing that "
 "its helpers add. Calibrate a run with --remote-nodes 0 first."},
{"no-explanation",
 "no correction of {stage:?the {stage} stage|a stage{utilization:? that fits --gpu-util}} gives "
 "{rate:number} {unit}/s, where {predicted:number} were predicted. Check that --observed counts "
 "all nodes, and that the machine, --workers and --storage are those of the run."},
{"saving",
 "{several:?{changes:and} together|{changes:change}} ({settings:flags}{cautions:?; "
 "{cautions:;}}) would {compared:?{by_time:?finish in {hours:hours} for {usd:usd}|save about "
 "{saving_usd:usd}}|meet the target{usd:? for about {usd:usd}}}{one_off_usd:? after a one-off "
 "{one_off_usd:usd}}, on {machines}.{moves_augmentation:? That takes all of your own "
 "augmentation to move to the GPU.}"},
{"caution-batch", "{global:?the global batch stays|retune the learning rate}"},
{"caution-convergence", "check that it converges"},
{"caution-shrinking",
 "a short side of {side} takes {hours:hours} of one core, and can cost accuracy"},
{"change-records", "packing the files into record shards"},
{"change-gpu-augment", "augmenting on the GPU"},
{"change-gpu-decode", "decoding on the GPU"},
{"change-remote", "preprocessing on CPU-only helpers"},
{"change-arm", "an Arm host, which needs aarch64 builds of your software"},
{"change-old-gpus", "an older GPU, which needs a PyTorch built for CUDA 12"},
{"change-resize", "shrinking the images once"},
{"change-batch", "a larger batch"},
{"change-checkpointing", "recomputing activations"},
{"change-no-checkpointing", "keeping every activation"},
{"change-selective", "recomputing only the cheap operators"},
{"change-fsdp", "sharding the model over the GPUs"},
{"change-half-weights", "a model in 16 bits throughout"},
{"change-bf16-true", "weights and optimizer state in bf16"},
{"change-nhwc", "channels-last tensors"},
