"""`diagnose` on figures that the user gives: its prices, and the profile that it saves."""

import pytest

from conftest import IMAGENET, ROOT, load, run, run_json, stage
from strict import validate

pytestmark = pytest.mark.usefixtures("two_clouds")

JOB = ("--model", "resnet50", *IMAGENET)
NVME = ("--storage", "instance-nvme")
FEW_WORKERS = ("--instance", "g5.4xlarge", "--workers", 2, *NVME)
FEW_CORES = ("--instance", "g5.xlarge", "--workers", 3, *NVME)
STARVED = ("--observed", 210, "--gpu-util", "40%")


def diagnose(*flags):
    found = run_json("diagnose", *flags)
    validate(found, load(ROOT / "docs/schemas/diagnosis.schema.json"))
    return found


def codes(diagnosis):
    return {finding["code"] for finding in diagnosis["findings"]}


def test_two_figures_alone_do_not_decide_and_say_what_would():
    found = diagnose("--observed", "1.2s/it", "--batch-size", 64, "--gpu", "l4", "--gpu-util", 40)
    assert (found["bottleneck"], found["gpu_utilization"]) == (None, 0.4)
    assert found["samples_per_s"] == pytest.approx(64 / 1.2)
    assert "--pid" in found["would_decide"][0]
    assert "prices-need" in codes(found)
    [fix] = found["suggestions"]
    assert (fix["change"], fix["speedup"]["low"], fix["speedup"]["high"]) == ("workers", 1, 2.5)


def test_a_job_that_cannot_be_predicted_is_still_diagnosed():
    found = diagnose("--model", "resnet50", *FEW_CORES, "--observed", 500, "--gpu-util", "99%")
    assert found["bottleneck"] == "gpu"
    assert "--dataset" in next(f["text"] for f in found["findings"] if f["code"] == "not-priced")


def test_steps_of_unknown_size_matter_only_for_prices():
    assert diagnose("--observed", "3.6it/s", "--gpu-util", "96%")["bottleneck"] == "gpu"
    done = run("diagnose", *JOB, *FEW_CORES, "--observed", "3.6it/s", code=2)
    assert "--batch-size" in done.stderr


def test_more_workers_come_first_and_the_saved_profile_repeats_each_figure(tmp_path):
    saved = tmp_path / "job.json"
    found = diagnose(*JOB, *FEW_WORKERS, *STARVED, "--save", saved)
    assert found["bottleneck"] == "cpu"
    assert found["current"]["samples_per_s"]["mid"] == pytest.approx(210, rel=0.01)
    first, *others = found["suggestions"]
    assert (first["change"], first["free"]) == ("workers", True)
    assert first["loader_workers"] > 2
    assert {(fix["change"], fix["free"]) for fix in others} == {("machine", False)}
    today = run_json("recommend", "--profile", saved, "--current", "g5.4xlarge")["current"]
    today_usd = today["candidate"]["cost_usd"]["mid"]
    for fix in found["suggestions"]:
        plan = fix["candidate"]
        machine = ("--instance", plan["instance"], "--workers", fix["loader_workers"])
        again = run_json(
            "predict", "--profile", saved, *machine, "--storage", plan["storage"]["tier"]
        )
        assert fix["saving_usd"] == pytest.approx(today_usd - again["cost_usd"]["mid"])
        assert fix["saving_range_usd"]["low"] < fix["saving_usd"] < fix["saving_range_usd"]["high"]


def test_full_vcpus_call_for_another_machine_and_not_for_more_workers():
    found = diagnose(*JOB, *FEW_CORES, *STARVED)
    assert found["bottleneck"] == "cpu"
    assert {fix["change"] for fix in found["suggestions"]} == {"machine"}
    plans = [fix["candidate"] for fix in found["suggestions"]]
    assert all(plan["vcpus_per_node"] > 4 for plan in plans)
    assert {plan["global_batch"] for plan in plans} == {found["current"]["global_batch"]}
    assert "a10g" in {plan["gpu"] for plan in plans}


def test_a_fed_gpu_needs_fewer_vcpus():
    found = diagnose(*JOB, "--instance", "g5.16xlarge", "--observed", 520, "--gpu-util", "99%")
    assert found["bottleneck"] == "gpu"
    same_gpu = next(fix for fix in found["suggestions"] if fix["candidate"]["gpu"] == "a10g")
    assert same_gpu["candidate"]["vcpus_per_node"] < 64
    assert same_gpu["saving_share"]["low"] > 0.4


def test_slow_storage_is_named_and_its_replacement_priced():
    machine = ("--instance", "g5.4xlarge", "--workers", 4, "--storage", "s3-standard")
    rate = run_json("predict", *JOB, *machine)["samples_per_s"]["mid"]
    found = diagnose(*JOB, *machine, "--observed", rate, "--gpu-util", "15%", "--stage", "fetch")
    assert found["bottleneck"] == "fetch"
    assert "storage" in {fix["change"] for fix in found["suggestions"]}


def test_without_a_rate_only_ratios_on_the_same_gpu_are_given():
    found = diagnose(*JOB, *FEW_CORES, "--gpu-util", "40%")
    assert (found["bottleneck"], found["samples_per_s"], found["current"]) == ("cpu", None, None)
    assert found["suggestions"]
    for fix in found["suggestions"]:
        assert fix["instance"].startswith("g5.")
        assert fix["saving_usd"] is None
        assert fix["saving_share"]["mid"] > 0


def test_a_rate_that_two_stages_explain_is_neither_named_nor_saved(tmp_path):
    flags = (*JOB, "--instance", "g5.4xlarge", "--observed", 300)
    found = diagnose(*flags)
    assert (found["bottleneck"], found["suggestions"]) == (None, [])
    assert "--gpu-util" in found["would_decide"][0]
    done = run("diagnose", *flags, "--save", tmp_path / "job.json", code=2)
    assert "does not decide" in done.stdout
    assert list(tmp_path.iterdir()) == []


def test_it_asks_for_no_figure_that_was_given():
    machine = ("--instance", "g5.4xlarge", "--nodes", 2, *NVME)
    found = diagnose(*JOB, *machine, "--gpu-util", "98%", "--observed", 800)
    [asked] = [each["text"] for each in found["findings"] if each["code"] == "two-stages-fit"]
    assert "--pid" in asked and "--workers" in asked
    assert "--gpu-util" not in asked and "--storage" not in asked


def test_fewer_workers_are_not_called_more():
    machine = ("--instance", "g5.2xlarge", "--workers", 64, *NVME)
    fix = diagnose(*JOB, *machine, *STARVED)["suggestions"][0]
    assert fix["summary"].startswith("Lower the loader's workers from 64 to ")


def test_a_busy_gpu_s_rate_stands_in_for_the_model(tmp_path):
    flags = ("--instance", "g5.xlarge", "--observed", 300, "--save", tmp_path / "job.json")
    run("diagnose", *flags, "--gpu-util", "40%", code=2)  # that would be a guess
    run("diagnose", *flags, "--gpu-util", "99%")
    again = run_json("predict", "--profile", tmp_path / "job.json", "--instance", "g5.xlarge")
    assert stage(again, "gpu")["samples_per_s"] == pytest.approx(300)


def test_the_text_gives_the_limit_and_then_the_free_fix(tmp_path):
    run("diagnose", *JOB, *FEW_WORKERS, *STARVED, "-o", tmp_path / "found.txt")
    text = (tmp_path / "found.txt").read_text()
    assert text.startswith("Preprocessing on the CPU limits this job")
    assert (
        text.index("Evidence") < text.index("Free          1. Raise") < text.index("Other set-ups")
    )
    assert max(map(len, text.splitlines())) <= 100


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ("", "say what to look at"),
        ("--gpu-util 140%", "from 0% to 100%"),
        ("--gpu-util 40% --seconds 5", "--pid"),
        ("--pid python", "--pid"),
        ("--pid 4194304", "no such process"),
        ("--pid 1 --seconds 0.1", "from 1 to 3,600"),
        ("--gpu-log absent.csv", "absent.csv"),
        ("--gpu-log log.csv --gpu-util 40%", "Give one of them"),
        ("--gpu-log log.csv -o log.csv", "would overwrite"),
        ("--gpu-log log.csv --save job.json", "Give --observed"),
        ("--gpu-log log.csv --observed 9 --gpu l4 --save log.csv", "would overwrite"),
        ("--gpu-log log.csv --observed 9 --gpu l4 --save a.json -o ./a.json", "of its own"),
        ("--gpu-log log.csv --observed 9 --gpu l4 --config advisor.toml", "outside this file's"),
    ],
)
def test_a_mistake_is_refused_with_its_remedy(tmp_path, flags, cause):
    (tmp_path / "log.csv").write_text("utilization.gpu [%]\n99 %\n")
    (tmp_path / "advisor.toml").write_text('save = "../job.json"\n')
    assert cause in run("diagnose", *flags.split(), cwd=tmp_path, code=2).stderr
    assert (tmp_path / "log.csv").read_text() == "utilization.gpu [%]\n99 %\n"
