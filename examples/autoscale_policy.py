"""How autoscale.py chooses a number of nodes. It runs advisor, and touches no cloud."""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
from typing import Any, NamedTuple

Flags = dict[str, Any]
LEAST_SAVING = 0.05  # of the whole job's bill, for a restart that the deadline does not force
LEAST_GAIN = 0.05  # of the remaining time, for a restart that may still miss the deadline
STARTING = ("startup", "staging", "cold_start")
WORKING = ("training", "validation", "checkpoints", "interruptions")


class Size(NamedTuple):
    """The rest of the job on this many nodes, with the restart if it needs one."""

    nodes: int
    least_hours: float
    hours: float
    most_hours: float
    usd: float
    most_usd: float


def advisor(verb: str, flags: Flags, *more: str) -> Any:
    """What the command writes as JSON. None if calibrate cannot explain the rate."""
    words = [
        f"--{'' if value else 'no-'}{key}" if isinstance(value, bool) else f"--{key}={value}"
        for key, value in flags.items()
        if value is not None
    ]
    json_flag = [] if verb == "calibrate" else ["--format=json"]
    command = [os.environ.get("ADVISOR", "advisor"), verb, *words, *json_flag, *more]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    if verb != "calibrate":
        print(done.stderr, end="", file=sys.stderr)
    if done.returncode in (0, 3) and done.stdout:
        return json.loads(done.stdout)
    if verb != "calibrate":
        sys.exit(done.returncode)
    why = done.stderr.rpartition("error: ")[2].split(". ")[0].strip()
    print(f"note: other sizes are predicted without calibrating ({why}).", file=sys.stderr)
    return None


def replan(args: argparse.Namespace, job: Flags) -> dict[str, Any]:
    """With no rate to go by, the size is what `recommend` would start with."""
    flags: Flags = job | {"deadline": args.time_left, "max-nodes": args.max_nodes}
    del flags["workers"]
    changes = {flags.pop("placement"), flags.pop("data-format")} - {"cpu", "files"}
    plan = advisor("recommend", flags | {"allow": ",".join(sorted(changes)) or None}, *args.more)
    late = plan["recommendation"] is None
    if late and plan["infeasible"]["constraint"] != "deadline":
        sys.exit("the job cannot run on these machines, which are left as they are.")
    nodes = (plan["recommendation"] or plan["infeasible"]["nearest"])["nodes"]
    return {"nodes": nodes, "late": late, "why": "this is the prediction, with no observed rate"}


def predictions(args: argparse.Namespace, job: Flags, present: int) -> dict[int, Any]:
    rows = advisor("predict", job | {"sweep": "nodes"}, *args.more)["candidates"]
    found = {row["nodes"]: row for row in rows if row["fits"] and row["nodes"] <= args.max_nodes}
    if present not in found:
        found[present] = advisor("predict", job | {"nodes": present}, *args.more)
    return found


def sizes(args: argparse.Namespace, job: Flags, present: int) -> list[Size]:
    """The observed rate is that of the present size. Predictions only carry it to other sizes."""
    rate = statistics.fmean(args.observed)
    error = statistics.stdev(args.observed) / len(args.observed) ** 0.5 if args.observed[1:] else 0
    doubt = 1 + max(args.noise, 2 * error / rate)
    views = [predictions(args, job, present)]
    run = {"nodes": present, "observed": rate, "gpu-util": args.gpu_util, "stage": args.stage}
    if corrected := advisor("calibrate", job | run):
        with tempfile.NamedTemporaryFile("w", suffix=".json") as file:
            print(json.dumps(corrected), file=file, flush=True)
            views.append(predictions(args, job | {"profile": file.name}, present))

    found = []
    for nodes, row in views[-1].items():
        # Calibrating may blame the wrong stage, so the view in which this size does worse counts.
        gain = min(
            view[nodes]["samples_per_s"]["mid"] / view[present]["samples_per_s"]["mid"]
            for view in views
        )
        phases = row["hours_by_phase"]
        work = sum(phases[name] for name in WORKING) * row["samples_per_s"]["mid"] / (rate * gain)
        start = 0 if nodes == present else args.restart + sum(phases[name] for name in STARTING)
        # Nor may the deadline rest on fewer nodes being more efficient: that would flap if untrue.
        most = work * doubt * max(1, gain * present / nodes)
        usd_per_hour = row["cost_usd"]["mid"] / row["hours"]["mid"]
        times = (start + work / doubt, start + work, start + most)
        usd, most_usd = ((start + work * factor) * usd_per_hour for factor in (1, doubt))
        found.append(Size(nodes, *times, usd, most_usd))
    return found


def decide(
    options: list[Size], present: int, hours_left: float, spare: float, share_left: float
) -> dict[str, Any]:
    """A size is left when its best case misses, and entered when its worst case is in time.

    Noise smaller than the gap between those two cannot move the job back and forth.
    """
    now = next(size for size in options if size.nodes == present)
    fastest = min(options, key=lambda size: size.hours)
    safe = [size for size in options if size.most_hours <= hours_left - spare]
    if fastest.hours > (1 - LEAST_GAIN) * now.hours:
        fastest = now
    best = min(safe, key=lambda size: size.usd) if safe else fastest
    if now.least_hours > hours_left - spare:
        why = "no size is clearly faster" if best == now else "the present size is too slow"
    elif safe and now.usd - best.most_usd > LEAST_SAVING * now.usd / share_left:
        why = f"that saves ${now.usd - best.usd:,.2f}, after the restart"
    elif now in safe:
        best, why = now, "the job is on time, and no other size is both safe and clearly cheaper"
    else:
        best, why = now, "the deadline is inside the uncertainty"
    missed = now.least_hours if best == now else best.hours
    return best._asdict() | {"late": missed > hours_left, "why": why}
