import json
import os
import pty
import subprocess
import tempfile
from pathlib import Path

import pytest

from conftest import BINARY, picture, run, run_json, stage


def test_odd_images_decode_and_bad_files_are_named(tmp_path):
    image = picture(200, 150)
    for index in range(20):
        image.save(tmp_path / f"{index}.jpg")
    image.convert("CMYK").save(tmp_path / "cmyk.jpg")
    image.convert("L").save(tmp_path / "grey.jpg")
    image.save(tmp_path / "progressive.jpg", progressive=True)
    image.save(tmp_path / "png.JPEG", format="PNG")
    for mode in ("RGBA", "P", "1", "I"):
        image.convert("L").convert(mode).save(tmp_path / f"{mode}.png")
    image.save(tmp_path / "lossy.webp")
    image.save(tmp_path / "lossless.webp", lossless=True)
    good_bytes = sum(path.stat().st_size for path in tmp_path.iterdir())
    (tmp_path / "half.jpg").write_bytes((tmp_path / "0.jpg").read_bytes()[:2000])
    png = (tmp_path / "png.JPEG").read_bytes()
    (tmp_path / "half.png").write_bytes(png[:2000])
    (tmp_path / "hollow.png").write_bytes(png[:2000] + png[-12:])
    (tmp_path / "half.webp").write_bytes((tmp_path / "lossy.webp").read_bytes()[:500])
    (tmp_path / "empty.jpg").touch()

    profile = run_json("profile", "--data", tmp_path, "--time-limit", "10s")
    dataset = profile["dataset"]
    assert (dataset["samples"], dataset["bytes"], dataset["exact"]) == (30, good_bytes, True)
    assert {Path(entry["path"]).name for entry in dataset["skipped"]} == {
        "half.jpg",
        "half.png",
        "half.webp",
        "hollow.png",
        "empty.jpg",
    }
    assert profile["cpu_probe"]["fallback_decodes"] == 1


def test_a_folder_with_nothing_usable_is_an_error(tmp_path):
    assert "no usable images" in run("profile", "--data", tmp_path, code=2).stderr
    (tmp_path / "\x1b[2Jx.jpg").write_text("not an image")
    message = run("profile", "--data", tmp_path, code=2).stderr
    assert "x.jpg" in message and "\x1b" not in message


def test_the_probe_uses_only_the_cpus_that_it_is_allowed(photos):
    def pin():
        os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})

    profile = run_json("profile", "--data", photos, "--time-limit", "5s", preexec_fn=pin)
    assert [rate["threads"] for rate in profile["cpu_probe"]["scaling"]] == [1]


def test_a_short_limit_stops_the_probe_and_says_so(photos):
    done = run("profile", "--data", photos, "--time-limit", "100ms")
    assert json.loads(done.stdout)["cpu_probe"]["stopped_by"] == "time-limit"
    assert "time limit" in done.stderr


def test_only_a_terminal_shows_progress(photos):
    args = ["profile", "--data", str(photos), "--time-limit", "2s"]
    assert "timing:" not in run(*args).stderr
    ours, theirs = pty.openpty()
    subprocess.run([BINARY, *args], stdout=subprocess.DEVNULL, stderr=theirs, check=True)
    assert b"timing:" in os.read(ours, 65536)


def test_the_pytorch_loader_costs_more_than_the_native_probe(saved_profile):
    profile = json.loads(saved_profile.read_text())
    native = json.loads(
        (Path(BINARY).parent / "share/advisor/profiles/calibration/native.json").read_text()
    )
    probe = profile["cpu_probe"]
    decode_ms = (
        probe["stage_ms"]["decode"]
        * native["reference_ms"]["decode"]
        / probe["reference_ms"]["decode"]
    )
    machine = ("--gpu", "t4", "--vcpus", 8, "--cpu", "zen3", "--workers", 1)
    cpu = stage(run_json("predict", "--profile", saved_profile, *machine), "cpu")
    assert cpu["basis"] == "scaled"
    assert 1000 / cpu["samples_per_s"] > 2 * decode_ms


def test_a_profile_survives_a_round_trip_and_flags_override_it(saved_profile):
    assert run("profile", "--profile", saved_profile).stdout == saved_profile.read_text()
    workload = run_json(
        "recommend", "--profile", saved_profile, "--model", "vgg16", "--samples", 1000
    )["workload"]
    assert (workload["model"], workload["samples"], workload["epochs"]) == ("vgg16", 1000, 90)


def test_a_saved_gpu_rate_does_not_carry_over_to_another_model(tmp_path):
    path = tmp_path / "p.json"
    run(
        "profile",
        "--model",
        "resnet18",
        "--loader",
        "synthetic",
        "--gpu-rate",
        "t4=900",
        "-o",
        path,
    )
    done = run(
        "predict", "--profile", path, "--model", "resnet152", "--gpu", "t4", "--format", "json"
    )
    assert stage(json.loads(done.stdout), "gpu")["basis"] == "estimated"
    assert "not used" in done.stderr


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_profile_opens_as_windows_saves_it(saved_profile, tmp_path, encoding):
    path = tmp_path / "p.json"
    path.write_text(saved_profile.read_text(), encoding=encoding, newline="\r\n")
    assert run("profile", "--profile", path).stdout == saved_profile.read_text()


@pytest.mark.parametrize(
    ("damage", "named"),
    [
        (lambda p: p["dataset"].update(samples=-1), "dataset.samples"),
        (lambda p: p["dataset"].update(mean_pixels=None), "dataset.mean_pixels"),
        (lambda p: p.update(schema_version=99), "schema_version"),
        (lambda p: p.update(kind="plan"), "not a profile"),
        (lambda p: p.update(precision="fp4"), "precision"),
        (lambda p: p["model"]["operators"][3].pop("macs"), "model.operators[3]"),
        (lambda p: p["cpu_probe"]["reference_ms"].update(decode=0), "reference_ms.decode"),
    ],
)
def test_a_damaged_profile_names_the_field(saved_profile, tmp_path, damage, named):
    profile = json.loads(saved_profile.read_text())
    damage(profile)
    (tmp_path / "p.json").write_text(json.dumps(profile))
    assert named in run("recommend", "--profile", tmp_path / "p.json", code=2).stderr


def test_storage_is_read_cold_or_not_at_all_and_never_written(photos, tmp_path):
    def state():
        return {path: path.stat().st_mtime_ns for path in [photos, *photos.rglob("*")]}

    before = state()
    profile = run_json("profile", "--data", photos, "--time-limit", "3s")
    assert state() == before
    if probe := profile["storage_probe"]:
        assert [rate["readers"] for rate in probe["small_reads"]][:2] == [1, 4]
        assert probe["sequential_mib_s"] > 0
    else:
        assert any("not measured" in warning for warning in profile["warnings"])

    with tempfile.TemporaryDirectory(dir="/dev/shm") as in_ram:
        picture(64, 64).save(Path(in_ram) / "a.jpg")
        done = run("profile", "--data", in_ram, "--time-limit", "2s")
    assert json.loads(done.stdout)["storage_probe"] is None and "not measured" in done.stderr


def test_resizing_once_is_measured_and_suggested_where_it_pays(tmp_path):
    for index in range(4):
        picture(1200, 1024, index).save(tmp_path / f"{index}.jpg")
    path = tmp_path / ".p.json"
    run(
        "profile",
        "--model",
        "resnet18",
        "--data",
        tmp_path,
        "--samples",
        "1M",
        "--epochs",
        500,  # enough to repay the conversion, however slowly this machine does it
        "--time-limit",
        "8s",
        "-o",
        path,
    )
    resized = json.loads(path.read_text())["cpu_probe"]["resized"]
    assert (resized["short_side"], resized["pixels_ratio"]) == (256, pytest.approx(1 / 16))
    assert resized["bytes_ratio"] < 0.2

    def suggested():
        plan = run_json("recommend", "--profile", path, "--cloud", "aws")
        resize = next(entry for entry in plan["suggestions"] if entry["change"] == "resize")
        assert 0 < resize["saving_usd"] < plan["recommendation"]["cost_usd"]["mid"]
        return resize

    one_off_usd = suggested()["one_off_usd"]
    assert one_off_usd > 0
    # The work is rented, so a profile from a machine three times as slow gives the same price.
    profile = json.loads(path.read_text())
    probe = profile["cpu_probe"]
    probe["resized"]["convert_ms"] *= 3
    for times in ("stage_ms", "reference_ms"):
        probe[times] = {name: 3 * ms for name, ms in probe[times].items()}
    path.write_text(json.dumps(profile))
    assert suggested()["one_off_usd"] == pytest.approx(one_off_usd, rel=1e-3)
