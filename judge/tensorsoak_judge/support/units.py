"""Sizes, durations and moments, as people write them."""

import re
from contextlib import suppress
from datetime import datetime

_NUMBER = r"(?:\d+\.?\d*|\.\d+)"
_PREFIXES = "kmgtp"
_SIZE = re.compile(rf"({_NUMBER}(?:e\+?\d\d?)?)\s*([a-z]*)", re.IGNORECASE)
_DURATION_PART = re.compile(rf"({_NUMBER})\s*([a-z]+)\s*")
SECONDS_IN = {
    name: seconds
    for names, seconds in (
        ("ns nanos nanoseconds", 1e-9),
        ("us µs micros microseconds", 1e-6),
        ("ms msec millis milliseconds", 0.001),
        ("s sec secs second seconds", 1),
        ("m min mins minute minutes", 60),
        ("h hr hrs hour hours", 3600),
        ("d day days", 86400),
        ("w week weeks", 7 * 86400),
    )
    for name in names.split()
}
_MAX_CHARACTERS = 40


def size_unit(name: str) -> int | None:
    """Bytes in a unit: `MiB` and `Mi` are powers of 1024, `MB` and `M` powers of 1000."""
    name = name.lower()
    if name in ("", "b", "byte", "bytes"):
        return 1
    if name[0] in _PREFIXES and name[1:] in ("", "b", "i", "ib"):
        base = 1024 if "i" in name else 1000
        return int(base ** (_PREFIXES.index(name[0]) + 1))
    return None


def parse_size(text: str) -> int:
    match = _SIZE.fullmatch(text.strip()) if len(text) <= _MAX_CHARACTERS else None
    if not match or (unit := size_unit(match[2])) is None:
        raise ValueError(f"{text!r} is not a size such as 512MiB or 2 GB")
    return round(float(match[1]) * unit)


def parse_duration(text: str) -> float:
    """In seconds, which is also what a bare number means."""
    lowered = text.strip().lower() if len(text) <= _MAX_CHARACTERS else ""
    if re.fullmatch(_NUMBER, lowered):
        return float(lowered)
    parts = _DURATION_PART.findall(lowered)
    if not parts or _DURATION_PART.sub("", lowered) or any(u not in SECONDS_IN for _, u in parts):
        raise ValueError(f"{text!r} is not a duration such as 90s or 1h30m")
    return float(sum(float(number) * SECONDS_IN[unit] for number, unit in parts))


def parse_rate(text: str) -> float:
    """In bytes a second, from a size and a period: `10MiB/h`, `1 GB/2d`."""
    size, _, period = text.partition("/")
    with suppress(ValueError, ZeroDivisionError):
        seconds = SECONDS_IN.get(period.strip().lower()) or parse_duration(period)
        if rate := parse_size(size) / seconds:
            return rate
    raise ValueError(f"{text!r} is not a rate above 0, such as 10MiB/h")


def parse_moment(text: str) -> float:
    """In epoch seconds. A date without a zone is local."""
    try:
        is_epoch = re.fullmatch(r"\d{9,10}(\.\d+)?", text)
        return float(text) if is_epoch else datetime.fromisoformat(text).timestamp()
    except (ValueError, OverflowError):
        raise ValueError(
            f"{text!r} is not a time such as 2025-03-01T06:00Z, or epoch seconds"
        ) from None


def format_number(value: float) -> str:
    """Whole from 100 up, and three figures below."""
    return f"{value:,.0f}" if 100 <= abs(value) < 1e18 else f"{value:.3g}"


def size_scale(size: float) -> tuple[int, str]:
    """The unit that suits a size: its bytes, and its name."""
    power = sum(abs(size) >= 1024**n for n in range(1, len(_PREFIXES) + 1))
    return 1024**power, f"{_PREFIXES[power - 1].upper()}iB" if power else "B"


def format_size(size: float) -> str:
    scale, name = size_scale(size)
    return f"{format_number(size / scale)} {name}"


def format_duration(seconds: float) -> str:
    """In at most two units, which `parse_duration` reads back: `45 s`, `1 h 30 min`."""
    if seconds < 0:
        return f"-{format_duration(-seconds)}"
    if 0 < seconds < 0.9995:
        return f"{seconds * 1000:.3g} ms"
    if seconds < 120:
        return f"{round(seconds, 1):g} s"
    for large, small, below in (("min", "s", 60), ("h", "min", 48), ("d", "h", 100)):
        per_large = int(SECONDS_IN[large] / SECONDS_IN[small])
        whole, rest = divmod(round(seconds / SECONDS_IN[small]), per_large)
        if whole < below:
            return f"{whole} {large} {rest} {small}" if rest else f"{whole} {large}"
    return f"{seconds / SECONDS_IN['d']:.0f} d"
