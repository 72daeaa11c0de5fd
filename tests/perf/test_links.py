"""What joins the nodes of an unpriced machine, through the real program."""

import pytest

from conftest import run, run_json, stage

pytestmark = pytest.mark.usefixtures("two_clouds")

JOB = ("predict", "--model", "vit_large_patch16_224", "--loader", "synthetic", "--nodes", 2)
MACHINE = ("--gpu", "a100-sxm4-40gb", "--gpus", 8)


def on(*flags):
    return run_json(*JOB, *MACHINE, *flags)


def exchanges_per_s(candidate):
    return stage(candidate, "sync")["samples_per_s"]


@pytest.mark.parametrize(("gbps", "usual", "other"), [(50, "tcp", "rdma"), (100, "rdma", "tcp")])
def test_the_kind_of_network_wins_over_what_its_rate_suggests(gbps, usual, other):
    rate = ("--network-gbps", gbps)
    told = {kind: on(*rate, "--network", kind) for kind in (usual, other)}
    assert told["rdma"]["rdma"] and not told["tcp"]["rdma"]
    assert exchanges_per_s(told["rdma"]) > 3 * exchanges_per_s(told["tcp"])
    assert exchanges_per_s(on(*rate)) == exchanges_per_s(told[usual])


def test_rdma_of_no_stated_rate_is_that_of_like_machines_and_says_so():
    unstated = on("--network", "rdma")
    assert stage(unstated, "sync")["basis"] == "assumed"
    assert exchanges_per_s(unstated) == exchanges_per_s(on("--network-gbps", 400))  # a p4d's


@pytest.mark.parametrize(
    ("flags", "says"),
    [
        ((*MACHINE, "--network", "pigeon"), "rdma"),
        (("--instance", "p4d.24xlarge", "--network", "tcp"), "--network does not go with"),
        (("--local", "--network", "tcp"), "--network does not go with"),
    ],
)
def test_a_network_that_cannot_be_is_refused(flags, says):
    assert says in run(*JOB, *flags, code=2).stderr
