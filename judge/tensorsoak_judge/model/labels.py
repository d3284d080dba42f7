"""Series names as Prometheus writes them, `name{label="value"}`, and selectors of them."""

import difflib
import re
from collections.abc import Iterable, Mapping
from functools import lru_cache

from tensorsoak_judge.support.errors import BadInputError
from tensorsoak_judge.support.printing import shortened

# OpenTelemetry's label names have dots, and Prometheus 3 puts such a name in quotes.
_LABEL_NAME = r'"?\b(\w[\w./-]*+)"?'
_LABEL = re.compile(rf'{_LABEL_NAME}\s*=\s*"((?:[^"\\]|\\.)*)"')
_STRING = r""""(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'"""
_MATCHER = re.compile(rf"\s*{_LABEL_NAME}\s*(=~|!~|!=|=)\s*({_STRING})\s*(?:,|(?=\}}))")
_SELECTOR = re.compile(rf"(.*?)\{{((?:{_MATCHER.pattern})*\s*\}})\s*", re.DOTALL)


def join_name(metric: str, labels: Mapping[str, str]) -> str:
    pairs = ",".join(f'{key}="{_escape(value)}"' for key, value in sorted(labels.items()))
    return f"{metric}{{{pairs}}}" if pairs else metric


def split_name(name: str) -> tuple[str, dict[str, str]]:
    """The name without any of its braces, and the labels in them."""
    metric, labels = _parse_name(name)
    return metric, dict(labels)


def unjoin_name(name: str) -> tuple[str, dict[str, str]]:
    """What `join_name` was given. The first may be a query, with braces of its own."""
    head, matchers = _parse_selector(name)
    return head, {label: _unescape(text) for label, _, text in matchers}


def selects(selector: str, name: str) -> bool:
    """A selector picks a series by its whole name, or by its metric and PromQL's matchers.

    Braces that hold anything else are a part of the name, so a malformed matcher selects nothing.
    """
    if selector == name:
        return True
    wanted, matchers = _parse_selector(selector)
    metric, labels = split_name(name)
    if wanted not in (metric, _parse_selector(name)[0]) and (wanted or not matchers):
        return False
    # Exporters and the reader of tables write `k8s.pod.name` as `k8s_pod_name`.
    labels = {_underscored(label): value for label, value in labels.items()} | {"__name__": metric}
    return all(
        matches(labels.get(_underscored(label), ""), op, _unquote(op, text))
        for label, op, text in matchers
    )


def matches(value: str, operator: str, wanted: str) -> bool:
    """One of PromQL's four label matchers."""
    if operator in ("=", "!="):
        return (value == wanted) == (operator == "=")
    if re.search(r"\[:\^?[a-z]+:\]", wanted):
        raise BadInputError(f'"{wanted}" has a named class, which is unsupported: use \\d or a-z')
    try:
        return bool(re.fullmatch(wanted, value, re.DOTALL)) == (operator == "=~")
    except re.error as error:
        raise BadInputError(f'"{wanted}" is not a regular expression: {error}') from None


def suggest(wanted: str, names: Iterable[str]) -> str:
    """The end of a message that says `wanted` is not among `names`."""
    names = list(dict.fromkeys(names))
    containing = [name for name in names if split_name(wanted)[0].lower() in name.lower()]
    if near := containing[:4] or difflib.get_close_matches(wanted, names, n=3):
        return f"did you mean {', '.join(near)}?"
    return f"it has {shortened(names, 6) or 'none'}"


@lru_cache(maxsize=8192)
def _parse_name(name: str) -> tuple[str, Mapping[str, str]]:
    if "{" not in name:
        return name.strip(), {}
    labels = {key: _unescape(value) for key, value in _LABEL.findall(name)}
    metric = re.sub(r"\{[^{}]*\}", "", _MATCHER.sub("", name)).strip()
    return labels.pop("__name__", metric), labels


@lru_cache(maxsize=8192)
def _parse_selector(selector: str) -> tuple[str, tuple[tuple[str, str, str], ...]]:
    """What stands before the matchers, and each one's label, operator and quoted text."""
    match = _SELECTOR.fullmatch(selector)
    if not match:
        return selector.strip(), ()
    matchers = _MATCHER.findall(match[2])
    return match[1].strip(), tuple((label, op, text[1:-1]) for label, op, text in matchers)


def _underscored(label: str) -> str:
    return re.sub(r"[./-]", "_", label)


def _unquote(operator: str, text: str) -> str:
    # In a regular expression PromQL writes a digit as \\d, and people often write \d.
    return text.replace("\\\\", "\\") if "~" in operator else _unescape(text)


def _escape(value: str) -> str:
    return value.replace("\\", r"\\").replace('"', r"\"").replace("\n", r"\n")


def _unescape(value: str) -> str:
    return re.sub(r"\\(.)", lambda match: "\n" if match[1] == "n" else match[1], value)
