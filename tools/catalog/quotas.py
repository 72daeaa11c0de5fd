"""How each large cloud counts quota, and the command that asks for more."""

import shlex
from collections.abc import Iterator

from common.tables import Record, without_blanks

AWS = (
    ("L-417A185B", "Running On-Demand P instances", "on-demand", "p*", 0),
    ("L-DB2E81BA", "Running On-Demand G and VT instances", "on-demand", "g* vt*", 0),
    ("L-1216C47A", "Running On-Demand Standard instances", "on-demand", "[acdhimrtz]*", 5),
    ("L-7212CCBC", "All P Spot Instance Requests", "spot", "p*", 0),
    ("L-3819A6DF", "All G and VT Spot Instance Requests", "spot", "g* vt*", 0),
    ("L-34B43A08", "All Standard Spot Instance Requests", "spot", "[acdhimrtz]*", 5),
)


def _aws(_: list[Record]) -> Iterator[Record]:
    for code, title, market, families, usual in AWS:
        yield {
            **{"name": code, "title": f"{title} ({code})", "unit": "vcpus"},
            **{"markets": [market], "families": families.split(), "usual": usual},
            "request": "aws service-quotas request-service-quota-increase --service-code ec2"
            f" --quota-code {code} --desired-value {{value}} --region {{region}}",
        }


GCP_GPUS = {
    "t4": "T4",
    "l4": "L4",
    "p4": "P4",
    "p100-pcie-16gb": "P100",
    "v100-sxm2-16gb": "V100",
    "a100-sxm4-40gb": "A100",
    "a100-sxm4-80gb": "A100_80GB",
}
# These share one quota with a dimension for each, which `regions describe` does not print.
GCP_NEWER_GPUS = {
    "h100-sxm5-80gb": "H100",
    "h200-sxm-141gb": "H200",
    "b200-sxm-180gb": "B200",
    "rtx-pro-6000": "RTX_PRO_6000",
}
GCP_OWN_CPUS = ("a2", "c2", "c2d", "c3", "n2", "n2d", "t2d")
GCP_MARKETS = ["on-demand", "spot", "flex"]  # calendar mode takes none


def _gcp_rule(name: str, unit: str, quota_id: str = "", more: str = "", **fields: object) -> Record:
    scope = "" if fields.get("global") else f" --dimensions=region={{region}}{more}"
    quota_id = quota_id or name.replace("_", "-")
    quota_id += "-per-project-region" if scope else "-per-project"
    return {
        **{"name": name, "unit": unit, "markets": GCP_MARKETS, **fields},
        "request": "gcloud beta quotas preferences create --service=compute.googleapis.com"
        f" --quota-id={quota_id}{scope} --preferred-value={{value}}"
        " --project=PROJECT --email=EMAIL",
    }


def _gcp(_: list[Record]) -> Iterator[Record]:
    for gpu, model in (GCP_GPUS | GCP_NEWER_GPUS).items():
        is_newer, name = gpu in GCP_NEWER_GPUS, f"NVIDIA_{model}_GPUS"
        shared = ("GPUS-PER-GPU-FAMILY", f",gpu_family=NVIDIA_{model}") if is_newer else ("", "")
        counts: Record = {"gpus": [gpu], "usual": 0, "unlisted": is_newer or None}
        yield _gcp_rule(name, "gpus", *shared, markets=["on-demand"], **counts)
        yield _gcp_rule(f"PREEMPTIBLE_{name}", "gpus", "", "", markets=["spot", "flex"], **counts)
    yield _gcp_rule("GPUS_ALL_REGIONS", "gpus", "", "", **{"global": True})
    yield _gcp_rule("CPUS", "vcpus", families=["n1", "e2", "g2"])
    for family in GCP_OWN_CPUS:
        yield _gcp_rule(f"{family.upper()}_CPUS", "vcpus", families=[family])
    yield _gcp_rule("SSD_TOTAL_GB", "gib", tiers=["pd-balanced", "pd-ssd"])


def _azure_rule(name: str, market: str, **fields: object) -> Record:
    kind = "lowPriority" if market == "spot" else "dedicated"
    return {
        **{"name": name, "unit": "vcpus", "markets": [market], **fields},
        "request": f"az quota update --resource-name {shlex.quote(name)} --resource-type {kind}"
        " --scope /subscriptions/SUBSCRIPTION/providers/Microsoft.Compute/locations/{region}"
        " --limit-object value={value}",
    }


def _azure(records: list[Record]) -> Iterator[Record]:
    for family in sorted({record["family"] for record in records}):
        yield _azure_rule(family, "on-demand", families=[family], usual=0)
    yield _azure_rule("cores", "on-demand", title="Total Regional vCPUs")
    yield _azure_rule("lowPriorityCores", "spot", title="Total Regional Spot vCPUs", usual=0)


def quota_rules(cloud: str, records: list[Record]) -> list[Record]:
    rules = {"aws": _aws, "gcp": _gcp, "azure": _azure}.get(cloud)
    return [without_blanks(rule) for rule in rules(records)] if rules else []
