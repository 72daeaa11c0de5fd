"""The JSON that the program prints. Later releases may add keys."""

from typing import Any, Literal, TypedDict

StageName = Literal["fetch", "cpu", "transfer", "gpu", "sync"]
Record = dict[str, Any]


class Range(TypedDict):
    low: float
    mid: float
    high: float


class Storage(TypedDict):
    tier: str | None
    kind: Literal["local", "block", "file", "object", "ram"] | None
    size_gib: float | None
    iops: float | None
    mib_s: float | None
    cache_hit_rate: float | None


class Checkpoints(TypedDict):
    kept: int
    disk: Literal["boot", "local"]
    mib_s: float
    room_gib: float | None


class CostLine(TypedDict):
    item: str
    quantity: float
    unit: str
    unit_usd: float
    usd: float


class Stage(TypedDict):
    name: StageName
    samples_per_s: float | None
    range: Range | None
    basis: Literal["measured", "scaled", "estimated", "assumed"]
    evidence: str


class Candidate(TypedDict):
    cloud: str | None
    region: str | None
    instance: str | None
    machine_type: str | None
    market: Literal["on-demand", "spot"] | None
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
    storage: Storage
    data_format: Literal["files", "records"]
    placement: Literal["cpu", "gpu-augment", "gpu-decode", "remote"]
    remote: Record | None
    data_from: dict[str, str] | None
    samples_per_s: Range
    first_epoch_samples_per_s: float
    hours: Range | None
    hours_by_phase: dict[str, float] | None
    cost_usd: Range | None
    cost_lines: list[CostLine]
    idle_gpu_usd: float | None
    spot: Record | None
    usd_per_hour: float | None
    price_source: str | None
    price_as_of: str | None
    storage_prices_as_of: str | None
    stages: list[Stage]
    bottleneck: StageName
    gpu_utilization: float | None
    gpu_memory_gib: float | None
    host_memory_gib: float
    shared_memory_gib: float
    boot_disk_gib: float
    checkpoint_gib: float | None
    checkpoints: Checkpoints | None
    arm: bool
    rdma: bool
    fits: bool
    reason: str | None
    assumptions: list[str]
    warnings: list[str]


class Infeasible(TypedDict):
    constraint: str
    reason: str
    nearest: Candidate | None


class Plan(TypedDict):
    workload: Record
    target: Record
    filters: Record
    recommendation: Candidate | None
    infeasible: Infeasible | None
    alternatives: list[Candidate]
    fallbacks: list[str]
    tie: Record | None
    frontier: list[Record]
    on_spot: Candidate | None
    vcpu_curve: list[Record]
    current: Record | None
    lowest_hourly: Record | None
    suggestions: list[Record]
    search: dict[str, int]
    prices_as_of: str | None
    prices_digest: str
    warnings: list[str]
    not_modelled: list[str]
