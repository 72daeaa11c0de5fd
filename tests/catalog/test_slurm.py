"""`--slurm`. The files in slurm/ are what Slurm 22.05 printed for one made-up cluster."""

import json
import shlex
from pathlib import Path

import pytest

from conftest import IMAGENET, run, run_json

LISTINGS = Path(__file__).with_name("slurm")
NODES = ["nodes.txt", "nodes-oneliner.txt", "sinfo.txt", "sinfo-grouped.txt", "sinfo.json"]
LIMITS = ("--slurm", LISTINGS / "partitions-oneliner.txt")
JOB = ("recommend", "--model", "resnet50", *IMAGENET, "--cloud", "lambda")

pytestmark = pytest.mark.usefixtures("two_clouds")


def plan_for(nodes, *flags, **options):
    return run_json(*JOB, "--slurm", nodes, *flags, **options)


@pytest.fixture
def listing(tmp_path):
    def write(*lines):
        (path := tmp_path / "cluster.txt").write_text("\n".join(lines) + "\n")
        return path

    return write


def test_every_listing_gives_the_same_plan(tmp_path):
    text = (LISTINGS / "sinfo.txt").read_text()
    saved = {
        "windows.txt": text.replace("\n", "\r\n").encode("utf-16"),
        "returns.txt": text.replace("\n", "\r").encode(),
        "headed.txt": ("NODELIST|STATE|GRES|CPUS|MEMORY|PARTITION\n\n" + text).encode(),
        "reversed.txt": "\n".join(reversed(text.splitlines())).encode(),
        "pasted.txt": ('$ sinfo -h --Node -o "%N|%t|%G|%c|%m|%P"\n' + text).encode(),
    }
    for name, content in saved.items():
        (tmp_path / name).write_bytes(content)
    files = [*(LISTINGS / name for name in NODES), *(tmp_path / name for name in saved)]
    plans = [plan_for(file, *LIMITS) for file in files]
    plans.append(plan_for(files[0], "--slurm", LISTINGS / "partitions.txt"))
    assert plans[0]["slurm"]["request"]["partition"] == "gpu"
    assert all(plan == plans[0] for plan in plans)


def test_the_request_is_within_the_sites_limits_and_stands_beside_renting():
    seldom_synced = ("--accumulation", 8, "--max-global-batch", 32768)  # so that a node more pays
    plan = plan_for(LISTINGS / "nodes.txt", *LIMITS, *seldom_synced, "--minimize", "time")
    request, row = plan["slurm"]["request"], plan["slurm"]["candidate"]
    # The H100s are drained, and the partition takes two nodes of its three.
    assert (request["gres"], request["nodes"]) == ("gpu:a100_80gb:4", 2)
    assert request["tasks_per_node"] * request["cpus_per_task"] <= 64
    assert row["host_memory_gib"] < request["mem_gib"] <= 515000 / 1024
    assert 60 * row["hours"]["high"] <= request["time_minutes"] <= 24 * 60
    assert request["gpu_hours"]["mid"] == pytest.approx(8 * row["hours"]["mid"])
    assert (row["cost_usd"], row["usd_per_hour"], row["data_from"]) == (None, None, None)
    assert plan["recommendation"]["cost_usd"]["mid"] > 0


def test_a_time_limit_takes_more_gpus_and_one_that_is_too_short_is_explained(listing):
    def within(limit):
        return plan_for(listing(f"a[1-2]|idle|gpu:a100-sxm4-40gb:4|96|500000|gpu|{limit}"))["slurm"]

    gpus = [
        within(limit)["request"]["tasks_per_node"] for limit in ("infinite", "1-00", "12:00:00")
    ]
    assert gpus == [1, 2, 4]
    assert within("60")["request"] is None and "ends after 1 h" in within("60")["reason"]


def test_the_text_has_a_command_in_which_names_stay_words(listing):
    cluster = listing("n1|idle|gpu:a40:2|32|128000|a$(b)")
    text = run(*JOB, "--slurm", cluster, "--details").stdout
    command = text[text.index("sbatch") : text.index("job.sh")].replace("\\\n", "")
    assert shlex.split(command)[1:] == plan_for(cluster)["slurm"]["sbatch"]
    assert "'a$(b)'" in command and "Or rent" in text and "show partitions" in text


def test_a_cap_on_cpus_holds_and_a_job_without_input_asks_for_few(listing):
    cluster = listing("n1|idle|gpu:h100-sxm5-80gb:4|256|1000000|gpu")
    assert plan_for(cluster)["slurm"]["request"]["cpus_per_task"] > 21
    assert plan_for(cluster, "--slurm-cpus-per-gpu", 21)["slurm"]["request"]["cpus_per_task"] == 21
    light = run_json("recommend", "--model", "gpt2", "--samples", "1M", "--slurm", cluster)
    assert light["slurm"]["request"]["cpus_per_task"] == 2


def test_billing_weights_choose_the_partition(listing):
    def cheapest(a100, t4):
        cluster = listing(
            "NodeName=a CPUTot=32 RealMemory=200000 Gres=gpu:a100-40gb:1 State=IDLE Partitions=big",
            "NodeName=t CPUTot=32 RealMemory=200000 Gres=gpu:t4:1 State=IDLE Partitions=small",
            f"PartitionName=big TRESBillingWeights=CPU=0.01,Mem=0.25G,GRES/gpu={a100}",
            f"PartitionName=small TRESBillingWeights=CPU=0.01,GRES/gpu:t4={t4}",
        )
        return plan_for(cluster)["slurm"]["request"]["partition"]

    assert (cheapest(10, 10), cheapest(100, 1)) == ("big", "small")


@pytest.mark.parametrize(
    ("gres", "gpu"),
    [
        ("gpu:a40:1(S:0,2,4)", "a40"),
        ("shard:8,gpu:a100-80g:2(S:0-1)", "a100-pcie-80gb"),
        ("gpu:a100:2", "a100-pcie-40gb"),
        ("gpu:nvidia_h100_80gb_hbm3:8", "h100-sxm5-80gb"),
        ("gpu:tesla_v100-sxm2-32gb:4", "v100-sxm2-32gb"),
        ("gpu:a100_3g.20gb:2,gpu:L40S:1", "l40s"),
    ],
)
def test_a_sites_name_for_its_gpu_is_understood(listing, gres, gpu):
    plan = plan_for(listing(f"n|mix|{gres}|64|256000+|gpu*"))
    assert plan["slurm"]["candidate"]["gpu"] == gpu


@pytest.mark.parametrize(("gres", "name"), [("gpu:tesla:2", "tesla"), ("gpu:8", "old")])
def test_an_unknown_gpu_is_named_and_can_be_mapped(listing, gres, name):
    cluster = listing(f"n|idle|{gres}|64|256000|old")
    assert f"--slurm-gpu {name}=ID" in run(*JOB, "--slurm", cluster, code=2).stderr
    answer = plan_for(cluster, "--slurm-gpu", f"{name}=v100-pcie-32gb")["slurm"]
    assert answer["candidate"]["gpu"] == "v100-pcie-32gb"
    assert answer["request"]["gres"].startswith(gres[:-1])


def test_a_feature_names_a_gpu_without_a_type(listing):
    node = "NodeName=n CPUTot=16 RealMemory=99000 AvailableFeatures=ib,l40s Gres=gpu:1 Partitions=p"
    answer = plan_for(listing(node))["slurm"]
    assert (answer["candidate"]["gpu"], answer["request"]["constraint"]) == ("l40s", "l40s")


@pytest.mark.parametrize(
    ("state", "serves"),
    [("idle~", True), ("alloc", True), ("IDLE+CLOUD+POWERED_DOWN", True)]
    + [(state, False) for state in ("down*", "idle*", "drng", "MIXED+DRAIN", "maint")],
)
def test_only_nodes_that_can_serve_count(listing, state, serves):
    run(*JOB, "--slurm", listing(f"n|{state}|gpu:a40:1|16|99000|p"), code=0 if serves else 2)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ((LISTINGS / "plain.txt").read_text(), "no gres column"),
        ("", "no listing"),
        ("slurm_load_node error: Unable to contact", "no listing"),
        ('{"sinfo": []}', "no listing"),
        ("n|idle|gpu:t4:1|many|1|p", "'many'"),
        ("n|idle|gpu:a100_8|4|1|p", "Gres"),
        ("n[1-999999999]|idle|gpu:t4:1|4|9000|p", "limit of 100,000"),
    ],
)
def test_a_file_that_cannot_be_read_is_named_with_the_cause(listing, text, cause):
    error = run(*JOB, "--slurm", listing(text), code=2).stderr
    assert "cluster.txt" in error and cause in error


def test_other_releases_listings_are_read(reference):
    folder = reference / "cloud/market/quotas"
    request = plan_for(folder / "slurm_scontrol_show_nodes_25.05.txt")["slurm"]["request"]
    assert (request["partition"], request["gres"]) == ("tn", "gpu:a40:1")
    assert request["cpus_per_task"] <= 11
    assert (
        "is up with a GPU" in run(*JOB, "--slurm", folder / "slurm_sinfo_21.08.json", code=2).stderr
    )


def test_a_saved_plan_with_a_cluster_opens(tmp_path):
    plan = plan_for(LISTINGS / "nodes.txt", *LIMITS)
    (saved := tmp_path / "plan.json").write_text(json.dumps(plan))
    run("diff", saved, saved)
    plan["slurm"]["request"]["nodes"] = -1
    saved.write_text(json.dumps(plan))
    assert "slurm.request.nodes" in run("diff", saved, saved, code=2).stderr


def test_trials_that_take_turns_share_the_deadline(listing):
    nodes = listing("a[1-2]|idle|gpu:a100-sxm4-40gb:4|96|500000|gpu|infinite")

    def answer(trials, deadline):
        return plan_for(nodes, "--trials", trials, "--deadline", deadline, code=(0, 3))["slurm"]

    assert answer(8, "48h")["request"]["waves"] == 1
    assert "too few GPUs for all 16" in answer(16, "48h")["reason"]
    turns = answer(16, "100h")
    assert turns["request"]["waves"] > 1 and "--array=1-16" in turns["sbatch"]
    assert turns["request"]["waves"] * turns["candidate"]["hours"]["high"] <= 100


def test_without_its_limits_a_small_partition_does_not_win_a_tie():
    assert plan_for(LISTINGS / "sinfo.txt")["slurm"]["request"]["partition"] == "gpu"


def test_a_report_and_an_export_know_of_the_cluster(tmp_path):
    plan = tmp_path / "plan.json"
    run(*JOB, "--slurm", LISTINGS / "nodes.txt", *LIMITS, "--budget", 1, "-o", plan)
    report = run("report", plan, "--format", "markdown").stdout
    assert "Only your own cluster meets the target" in report and "sbatch" in report
    assert "nothing to rent" in run("export", plan, "--to", "env", code=3).stderr
    run(*JOB, "--slurm", LISTINGS / "nodes.txt", *LIMITS, "-o", plan)
    assert "your own cluster" in run("export", plan, "--to", "env").stderr


@pytest.mark.parametrize("trials", [8, 9, 11])
def test_one_gpu_runs_the_trials_one_after_another(listing, trials):
    node = listing("a1|idle|gpu:a100-sxm4-40gb:1|24|125000|gpu|infinite")
    answer = plan_for(node, "--trials", trials, "--deadline", "60d")["slurm"]
    assert answer["reason"] is None and answer["request"]["waves"] == trials


def test_a_cluster_that_is_too_slow_is_told_by_what_it_has():
    reason = plan_for(LISTINGS / "nodes.txt", "--deadline", "2h", code=(0, 3))["slurm"]["reason"]
    assert reason.startswith("the nearest, 1 node of the partition gpu with 4 x a100-pcie-80gb and")


def test_a_time_that_the_partition_cuts_short_is_warned_of():
    cut = plan_for(LISTINGS / "nodes.txt", *LIMITS)["slurm"]
    assert cut["request"]["time_minutes"] < 1.1 * 60 * cut["candidate"]["hours"]["high"]
    assert "slurm-time-cut" in [finding["code"] for finding in cut["candidate"]["findings"]]
    warning = "Warning  the partition gpu ends a job after 24 h"
    assert warning in run(*JOB, "--slurm", LISTINGS / "nodes.txt", *LIMITS).stdout
    assert "ends a job" not in run(*JOB, "--slurm", LISTINGS / "nodes.txt").stdout
