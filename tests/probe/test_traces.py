"""PyTorch profiler traces, and what they anchor."""

import gzip
import json
import re

import pytest

from conftest import run, run_json, stage

pytestmark = pytest.mark.usefixtures("two_clouds")

V100 = ("--gpu", "v100-sxm2-32gb")


def gpu_rate(*flags):
    return stage(run_json("predict", *flags), "gpu")


def write_trace(
    path, kernel_us=40_000, host_us=20_000, device="Tesla T4", shapes=True, loads=1, trains=True
):
    """Five steps, each with 30 ms in the loader; then the host issues a kernel and waits for it."""
    events = []
    batch_us = 30_000 + max(kernel_us, host_us)

    def add(category, name, start, duration, **args):
        events.append(
            {
                "ph": "X",
                "cat": category,
                "name": name,
                "tid": 1,
                "ts": start,
                "dur": duration,
                "args": args,
            }
        )

    for batch in range(5 * loads):
        start = batch * batch_us
        if batch % loads == 0:
            add("user_annotation", f"ProfilerStep#{batch}", start, loads * batch_us)
        add("user_annotation", "enumerate(DataLoader)#next", start, 30_000)
        dims = {"Input Dims": [[16, 3, 224, 224], [64, 3, 7, 7]]} if shapes else {}
        add("cpu_op", "aten::conv2d", start + 30_000, 10, **dims)
        if trains:
            add("cpu_op", "ConvolutionBackward0", start + 30_010, 10)
        add("cuda_runtime", "cudaLaunchKernel", start + 30_000, 5)
        add("kernel", "turing_fp16_s1688cudnn_\udcff", start + 30_000, kernel_us, device=0)
        add(
            "cuda_runtime",
            "cudaStreamSynchronize",
            start + 30_000 + host_us,
            max(kernel_us - host_us, 0),
        )
    devices = [{"id": 0, "name": device, "totalGlobalMem": 15.8e9}] if device else []
    text = json.dumps({"traceEvents": events, "deviceProperties": devices}, ensure_ascii=False)
    path.write_bytes(text.encode(errors="surrogateescape"))
    return path


def test_the_published_table_is_reproduced(reference):
    table = re.findall(
        r"^\| `(.+?)` \|[^|]*\|([^|]*)\|([^|]*)\|([^|]*)\|([^|]*)\|",
        (reference / "traces/README.md").read_text(),
        re.MULTILINE,
    )
    assert len(table) == 8
    for name, *cells in table:
        trace = run_json("profile", "--trace", reference / f"traces/{name}.json.gz")["trace"]
        for key, cell in zip(
            ("steps", "step_ms", "kernel_ms", "loader_wait_ms"), cells, strict=True
        ):
            if cell.strip() in ("", "none"):
                assert trace[key] is None, (name, key)
            else:  # the table has one decimal
                assert round(trace[key], 1) == pytest.approx(float(cell), rel=0.02), (name, key)


def test_one_job_gives_one_rate_whatever_its_loader_did(reference):
    stalled, fed = (
        gpu_rate(
            "--model",
            "resnet50",
            "--trace",
            reference / f"traces/resnet50-v100-workers{n}.json.gz",
            *V100,
        )
        for n in (0, 4)
    )
    assert stalled["basis"] == "measured" and "fp32" in stalled["evidence"]
    assert stalled["samples_per_s"] == pytest.approx(fed["samples_per_s"], rel=0.05)
    assert fed["samples_per_s"] == pytest.approx(32 / 0.0991, rel=0.02)


def test_a_trace_without_its_model_scales_much_as_with_it(reference, tmp_path):
    job = ("--profile", tmp_path / "p.json")
    run("profile", "--trace", reference / "traces/resnet50-v100-workers4.json.gz", "-o", job[1])
    for change in ((*V100, "--batch-size", 256), ("--gpu", "a100-sxm4-80gb", "--batch-size", 128)):
        alone, named = (gpu_rate(*job, *change, *model) for model in ((), ("--model", "resnet50")))
        assert alone["samples_per_s"] == pytest.approx(named["samples_per_s"], rel=0.15)
    for change in (("--input-size", 448), ("--activation-checkpointing",)):
        assert "--model" in run("predict", *job, *V100, *change, code=2).stderr


def test_a_faster_gpu_does_not_lift_a_host_bound_job(reference):
    trace = ("--trace", reference / "traces/ddp-a100-mostly-idle.json.gz")
    assert "--batch-size" in run("predict", *trace, *V100, code=2).stderr
    for model in ((), ("--model", "resnet50")):
        same, faster = (
            gpu_rate(*trace, *model, "--batch-size", 32, "--gpu", gpu)
            for gpu in ("a100-sxm4-40gb", "b200")
        )
        assert 32 / 0.2223 < same["samples_per_s"] < 1.1 * 32 / 0.2223
        assert faster["samples_per_s"] == pytest.approx(same["samples_per_s"], rel=0.01)
        assert "host" in faster["evidence"]


def test_waiting_in_nccl_is_not_the_gpus_work(reference):
    trace = run_json("profile", "--trace", reference / "traces/no-device-properties.json.gz")[
        "trace"
    ]
    assert trace["nccl_ms"] == pytest.approx(198, rel=0.02)
    assert trace["compute_ms"] < 0.5 * trace["kernel_ms"]


def test_a_trace_that_measures_no_gpu_step_anchors_nothing(reference):
    for name, says in (
        ("cpu-only", "no GPU activity"),
        ("alexnet-a100-no-steps", "no step markers"),
    ):
        flags = ("--model", "alexnet", "--trace", reference / f"traces/{name}.json.gz")
        assert says in run("predict", *flags, *V100, code=2).stderr


def test_a_saved_trace_carries_over_to_other_gpus_batches_and_counts(tmp_path):
    saved = tmp_path / "job.json"
    run(
        "profile",
        "--model",
        "resnet50",
        "--trace",
        write_trace(tmp_path / "t.json", 60_000),
        "-o",
        saved,
    )
    job = ("--profile", saved)
    own = gpu_rate(*job, "--gpu", "t4")
    assert (own["basis"], own["samples_per_s"]) == ("measured", pytest.approx(16 / 0.06))
    larger = gpu_rate(*job, "--gpu", "t4", "--batch-size", 64)
    assert larger["basis"] == "scaled"
    assert own["samples_per_s"] < larger["samples_per_s"] < 1.5 * own["samples_per_s"]
    assert gpu_rate(*job, "--gpu", "a10g")["samples_per_s"] > 1.3 * own["samples_per_s"]
    resized = gpu_rate(
        "--model", "resnet50", "--trace", tmp_path / "t.json", "--input-size", 448, "--gpu", "t4"
    )
    assert resized["basis"] == "scaled" and 3 < own["samples_per_s"] / resized["samples_per_s"] < 4
    four = run_json("predict", *job, "--gpu", "t4", "--gpus", 4)["samples_per_s"]["mid"]
    assert 2.5 < four / own["samples_per_s"] < 4
    assert (
        "not used"
        in run("predict", *job, "--gpu", "t4", "--model", "vgg16", "--loader", "synthetic").stderr
    )


def test_gzip_and_accumulated_batches_give_the_same_rate(tmp_path):
    plain = write_trace(tmp_path / "t.json", loads=3)
    (tmp_path / "t.gz").write_bytes(gzip.compress(plain.read_bytes()))
    assert gpu_rate("--trace", tmp_path / "t.gz", "--gpu", "t4")["samples_per_s"] == pytest.approx(
        400
    )


def test_what_a_trace_does_not_show_is_asked_for(tmp_path):
    saved = tmp_path / "job.json"
    run(
        "profile",
        "--trace",
        write_trace(tmp_path / "t.json", device=None, shapes=False),
        "-o",
        saved,
    )
    job = ("--profile", saved, "--gpu", "t4")
    assert "--trace-gpu" in run("predict", *job, "--batch-size", 8, code=2).stderr
    assert "--batch-size" in run("predict", *job, "--trace-gpu", "t4", code=2).stderr
    assert gpu_rate(*job, "--trace-gpu", "t4", "--batch-size", 8)["samples_per_s"] == pytest.approx(
        200
    )


def test_a_job_with_no_model_is_offered_only_gpus_known_to_hold_it():
    plan = run_json(
        "recommend", "--gpu-rate", "a100-sxm4-80gb=900", "--samples", "10M", "--top", 30
    )
    sizes = {gpu["id"]: gpu["memory_gib"] for gpu in run_json("catalog", "list", "gpus")["gpus"]}
    assert min(sizes[row["gpu"]] for row in plan["alternatives"]) >= 80
    assert plan["recommendation"]["gpu_memory_gib"] is None


def test_a_file_that_is_no_whole_trace_is_refused(tmp_path):
    whole = write_trace(tmp_path / "t.json").read_bytes()
    for content, says in (
        (b"", "no PyTorch profiler trace"),
        (b'{"model_type": "bert"}', "no PyTorch profiler trace"),
        (b"[" * 100_000, "no PyTorch profiler trace"),
        (whole[:-900], "cut off"),
        (gzip.compress(whole)[:-90], "cut off"),
        (whole.replace(b"ProfilerStep#3", b'"?'), "damaged at byte"),
        (gzip.compress(b'{"traceEvents": ["' + b"x" * 40_000_000), "no event in"),
    ):
        (tmp_path / "bad").write_bytes(content)
        assert says in run("profile", "--trace", tmp_path / "bad", code=2).stderr
    assert "folder" in run("profile", "--trace", tmp_path, code=2).stderr
