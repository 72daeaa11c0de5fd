"""`catalog update`, against recordings of the real feeds and small ones with faults in them."""

import datetime
import gzip
import json
import ssl
import subprocess
import threading
import time
from urllib.parse import parse_qs, urlsplit

import pytest

from conftest import BINARY, IMAGENET, fill_the_disk, run, run_json
from loopback import Server

TODAY = datetime.datetime.now(datetime.UTC).date().isoformat()
AWS = ("--cloud", "aws", "--region", "us-east-1")
AZURE = ("--cloud", "azure", "--region", "eastus")
GCP = ("--cloud", "gcp", "--region", "us-central1")
LAMBDA = ("--cloud", "lambda")
A10 = "gpu_1x_a10"
T4 = "Standard_NC4as_T4_v3"
VIRGINIA = "US East (N. Virginia)"


@pytest.fixture
def store(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path))
    return tmp_path / "advisor/prices.json"


@pytest.fixture
def server(store, no_proxy):
    with Server() as running:
        yield running


def arguments(server, *flags):
    return ["catalog", "update", "--base-url", server.url, *flags]


def update(server, *flags, code=0):
    done = run(*arguments(server, *flags), "--format", "json", code=code)
    return {**json.loads(done.stdout), "stderr": done.stderr}


def listed(instance, region="any"):
    where = () if region == "any" else ("--region", region)
    rows = run_json("catalog", "list", "--instance", instance, *where)["instances"]
    return rows[0] if rows else None


def price(instance, region="any"):
    return listed(instance, region)["on_demand_usd_h"]


def rate(seller, gpu, memory_gb, usd, kind="on-demand", **more):
    row = {"provider": seller, "gpu": gpu, "vram_gb": memory_gb, "usd_hr": usd, "kind": kind}
    return {**row, "fetched_at": f"{TODAY}T01:02:03Z", **more}


def rates(*rows, **more):
    return json.dumps({"offers": rows, **more})


def lambda_feed(*rows):
    """Each is a machine with one GPU, by its name, and its price."""
    return rates(*(rate("lambda", name.removeprefix("gpu_1x_"), 24, usd) for name, usd in rows))


def aws_feeds(on_demand, spot=0.5, band=0, date=TODAY):
    size = {
        "size": "g5.xlarge",
        "valueColumns": [
            {"name": "mswin", "prices": {"USD": "0.9"}},
            {"name": "linux", "prices": {"USD": str(spot)}},
        ],
    }
    regions = [
        {"region": name, "instanceTypes": [{"sizes": [size]}]}
        for name in ("us-east-1", "us-west-2-lax-1")
    ]
    labels = ["<5%", "5-10%", "10-15%", "15-20%", ">20%"]
    return {
        "locations.json": {VIRGINIA: {"code": "us-east-1"}},
        f"{VIRGINIA}/Linux/index.json": {
            "manifest": {"hawkFilePublicationDate": f"{date}T01:02:03Z"},
            "regions": {VIRGINIA: {"x": {"Instance Type": "g5.xlarge", "price": str(on_demand)}}},
        },
        "/spot.json": {"config": {"regions": regions}},
        "pricing.json": {
            "metadata": {"last_updated": f"{date}T01:02:03Z"},
            "instance_types": {
                "p4d.24xlarge": {"pricing": [{"region_code": "us-east-1", "hourly_rate_usd": 11.8}]}
            },
        },
        "advisor-data.json": {
            "ranges": [{"index": i, "label": label} for i, label in enumerate(labels)],
            "spot_advisor": {"us-east-1": {"Linux": {"g5.xlarge": {"r": band}}}},
        },
    }


def meter(usd, **changes):
    return {
        "currencyCode": "USD",
        "retailPrice": usd,
        "armRegionName": "eastus",
        "effectiveStartDate": "2020-01-01T00:00:00Z",
        "meterName": "NC4as T4 v3",
        "productName": "Virtual Machines NCasT4 v3 Series",
        "unitOfMeasure": "1 Hour",
        "type": "Consumption",
        "armSkuName": T4,
        **changes,
    }


def page(*items, link=None):
    return {"Items": items, "NextPageLink": link}


@pytest.fixture
def recordings(server, reference):
    names = {
        "locations.json": "aws_locations.json",
        f"{VIRGINIA}/Linux/index.json": "aws_ondemand_us-east-1_linux.json",
        "/spot.json": "aws_spot.json",
        "advisor-data.json": "aws_spot_advisor.json",
        "retail/prices": "azure_retail_page_gpu.json",
        "pricing.yml": "gcp_pricing.yml",
        "machinetyperegion.csv": "gcp_machinetyperegion.csv",
        **{f"{c}/vms.csv": f"skypilot_{c}_vms.csv" for c in ("gcp", "vast")},
    }
    folder = reference / "cloud/feeds"
    market = {
        "latest.json": "gpurentalprices_2026-08-22.json",
        "pricing.json": "aws_capacity_blocks.json",
        "products/": "oracle_products.json",
        "bundles/": "vast_bundles.json",
    }
    names |= {end: f"../market/feeds/{name}" for end, name in market.items()}
    server.routes.update({end: (folder / name).read_bytes() for end, name in names.items()})
    return folder


def test_a_new_price_is_shown_kept_with_its_origin_and_billed(server):
    before = price(A10)
    server.routes["latest.json"] = lambda_feed((A10, before + 0.1), ("gpu_1x_z9", 3))
    text = run(*arguments(server, *LAMBDA)).stdout
    assert f"${before:.4f}" in text and f"${before + 0.1:.4f}" in text and "z9" in text
    asked = len(server.asked)
    done = run(
        *("recommend", "--model", "resnet50", *IMAGENET, "--instance", A10, "--max-nodes", 1),
        *("--max-price-age", "2d", "--format", "json"),
    )
    row = json.loads(done.stdout)["recommendation"]
    assert row["usd_per_hour"] == pytest.approx(before + 0.1)
    assert (row["price_source"], row["price_as_of"]) == ("gpurentalprices.com, CC BY 4.0", TODAY)
    assert "from today" in done.stderr and len(server.asked) == asked
    assert "unknown instance" in run("catalog", "list", "--instance", "gpu_1x_z9", code=2).stderr


def test_a_dry_run_keeps_nothing(server, store):
    server.routes["latest.json"] = lambda_feed((A10, price(A10) + 0.1))
    assert len(update(server, *LAMBDA, "--dry-run")["changes"]) == 1
    assert not store.parent.exists()


@pytest.mark.parametrize("times", [0.5, 1.5])
def test_a_jump_waits_to_be_accepted(server, times):
    before = listed(A10)
    server.routes["latest.json"] = lambda_feed((A10, before["on_demand_usd_h"] * times))
    assert update(server, *LAMBDA)["changes"][0]["held"]
    assert listed(A10) == before
    update(server, *LAMBDA, "--accept-jumps")
    assert price(A10) == pytest.approx(before["on_demand_usd_h"] * times)


@pytest.fixture
def from_skypilot(server, tmp_path):
    """Updates a machine of the user's, which costs $1, from these prices. Returns its new one."""
    (machines := tmp_path / "machines.csv").write_text(
        "cloud,instance,gpu,gpus,vcpus,ram_gib,on_demand_usd_h,as_of\ncudo,m,a10,1,8,64,1,2026-01-01\n"
    )
    flags = ("--catalog", machines, "--cloud", "cudo")

    def refreshed(*prices):
        header = "Region,Price,SpotPrice,InstanceType,AcceleratorName\n"
        rows = "".join(f"us-east-1,{usd},,m,V1,V2\n" for usd in prices)
        server.routes["cudo/vms.csv"] = header + rows + "us-east-1,1,,other,GPU\n"
        update(server, *flags, "--accept-jumps")
        return run_json("catalog", "list", *flags)["instances"][0]["on_demand_usd_h"]

    return refreshed


@pytest.mark.parametrize("usd", ["0", "0.00", "", "N/A*", "-1", "inf", "nan", "1e300"])
def test_no_price_is_never_free(from_skypilot, usd):
    assert from_skypilot(usd) == 1


def test_the_dearest_zone_counts_and_a_stray_cell_is_ignored(from_skypilot):
    assert from_skypilot(0.9, 1.1) == 1.1


def test_aws_takes_linux_prices_exponents_bands_and_gzip(server):
    feeds = aws_feeds(1.1, "5.5E-1", band=3)
    body = gzip.compress(json.dumps(feeds[f"{VIRGINIA}/Linux/index.json"]).encode())
    server.routes.update(feeds)
    server.routes[f"{VIRGINIA}/Linux/index.json"] = lambda request: request.send(
        body, headers={"Content-Encoding": "gzip"}
    )
    changes = {change["figure"]: change["new"] for change in update(server, *AWS)["changes"]}
    assert changes == {"on-demand": 1.1, "spot": 0.55, "interruptions": 0.2}
    assert any("US%20East%20%28N.%20Virginia%29" in path for path in server.asked)
    job = ("predict", "--model", "resnet50", *IMAGENET, "--instance", "g5.xlarge")
    often = run_json(*job, "--market", "spot")
    server.routes.update(aws_feeds(1.1, 0.55, band=0))
    update(server, *AWS)
    assert run_json(*job, "--market", "spot")["cost_usd"]["mid"] < often["cost_usd"]["mid"]


def test_a_local_zone_is_no_region_and_a_missing_location_fails_alone(server):
    server.routes.update(aws_feeds(1.1))
    result = update(server, "--cloud", "aws", code=1)
    assert result["unknown"][0]["regions"] == ["us-west-2-lax-1"]
    assert "us-west-2" in result["feeds"][0]["failed_regions"]
    assert price("g5.xlarge", "us-east-1") == 1.1
    assert sum("locations.json" in path for path in server.asked) == 1


def test_an_older_feed_loses_and_a_future_date_shuts_nothing_out(server):
    before = price("g5.xlarge", "us-east-1")
    server.routes.update(aws_feeds(1.2, date="2021-01-01"))
    assert update(server, *AWS)["feeds"][0]["outdated"] == 1
    assert price("g5.xlarge", "us-east-1") == before
    for usd, date in ((1.2, "2999-01-01"), (1.1, TODAY)):
        server.routes.update(aws_feeds(usd, date=date))
        update(server, *AWS)
        assert price("g5.xlarge", "us-east-1") == usd


@pytest.mark.parametrize("times", [0.9, 1.2])
@pytest.mark.parametrize(
    "look_alike",
    [
        {"type": "DevTestConsumption"},
        {"type": "Reservation"},
        {"productName": "Virtual Machines NCasT4 v3 Series Windows"},
        {"productName": "NCasT4 v3 Series Cloud Services"},
        {"productName": "Virtual Machines NCasT4 v3 Series CloudServices"},
        {"productName": "NCasT4 v3 Series Dedicated Host"},
        {"meterName": "NC4as T4 v3 Low Priority"},
        {"meterName": "NC4as T4 v3 Spot"},
        {"effectiveStartDate": "2999-01-01T00:00:00Z"},
        {"effectiveEndDate": "2021-01-01T00:00:00Z"},
        {"currencyCode": "EUR"},
        {"unitOfMeasure": "1/Month"},
        {"armRegionName": "westus2"},
    ],
)
def test_a_look_alike_meter_is_not_the_price(server, look_alike, times):
    before = price(T4, "eastus")
    server.routes["retail/prices"] = page(
        meter(before * times, **look_alike), meter(1, armSkuName="Standard_NZ1")
    )
    update(server, *AZURE)
    assert price(T4, "eastus") == before


def test_azure_is_paged_by_region_and_proves_no_sale(server):
    names = [
        row["instance"] for row in run_json("catalog", "list", "--cloud", "azure")["instances"]
    ]
    here = {row["instance"] for row in run_json("catalog", "list", *AZURE)["instances"]}
    elsewhere = next(name for name in names if name not in here)
    link = f"{server.url}/second?$filter=a eq 'b'&$skip=1000"
    server.routes["retail/prices"] = page(meter(0.6), meter(50, armSkuName=elsewhere), link=link)
    server.routes["/second"] = page(meter(0.6, meterName="NC4as T4 v3 Spot"))
    update(server, *AZURE, "--accept-jumps")
    row = listed(T4, "eastus")
    assert (row["on_demand_usd_h"], row["spot_usd_h"]) == (0.6, 0.6)
    assert listed(elsewhere, "eastus") is None
    assert parse_qs(urlsplit(server.asked[0]).query)["$filter"] == [
        "serviceName eq 'Virtual Machines' and priceType eq 'Consumption' "
        "and armRegionName eq 'eastus'"
    ]


@pytest.mark.parametrize("link", ["{other}/next", "http://{host}@{other_host}/next", "{self}"])
def test_a_link_to_another_host_or_in_a_circle_is_refused(server, link):
    before = listed(T4, "eastus")
    with Server() as other:
        hosts = {"host": server.url[7:], "other_host": other.url[7:]}
        url = link.format(other=other.url, self=server.url + "/api/retail/prices", **hosts)
        server.routes["retail/prices"] = page(meter(0.6), link=url)
        failure = update(server, *AZURE, code=1)["feeds"][0]["failure"]
        assert ("50 pages" if link == "{self}" else "another host") in failure
        assert other.asked == []
    assert listed(T4, "eastus") == before


def gcp_feeds(machines, sold="us-central1", sky=""):
    costs = "".join(
        f"    {name}:\n      cost:\n        us-central1:\n"
        f"          month: 1\n          hour: {usd}\n"
        for name, usd in machines.items()
    )
    licences = costs.replace("hour: ", "hour: 9")
    return {
        "pricing.yml": f"compute:\n  instance:\n{costs}  license:\n{licences}",
        "machinetyperegion.csv": "NAME;ZONE\nx;y\n" + "".join(f"{n};{sold}\n" for n in machines),
        "gcp/vms.csv": "InstanceType,AcceleratorName,AcceleratorCount,"
        "Region,AvailabilityZone,Price\n"
        "n1-standard-8,,,us-central1,a,0.4\n,T4,1.0,us-central1,a,0.3\n,T4,1,us-central1,b,0.31\n"
        + sky,
    }


def test_gcp_takes_whole_machines_from_one_feed_and_old_gpus_from_the_other(server):
    h100 = price("a3-highgpu-8g", "us-central1")
    sky = "a3-highgpu-8g,,,us-central1,a,9.46\n,H100,8,us-central1,a,33.6\n"
    sky += ",tpu-v3,1,us-central1,a,8\n"
    server.routes.update(gcp_feeds({"g2-standard-8": 0.9, "a3-highgpu-1g": 11}, sky=sky))
    update(server, *GCP, "--accept-jumps")
    assert price("g2-standard-8", "us-central1") == 0.9
    assert price("n1-standard-8+1xT4", "us-central1") == pytest.approx(0.7)
    assert price("a3-highgpu-8g", "us-central1") == h100
    assert price("a3-highgpu-1g", "us-central1") is None  # sold on spot alone


def test_gcp_prices_where_a_type_is_not_sold_are_left_out(server):
    before = listed("g2-standard-8", "us-central1")
    server.routes.update(gcp_feeds({"g2-standard-8": 0.9}, sold="us-east1"))
    update(server, *GCP, code=1)
    assert listed("g2-standard-8", "us-central1") == before


def test_custom_shapes_follow_the_fixed_ones(server):
    fixed = {f"g2-standard-{n}": 0 for n in (4, 8, 12, 16, 24, 32, 48, 96)}
    fixed = {name: price(name, "us-central1") for name in fixed}
    gpus = {"g2-standard-24": 2, "g2-standard-48": 4, "g2-standard-96": 8}
    before = price("g2-custom-8-36864", "us-central1")
    dearer = {name: usd + 0.2 * gpus.get(name, 1) for name, usd in fixed.items()}
    server.routes.update(gcp_feeds(dearer))
    update(server, *GCP)
    assert price("g2-custom-8-36864", "us-central1") == pytest.approx(before + 0.2, abs=0.002)


def test_the_recordings_agree_with_the_shipped_prices(server, recordings):
    regions = "us-east-1,eastus2,us-central1,us-east4,europe-west4"
    result = update(server, "--cloud", "aws,azure,gcp", "--region", regions, "--accept-jumps")
    assert len(result["feeds"]) == 7
    assert all(feed["same"] > 0 for feed in result["feeds"])
    moved = [c for c in result["changes"] if c["figure"] == "on-demand" and c["old"]]
    assert [c for c in moved if abs(c["new"] / c["old"] - 1) > 0.05] == []
    assert price("a3-highgpu-8g", "us-central1") == pytest.approx(88.49, abs=0.01)
    h100 = listed("Standard_ND96isr_H100_v5", "eastus2")
    assert (h100["on_demand_usd_h"], h100["spot_usd_h"]) == (98.32, 18.169536)
    assert listed("p3.2xlarge", "us-east-1")["excluded"]  # the feed still prices it


def test_a_cloud_of_the_users_is_fetched_only_by_name(server, recordings, tmp_path):
    machines = tmp_path / "vast.csv"
    machines.write_text(
        "cloud,instance,gpu,gpus,vcpus,ram_gib,on_demand_usd_h,as_of\n"
        "vast,1x-RTX_5090-32-65536,l40s,1,32,64,0.5,2026-01-01\n"
    )
    update(server, "--catalog", machines, "--region", "us-east-1")
    assert not any("vast/vms" in path for path in server.asked)
    result = update(server, "--catalog", machines, "--cloud", "vast", "--accept-jumps")
    assert [change["figure"] for change in result["changes"]] == ["on-demand"]
    row = run_json("catalog", "list", "--catalog", machines, "--cloud", "vast")["instances"][0]
    assert (row["on_demand_usd_h"], row["spot_usd_h"]) == (result["changes"][0]["new"], None)
    machines.write_text(machines.read_text().replace("2026-01-01", ""))
    row = run_json("catalog", "list", "--catalog", machines, "--cloud", "vast")["instances"][0]
    assert row["on_demand_usd_h"] == 0.5


@pytest.mark.parametrize(
    ("flags", "feed"),
    [
        (GCP, "pricing.yml"),
        (LAMBDA, "latest.json"),
        (AWS, "/spot.json"),
        (AZURE, "retail/prices"),
    ],
)
def test_a_recording_cut_in_half_fails(server, recordings, flags, feed):
    whole = server.routes[feed]
    server.routes[feed] = whole[: len(whole) // 2].rstrip()
    if feed == "pricing.yml":
        server.routes[feed] = whole[: whole.index(b"\n", len(whole) // 2) + 1]
    failed = [feed for feed in update(server, *flags, code=1)["feeds"] if feed["failure"]]
    assert [feed["same"] + feed["changed"] for feed in failed] == [0]


def hang_up_early(request):
    request.send(lambda_feed((A10, 1)), headers={"Content-Length": 9999})
    request.close_connection = True


def expand_without_end(request):
    request.send(gzip.compress(bytes(70 << 20), 1), headers={"Content-Encoding": "gzip"})


@pytest.mark.parametrize(
    ("answer", "cause", "tries"),
    [
        (None, "HTTP 404", 1),
        ("", "JSON", 1),
        (lambda_feed(), "holds no prices", 1),
        (lambda_feed((A10, 1.25))[:-7], "JSON", 1),
        ("<html>Sign in to the Wi-Fi</html>\n", "JSON", 1),
        (hang_up_early, "remaining", 4),
        (lambda request: request.send("", 503), "HTTP 503", 4),
        (lambda request: request.send("", 429, {"Retry-After": 3600}), "asks for a wait", 1),
        (lambda request: time.sleep(2), "timed out", 4),
        (expand_without_end, "limit of 64", 1),
    ],
)
def test_a_failed_feed_keeps_its_old_prices_and_dates(server, store, answer, cause, tries):
    server.routes["latest.json"] = lambda_feed((A10, price(A10) + 0.1))
    update(server, *LAMBDA)
    store.write_text(kept := store.read_text().replace(TODAY, "2026-12-01"))
    server.routes["latest.json"] = answer
    timeout = ("--timeout", "0.3s") if cause == "timed out" else ()
    assert cause in update(server, *LAMBDA, *timeout, code=1)["stderr"]
    assert (store.read_text(), len(server.asked)) == (kept, 1 + tries)


def test_retry_after_is_honoured_and_a_redirect_followed(server):
    times = []

    def busy_once(request):
        times.append(time.monotonic())
        request.send(
            "", *((429, {"Retry-After": 1}) if len(times) == 1 else (302, {"Location": "/new"}))
        )

    server.routes.update({"latest.json": busy_once, "/new": lambda_feed((A10, price(A10)))})
    assert update(server, *LAMBDA)["feeds"][0]["same"] == 1
    assert times[1] - times[0] >= 1


def test_feeds_download_side_by_side(server):
    together = threading.Barrier(3, timeout=20)

    def after_the_others(body):
        return lambda request: (together.wait(), request.send(body))

    feeds = aws_feeds(1.1)
    server.routes.update({end: after_the_others(body) for end, body in feeds.items()})
    server.routes.update({end: feeds[end] for end in ("locations.json", "pricing.json")})
    update(server, *AWS)
    assert not together.broken


def test_tls_is_verified(store, no_proxy, tmp_path, monkeypatch):
    key, certificate = tmp_path / "key.pem", tmp_path / "certificate.pem"
    make = "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=test"
    make += " -addext subjectAltName=IP:127.0.0.1"
    subprocess.run(
        [*make.split(), "-keyout", key, "-out", certificate], check=True, capture_output=True
    )
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(certificate, key)
    with Server(tls) as secure, Server() as plain:
        secure.routes["latest.json"] = lambda_feed((A10, price(A10)))
        assert "certificate" in update(secure, *LAMBDA, code=1)["stderr"]
        monkeypatch.setenv("CURL_CA_BUNDLE", str(certificate))
        update(secure, *LAMBDA)
        secure.routes["latest.json"] = lambda request: request.send(
            "", 302, {"Location": plain.url}
        )
        update(secure, *LAMBDA, code=1)
        assert plain.asked == []


def test_a_proxy_is_used_and_a_password_is_not_printed(server, monkeypatch):
    with Server() as proxy:
        monkeypatch.setenv("http_proxy", proxy.url)
        base = server.url.replace("//", "//me:hunter2@") + "/v7"
        result = update(server, *LAMBDA, "--base-url", f"gpurentalprices={base}", code=1)
        assert (server.asked, len(proxy.asked)) == ([], 1)
        assert proxy.asked[0].endswith("/v7/latest.json") and "hunter2" not in str(result)


def test_two_at_once_keep_both_results(server):
    together = threading.Barrier(2, timeout=20)
    feeds = {"latest.json": lambda_feed((A10, 1.3)), "retail/prices": page(meter(0.6))}
    for end, body in feeds.items():
        server.routes[end] = lambda request, body=body: (together.wait(), request.send(body))
    both = [
        subprocess.Popen(
            [BINARY, *arguments(server, *cloud, "--accept-jumps")], stdout=subprocess.DEVNULL
        )
        for cloud in (LAMBDA, AZURE)
    ]
    assert [process.wait(60) for process in both] == [0, 0]
    assert (price(A10), price(T4, "eastus")) == (1.3, 0.6)


def test_a_kill_at_any_moment_leaves_the_old_price_or_the_new(server, store):
    server.routes["latest.json"] = lambda_feed((A10, 1.3))
    start = time.monotonic()
    update(server, *LAMBDA, "--accept-jumps")
    seconds = time.monotonic() - start
    for step in range(20):
        before = price(A10)
        server.routes["latest.json"] = lambda_feed((A10, after := 1.3 + step / 128))
        with subprocess.Popen(
            [BINARY, *arguments(server, *LAMBDA)], stdout=subprocess.DEVNULL
        ) as doomed:
            time.sleep(seconds * step / 16)
            doomed.kill()
        assert price(A10) in (before, after)


def test_a_full_disk_damages_nothing_and_leftovers_are_cleared(server, store):
    server.routes["latest.json"] = lambda_feed((A10, 1.3))
    update(server, *LAMBDA, "--accept-jumps")
    server.routes["latest.json"] = lambda_feed((A10, 1.4))
    run(*arguments(server, *LAMBDA), code=1, preexec_fn=fill_the_disk)
    (store.parent / ".advisor-1.partial").write_text("{")
    assert price(A10) == 1.3
    update(server, *LAMBDA)
    assert price(A10) == 1.4
    assert sorted(path.name for path in store.parent.iterdir()) == ["prices.json", "prices.lock"]


@pytest.mark.parametrize("text", ["{", '{"schema_version": 2}', '{"schema_version": 1}'])
def test_a_store_that_cannot_be_read_is_named_and_left_alone(server, store, text):
    store.parent.mkdir()
    store.write_text(text)
    for command in (["catalog", "list"], arguments(server)):
        assert str(store) in run(*command, code=2).stderr
    assert (store.read_text(), server.asked) == (text, [])


def test_a_first_spot_price_is_weighed_and_a_thin_feed_is_pointed_out(server):
    spot = rate("lambda", "a10", 24, 0.01, "spot")
    server.routes["latest.json"] = rates(rate("lambda", "a10", 24, price(A10)), spot)
    result = update(server, *LAMBDA)
    assert [change["held"] for change in result["changes"]] == [True]
    assert "24 of lambda's 25 prices were in no feed" in result["stderr"]


def test_azures_a100s_are_refreshed(server):
    name = "Standard_NC24ads_A100_v4"
    usd = price(name, "eastus") + 0.1
    own = meter(usd, armSkuName=name, productName="NCads A100 v4 Series Linux")
    windows = meter(2 * usd, armSkuName=name, productName="NCads A100 v4 Series Windows")
    server.routes["retail/prices"] = page(own, windows)
    update(server, *AZURE)
    assert price(name, "eastus") == pytest.approx(usd)


def test_a_machine_that_no_feed_reached_is_named_and_keeps_its_date(server):
    name = "Standard_NC24ads_A100_v4"
    before = listed(name, "eastus")
    server.routes["retail/prices"] = page(meter(price(T4, "eastus")))
    missed = {each["instance"] for each in update(server, *AZURE)["not_reached"]}
    assert name in missed and T4 not in missed
    assert name in run(*arguments(server, *AZURE)).stdout
    assert listed(name, "eastus") == before


def test_every_region_is_read_from_an_azure_that_rations_its_replies(server):
    lock, served, opens = threading.Lock(), [], [0.0]

    def rationed(request):
        with lock:
            allowed = time.monotonic() >= opens[0]
            if allowed:
                served.append(request.path)
                opens[0] = time.monotonic() + 2 if len(served) % 15 == 0 else 0
        if not allowed:
            return request.send("", 429, {"x-ms-ratelimit-retailprices-retry-after": 2})
        region = parse_qs(urlsplit(request.path).query)["$filter"][0].split("armRegionName eq '")[1]
        return request.send(page(meter(0.6, armRegionName=region.partition("'")[0])))

    server.routes["retail/prices"] = rationed
    update(server, "--cloud", "azure")
    assert len(served) > 30
    # Only those that were on their way when a wait was asked for are turned back.
    assert len(server.asked) < 1.6 * len(served)
