"""tfjs-node uploads a tensor on first use, so a healthy native count can climb for a long time."""

import json

import pytest

from support.processes import run_cli
from support.tfjs_programs import MIN_ID, running_example

pytestmark = [pytest.mark.slow, pytest.mark.waits]

# Loads a data set as tensors, then trains over it at 100 a second, with four handles each.
TRAIN = """const tf = require("@tensorflow/tfjs-node");
    const data = Array.from({length: 30000}, (_, i) => tf.tensor1d([i, 1, 2, 3]));
    const start = Date.now();
    let used = 0;
    setInterval(() => {
        while (used < (Date.now() - start) / 10)
            tf.tidy(() => void data[used++ % data.length].square().sum().dataSync());
    }, 20);"""


def judged(server):
    server.status_when(lambda status: status["native"])
    done = run_cli("judge", server.url + "/metrics", "--duration", "15s", "--json")
    assert done.stdout, done.stderr
    return done.returncode, json.loads(done.stdout)


def test_uploads_are_no_native_leak():
    with running_example("", ["-e", TRAIN]) as server:
        _, result = judged(server)
        status = server.status()
    assert 1000 < status["native"] < status["logical"]
    verdicts = {series["role"]: series["verdict"] for series in result["series"]}
    assert verdicts["native"] == "clean"
    assert result["diagnosis"] != "native_leak"


def test_the_rollover_is_found_among_them():
    with running_example("rehearse", ["-e", TRAIN]) as server:
        server.post("/v1/counter", json={"next_id": MIN_ID}).raise_for_status()
        status, result = judged(server)
    assert (status, result["diagnosis"]) == (1, "native_leak")
