"""Instance records. A blank takes a conservative value, and `assumed` says which and why."""

from common.tables import GIB_PER_GB, MIB_PER_MB, Record, Row, number, without_blanks

from .cpus import HostSpeeds, generation_named, generation_of
from .gpus import gpu_id_of
from .sources import newest_date

SLOWEST_INFINIBAND_GBPS = 100  # EDR, the oldest fabric of Azure's GPU sizes
UNAVAILABLE = {"retired": "retired", "restricted": "restricted or confidential size"}


def _sustained(row: Row, baseline: str, peak: str) -> float | None:
    """Only AWS bursts; elsewhere the one listed figure is the sustained cap."""
    return number(row[baseline]) or number(row[peak])


def _link_rates(row: Row) -> dict[str, float | None]:
    block_mb_s = _sustained(row, "block_mbps_baseline", "block_mbps_max")
    return {
        "network_gbps": _sustained(row, "net_gbps_baseline", "net_gbps_peak"),
        "block_mib_s": round(block_mb_s * MIB_PER_MB, 1) if block_mb_s else None,
        "block_iops": _sustained(row, "block_iops_baseline", "block_iops_max"),
    }


def attach_gpus(host: Row, rule: Row) -> Row | None:
    """An N1 shape with GPUs attached, if Google sells the pair."""
    if (
        host["family"] != rule["series"]
        or not float(rule["min_vcpus"]) <= float(host["vcpus"]) <= float(rule["max_vcpus"])
        or float(host["ram_gib"]) > float(rule["max_ram_gib"])
    ):
        return None
    gpu = {key: rule[key] for key in ("gpu_model", "gpu_count", "gpu_mem_gib", "gpu_interconnect")}
    return {
        **host,
        **gpu,
        "name": f"{host['name']}+{rule['gpu_count']}x{rule['gpu_model']}",
        "machine_type": host["name"],
        "source": f"{host['source']};{rule['source']}",
    }


class InstanceBuilder:
    def __init__(self, rows: list[Row], speeds: HostSpeeds) -> None:
        self.rows = rows
        self.speeds = speeds
        self.measured = {(host["cloud"], host["instance"]): host for host in speeds.hosts}
        self.gpu_hosts = [host for host in speeds.hosts if host["host_to_gpu_gbs"]]

    def _cpu(self, row: Row, host: Row | None, assumed: Record) -> Record:
        threads = number((host or row)["threads_per_core"])
        if host:
            name = generation_of(host)
            same_part = [h for h in self.speeds.hosts if h["cpu_model"] == host["cpu_model"]]
            peers = [h for h in same_part if generation_of(h) == name]
            speed, gain = self.speeds.speed([host]), self.speeds.second_thread_gain(peers)
        elif listed := generation_named(row["cpu_model"]):
            name, gain = listed, None
            speed = self.speeds.slow_speed(self.speeds.generations[name])
            assumed["cpu_speed"] = "not measured: the slow end of its generation"
        else:
            name, gain = "", min(map(self.speeds.generation_gain, self.speeds.generations))
            speed = self.speeds.slow_speed(self.gpu_hosts)
            assumed["cpu"] = "not published: as slow as the slowest tenth of measured GPU hosts"
        if threads is None:
            threads = 1 if row["arch"] == "arm64" else 2
            assumed["threads_per_core"] = "not published: the usual count for the architecture"
        return {
            "cpu": name,
            "cpu_model": (host or row)["cpu_model"],
            "cpu_speed": speed,
            "threads_per_core": threads,
            "second_thread_gain": gain or self.speeds.generation_gain(name),
        }

    def _links(self, row: Row, assumed: Record) -> Record:
        links = _link_rates(row)
        for key in [key for key, value in links.items() if value is None]:
            known = [(r, rate) for r in self.rows if (rate := _link_rates(r)[key])]
            known = [(r, rate) for r, rate in known if r["cloud"] == row["cloud"]] or known
            vcpus = min(float(row["vcpus"]), max(float(r["vcpus"]) for r, _ in known))
            links[key] = min(rate for r, rate in known if float(r["vcpus"]) >= vcpus)
            assumed[key] = "not published: the lowest of any machine with as many vCPUs"
        burst_mb_s = number(row["block_mbps_max"]) or 0
        if burst_mb_s > (number(row["block_mbps_baseline"]) or burst_mb_s):
            links["block_burst_mib_s"] = round(burst_mb_s * MIB_PER_MB, 1)
        if row["rdma"] == "infiniband":
            links["rdma_gbps"] = SLOWEST_INFINIBAND_GBPS
            assumed["rdma_gbps"] = "not published: the oldest InfiniBand that the cloud runs"
        elif row["rdma"] in ("efa", "roce") and row["gpu_interconnect"] == "nvswitch":
            # Smaller machines have EFA too, but without direct access to GPU memory.
            links["rdma_gbps"] = number(row["net_gbps_peak"])
        return links

    def _gpu(self, row: Row, host: Row | None, assumed: Record) -> Record:
        if not row["gpu_model"]:
            return {}
        gpu_id = gpu_id_of(row)
        copy_gb_s = number(host["host_to_gpu_all_at_once_gbs"]) if host else None
        if copy_gb_s is None:
            alike = [
                self.measured.get((r["cloud"], r["name"]))
                for r in self.rows
                if r["gpu_model"] == row["gpu_model"]
            ]
            rates = [
                [float(cell) for h in hosts if h and (cell := h["host_to_gpu_all_at_once_gbs"])]
                for hosts in (alike, self.gpu_hosts)
            ]
            copy_gb_s = min(rates[0] or rates[1])
            which = "such a" if rates[0] else "any"
            assumed["host_to_gpu_gb_s"] = f"not measured: the lowest seen with {which} GPU"
        return {
            "gpu": gpu_id,
            "gpus": number(row["gpu_count"]),
            "nvlink": row["gpu_interconnect"] in ("nvlink", "nvswitch"),
            "host_to_gpu_gb_s": copy_gb_s,
        }

    def record(self, row: Row) -> Record:
        host = self.measured.get((row["cloud"], row.get("machine_type", row["name"])))
        assumed: Record = {}
        label, _, fields = row["verified"].partition(":")
        return without_blanks(
            {
                "name": row["name"],
                "machine_type": row.get("machine_type"),
                # It takes other disks than the rest of its series.
                "family": "a3-ultra" if row["name"].startswith("a3-ultra") else row["family"],
                "architecture": row["arch"],
                "vcpus": number(row["vcpus"]),
                "ram_gib": number(row["ram_gib"]),
                **self._cpu(row, host, assumed),
                **self._gpu(row, host, assumed),
                **self._links(row, assumed),
                "local_nvme_gib": round((number(row["local_nvme_gb"]) or 0) * GIB_PER_GB),
                "max_added_ssd_gib": number(row.get("max_local_ssd_gib", "")),
                "unavailable": next((v for k, v in UNAVAILABLE.items() if k in row["notes"]), None),
                "spot_only": "Dynamic Workload Scheduler" in row["notes"] or None,
                "source": row["source"] + (";sparecores-inspector" if host else ""),
                "as_of": newest_date(row["source"]),
                "unverified": fields.split("|") if label == "unverified" else None,
                "assumed": assumed,
            }
        )
