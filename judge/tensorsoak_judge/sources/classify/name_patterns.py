"""What a name says: the unit of its series, its role, or that it is no resource at all."""

import re
from functools import lru_cache

from tensorsoak_judge.model.labels import split_name
from tensorsoak_judge.model.recording import Role, Unit
from tensorsoak_judge.support.units import size_unit


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


_COUNTED = r"(.*_)?{0}_(tensors|handles)(_count)?|{0}(_count)?"
_ROLES = (
    (Role.LOGICAL, _COUNTED.format("logical") + "|num_tensors"),
    (Role.NATIVE, _COUNTED.format("native")),
    (Role.LIVE, _COUNTED.format("live")),
    (Role.NATIVE_BYTES, r"(.*_)?native_bytes"),
    (Role.PROGRESS, r"(.*tensorsoak_|train_|training_|global_)?steps(_total)?"),
    (Role.FAILED, r"failed"),
    (Role.PAUSED, r"paused"),
    (Role.START_TIME, r"(.*_)?start_time(_seconds)?"),
    (Role.UP, r"up"),
    (Role.RESTART_COUNT, r"(.*container_(status_)?)?restarts?(_total|_count)?"),
)
_MEMORY = _words(
    "rss vmrss maxrss rssanon vmhwm hwm pss uss res rsz resident heap mem memory memoria mémoire"
    " speicher ram vram footprint workingset ws external buffers swap metaspace vsz vsize vms"
    " vmsize virt"
)
_VIRTUAL_OR_CHANGE = _words(
    "vsz vsize vms vmsize vmpeak virt virtual delta diff growth change increase increment δ"
)
_FREE = _words("free avail available")
_RESOURCES = _words(
    "tensors handles handle fds fd descriptors threads thread nlwp goroutines objects sockets"
    " connections conns listeners timers processes procs pids nodes sessions inodes"
    " entries depth backlog inflight"
)
# These words turn work into a level: `requests` counts work, and `open_requests` can leak.
_HELD = _words(
    "open active live alive current inuse used usage retained leaked held pending backlog queue"
    " queued cache cached buffered depth entries inflight outstanding"
)
# A size that is named with one of these is an amount that was moved, and not one that is held.
_TRAFFIC = _words(
    "io read reads write writes written sent recv received rx tx net network transferred"
    " downloaded uploaded cumulative processed served freed jitted promoted transmit receive"
)
_WORK = _TRAFFIC | _words(
    "requests request req reqs success successes ok errors error failures ops operations items"
    " iterations iters cycles batches epochs episodes frames messages msgs events calls queries"
    " jobs tokens samples rows records completed done handled created opened"
    " closed started accepted frees mallocs allocs allocations collections gcs faults minflt"
    " majflt switches hits misses evictions succeeded failed"
)
_WORK_OR_ALLOCATED = _WORK | _words("alloc allocated")
_LEVELS = _RESOURCES | _words("buffer cache queue flight len length")
_FLOWS = _words("per rate irate deriv throughput speed bandwidth")
_MEASURES = _words(
    "cpu cores millicores load util utilization utilisation temp temperature power watts fan mhz"
    " latency duration pause rate per throughput speed bandwidth fps"
    " rps qps tps loss reward accuracy acc lr p50 p90 p95 p99 irate deriv"
)
_DURATIONS = _words("ms us ns s sec secs seconds")
_STORAGE = _words("disk file files db wal log logs storage fs filesystem")
_PERCENT, _RATIO = _words("percent percentage pct perc"), _words("ratio fraction")
_SETTINGS = _words("limit limits quota budget threshold capacity")
_INDEX = re.compile(
    r"|unnamed_\d+|i|n|no|nr|idx|index|row|line|seq|tick|step|epoch|iter(ation)?|sample|batch"
    r"|cycle|round|run|loop|episode|frame|(.*_)?(no|nr|number|index|idx)"
)
_BOOKKEEPING = re.compile(
    rf"{_INDEX.pattern}|(.*_)?([ptu]?id|ppid|port)|ids_until_wrap"
    r"|(.*_)?(time|timestamp|ts|date|datetime|elapsed|uptime|epoch|unix)(_(m?s|secs?|seconds))?"
    r"|tensorsoak_(ids_until_wrap|memory_limit_bytes|episode_return|info|state|faults?_.*)"
    r"|alerts(_for_state)?|.*_info|container_(last_seen|spec_.*)|scrape_.*"
)
_COUNTER = re.compile(
    r".*_(total|sum|bucket)|.*_seconds_count|(.*_)?total_alloc.*|(.*_)?gc_.*count|num_gc"
)
_PARTS = _words("heap external buffers swap metaspace native stack cache")
_VOCABULARY = frozenset().union(
    *(_MEMORY, _VIRTUAL_OR_CHANGE, _FREE, _RESOURCES, _HELD, _WORK, _MEASURES, _DURATIONS),
    *(_PERCENT, _RATIO, _SETTINGS, _words("b bytes k kb kib m mb mib g gb gib size total count")),
    _words("step steps epoch episode time elapsed wall start train global num nr no id gpu host"),
    _words("logical native restart restarts"),
)
_COMPOUND = re.compile(
    r"(memory|mem|heap)(available|free|used|usage|total)|(available|free|used)(memory|mem|heap)"
)
_LONG_UNIT = re.compile(r"([kmgt])(?:(?:ilo|ega|iga|era|)|([ie]bi))bytes")


@lru_cache(maxsize=8192)
def words_of(name: str) -> tuple[str, ...]:
    spaced = re.sub(
        r"(?<=[a-z]{2})(?=[A-Z])|(?<=[A-Z]{2})(?=[A-Z][a-z]{2})", " ", split_name(name)[0]
    )
    # In one case throughout, `MemAvailable` shows no break between its words.
    spaced = _COMPOUND.sub(lambda match: " ".join(filter(None, match.groups())), spaced.lower())
    return tuple(re.findall(r"[^\W_]+", spaced))


def bytes_per_unit(name: str) -> int | None:
    """As a name states it: `rss (MiB)`, `rss_mb`, `heap_bytes`, but not `api-eu-gb-1`."""
    metric, words = split_name(name)[0], words_of(name)
    if is_host_name(name) and not _names_memory(name) and words[-1:] != ("bytes",):
        return None
    if re.search(r"[/*] *[\d(]| / ", metric) or not words:
        return None  # A query that scales the metric has another unit than the metric.
    bracketed = [text.strip().lower() for text in re.findall(r"[(\[]([^()\[\]]*)[)\]]", metric)]
    if {"b", "by"}.intersection(bracketed):
        return 1
    about_memory = _has(name, _MEMORY | _HELD | _FREE)
    for word in reversed(words):
        short = _LONG_UNIT.sub(lambda match: match[1] + ("ib" if match[2] else "b"), word)
        ends_it = word == words[-1] and not re.search(r"\w-\w+$", metric)
        if word in ("byte", "bytes") or (
            re.fullmatch(r"[kmgt](i|i?b)", short)
            and (about_memory or ends_it or word in bracketed or len(short) == 3)
        ):
            return size_unit(short)
    return None


def unit_of(name: str) -> Unit:
    if "%" in split_name(name)[0] or _has(name, _PERCENT):
        return Unit.PERCENT
    if _has(name, _RATIO):
        return Unit.RATIO
    if bytes_per_unit(name):
        return Unit.BYTES
    counts = role_of(name) in (Role.LOGICAL, Role.NATIVE, Role.LIVE, Role.PROGRESS)
    counts = counts or (_has(name, _RESOURCES | {"count"}) and not is_host_name(name))
    return Unit.COUNT if counts else Unit.UNKNOWN


def role_of(name: str, is_size: bool = False) -> Role:
    """`is_size` says that its cells have a unit of size, as in `200 MiB`."""
    words = words_of(name)
    if words[-2:] == ("tensorsoak", "state"):
        state = split_name(name)[1].get("state", "")
        return {"failed": Role.FAILED, "paused": Role.PAUSED}.get(state, Role.OTHER)
    if "native" in words and "logical" in words:
        return Role.OTHER  # An expression of both, such as their gap.
    is_size = is_size or bool(bytes_per_unit(name))
    if is_size and words[:1] == ("native",):
        return Role.NATIVE_BYTES
    for role, pattern in _ROLES:
        if re.fullmatch(pattern, "_".join(words)) and not is_host_name(name):
            return role
    if is_measure(name) or is_work(name):
        return Role.OTHER
    if not is_size and _has(name, _RESOURCES | {"count"}):
        return Role.RESOURCE if _has(name, _RESOURCES | _HELD) else Role.OTHER
    if _names_memory(name) or (is_size and not _has(name, _STORAGE)):
        return Role.FREE_MEMORY if _is_free(name) else Role.MEMORY
    return Role.OTHER


def is_measure(name: str) -> bool:
    """A speed, a duration or the like, which holds nothing."""
    if is_host_name(name):
        return False
    if _DURATIONS.intersection(words_of(name)[-1:]):
        return not (_names_memory(name) or _has(name, _RESOURCES))
    if re.search(r"/ ?(\d+ )?(s|sec|min|h)\b", split_name(name)[0]):
        return True
    # In `cpu_mem_mb` and `rss_after_load` the memory is the subject.
    timed = _has(name, _words("rate per irate deriv util utilization temperature mhz ms seconds"))
    if _names_memory(name):
        shared_out = re.search(r"_per_(worker|process|pod|gpu|rank)", "_".join(words_of(name)))
        return timed and not (shared_out or _has(name, _words("util utilization")))
    return _has(name, _MEASURES) and (timed or not (_has(name, _RESOURCES) or bytes_per_unit(name)))


def is_work(name: str) -> bool:
    """Something that is done and counted, such as requests or bytes sent."""
    if is_host_name(name):
        return False
    if _COUNTER.fullmatch("_".join(words_of(name))) and not _names_memory(name):
        return not _has(name, _HELD)
    return _has(name, _WORK) and not (_has(name, _HELD) or _names_memory(name))


def is_counter(name: str) -> bool:
    """It is named as a running total. `heap_total` is a sum of parts, and is none."""
    return bool(_COUNTER.fullmatch("_".join(words_of(name)))) and not may_be_memory(name)


def may_be_memory(name: str) -> bool:
    """It has a word for memory, and none for work: `heap_count`, but not `heap_allocs`."""
    return _names_memory(name) and not _has(name, _WORK_OR_ALLOCATED)


def is_held(name: str) -> bool:
    return _has(name, _HELD | {"size", "len", "length"})


def may_be_held(name: str, is_size: bool) -> bool:
    """Whether a name with a word of work or of a measure can still be that of a level.

    `net_sockets`, `frames_mb`, `memory_per_batch` and `gpu_bytes_total` can. `sockets_opened`,
    `sent_mb` and `cache_hits_total` cannot.
    """
    words = [word for word in words_of(name) if word not in ("total", "count", "bytes")]
    if _LEVELS.intersection(words[-1:]):
        return True
    if _has(name, _FLOWS):
        return _names_memory(name)
    if not is_counter(name):
        return is_size and not _has(name, _TRAFFIC)
    if _names_memory(name):
        return not _has(name, _WORK)  # PyTorch's `memory_allocated` is a level.
    # A total may be one of parts, and not one over time, unless a word says what is counted.
    is_level = is_size or (_has(name, _HELD - _LEVELS) and not is_measure(name))
    return is_level and "total" in words_of(name) and not _has(name, _WORK_OR_ALLOCATED)


def is_bookkeeping(name: str) -> bool:
    words = "_".join(words_of(name))
    if not words:
        return name.strip() in ("", "#")
    return not is_host_name(name) and (
        _has(name, _SETTINGS) or bool(_BOOKKEEPING.fullmatch(words) and not _names_memory(name))
    )


def is_setting(name: str) -> bool:
    """A limit, or one of Kubernetes' states and counts of objects."""
    return not is_host_name(name) and (_has(name, _SETTINGS) or name.startswith("kube_"))


def names_what_is_held(name: str) -> bool:
    """Whether the name alone, without its cells, says that it is memory or a resource."""
    return role_of(name) is not Role.OTHER and not is_host_name(name)


def is_part(name: str) -> bool:
    """A part of a process's memory, such as its heap."""
    return _has(name, _PARTS)


def is_index(name: str) -> bool:
    return bool(_INDEX.fullmatch("_".join(words_of(name)))) and is_bookkeeping(name)


def is_virtual_or_change(name: str) -> bool:
    return _has(name, _VIRTUAL_OR_CHANGE) and not is_host_name(name)


def is_host_name(name: str) -> bool:
    """A legend such as `load-balancer-1` names a pod, and says nothing of what is measured.

    `request-count` has the same form, but all of its words are those of a quantity.
    """
    has_form = re.fullmatch(r"[\w./]+(-[\w./]+)+(:\d+)?|[\w.]+:\d+", split_name(name)[0])
    return bool(has_form) and not _VOCABULARY.issuperset(words_of(name))


def _is_free(name: str) -> bool:
    """`MemAvailable` and `Free (MiB)` are free memory, and a pod called `free_tier` is not."""
    words = words_of(name)
    is_about_memory = _names_memory(name) or bytes_per_unit(name) or _VOCABULARY.issuperset(words)
    return _has(name, _FREE) and "used" not in words and bool(is_about_memory)


def _names_memory(name: str) -> bool:
    return _has(name, _MEMORY) or "working_set" in "_".join(words_of(name))


def _has(name: str, words: frozenset[str]) -> bool:
    return not words.isdisjoint(words_of(name))
