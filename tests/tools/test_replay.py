"""The published runs, replayed against the figures in docs/how-it-works/accuracy.md."""

import os
import subprocess

import pytest

from conftest import ROOT
from validation.replay import faults

PAGE = "| Speed | 388 | 10.8% / 35.2% | -0.4% |\n| Inside | 388 | 82% of them | |\n"


def written_times():
    folders = (ROOT / "profiles", ROOT / "docs", ROOT / "tools/validation")
    return {path: path.stat().st_mtime_ns for folder in folders for path in folder.rglob("*.*")}


@pytest.mark.skipif("ADVISOR_SANITIZED" in os.environ, reason="it runs the plain build")
def test_no_figure_is_worse_than_the_recorded_one(reference):
    before = written_times()
    done = subprocess.run(
        [ROOT / "tools/py", "validation.replay", reference], capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    assert "| All with an anchor | 200 |" in done.stdout
    assert written_times() == before


@pytest.mark.parametrize(
    ("row", "is_worse"),
    [
        ("Speed|388|11.0% / 35.8%|+9%", False),
        ("Speed|388|5.0% / 20.0%|0%", False),
        ("Speed|388|11.5% / 35.2%|0%", True),
        ("Speed|388|10.8% / 37.0%|0%", True),
        ("Speed|300|10.8% / 35.2%|0%", True),
        ("Inside|388|81% of them|", False),
        ("Inside|388|78% of them|", True),
        ("Unlisted|388|78% of them|", True),
    ],
)
def test_only_noise_is_let_through(row, is_worse):
    assert bool(list(faults([row.split("|")], PAGE))) == is_worse
