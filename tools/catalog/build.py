"""Regenerates catalogs/ from a reference folder that holds cloud/ and measurements/."""

import argparse
from collections import defaultdict
from pathlib import Path

from catalog import audit
from catalog.cpus import HostSpeeds
from catalog.custom_shapes import shape_rules
from catalog.gpu_sheets import more_gpus
from catalog.gpus import gpu_record
from catalog.instances import InstanceBuilder, attach_gpus
from catalog.launch import aws_interfaces, sagemaker_terms, zones_of
from catalog.prices import Origins, price_row, with_attached_gpus
from catalog.quotas import quota_rules
from catalog.sellers import seller_clouds
from catalog.sources import notice, source_records
from catalog.storage import ROLES, egress_of, storage_tiers
from catalog.terms import TERMS, add_reserved_prices
from common.jsonfile import write_json
from common.tables import Record, Row, read_table

# These have better feeds: SkyPilot's tables of Azure and Lambda fall behind.
OWN_FEEDS = ("aws", "azure", "lambda")
DEFAULT_REGIONS = {"aws": "us-east-1", "gcp": "us-central1", "azure": "eastus", "lambda": "any"}


def add_attached_shapes(cloud_folder: Path, instances: list[Row], prices: audit.PriceRows) -> None:
    """GCP prices N1 hosts and their GPUs apart; the catalog lists each pair that it sells."""
    parts = {
        (row["component"], row["region"]): row
        for row in read_table(cloud_folder / "gcp_components.csv")
    }
    rules = read_table(cloud_folder / "gcp_gpu_rules.csv")
    for row in instances:
        for rule in rules:
            if (row["family"], row["vcpus"]) == (rule["series"], rule["max_vcpus"]):
                row["max_local_ssd_gib"] = rule["max_local_ssd_gib"]
    for host in [row for row in instances if row["role"] == "gpu_host"]:
        for shape in filter(None, (attach_gpus(host, rule) for rule in rules)):
            instances.append(shape)
            prices["gcp", shape["name"]] = [
                with_attached_gpus(row, gpu, float(shape["gpu_count"]))
                for row in prices["gcp", host["name"]]
                if (gpu := parts.get((f"gpu_{shape['gpu_model'].lower()}", row["region"])))
            ]


def build(reference: Path, output: Path) -> None:
    cloud_folder, measurements = reference / "cloud", reference / "measurements"
    speeds = HostSpeeds(
        read_table(measurements / "cloud_hosts.csv"), read_table(measurements / "decode_rates.csv")
    )
    instances = read_table(cloud_folder / "instances.csv")
    interfaces = aws_interfaces(cloud_folder)
    builder = InstanceBuilder(list(instances), speeds)
    prices: audit.PriceRows = defaultdict(list)
    for row in read_table(cloud_folder / "prices.csv"):
        prices[row["cloud"], row["instance"]].append(row)
    add_attached_shapes(cloud_folder, instances, prices)
    market = cloud_folder / "market"
    rates = read_table(market / "gpu_clouds.csv")
    gpus = [gpu_record(row) for row in [*read_table(measurements / "gpu_specs.csv"), *more_gpus()]]
    audit.correct_lambda(instances, prices, rates)
    slow_drift = audit.correct_large_clouds(instances, prices)
    fast_drift = audit.sellers_drift(market, rates, gpus)
    regions = {
        cloud: sorted(
            {r["region"] for key, rows in prices.items() if key[0] == cloud for r in rows}
        )
        for cloud in DEFAULT_REGIONS
    }
    storage = read_table(cloud_folder / "storage.csv")
    tiers = storage_tiers(storage, regions)

    machines: list[Record] = []
    for cloud, default_region in DEFAULT_REGIONS.items():
        origins = Origins()
        records = [builder.record(row) for row in instances if row["cloud"] == cloud]
        for record in records:
            record.update(interfaces.get(record["name"], {}))
            rows = prices[cloud, record["name"]]
            record["prices"] = [price_row(row, origins, "spot_only" in record) for row in rows]
        add_reserved_prices(cloud, records, origins, market, regions[cloud])
        machines += records
        custom = shape_rules(cloud_folder, records, origins) if cloud == "gcp" else []
        content = {
            "cloud": cloud,
            "default_region": default_region,
            **({"not_in_skypilot": True} if cloud in OWN_FEEDS else {}),
            **ROLES[cloud],
            **egress_of(storage, cloud),
            **TERMS[cloud],
            **sagemaker_terms(records),
            "quotas": quota_rules(cloud, records),
            "price_drift": slow_drift if "object_store" in ROLES[cloud] else fast_drift,
            "price_origins": origins.records,
            "zones": zones_of(cloud, regions[cloud], cloud_folder, instances),
            "storage": tiers[cloud],
            "instances": records,
            "custom_shapes": custom,
        }
        write_json(output / "clouds" / f"{cloud}.json", content)
    for content in seller_clouds(rates, builder, machines, tiers["lambda"][0]):
        write_json(
            output / f"clouds/{content['cloud']}.json", content | {"price_drift": fast_drift}
        )
    write_json(output / "gpus.json", {"gpus": gpus})
    write_json(output / "cpus.json", speeds.records())
    write_json(output / "sources.json", {"sources": source_records()})
    (output / "NOTICE").write_text(notice(), encoding="utf-8")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("reference", type=Path, help="folder with cloud/ and measurements/")
    parser.add_argument("-o", "--output", type=Path, default=Path(__file__).parents[2] / "catalogs")
    args = parser.parse_args()
    try:
        build(args.reference, args.output)
    except FileNotFoundError as error:
        parser.error(f"{error.filename} is missing: name the folder that holds cloud/")


if __name__ == "__main__":
    main()
