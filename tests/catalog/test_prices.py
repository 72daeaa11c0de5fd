"""The user's own price list, as spreadsheets save it."""

import pytest

from conftest import run, run_json

JOB = ("predict", "--model", "resnet50", "--dataset", "imagenet-1k", "--instance", "g5.xlarge")
HEADER = "cloud,instance,region,on_demand_usd_h\n"
ROW = "aws,g5.xlarge,us-east-1,"


def saved(folder, text, encoding="utf-8"):
    path = folder / "prices.csv"
    path.write_bytes(text.encode(encoding))
    return ("--prices", path)


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        (HEADER + ROW + "1.234", "utf-8"),
        ((HEADER + ROW + "$1.234\n").replace("\n", "\r\n"), "utf-8-sig"),
        ((HEADER + ROW + "1.234 USD\n").replace(",", "\t"), "utf-16"),
        (
            "Preise, 2026;;;\n\nRegion;Cloud;On-demand USD/h;Instance\n;;;\n"
            "US-EAST-1;AWS;1,234 $;G5.XLARGE\n",
            "cp1252",
        ),
        (HEADER + ROW + '"1,234"\naws,g5.2xlarge,us-east-1,"0,9"\n', "utf-8"),
        (HEADER + ROW + "1.234\naws,g5.xlarge,any,7\n", "utf-8"),
    ],
)
def test_every_spelling_gives_the_same_price(tmp_path, text, encoding):
    assert run_json(*JOB, *saved(tmp_path, text, encoding))["usd_per_hour"] == 1.234


@pytest.mark.parametrize(
    "row", [ROW + "0", ROW, ROW + "n/a", "aws,g9.tiny,us-east-1,1", "aws,g5.xlarge,moon,1"]
)
def test_a_row_that_changes_nothing_is_reported_and_never_free(tmp_path, row):
    done = run(*JOB, *saved(tmp_path, HEADER + row), "--format", "json")
    assert "prices.csv, line 2 is left out" in done.stderr
    assert done.stdout == run(*JOB, "--format", "json").stdout


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        (ROW + '"1,234"', "line 2: '1,234' could have a decimal or a thousands comma"),
        (ROW + "0,3", "line 2: it has 5 cells"),
        (ROW + "-1", "line 2: '-1' is not an hour's price"),
        (ROW + "inf", "line 2: 'inf' is not an hour's price"),
        (ROW + "1 2", "not an hour's price"),
        (ROW + "€1", "in US dollars"),
        (ROW + '"1', "line 2: a quotation mark is never closed"),
        (ROW + "1\n" + ROW + "2", "line 3: line 2 gives the same machine another price"),
    ],
)
def test_a_doubtful_price_names_its_line(tmp_path, rows, cause):
    assert cause in run(*JOB, *saved(tmp_path, HEADER + rows), code=2).stderr


def test_a_missing_column_is_named(tmp_path):
    done = run(*JOB, *saved(tmp_path, "cloud,instance,price\n"), code=2)
    assert "no column headed region or on_demand_usd_h" in done.stderr


def test_old_prices_fail_under_a_limit_and_leave_no_result(tmp_path):
    dated = saved(tmp_path, HEADER.replace("\n", ",as_of\n") + ROW + "1,2020-01-01")
    assert "days old" in run(*JOB, *dated, "--max-price-age", "36000d").stderr
    done = run(*JOB, *dated, "--max-price-age", "30d", code=1)
    assert (done.stdout, "as of 2020-01-01" in done.stderr) == ("", True)


@pytest.mark.parametrize("text", ['"$1,024.50"', '"1.024,50"', '"1 024,50"'])
def test_a_thousands_mark_beside_a_decimal_one_is_plain(tmp_path, text):
    assert run_json(*JOB, *saved(tmp_path, HEADER + ROW + text))["usd_per_hour"] == 1024.5


@pytest.mark.parametrize(
    ("column", "cells", "code", "cause"),
    [
        ("spot", "1,0.1", 0, "not read: spot"),
        ("currency", "1,EUR", 2, "US dollars"),
        ("spot_usd_h", "0,45", 2, "decimal point"),
        ("as_of", "1,2926-01-01", 2, "in the future"),
        ("as_of", "1,", 0, "have no date"),
    ],
)
def test_no_further_column_is_misread_in_silence(tmp_path, column, cells, code, cause):
    prices = saved(tmp_path, HEADER.replace("\n", f",{column}\n") + ROW + cells)
    assert cause in run(*JOB, *prices, "--max-price-age", "30d", code=code).stderr
