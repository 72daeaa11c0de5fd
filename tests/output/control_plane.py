"""A real Kubernetes control plane on loopback. It has no kubelet: pods are bound, and never run."""

import contextlib
import http.client
import json
import secrets
import socket
import ssl
import subprocess
import time

from conftest import program

VERSION = "1.34.3"
PATIENCE_S = 180
FAST_CLIENT = ("--kube-api-qps=2000", "--kube-api-burst=2000")


def free_ports(count):
    with contextlib.ExitStack() as held:
        sockets = [held.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(count)]
        return [each.getsockname()[1] for each in sockets]


class ControlPlane(contextlib.ExitStack):
    """etcd, the API server, the scheduler and the Job controller, with keys made for the run."""

    def __init__(self, folder):
        super().__init__()
        self.folder, self.processes = folder, {}
        self.env = {"HOME": str(folder), "KUBECONFIG": str(folder / "kubeconfig")}
        self.token = secrets.token_hex(16)
        self.client = program("kubectl", f"kubernetes-client={VERSION}")

    def start(self):
        port, store_port, peer_port = free_ports(3)
        self.make_credentials(port)
        store, peer = (f"http://127.0.0.1:{each}" for each in (store_port, peer_port))
        self.spawn(
            program("etcd", "etcd=3.4.16"),
            *(f"--{flag}={store}" for flag in ("listen-client-urls", "advertise-client-urls")),
            *(f"--{flag}={peer}" for flag in ("listen-peer-urls", "initial-advertise-peer-urls")),
            f"--initial-cluster=default={peer}",
            "--unsafe-no-fsync",
        )
        server = f"kubernetes-server={VERSION}"
        self.spawn(
            program("kube-apiserver", server),
            f"--etcd-servers={store}",
            f"--secure-port={port}",
            "--bind-address=127.0.0.1",
            "--advertise-address=127.0.0.1",
            "--endpoint-reconciler-type=none",
            "--service-cluster-ip-range=10.0.0.0/24",
            "--tls-cert-file=cert.pem",
            "--tls-private-key-file=key.pem",
            "--token-auth-file=tokens.csv",
            "--service-account-issuer=test",
            "--service-account-key-file=cert.pem",
            "--service-account-signing-key-file=key.pem",
            # The first keeps a namespace's pods to its own nodes. The second would mark each node
            # as not ready, until its kubelet said otherwise.
            "--enable-admission-plugins=PodNodeSelector",
            "--disable-admission-plugins=TaintNodesByCondition",
        )
        trust = ssl.create_default_context(cafile=self.folder / "cert.pem")
        self.connection = http.client.HTTPSConnection("127.0.0.1", port, context=trust)
        self.callback(self.connection.close)
        self.wait_for(self.is_ready, "the API server to start")
        shared = ("--kubeconfig=kubeconfig", "--leader-elect=false", "--secure-port=0")
        self.spawn(program("kube-scheduler", server), *shared, *FAST_CLIENT)
        controllers = "--controllers=job-controller,serviceaccount-controller"
        self.spawn(program("kube-controller-manager", server), controllers, *shared, *FAST_CLIENT)

    def make_credentials(self, port):
        make = (
            "openssl req -x509 -newkey rsa:2048 -nodes -keyout key.pem -out cert.pem -subj /CN=test"
            " -addext subjectAltName=IP:127.0.0.1"
        )
        subprocess.run(make.split(), cwd=self.folder, check=True, capture_output=True)
        (self.folder / "tokens.csv").write_text(f"{self.token},test,test,system:masters\n")
        cluster = {"server": f"https://127.0.0.1:{port}", "certificate-authority": "cert.pem"}
        config = {
            "apiVersion": "v1",
            "kind": "Config",
            "clusters": [{"name": "test", "cluster": cluster}],
            "users": [{"name": "test", "user": {"token": self.token}}],
            "contexts": [{"name": "test", "context": {"cluster": "test", "user": "test"}}],
            "current-context": "test",
        }
        (self.folder / "kubeconfig").write_text(json.dumps(config))

    def spawn(self, *command):
        log = self.folder / f"{len(self.processes)}.log"
        with log.open("w") as file:
            process = subprocess.Popen(
                command, cwd=self.folder, env=self.env, stdout=file, stderr=file
            )
        self.processes[log] = self.enter_context(process)
        self.callback(process.kill)

    def is_ready(self):
        try:
            return self.request("GET", "/readyz")[0] == 200
        except OSError:
            self.connection.close()
            return False

    def wait_for(self, condition, what):
        self.connection.close()  # the server drops an idle one, and a request opens another
        end = time.monotonic() + PATIENCE_S
        while not (found := condition()):
            for log, process in self.processes.items():
                assert process.poll() is None, log.read_text()[-3000:]
            assert time.monotonic() < end, f"gave up waiting for {what}: see {self.folder}"
            time.sleep(0.25)
        return found

    def request(self, method, path, body=None):
        headers = {"Authorization": f"Bearer {self.token}", "Content-Type": "application/json"}
        self.connection.request(method, path, body and json.dumps(body), headers)
        response = self.connection.getresponse()
        return response.status, response.read()

    def create(self, path, body):
        status, answer = self.request("POST", f"{path}?fieldValidation=Strict", body)
        assert status == 201, answer

    def items(self, path):
        status, answer = self.request("GET", path)
        assert status == 200, answer
        return json.loads(answer)["items"]

    def kubectl(self, *args, **options):
        command = [self.client, *map(str, args)]
        return subprocess.run(command, env=self.env, capture_output=True, text=True, **options)
