"""GCP's custom shapes: which vCPUs and RAM go with each choice of GPUs, and the parts' prices."""

from pathlib import Path

from common.tables import Record, Row, number, price, read_table, without_blanks

from .prices import Origins

LIMITS = (
    "min_vcpus",
    "max_vcpus",
    "min_ram_gib",
    "max_ram_gib",
    "min_ram_gib_per_vcpu",
    "max_ram_gib_per_vcpu",
)
CUSTOM_PREMIUM = 1.05  # N1's in us-central1, the one that the tables list
SERIES: dict[str, Record] = {
    "n1": {
        "vcpu": ("n1_custom_vcpu", 1),
        "price_note": "listed for us-central1 on demand; elsewhere the fixed shapes' plus 5%",
    },
    "g2": {
        "vcpu": ("g2_vcpu_with_4gib", CUSTOM_PREMIUM),
        "included_ram_gib_per_vcpu": 4,
        "price_note": "not listed: the fixed shape's vCPUs plus 5%, and added RAM at N1's rate",
    },
}


def _price(parts: dict[str, tuple[Row, float]], origins: Origins) -> Record:
    rows = [row for row, _ in parts.values()]
    sources = dict.fromkeys(key for row in rows for key in row["source"].split(";"))
    record: Record = {
        "region": rows[0]["region"],
        "origin": origins.index(";".join(sources), min(row["as_of"] for row in rows)),
    }
    for market in ("on_demand", "spot"):
        if all(price(row[f"{market}_usd_h"]) for row in rows):
            record[market] = {
                name: round(float(row[f"{market}_usd_h"]) * factor, 8)
                for name, (row, factor) in parts.items()
            }
    return record


def _rule(rule: Row, components: list[Row], fixed: list[Record], origins: Origins) -> Record:
    series = dict(SERIES[rule["series"]])
    suffix = f"+{rule['gpu_count']}x{rule['gpu_model']}" if rule["series"] == "n1" else ""
    like = next(r for r in fixed if r["family"] == rule["series"] and r["name"].endswith(suffix))
    wanted = {
        "gpu": (f"gpu_{rule['gpu_model'].lower()}", 1),
        "vcpu": series.pop("vcpu"),
        "gib": ("n1_custom_ram", 1),
    }
    listed = {(row["component"], row["region"]): row for row in components}
    prices = [
        _price({k: (listed[part, region], by) for k, (part, by) in wanted.items()}, origins)
        for region in sorted({row["region"] for row in components})
        if all((part, region) in listed for part, _ in wanted.values())
    ]
    return without_blanks(
        {
            "family": rule["series"],
            "gpu": like["gpu"],
            "gpus": number(rule["gpu_count"]),
            "suffix": suffix,
            **{key: number(rule[key]) for key in LIMITS},
            "ram_step_gib": number(rule["ram_step_gib"]) or 1,
            **series,
            "source": rule["source"],
            "prices": prices,
        }
    )


def shape_rules(cloud_folder: Path, fixed: list[Record], origins: Origins) -> list[Record]:
    components = read_table(cloud_folder / "gcp_components.csv")
    rules = read_table(cloud_folder / "gcp_gpu_rules.csv")
    return [_rule(rule, components, fixed, origins) for rule in rules]
