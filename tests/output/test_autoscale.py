"""The example autoscaler, steering a simulated job and resizing a group in moto."""

import json
import os
import random
import subprocess
import sys
from dataclasses import dataclass, field

import pytest

import test_consumers
from conftest import BINARY, IMAGENET, ROOT, load, run
from test_consumers import DESCRIBE, create_group

aws = test_consumers.aws
pytestmark = pytest.mark.usefixtures("two_clouds")

SCRIPT = ROOT / "examples/autoscale.py"
SAMPLES = 90 * 1_281_167
DEADLINE_HOURS = 60
CHECK_HOURS = 4
RESTART_HOURS = 0.5
NOISE = 0.06  # the standard deviation of one reading


@pytest.fixture(scope="module")
def job(tmp_path_factory):
    """The flags that name a job which was planned on two nodes."""
    folder = tmp_path_factory.mktemp("job")
    profile, plan = folder / "job.json", folder / "plan.json"
    run("profile", "--model", "resnet50", *IMAGENET, "--no-gpu-probe", "-o", profile)
    target = ("--instance", "g5.4xlarge", "--storage", "ebs-gp3", "--deadline", "60h")
    run("recommend", "--profile", profile, *target, "-o", plan)
    assert load(plan)["recommendation"]["nodes"] == 2
    return ("--profile", profile, "--plan", plan)


def autoscale(*flags, code=(0, 3)):
    """With no site packages, so with no boto3."""
    command = [sys.executable, "-B", "-S", SCRIPT, *map(str, flags)]
    env = os.environ | {"ADVISOR": BINARY}
    done = subprocess.run(command, capture_output=True, text=True, env=env)
    assert done.returncode in code and "Traceback" not in done.stderr, done.stderr
    return done


def left(samples, hours):
    return ("--samples-left", samples, "--time-left", f"{hours:.3f}h")


def verdict(job, *flags):
    return json.loads(autoscale(*job, *flags, "--json").stdout)


@dataclass
class Run:
    sizes: list = field(default_factory=lambda: [2])
    hours: float = 0
    node_hours: float = 0
    node_hours_if_held: float = 0  # had the last resize not been made

    def spend(self, hours):
        self.hours += hours
        self.node_hours += hours * self.sizes[-1]


def simulate(job, hours_on_two, *flags, seed=0, scaling=0.8, memory=100):
    """A job whose true rate grows as nodes ** scaling. The script sees only noisy readings."""
    dice, samples, readings, done = random.Random(seed), SAMPLES, [], Run()
    while True:
        per_hour = SAMPLES / hours_on_two * (done.sizes[-1] / 2) ** scaling
        done.spend(min(CHECK_HOURS, samples / per_hour))
        samples -= CHECK_HOURS * per_hour
        if samples < 1:
            return done
        readings.append(per_hour / 3600 * dice.gauss(1, NOISE))
        state = (*left(samples, max(DEADLINE_HOURS - done.hours, 0)), "--nodes", done.sizes[-1])
        nodes = verdict(job, *state, *flags, "--observed", *readings[-memory:])["nodes"]
        if nodes != done.sizes[-1]:
            done.node_hours_if_held = done.node_hours + done.sizes[-1] * samples / per_hour
            done.sizes.append(nodes)
            done.spend(RESTART_HOURS)
            readings.clear()


def test_noise_alone_resizes_nothing_even_at_the_edge_of_the_deadline(job):
    done = simulate(job, 58, memory=1)
    assert done.sizes == [2] and done.hours <= DEADLINE_HOURS


def test_the_same_noise_flaps_when_the_script_is_told_that_there_is_none(job):
    assert len(simulate(job, 58, "--noise", 0, memory=1).sizes) > 2


@pytest.mark.parametrize("hours_on_two", [63, 72])
def test_a_slow_job_grows_once_and_meets_its_deadline(job, hours_on_two):
    done = simulate(job, hours_on_two)
    first, grown, *later = done.sizes
    assert grown > first and done.hours <= DEADLINE_HOURS
    if later:  # once it has caught up, it may give nodes back, if that really costs less
        assert len(later) == 1 and later[0] < grown
        assert done.node_hours < done.node_hours_if_held


def test_a_fast_job_shrinks_once_and_pays_less(job):
    done = simulate(job, 24)
    assert done.sizes == [2, 1] and done.hours <= DEADLINE_HOURS
    assert done.node_hours < done.node_hours_if_held


def test_a_job_that_scales_better_than_predicted_does_not_shrink_and_grow_again(job):
    done = simulate(job, 38, scaling=1)
    assert done.sizes in ([2], [2, 1]) and done.hours <= DEADLINE_HOURS


def test_it_shrinks_only_where_the_saving_pays_for_the_restart(job):
    def nodes(samples, *flags):
        return verdict(job, *left(samples, 500), "--observed", 950, *flags)["nodes"]

    assert nodes(100e6) == 1
    assert nodes(1e6) == nodes(100e6, "--restart", "10h") == 2


def test_it_does_not_add_nodes_that_would_share_a_slow_bucket(job, tmp_path):
    plan = tmp_path / "plan.json"
    machine = ("--instance", "g5.4xlarge", "--storage", "s3-standard")
    run("recommend", *job[:2], *machine, "-o", plan)
    state = ("--plan", plan, *left(SAMPLES, 24), "--nodes", 3, "--observed", 1100, "--stage")
    assert verdict(job[:2], *state, "gpu")["nodes"] == 4
    assert verdict(job[:2], *state, "fetch")["nodes"] == 3


def test_a_deadline_that_no_size_meets_exits_with_3(job):
    done = autoscale(*job, *left(SAMPLES, 5), "--observed", 950, code=(3,))
    assert done.stdout.startswith("Resize from 2 to 4")
    done = autoscale(*job, *left(1e6, 0.1), "--observed", 950, code=(3,))
    assert done.stdout.startswith("Hold at 2")


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (("--observed", 0), "above zero"),
        (("--time-left", "soon"), "like 90m"),
        (("--plan", "absent.json"), "absent.json"),
        (("--", "--prices", "absent.csv"), "absent.csv"),
    ],
)
def test_bad_input_is_named(job, flags, message):
    assert message in autoscale(*job, *left(1e6, 9), "--observed", 9, *flags, code=(1, 2)).stderr


@pytest.mark.parametrize(
    ("samples", "time_left", "nodes", "code"),
    [(5e6, "20h", 1, 0), (50e6, "16h", 3, 0), (50e6, "1h", 4, 3), (0, "1h", 0, 0)],
)
def test_without_a_rate_the_group_follows_the_prediction(
    aws, plans, job, samples, time_left, nodes, code
):
    name = f"scaled-{nodes}"
    create_group(aws, plans["fast-volume"], name)
    flags = ("--group", name, *job[:2], "--samples-left", samples, "--time-left", time_left)
    assert aws(SCRIPT, *flags, code=code) == f"{name}: 1 to {nodes} node(s)\n"
    assert json.loads(aws("-c", DESCRIBE, name))["DesiredCapacity"] == nodes


def test_the_group_grows_for_a_slow_rate_and_then_holds(aws, job):
    create_group(aws, job[3], "watched")
    state = ("--group", "watched", *job[:2], *left(SAMPLES, 58), "--observed")
    assert aws(SCRIPT, *state, 480).startswith("Resize from 2 to 4")
    # moto forgets a group's types when it is updated, so the plan must name the machine.
    assert aws(SCRIPT, *state, 700, *job[2:]).startswith("Hold at 4")
    group = json.loads(aws("-c", DESCRIBE, "watched"))
    tags = {tag["Key"]: tag["Value"] for tag in group["Tags"]}
    assert (group["DesiredCapacity"], len(group["Instances"]), tags["ADVISOR_NODES"]) == (4, 4, "4")
