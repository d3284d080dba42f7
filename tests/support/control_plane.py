"""A real Kubernetes control plane on loopback, with a kubeconfig that names no other cluster."""

import json
import os
import secrets
import ssl
import subprocess
from contextlib import ExitStack, contextmanager

import httpx

from support.processes import wait_for
from support.prometheus import free_port
from support.tools import require

# Not node-lifecycle, which would evict every pod from nodes that send no heartbeat.
CONTROLLERS = (
    "job,deployment,replicaset,endpointslice,serviceaccount,garbagecollector,"
    "persistentvolume-binder"
)


class ControlPlane(httpx.Client):
    def __init__(self, folder, url, token):
        authority = folder / "apiserver.crt"
        super().__init__(
            base_url=url,
            headers={"authorization": f"Bearer {token}"},
            verify=ssl.create_default_context(cafile=authority),
            timeout=30,
            trust_env=False,
        )
        self.kubeconfig = folder / "kubeconfig"
        cluster = {"server": url, "certificate-authority": str(authority)}
        config = {
            "apiVersion": "v1",
            "kind": "Config",
            "clusters": [{"name": "test", "cluster": cluster}],
            "users": [{"name": "test", "user": {"token": token}}],
            "contexts": [{"name": "test", "context": {"cluster": "test", "user": "test"}}],
            "current-context": "test",
        }
        self.kubeconfig.write_text(json.dumps(config))

    def is_ready(self):
        try:
            return self.get("/readyz").is_success
        except httpx.TransportError:
            return False

    def read(self, path):
        return self.get(path).raise_for_status().json()

    def create(self, path, body):
        answer = self.post(path, json=body)
        assert answer.is_success, answer.text

    def merge(self, path, patch):
        kind = {"content-type": "application/strategic-merge-patch+json"}
        answer = self.patch(path, json=patch, headers=kind)
        assert answer.is_success, answer.text

    def kubectl(self, *arguments, input=None):
        command = [require("kubectl"), f"--kubeconfig={self.kubeconfig}", *map(str, arguments)]
        variables = _environment(self.kubeconfig.parent)
        return subprocess.run(command, input=input, env=variables, capture_output=True, text=True)


def _environment(folder):
    """No KUBECONFIG, proxy or in-cluster variable of the caller's."""
    return {"PATH": os.environ["PATH"], "HOME": str(folder)}


@contextmanager
def _running(folder, program, *flags):
    with (
        (folder / f"{program}.log").open("w") as log,
        subprocess.Popen(
            [require(program), *flags], cwd=folder, env=_environment(folder), stdout=log, stderr=log
        ) as process,
    ):
        try:
            yield
        finally:
            process.kill()


@contextmanager
def running_control_plane(folder):
    """etcd, the API server, the controller manager and the scheduler. Each logs to `folder`."""
    etcd, peer = (f"http://127.0.0.1:{free_port()}" for _ in range(2))
    port, token = free_port(), secrets.token_hex()
    (folder / "tokens.csv").write_text(f"{token},test,test,system:masters\n")
    certificate = (
        "req -x509 -newkey rsa:2048 -nodes -days 1 -subj /CN=test"
        " -addext subjectAltName=IP:127.0.0.1 -keyout apiserver.key -out apiserver.crt"
    )
    subprocess.run(
        [require("openssl"), *certificate.split()], cwd=folder, check=True, capture_output=True
    )
    with ExitStack() as stack:

        def start(*command):
            stack.enter_context(_running(folder, *command))

        start(
            "etcd",
            f"--listen-client-urls={etcd}",
            f"--advertise-client-urls={etcd}",
            f"--listen-peer-urls={peer}",
            f"--initial-advertise-peer-urls={peer}",
            f"--initial-cluster=default={peer}",
        )
        start(
            "kube-apiserver",
            f"--etcd-servers={etcd}",
            "--bind-address=127.0.0.1",
            "--advertise-address=127.0.0.1",
            f"--secure-port={port}",
            "--endpoint-reconciler-type=none",
            "--tls-cert-file=apiserver.crt",
            "--tls-private-key-file=apiserver.key",
            "--token-auth-file=tokens.csv",
            "--authorization-mode=RBAC",
            "--service-account-issuer=test",
            "--service-account-key-file=apiserver.key",
            "--service-account-signing-key-file=apiserver.key",
            "--disable-admission-plugins=TaintNodesByCondition",
        )
        plane = stack.enter_context(ControlPlane(folder, f"https://127.0.0.1:{port}", token))
        wait_for(plane.is_ready, timeout=120, interval=0.2)
        as_client = [f"--kubeconfig={plane.kubeconfig}", "--secure-port=0", "--leader-elect=false"]
        start("kube-controller-manager", *as_client, f"--controllers={CONTROLLERS}")
        start("kube-scheduler", *as_client)
        yield plane
