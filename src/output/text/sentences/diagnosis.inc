{"watching", "watching for {seconds:number} s more"},
{"no-such-process",
 "--pid: {hidden:?this system hides the processes of other users. Run advisor as the job's user, "
 "or with sudo|there is no such process. `pgrep -af python` lists the likely ones. Inside a "
 "container, the numbers differ from the host's}."},
{"pid-is-a-part",
 "--pid: that is {thread:?a thread|a loader worker} of process {whole}. Give --pid {whole}."},
{"ended-too-soon",
 "the process ended before anything was measured. Give the pid of a job that is training."},
{"ended-while-watched", "the job ended while it was watched, so this rests on {seconds:.1f} s."},
{"not-permitted",
 "the job belongs to another user, so these could not be seen: how much it reads and from which "
 "mount, whether it has a GPU open, and waits on FUSE or the network. Run advisor as that user, or "
 "with sudo."},
{"cgroup-not-seen",
 "the job's cgroup could not be read, so a CPU quota or a memory limit would go unnoticed. Run "
 "advisor in the job's container, or on the host."},
{"no-gpu-open", "the job has no GPU open."},
{"gpu-not-seen",
 "no GPU could be read{cause:? (NVML: {cause})|, since NVML (libnvidia-ml.so.1) shows none here}. "
 "Give --gpu-util or --gpu-log."},
{"gpu-owner-unknown",
 "the driver lists none of the job's processes, as is usual in a container. Every GPU that was "
 "working is taken to be the job's."},
{"gpu-shared", "other processes use GPU {gpu} too, and its utilization includes theirs."},
{"gpu-slowed",
 "GPU {gpu} was slowed by heat or by its power supply in {share:percent} of the readings. Ask for "
 "another machine."},
{"gpu-shows-no-utilization",
 "GPU {gpu} reports no utilization, as under MIG, so it is left out."},
{"log-lacks-utilization",
 "{origin} is not a log of the GPU's utilization. Record one with `nvidia-smi "
 "--query-gpu=index,name,utilization.gpu --format=csv -l 1` or `nvidia-smi dmon`."},
{"log-needs-fields",
 "{origin} has {columns:#column} and no header, {given:?which does not fit --gpu-log-fields|so the "
 "utilization cannot be found}. Name {given:?all of them|them with --gpu-log-fields}, as in "
 "index,utilization.gpu,memory.used, or for dmon gpu,pwr,gtemp,mtemp,sm,mem."},
{"log-has-no-readings",
 "{origin} has no reading of the utilization. {has_rows:?A GPU under MIG reports none: give --pid "
 "instead|{damaged:?Its rows do not have the columns of its header|Record a minute or more of "
 "training}}."},
{"log-columns-guessed",
 "the log has no header, so column {column} is taken to be the GPU's utilization. If it is not, "
 "give --gpu-log-fields."},
{"log-names-no-gpu",
 "the log does not say which GPU a row is of, so all are taken to be of one. On a machine with "
 "several, add index to --query-gpu."},
{"log-lines-skipped", "{lines:#line} of the log did not fit its columns, and were left out."},
{"utilization-out-of-range",
 "'{value}' is not a utilization from 0 to 100%. Check the order of the columns"},
{"too-many-gpus-logged", "the log names over {most} GPUs. Give that of one machine"},

{"limited-by-gpu", "The GPU limits this job: its input keeps up."},
{"limited-by-step",
 "The model's own step limits this job{on_cpu:?, and it runs on the CPU}: the loader's workers are "
 "ahead of it."},
{"limited-by-main-thread",
 "The training loop's own thread limits this job: the loader's workers are ahead of it, and the "
 "GPU waits for it."},
{"limited-by-pinning", "Copying batches to pinned memory limits this job."},
{"limited-by-workers", "Preprocessing on the CPU limits this job: it is short of loader workers."},
{"limited-without-workers",
 "The CPU limits this job: the training process loads its own data while the GPU waits."},
{"limited-by-cores",
 "Preprocessing on the CPU limits this job: it is short of cores, and fills all {cpus:#CPU}."},
{"limited-by-quota",
 "Preprocessing on the CPU limits this job: it is short of cores, since its cgroup's quota is "
 "{quota:#CPU}."},
{"limited-by-affinity",
 "Preprocessing on the CPU limits this job: it is short of cores, since it may run on only "
 "{allowed} of the {online} CPUs."},
{"limited-by-other-programs",
 "Preprocessing on the CPU limits this job: it is short of cores, since other programs take them."},
{"limited-by-storage", "Reading from storage limits this job."},
{"limited-by-network",
 "Reading over the network limits this job: the training process waits for workers that hold "
 "connections and mostly sleep."},
{"limited-by-swap", "Memory limits this job: it waits for its own pages to come back from swap."},
{"limited-by-stage",
 "{fetch:?Reading from storage|{cpu:?Preprocessing on the CPU|{transfer:?Moving samples to the "
 "GPU|{sync:?Exchanging gradients|The model's own step}}}} limits this job."},
{"undecided", "The evidence does not decide what limits this job. {why}"},
{"it-was-writing",
 "It was waiting for its writes, at {mib_s:number} MiB/s, as when it saves a checkpoint."},
{"it-did-nothing", "It did next to nothing in that time."},
{"it-is-stopped", "It is stopped, as after Ctrl-Z or in a debugger."},
{"one-process-does-all",
 "One process both loads the data and runs the model, and from outside the two look alike."},
{"all-were-asleep",
 "Neither the training process nor its workers were busy, and what they slept on cannot be seen."},
{"waiting-counts-as-busy",
 "The GPUs are busy, but a GPU that waits for the gradients of other nodes counts as busy too."},
{"only-a-rate", "A rate alone could come from any stage."},
{"gpu-is-starved",
 "The GPU waits for {share:percent} of the time{stalls:?, in stalls as when batches are late: for "
 "storage or for preprocessing|: for storage, for preprocessing, or for the thread that launches "
 "its kernels}."},
{"watch-while-training", "Look again while the job is training, or for longer."},
{"give-gpu-util", "Give --gpu-util with what nvidia-smi shows, or a --gpu-log."},
{"give-pid", "Run `advisor diagnose --pid N` on the job's machine, to see its workers and its disk."},
{"give-the-job",
 "Or give --model, --dataset or --data, --instance, --workers, --storage and --observed, to compare "
 "the run with its prediction."},
{"give-a-trace", "Record a few steps with PyTorch's profiler, and give `advisor profile` the --trace."},
{"try-workers", "Give the loader worker processes, and look again."},
{"try-one-node", "Run a few steps on one node. If each GPU is faster there, the network is the limit."},

{"stage-as-stated", "You named the stage."},
{"gpu-as-stated", "The GPU is {share:percent} busy, by --gpu-util."},
{"gpu-as-seen",
 "{several:?The {gpus} GPUs were|The GPU was} {share:percent} busy{several:? ({least:percent} to "
 "{most:percent})} over {readings:#reading}{stalled:?, and idle in {stalled:percent} of "
 "them}.{left_out:? That leaves out {left_out:number} from before and after the training.}"},
{"time-spent",
 "ran {running:percent} of the time{queued:?, waited {queued:percent} for a CPU}{storage:?, waited "
 "{storage:percent} for storage} and slept {asleep:percent}"},
{"trainer-as-seen",
 "Over {seconds:.0f} s, the training process (pid {pid}{ranks:?, of {ranks} the one with the "
 "slowest input}) {time}."},
{"workers-as-seen", "Its {workers:#worker} {time}."},
{"no-workers-seen", "It has no worker processes.{threads:? Its other threads {time}.}"},
{"pinning-as-seen", "Its thread that pins batches ran {share:percent} of the time."},
{"cpus-as-seen",
 "The job used {used:.2f} of its {usable:#CPU}{others:?, and other programs used "
 "{others:.2f}}.{throttled:? Its quota paused it in {throttled:percent} of the periods.}"},
{"reads-as-seen",
 "It read {mib_s:number} MiB/s{fetched:?, with {fetched:number} MiB/s from a device}.{mount:? Most "
 "of its open files are on {mount} ({type}).}{pressure:? The pressure on I/O was "
 "{pressure:percent}.}"},
{"memory-as-seen",
 "It holds up to {used:bytes} of {limit:bytes} of memory, beside {cache:bytes} of page "
 "cache{swapped:?, and has {swapped:bytes} in swap}.{pressure:? The pressure on memory was "
 "{pressure:percent}.}"},
{"cpu-time-seen", "A sample takes the workers {ms:number} ms of CPU time."},
{"stage-rate", "{low:number} to {high:number} for {stage}"},
{"rate-against-prediction",
 "{estimated:?At that utilization it is estimated to run|It runs} {rate:number} {unit}/s. The "
 "stages' predicted limits are {stages:and}."},

{"raise-workers",
 "Raise the loader's workers (num_workers) from {from} to {to}{ranks:? in each of the {ranks} "
 "training processes}, {reason}."},
{"since-cpus-are-spare", "since the job does not fill its CPUs"},
{"so-that-loading-overlaps", "so that loading overlaps training"},
{"so-that-reads-overlap", "which helps if each read is slow, and not if the storage is at its limit"},
{"set-workers", "{fewer:?Lower|Raise} the loader's workers from {from} to {to} on each machine."},
{"try-more-workers", "Try more loader workers (num_workers), up to the number of vCPUs."},
{"no-room-for-workers",
 "More workers would help, but memory has no room for one. Make each smaller, as by keeping the "
 "dataset's index in an array and not in a list."},
{"get-more-cpus", "{action}{workers:?, and give {ranks:?each|the} loader {workers} workers}."},
{"raise-quota",
 "Raise the CPU limit (--cpus in Docker, limits.cpu in Kubernetes) from {quota:number} towards the "
 "{cpus} that the machine has"},
{"widen-affinity",
 "Let the job run on more of the {online} CPUs (taskset, --cpuset-cpus in Docker, --cpus-per-task "
 "in Slurm)"},
{"stop-other-programs", "Stop or move the other programs, which use {cpus:#CPU}"},
{"preprocess-less",
 "More workers will not help. Do less for each sample: shrink or decode the data once, or move "
 "augmentation to the GPU."},
{"bring-data-nearer",
 "Copy the data to {remote:?a local disk before training|local NVMe or /dev/shm if there is room}, "
 "or pack small files into shards.{cache:? It is read again in each epoch, since the "
 "{cache:bytes} of page cache cannot hold it.}"},
{"use-less-memory", "Use fewer workers or a lower prefetch_factor, or raise the job's memory limit."},
{"lighten-main-thread",
 "Give that thread less to do for each sample: use a larger batch or torch.compile, call .item() "
 "less often, and move any preprocessing into the workers."},
{"pin-fewer-bytes", "Have the workers return uint8, and convert and normalize on the GPU."},
{"keep-workers",
 "Set persistent_workers=True. The loader started {starts:#worker} in {seconds:.0f} s, and had none "
 "for {gap:percent} of the time."},
{"move-data", "Move the data from {from} to {to}, with {workers:#worker}."},
{"rent-other-host",
 "Rent {instance} (the same GPUs, {vcpus:#vCPU}, {usd_h:usd} an hour against {today_usd_h:usd}), "
 "with {workers:#worker}{less_ram:?, if your data can do with its {less_ram:number} GiB of RAM as a "
 "cache}."},
{"rent-machine",
 "Rent {machines}{cloud:? on {cloud}} ({gpus} x {gpu}, {vcpus:#vCPU}, {usd_h:usd} an hour){workers:?, "
 "with {workers:#worker}{tier:? on {tier}}}.{batch:? The global batch becomes {batch:number}.}"},

{"watched-briefly",
 "{seconds:.0f} s may not cover a whole cycle of the workers. Raise --seconds if steps are slow."},
{"memory-nearly-full", "the job is near its {limit:bytes} of memory, and could be killed."},
{"workers-without-work",
 "{workers:#more worker} had next to no work. A validation loader's are like that, and so are those "
 "of a dataset with fewer shards than workers, where more workers will not help."},
{"storage-matters-too",
 "the workers also wait for storage {share:percent} of the time, and it may be the next limit."},
{"input-nearly-limits", "the workers only just keep up, so a faster GPU would need more of them."},
{"busy-includes-sync", "the time that the GPUs take to exchange gradients counts as the model's."},
{"gpus-unused", "the machine has {gpus:#GPU} that nothing uses."},
{"gpus-uneven",
 "GPU {gpu} is far less busy than another. The others may only be waiting for it, so it decides."},
{"gpus-share-a-process",
 "one process drives {gpus} GPUs. Under DataParallel or a device_map they take turns; start a "
 "process for each, with torchrun."},
{"few-readings", "this rests on {readings:#reading}. Record a minute or more of training."},
{"other-cpus-than-named",
 "this machine has {online:#CPU} and {instance} has {vcpus:number}. Check --instance: the prices "
 "take the job to be running on it."},
{"other-gpu-than-named", "the GPU is a {seen}, but the machine that you named has {named}. Check it."},
{"other-gpu-count",
 "the job was seen on {seen:#GPU}, but the machine that you named has {named:number}, so its rate "
 "was not used. Check the machine, and give --pid the launcher of all ranks."},
{"no-gpu-to-price", "this run is not on a GPU, so its rate cannot price one."},
{"cause-not-modelled",
 "predictions do not cover this limit, so other machines are not priced. Remove it, and look again."},
{"storage-not-named",
 "give --storage with the tier that the data is on, to have other storage and machines priced."},
{"not-priced", "the run was not compared with its prediction: {why:sentence}"},
{"input-not-described",
 "the prediction takes this job's input to keep up, so it cannot price a fix. Give --pid, or "
 "--loader FILE.py:FUNC."},
{"two-stages-fit",
 "the prediction fits this run with either of two stages as its limit, so it was not used. Give "
 "{watched:?|--pid, }{gpu_share:?|--gpu-util, }{workers:?|--workers, }{storage:?|--storage, }the figures "
 "of a run on another machine, or --stage if you know the limit."},
{"prediction-disagrees",
 "the prediction puts this rate down to the {stage} stage, which the evidence rules out, so it was "
 "not used. Check --observed, the model and the batch size."},
{"setup-assumed",
 "the run is taken to have {tier:?its data on {tier}{workers:? and }}{workers:?{workers:#worker}}. "
 "If it differs, give {tier:?--storage{workers:? and }}{workers:?--workers}."},
{"predicted-not-to-fit",
 "the job is predicted not to fit the machine that it runs on, so it is not priced: {why}. Give "
 "the run's own recipe."},
{"nothing-cheaper",
 "no other machine there is as fast and cheaper. To search slower ones, other clouds and spot, give "
 "--save job.json and run `advisor recommend --profile job.json`."},
{"needs-instance", "--instance, the machine that it runs on"},
{"needs-model", "--model"},
{"needs-rate", "--observed, its rate, with --batch-size if that counts steps"},
{"needs-length", "--dataset or --samples, for savings in dollars"},
{"prices-need",
 "to price more machines, add these: {needs:;}.{instance_is_enough:? With --instance alone, those with "
 "the same GPUs are priced.}"},
