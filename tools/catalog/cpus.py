"""CPU generations and host speeds, from benchmarks run on the instances themselves."""

import math
import re
from collections import defaultdict
from statistics import fmean, median, quantiles

from common.tables import Record, Row

REFERENCE = "zen3"  # speeds are relative to one thread of this generation
SUBTESTS = ("photo_library", "asset_compression", "clang")

BY_CPUID = {
    ("6", "63"): "haswell",
    ("6", "79"): "broadwell",
    ("6", "106"): "ice-lake",
    ("6", "143"): "sapphire-rapids",
    ("6", "207"): "emerald-rapids",
    ("6", "173"): "granite-rapids",
    ("23", "49"): "zen2",
    ("25", "1"): "zen3",
    ("25", "17"): "zen4",
    ("26", "2"): "zen5",
}
# For hosts that nobody measured. Oldest first: a listing of several takes the slowest.
BY_NAME = {
    "haswell": "Haswell",
    "broadwell": r"Broadwell|E5-26\d\d v4",
    "skylake": r"Skylake|Platinum 81\d\d",
    "cascade-lake": r"Cascade Lake| 82\d\d",
    "zen2": r"Rome|7R32|7V12|7B12",
    "ice-lake": r"Ice Lake| 83\d\d",
    "zen3": r"Milan|7R13|7V13|74F3|7B13",
    "sapphire-rapids": r"Sapphire Rapids| 84\d\d",
    "zen4": r"Genoa|9[RVB]\d4",
    "emerald-rapids": r"Emerald Rapids| 85\d\d",
    "granite-rapids": "Granite Rapids",
    "zen5": r"Turin|9[RB]45",
    "neoverse-n1": "Neoverse-N1|Graviton2",
    "neoverse-v1": "Neoverse-V1|Graviton3",
    "neoverse-n2": "Neoverse-N2",
    "neoverse-v2": "Neoverse-V2|Graviton4|Axion|Grace",
}


def generation_named(text: str) -> str | None:
    return next((name for name, pattern in BY_NAME.items() if re.search(pattern, text)), None)


def generation_of(host: Row) -> str:
    known = BY_CPUID.get((host["cpu_family"], host["cpu_model_number"]))
    name = known or generation_named(host["cpu_model"])
    # Skylake and Cascade Lake share a model number, and Google hides the part number.
    return name or ("skylake" if "2.00GHz" in host["cpu_model"] else "cascade-lake")


def _score(hosts: list[Row], subtest: str) -> float:
    return median(float(host[f"{subtest}_one_thread"]) for host in hosts)


def proxy_errors(hosts: list[Row], decodes: list[Row], subtest: str) -> list[float]:
    """Log errors of predicting one CPU's JPEG decode rate from another's, by this subtest."""
    per_library: dict[str, list[float]] = defaultdict(list)
    for row in decodes:
        name = generation_named(row["device"])
        if name and row["threads"] == "1" and row["library"] in ("pillow", "torchvision", "opencv"):
            part = row["device"].split(" (GCP")[0]
            same = [host for host in hosts if host["cpu_model"] == part]
            score = _score(same or [h for h in hosts if generation_of(h) == name], subtest)
            per_library[row["library"]].append(math.log(float(row["images_per_s"]) / score))
    return [
        a - b
        for ratios in per_library.values()
        for i, a in enumerate(ratios)
        for j, b in enumerate(ratios)
        if i != j
    ]


class HostSpeeds:
    """Relates hosts by the benchmark subtest that tracks JPEG decoding best."""

    def __init__(self, hosts: list[Row], decodes: list[Row]) -> None:
        self.hosts = hosts
        self.errors = {name: proxy_errors(hosts, decodes, name) for name in SUBTESTS}
        self.subtest = min(SUBTESTS, key=lambda name: fmean(map(abs, self.errors[name])))
        self.generations: dict[str, list[Row]] = defaultdict(list)
        for host in hosts:
            self.generations[generation_of(host)].append(host)
        self.reference = _score(self.generations[REFERENCE], self.subtest)

    def speed(self, hosts: list[Row]) -> float:
        return round(_score(hosts, self.subtest) / self.reference, 3)

    def slow_speed(self, hosts: list[Row]) -> float:
        """The 10th percentile, for a host known only by its generation."""
        speeds = sorted(self.speed([host]) for host in hosts)
        return speeds[len(speeds) // 10]

    def second_thread_gain(self, hosts: list[Row]) -> float | None:
        """From small machines only: on large ones the benchmark itself stops scaling."""
        gains = [
            float(host[f"{subtest}_all_threads"])
            / (float(host[f"{subtest}_one_thread"]) * float(host["vcpus"]) / 2)
            - 1
            for host in hosts
            if host["threads_per_core"] == "2" and 4 <= int(host["vcpus"]) <= 8
            for subtest in SUBTESTS
        ]
        return round(max(0.0, median(gains)), 3) if gains else None

    def generation_gain(self, name: str) -> float:
        """A generation measured only without hardware threads takes the lowest known gain."""
        known = {key: self.second_thread_gain(rows) for key, rows in self.generations.items()}
        return known[name] or min(gain for gain in known.values() if gain)

    def records(self) -> Record:
        gpu_speeds = [math.log(self.speed([h])) for h in self.hosts if h["host_to_gpu_gbs"]]
        deciles = quantiles(gpu_speeds, n=10)
        return {
            "source": "sparecores-inspector;imread-benchmark",
            "reference": REFERENCE,
            "benchmark": f"Geekbench 6 {self.subtest}, one thread",
            "decode_error_by_benchmark": {
                name: round(math.expm1(median(map(abs, errors))), 3)
                for name, errors in self.errors.items()
            },
            "scaling_log_error_p90": round(quantiles(self.errors[self.subtest], n=10)[-1], 3),
            "unknown_cpu_log_error_p90": round((deciles[-1] - deciles[0]) / 2, 3),
            "cpus": [
                {
                    "name": name,
                    "speed": self.speed(rows),
                    "threads_per_core": 1 if name.startswith("neoverse") else 2,
                    "second_thread_gain": self.generation_gain(name),
                    "hosts_measured": len(rows),
                }
                for name, rows in sorted(self.generations.items())
            ],
        }
