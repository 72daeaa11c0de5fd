{"trace-gpu-unknown",
 "{gpu:?the trace's GPU, {gpu}, is not in the catalog. Give --trace-gpu with the one most like "
 "it in `advisor catalog list gpus`.|the trace does not name its GPU. Give --trace-gpu ID.}"},
{"trace-batch-unknown",
 "the trace does not show its batch size. Give --batch-size N, as it was on each GPU when the "
 "trace was made."},
{"trace-of-another-size",
 "the trace is of images of {side} pixels. Give --model to scale it to another size."},
{"unnamed-model", "an unnamed model"},
{"job-without-data",
 "the job has no data. Give --data PATH to probe yours, --dataset NAME for a shipped one, "
 "--loader FILE.py:FUNC to time your own loader, or --loader synthetic for no input pipeline."},
{"pixels-unknown",
 "the profile lacks dataset.mean_pixels, which the {loader} loader's cost depends on. Probe the "
 "data again."},
{"input-is-synthetic", "the input is synthetic"},
{"image-size-unknown", "that needs images of a known size, from --data or --dataset"},
{"not-jpeg", "the images are not JPEG files"},
{"loader-data", "data that the loader reads"},
{"nothing-to-train",
 "{model} has nothing to train: {lora:?LoRA adapts linear layers. Leave out --lora|all its "
 "parameters are frozen}."},
{"nothing-to-predict",
 "there is nothing to predict: the machine has no GPU and the input is synthetic."},
{"data-too-large",
 "the data needs {needed_gib:number} GiB and {tier} holds {gib:number}; choose another --storage"},
{"disk-too-small",
 "with the weights and {checkpoints} checkpoints of {checkpoint_gib:number} GiB it needs "
 "{needed_gib:number} GiB of disk, and the machine is known to have {gib:number}; "
 "{fits_without_data:?choose another --storage|{keeps_several:?lower --keep-checkpoints|choose a "
 "machine with a larger disk}}"},
{"host-memory",
 "it needs {needed_gib:number} GiB of host memory {to_load:?to load the weights|with "
 "{offloaded_gib:?{offloaded_gib:number} GiB offloaded and }{workers:#loader worker}{ram_disk:? and the data in RAM,}} and the machine has {gib:number}; "
 "{ram_disk:?choose another --storage|{to_load:?choose one with more RAM|use "
 "{spare_workers:?fewer workers|a smaller --batch-size}}}"},
{"gpu-memory",
 "a batch of {batch} needs up to {needed_gib:number} GiB of GPU memory{preprocessing_gib:?, "
 "{preprocessing_gib:number} of it for {placement},} and {gpu} has {gib:number}; "
 "{largest_batch:?--batch-size {largest_batch}{beside:? {beside:flags}} would fit|"
 "{fits_on_cpu:?it would fit with --placement cpu|{changes:?one sample would fit with "
 "{changes:flags}{beside:? {beside:flags}}|not even one sample fits}}}"},
{"memory-tight", "GPU memory is tight, at up to {needed_gib:number} of {gib:number} GiB. Try a few steps on the longest samples first, and if they run out, halve the micro-batch or recompute more."},
{"measured-run-too-large", "as it is described, the run that --gpu-rate timed needs {needed_gib:number} GiB, which {gpu} does not have. Give the flags that it ran with, or --measured-with."},
{"no-fp8", "{gpu} has no fp8; use --precision bf16, or an Ada, Hopper or Blackwell GPU"},
{"no-tensor-cores", "{gpu} is too old for compiled or fused kernels and for int8; use a newer GPU"},
{"gpus-do-not-divide", "{gpus:#GPU} cannot be divided into replicas of {replica} (--tp x --pp x --cp){ep:? in groups of {ep} (--ep)}; change those, or the number of GPUs"},
{"no-bf16", "{gpu} has no bf16; use --precision amp"},
{"batch-does-not-divide",
 "a global batch of {global} does not divide over {split:?{gpus:#replica}|{gpus:#GPU}}{batch:? at {batch} each}"},
{"too-few-shards",
 "{shards:#shard} cannot feed {gpus} GPUs, which need one each; write the data as more shards"},
{"never-ends",
 "spot machines that last {life_hours:hours} seldom get from a restart to the next checkpoint, "
 "so it would never end; give --market on-demand, or a shorter --checkpoint-every"},
{"unavailable", "{instance} cannot be rented: {why}."},
{"unpriced", "{instance} has no {market} price{spot_only:?; it is sold only as --market spot}."},
{"spot-without-length",
 "the job has no length, so spot interruptions are left out. Give --samples."},
{"shards-limit-workers",
 "the data's {shards:#shard} can keep only {workers:#worker} a node busy. More shards would lift "
 "that."},
{"location-unused",
 "--data-location has no effect, since the data's size is not known. Give --data or --dataset."},
{"helpers-extrapolated",
 "these helpers offer more than in any run that you recorded, so the rate is extrapolated."},
{"needs-gpu-pipeline",
 "{placement} needs a pipeline such as DALI's. Its GPU buffers are sized for an image of "
 "{megapixels:number} megapixels, {known:?{headers:?the largest in {headers:number} headers of "
 "{images:number} images|the dataset's largest}|assumed at {factor:g} times the mean}."},
{"augmentation-moves", "all that your loader does after decoding is taken to move to the GPU."},
{"arm-host", "{instance} has an Arm CPU: your software needs aarch64 builds."},
{"old-gpu",
 "the PyTorch that pip installs no longer runs on {gpu}: your software needs a build for CUDA 12 "
 "or older."},
{"memory-unknown",
 "without --model, all that is known of GPU memory is that a batch of {batch} fitted in "
 "{gib:number} GiB, so `recommend` offers no smaller GPU unasked.{parameters:? Sync assumes "
 "{parameters:number} parameters.}"},
{"implausible-measurement",
 "{source} makes the GPU's work {factor:.2g} times what {model} should take. Check that it is of "
 "this model, batch size and precision."},
{"global-batch-untried",
 "the global batch of {batch:number} is above the {most:number} at which {model} is known to "
 "train."},
{"images-enlarged",
 "the images are about {own_side} pixels a side and are taken to be enlarged to "
 "{side}.{possible:? If you train at their own size, give --input-size {own_side}.}"},
{"dear-storage",
 "{tier} costs {usd:usd}, which is more than the machines. `advisor predict --sweep storage` "
 "compares the tiers."},
{"too-few-workers",
 "--workers counts a whole node, and each of its {gpus} GPUs needs a worker. Give at least "
 "{gpus}, or 0 to load in the training processes."},
{"placement-unsuited", "--placement {placement} does not suit this job: {why}. Leave it out."},
{"helpers-need-instance",
 "--placement remote rents helpers beside the machine, so it needs an --instance that is on "
 "sale."},
{"helpers-cannot-read",
 "helpers cannot read {tier}. With --placement remote, choose a shared file system or an object "
 "store, or leave out --storage."},
{"tier-of-another-cloud",
 "{cloud} has no {tier}, and the data is not there. `advisor catalog list storage --cloud "
 "{cloud}` shows what it has."},
{"helpers-unpriced",
 "{helper:?{helper}|a CPU-only machine} has no {market} price in {region}. Choose another "
 "--remote-instance, --region or --market."},
{"storage-not-possible",
 "{instance} cannot have {tier:?{tier}|any storage}. Leave out --storage to get the cheapest "
 "that it can."},
{"storage-not-as-asked",
 "{tier} cannot be had at {field:flag} {asked:number}: it has {got:?{got:number}|no such limit}."},
