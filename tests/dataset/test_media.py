"""Audio and video, as FFmpeg's own program encodes them."""

import io
import json
import shutil
import struct
import subprocess
import tarfile

import pytest

from conftest import BINARY, ROOT, load, run, run_json, stage
from loopback import Server
from test_archives import write_zip
from test_formats import jpeg, refusal, scan
from test_layouts import counts, fill, many, profile_of

pytestmark = pytest.mark.usefixtures("two_clouds")

SOUNDS = {"wav": 1, "flac": 2, "mp3": 3, "ogg": 4, "opus": 5, "m4a": 6}
VIDEOS = {
    "h264.mp4": "libx264 -preset ultrafast",
    "hevc.mkv": "libx265 -preset ultrafast -x265-params log-level=none",
    "vp9.webm": "libvpx-vp9 -deadline realtime -cpu-used 8",
}


def encode(path, source, options=""):
    path.parent.mkdir(parents=True, exist_ok=True)
    command = ["ffmpeg", "-v", "error", "-f", "lavfi", "-i", source, *options.split(), path]
    subprocess.run(command, check=True)
    return path


@pytest.fixture(scope="module")
def sounds(tmp_path_factory):
    folder = tmp_path_factory.mktemp("sounds")
    for ending, seconds in SOUNDS.items():
        encode(folder / f"a.{ending}", f"anoisesrc=d={seconds}:r=48000:seed=1", "-ac 2")
    return folder


@pytest.fixture(scope="module")
def videos(tmp_path_factory):
    folder = tmp_path_factory.mktemp("videos")
    for name, codec in VIDEOS.items():
        encode(folder / name, "testsrc2=d=4:r=25:s=160x120", f"-g 50 -c:v {codec}")
    return folder


def test_every_kind_of_sound_is_counted_and_timed(sounds):
    found = profile_of(sounds)
    dataset, work = found["dataset"], found["media_probe"]["work"]
    assert (dataset["samples"], dataset["exact"], found["loader"]) == (6, True, "speech")
    assert dataset["seconds"] == pytest.approx(sum(SOUNDS.values()), rel=0.01)
    assert work["seconds"] == pytest.approx(dataset["seconds"] / 6)
    assert work["resampled_values"] == pytest.approx(48_000 * work["seconds"], rel=0.01)
    assert min(work[f"{part}_ms"] for part in ("decode", "convert", "spectrogram", "sndfile")) > 0
    assert scan(sounds, "--samples", 600)["seconds"] == pytest.approx(100 * dataset["seconds"])


def test_a_clip_of_sound_is_what_the_flags_say(sounds):
    flags = ("--clip-seconds", 0.5, "--sample-rate", 48_000)
    work = profile_of(sounds, *flags)["media_probe"]["work"]
    assert (work["seconds"], work["resampled_values"]) == (pytest.approx(0.5), 0)


def test_video_is_decoded_from_the_key_frame_before_its_clip(videos):
    found = profile_of(videos, "--frames", 4, "--frame-stride", 2, "--time-limit", "4s")
    dataset, work = found["dataset"], found["media_probe"]["work"]
    assert (dataset["samples"], found["loader"], work["frames_kept"]) == (3, "video", 4)
    assert dataset["seconds"] == pytest.approx(12, rel=0.01)
    # The clip spans 7 frames, and starts on average about half of a group of 50 into one.
    assert work["frames_decoded"] == pytest.approx(7 + 22, rel=0.25)
    assert work["pixels_kept"] == 4 * 160 * 120


def test_no_frame_is_decoded_twice(tmp_path):
    encode(tmp_path / "a.mp4", "testsrc2=d=4:r=25:s=64x64", "-g 20 -bf 3")
    found = profile_of(tmp_path, "--frames", 100, "--frame-stride", 1)
    assert found["media_probe"]["work"]["frames_decoded"] == 100


def test_frames_spread_over_a_video_skip_the_groups_between_them(tmp_path):
    encode(tmp_path / "a.mp4", "testsrc2=d=20:r=25:s=64x64", "-g 10 -preset ultrafast")
    found = profile_of(tmp_path, "--frames", 4, "--clip-seconds", 20)
    assert 4 <= found["media_probe"]["work"]["frames_decoded"] <= 4 * 10


def test_damaged_media_is_named_and_left_out(sounds, videos, tmp_path):
    good = {"good.flac": (sounds / "a.flac").read_bytes()}
    endless = bytearray(good["good.flac"])
    endless[21] |= 0x0F  # the count of samples
    wave = bytearray((sounds / "a.wav").read_bytes())
    struct.pack_into("<I", wave, 24, 2_000_000_000)  # the rate
    bad = {
        "cut.flac": good["good.flac"][:40_000],
        "cut.mp3": (sounds / "a.mp3").read_bytes()[:9000],
        "endless.flac": bytes(endless),
        "fast.wav": bytes(wave),
        "text.wav": b"no sound at all",
    }
    dataset = profile_of(fill(tmp_path / "sound", good | bad))["dataset"]
    assert {each["path"].rpartition("/")[2] for each in dataset["skipped"]} == set(bad)
    assert (dataset["samples"], dataset["seconds"]) == (1, pytest.approx(2))

    whole = {name: (videos / name).read_bytes() for name in VIDEOS}
    cut = {f"cut-{name}": content[: len(content) // 2] for name, content in whole.items()}
    dataset = scan(fill(tmp_path / "video", whole | cut))
    assert {each["path"].rpartition("/")[2] for each in dataset["skipped"]} == set(cut)
    assert "cut-h264.mp4" in refusal(tmp_path / "video/cut-h264.mp4")


def test_a_video_whose_sound_outlasts_it_or_that_starts_late_is_whole(tmp_path):
    picture = "testsrc2=d=3:s=64x64"
    encode(tmp_path / "a.mkv", picture, "-f lavfi -i sine=d=5 -c:a flac -preset 0")
    encode(tmp_path / "b.mkv", picture, "-output_ts_offset 10 -preset 0")
    assert scan(tmp_path)["seconds"] == pytest.approx(6, rel=0.02)


def test_a_playlist_has_nothing_else_opened(sounds, tmp_path):
    with Server() as server:
        playlist = f"#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXTINF:1,\n{server.url}/a.ts\n"
        files = {"a.mp4": playlist, "b.mp4": f"ffconcat version 1.0\nfile {sounds}/a.wav\n"}
        assert "Skipped 2" in refusal(fill(tmp_path, files))
    assert not server.asked


def test_sound_is_found_in_shards_archives_and_manifests(sounds, tmp_path):
    flac = (sounds / "a.flac").read_bytes()
    with tarfile.open(tmp_path / "a.tar", "w") as tar:
        for key in range(5):
            for ending, content in (("flac", flac), ("jpg", jpeg()), ("txt", b"words")):
                member = tarfile.TarInfo(f"{key}.{ending}")
                member.size = len(content)
                tar.addfile(member, io.BytesIO(content))
    write_zip(tmp_path / "a.zip", many("{}.flac", 5, flac))
    segment = {"audio_filepath": str(sounds / "a.opus"), "text": "words", "duration": 2}
    rows = "".join(json.dumps(segment | {"offset": start / 2}) + "\n" for start in range(5))
    table = "path;start;end\n" + f"{sounds}/a.opus;0,5;2,5\n" * 5
    fill(tmp_path, {"a.jsonl": rows, "a.csv": table} | many("bare/{}", 5, flac))
    for name in ("a.tar", "a.zip", "a.jsonl", "a.csv", "bare"):
        found = profile_of(tmp_path / name)
        assert (found["dataset"]["samples"], found["loader"]) == (5, "speech"), name
        assert found["dataset"]["seconds"] == pytest.approx(10), name
        assert found["media_probe"]["work"]["seconds"] == pytest.approx(2), name


def test_speech_corpora_keep_their_splits(sounds, tmp_path):
    flac = (sounds / "a.flac").read_bytes()
    libri = many("train-clean-100/19/{}.flac", 6, flac) | many("dev-other/84/{}.flac", 2, flac)
    assert counts(scan(fill(tmp_path / "libri", libri))) == (6, 2)
    voice = many("clips/{}.mp3", 9, (sounds / "a.mp3").read_bytes())
    for name, rows in (("train", range(5)), ("dev", range(5, 7)), ("validated", range(9))):
        voice[f"{name}.tsv"] = "path\tsentence\n" + "".join(f'{i}.mp3\t"So.\n' for i in rows)
    assert counts(scan(fill(tmp_path / "voice", voice))) == (5, 2)


def slowed(folder, tmp_path, model, factor, *flags):
    """A saved profile whose decoding takes so many times as long as it does once converted."""
    saved = profile_of(folder, "--model", model, "--samples", 2_000_000, *flags)
    probe = saved["media_probe"]
    probe["converted"] = probe["converted"] or {
        "short_side": 256,
        "bytes_per_second": 32_000,
        "cpu_ms_per_second": 10,
        "work": dict(probe["work"]),
    }
    for key in ("decode_ms", "sndfile_ms"):
        probe["work"][key] = factor
    (tmp_path / "job.json").write_text(json.dumps(saved))
    return ("--profile", tmp_path / "job.json")


def test_converting_once_is_priced_against_more_vcpus(sounds, tmp_path):
    job = (*slowed(sounds, tmp_path, "resnet18", 80), "--cloud", "aws", "--epochs", 20)
    plan = run_json("recommend", *job)
    saving = next(each for each in plan["suggestions"] if each["change"] == "convert")
    converted = run_json("recommend", *job, "--convert-media")["recommendation"]
    assert converted["cost_usd"] == saving["candidate"]["cost_usd"]
    assert converted["cost_usd"]["mid"] < plan["recommendation"]["cost_usd"]["mid"] / 2
    assert saving["one_off_usd"] > 0
    seconds = load(tmp_path / "job.json")["dataset"]["seconds"]
    assert run_json("profile", *job[:2], "--convert-media")["dataset"]["bytes"] == pytest.approx(
        32_000 * seconds, rel=0.01
    )


def test_video_is_decoded_by_the_engines_that_each_gpu_has(videos, tmp_path):
    job = (*slowed(videos, tmp_path, "resnet18", 5000), "--samples", 1000)
    saved = load(job[1])
    saved["media_probe"]["work"] |= {"frames_decoded": 100, "pixels_decoded": 100 * 1920 * 1080}

    def rate(gpu, codec):
        saved["dataset"]["media"]["codec"] = codec
        job[1].write_text(json.dumps(saved))
        machine = ("--gpu", gpu, "--vcpus", 8, "--placement", "gpu-decode", "--batch-size", 8)
        return run_json("predict", *job, *machine, "--storage", "ram")["samples_per_s"]["mid"]

    l4, a100, h100 = (rate(gpu, "h264") for gpu in ("l4", "a100-sxm4-40gb", "h100-sxm5-80gb"))
    assert (a100 / l4, h100 / a100) == pytest.approx(
        (5 * 526 / (4 * 768), 7 * 740 / (5 * 526)), rel=0.05
    )
    assert rate("h100-sxm5-80gb", "av1") < rate("l4", "av1") / 1.5  # its host decodes that


def test_a_loader_or_a_model_for_other_data_is_refused(sounds, photos, tmp_path):
    job = slowed(sounds, tmp_path, "resnet18", 1)
    machine = ("--instance", "g5.xlarge")
    assert "speech" in run("predict", *job, *machine, "--loader", "dali", code=2).stderr
    assert "is audio" in run("predict", *job, *machine, "--model", "bert_base", code=2).stderr
    assert profile_of(photos, *job)["loader"] == "pytorch"
    (tmp_path / "config.json").write_text('{"model_type": "whisper"}')
    whisper = run_json("predict", *job, *machine, "--model", tmp_path / "config.json")
    assert stage(whisper, "cpu")["samples_per_s"] > 0


def test_images_need_no_media_libraries(photos, sounds, tmp_path):
    linked = subprocess.check_output(["ldd", BINARY], text=True)
    assert not any(name in linked for name in ("libav", "sndfile", "tiff", "arrow"))
    alone = shutil.copy(BINARY, tmp_path)
    command = [alone, "profile", "--loader", "synthetic", "--data"]
    options = {"env": {"ADVISOR_DATA_DIR": ROOT}, "capture_output": True, "text": True}
    assert subprocess.run([*command, photos], **options).returncode == 0
    assert "install-packages media" in subprocess.run([*command, sounds], **options).stderr
