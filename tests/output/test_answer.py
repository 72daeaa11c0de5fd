"""The short answer of `recommend`: its size, its order, and that the commands in it run."""

import json
import os
import pty
import re
import shlex
import shutil
import subprocess

import pytest
from rehearsing import with_torch

from conftest import BINARY, IMAGENET, ROOT, load, run, run_json
from test_quota import G, P, aws_rows

IMAGES = "--model resnet50 " + " ".join(IMAGENET)
LARGE = "--model llama-70b/config.json --samples 100000"
CLUSTER = "--slurm slurm/nodes.txt --slurm slurm/partitions.txt"
LONG = "long-name-" * 9
RENTED = {
    "images": f"{IMAGES} --deadline 48h",
    "config": "--config advisor.toml",
    "qlora": "--train-config axolotl.yml",
    "recipe": f"{LARGE} --deadline 24h --allow parallelism,compile,offload",
    "spot": f"{LARGE} --market spot",
    "helpers": f"{IMAGES} --cpu-ms zen3=25 --cloud aws --gpu l40s --allow remote --market spot",
    "everything": f"{IMAGES} --allow all --market any --region any --trials 3 --current g5.xlarge",
    "nodes": f"{IMAGES} --deadline 3h --cloud aws --current p4d.24xlarge",
    "flex": f"{IMAGES} --market flex --trials 4",
    "block": f"{LARGE} --market block --minimize time",
    "quota": f"{IMAGES} --cloud aws --quota small-quota.json --minimize time",
    "no-length": "--model bert_base --throughput 500",
    "no-length-today": "--model bert_base --current g5.xlarge",
    "today-misfits": f"{LARGE} --current g5.xlarge",
    "slow-cluster": f"{IMAGES} --slurm slurm/nodes.txt --deadline 2h",
    "own-machines": f"{IMAGES} --catalog machines.csv --cloud lab",
    "long-names": f"--model {LONG}/config.json --samples 9999 --catalog long.csv --cloud {LONG}",
}
ON_CLUSTER = {
    "cluster": f"{IMAGES} {CLUSTER}",
    "cluster-trials": f"{IMAGES} {CLUSTER} --trials 5 --cloud aws --budget 1",
    "cluster-no-length": f"--model bert_base {CLUSTER}",
}
# Each with the flags that its first remedy must give, and those that it must leave out.
UNMET = {
    "deadline": (f"{IMAGES} --deadline 1h", ["--deadline"], []),
    "far-deadline": (f"{IMAGES} --deadline 1m", ["--deadline"], []),
    "budget": (f"{IMAGES} --deadline 5h --budget 5", ["--budget"], []),
    "both": (f"{IMAGES} --deadline 1m --budget 1", ["--deadline", "--budget"], []),
    "throughput": (
        "--model resnet50 --loader synthetic --throughput 1e7 --cloud gcp",
        ["--throughput"],
        [],
    ),
    "slow-gpu": (f"{IMAGES} --deadline 2h --gpu t4 --cloud aws", [], ["--gpu"]),
    "not-sold": (f"{IMAGES} --cloud lambda --gpu t4", [], ["--gpu"]),
    "max-gpus": (f"{IMAGES} --instance p5.48xlarge --max-gpus 1", ["--max-gpus"], []),
    "market": (f"{IMAGES} --cloud lambda --market block", ["--market"], []),
    "storage": (f"{IMAGES} --cloud lambda --storage ebs-gp3", [], ["--storage"]),
    "batch": (f"{IMAGES} --batch-size 4096 --gpu t4", ["--batch-size"], []),
    "nodes": (f"{LARGE} --instance p4d.24xlarge --max-nodes 1", [], ["--instance"]),
    "gpu-and-time": (f"{LARGE} --gpu t4 --deadline 1h", ["--deadline"], ["--gpu"]),
    "quota": (f"{IMAGES} --cloud aws --quota no-quota.json", [], ["--cloud"]),
    "quota-elsewhere": (
        f"{IMAGES} --cloud aws --quota small-quota.json --region eastus",
        ["--region"],
        [],
    ),
    "cluster-too": (f"{IMAGES} {CLUSTER} --deadline 10m", ["--deadline"], []),
}
QUESTIONS = RENTED | ON_CLUSTER | {f"unmet-{name}": row[0] for name, row in UNMET.items()}
ORDER = ["Terms", "Today", "Set", "Limit", "Or", "Try", "Warning", "Note", "Quota", "Next"]


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("answer") / "job"
    shutil.copytree(ROOT / "examples", folder)
    shutil.copytree(ROOT / "tests/catalog/slurm", folder / "slurm")
    shutil.copytree(folder / "llama-7b", folder / LONG)
    (folder / "long.csv").write_text(
        "cloud,instance,gpu,gpus,vcpus,ram_gib,on_demand_usd_h\n"
        f"{LONG},{LONG}a,h100-sxm5-80gb,8,96,1024,20\n{LONG},{LONG}b,a100-sxm4-80gb,8,96,1024,14\n"
    )
    for name, vcpus in (("no-quota", 0), ("small-quota", 8)):
        (folder / f"{name}.json").write_text(json.dumps({"Quotas": aws_rows({G: vcpus, P: vcpus})}))
    return folder


@pytest.fixture(autouse=True)
def among_the_files(files, monkeypatch):
    monkeypatch.chdir(files)


def ask(question, *more, code=(0, 3)):
    return run("recommend", *question.split(), *more, code=code)


def plan_of(question):
    return run_json("recommend", *question.split(), code=(0, 3))


def flat(text):
    return " ".join(text.split())


def commands_in(text):
    lines = re.findall(r"^ +advisor (.*)", text.replace("\\\n", ""), re.M)
    return [shlex.split(line) for line in lines]


def assert_fits(text):
    lines = text.splitlines()
    assert len(lines) <= 20 and max(map(len, lines)) <= 100, text


@pytest.mark.parametrize("name", QUESTIONS)
def test_every_kind_of_answer_fits_a_screen_in_the_order_that_people_ask(name):
    done = ask(QUESTIONS[name])
    assert_fits(done.stdout)
    opening = "Rent " if name in RENTED else "On your cluster" if name in ON_CLUSTER else "Nothing"
    assert done.stdout.startswith(opening)
    labels = re.findall(rf"^({'|'.join(ORDER)})  ", done.stdout, re.M)
    assert labels == sorted(labels, key=ORDER.index) and labels[-1] == "Next"
    assert {"Try"} <= set(labels) if done.returncode else {"Set", "Limit"} <= set(labels)
    assert name == "long-names" or "..." not in done.stdout


@pytest.mark.parametrize("name", ["images", "qlora", "recipe", "helpers", "flex", "nodes"])
def test_it_has_the_plans_own_figures_and_settings(name):
    best = plan_of(RENTED[name])["recommendation"]
    text = flat(ask(RENTED[name]).stdout)
    assert f"Rent {best['nodes']} x " in text and f"{best['instance']} on {best['cloud']}" in text
    usd = re.search(r"costs? about \$([\d,.]+) \(\$([\d,.]+) to \$([\d,.]+)\)", text).groups()
    expected = [best["cost_usd"][end] for end in ("mid", "low", "high")]
    assert [float(each.replace(",", "")) for each in usd] == pytest.approx(expected, rel=0.005)
    limit = next(stage for stage in best["stages"] if stage["name"] == best["bottleneck"])
    assert f"rate is {limit['basis']}: " in text
    assert f"batch {best['batch_per_gpu']} per " in text
    for key, value in (setting.split("=") for setting in best["chosen"]):
        assert key in ("batch-size", "accumulation") or key in text or value == "full"
    assert ("a global batch of" in text) == bool(best["global_batch_raised_from"])
    assert not best["remote"] or f"{best['remote']['instance']} as helpers" in text
    assert not best["storage"]["tier"] or best["storage"]["tier"] in text


@pytest.mark.parametrize("name", ["images", "qlora", "recipe", "no-length", "block"])
def test_the_alternatives_differ_in_gpu_or_seller_and_meet_the_target(name):
    plan = plan_of(RENTED[name])
    choices = {each["contrast"]: each["candidate"] for each in plan["other_choices"]}
    rows = [each["candidate"] for each in plan["other_choices"] if each["contrast"] != "more-gpus"]
    best = plan["recommendation"]
    assert 1 <= len(rows) <= 3
    assert len({(row["cloud"], row["gpu"]) for row in (best, *rows)}) == 1 + len(rows)
    assert rows[0]["instance"] in ask(RENTED[name]).stdout
    if deadline := plan["target"]["deadline_hours"]:
        assert all(row["hours"]["high"] <= deadline for row in rows)
    if faster := choices.get("faster"):
        assert faster["samples_per_s"]["mid"] > 1.5 * best["samples_per_s"]["mid"]
    if large := choices.get("large-cloud"):
        alone = plan_of(RENTED[name] + " --cloud aws,azure,gcp")["recommendation"]
        assert large == alone


def test_a_faster_alternative_keeps_to_the_budget_and_top_limits_them():
    def contrasts(flags):
        return {each["contrast"] for each in plan_of(f"{IMAGES} {flags}")["other_choices"]}

    assert {"large-cloud", "faster", "more-gpus"} <= contrasts("--deadline 48h")
    bill = plan_of(f"{IMAGES} --deadline 48h")["recommendation"]["cost_usd"]["high"]
    assert not {"large-cloud", "faster"} & contrasts(f"--deadline 48h --budget {1.1 * bill}")
    assert "cheaper" in contrasts("--minimize time")
    assert contrasts("--top 1") == set()


@pytest.mark.parametrize("name", ["images", "config", "qlora", "helpers"])
def test_a_change_is_a_command_that_saves_what_it_says(name):
    text = ask(RENTED[name]).stdout
    bill = plan_of(RENTED[name])["recommendation"]["cost_usd"]["mid"]
    savings = [float(usd) for usd in re.findall(r"to save \$(\d+(?:\.\d+)?)", flat(text))]
    commands = commands_in(text)
    assert 1 <= len(commands) <= len(savings) <= 2
    for command, saving in zip(commands, savings, strict=False):
        changed = run_json(*command)["recommendation"]["cost_usd"]["mid"]
        assert bill - changed == pytest.approx(saving, rel=0.005, abs=0.006)


@pytest.mark.parametrize("name", ["images", "qlora", "flex", "block", "own-machines"])
def test_the_next_step_runs(name):
    step = re.search(r"add (-o \S+), then: advisor (.*)", ask(RENTED[name]).stdout)
    ask(RENTED[name], *step[1].split(), code=0)
    assert run(*shlex.split(step[2])).stdout


@pytest.mark.parametrize("name", UNMET)
def test_the_smallest_change_is_a_command_that_succeeds(name):
    question, given, dropped = UNMET[name]
    remedies = plan_of(question)["remedies"]
    assert (remedies[0]["flags"][::2], remedies[0]["without"]) == (given, dropped)
    text = ask(question, code=3).stdout
    commands = commands_in(text)
    assert commands and (name == "quota" or "the smallest change found" in flat(text))
    answers = [run_json(*command)["recommendation"] for command in commands]
    assert answers[0] == remedies[0]["candidate"]


@pytest.mark.parametrize("name", ["deadline", "far-deadline", "budget", "throughput", "max-gpus"])
def test_a_slightly_smaller_change_is_not_enough(name):
    question = UNMET[name][0]
    flag, value = plan_of(question)["remedies"][0]["flags"]
    number, unit = re.fullmatch(r"([\d.]+)(\w?)", value).groups()
    number = float(number)
    nearer = {"--throughput": 1.02 * number, "--max-gpus": number - 1}.get(
        flag, min(0.98 * number, number - 1.1)
    )
    ask(question, flag, f"{nearer:g}{unit}", code=3)


def test_where_nothing_would_do_it_says_so_and_offers_no_command():
    question = f"{IMAGES} --input-size 20000 --precision fp32 --batch-size 1"
    assert plan_of(question)["remedies"] == []
    assert "changing the job itself" in ask(question, code=3).stdout


@pytest.mark.parametrize("name", ["qlora", "spot", "recipe", "no-length", "slow-cluster"])
@pytest.mark.parametrize("flags", [(), ("--details",)])
def test_a_warning_appears_once_or_is_counted(name, flags):
    warnings = plan_of(RENTED[name])["warnings"]
    done = ask(RENTED[name], *flags)
    counts = [flat(done.stdout + done.stderr).count(text.split(". ")[0]) for text in warnings]
    assert warnings and max(counts) <= 1
    more = re.search(r"(\d+) more warning", flat(done.stdout))
    assert counts.count(0) == (int(more[1]) if more else 0)
    assert not flags or min(counts) == 1


def test_the_gravest_warning_comes_first():
    question = f"{LARGE} --deadline 24h --spot-life 2h"
    codes = [finding["code"] for finding in plan_of(question)["findings"]]
    assert codes.index("memory-tight") > codes.index("spot-life-unused")
    for flags in ((), ("--details",)):
        first = re.search(r"^(Warning|Note) +(.*)", ask(question, *flags).stdout, re.M)
        assert first[1] == "Warning" and first[2].startswith("GPU memory is tight")


@pytest.mark.parametrize("count", [3, 7, 30])
def test_no_grave_warning_is_dropped_to_make_room(tmp_path, count):
    profile = run_json("profile", *IMAGES.split())
    texts = [f"trouble number {n} is grave. " + "It takes long to tell. " * 6 for n in range(count)]
    profile["warnings"] = texts
    profile["findings"] = [{"code": "other", "severity": "warning", "text": text} for text in texts]
    (tmp_path / "job.json").write_text(json.dumps(profile))
    done = ask(f"--profile {tmp_path / 'job.json'}")
    assert_fits(done.stdout)
    shown = re.findall(r"trouble number (\d+) is grave", done.stdout + done.stderr)
    assert shown == [str(n) for n in range(count)]
    assert ("trouble" in done.stderr) == (count == 30)


def test_a_program_that_takes_the_json_or_a_file_gets_the_warnings_on_standard_error():
    for flags in (("--format", "json"), ("-o", "plan.json"), ("-o", "plan.txt")):
        assert ask(RENTED["qlora"], *flags).stderr.count("the data cannot be counted") == 1


def test_a_warning_is_not_lost_when_the_search_is_refused():
    assert "no data was given" in ask("--model bert_base --deadline 1h", code=2).stderr


def test_details_has_what_the_short_answer_leaves_out(tmp_path):
    plan = plan_of(RENTED["images"])
    text = ask(RENTED["images"], "--details").stdout
    rows = [*plan["alternatives"], *(each["candidate"] for each in plan["other_choices"])]
    expected = [row["instance"] for row in rows] + plan["not_modelled"]
    expected += [each["summary"] for each in plan["suggestions"]]
    assert [part for part in expected if part not in flat(text)] == []
    assert "--details" not in text and max(map(len, text.splitlines())) <= 100
    (config := tmp_path / "advisor.toml").write_text("details = true")
    assert ask(RENTED["images"], "--config", config).stdout == text
    assert run_json("recommend", *RENTED["images"].split(), "--details") == plan


def with_terminal(streams, *args):
    """What the terminal showed, and what came on the streams that were pipes."""
    ours, theirs = pty.openpty()
    ends = {name: theirs if name in streams else subprocess.PIPE for name in ("stdout", "stderr")}
    with subprocess.Popen([BINARY, "recommend", *args], text=True, **ends) as program:
        os.close(theirs)
        shown = b""
        try:
            while True:
                shown += os.read(ours, 65536)
        except OSError:  # the other end has closed
            os.close(ours)
        out, err = program.communicate()
    return shown.decode().replace("\r\n", "\n"), out or "", err or ""


@pytest.mark.parametrize("streams", [("stdout", "stderr"), ("stdout",), ("stderr",)])
def test_a_person_at_a_terminal_sees_the_verdict_of_a_saved_plan(files, streams):
    shown, out, err = with_terminal(streams, *RENTED["qlora"].split(), "-o", "my plan.json")
    verdict = shown[shown.index("Rent ") :]
    assert_fits(verdict)
    assert load(files / "my plan.json")["recommendation"]["instance"] in verdict.splitlines()[0]
    assert "advisor export 'my plan.json' --to" in verdict
    assert out == "" and flat(shown + err).count("the data cannot be counted") == 1


def test_a_script_sees_no_verdict_beside_a_saved_plan_and_a_terminal_no_second_one():
    done = ask(RENTED["images"], "-o", "plan.json")
    assert done.stdout == "" and "Rent" not in done.stderr
    both = ("stdout", "stderr")
    assert with_terminal(both, *IMAGES.split(), "-o", "-")[0].count("Rent ") == 1
    assert "Rent " not in with_terminal(both, *IMAGES.split(), "--format", "json")[0]
    shown = with_terminal(both, *UNMET["deadline"][0].split(), "-o", "plan.json")[0]
    assert shown.lower().count("nothing meets") == 1 and commands_in(shown)


def test_the_answer_for_a_script_repeats_its_command(photos):
    script = ("python", "train.py", "--data", "photos", "--batch-size", "32")
    shutil.copytree(photos, "photos", dirs_exist_ok=True)
    job = ("recommend", "--rehearse", "--samples", "1000000", "--loader", "synthetic", "--")
    text = run(*job, *script, env=with_torch()).stdout
    assert_fits(text)
    command = commands_in(text)[0]
    assert text.startswith("Rent ") and tuple(command[-7:]) == ("--", *script)
    assert run(*command, env=with_torch()).stdout.startswith("Rent ")
