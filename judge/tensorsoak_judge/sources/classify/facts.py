"""Facts that the verdict needs and a name implies. The verdict itself reads no names."""

import re
from dataclasses import replace

from tensorsoak_judge.model.recording import Role, Series
from tensorsoak_judge.sources.classify import name_patterns

EXIT_STATUS = "command_exit_status"
_HEAP = re.compile(r"heap|jvm|dotnet|memstats|\b(gc|loh|external)\b|\bgen ?\d|old ?gen")
_RESIDENT = re.compile(r"\b(rss|resident|working ?set)\b")
_GPU = re.compile(r"(?i)gpu|cuda|vram|^DCGM_|^memory\.(used|free)|^used_memory \[MiB\]")
# Other labels say whose the memory is, and a job may be called anything.
_LABELS_OF_A_POOL = ("area", "type", "kind", "space", "pool")


def with_facts(series: Series) -> Series:
    """It only adds facts, so it also completes a recording that an earlier release saved."""
    names = [series.labels.get(label, "") for label in _LABELS_OF_A_POOL]
    names += [] if name_patterns.is_host_name(series.metric) else [series.metric]
    words = " ".join(word for name in names for word in name_patterns.words_of(name))
    is_heap = bool(_HEAP.search(words)) and not _RESIDENT.search(words)
    # A restart would have made a series of another pid, but a container always starts at pid 1.
    is_one_process = series.labels.get("pid", "1") != "1"
    return replace(
        series,
        role=Role.EXIT_STATUS if series.metric == EXIT_STATUS else series.role,
        is_collected=series.is_collected or is_heap,
        is_on_gpu=bool(_GPU.search(series.metric)),
        is_total=series.is_total or series.labels.get("pid") == "all",
        restarts=() if series.restarts is None and is_one_process else series.restarts,
    )
