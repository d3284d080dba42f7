"""A namespace on a real control plane, in which the test does the kubelet's work.

A pod's command runs as a local process. A folder stands for each volume, and a free port of
loopback for the pod's address.
"""

import base64
import os
import re
import signal
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import httpx

from support.processes import wait_for
from support.prometheus import free_port

IMAGE_PATH = f"{Path(sys.executable).parent}:/usr/bin:/bin"
NODES = ["one", "two", "three"]
PORT_ANNOTATION = "localport"
# A pod needs an address to be an endpoint. This one is reserved for examples, and never dialled.
POD_IP = "192.0.2.1"


def add_nodes(plane):
    room = {"cpu": "8", "memory": "32Gi", "pods": "110"}
    for name in NODES:
        metadata = {"name": name, "labels": {"kubernetes.io/hostname": name}}
        plane.create("/api/v1/nodes", {"metadata": metadata, "status": {"allocatable": room}})


class Cluster:
    def __init__(self, plane, folder):
        self.plane, self.folder = plane, folder
        self.namespace = re.sub("[^a-z0-9]", "", folder.name)
        self.core = f"/api/v1/namespaces/{self.namespace}"
        self.containers = []
        self._service_ports = {}
        levels = {f"pod-security.kubernetes.io/{m}": "restricted" for m in ("enforce", "warn")}
        plane.create("/api/v1/namespaces", {"metadata": {"name": self.namespace, "labels": levels}})
        wait_for(lambda: plane.get(f"{self.core}/serviceaccounts/default").is_success)
        self.kubectl("create", "secret", "generic", "tensorsoak", "--from-literal=token=s3cret")

    def kubectl(self, *arguments, input=None):
        """Fails on a warning too."""
        done = self.plane.kubectl(f"--namespace={self.namespace}", *arguments, input=input)
        assert (done.returncode, done.stderr) == (0, "")
        return done.stdout

    def apply(self, manifest):
        self.kubectl("apply", "--filename=-", input=manifest)
        for claim in self.plane.read(f"{self.core}/persistentvolumeclaims")["items"]:
            self._provision(claim)

    def claim(self, name):
        return self.folder / name

    def job(self, name):
        return self.plane.read(f"/apis/batch/v1/namespaces/{self.namespace}/jobs/{name}")

    def pods(self, component):
        path = f"{self.core}/pods?labelSelector=app.kubernetes.io/component={component}"
        return self.plane.read(path)["items"]

    def waiting(self, component, count=1):
        """The pods that are on a node and not yet started, once there are so many."""

        def found():
            pods = [pod for pod in self.pods(component) if pod["status"]["phase"] == "Pending"]
            placed = [pod for pod in pods if pod["spec"].get("nodeName")]
            return placed if len(placed) >= count else None

        return wait_for(found, timeout=120, interval=0.2)

    def start(self, pod):
        self.containers.append(container := Container(self, pod))
        return container

    def end(self, pod, exit_code):
        """Reports that its container has exited."""
        path = f"{self.core}/pods/{pod['metadata']['name']}"
        (spec,) = pod["spec"]["containers"]
        state = {"name": spec["name"], "state": {"terminated": {"exitCode": exit_code}}}
        status = {"phase": "Failed" if exit_code else "Succeeded", "containerStatuses": [state]}
        is_deleted = "deletionTimestamp" in self.plane.read(path)["metadata"]
        self.plane.merge(f"{path}/status", {"status": status})
        if is_deleted:
            self.plane.delete(path, params={"gracePeriodSeconds": 0})

    def endpoints(self, service):
        """The names of the pods that the Service routes to."""
        path = f"/apis/discovery.k8s.io/v1/namespaces/{self.namespace}/endpointslices"
        slices = self.plane.read(f"{path}?labelSelector=kubernetes.io/service-name={service}")
        endpoints = [each for one in slices["items"] for each in one["endpoints"] or []]
        return [each["targetRef"]["name"] for each in endpoints if each["conditions"]["ready"]]

    def service_ports(self):
        """For each Service: its address in the cluster, its selector, and its local port."""
        for service in self.plane.read(f"{self.core}/services")["items"]:
            address = f"{service['metadata']['name']}:{service['spec']['ports'][0]['port']}"
            port = self._service_ports.setdefault(address, free_port())
            yield address, service["spec"]["selector"], port

    def close(self):
        for container in self.containers:
            container.kill()
        self.kubectl("delete", "jobs,deployments", "--all", "--wait=false")

    def _provision(self, claim):
        name = claim["metadata"]["name"]
        if self.claim(name).exists():
            return
        self.claim(name).mkdir()
        spec = {
            "accessModes": claim["spec"]["accessModes"],
            "capacity": claim["spec"]["resources"]["requests"],
            "claimRef": {
                "namespace": self.namespace,
                "name": name,
                "uid": claim["metadata"]["uid"],
            },
            "hostPath": {"path": str(self.claim(name))},
        }
        volume = {"metadata": {"name": f"{self.namespace}-{name}"}, "spec": spec}
        self.plane.create("/api/v1/persistentvolumes", volume)


class Container:
    def __init__(self, cluster, pod):
        self._cluster, self.pod = cluster, pod
        self.name, (self.spec,) = pod["metadata"]["name"], pod["spec"]["containers"]
        self._path = f"{cluster.core}/pods/{self.name}"
        labels = pod["metadata"]["labels"].items()
        behind = [port for _, chosen, port in cluster.service_ports() if chosen.items() <= labels]
        self.port = behind[0] if behind else free_port()
        self.log = cluster.folder / f"{self.name}.log"
        self._process = self._run()
        annotations = {PORT_ANNOTATION: str(self.port)}
        cluster.plane.merge(self._path, {"metadata": {"annotations": annotations}})
        cluster.plane.merge(
            f"{self._path}/status", {"status": {"phase": "Running", "podIP": POD_IP}}
        )

    def get(self, path):
        return httpx.get(f"http://127.0.0.1:{self.port}{path}", trust_env=False)

    def passes(self, probe):
        try:
            return self.get(self.spec[probe]["httpGet"]["path"]).is_success
        except httpx.TransportError:
            return False

    def finish(self, timeout=240):
        """Waits for its exit, and reports and returns the status."""
        code = self._process.wait(timeout)
        self._cluster.end(self.pod, code := 128 - code if code < 0 else code)
        return code

    def evict(self):
        eviction = {"apiVersion": "policy/v1", "kind": "Eviction", "metadata": {"name": self.name}}
        self._cluster.plane.create(f"{self._path}/eviction", eviction)
        return self._stop()

    def delete(self):
        self._cluster.kubectl("delete", "pod", self.name, "--wait=false")
        return self._stop()

    def kill(self):
        with suppress(ProcessLookupError):
            if self._process.poll() is None:
                os.killpg(self._process.pid, signal.SIGKILL)
        self._process.wait()

    def _stop(self):
        """SIGTERM goes to the first process alone, which must end within the grace period."""
        grace = self._cluster.plane.read(self._path)["metadata"]["deletionGracePeriodSeconds"]
        self._process.terminate()
        return self.finish(grace)

    def _run(self):
        words = [*self.spec.get("command", ["tensorsoak"]), *self.spec.get("args", [])]
        variables = {each["name"]: self._local(self._value(each)) for each in self.spec["env"]}
        variables |= {"PATH": IMAGE_PATH, "TENSORSOAK_HOST": "127.0.0.1"}
        with self.log.open("w") as log:
            return subprocess.Popen(
                [*map(self._local, words)],
                cwd=self._cluster.folder,
                env=variables | {"TENSORSOAK_PORT": str(self.port)},
                stdout=log,
                stderr=log,
                start_new_session=True,
            )

    def _value(self, variable):
        match variable:
            case {"valueFrom": {"secretKeyRef": {"name": name, "key": key}}}:
                secret = self._cluster.plane.read(f"{self._cluster.core}/secrets/{name}")
                return base64.b64decode(secret["data"][key]).decode()
            case {"valueFrom": {"fieldRef": {"fieldPath": path}}}:
                section, key = re.fullmatch(r"metadata\.(\w+)\['(.*)'\]", path).groups()
                return self.pod["metadata"][section][key]
        return variable["value"]

    def _local(self, text):
        """With this machine's paths and ports in place of the pod's."""
        local = {f"//{at}": f"//127.0.0.1:{port}" for at, _, port in self._cluster.service_ports()}
        local |= {f"={p['containerPort']}": f"={self.port}" for p in self.spec.get("ports", [])}
        volumes = {volume["name"]: volume for volume in self.pod["spec"].get("volumes", [])}
        for mount in self.spec.get("volumeMounts", []):
            if claim := volumes[mount["name"]].get("persistentVolumeClaim"):
                local[mount["mountPath"]] = str(self._cluster.claim(claim["claimName"]))
        for inside, outside in local.items():
            text = text.replace(inside, outside)
        return text
