"""The cure reaches every worker thread, however the package was loaded and the worker started."""

import json
import shutil

import pytest

from support.prometheus import free_port
from support.tfjs import BINDING, PACKAGE, tfjs_node
from support.tfjs_programs import messages, run_node

pytestmark = pytest.mark.slow

LOAD = f"require({json.dumps(str(PACKAGE))});"
# The real binding, without the seconds that tfjs-node's JavaScript takes to load. Each thread that
# has the package says on stderr whether the cure is on.
TRAIN = "require('./tfjs_binding.node').createTensor([], 3, new Int32Array(1));"
REQUIRE_IN_ESM = """import {createRequire} from "node:module";
    const require = createRequire(process.cwd() + "/");"""
STARTS = [
    "new Worker('./train.cjs')",
    "new Worker('./train.mjs')",
    "new Worker(require('node:url').pathToFileURL('train.cjs'), {argv: ['a']})",
    f"new Worker({json.dumps(TRAIN)}, {{eval: true}})",
    f"new Worker(new URL('data:text/javascript,' + {json.dumps(REQUIRE_IN_ESM + TRAIN)}))",
    "new Worker('./train.cjs', {execArgv: []})",
    "new Worker('./train.cjs', {env: {}})",
    "new Worker('./train.cjs', {env: require('node:worker_threads').SHARE_ENV})",
    "new Worker('./train.mjs', {execArgv: ['--no-warnings'], env: {NODE_OPTIONS: ''}})",
    "new (class extends Worker {})('./train.cjs')",
    "new Worker('./nest.cjs', {execArgv: [], env: {}})",
]
WORKER = "const {Worker} = require('node:worker_threads');"
IN_TURN = """(async () => {
    for (const start of [%s]) await require("node:events").once(start(), "exit");
})();"""


@pytest.fixture
def folder(tmp_path):
    shutil.copy(tfjs_node() / BINDING, tmp_path)
    (tmp_path / "train.cjs").write_text(TRAIN)
    (tmp_path / "train.mjs").write_text(REQUIRE_IN_ESM + TRAIN)
    (tmp_path / "nest.cjs").write_text(WORKER + "new Worker('./train.cjs', {env: {}})")
    return tmp_path


def run(folder, code, *flags, name="main.cjs", mode="cure", **variables):
    (folder / name).write_text(code)
    return run_node(*flags, name, mode=mode, preload=None, cwd=folder, **variables)


def said(done):
    return [message.partition(";")[0] for message in messages(done.stderr)]


@pytest.mark.parametrize(
    ("name", "opening", "flags", "options"),
    [
        ("main.cjs", LOAD + WORKER, [], ""),
        (
            "main.mjs",
            f'import "{PACKAGE}/index.js"; import {{Worker}} from "node:worker_threads";'
            + REQUIRE_IN_ESM,
            [],
            "",
        ),
        ("main.cjs", WORKER, ["--require", PACKAGE], ""),
        ("main.cjs", WORKER, ["--import", PACKAGE / "index.js"], ""),
        ("main.cjs", WORKER, [], f"--require={PACKAGE} --max-old-space-size=900"),
    ],
    ids=["first line", "first import", "--require", "--import", "NODE_OPTIONS"],
)
def test_every_kind_of_worker_is_cured(folder, name, opening, flags, options):
    code = opening + IN_TURN % ", ".join(f"() => {start}" for start in STARTS)
    done = run(folder, code, *flags, name=name, NODE_OPTIONS=options)
    assert (done.returncode, said(done)) == (0, ["curing tfjs-node"] * len(STARTS)), done.stderr


@pytest.mark.parametrize(("mode", "leaked"), [("rehearse", 2), ("rehearse,cure", 0)])
def test_a_worker_that_trains_past_the_wrap_leaks_unless_it_is_cured(folder, mode, leaked):
    port = free_port()
    (folder / "tf.cjs").write_text(f"""
        require("node:util").isNullOrUndefined ??= (value) => value == null;
        const tf = require({json.dumps(str(tfjs_node() / "node_modules/@tensorflow/tfjs-node"))});
        const jump = {{method: "POST", body: '{{"next_id": -100}}'}};
        fetch("http://127.0.0.1:{port}/v1/counter", jump).then(() => {{
            tf.tidy(() => void tf.scalar(3).square());
            console.log(tf.backend().getNumOfTFTensors());
        }});""")
    code = LOAD + WORKER + "new Worker('./tf.cjs', {execArgv: [], env: {}})"
    done = run(folder, code, mode=mode, TENSORSOAK_PORT=str(port))
    assert done.stdout == f"{leaked}\n", done.stderr


def test_a_worker_sees_what_it_would_without_the_package(folder):
    (folder / "mine.cjs").write_text("globalThis.preloaded = true")
    (folder / "show.cjs").write_text("""console.log(JSON.stringify([
        require.main === module, process.argv.slice(1), require("node:worker_threads").workerData,
        process.env, globalThis.preloaded, typeof gc, process.noDeprecation]))""")
    code = f"""{WORKER}
        for (const options of [{{execArgv: "a"}}, {{execArgv: ["--title=a"]}}, {{env: 1}}]) {{
            try {{ new Worker("./show.cjs", options) }} catch (e) {{ console.log(e.message) }}
        }}
        const worker = new Worker("./show.cjs", {{argv: ["a"], workerData: 7}});
        console.log(worker instanceof Worker, Worker.name)"""
    flags = ["--expose-gc", "--title", "trainer", "-r", "./mine.cjs", "--no-deprecation"]
    bare, cured = (run(folder, opening + code, *flags) for opening in ("", LOAD))
    assert 'true,"function",true]' in bare.stdout and "--title=a" in bare.stdout
    assert (cured.stdout, cured.stderr) == (bare.stdout, "")


# It acts once the package has come, so that no test depends on who wins the race.
WHEN_ADOPTED = """require("node:worker_threads").parentPort.postMessage("started");
    const timer = setInterval(() => {
        if (!String(process.dlopen).includes("native code")) { clearInterval(timer); %s }
    }, 10);"""
STRAYS = {
    "older reference": WORKER + LOAD + "new Worker('./stray.cjs', {env: {}})",
    "just started": WORKER + "new Worker('./stray.cjs');" + LOAD,
    "running": WORKER + f"new Worker('./stray.cjs').once('message', () => {{ {LOAD} }})",
}


@pytest.mark.parametrize("code", STRAYS.values(), ids=STRAYS)
@pytest.mark.parametrize(("action", "lines"), [(TRAIN, 1), ("", 0)], ids=["trains", "idles"])
def test_a_worker_that_got_no_preload_is_cured_and_never_refused_for_nothing(
    folder, code, action, lines
):
    (folder / "stray.cjs").write_text(WHEN_ADOPTED % action)
    done = run(folder, code)
    assert (done.returncode, said(done)) == (0, ["curing tfjs-node"] * lines), done.stderr


@pytest.mark.parametrize(
    "main_goes_on", ["", "setInterval(() => {}, 1000);"], ids=["ends", "lives"]
)
def test_a_worker_that_loaded_tfjs_node_first_ends_the_process(folder, main_goes_on):
    (folder / "stray.cjs").write_text(TRAIN + WHEN_ADOPTED % "console.log('uncured')")
    done = run(folder, main_goes_on + STRAYS["running"])
    assert (done.returncode, done.stdout) == (2, "")
    assert said(done) == [
        "refusing to start: the cure cannot be applied: tfjs-node was loaded first"
    ]
