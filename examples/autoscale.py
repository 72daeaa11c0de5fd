#!/usr/bin/env python3
"""Says whether a running job should change its number of nodes, to meet its deadline for less.

Run it between checkpoints. With --group it also resizes that Auto Scaling group, which needs boto3.
Exits with 3 if even the size that it names misses the deadline. See docs/how-to/autoscale.md.
"""

import argparse
import json
import re
import sys
from pathlib import Path
from typing import Any

from autoscale_policy import Flags, decide, replan, sizes


def machine_of_plan(path: Path) -> tuple[Flags, int]:
    plan = json.loads(path.read_text(encoding="utf-8"))
    if not (row := plan.get("recommendation")):
        sys.exit(f"{path} recommends nothing. Give a plan from `advisor recommend -o`.")
    flags = {key.replace("_", "-"): value for key, value in row["recipe"].items()}
    # The global batch grows with the nodes, unless the job fixes it.
    del flags["accumulation" if plan["workload"]["global_batch"] else "global-batch"]
    flags |= {key: row[key] for key in ("instance", "region", "market", "placement")}
    flags |= {"storage": (row["storage"] or {}).get("tier"), "data-format": row["data_format"]}
    return flags | {"workers": row["loader_workers"]}, row["nodes"]


def machine_of_group(group: dict[str, Any], region: str) -> Flags:
    tags = {tag["Key"]: tag["Value"] for tag in group["Tags"]}
    policy = group["MixedInstancesPolicy"]
    on_spot = policy["InstancesDistribution"].get("OnDemandPercentageAboveBaseCapacity") == 0
    return {
        "instance": policy["LaunchTemplate"]["Overrides"][0]["InstanceType"],
        "region": region,
        "market": "spot" if on_spot else "on-demand",
        "placement": tags["ADVISOR_PLACEMENT"],
        "storage": tags["ADVISOR_STORAGE"] or "ram",
        "data-format": tags["ADVISOR_DATA_FORMAT"],
        "workers": tags["ADVISOR_LOADER_WORKERS"],
        "batch-size": tags["ADVISOR_BATCH_PER_GPU"],
    }


def hours(text: str) -> float:
    if not (found := re.fullmatch(r"(\d*\.?\d+)([smhd])", text)):
        raise ValueError(f"'{text}' is not a time. Write it like 90m, 12h or 2d.")
    return float(found[1]) * {"s": 1 / 3600, "m": 1 / 60, "h": 1, "d": 24}[found[2]]


def arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--profile", type=Path, required=True, help="from advisor profile")
    add("--plan", type=Path, help="from advisor recommend: the machine that the job runs on")
    add("--group", help="from advisor export --to aws-asg: resize it")
    add("--nodes", type=int, help="now; default: the group's, or else the plan's")
    add("--samples-left", type=float, required=True, help="over all epochs")
    add("--time-left", required=True, help="such as 12h")
    add("--observed", type=float, nargs="+", help="samples/s over all nodes, since the last resize")
    add("--gpu-util", help="such as 40%%; it helps to tell what limits the job")
    add("--stage", help="what limits it, if you know: fetch, cpu, gpu or sync")
    add("--noise", type=float, default=0.1, help="the least doubt about the rate; default: 0.1")
    add("--restart", type=hours, default="10m", help="lost to a resize, beside starting machines")
    add("--max-nodes", type=int, default=4)
    add("--json", action="store_true")
    add("more", nargs="*", help="after --: flags for advisor, such as --prices")
    args = parser.parse_args()
    if not args.plan and not args.group:
        parser.error("give --plan or --group, to say what the job runs on")
    if min(args.observed or [1]) <= 0 or args.noise < 0:
        parser.error("--observed takes rates above zero, and --noise a share such as 0.1")
    return args


def advise(args: argparse.Namespace, machine: Flags, present: int) -> dict[str, Any]:
    if args.samples_left < 1:
        return {"nodes": 0, "late": False, "why": "the job is done"}
    if machine["placement"] == "remote":
        sys.exit("this example does not resize helpers. Plan without --allow remote.")
    profile = json.loads(args.profile.read_text(encoding="utf-8"))
    if not (samples := (profile.get("dataset") or profile).get("samples")):
        sys.exit("the profile has no length. Make it with --samples N or a dataset.")
    job = machine | {"profile": args.profile, "epochs": args.samples_left / samples}
    if not args.observed or present == 0:
        return replan(args, job)
    share_left = min(1, job["epochs"] / profile["epochs"])
    options = sizes(args, job, present)
    return decide(options, present, hours(args.time_left), args.restart, share_left)


def resize(client: Any, group: dict[str, Any], nodes: int) -> None:
    name = group["AutoScalingGroupName"]
    client.update_auto_scaling_group(
        AutoScalingGroupName=name, DesiredCapacity=nodes, MaxSize=max(nodes, group["MaxSize"])
    )
    tag = {"Key": "ADVISOR_NODES", "Value": str(nodes), "PropagateAtLaunch": True}
    client.create_or_update_tags(
        Tags=[{**tag, "ResourceId": name, "ResourceType": "auto-scaling-group"}]
    )


def main() -> None:
    args = arguments()
    if args.plan:
        machine, present = machine_of_plan(args.plan)
    if args.group:
        import boto3

        client = boto3.client("autoscaling")
        found = client.describe_auto_scaling_groups(AutoScalingGroupNames=[args.group])
        if not found["AutoScalingGroups"]:
            sys.exit(f"there is no group {args.group} in {client.meta.region_name}.")
        (group,) = found["AutoScalingGroups"]
        present = group["DesiredCapacity"]
        if not args.plan:
            machine = machine_of_group(group, client.meta.region_name)
    present = args.nodes or present
    verdict = advise(args, machine, present)
    nodes = verdict["nodes"]
    if args.group:
        resize(client, group, nodes)

    if args.json:
        print(json.dumps({"present_nodes": present} | verdict))
    elif args.group and not args.observed:
        print(f"{args.group}: {present} to {nodes} node(s)")
    else:
        action = "Hold at" if nodes == present else f"Resize from {present} to"
        print(f"{action} {nodes} node(s): {verdict['why']}.")
        if "usd" in verdict:
            rest = "{hours:.1f} h ({least_hours:.1f} to {most_hours:.1f}) and costs ${usd:,.2f}"
            print(f"The rest then takes {rest.format(**verdict)}, with {args.time_left} left.")
    sys.exit(3 if verdict["late"] else 0)


if __name__ == "__main__":
    try:
        main()
    except (OSError, ValueError) as error:
        sys.exit(str(error))
