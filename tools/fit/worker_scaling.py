"""Fits how a loader's rate follows its workers, to the published loader rates and our own."""

import argparse
import json
import math
from pathlib import Path

from common.jsonfile import write_json
from common.tables import Record, Row, read_table
from validation.held_out import FOLDS, OVERLAP
from validation.loader_scaling import OWN_RUNS, SOURCES, Result, Series, predict, published_series

from .source_weights import Sourced, mean_of_medians, weighted_quantile

NO_SPREAD = {"below": 0, "above": 0}
# Its main process is the limit, so it says nothing about the cores.
SERIAL_SOURCE = "imread"


def own_series(record: Record) -> Series:
    """Every CPU was busy, so the rate follows from the CPU time of a sample."""
    rates = {run["workers"]: 1e3 * record["vcpus"] / run["cpu_ms"] for run in record["runs"]}
    return Series("own", "zen5", record["vcpus"], own_cores=True, loader="pytorch", rates=rates)


def host_exponents(hosts: list[Row]) -> Sourced:
    """From a benchmark on cloud hosts with a thread a core. On larger ones it stops scaling."""
    return [
        ("hosts", 1 - math.log(float(host["clang_all_threads"]) / float(one), int(host["vcpus"])))
        for host in hosts
        if (one := host["clang_one_thread"])
        and host["threads_per_core"] == "1"
        and 4 <= int(host["vcpus"]) <= 16
    ]


def growth(result: Result) -> float:
    """In natural logs: of the workers a vCPU, or else of the workers over the fewest."""
    series = result.series
    return math.log(result.workers / (series.vcpus if result.is_crowded else min(series.rates)))


def missing_exponents(results: list[Result]) -> Sourced:
    """The further power of that growth by which each rate falls short of its prediction."""
    return [(r.series.source, math.log(r.mid) / growth(r)) for r in results]


def spread_of(exponents: Sourced, scale: float = 1) -> Record:
    """So few sources cannot tell one side from the other, so both pool."""
    sizes = [(source, abs(exponent)) for source, exponent in exponents]
    return dict.fromkeys(("below", "above"), round(scale * weighted_quantile(sizes, 0.9), 3))


def fit(every_series: list[Series], hosts: Sourced, costs: Record) -> Record:
    constants: Record = {
        "core_exponent": 0,
        "spread_per_doubling": NO_SPREAD,
        "crowding_exponent": 0,
        "crowding_spread": NO_SPREAD,
        **costs,
    }

    def missing(*, crowded: bool) -> Sourced:
        results = predict(every_series, constants)
        return missing_exponents([r for r in results if r.is_crowded == crowded])

    of_cores = hosts + [each for each in missing(crowded=False) if each[0] != SERIAL_SOURCE]
    constants["core_exponent"] = round(max(mean_of_medians(of_cores), 0), 3)
    constants["crowding_exponent"] = round(max(mean_of_medians(missing(crowded=True)), 0), 3)
    return constants | {
        "spread_per_doubling": spread_of(missing(crowded=False), math.log(2)),
        "crowding_spread": spread_of(missing(crowded=True)),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("reference", type=Path, help="folder with measurements/")
    own = json.loads((OWN_RUNS / "crowding.json").read_text())
    measurements = parser.parse_args().reference / "measurements"
    series = [*published_series(measurements), own_series(own)]
    hosts = host_exponents(read_table(measurements / "cloud_hosts.csv"))
    without = {
        name: fit([s for s in series if s.source != name], hosts, own["costs"]) for name in SOURCES
    }
    shipped = json.loads(OVERLAP.read_text())
    write_json(FOLDS / "worker_scaling.json", {"source": shipped["source"], "without": without})
    write_json(OVERLAP, shipped | {"workers": fit(series, hosts, own["costs"])})


if __name__ == "__main__":
    main()
