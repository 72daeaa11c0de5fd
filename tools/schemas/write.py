"""Writes the JSON Schemas under docs/schemas. Each stands alone, and allows keys to be added."""

import argparse
import json
from pathlib import Path
from typing import Any

Schema = dict[str, Any]

TEXT: Schema = {"type": "string"}
FLAG: Schema = {"type": "boolean"}
SIGNED: Schema = {"type": "number"}
AMOUNT: Schema = {"type": "number", "minimum": 0}
SHARE: Schema = {**AMOUNT, "maximum": 1}
COUNT: Schema = {"type": "integer", "minimum": 0}
PRIVATE: Schema = {"type": "object", "description": "Read by advisor alone."}


def optional(schema: Schema) -> Schema:
    """For a key that the files of an earlier release lack."""
    return {**maybe(schema), "default": None}


def record(**properties: Schema) -> Schema:
    required = [key for key, schema in properties.items() if "default" not in schema]
    return {"type": "object", "required": required, "properties": properties}


def maybe(schema: Schema) -> Schema:
    return {"anyOf": [schema, {"type": "null"}]}


def many(schema: Schema) -> Schema:
    return {"type": "array", "items": schema}


def one_of(words: str) -> Schema:
    return {"enum": words.split()}


def ref(name: str) -> Schema:
    return {"$ref": f"#/definitions/{name}"}


def each(schema: Schema, keys: str) -> dict[str, Schema]:
    return dict.fromkeys(keys.split(), schema)


RANGE = ref("range")
MARKET = one_of("on-demand spot")
STAGE = one_of("fetch cpu transfer gpu sync")
PIPELINE = {
    "data_format": one_of("files records"),
    "placement": one_of("cpu gpu-augment gpu-decode remote"),
}
LOCATION = maybe(record(cloud=TEXT, region=TEXT))
SETTINGS = {
    "precision": one_of("fp32 tf32 amp bf16"),
    "layout": one_of("nchw nhwc"),
    "training": PRIVATE,
    "loader": TEXT,
    "epochs": AMOUNT,
    **each(maybe(COUNT), "input_size batch_per_gpu global_batch samples"),
    "keep_checkpoints": optional(COUNT),
    "checkpoint_mib_s": optional(AMOUNT),
    **each(maybe(AMOUNT), "checkpoint_every_s spot_life_s"),
    "unit": maybe(TEXT),
    "data_location": LOCATION,
    "dataset": maybe(ref("dataset")),
}
CANDIDATE = {
    **each(maybe(TEXT), "cloud region instance machine_type gpu cpu reason"),
    "market": maybe(MARKET),
    **each(COUNT, "nodes gpus_per_node loader_workers batch_per_gpu accumulation_steps"),
    "global_batch": maybe(COUNT),
    "global_batch_raised_from": optional(COUNT),
    "checkpoint_gib": optional(AMOUNT),
    "checkpoints": optional(
        record(kept=COUNT, disk=one_of("boot local"), **each(AMOUNT, "mib_s room_gib"))
    ),
    **each(AMOUNT, "vcpus_per_node ram_gib_per_node host_memory_gib shared_memory_gib"),
    **each(AMOUNT, "boot_disk_gib first_epoch_samples_per_s"),
    **each(FLAG, "fits arm rdma"),
    "storage": record(
        tier=maybe(TEXT),
        kind=maybe(one_of("local block file object ram")),
        **each(maybe(AMOUNT), "size_gib iops mib_s cache_hit_rate"),
    ),
    **PIPELINE,
    "remote": maybe(
        record(
            instance=TEXT,
            **each(COUNT, "nodes workers_per_node"),
            **each(AMOUNT, "vcpus_per_node ram_gib_per_node"),
            usd_per_hour=maybe(AMOUNT),
        )
    ),
    "data_from": LOCATION,
    "samples_per_s": RANGE,
    **each(maybe(RANGE), "hours cost_usd"),
    "hours_by_phase": maybe(
        record(
            **each(AMOUNT, "conversion startup staging training"),
            **each(AMOUNT, "cold_start validation checkpoints interruptions"),
        )
    ),
    "cost_lines": many(record(item=TEXT, unit=TEXT, **each(AMOUNT, "quantity unit_usd usd"))),
    "idle_gpu_usd": maybe(SIGNED),
    **each(maybe(AMOUNT), "usd_per_hour gpu_memory_gib"),
    "spot": maybe(
        record(
            **each(AMOUNT, "life_hours checkpoint_every_hours interruptions"),
            life_source=TEXT,
            break_even_life_hours=maybe(AMOUNT),
            never_cheaper=FLAG,
        )
    ),
    **each(maybe(TEXT), "price_source price_as_of storage_prices_as_of"),
    "stages": many(
        record(
            name=STAGE,
            samples_per_s=maybe(AMOUNT),
            range=maybe(RANGE),
            basis=one_of("measured scaled estimated assumed"),
            evidence=TEXT,
        )
    ),
    "bottleneck": STAGE,
    "gpu_utilization": maybe(SHARE),
    **each(many(TEXT), "assumptions warnings"),
}
ROW = ref("candidate")
PLAN = {
    "workload": ref("workload"),
    "target": record(
        **each(maybe(AMOUNT), "deadline_hours samples_per_s budget_usd"),
        minimize=one_of("cost time"),
        confidence=SHARE,
    ),
    "filters": record(
        **each(many(TEXT), "clouds regions gpus instances storage allow"),
        markets=many(MARKET),
        max_nodes=COUNT,
        max_global_batch=maybe(COUNT),
    ),
    **each(maybe(ROW), "recommendation on_spot"),
    "infeasible": maybe(record(constraint=TEXT, reason=TEXT, nearest=maybe(ROW))),
    "alternatives": many(ROW),
    "tie": maybe(record(alternatives=many(COUNT), settled_by=TEXT)),
    "frontier": many(
        record(
            **each(TEXT, "cloud region instance"),
            market=MARKET,
            nodes=COUNT,
            storage=maybe(TEXT),
            **PIPELINE,
            **each(RANGE, "hours cost_usd"),
        )
    ),
    "vcpu_curve": many(
        record(
            vcpus_per_gpu=AMOUNT, instance=maybe(TEXT), samples_per_s=RANGE, cost_usd=maybe(RANGE)
        )
    ),
    "current": maybe(record(saving_usd=maybe(SIGNED), candidate=ROW)),
    "lowest_hourly": maybe(record(why_it_lost=TEXT, candidate=ROW)),
    "suggestions": many(
        record(
            **each(TEXT, "change summary"),
            **each(maybe(SIGNED), "saving_usd saving_hours"),
            one_off_usd=AMOUNT,
            candidate=ROW,
        )
    ),
    "search": record(configurations=COUNT),
    "prices_as_of": maybe(TEXT),
    "prices_digest": TEXT,
    **each(many(TEXT), "fallbacks warnings not_modelled"),
}
PROFILE = {
    **SETTINGS,
    **each(maybe(PRIVATE), "model cpu_probe storage_probe loader_probe gpu_probe cpu_time"),
    "trace": maybe(
        {
            **record(
                gpu=maybe(TEXT),
                steps=COUNT,
                **each(maybe(AMOUNT), "step_ms kernel_ms loader_wait_ms"),
            ),
            "additionalProperties": True,
        }
    ),
    "gpu_rates": many(PRIVATE),
    "corrections": PRIVATE,
    "warnings": many(TEXT),
}
DEFINITIONS = {
    "dataset": {
        **record(
            format=TEXT,
            samples=COUNT,
            bytes=AMOUNT,
            exact=FLAG,
            skipped=many(record(path=TEXT, reason=TEXT)),
        ),
        "additionalProperties": True,
    },
    "range": {
        **record(**each(AMOUNT, "low mid high")),
        "description": "Percentiles 10, 50 and 90.",
    },
    "workload": record(**each(TEXT, "summary digest"), model=maybe(TEXT), **SETTINGS),
    "candidate": record(**CANDIDATE),
}


def document(kind: str, properties: dict[str, Schema], definitions: str) -> Schema:
    return {
        "$schema": "http://json-schema.org/draft-07/schema#",
        "title": f"An advisor {kind}",
        **record(schema_version={"const": 1}, kind={"const": kind}, **properties),
        "definitions": {name: DEFINITIONS[name] for name in definitions.split()},
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "folder", type=Path, nargs="?", default=Path(__file__).parents[2] / "docs/schemas"
    )
    folder = parser.parse_args().folder
    folder.mkdir(exist_ok=True)
    predicted = {**CANDIDATE, "workload": ref("workload")}
    for kind, properties, definitions in (
        ("profile", PROFILE, "dataset"),
        ("candidate", predicted, "dataset range workload"),
        ("plan", PLAN, "dataset range workload candidate"),
    ):
        text = json.dumps(document(kind, properties, definitions), indent=1)
        (folder / f"{kind}.schema.json").write_text(text + "\n", encoding="utf-8")


if __name__ == "__main__":
    main()
