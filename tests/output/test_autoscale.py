"""The example autoscaler."""

import json

import pytest

from conftest import IMAGENET, ROOT, run
from test_consumers import DESCRIBE, aws, create_group  # noqa: F401


@pytest.mark.parametrize(
    ("samples", "time_left", "nodes", "code"),
    [(5e6, "20h", 1, 0), (50e6, "16h", 3, 0), (50e6, "1h", 4, 3), (0, "1h", 0, 0)],
)
def test_the_example_autoscaler_follows_the_work_that_is_left(
    aws,
    plans,
    tmp_path,
    samples,
    time_left,
    nodes,
    code,  # noqa: F811
):
    name, profile = f"scaled-{nodes}", tmp_path / "job.json"
    create_group(aws, plans["fast-volume"], name)
    run("profile", "--model", "resnet50", *IMAGENET, "--no-gpu-probe", "-o", profile)
    flags = (
        "--group",
        name,
        "--profile",
        profile,
        "--samples-left",
        samples,
        "--time-left",
        time_left,
    )
    aws(ROOT / "examples/autoscale.py", *flags, code=code)
    assert json.loads(aws("-c", DESCRIBE, name))["DesiredCapacity"] == nodes
