"""--model ORG/NAME, against a hub on loopback."""

import json
import os
import subprocess

import pytest

from conftest import python_with, run, run_json
from loopback import Handler, Server

pytestmark = pytest.mark.usefixtures("two_clouds")

CONFIG = {"model_type": "llama", "num_hidden_layers": 1}
PARAMETERS = 2 * 32000 * 4096 + 4096 * (4 * 4096 + 3 * 11008 + 3)
FILE = "/lab/net/resolve/main/config.json"
ADAPTER = {"peft_type": "LORA", "base_model_name_or_path": "lab/base"}
COMMIT = {"X-Repo-Commit": "c0ffee" + "0" * 34}


@pytest.fixture
def hub(tmp_path, monkeypatch, no_proxy):
    for name in [n for n in os.environ if n.startswith(("HF_", "HUGGING", "TRANSFORMERS_"))]:
        monkeypatch.delenv(name)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HF_HOME", str(tmp_path / "home"))
    with Server() as server:
        monkeypatch.setenv("HF_ENDPOINT", server.url + "/")
        yield server


def parameters(name="lab/net"):
    return run_json("profile", "--model", name, "--no-gpu-probe")["model"]["parameters"]


def error(name="lab/net"):
    return " ".join(run("profile", "--model", name, code=2).stderr.split())


def refusal(status, code):
    return lambda request: request.send("", status, {"X-Error-Code": code, **COMMIT})


def test_only_the_config_is_fetched_and_nothing_is_written(hub, tmp_path):
    hub.routes[FILE] = CONFIG
    assert parameters() == PARAMETERS
    assert hub.asked == [FILE] and list(tmp_path.iterdir()) == []


def test_the_token_goes_to_the_hub_and_to_no_other_host(hub, tmp_path, monkeypatch):
    seen = []

    def answer(body, status, headers=()):
        def send(request):
            seen.append(request.headers["Authorization"])
            request.send(body, status, headers)

        return send

    (tmp_path / "home").mkdir()
    (tmp_path / "home/token").write_text("from-file\n")
    with Server() as store:
        hub.routes[FILE] = answer("", 307, {"Location": "/moved?etag=1"})
        hub.routes["/moved"] = answer("", 302, {"Location": store.url + "/blob"})
        store.routes["/blob"] = answer(CONFIG, 200)
        assert parameters() == PARAMETERS
        monkeypatch.setenv("HF_TOKEN", "from-variable")
        assert parameters() == PARAMETERS
    assert seen == [*["Bearer from-file"] * 2, None, *["Bearer from-variable"] * 2, None]


@pytest.mark.parametrize(
    ("status", "code", "token", "says"),
    [
        (401, "GatedRepo", "", "hf auth login"),
        (403, "GatedRepo", "secret", "your token has no access"),
        (401, "RepoNotFound", "", "Check the name"),
        (404, "EntryNotFound", "", "no config.json"),
        (418, "", "secret", "status 418"),
    ],
)
def test_a_refusal_gets_its_remedy(status, code, token, says, hub, monkeypatch):
    monkeypatch.setenv("HF_TOKEN", token)
    hub.routes[FILE] = refusal(status, code)
    message = error()
    assert says in message and "lab/net" in message and "secret" not in message


def test_a_hub_that_hangs_up_loops_or_sends_a_web_page_is_named(hub):
    hub.routes[FILE] = lambda request: setattr(request, "close_connection", True)
    assert "out of reach" in error()
    hub.routes[FILE] = lambda request: request.send("", 302, {"Location": "config.json"})
    assert "status 302" in error()
    hub.routes[FILE] = "<html>Sign in to the network</html>"
    assert "lab/net/config.json" in error()


def test_an_adapter_points_to_its_base_model(hub, tmp_path):
    hub.routes["/adapter_config.json"] = ADAPTER
    (tmp_path / "tuned").mkdir()
    (tmp_path / "tuned/adapter_config.json").write_text(json.dumps(ADAPTER))
    for name in ("lab/net", "tuned"):
        assert "--model lab/base, with --lora" in error(name)


def test_a_local_path_wins_and_a_mistyped_one_is_called_so(hub, tmp_path):
    (tmp_path / "lab/net").mkdir(parents=True)
    assert "folder with a config.json" in error()
    (tmp_path / "lab/net/config.json").write_text(json.dumps(CONFIG))
    assert parameters() == PARAMETERS
    for name in ("./lab/nett", "lab/net/a/b", "lab/model.gguf"):
        assert "no model that we can read" in error(name)
    assert hub.asked == []
    assert "the folder 'lab' exists" in error("lab/nett")
    hub.routes["/lab/other/resolve/main/config.json"] = CONFIG
    assert parameters("lab/other") == PARAMETERS


def test_a_repository_of_timms_is_built_by_timm(hub):
    hub.routes[FILE] = {"architecture": "resnet18", "pretrained_cfg": {}}
    flags = ("--model", "lab/net", "--python", "/usr/bin/python3")
    assert "has no torch" in run("profile", *flags, code=2).stderr


def test_offline_nothing_is_asked(hub, monkeypatch):
    hub.routes[FILE] = CONFIG
    monkeypatch.setenv("HF_HUB_OFFLINE", "yes")
    assert "HF_HUB_OFFLINE" in error() and hub.asked == []


def test_the_cache_that_huggingface_hub_wrote_is_read(hub, tmp_path, monkeypatch):
    def found(body):
        return lambda request: request.send(body, 200, {"ETag": '"abc"', **COMMIT})

    def head(request):
        request.close_connection = True  # so that the body is never taken for another reply
        request.do_GET()

    monkeypatch.setattr(Handler, "do_HEAD", head, raising=False)
    hub.routes[FILE] = found(CONFIG)
    hub.routes["/tuned/resolve/main/adapter_config.json"] = found(ADAPTER)
    hub.routes["/tuned/resolve/main/config.json"] = refusal(404, "EntryNotFound")
    script = """if True:
        import contextlib, huggingface_hub as hub
        hub.hf_hub_download("lab/net", "config.json")
        hub.hf_hub_download("lab/tuned", "adapter_config.json")
        with contextlib.suppress(hub.errors.EntryNotFoundError):
            hub.hf_hub_download("lab/tuned", "config.json")
        """
    subprocess.run([python_with("torch"), "-B", "-c", script], check=True)
    hub.asked.clear()
    assert parameters() == PARAMETERS
    assert "lab/base" in error("lab/tuned")
    (tmp_path / "home/hub").rename(tmp_path / "elsewhere")
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("PLACE", "where")
    monkeypatch.setenv("HF_HUB_CACHE", "~/else${PLACE}")
    assert parameters() == PARAMETERS and hub.asked == []
