"""Records what `judge` was asked to watch: a command, a running tree, or one process."""

import math
import signal
import time
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

import numpy as np

from tensorsoak_judge.model.labels import selects, split_name
from tensorsoak_judge.model.recording import Recording, Role, Series
from tensorsoak_judge.sources.classify.facts import EXIT_STATUS
from tensorsoak_judge.sources.process.allocations.collector import Collector
from tensorsoak_judge.sources.process.allocations.traced_series import METRICS, with_allocations
from tensorsoak_judge.sources.process.command import Command
from tensorsoak_judge.sources.process.member import Measure
from tensorsoak_judge.sources.process.output_matcher import OutputMatcher
from tensorsoak_judge.sources.process.procfs import require_linux
from tensorsoak_judge.sources.process.single import open_process, record_single
from tensorsoak_judge.sources.process.tree import Tree
from tensorsoak_judge.sources.process.tree_probe import RECORDED, TreeProbe
from tensorsoak_judge.sources.process.tree_series import PROCESSES
from tensorsoak_judge.sources.request import Request
from tensorsoak_judge.sources.sampling import DEFAULT_DURATION, check_schedule, follow, until
from tensorsoak_judge.sources.selection import SeriesSelection
from tensorsoak_judge.support.errors import BadInputError
from tensorsoak_judge.support.printing import Note
from tensorsoak_judge.support.signals import Interruption
from tensorsoak_judge.support.units import format_duration


def record_process(request: Request, samples: Path | None, note: Note) -> Recording:
    if request.pid is None:
        recording = _record_command(request, samples)
    else:
        process = open_process(request.pid)
        if not request.children:
            return record_single(process, request, samples, note)
        _check(request, duration := request.duration or DEFAULT_DURATION)
        probe = TreeProbe(Tree(request.pid), samples, request.interval, records_up=True)
        follow(probe.samples(duration), probe.recorder, request, note)
        recording = probe.recording(False, request.selection.ignores)
    # What the user named may never have appeared, which is no reason to lose the run.
    unseen = (
        Series(name)
        for name in dict.fromkeys((*request.selection.only, *request.selection.ignored))
        if not any(selects(name, one.name) for one in recording.series)
    )
    return replace(recording, series=[*recording.series, *unseen])


def _record_command(request: Request, samples: Path | None) -> Recording:
    """It shows no progress, which would garble the command's own output."""
    assert request.command
    _check(request, request.duration)
    duration, pattern = request.duration or math.inf, request.after_pattern
    with Interruption() as interruption, ExitStack() as stack:
        interruption.held = True
        matcher = stack.enter_context(OutputMatcher(pattern)) if pattern else None
        output = matcher.terminal if matcher else None
        where = request.where
        collector = stack.enter_context(Collector(where.npm_package)) if where else None
        environment = collector.environment if collector else None
        command = stack.enter_context(Command(request.command, environment, output))
        probe = TreeProbe(Tree(command.pid, command.subreaper.pid), samples, request.interval)
        notes, start = probe.recorder.notes, time.monotonic()
        if collector:
            collector.start = start
        try:
            with interruption.allowed():
                for _ in until(probe.samples(duration, command.wait), duration):
                    if collector and collector.refusal:
                        probe.recorder.discard()
                        raise BadInputError(collector.refusal)
        except KeyboardInterrupt:
            notes.append(f"the command was stopped after {format_duration(probe.elapsed)}")
            if interruption.by == signal.SIGINT:
                command.interrupt()
        end = max(round(time.monotonic() - start, 3), probe.elapsed)
    if command.stopped and command.returncode is not None:
        notes.append(f"processes that outlived the command were stopped ({command.stopped:,})")
    recording = replace(
        probe.recording(command.returncode == 0, request.selection.ignores), command=request.title
    )
    if where and collector:
        executables = {one.pid: one.program.executable for one in probe.tree.members}
        recording = with_allocations(recording, collector.traces, executables, where.earlier_leaks)
    if command.returncode is not None:
        status = np.array([end]), np.array([float(command.returncode)])
        series = [*recording.series, Series(EXIT_STATUS, *status, Role.EXIT_STATUS)]
        recording = replace(recording, series=series)
    if matcher and matcher.matched_at is None:
        warning = "no line of the command's output matched --after, so nothing is judged"
        return replace(recording, skip=end + 1, warnings=[warning, *recording.warnings])
    if matcher and matcher.matched_at:
        return replace(recording, skip=max(0.0, round(matcher.matched_at - start, 3)))
    return recording


def _check(request: Request, duration: float | None) -> None:
    """Before the run, so that a misspelt flag does not cost a night."""
    require_linux()
    if duration and request.interval:
        check_schedule(duration, request.interval, len(RECORDED))
    named = [split_name(name)[0] for name in (*request.selection.only, *request.selection.ignored)]
    known = [*Measure, PROCESSES, *RECORDED]
    SeriesSelection(only=named).check([*known, *METRICS] if request.where else known)
