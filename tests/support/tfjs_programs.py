"""Node processes with real tfjs-node in them, for the tests of the npm package."""

import json
import re
import subprocess
from contextlib import ExitStack, contextmanager

from support.processes import ROOT, Service, environment
from support.tfjs import EXAMPLE, PACKAGE, tfjs_variables
from support.tools import require

EVALUATE = ROOT / "tests/tfjs/programs/evaluate.js"
ANNOUNCED_URL = re.compile(r"metrics at (\S+)/metrics")
MIN_ID, MAX_ID = -(2**31), 2**31 - 1

# The package never calls GetNumOfSavedModels, so a program can use it to summon the debugger.
# Only the binding's symbols are read: TensorFlow's take long.
GDB_SCRIPT = """
set auto-solib-add off
set print thread-events off
set disable-randomization off
tcatch load tfjs_binding
run
sharedlibrary tfjs_binding
break tfjs_backend.cc:TFJSBackend::GetNumOfSavedModels
commands
silent
source jump.gdb
continue
end
continue
"""


class JavaScriptError(Exception):
    pass


def node_environment(mode="", **variables):
    own = {"TENSORSOAK_TFJS": mode, "TENSORSOAK_PORT": "0"}
    return environment(**tfjs_variables() | own | variables)


def run_node(*arguments, mode="", preload=PACKAGE, cwd=None, **variables):
    """Runs a program to its end."""
    return subprocess.run(
        ["node", *(["--require", preload] if preload else []), *arguments],
        env=node_environment(mode, **variables),
        cwd=cwd,
        capture_output=True,
        text=True,
        timeout=100,
    )


def messages(stderr):
    """What the package said."""
    return re.findall(r"^tensorsoak: (.*)", stderr, re.MULTILINE)


class Program:
    """Evaluates JavaScript in a process where `tf` and programs/workloads.js are global."""

    def __init__(self, process, folder, debugged):
        self.process = process
        self.folder = folder
        self.debugged = debugged
        self.server = None

    def send(self, code):
        print(json.dumps(code), file=self.process.stdin, flush=True)

    def __call__(self, code):
        self.send(code)
        line = next((line for line in self.process.stdout if line.startswith("outcome ")), None)
        assert line, self.stderr()
        outcome = json.loads(line.removeprefix("outcome "))
        if "error" in outcome:
            raise JavaScriptError(outcome["error"])
        return outcome["value"]

    def stderr(self):
        return (self.folder / "stderr").read_text()

    def jump(self, next_id):
        """Sets the native counter if there is a debugger, and else the rehearsed one."""
        if self.debugged:
            (self.folder / "jump.gdb").write_text(f"set var this->next_tensor_id_ = {next_id}\n")
            self("tf.node.getNumOfSavedModels()")
        else:
            self.server.post("/v1/counter", json={"next_id": next_id}).raise_for_status()


@contextmanager
def running(folder, mode="", *, bare=False, debugged=False, **variables):
    env = node_environment(mode, **variables)
    folder.mkdir(exist_ok=True)
    command = ["node", *([] if bare else ["--require", PACKAGE]), EVALUATE]
    if debugged:
        (folder / "script.gdb").write_text(GDB_SCRIPT)
        command = [require("gdb"), "-nx", "-batch", "-x", "script.gdb", "--args", *command]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with ExitStack() as stack:
        stderr = stack.enter_context((folder / "stderr").open("w"))
        process = subprocess.Popen(command, cwd=folder, env=env, stderr=stderr, **pipes)
        stack.enter_context(process)
        stack.callback(process.kill)
        program = Program(process, folder, debugged)
        program("'started'")
        if url := ANNOUNCED_URL.search(program.stderr()):
            program.server = stack.enter_context(Service(process, url[1]))
        yield program


@contextmanager
def running_example(mode, script=(EXAMPLE,)):
    command, env = ["node", "--require", PACKAGE, *script], node_environment(mode)
    with subprocess.Popen(command, env=env, stderr=subprocess.PIPE, text=True) as process:
        try:
            url = next(filter(None, map(ANNOUNCED_URL.search, process.stderr)))
            with Service(process, url[1]) as server:
                yield server
        finally:
            process.kill()
