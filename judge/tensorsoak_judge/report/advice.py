"""What to do next about a leak."""

import re
import shlex

from tensorsoak_judge.model.labels import join_name
from tensorsoak_judge.report.problems import problems
from tensorsoak_judge.report.sites import advice_on
from tensorsoak_judge.verdict.findings import Judgement, Kind

_TRACEABLE = re.compile(r"python|node|pytest|torchrun|npm|MainThread")
_PROOF = "To prove a fix, run it again with --compare DIR, where DIR is this run's --out."
_CURES = {
    Kind.COPY_ON_WRITE: (
        "forked workers copy their parent's pages, as Python does whenever it counts a reference."
        " Keep large shared data in numpy, Arrow or torch arrays, and not in lists or dicts."
    ),
    Kind.RESOURCE_LEAK: "close, or join, what is named above on every path, errors included.",
    Kind.NATIVE_LEAK: (
        "the program let go of tensors that native code still holds. On tfjs-node,"
        " `tensorsoak tfjs` writes the cure for the ID rollover."
    ),
}


def next_step(judgement: Judgement) -> str:
    """Empty where there is no leak: an inconclusive series says itself what would settle it."""
    problem = next((problem for problem in problems(judgement) if problem.leaks), None)
    if not problem:
        return ""
    series, command = problem.leaks[0].series, judgement.recording.command
    program = series.labels.get("program", "")
    if judgement.attributions:
        step = advice_on(judgement.attributions[0])
    elif series.is_on_gpu:
        step = "list what holds GPU memory, in PyTorch with torch.cuda.memory_summary()."
    elif problem.kind is Kind.RESOURCE_LEAK and not series.breakdown and not command:
        step = "see what they are with `tensorsoak judge --pid PID --children`."
    elif problem.kind in _CURES:
        step = _CURES[problem.kind]
    elif program and not _TRACEABLE.search(program):
        step = f"find the line with a heap profiler for {program.split()[0]}, such as heaptrack."
    elif judgement.recording.is_traced:
        step = "--where saw no site for it: run that process by itself under --where, for longer."
    elif command:
        step = f"to find the line, run it again as `tensorsoak judge --where -- {command}`."
    else:
        step = "for Python or Node, find the line with `tensorsoak judge --where -- COMMAND`."
    if series.is_child and series.has_exited and program:
        selector = shlex.quote(join_name(series.metric, {"program": program}))
        step += f" If such a process grows by design, --ignore {selector} leaves it out."
    return step if judgement.comparison else f"{step} {_PROOF}"
