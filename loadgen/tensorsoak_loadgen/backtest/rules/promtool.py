"""Runs promtool, and fails loudly on any answer that it cannot read."""

import json
import os
import re
import shutil
import subprocess
import tempfile
import threading
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from concurrent.futures import FIRST_EXCEPTION, ThreadPoolExecutor, wait
from pathlib import Path
from typing import Any, Self, TypeVar

from tensorsoak_judge.support import Note, format_duration
from tensorsoak_loadgen.backtest.errors import PromtoolError
from tensorsoak_loadgen.backtest.rules.expressions import duration
from tensorsoak_loadgen.backtest.rules.rule import Rule
from tensorsoak_loadgen.backtest.rules.yaml_reader import RENDER_THE_CHART

HOW_TO_GET_IT = (
    "promtool is not on PATH, and it evaluates the rules. It comes with Prometheus:"
    " `apt install prometheus`, `brew install prometheus`, or https://prometheus.io/download/"
)
_PROCESSES = min(os.cpu_count() or 1, 4)
# A call of `map` may call it again, so there are spare threads for the outer calls to wait in.
_THREADS = _PROCESSES + 6
_PROGRESS_SECONDS = 10
# Its input closes when this process dies, even by SIGKILL. It then ends its own process group,
# which holds every promtool, and removes the folder.
_WATCHDOG = 'trap "" TERM; read _; kill 0; command -p sleep 1; command -p rm -rf "$0"'
_ANSWER = re.compile(r'expr: ".*#(\d+)", time: \S+(?: err: (.*)|\s+exp: nil\s+got: (.*))')
_SAMPLE = re.compile(r'(\{(?:[^"{}]|"(?:[^"\\]|\\.)*")*\}) ([^,\s]+)')
_RULE_ERROR = re.compile(r"^ +rule: (.+?), time: \S+, err: (.*)", re.MULTILINE)
_FIRST_SAMPLE = "backtest_first_sample"

Item = TypeVar("Item")
Value = TypeVar("Value")
Vector = list[tuple[str, float]]
"""The samples of one query: their labels as promtool prints them, and their values."""


class RuleFailedError(PromtoolError):
    """promtool stops at the first evaluation of a rule that fails."""

    def __init__(self, rule_name: str, problem: str) -> None:
        super().__init__(problem)
        self.rule_name = rule_name


class Promtool:
    """None of its processes or files outlives the `with`."""

    def __init__(self, note: Note) -> None:
        if not (program := shutil.which("promtool")):
            raise PromtoolError(HOW_TO_GET_IT)
        self._program, self._note = program, note
        self._processes: list[subprocess.Popen[str]] = []
        self._slots = threading.Semaphore(_PROCESSES)
        self._is_closed = False

    def __enter__(self) -> Self:
        self._folder = tempfile.TemporaryDirectory(prefix="tensorsoak-")
        self._watchdog = subprocess.Popen(
            ["/bin/sh", "-c", _WATCHDOG, self._folder.name],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            process_group=0,
        )
        self._pool = ThreadPoolExecutor(_THREADS)
        return self

    def __exit__(self, *exception: object) -> None:
        self._is_closed = True
        for process in self._processes:
            process.kill()
        self._pool.shutdown()
        self._folder.cleanup()
        self._watchdog.kill()
        self._watchdog.communicate()

    def map(self, function: Callable[[Item], Value], items: Iterable[Item]) -> list[Value]:
        """Calls `function` on the items side by side, and tells the user of a long wait."""
        futures, started = [self._pool.submit(function, each) for each in items], time.monotonic()
        while (state := wait(futures, _PROGRESS_SECONDS, FIRST_EXCEPTION)).not_done:
            for future in state.done:
                future.result()
            if threading.current_thread() is threading.main_thread():
                spent = format_duration(round(time.monotonic() - started))
                self._note(f"promtool is still evaluating after {spent}")
        return [future.result() for future in futures]

    def check(self, rules: Sequence[Rule]) -> None:
        """Raises for the first rule that Prometheus would refuse, or that the parser here does."""
        status, output = self._run("check", "rules", self._rule_file(rules))
        if status and len(rules) > 1:
            self.check(rules[: len(rules) // 2])
            self.check(rules[len(rules) // 2 :])
        if status:
            last_line = output.strip().rpartition("\n")[2]
            # The message starts with a place in our copy of the rule.
            problem = re.sub(r'^.*?group "backtest", rule \d+, ".*?": ', "", last_line.strip())
            hint = f"; {RENDER_THE_CHART}" * ("{{" in rules[0].expression)
            raise rules[0].error(problem.replace(self._folder.name, "") + hint)
        for rule in rules:
            _ = rule.nodes

    def evaluate(
        self,
        rules: Sequence[Rule],
        every: float,
        series: Mapping[str, str],
        spacing: float,
        queries: Sequence[tuple[float, str]],
    ) -> list[Vector | str]:
        """Evaluates the rules from time 0 on, then each query at its time: its result or error.

        `series` has each one's values in promtool's notation, `spacing` seconds apart.
        """
        # A test that expects nothing prints what it got. The last query proves that the output
        # can be read, and that promtool's storage has dropped nothing.
        asked = [*queries, (max(at for at, _ in queries), f"{_FIRST_SAMPLE} @ 0")]
        given = {**series, _FIRST_SAMPLE: "1"}
        test = {
            "interval": duration(spacing),
            "input_series": [{"series": name, "values": text} for name, text in given.items()],
            "promql_expr_test": [
                {"expr": f"{query} #{number}", "eval_time": duration(at)}
                for number, (at, query) in enumerate(asked)
            ],
        }
        rule_file = self._rule_file(rules)
        settings = {"rule_files": [Path(rule_file).name], "evaluation_interval": duration(every)}
        test_file = self._file(settings | {"tests": [test]})
        _, output = self._run("test", "rules", test_file)
        Path(test_file).unlink()
        if failed := _RULE_ERROR.search(output):
            raise RuleFailedError(*failed.groups())
        answers: list[Vector | str] = [[] for _ in asked]
        found = _ANSWER.findall(output)
        for number, error, samples in found:
            answers[int(number)] = error or [(k, float(v)) for k, v in _SAMPLE.findall(samples)]
        proof = answers.pop()
        if not proof or isinstance(proof, str) or len(found) != output.count('\n    expr: "'):
            said = output.strip()[-400:] or "it is empty"
            raise PromtoolError(f"cannot read promtool's answer: {said}")
        return answers

    def _rule_file(self, rules: Sequence[Rule]) -> str:
        return self._file({"groups": [{"name": "backtest", "rules": list(map(_fields, rules))}]})

    def _file(self, content: Any) -> str:
        descriptor, path = tempfile.mkstemp(".yml", dir=self._folder.name)
        with open(descriptor, "w", encoding="utf-8") as file:  # noqa: PTH123
            file.write(json.dumps(content, ensure_ascii=False))  # JSON is YAML
        return path

    def _run(self, *arguments: str) -> tuple[int, str]:
        # Its storage goes in our folder. Collecting garbage less often saves a third of its time.
        environment = {"GOGC": "250", **os.environ, "TMPDIR": self._folder.name}
        with (
            self._slots,
            subprocess.Popen(
                [self._program, *arguments],
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                env=environment,
                encoding="utf-8",
                errors="replace",
                process_group=self._watchdog.pid,
            ) as process,
        ):
            self._processes.append(process)
            if self._is_closed:
                process.kill()
            output = process.communicate()[0]
        if process.returncode < 0:
            raise PromtoolError(f"promtool was killed by signal {-process.returncode}")
        return process.returncode, output


def _fields(rule: Rule) -> dict[str, object]:
    fields = {
        "alert" if rule.is_alert else "record": rule.name,
        "expr": rule.expression,
        "for": rule.for_seconds and duration(rule.for_seconds),
        "keep_firing_for": rule.keep_firing_seconds and duration(rule.keep_firing_seconds),
        "labels": dict(rule.labels),
        "annotations": dict(rule.annotations),
    }
    return {key: value for key, value in fields.items() if value}
