"""`with watch() as w:` judges this process and its descendants while the block runs."""

import os
import pickle
import subprocess
import sys
from dataclasses import replace
from typing import Self

from tensorsoak_judge.sources.process.procfs import SAMPLER, require_linux
from tensorsoak_judge.support.errors import BadInputError, JudgeError
from tensorsoak_judge.verdict.findings import Judgement
from tensorsoak_judge.verdict.overall import judge
from tensorsoak_judge.verdict.thresholds import Thresholds


class watch:
    """Watches this process and its descendants for the length of a `with` block.

    Afterwards `judgement` holds what `tensorsoak judge -- COMMAND` would have said. `interval` is
    the seconds between samples, and the rest are as in `judge`. An exception from the block passes
    through. Raises `JudgeError` if the sampler cannot start, or is killed.

    The samples are taken by another process, which no lock or signal of this one can hold up.
    """

    def __init__(
        self,
        *,
        interval: float | None = None,
        skip: float = 0,
        min_growth: float | str | None = None,
        min_count: float | None = None,
        max_rate: float | str | None = None,
    ) -> None:
        if interval is not None and not 0 < interval < float("inf"):
            raise BadInputError(f"the interval must be a number of seconds above 0, not {interval}")
        self._thresholds = Thresholds.of(min_growth, min_count, max_rate=max_rate)
        self._interval, self._skip = interval, skip
        self._judgement: Judgement | None = None

    @property
    def judgement(self) -> Judgement:
        if self._judgement is None:
            raise JudgeError("there is no judgement until the `with watch()` block has ended")
        return self._judgement

    def __enter__(self) -> Self:
        require_linux()
        self._pid, self._judgement = os.getpid(), None
        self._sampler = subprocess.Popen(
            [sys.executable, "-P", "-m", SAMPLER, str(self._pid), str(self._interval or 0)],
            bufsize=0,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=os.environ | {"PYTHONPATH": os.pathsep.join(filter(None, map(str, sys.path)))},
            start_new_session=True,  # Ctrl-C is for the test
        )
        assert self._sampler.stdout
        if not self._sampler.stdout.readline():
            self._sampler.communicate()
            raise JudgeError("the sampler did not start; its error is on stderr")
        return self

    def __exit__(self, exception: type[BaseException] | None, *details: object) -> None:
        if os.getpid() != self._pid:
            return  # a forked child is leaving the block, and the sampler is its parent's
        # A word and not a closed pipe, because a forked child may hold the pipe open.
        answer, _ = self._sampler.communicate(b"raised\n" if exception else b"ended\n")
        if answer:
            recording = replace(pickle.loads(answer), skip=self._skip)
            self._judgement = judge(recording, self._thresholds)
        elif not exception:
            raise JudgeError(f"the sampler, process {self._sampler.pid}, was killed")
