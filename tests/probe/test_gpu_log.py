"""`diagnose --gpu-log`, on each layout that nvidia-smi prints."""

import random
import statistics

import pytest

from conftest import run, run_json

pytestmark = pytest.mark.usefixtures("two_clouds")


def log_of(header, row, every=None):
    """A writer of each GPU's readings. dmon repeats its header `every` so many rounds."""

    def write(gpus):
        lines = []
        for at, readings in enumerate(zip(*gpus, strict=True)):
            lines += [header] if header and (at == 0 or (every and at % every == 0)) else []
            clock = f"13:{at // 60:02}:{at % 60:02}"
            lines += [
                row.format(gpu=gpu, sm=sm, clock=clock, stamp=f"2026/09/08 {clock}.{4 * gpu:03}")
                for gpu, sm in enumerate(readings)
            ]
        return "\n".join(lines) + "\n"

    return write


QUERY = (
    "timestamp, index, name, utilization.memory [%], utilization.gpu [%], memory.used [MiB], "
    "memory.total [MiB], power.draw [W]"
)
GPU_LOGS = {
    "csv": log_of(QUERY, "{stamp}, {gpu}, NVIDIA A10G, 12 %, {sm} %, 5120 MiB, 23028 MiB, [N/A]"),
    "nounits": log_of(QUERY, "{stamp}, {gpu}, NVIDIA A10G, 12, {sm}, 5120, 23028, 71.50"),
    "shell loop": log_of("uuid, utilization.gpu [%]", "GPU-5c{gpu}e, {sm} %", every=1),
    "no index": log_of("timestamp, utilization.gpu [%]", "{stamp}, {sm} %"),
    "noheader": log_of("", "{stamp}, {gpu}, NVIDIA A10G, {sm} %, 12 %, 5120 MiB"),
    "noheader,nounits": log_of("", "{gpu}, {sm}, 5120"),
    "spreadsheet": log_of('"index";"utilization.gpu [%]";\r', '{gpu};"{sm},0";\r'),
    "old dmon": log_of(
        "# gpu   pwr  temp    sm   mem   enc   dec  mclk  pclk\n"
        "# Idx     W     C     %     %     %     %   MHz   MHz",
        "{gpu:5}    71    48 {sm:5}    12     0     0  6250  1695",
        every=20,
    ),
    "dmon -o DT -s mu": log_of(
        "#Date       Time        gpu     fb   bar1   ccpm     sm    mem    enc    dec    jpg \n"
        "#YYYYMMDD   HH:MM:SS    Idx     MB     MB     MB      %      %      %      %      % ",
        " 20260908   {clock} {gpu:6}   5120      3      0 {sm:6}     12      0      0      - ",
    ),
    "dmon --format csv": log_of(
        "#Time, gpu, pwr, gtemp, mtemp, sm, mem\n#HH:MM:SS, Idx, W, C, C, %, %",
        "{clock}, {gpu}, 71, 48, -, {sm}, 12",
    ),
}


@pytest.fixture
def diagnosed(tmp_path):
    def diagnose(text, *flags, code=0):
        (path := tmp_path / "gpu.log").write_text(text)
        read = run_json if code == 0 else run
        return read("diagnose", "--gpu-log", path, *flags, code=code)

    return diagnose


def codes(diagnosis):
    return {finding["code"] for finding in diagnosis["findings"]}


@pytest.mark.parametrize("layout", GPU_LOGS)
def test_each_layout_gives_the_utilization_of_the_training_alone(diagnosed, layout):
    dice = random.Random(1)
    training = [[dice.randint(low, low + 10) for _ in range(60)] for low in (30, 40)]
    loading, saving = [0] * 9 + [22, 8] + [0] * 20, [0] * 15 + [9] + [0] * 30
    logged = [loading + readings + saving for readings in training]
    found = diagnosed(GPU_LOGS[layout]([*logged, [0] * len(logged[0])]))
    means = [statistics.mean(readings) / 100 for readings in training]
    assert [gpu["utilization"] for gpu in found["gpus"]] == pytest.approx(means)
    assert found["gpu_utilization"] == pytest.approx(statistics.mean(means))
    assert "gpus-unused" in codes(found)
    assert ("log-columns-guessed" in codes(found)) == layout.startswith("noheader")
    assert found["bottleneck"] is None
    assert "--pid" in found["would_decide"][0]


def test_stalls_are_part_of_the_training_and_point_to_the_input(diagnosed):
    found = diagnosed(GPU_LOGS["csv"]([([100] * 2 + [0] * 6) * 30 + [100] * 2]))
    assert found["gpu_utilization"] == pytest.approx(62 / 242)
    assert found["possible"] == ["fetch", "cpu"]
    assert (found["gpus"][0]["name"], found["gpus"][0]["memory_used_gib"]) == ("NVIDIA A10G", 5)


@pytest.mark.parametrize(
    ("gpus", "flags", "bottleneck", "possible"),
    [
        ([[97] * 30], (), "gpu", ["gpu"]),
        ([[97] * 30] * 2, ("--nodes", 2), None, ["gpu", "sync"]),
        ([[100] * 30, [45] * 30], (), None, ["fetch", "cpu", "gpu"]),  # one waits for the other
        ([[0] * 30], (), None, []),
    ],
)
def test_what_a_log_alone_decides(diagnosed, gpus, flags, bottleneck, possible):
    found = diagnosed(GPU_LOGS["csv"](gpus), *flags)
    assert (found["bottleneck"], found["possible"]) == (bottleneck, possible)


def test_missing_readings_and_damaged_lines_are_not_zeros(diagnosed):
    rows = "0, 60 %\n1, [N/A]\n0, [Unknown Error]\n1, [N/A]\n0, 80 %\n1, [N/A]\n0"
    found = diagnosed(f"A title\n\nindex, utilization.gpu [%]\n{rows}")
    assert found["gpu_utilization"] == pytest.approx(0.7)
    assert {"gpu-shows-no-utilization", "few-readings"} <= codes(found)


@pytest.mark.parametrize("text", ["utilization.gpu [%]\n40 %\n50 %\n", "40 %\n50 %", "40\n50\n"])
def test_a_log_of_one_field(diagnosed, text):
    found = diagnosed(text)
    assert found["gpu_utilization"] == pytest.approx(0.45)
    assert "log-names-no-gpu" in codes(found)


def test_columns_that_look_alike_must_be_named(diagnosed):
    text = "0, 55, 40\n0, 56, 50\n"
    assert "--gpu-log-fields" in diagnosed(text, code=2).stderr
    assert "3 columns" in diagnosed(text, "--gpu-log-fields", "utilization.gpu", code=2).stderr
    found = diagnosed(text, "--gpu-log-fields", "index,temperature.gpu,utilization.gpu")
    assert found["gpu_utilization"] == pytest.approx(0.45)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "is not a log"),
        ("index, memory.used [MiB], utilization.memory [%]\n0, 5 MiB, 40 %\n", "is not a log"),
        ("# gpu  pid  type  sm  mem  command\n  0  4242  C  40  12  python\n", "is not a log"),
        ("| NVIDIA-SMI 550.54   Driver Version: 550.54 |\n|  0  A10G  |  40%  |\n", "is not a log"),
        ("index, utilization.gpu [%]\n", "Record a minute"),
        ("index, utilization.gpu [%]\n0, [N/A]\n", "MIG"),
        ("index, utilization.gpu [%]\n0, 40 %, 12 %\n", "columns of its header"),
        ("index, utilization.gpu [%]\n0, 40 %\n0, 5120 MiB\n", "line 3: '5120 MiB'"),
    ],
)
def test_a_useless_log_is_refused_with_its_cause(diagnosed, text, cause):
    assert cause in diagnosed(text, code=2).stderr
