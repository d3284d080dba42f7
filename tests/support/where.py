"""Real programs under `judge --where`."""

import json
import sys
from dataclasses import dataclass
from pathlib import Path

from support.processes import run_cli

# Programs count steps and not seconds, so that a loaded machine only gives more snapshots.
PYTHON_PRELUDE = """\
import os, sys, time
kept = []
def repeat(step, steps=160):
    for n in range(steps):
        step(n); time.sleep(0.05)
"""
NODE_PRELUDE = """\
const kept = [];
async function repeat(step, steps = 200) {
  for (let n = 0; n < steps; n++) { step(n); await new Promise((done) => setTimeout(done, 50)); }
}
"""


def write_program(path, code):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text((PYTHON_PRELUDE if path.suffix == ".py" else NODE_PRELUDE) + code)
    return path


@dataclass
class Run:
    status: int
    text: str
    output: str
    """The program's own."""
    out: Path

    @property
    def result(self):
        return json.loads((self.out / "result.json").read_text())

    @property
    def functions(self):
        return [site["function"] for site in self.result["sites"]]


def traced(folder, *command, flags=(), out="out", env=None):
    command = [sys.executable if word == "python" else word for word in command]
    arguments = "judge", "--where", "--out", out, *flags, "--", *command
    done = run_cli(*arguments, cwd=folder, env=env)
    return Run(done.returncode, done.stdout, done.stderr, folder / out)
