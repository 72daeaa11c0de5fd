"""Runs the commands of docs/how-to/what-pays.md, and checks what the page says of them."""

import json
import re
import shlex
from string import Template

import pytest

from conftest import ROOT, run, stage

PAGE = (ROOT / "docs/how-to/what-pays.md").read_text()
SECTIONS = dict(re.findall(r"^## (.*?)\n.*?```sh\n(.*?)```", PAGE, re.M | re.S))
CHECKS = {}


def check(title, codes=()):
    return lambda function: CHECKS.setdefault(title, (function, codes))[0]


def bill(candidate):
    return candidate["cost_usd"]["mid"]


def rate(candidate):
    return candidate["samples_per_s"]["mid"]


def line(candidate, item):
    return sum(entry["usd"] for entry in candidate["cost_lines"] if entry["item"] == item)


def best(sweep):
    return sweep["candidates"][sweep["best"]]


@check("Light models starve eight V100s")
def starve(*jobs):
    *light, heavy = jobs
    assert all(job["bottleneck"] == "cpu" and job["gpu_utilization"] < 0.3 for job in light)
    assert heavy["bottleneck"] == "gpu" and heavy["gpu_utilization"] > 0.9


@check("GPU decoding helps, hurts or does not fit")
def decoding(*sweeps):
    light, heavy, large = ({c["placement"]: c for c in s["candidates"]} for s in sweeps)
    assert rate(light["gpu-decode"]) > 3 * rate(light["cpu"])
    assert 0.95 * rate(heavy["cpu"]) < rate(heavy["gpu-decode"]) < rate(heavy["cpu"])
    assert large["cpu"]["fits"] and not large["gpu-decode"]["fits"]
    batch = int(re.search(r"--batch-size (\d+) would fit", large["gpu-decode"]["reason"])[1])
    job = "--model resnet50 --dataset imagenet-1k --instance p3.16xlarge --placement gpu-decode"
    run("predict", *job.split(), "--batch-size", batch)
    run("predict", *job.split(), "--batch-size", batch + 1, code=3)


@check("Faster storage pays for a light model only")
def storage(light_slow, light_fast, heavy_slow, heavy_fast):
    assert light_slow["bottleneck"] == "fetch" and bill(light_fast) < 0.9 * bill(light_slow)
    assert rate(heavy_fast) == pytest.approx(rate(heavy_slow)) and bill(heavy_fast) > bill(
        heavy_slow
    )


@check("The vCPUs worth paying for differ by model")
def vcpus(light, heavy, on_gcp):
    assert best(light)["vcpus_per_node"] >= 2 * best(heavy)["vcpus_per_node"]
    assert on_gcp["recommendation"]["instance"].startswith("n1-custom-")


@check("Helpers can beat every fixed shape")
def helpers(fixed, helped):
    saving = bill(fixed["recommendation"]) - bill(helped["recommendation"])
    assert helped["recommendation"]["placement"] == "remote"
    assert saving > 0.25 * bill(fixed["recommendation"])
    suggested = {entry["change"]: entry["saving_usd"] for entry in fixed["suggestions"]}
    assert suggested["remote"] == pytest.approx(saving)


@check("Helpers level off", codes=(0, 3))
def level_off(twenty, plan):
    assert rate(twenty) == pytest.approx(1760, rel=0.1)
    assert "extrapolated" in " ".join(twenty["warnings"])
    assert plan["infeasible"]["constraint"] == "throughput"


@check("A job that needs little CPU")
def little_cpu(plan):
    assert plan["recommendation"]["instance"] == "g5.xlarge"
    assert plan["current"]["saving_usd"] > 2 * bill(plan["recommendation"])


@check("Far data")
def far_data(staged, streamed, plan):
    assert line(staged, "data-transfer") == pytest.approx(0.02 * 137, rel=0.01)
    assert line(streamed, "data-transfer") == pytest.approx(10 * 0.02 * 137, rel=0.05)
    assert plan["recommendation"]["region"] == "eu-west-1"
    assert line(plan["recommendation"], "data-transfer") == 0


@check("Loose files in a bucket")
def loose_files(loose, staged, packed):
    assert loose["bottleneck"] == "fetch" and 200 < rate(loose) < 267
    assert line(loose, "storage-read-requests") == pytest.approx(13.3e3 * 0.0004, rel=0.01)
    assert max(bill(staged), bill(packed)) < bill(loose) / 3
    assert line(packed, "conversion") > 0


@check("A volume is no faster than the machine's link")
def link(candidate):
    assert candidate["storage"]["mib_s"] == 1000 and line(candidate, "storage-throughput") > 0
    assert stage(candidate, "fetch")["samples_per_s"] * 114_671 < 200 * 2**20
    assert "its burst of 417" in stage(candidate, "fetch")["evidence"]


@check("Workers that outgrow the RAM", codes=(0, 3))
def host_memory(too_many, chosen):
    assert "fewer workers" in too_many["reason"]
    assert chosen["fits"] and chosen["loader_workers"] < 15 and rate(chosen) < rate(too_many)


@check("Spot that does not last")
def spot(brief, lasting):
    assert brief["recommendation"]["market"] == "on-demand"
    assert brief["on_spot"]["spot"]["life_hours"] == 0.5
    for spot in (brief["on_spot"]["spot"], lasting["recommendation"]["spot"]):
        assert 0.5 < spot["break_even_life_hours"] < 7 * 24


@check("Your own prices", codes=(0, 1))
def prices(plan, too_old):
    chosen = plan["recommendation"]
    assert (chosen["market"], chosen["usd_per_hour"]) == ("on-demand", 0.45)
    assert chosen["price_source"] == "your prices in prices.csv"
    assert too_old is None


def test_every_block_of_the_page_has_its_check():
    assert set(SECTIONS) == set(CHECKS) and PAGE.count("```sh") == len(SECTIONS)


@pytest.mark.parametrize("title", SECTIONS)
def test_an_example_shows_what_the_page_says(title, tmp_path):
    function, codes = CHECKS[title]
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    variables, results = {}, []
    for text in SECTIONS[title].splitlines():
        program, *args = shlex.split(Template(text).substitute(variables))
        if program != "advisor":
            variables.update([program.split("=", 1)])
        elif "-o" in args:
            run(*args, cwd=tmp_path)
        else:
            done = run(*args, "--format", "json", code=codes or 0, cwd=tmp_path)
            results.append(json.loads(done.stdout or "null"))
    function(*results)
