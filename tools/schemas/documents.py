"""The schema of each kind of file. A candidate's comes from the program's own declarations."""

from .parts import (
    AMOUNT,
    COUNT,
    FLAG,
    PRIVATE,
    SHARE,
    SIGNED,
    TEXT,
    Schema,
    added,
    each,
    many,
    maybe,
    one_of,
    record,
)

DATASET = {
    **record(
        "Dataset",
        format=TEXT,
        samples=COUNT,
        bytes=AMOUNT,
        exact=FLAG,
        tokens=added(AMOUNT),
        text=added(PRIVATE),
        seconds=added(AMOUNT),
        media=added(PRIVATE),
        skipped=many(record(path=TEXT, reason=TEXT)),
    ),
    "additionalProperties": True,
}


def job_settings(candidate: Schema) -> dict[str, Schema]:
    recipe = candidate["properties"]["recipe"]["properties"]
    return {
        **{key: recipe[key] for key in ("precision", "layout", "global_batch")},
        "training": PRIVATE,
        "loader": TEXT,
        "epochs": AMOUNT,
        **each(maybe(COUNT), "input_size batch_per_gpu samples"),
        "trials": added(COUNT),
        "validation_samples": added(maybe(COUNT)),
        "keep_checkpoints": added(maybe(COUNT)),
        "checkpoint_mib_s": added(maybe(AMOUNT)),
        **each(maybe(AMOUNT), "checkpoint_every_s spot_life_s"),
        "unit": maybe(TEXT),
        "data_location": candidate["properties"]["data_from"],
        "dataset": maybe(DATASET),
        "source": added(maybe(PRIVATE)),
    }


def workload(candidate: Schema) -> Schema:
    return record(
        "Workload",
        summary=TEXT,
        digest=TEXT,
        digest_kind=added(TEXT),
        model=maybe(TEXT),
        **job_settings(candidate),
    )


def profile(candidate: Schema) -> Schema:
    trace = record(
        gpu=maybe(TEXT), steps=COUNT, **each(maybe(AMOUNT), "step_ms kernel_ms loader_wait_ms")
    )
    rehearsal = record(
        **each(COUNT, "passes ranks"),
        **each(AMOUNT, "parameters trainable_parameters forward_flops training_flops"),
        workers=maybe(COUNT),
    )
    return record(
        **job_settings(candidate),
        **each(maybe(PRIVATE), "model cpu_probe storage_probe loader_probe gpu_probe cpu_time"),
        media_probe=added(maybe(PRIVATE)),
        trace=maybe({**trace, "additionalProperties": True}),
        rehearsal=added(maybe(rehearsal)),
        stated=added(many(TEXT)),
        gpu_rates=many(PRIVATE),
        corrections=PRIVATE,
        warnings=many(TEXT),
        findings=added(candidate["properties"]["findings"]),
    )


def prediction(candidate: Schema) -> Schema:
    return {
        "type": "object",
        "required": [*candidate["required"], "workload"],
        "properties": {**candidate["properties"], "workload": workload(candidate)},
    }


def plan(candidate: Schema, slurm_request: Schema) -> Schema:
    fields = candidate["properties"]
    market, a_range = fields["market"]["anyOf"][0], fields["samples_per_s"]
    quota = record(**each(TEXT, "cloud name"), region=maybe(TEXT), limit=maybe(AMOUNT), used=AMOUNT)
    slurm = record(
        "Slurm",
        request=maybe(slurm_request),
        sbatch=maybe(many(TEXT)),
        candidate=maybe(candidate),
        reason=maybe(TEXT),
    )
    remedy = record("Remedy", **each(many(TEXT), "flags without"), candidate=candidate)
    contrast = one_of("another-gpu another-seller large-cloud faster cheaper more-gpus")
    return record(
        workload=workload(candidate),
        target=record(
            **each(maybe(AMOUNT), "deadline_hours samples_per_s budget_usd"),
            minimize=one_of("cost time"),
            confidence=SHARE,
        ),
        filters=record(
            **each(many(TEXT), "clouds regions gpus instances storage allow"),
            markets=many(market),
            max_nodes=COUNT,
            max_global_batch=maybe(COUNT),
            max_gpus=added(maybe(COUNT)),
            quotas=added(many(quota)),
        ),
        **each(maybe(candidate), "recommendation on_spot"),
        infeasible=maybe(
            record("Infeasible", constraint=TEXT, reason=TEXT, nearest=maybe(candidate))
        ),
        remedies=added(many(remedy)),
        slurm=added(maybe(slurm)),
        alternatives=many(candidate),
        other_choices=added(many(record("Choice", contrast=contrast, candidate=candidate))),
        tie=maybe(record(alternatives=many(COUNT), settled_by=TEXT)),
        frontier=many(
            record(
                **each(TEXT, "cloud region instance"),
                **{key: fields[key] for key in ("nodes", "data_format", "placement")},
                market=market,
                storage=maybe(TEXT),
                **each(a_range, "hours cost_usd"),
            )
        ),
        vcpu_curve=many(
            record(
                vcpus_per_gpu=AMOUNT,
                instance=maybe(TEXT),
                samples_per_s=a_range,
                cost_usd=maybe(a_range),
            )
        ),
        current=maybe(record(saving_usd=maybe(SIGNED), candidate=candidate)),
        lowest_hourly=maybe(record(why_it_lost=TEXT, candidate=candidate)),
        suggestions=many(
            record(
                "Suggestion",
                **each(TEXT, "change summary"),
                flags=added(many(TEXT)),
                **each(maybe(SIGNED), "saving_usd saving_hours"),
                one_off_usd=AMOUNT,
                candidate=candidate,
            )
        ),
        search=record(configurations=COUNT),
        prices_as_of=maybe(TEXT),
        prices_digest=TEXT,
        **each(many(TEXT), "fallbacks warnings not_modelled"),
        findings=added(fields["findings"]),
    )
