"""Real Node programs under --where."""

import json

import numpy as np
import pytest

from support.prometheus import free_port
from support.tfjs import tfjs_variables
from support.tools import require
from support.where import traced, write_program
from tensorsoak_judge.model.storage import load

pytestmark = [pytest.mark.slow, pytest.mark.waits]


@pytest.fixture(autouse=True)
def node():
    require("node")


def test_a_module_and_its_busy_worker_are_traced_under_npm(tmp_path):
    require("npm")
    folder = tmp_path / "an app"
    write_program(
        folder / "main.mjs",
        "import { Worker } from 'node:worker_threads';\n"
        "function inMain(n) { kept.push(new Array(20000).fill(n)); }\n"
        "new Worker('./worker.cjs'); await repeat(inMain); process.exit(0);\n",
    )
    write_program(
        folder / "worker.cjs",
        "function inWorker() { kept.push(new Array(5000).fill(1)); }\n"
        "const never = new Int32Array(new SharedArrayBuffer(4));\n"
        "for (let n = 0; ; n++) {\n"
        "  if (n % 2 === 0) inWorker();\n"
        "  new Array(n % 4 * 150000).fill(n); Atomics.wait(never, 0, 0, 25);\n"
        "}\n",
    )
    (folder / "package.json").write_text(json.dumps({"scripts": {"start": "node main.mjs"}}))
    run = traced(folder, "npm", "start", "--offline", "--no-update-notifier")
    found = [(site["file"], site["line"], site["function"]) for site in run.result["sites"]]
    assert found == [("main.mjs", 6, "inMain"), ("worker.cjs", 5, "inWorker")]
    assert run.result["unaccounted"] == []
    # The live heap holds none of the worker's garbage, and so moves only with the two sites.
    target = run.result["sites"][0]["target"]
    own = [one for one in load(run.out / "samples.csv").series if one.target == target]
    (heap,) = (one.values for one in own if one.metric == "live_bytes")
    rest = heap - sum(one.values for one in own if one.site)
    assert np.ptp(np.quantile(rest, [0.15, 0.85])) < 2**20


def test_buffers_are_reported_as_buffers(tmp_path):
    write_program(
        tmp_path / "job.js", "repeat(() => kept.push(Buffer.alloc(99999).subarray(0, 9)))"
    )
    run = traced(tmp_path, "node", "job.js")
    assert (run.status, run.functions) == (1, [])
    assert run.result["summary"].startswith("Leak: Buffers keep ")


def test_a_heap_that_is_only_being_sized_is_clean(tmp_path):
    write_program(
        tmp_path / "job.js",
        "repeat((n) => { kept[n % 30] = new Array(50000).fill(n); }, 400)",
    )
    run = traced(tmp_path, "node", "job.js")
    assert run.status == 0, run.text


def test_the_line_of_an_undisposed_tensor_is_named(tmp_path):
    write_program(
        tmp_path / "job.js",
        "const tf = require('@tensorflow/tfjs-node');\n"
        "repeat(function step(n) {\n"
        "  const x = tf.tensor([n, 1]);\n"
        "  x.square();\n"
        "  x.dispose();\n"
        "});\n",
    )
    run = traced(tmp_path, "node", "job.js", env=tfjs_variables())
    (site,) = run.result["sites"]
    assert (site["line"], site["source"], site["unit"]) == (8, "x.square();", "tensors")
    assert 0 < site["rate_per_second"] < 1.5 / 0.05
    assert run.result["diagnosis"] == "logical_leak"


def test_after_a_rollover_no_line_is_blamed(tmp_path):
    write_program(
        tmp_path / "job.js",
        "const tf = require('@tensorflow/tfjs-node');\n"
        "const url = `http://127.0.0.1:${process.env.TENSORSOAK_PORT}/v1/counter`;\n"
        "const headers = { 'content-type': 'application/json' };\n"
        "const body = JSON.stringify({ next_id: 2 ** 31 - 50 });\n"
        "fetch(url, { method: 'POST', headers, body }).then(() =>\n"
        "  repeat((n) => tf.tidy(() => void tf.tensor([n, 1]).square())));\n",
    )
    variables = {"TENSORSOAK_TFJS": "rehearse", "TENSORSOAK_PORT": str(free_port())}
    run = traced(tmp_path, "node", "job.js", env=tfjs_variables() | variables)
    assert (run.status, run.functions) == (1, [])
    assert "IDs have rolled over" in run.result["summary"]
