"""A real run's rate, folded into a profile."""

import pytest

from conftest import IMAGENET, run, run_json, stage

pytestmark = pytest.mark.usefixtures("two_clouds")

FED = ("--instance", "g5.8xlarge", "--workers", 31, "--storage", "instance-nvme")
STARVED = ("--instance", "g5.xlarge", "--workers", 3, "--storage", "instance-nvme")
SLOW_DISK = ("--instance", "g5.4xlarge", "--workers", 4, "--storage", "s3-standard")
JOINED = ("--instance", "g5.48xlarge", "--nodes", 4, "--workers", 184, "--storage", "ram")


@pytest.fixture
def job(tmp_path):
    run("profile", "--model", "resnet50", *IMAGENET, "--no-gpu-probe", "-o", tmp_path / "job.json")
    return tmp_path / "job.json"


def predicted(job, machine):
    return run_json("predict", "--profile", job, *machine)


def width(candidate):
    return candidate["samples_per_s"]["high"] / candidate["samples_per_s"]["low"]


@pytest.mark.parametrize(
    ("machine", "limit"), [(FED, "gpu"), (STARVED, "cpu"), (SLOW_DISK, "fetch")]
)
@pytest.mark.parametrize("share", [0.85, 1.1])
def test_the_limiting_stage_is_corrected_and_its_range_narrows(job, machine, limit, share):
    before = predicted(job, machine)
    observed = share * before["samples_per_s"]["mid"]
    named = ("--stage", limit) if limit == "fetch" else ()
    done = run("calibrate", "--profile", job, *machine, *named, "--observed", observed, "-o", job)
    after = predicted(job, machine)
    assert f"the {limit} stage runs" in done.stderr
    assert after["samples_per_s"]["mid"] == pytest.approx(observed, rel=1e-3)
    assert stage(after, limit)["basis"] == "measured"
    assert width(after) < width(before)
    other = "cpu" if limit == "gpu" else "gpu"
    assert stage(after, other) == stage(before, other)


def test_two_runs_correct_two_stages_and_carry_over(job):
    elsewhere = ("--instance", "g6.xlarge", "--workers", 3, "--storage", "instance-nvme")
    before = stage(predicted(job, elsewhere), "cpu")["samples_per_s"]
    factor = 250 / predicted(job, STARVED)["samples_per_s"]["mid"]
    for machine, observed in ((FED, 520), (STARVED, 300), (STARVED, 250), (JOINED, 4000)):
        run("calibrate", "--profile", job, *machine, "--observed", observed, "-o", job)
    for machine, observed in ((FED, 520), (STARVED, 250), (JOINED, 4000)):
        assert predicted(job, machine)["samples_per_s"]["mid"] == pytest.approx(observed, rel=1e-3)
    after = stage(predicted(job, elsewhere), "cpu")["samples_per_s"]
    assert after / before == pytest.approx(factor, rel=0.02)


def test_a_run_that_beats_two_limits_lifts_both(job):
    done = run("calibrate", "--profile", job, *STARVED, "--observed", 800, "-o", job)
    assert "the cpu stage" in done.stderr and "gpu stage" in " ".join(done.stderr.split())
    assert predicted(job, STARVED)["samples_per_s"]["mid"] == pytest.approx(800, rel=0.01)


TWO_NODES = ("--instance", "g5.4xlarge", "--nodes", 2, "--storage", "instance-nvme")
ONE_NODE = ("--instance", "g5.4xlarge", "--storage", "instance-nvme")


def limit_of(candidate, name):
    return stage(candidate, name)["samples_per_s"]


@pytest.mark.parametrize("share", [0.8, 0.9, 0.97])
def test_a_fast_run_between_two_limits_does_not_inflate_the_gpu(job, share):
    before, saved = predicted(job, TWO_NODES), job.read_bytes()
    observed = share * limit_of(before, "sync")
    flags = ("--profile", job, *TWO_NODES, "--observed", observed, "-o", job)
    assert "on one GPU" in run("calibrate", *flags, code=2).stderr
    assert job.read_bytes() == saved

    said = " ".join(run("calibrate", *flags, "--stage", "gpu").stderr.split())
    after = predicted(job, TWO_NODES)
    assert "do together" in said and "or more" not in said
    assert after["samples_per_s"]["mid"] == pytest.approx(observed, rel=1e-3)
    assert after["bottleneck"] == "gpu"
    assert limit_of(after, "gpu") < 1.3 * observed


def test_a_gpu_that_was_measured_alone_leaves_most_of_a_gain_to_the_exchange(job):
    alone = predicted(job, ONE_NODE)["samples_per_s"]["mid"]
    run("calibrate", "--profile", job, *ONE_NODE, "--observed", alone, "--stage", "gpu", "-o", job)
    before = predicted(job, TWO_NODES)
    observed = 0.95 * limit_of(before, "gpu")
    run("calibrate", "--profile", job, *TWO_NODES, "--observed", observed, "-o", job)
    after = predicted(job, TWO_NODES)
    assert after["samples_per_s"]["mid"] == pytest.approx(observed, rel=1e-3)
    gain = {name: limit_of(after, name) / limit_of(before, name) for name in ("gpu", "sync")}
    assert gain["gpu"] < min(1.15, gain["sync"])


def test_a_rate_that_nothing_explains_leaves_the_profile_alone(job):
    saved = job.read_bytes()
    for flags in (("--observed", "1e9"), ("--observed", 500, "--stage", "gpu"), ()):
        error = run("calibrate", "--profile", job, *STARVED, *flags, "-o", job, code=2).stderr
        assert "--observed" in error
    assert job.read_bytes() == saved


def test_an_observed_exchange_is_not_carried_to_another_model(job):
    other = ("--model", "vgg16", *JOINED)
    expected = predicted(job, other)["samples_per_s"]
    run("calibrate", "--profile", job, *JOINED, "--stage", "sync", "--observed", 4000, "-o", job)
    assert "not used" in " ".join(run("predict", "--profile", job, *other).stderr.split())
    assert predicted(job, other)["samples_per_s"] == expected


def test_data_given_after_a_run_without_any_still_counts(job, tmp_path):
    saved = tmp_path / "rate.json"
    known = ("--gpu-rate", "a10g=700", "--batch-size", 128)
    run("calibrate", *known, "--instance", "g5.8xlarge", "--observed", 650, "-o", saved)
    later = predicted(saved, (*IMAGENET, *STARVED))
    assert stage(later, "cpu") == stage(predicted(job, STARVED), "cpu")


def test_a_run_narrows_a_cpu_time_that_was_only_given(tmp_path):
    machine, path = ("--instance", "g6e.4xlarge", "--workers", 15), tmp_path / "p.json"
    run("calibrate", "--model", "resnet18", "--cpu-ms", 20, *machine, "--observed", 600, "-o", path)
    rate = run_json("predict", "--profile", path, *machine)["samples_per_s"]
    assert 570 < rate["low"] < rate["high"] < 630


def test_a_slow_run_with_gpu_decoding_leaves_the_model_alone(job):
    plain = ("predict", "--profile", job, "--instance", "g5.8xlarge")
    before = run_json(*plain)["samples_per_s"]
    machine = (
        "--profile",
        job,
        "--instance",
        "g5.2xlarge",
        "--workers",
        7,
        "--placement",
        "gpu-decode",
    )
    run("calibrate", *machine, "--observed", 300, "-o", job)
    assert run_json(*plain)["samples_per_s"] == before
    assert run_json("predict", *machine)["samples_per_s"]["mid"] == pytest.approx(300, rel=0.01)


@pytest.mark.parametrize(
    ("flags", "remedy"),
    [
        ("--placement remote", "give --remote-instance and --remote-nodes"),
        ("--remote-nodes 2 --remote-instance c6a.4xlarge", "--remote-nodes 0 first"),
    ],
)
def test_a_run_with_helpers_must_show_what_they_add(job, flags, remedy):
    machine = ("--instance", "g5.2xlarge", "--workers", 7, *flags.split())
    assert remedy in run("calibrate", "--profile", job, *machine, "--observed", 100, code=2).stderr


def test_a_rate_far_outside_the_range_is_questioned(job):
    expected = predicted(job, STARVED)["samples_per_s"]["mid"]
    for share, questioned in ((0.1, True), (0.8, False)):
        done = run("calibrate", "--profile", job, *STARVED, "--observed", share * expected)
        assert ("Check --observed" in " ".join(done.stderr.split())) == questioned


def test_today_is_the_run_that_was_calibrated(job):
    def today(*flags):
        row = run_json("recommend", "--profile", job, "--current", *flags)["current"]["candidate"]
        return row["nodes"], row["loader_workers"], row["storage"]["tier"]

    elsewhere = today("g6.xlarge")
    observed = 0.9 * predicted(job, SLOW_DISK)["samples_per_s"]["mid"]
    run(
        "calibrate",
        "--profile",
        job,
        *SLOW_DISK,
        "--stage=fetch",
        "--observed",
        observed,
        "-o",
        job,
    )
    assert today("g5.4xlarge") == (1, 4, "s3-standard")
    assert today("g5.4xlarge", "--current-workers", 9) == (1, 9, "s3-standard")
    assert today("g6.xlarge") == elsewhere
    run("calibrate", "--profile", job, *JOINED, "--stage", "sync", "--observed", 4000, "-o", job)
    assert today("g5.48xlarge") == (4, 184, "ram")


UNCLEAR = ("--instance", "g5.2xlarge", "--observed", 230)


def test_a_rate_that_two_stages_explain_is_not_stored(job):
    saved = job.read_bytes()
    error = run("calibrate", "--profile", job, *UNCLEAR, "-o", job, code=2).stderr
    assert "--gpu-util" in error and "--workers" in error and job.read_bytes() == saved


@pytest.mark.parametrize(
    ("answer", "blamed"),
    [
        ("--gpu-util 40%", "cpu"),
        ("--gpu-util 0.4", "cpu"),
        ("--gpu-util 99", "gpu"),
        ("--workers 2", "cpu"),
    ],
)
def test_the_answer_decides_which(job, answer, blamed):
    done = run("calibrate", "--profile", job, *UNCLEAR, *answer.split(), "-o", job)
    after = predicted(job, ("--instance", "g5.2xlarge"))
    assert f"the {blamed} stage runs" in done.stderr
    assert (stage(after, "gpu")["basis"] == "measured") == (blamed == "gpu")


def test_a_gpu_that_was_busier_than_it_should_be_is_corrected_too(job):
    run("calibrate", "--profile", job, *UNCLEAR, "--gpu-util", "70%", "-o", job)
    after = predicted(job, ("--instance", "g5.8xlarge"))
    assert stage(after, "gpu")["samples_per_s"] == pytest.approx(230 / 0.7, rel=0.01)
