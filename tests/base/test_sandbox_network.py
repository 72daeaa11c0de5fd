"""A rehearsed command can read from the hub, and can send nothing anywhere."""

import socket
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
import sandbox_bench
from sandbox_bench import on

from conftest import python_with

bench, programs = sandbox_bench.bench, sandbox_bench.programs

WEIGHTS = bytes(range(256)) * 4096
COMMIT = "c" * 40


class Handler(BaseHTTPRequestHandler):
    """A hub; and on another port its file store, a bucket or a tracker."""

    def answer(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.server.seen.append((self.command, self.path, self.headers["Authorization"]))
        status, headers, content = 200, {"ETag": '"e"', "X-Repo-Commit": COMMIT}, body or b"{}"
        if self.path.startswith("/store/"):
            headers, content = {"ETag": '"other"'}, WEIGHTS
            if self.headers["Range"] and "whole" not in self.path:
                first, last = map(int, self.headers["Range"][6:].split("-"))
                status, content = 206, WEIGHTS[first : last + 1]
        elif self.path.endswith((".safetensors", ".bin")):
            status = 302
            headers |= {"Location": f"{self.server.store}/store{self.path}", "X-Xet-Hash": "h"}
            headers |= {"X-Linked-Size": len(WEIGHTS), "X-Linked-Etag": '"linked"'}
        elif "/tree/" in self.path:
            headers["Link"] = f'<{self.server.url}/api/next>; rel="next"'
        self.send_response(status)
        for name, value in (headers | {"Content-Length": len(content)}).items():
            self.send_header(name, value)
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(content)

    do_GET = do_HEAD = do_POST = do_PUT = do_DELETE = answer

    def log_message(self, *_):
        pass


@pytest.fixture
def servers(bench):
    # The second has an address that the command's own loopback does not stand for.
    hub, other = (ThreadingHTTPServer((host, 0), Handler) for host in ("127.0.0.1", "127.0.0.2"))
    for server in (hub, other):
        server.seen, server.host = [], "{}:{}".format(*server.server_address)
        server.url = f"http://{server.host}"
        server.handle_error = lambda *_: None  # a reply may be cut short
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
    hub.store = other.url
    bench.env |= {"HF_ENDPOINT": hub.url, "HF_TOKEN": "secret"}
    yield hub, other
    for server in (hub, other):
        server.shutdown()
        server.server_close()


PRELUDE = """
import http.client, os, socket, sys, urllib.request
HUB = os.environ["HF_ENDPOINT"]
def ask(method, url, data=None, **headers):
    try:
        reply = urllib.request.urlopen(urllib.request.Request(url, data, headers, method=method))
    except urllib.error.HTTPError as error:
        reply = error
    return reply.status, reply.read(), reply.headers
def tunnel(host):
    through = http.client.HTTPConnection(os.environ["https_proxy"][7:])
    through.set_tunnel(host)
    through.request("PUT", "/tunnelled", b"x" * 3000000)
    return len(through.getresponse().read())
def refused(call, *args):
    try:
        call(*args)
    except OSError:
        return True
"""


@on("root", "user", "apparmor")
def test_the_hub_can_be_read_but_not_its_weights(bench, servers):
    hub, store = servers
    script = """
WEIGHTS = bytes(range(256)) * 4096
file = HUB + "/org/name/resolve/main/"
assert ask("GET", file + "config.json", Authorization="Bearer own")[:2] == (200, b"{}")
status, _, about = ask("HEAD", file + "model.safetensors")
assert (status, about["Content-Length"], about["X-Linked-Etag"]) == (200, "1048576", '"linked"')
assert about["X-Repo-Commit"] and not about["Location"] and not about["X-Xet-Hash"]
for name in ("model.safetensors", "whole.safetensors"):
    assert ask("GET", file + name, Range="bytes=8-99999")[:2] == (206, WEIGHTS[8:100000])
for headers in ({}, {"Range": "bytes=0-"}, {"Range": "bytes=0-99999999"}):
    assert ask("GET", file + "pytorch_model.bin", **headers)[0] == 403
pieces = [ask("GET", file + "big.bin", Range="bytes=0-9999999")[0] for _ in range(4)]
assert pieces == [206, 206, 206, 403]
status, content, about = ask("GET", HUB + "/datasets/org/set/resolve/main/tokens.bin")
assert (status, content) == (200, WEIGHTS) and about["X-Repo-Commit"]
assert ask("GET", HUB + "/api/datasets/org/set/tree/main")[2]["Link"].startswith(f"<{HUB}/api/")
assert ask("POST", HUB + "/api/datasets/org/set/paths-info/main", b"paths=a")[1] == b"paths=a"
made = ask("POST", HUB + "/api/repos/create", b'{"name": "new", "organization": "org"}')
assert b"/org/new" in made[1]
for method, path in (("POST", "models/org/name/commit/main"), ("DELETE", "repos/delete"),
                     ("POST", "models/org/name/paths-info/../commit/main"), ("PUT", "a")):
    assert ask(method, f"{HUB}/api/{path}", b"x" * 1000000)[0] == 403
"""
    found = bench.python(PRELUDE + script)["findings"]
    assert "pytorch_model.bin" in found["sandbox-refused-weights"]
    assert "commit/main" in found["sandbox-refused-uploads"]
    assert [path for method, path, _ in hub.seen if method not in ("GET", "HEAD")] == [
        "/api/datasets/org/set/paths-info/main"
    ]
    added = "Bearer secret" if bench.machine.has_namespaces else None
    assert [token for *_, token in hub.seen[:2]] == ["Bearer own", added]
    assert store.seen and not any(token or "pytorch_model" in path for _, path, token in store.seen)


@on("root", "user", "docker", "no-landlock")
def test_a_tracker_gets_nothing_and_the_loopback_works(bench, servers):
    hub, tracker = servers
    bench.env |= {"MLFLOW_TRACKING_URI": tracker.url, "WANDB_MODE": "online"}
    script = """
tracker, hub_port, udp_port = sys.argv[1], int(sys.argv[2]), int(sys.argv[3])
assert os.environ["WANDB_MODE"] == "disabled" and "MLFLOW_TRACKING_URI" not in os.environ
assert ask("POST", f"http://{tracker}/log", b"loss")[0] == 403 and refused(tunnel, tracker)
assert refused(socket.create_connection, ("127.0.0.1", hub_port))
datagrams = socket.socket(type=socket.SOCK_DGRAM)
refused(datagrams.sendto, b"loss", ("127.0.0.1", udp_port))
refused(datagrams.sendmsg, [b"loss"], [], 0, ("127.0.0.1", udp_port))
store = socket.create_server(("", 0))
assert socket.gethostbyname(socket.gethostname()) == "127.0.0.1"
socket.create_connection((socket.gethostname(), store.getsockname()[1])).send(b"rank")
assert store.accept()[0].recv(9) == b"rank"
"""
    with socket.socket(type=socket.SOCK_DGRAM) as metrics:
        metrics.bind(("127.0.0.1", 0))
        ran = bench.python(
            PRELUDE + script, tracker.host, hub.server_port, metrics.getsockname()[1]
        )
        with pytest.raises(BlockingIOError):
            metrics.recv(9, socket.MSG_DONTWAIT)
    assert not tracker.seen and not hub.seen
    assert f"--reach {tracker.host}" in ran["findings"]["sandbox-refused-hosts"]


@on("user", "apparmor")
def test_a_named_host_is_reached_in_full(bench, servers):
    hub, bucket = servers
    script = """
assert ask("PUT", f"http://{sys.argv[1]}/a?b", b"data")[:2] == (200, b"data")
assert tunnel(sys.argv[1]) == 3000000 and refused(tunnel, sys.argv[2])
assert ask("GET", HUB + "/api/models")[0] == 200
"""
    bench.python(PRELUDE + script, bucket.host, hub.host, options=[bucket.host, "127.0.0.1:1"])
    assert [path for _, path, _ in bucket.seen] == ["/a?b", "/tunnelled"]
    assert "is no host" in bench.run("sandbox-driver", "s3://data", "--", "true", code=2)


@on("user")
def test_the_users_proxy_serves_the_hub_and_its_absence_is_named(bench, servers):
    hub, proxy = servers
    script = PRELUDE + "print(ask('GET', HUB + '/api/models')[0])"
    bench.env["http_proxy"] = proxy.url
    assert bench.python(script)["lines"] == ["200"]
    assert [path for _, path, _ in proxy.seen] == [f"{hub.url}/api/models"] and not hub.seen
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        bench.env["http_proxy"] = f"http://127.0.0.1:{deaf.getsockname()[1]}"
        ran = bench.python(script)
    assert ran["lines"] == ["502"] and hub.url in ran["findings"]["sandbox-hub-unreachable"]


@on("user", "apparmor")
def test_a_traced_command_keeps_its_network(bench, servers):
    hub, other = servers
    script = "ask('POST', sys.argv[1], b'x'); print(HUB, os.environ['WANDB_MODE'])"
    ran = bench.python(PRELUDE + script, other.url, options=["everywhere"])
    assert ran["lines"] == [f"{hub.url} disabled"] and len(other.seen) == 1


@on("root", "docker")
def test_pytorch_and_the_hubs_own_client(bench, servers):
    hub, _ = servers
    script = """
import os, torch, huggingface_hub as hub
torch.distributed.init_process_group("gloo")
assert sum(torch.utils.data.DataLoader(range(9), num_workers=2, batch_size=3)).sum() == 36
torch.save(torch.ones(1), "last.pt")
assert open(hub.hf_hub_download("org/name", "config.json")).read() == "{}"
try:
    hub.hf_hub_download("org/name", "model.safetensors")
except Exception as error:
    print("downloads no weights" in str(error), hub.create_repo("org/new").repo_id)
"""
    bench.write({"train.py": script})
    command = (python_with("torch"), "-m", "torch.distributed.run", "--standalone", "train.py")
    ran = bench.run("sandbox-driver", "--", *command)
    assert (ran["code"], ran["lines"]) == (0, ["True org/new"]), ran["errors"]
    assert [path.name for path in bench.files.rglob("*") if path.is_file()] == ["train.py"]
    assert {method for method, *_ in hub.seen} == {"GET", "HEAD"}
