"""`catalog update` for the GPU sellers and for Capacity Blocks."""

import json
import random

import pytest

from conftest import IMAGENET, run, run_json
from test_update import AWS, TODAY, aws_feeds, listed, price, rate, rates, update
from test_update import recordings as recordings
from test_update import server as server
from test_update import store as store

A40, H100S = "1x_A40_SECURE", [f"gpu_{count}x_h100_sxm5" for count in (1, 2, 4, 8)]


def product(name, usd, category="Compute - GPU"):
    prices = [{"currencyCode": "USD", "prices": [{"model": "PAY_AS_YOU_GO", "value": usd}]}]
    return {
        **{"displayName": name, "serviceCategory": category, "metricName": "GPU Per Hour"},
        "currencyCodeLocalizations": prices,
    }


def offer(gpus, usd, memory_mib=81559):
    return {"gpu_name": "H100 SXM", "gpu_ram": memory_mib, "num_gpus": gpus, "dph_total": usd}


BLOCKS = aws_feeds(1)["pricing.json"]
BLOCKS["instance_types"]["p4d.24xlarge"]["pricing"] = [
    {"region_code": region, "hourly_rate_usd": 12.5} for region in ("us-east-1", "us-east-1-atl-2a")
]
# Each feed's cloud and path, a sound reply, its key for a price, and a machine with its new price.
FEEDS = {
    "gpurentalprices": (
        *(("--cloud", "runpod"), "latest.json"),
        {
            "offers": [
                rate("runpod", "a40", 48, 0.6, "secure"),
                rate("runpod", "l4", 24, 0.7, "secure"),
            ]
        },
        *("usd_hr", "2x_A40_SECURE", 1.2),
    ),
    "oracle": (
        *(("--cloud", "oci"), "products/"),
        {
            "lastUpdated": f"{TODAY}T01:02:03Z",
            "items": [
                product("Compute  - GPU - A10", 2.1),
                product("Compute - GPU - A100 - v2", 4),
                product("Compute - GPU - A10", 2.5, "Compute Cloud@Customer"),
            ],
        },
        *("value", "VM.GPU.A10.2", 4.2),
    ),
    "vast": (
        *(("--cloud", "vast"), "bundles/"),
        {"offers": [offer(4, 6), offer(1, 1.9), offer(8, 24), offer(1, 0.1, 40000)]},
        *("dph_total", "2x-H100_SXM", 3.8),
    ),
    "aws-blocks": (AWS, "pricing.json", BLOCKS, "hourly_rate_usd", "p4d.24xlarge", 12.5),
}


def price_from(feed):
    row = listed(FEEDS[feed][4], "us-east-1" if feed == "aws-blocks" else "any")
    return row["block_usd_h" if feed == "aws-blocks" else "on_demand_usd_h"]


def shuffled(value, dice):
    if isinstance(value, dict):
        return {key: shuffled(value[key], dice) for key in dice.sample(list(value), len(value))}
    if isinstance(value, list):
        return [shuffled(item, dice) for item in dice.sample(value, len(value))]
    return value


@pytest.mark.parametrize("feed", FEEDS)
def test_a_feed_is_read_in_any_order_and_with_new_keys(server, store, feed):
    flags, path, reply, key, _, usd = FEEDS[feed]
    grown = json.loads(json.dumps(reply).replace(f'"{key}"', f'"new": {{"a": [1]}}, "{key}"'))
    server.routes.update(aws_feeds(1.1))
    kept = set()
    for body in (reply, shuffled(reply, random.Random(1)), shuffled(grown, random.Random(2))):
        store.unlink(missing_ok=True)
        server.routes[path] = body
        update(server, *flags)
        kept.add(store.read_text())
    assert len(kept) == 1 and price_from(feed) == pytest.approx(usd)


FAULTS = {
    "cut off": lambda text, _: text[: len(text) // 2],
    "empty": lambda _text, _key: "",
    "no rows": lambda *_: '{"offers": [], "items": [], "instance_types": {}}',
    "throttled": lambda *_: lambda request: request.send("", 429, {"Retry-After": 3600}),
    "a renamed price": lambda text, key: text.replace(f'"{key}"', '"cents"'),
    "a price as text": lambda text, key: text.replace(f'"{key}"', f'"{key}": "$1", "was"'),
    "another wrapper": lambda text, _: f'{{"data": {text}}}',
}


@pytest.mark.parametrize("fault", FAULTS)
@pytest.mark.parametrize("feed", FEEDS)
def test_a_broken_feed_damages_nothing(server, store, feed, fault):
    flags, path, reply, key, _, usd = FEEDS[feed]
    server.routes.update({**aws_feeds(1.1), path: reply})
    update(server, *flags)
    before = sorted(map(str, json.loads(store.read_text())["sheets"]))
    server.routes[path] = FAULTS[fault](json.dumps(reply), key)
    result = update(server, *flags, code=1)
    assert [each["feed"] for each in result["feeds"] if each["failure"]] == [feed]
    assert sorted(map(str, json.loads(store.read_text())["sheets"])) == before
    assert price_from(feed) == pytest.approx(usd)


def test_one_sellers_broken_rows_cost_only_that_seller(server):
    rows = [rate("runpod", "a40", 48, "free", "secure"), rate("hyperstack", "rtx-a6000", 48, 0.55)]
    server.routes["latest.json"] = rates(*rows)
    before = listed(A40)
    result = update(server, "--cloud", "runpod,hyperstack,vast", code=1)
    assert [each["cloud"] for each in result["feeds"] if each["failure"]] == ["runpod", "vast"]
    assert (listed(A40), price("n3-RTX-A6000x2")) == (before, 1.1)
    assert sum("latest.json" in path for path in server.asked) == 1


def test_each_kind_of_rate_goes_to_its_own_machines(server):
    server.routes["latest.json"] = rates(
        rate("runpod", "h100-sxm", 80, 4.5, "secure"),
        rate("runpod", "h100-sxm", 80, 2.8, "community"),
        rate("runpod", "h100-sxm", 80, 5.5, "serverless"),
        rate("hyperstack", "h100-sxm", 80, 3.3),
        rate("hyperstack", "h100-sxm", 80, 3.6, "reserved"),
        rate("hyperstack", "h100", 80, 2.6),
        rate("hyperstack", "h100", 80, 2.1, "spot"),
        rate("datacrunch", "a100-sxm-80", 80, 2.5, min_gpus=1),
        rate("nebius", "l40s", 48, 1.45),
    )
    update(server, "--cloud", "runpod,hyperstack,verda,nebius")
    wanted = {"1x_H100-SXM_SECURE": 4.5, "2x_H100-SXM_COMMUNITY": 5.6, "n3-H100-SXM5x8": 26.4}
    wanted |= {"n3-H100x1": 2.6, "4A100.88V": 10, "gpu-l40s-a_1gpu-8vcpu-32gb": 1.6484}
    assert {name: price(name) for name in wanted} == pytest.approx(wanted)
    assert listed("n3-H100x1")["spot_usd_h"] == 2  # it could be either H100


def test_a_rate_with_no_count_prices_only_the_largest_of_lambdas_machines(server):
    before = [price(name) for name in H100S]
    server.routes["latest.json"] = rates(rate("lambda", "h100-sxm", 80, 4.5))
    update(server, "--cloud", "lambda")
    assert [price(name) for name in H100S] == [*before[:3], 36]
    server.routes["latest.json"] = rates(rate("lambda", "h100-sxm", 80, 5, min_gpus=2))
    update(server, "--cloud", "lambda")
    assert [price(name) for name in H100S] == [before[0], 10, before[2], 36]


def test_a_seller_that_was_carried_forward_keeps_its_true_date(server):
    stale = {"runpod": {"stale": True, "last_verified": "2026-12-01T00:00:00Z"}}
    server.routes["latest.json"] = rates(rate("runpod", "a40", 48, 0.6, "secure"), providers=stale)
    update(server, "--cloud", "runpod")
    assert listed(A40)["on_demand_origin"]["as_of"] == "2026-12-01"


def test_a_price_that_leaves_its_peers_is_held_back_and_named(server):
    """Hyperstack's is the lowest already, and neither move is a jump from its own last price."""
    for usd, held in ((0.49, []), (0.35, ["n3-RTX-A6000x1"])):
        server.routes["latest.json"] = rates(rate("hyperstack", "rtx-a6000", 48, usd))
        changes = update(server, "--cloud", "hyperstack")["changes"]
        assert [c["instance"] for c in changes if "other seller" in str(c["held_because"])][
            :1
        ] == held
    assert price("n3-RTX-A6000x1") == 0.49


def test_stock_follows_the_feed(server):
    job = ("recommend", "--model", "resnet50", *IMAGENET, "--cloud", "runpod")
    for availability, wins in (("in-stock", True), ("not-reported", True), ("out-of-stock", False)):
        row = rate("runpod", "rtx-a5000", 24, 0.27, "secure", availability=availability)
        server.routes["latest.json"] = rates(row)
        update(server, "--cloud", "runpod")
        assert (run_json(*job)["recommendation"]["gpu"] == "rtx-a5000") == wins


def test_the_recordings_reach_every_seller(server, recordings):
    older = server.routes["latest.json"]
    sellers = ("--cloud", "lambda,runpod,hyperstack,nebius,verda,crusoe")
    assert all(
        feed["outdated"] and not feed["changed"] for feed in update(server, *sellers)["feeds"]
    )
    server.routes["latest.json"] = older.replace(b"2026-08-22", TODAY.encode())
    result = update(server, *sellers)
    missed = [each["instance"] for each in result["not_reached"] if each["cloud"] != "lambda"]
    assert missed == []
    assert all(feed["same"] for feed in result["feeds"] if feed["cloud"] != "verda")
    assert (price("n3-H100x1"), price("n3-H100-SXM5x8")) == (2.5, 25.6)
    assert price("gpu_1x_h100_sxm5") == 4.89

    server.routes["latest.json"] = (
        recordings / "../market/feeds/gpurentalprices_2026-11-28_excerpt.json"
    ).read_bytes()
    run("catalog", "update", "--base-url", server.url, "--cloud", "lambda,runpod")
    for cloud, path, old in (("oci", "products/", b"2026-10-01"), ("vast", "bundles/", b"none")):
        server.routes[path] = server.routes[path].replace(old, TODAY.encode())
        (feed,) = update(server, "--cloud", cloud)["feeds"]
        assert feed["same"] + feed["changed"] >= 4 and not feed["held"]


def test_prices_that_an_earlier_release_kept_still_open(store):
    sheet = {"cloud": "lambda", "figure": "spot", "source": "skypilot", "as_of": "2026-09-01"}
    store.parent.mkdir()
    sheets = [{**sheet, "values": {"gpu_1x_a10": {"any": 0.7}}}]
    store.write_text(json.dumps({"schema_version": 1, "sheets": sheets}))
    assert listed("gpu_1x_a10")["spot_usd_h"] == 0.7
