"""The JSON that the program prints. Later releases may add keys.

Written by `tools/py schemas.write`.
"""

# fmt: off
# ruff: noqa: E501
from typing import Any, Literal, TypedDict


class DataLocation(TypedDict):
    cloud: str
    region: str


class Dataset(TypedDict):
    format: str
    samples: int
    bytes: float
    exact: bool
    tokens: float
    text: dict[str, Any]
    seconds: float
    media: dict[str, Any]
    skipped: list[dict[str, Any]]


class Workload(TypedDict):
    summary: str
    digest: str
    digest_kind: str
    model: str | None
    precision: Literal["fp32", "tf32", "amp", "bf16", "bf16-true", "fp8", "fp8-true"]
    layout: Literal["nchw", "nhwc"]
    global_batch: int | None
    training: dict[str, Any]
    loader: str
    epochs: float
    input_size: int | None
    batch_per_gpu: int | None
    samples: int | None
    trials: int
    validation_samples: int | None
    keep_checkpoints: int | None
    checkpoint_mib_s: float | None
    checkpoint_every_s: float | None
    spot_life_s: float | None
    unit: str | None
    data_location: DataLocation | None
    dataset: Dataset | None
    source: dict[str, Any] | None


class Recipe(TypedDict):
    batch_size: int | None
    global_batch: int | None
    accumulation: int
    precision: Literal["fp32", "tf32", "amp", "bf16", "bf16-true", "fp8", "fp8-true"]
    layout: Literal["nchw", "nhwc"]
    optimizer: Literal["sgd", "adam", "adamw", "lamb", "rmsprop", "lion", "adam8bit", "adafactor", "adamw-fused"] | None
    recompute: Literal["none", "selective", "full"]
    sharding: Literal["ddp", "zero1", "zero2", "fsdp", "hsdp"]
    lora: int
    lora_targets: str
    train_embeddings: bool
    quantize: Literal["none", "nf4", "int8"]
    half_weights: bool
    fp32_frozen: bool
    fp32_gradients: bool
    attention: Literal["fused", "plain"]
    software: Literal["pytorch-2", "pytorch-1", "tensorflow-1", "liger", "megatron"]
    compile: bool
    fused_loss: bool
    packing: bool
    pad_to_length: bool
    offload: str
    tp: int
    pp: int
    virtual_stages: int
    cp: int
    ep: int
    objective: Literal["sft", "dpo"]


class Storage(TypedDict):
    tier: str | None
    kind: Literal["local", "block", "file", "object", "ram"] | None
    size_gib: float | None
    iops: float | None
    mib_s: float | None
    cache_hit_rate: float | None


class Helper(TypedDict):
    instance: str
    nodes: int
    vcpus_per_node: float
    ram_gib_per_node: float
    workers_per_node: int
    usd_per_hour: float | None


class Range(TypedDict):
    low: float
    mid: float
    high: float


class JobHours(TypedDict):
    conversion: float
    startup: float
    staging: float
    training: float
    cold_start: float
    validation: float
    checkpoints: float
    interruptions: float
    waiting: float


class CostLine(TypedDict):
    item: str
    quantity: float
    unit: str
    unit_usd: float
    usd: float


class Spot(TypedDict):
    life_hours: float
    life_source: str
    checkpoint_every_hours: float
    interruptions: float
    break_even_life_hours: float | None
    never_cheaper: bool


class Terms(TypedDict):
    least_wait_hours: float
    most_wait_hours: float
    longest_hours: float | None
    prepaid_hours: float | None


class QuotaNeed(TypedDict):
    name: str
    title: str
    unit: Literal["vcpus", "gpus", "gib", "usd-per-hour"]
    needed: float
    available: float | None
    ask_for: float | None
    request: str | None


class Stage(TypedDict):
    name: Literal["fetch", "cpu", "transfer", "gpu", "sync"]
    samples_per_s: float | None
    range: Range | None
    basis: Literal["measured", "scaled", "estimated", "assumed"]
    evidence: str


class Memory(TypedDict):
    weights_gib: float
    gradients_gib: float
    optimizer_gib: float
    activations_gib: float
    preprocessing_gib: float
    overhead_gib: float
    capacity_gib: float


class Checkpoint(TypedDict):
    kept: int
    mib_s: float
    disk: Literal["boot", "local"]
    room_gib: float


class Finding(TypedDict):
    code: str
    severity: Literal["note", "warning", "error"]
    text: str


class Candidate(TypedDict):
    cloud: str | None
    region: str | None
    instance: str | None
    machine_type: str | None
    market: Literal["on-demand", "spot", "flex", "block"] | None
    nodes: int
    gpu: str | None
    gpus_per_node: int
    vcpus_per_node: float
    ram_gib_per_node: float
    cpu: str | None
    loader_workers: int
    batch_per_gpu: int
    accumulation_steps: int
    global_batch: int | None
    global_batch_raised_from: int | None
    recipe: Recipe
    chosen: list[str]
    trials: int
    storage: Storage
    data_format: Literal["files", "records"]
    placement: Literal["cpu", "gpu-augment", "gpu-decode", "remote"]
    remote: Helper | None
    data_from: DataLocation | None
    samples_per_s: Range
    first_epoch_samples_per_s: float
    hours: Range | None
    hours_by_phase: JobHours | None
    cost_usd: Range | None
    cost_lines: list[CostLine]
    idle_gpu_usd: float | None
    spot: Spot | None
    terms: Terms | None
    quota: list[QuotaNeed]
    usd_per_hour: float | None
    price_source: str | None
    price_as_of: str | None
    storage_prices_as_of: str | None
    stages: list[Stage]
    bottleneck: Literal["fetch", "cpu", "transfer", "gpu", "sync"]
    gpu_utilization: float | None
    gpu_memory_gib: float | None
    gpu_allocated_gib: float | None
    gpu_memory_by_kind: Memory | None
    host_memory_gib: float
    shared_memory_gib: float
    boot_disk_gib: float
    checkpoint_gib: float | None
    checkpoints: Checkpoint | None
    arm: bool
    rdma: bool
    fits: bool
    reason: str | None
    assumptions: list[str]
    warnings: list[str]
    findings: list[Finding]


class Infeasible(TypedDict):
    constraint: str
    reason: str
    nearest: Candidate | None


class Remedy(TypedDict):
    flags: list[str]
    without: list[str]
    candidate: Candidate


class SlurmRequest(TypedDict):
    partition: str
    nodes: int
    gres: str
    constraint: str | None
    tasks_per_node: int
    cpus_per_task: int
    mem_gib: int
    time_minutes: int | None
    gpu_hours: Range | None
    trials: int
    waves: int


class Slurm(TypedDict):
    request: SlurmRequest | None
    sbatch: list[str] | None
    candidate: Candidate | None
    reason: str | None


class Choice(TypedDict):
    contrast: Literal["another-gpu", "another-seller", "large-cloud", "faster", "cheaper", "more-gpus"]
    candidate: Candidate


class Suggestion(TypedDict):
    change: str
    summary: str
    flags: list[str]
    saving_usd: float | None
    saving_hours: float | None
    one_off_usd: float
    candidate: Candidate


class Plan(TypedDict):
    schema_version: Literal[1]
    kind: Literal["plan"]
    workload: Workload
    target: dict[str, Any]
    filters: dict[str, Any]
    recommendation: Candidate | None
    on_spot: Candidate | None
    infeasible: Infeasible | None
    remedies: list[Remedy]
    slurm: Slurm | None
    alternatives: list[Candidate]
    other_choices: list[Choice]
    tie: dict[str, Any] | None
    frontier: list[dict[str, Any]]
    vcpu_curve: list[dict[str, Any]]
    current: dict[str, Any] | None
    lowest_hourly: dict[str, Any] | None
    suggestions: list[Suggestion]
    search: dict[str, Any]
    prices_as_of: str | None
    prices_digest: str
    fallbacks: list[str]
    warnings: list[str]
    not_modelled: list[str]
    findings: list[Finding]


class Saving(TypedDict):
    low: float
    mid: float
    high: float


class Fix(TypedDict):
    change: str
    summary: str
    free: bool
    loader_workers: int | None
    instance: str | None
    speedup: Range | None
    saving_share: Saving | None
    saving_usd: float | None
    saving_range_usd: Saving | None
    candidate: Candidate | None


class TimeShares(TypedDict):
    running: float
    queued: float
    storage: float


class TrainerActivity(TypedDict):
    pid: int
    time: TimeShares
    thread_time: TimeShares
    pinning_share: float
    cpus: float
    workers: int
    idle_workers: int
    worker_starts: int
    without_workers_share: float
    worker_time: TimeShares
    worker_cpus: float
    workers_use_network: bool


class ProcessActivity(TypedDict):
    pid: int
    name: str
    role: Literal["trainer", "worker", "other"]
    seconds: float
    cpus: float
    time: TimeShares


class CpuActivity(TypedDict):
    online: int
    allowed: int
    cores: int
    quota: float | None
    throttled_share: float | None
    used: float
    used_by_others: float


class MemoryActivity(TypedDict):
    used_gib: float
    trainers_gib: float
    limit_gib: float
    page_cache_gib: float
    swapped_gib: float
    major_faults_per_s: float
    swap_in_mib_s: float
    refetched_mib_s: float
    pressure: float | None


class DiskActivity(TypedDict):
    read_mib_s: float | None
    fetched_mib_s: float | None
    written_mib_s: float | None
    pressure: float | None
    mount: str | None
    file_system: str | None
    remote: bool


class HostActivity(TypedDict):
    seconds: float
    stopped: bool
    uses_gpu: bool | None
    trainers: list[TrainerActivity]
    processes: list[ProcessActivity]
    cpu: CpuActivity
    memory: MemoryActivity
    disk: DiskActivity


class GpuActivity(TypedDict):
    id: str
    name: str | None
    utilization: float
    stalled_share: float
    readings: int
    readings_left_out: int
    memory_used_gib: float | None
    memory_gib: float | None


class Diagnosis(TypedDict):
    schema_version: Literal[1]
    kind: Literal["diagnosis"]
    bottleneck: Literal["fetch", "cpu", "transfer", "gpu", "sync"] | None
    cause: Literal["model", "main-thread", "pinning", "workers", "no-workers", "cores", "quota", "affinity", "other-programs", "storage", "network", "swap"] | None
    possible: list[Literal["fetch", "cpu", "transfer", "gpu", "sync"]]
    summary: str
    gpu_utilization: float | None
    samples_per_s: float | None
    evidence: list[str]
    would_decide: list[str]
    suggestions: list[Fix]
    current: Candidate | None
    prices_as_of: str | None
    host: HostActivity | None
    gpus: list[GpuActivity]
    findings: list[Finding]
