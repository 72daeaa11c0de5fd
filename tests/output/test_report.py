"""Reports and diffs, the HTML in a real browser."""

import csv
import io
import json
import os
import re
import shutil
import subprocess

import pytest

from conftest import BINARY, IMAGENET, PLANS, ROOT, changed, load, require, run, run_json

HOSTILE = "=1+1;@me <img src=x onerror=alert(1)> **b** [a](http://e.x) `c` |\x1b[31m\n# h"


def hostile(plan):
    plan["workload"].update(model=HOSTILE, summary=HOSTILE, unit=HOSTILE, loader=HOSTILE)
    plan["warnings"] = plan["recommendation"]["assumptions"] = [HOSTILE]
    plan["recommendation"]["instance"] = plan["recommendation"]["price_source"] = HOSTILE
    plan["recommendation"]["cost_lines"][0]["item"] = HOSTILE


def dollars(text):
    return float(text.strip("* $").replace(",", ""))


@pytest.fixture(scope="module")
def browser():
    require("browser")
    subprocess.run([ROOT / "tools/install-packages", "browser"], check=True)
    from selenium import webdriver
    from selenium.webdriver.chrome.service import Service

    options = webdriver.ChromeOptions()
    for flag in (
        "headless",
        "no-sandbox",
        "disable-dev-shm-usage",
        "host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE localhost",
    ):
        options.add_argument(f"--{flag}")
    options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
    with webdriver.Chrome(service=Service(shutil.which("chromedriver")), options=options) as driver:
        yield driver


def show(browser, folder, *args, width=1200):
    run("report", *args, "-o", folder / "report.html")
    size = {"width": width, "height": 800, "deviceScaleFactor": 1, "mobile": False}
    browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", size)
    browser.get((folder / "report.html").as_uri())
    assert browser.get_log("browser") == []
    return lambda selector: browser.find_elements("css selector", selector)


@pytest.mark.parametrize("name", PLANS)
def test_every_kind_of_plan_draws_within_a_phone(browser, plans, tmp_path, name):
    find = show(browser, tmp_path, plans[name], width=360)
    assert len(find("figure svg")) == {"endless": 4, "infeasible": 5}.get(name, 6)
    assert all(chart.size["height"] > 30 for chart in find("figure svg"))
    assert len(find("svg rect.limit")) == 1
    assert browser.execute_script("return document.documentElement.scrollWidth") <= 360
    assert browser.execute_script("return performance.getEntriesByType('resource').length") == 0
    assert not re.search(r"\b(nan|inf)\b", (tmp_path / "report.html").read_text())


@pytest.fixture(scope="module")
def language_plan(tmp_path_factory):
    path = tmp_path_factory.mktemp("language") / "plan.json"
    model = ROOT / "examples/llama-70b/config.json"
    run("recommend", "--model", model, "--samples", 100_000, "--market", "spot", "-o", path)
    return path


@pytest.mark.parametrize("width", [360, 1200])
def test_memory_is_drawn_to_scale_and_no_label_leaves_its_chart(
    browser, language_plan, tmp_path, width
):
    memory = load(language_plan)["recommendation"]["gpu_memory_by_kind"]
    find = show(browser, tmp_path, language_plan, width=width)
    whole = find("rect.free")[0].rect["width"]
    for kind, name in enumerate(("weights", "gradients", "optimizer", "activations")):
        share = find(f"rect.kind{kind}")[0].rect["width"] / whole
        assert share == pytest.approx(memory[f"{name}_gib"] / memory["capacity_gib"], abs=0.01)
    for chart in find("figure svg")[:2]:
        left, right = chart.rect["x"], chart.rect["x"] + chart.rect["width"]
        for label in chart.find_elements("css selector", "text"):
            assert left - 1 <= label.rect["x"] <= right + 1 - label.rect["width"], label.text
    assert browser.execute_script("return document.documentElement.scrollWidth") <= width


def table_under(markdown, title):
    rows = markdown.partition(f"#### {title}\n\n")[2].partition("\n\n")[0].splitlines()[2:]
    cells = [[cell.strip(" *") for cell in row.split("|")[1:-1]] for row in rows]
    return {name: rest for name, *rest in cells}


def test_the_recipe_memory_and_phases_are_the_plans(language_plan):
    best = load(language_plan)["recommendation"]
    markdown = run("report", language_plan).stdout
    recipe = table_under(markdown, "The recipe")
    assert recipe["sharding"] == [best["recipe"]["sharding"], "the search"]
    assert recipe["precision"] == ["bf16", "the job"]
    assert recipe["global batch"] == [str(best["global_batch"]), "the GPU count"]
    memory = table_under(markdown, "GPU memory at its peak")
    sizes = {name: float(size.removesuffix(" GiB")) for name, (size, _) in memory.items()}
    assert sizes.pop("Total") == pytest.approx(best["gpu_memory_gib"], rel=0.005)
    assert sum(sizes.values()) == pytest.approx(best["gpu_memory_gib"], rel=0.005)
    phases = table_under(markdown, "Time by phase")
    for name in ("training", "interruptions"):
        assert phases[name][1] == f"{best['hours_by_phase'][name] / best['hours']['mid']:.0%}"
    page = run("report", language_plan, "--format", "html").stdout
    assert all(title in page for title in ("The recipe", "GPU memory by kind", "Time by phase"))


def test_a_plan_without_memory_by_kind_or_a_length_leaves_those_out(plans):
    for form in ("markdown", "html"):
        old = run("report", ROOT / "tests/fixtures/v1/plan.json", "--format", form).stdout
        assert "The recipe" in old and "Time by phase" in old and "GPU memory" not in old
        assert "Time by phase" not in run("report", plans["endless"], "--format", form).stdout


def test_the_page_opens_with_the_answer_and_sorts(browser, plans, tmp_path):
    plan = load(plans["volume"])
    rows = [plan["recommendation"], *plan["alternatives"]]
    find = show(browser, tmp_path, plans["volume"])
    assert rows[0]["instance"] in find("h1")[0].text
    assert "deadline" in [text.text for text in find("svg text")]
    heading = next(cell for cell in find(".sortable th") if cell.text == "Time")
    by_time = [row["instance"] for row in sorted(rows, key=lambda row: row["hours"]["mid"])]
    assert by_time != [row["instance"] for row in rows]
    heading.click()
    assert [cell.text.split()[-1] for cell in find(".sortable td:nth-child(2)")] == by_time
    heading.click()
    assert find(".sortable td:nth-child(2)")[0].text.endswith(by_time[-1])


def test_the_page_is_dark_only_on_a_dark_screen(browser, plans, tmp_path):
    show(browser, tmp_path, plans["ram"])
    dark = [{"name": "prefers-color-scheme", "value": "dark"}]
    colours = {}
    for medium, features in (("screen", dark), ("print", dark), ("", [])):
        browser.execute_cdp_cmd(
            "Emulation.setEmulatedMedia", {"media": medium, "features": features}
        )
        colour = browser.execute_script("return getComputedStyle(document.body).backgroundColor")
        colours[medium] = int(re.search(r"\d+", colour)[0])
    assert colours["screen"] < 50 < 200 < min(colours["print"], colours[""])


def test_markup_in_a_name_is_shown_as_text(browser, plans, tmp_path):
    find = show(browser, tmp_path, changed(plans["ram"], tmp_path, hostile))
    assert find("img") == [] and "<img src=x onerror=alert(1)>" in find("h1")[0].text


def test_names_stay_text_in_markdown_csv_and_the_terminal(plans, tmp_path):
    path = changed(plans["ram"], tmp_path, hostile)
    markdown = run("report", path).stdout
    assert not re.search(r"<img|\*\*b|[^\\]\[a|[^\\]`|@me|http://|\x1b|^# h", markdown, re.M)
    for table in re.findall(r"(?:^\|.*\n)+", markdown, re.M):
        assert len({len(re.findall(r"(?<!\\)\|", line)) for line in table.splitlines()}) == 1
    text = run("report", path, "--format", "csv").stdout
    for delimiter in ",;":
        cells = [cell for row in csv.reader(io.StringIO(text), delimiter=delimiter) for cell in row]
        assert not [cell for cell in cells if cell.startswith(("=", "+", "-", "@"))]
    assert "\x1b" not in text + run("diff", plans["volume"], path).stdout


@pytest.mark.parametrize("name", ["ram", "helpers", "custom", "lambda"])
def test_bill_lines_multiply_and_add_up(plans, name):
    markdown = run("report", plans[name], "--runs-per-month", 30).stdout
    lines = re.findall(
        r"^\| \S+ \| ([\d.]+) .* \$([\d.]+) \| (\S+) \|$", markdown.split("#### Cand")[0], re.M
    )
    bill = load(plans[name])["recommendation"]
    assert len(lines) == len(bill["cost_lines"])
    for quantity, price, usd in lines:
        assert float(quantity) * float(price) == pytest.approx(dollars(usd), abs=0.011)
    total = dollars(re.search(r"Total\*\* \| \| (\S+)", markdown)[1])
    assert sum(dollars(line[2]) for line in lines) == pytest.approx(total, abs=1e-9)
    assert total == round(bill["cost_usd"]["mid"], 2)
    assert f"${30 * bill['cost_usd']['mid']:,.2f}" in markdown


def test_a_team_report_adds_up_and_names_what_it_leaves_out(plans):
    chosen = [plans["ram"], plans["lambda"], plans["infeasible"]]
    monthly = 4 * sum(load(path)["recommendation"]["cost_usd"]["mid"] for path in chosen[:2])
    for form in ("markdown", "html"):
        text = run("report", *chosen, "--runs-per-month", 4, "--format", form).stdout
        assert f"${monthly:,.2f} a month, not counting 1 with no bill" in text
    text = run("report", *chosen, "--runs-per-month", 4, "--format", "csv").stdout
    rows = list(csv.DictReader(io.StringIO(text)))
    assert sum(float(row["usd_per_month"] or 0) for row in rows) == pytest.approx(monthly)
    assert rows[-1]["record"] == "infeasible"


JOB = ("--model", "resnet50", *IMAGENET, "--instance", "g5.4xlarge", "--max-nodes", "1")


@pytest.fixture
def plan_with(tmp_path):
    def make(name, *flags, usd_h=None):
        if usd_h:
            prices = tmp_path / "prices.csv"
            prices.write_text(f"cloud,instance,region,on_demand_usd_h\naws,g5.4xlarge,any,{usd_h}")
            flags = (*flags, "--prices", prices)
        run("recommend", *JOB, *flags, "-o", tmp_path / name, code=(0, 3))
        return tmp_path / name

    return make


def test_a_diff_tells_the_workload_from_the_prices(plan_with):
    old = plan_with("old.json", usd_h=2)
    longer = run_json("diff", old, plan_with("longer.json", "--epochs", 180, usd_h=2))
    assert longer["prices_usd"] == 0
    assert longer["workload_changes"] == [{"name": "epochs", "before": "90", "after": "180"}]
    dearer = run_json("diff", old, plan_with("dearer.json", usd_h=3))
    assert dearer["workload_usd"] == 0 and dearer["prices_usd"] > 0
    new = plan_with("both.json", "--epochs", 180, usd_h=3)
    both = run_json("diff", old, new)
    assert both["workload_usd"] == pytest.approx(longer["workload_usd"], rel=0.01)
    assert both["prices_usd"] == pytest.approx(load(new)["recommendation"]["hours"]["mid"])
    cancelling = run_json("diff", old, plan_with("even.json", "--epochs", 180, usd_h=1))
    assert not cancelling["within_noise"]


def test_a_diff_within_the_noise_is_one_line_and_a_limit_still_holds(plan_with):
    old = plan_with("old.json", "--gpu-rate", "a10g=500")
    again = plan_with("again.json", "--gpu-rate", "a10g=485")
    assert run("diff", old, again).stdout.count("\n") == 1
    slower = plan_with("slower.json", "--gpu-rate", "a10g=400")
    assert "other measurements" in run("diff", old, slower).stdout
    for new, limit, code in (
        (slower, "10%", 4),
        (slower, "30%", 0),
        (slower, "$5", 4),
        (again, "0%", 4),
        (old, "0%", 0),
        (plan_with("late.json", "--deadline", "1h"), "500%", 4),
        (slower, "10", 2),
    ):
        run("diff", old, new, "--fail-on-increase", limit, code=code)


@pytest.mark.parametrize(("epochs", "code"), [("95", 0), ("120", 4)])
def test_the_example_cost_check(plan_with, epochs, code):
    command = [
        ROOT / "examples/cost-check.sh",
        plan_with("main.json"),
        "10%",
        *JOB,
        "--epochs",
        epochs,
    ]
    done = subprocess.run(
        command, capture_output=True, text=True, env={**os.environ, "ADVISOR": BINARY}
    )
    assert done.returncode == code, done.stderr
    assert f"epochs from 90 to {epochs}" in done.stdout and "### Rent" in done.stdout


def test_a_report_never_overwrites_its_plan(plans):
    run("report", plans["ram"], "-o", plans["ram"], code=2)
    assert json.loads(plans["ram"].read_text())["kind"] == "plan"


def test_a_winner_that_lost_to_its_own_price_is_not_put_down_to_the_request(plan_with):
    both = ("--instance", "g5.2xlarge")
    old = plan_with("old.json", *both, "--deadline", "200h", usd_h=0.5)
    new = plan_with("new.json", *both, "--deadline", "199h", usd_h=9)
    assert load(old)["recommendation"]["instance"] != load(new)["recommendation"]["instance"]
    assert run_json("diff", old, new)["workload_usd"] == pytest.approx(0, abs=1e-6)
    alone = plan_with("alone.json", *both, "--deadline", "199h", "--top", 1, usd_h=9)
    assert run_json("diff", old, alone)["prices_usd"] is None
