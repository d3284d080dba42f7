"""Series names as Prometheus writes them: `name` or `name{label="value"}`."""

import difflib
import re
from collections.abc import Iterable, Mapping

_LABEL = re.compile(r'\b(\w+)\s*=\s*"((?:[^"\\]|\\.)*)"')


def join_name(metric: str, labels: Mapping[str, str]) -> str:
    pairs = ",".join(f'{key}="{_escape(value)}"' for key, value in sorted(labels.items()))
    return f"{metric}{{{pairs}}}" if pairs else metric


def split_name(name: str) -> tuple[str, dict[str, str]]:
    """The name without its labels, and the labels."""
    if "{" not in name:
        return name.strip(), {}
    labels = {key: _unescape(value) for key, value in _LABEL.findall(name)}
    metric = re.sub(r"\{[^{}]*\}", "", _LABEL.sub("", name)).strip()
    return labels.pop("__name__", metric), labels


def selects(selector: str, name: str) -> bool:
    """A selector picks the series of its metric that have at least its labels."""
    wanted_metric, wanted_labels = split_name(selector)
    metric, labels = split_name(name)
    if "{" in selector and not wanted_labels:
        return selector == name
    return wanted_metric == metric and wanted_labels.items() <= labels.items()


def suggest(wanted: str, names: Iterable[str]) -> str:
    """The end of a message that says `wanted` is not among `names`."""
    names = list(dict.fromkeys(names))
    containing = [name for name in names if split_name(wanted)[0].lower() in name.lower()]
    if near := containing[:4] or difflib.get_close_matches(wanted, names, n=3):
        return f"did you mean {', '.join(near)}?"
    more = f" and {len(names) - 6} more" if len(names) > 6 else ""
    return f"it has {', '.join(names[:6]) or 'none'}{more}"


def _escape(value: str) -> str:
    return value.replace("\\", r"\\").replace('"', r"\"").replace("\n", r"\n")


def _unescape(value: str) -> str:
    return re.sub(r"\\(.)", lambda match: "\n" if match[1] == "n" else match[1], value)
