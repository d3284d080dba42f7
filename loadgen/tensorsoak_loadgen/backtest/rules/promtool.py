"""Runs promtool. It leans on little of its wording, and fails loudly on what it cannot read."""

import json
import os
import re
import shutil
import subprocess
import tempfile
import time
from collections.abc import Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from pathlib import Path
from typing import Any, Self

from tensorsoak_judge.model import split_name
from tensorsoak_judge.support import Note, format_duration
from tensorsoak_loadgen.backtest.errors import PromtoolError
from tensorsoak_loadgen.backtest.rules.files import Rule
from tensorsoak_loadgen.target.client import Json

HOW_TO_GET_IT = (
    "promtool is not on PATH, and it evaluates the rules. It comes with Prometheus:"
    " `apt install prometheus`, `brew install prometheus`, or https://prometheus.io/download/"
)
WORKERS = min(os.cpu_count() or 1, 8)
_PROGRESS_SECONDS = 10
_QUERY = "backtest_query"
_SAMPLE = re.compile(
    r'(\{(?:[^"{}\n]|"(?:[^"\\]|\\.)*")*\}) (NaN|[-+]Inf|-?\d[\d.]*(?:[eE][-+]?\d+)?)'
)

Vector = list[tuple[dict[str, str], float]]
"""The samples of one query: their labels and values."""


class EvaluationError(PromtoolError):
    """It holds all that promtool said."""


def duration(seconds: float) -> str:
    return f"{round(seconds * 1000)}ms"


def results_of(futures: Sequence[Future[Any]], note: Note) -> list[Any]:
    started = time.monotonic()
    while waiting := wait(futures, _PROGRESS_SECONDS).not_done:
        spent = format_duration(round(time.monotonic() - started))
        note(f"promtool is still at it after {spent}, with {len(waiting)} of {len(futures)} runs")
    return [future.result() for future in futures]


def as_written(rule: Rule) -> Json:
    fields: Json = {"alert" if rule.is_alert else "record": rule.name, "expr": rule.expression}
    fields |= {"labels": dict(rule.labels), "annotations": dict(rule.annotations)}
    fields["for"] = rule.for_seconds and duration(rule.for_seconds)
    fields["keep_firing_for"] = rule.keep_firing_seconds and duration(rule.keep_firing_seconds)
    return {key: value for key, value in fields.items() if value}


class Promtool:
    """`pool` runs calls side by side. None of its processes or files outlives the `with`."""

    def __init__(self) -> None:
        if not (program := shutil.which("promtool")):
            raise PromtoolError(HOW_TO_GET_IT)
        self._program = program
        self._processes: list[subprocess.Popen[str]] = []
        self._is_closed = False

    def __enter__(self) -> Self:
        self._folder = tempfile.TemporaryDirectory(prefix="tensorsoak-")
        self.pool = ThreadPoolExecutor(WORKERS)
        return self

    def __exit__(self, *exception: object) -> None:
        self._is_closed = True
        for process in self._processes:
            process.kill()
        self.pool.shutdown(cancel_futures=True)
        self._folder.cleanup()

    def check(self, rules: Sequence[Rule]) -> None:
        """Raises for the first rule that Prometheus would refuse."""
        status, output = self._run("check", "rules", self._rule_file(list(map(as_written, rules))))
        if status and len(rules) > 1:
            self.check(rules[: len(rules) // 2])
            self.check(rules[len(rules) // 2 :])
        if status:
            last_line = output.strip().rpartition("\n")[2]
            # It starts with a place in our copy of the rule.
            problem = re.sub(r'^.*?group "backtest", rule \d+, ".*?": ', "", last_line.strip())
            raise rules[0].error(problem.replace(self._folder.name, ""))

    def evaluate(
        self,
        rules: Sequence[Json],
        series: Mapping[str, str],
        intervals: tuple[float, float],
        queries: Sequence[tuple[float, str]],
    ) -> list[Vector]:
        """Evaluates the rules from time 0 on, and then each query at its time.

        `intervals` are those between the values of `series`, and between evaluations.
        """
        # A test that expects nothing prints what it got. The last sample proves that it was read.
        tests = [
            {
                "expr": f'label_replace({query}, "{_QUERY}", "{number}", "", "")'
                f' or label_replace(vector(0), "{_QUERY}", "end", "", "")',
                "eval_time": duration(at),
            }
            for number, (at, query) in enumerate(queries)
        ]
        test = {
            "interval": duration(intervals[0]),
            "input_series": [{"series": name, "values": text} for name, text in series.items()],
            "promql_expr_test": tests,
        }
        file = {
            "rule_files": [Path(self._rule_file(rules)).name],
            "evaluation_interval": duration(intervals[1]),
            "tests": [test],
        }
        _, output = self._run("test", "rules", self._file(file))
        answers: list[Vector] = [[] for _ in queries]
        ends = 0
        for written, value in _SAMPLE.findall(output):
            metric, labels = split_name(written)
            if (number := labels.pop(_QUERY, "")).isdigit():
                answers[int(number)].append((labels | {"__name__": metric}, float(value)))
            ends += number == "end"
        if ends != len(queries):
            raise EvaluationError(output)
        return answers

    def _rule_file(self, rules: Sequence[Json]) -> str:
        return self._file({"groups": [{"name": "backtest", "rules": rules}]})

    def _file(self, content: Any) -> str:
        descriptor, path = tempfile.mkstemp(".yml", dir=self._folder.name)
        with open(descriptor, "w", encoding="utf-8") as file:  # noqa: PTH123
            json.dump(content, file, ensure_ascii=False)  # JSON is YAML
        return path

    def _run(self, *arguments: str) -> tuple[int, str]:
        # Its storage goes in our folder. A lazier collector saves a third of its time.
        environment = {"GOGC": "400", **os.environ, "TMPDIR": self._folder.name}
        with subprocess.Popen(
            [self._program, *arguments],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            env=environment,
            encoding="utf-8",
            errors="replace",
        ) as process:
            self._processes.append(process)
            if self._is_closed:
                process.kill()
            output = process.communicate()[0]
        return process.returncode, output
