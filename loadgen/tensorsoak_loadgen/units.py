"""Sizes and durations, as people write them."""

import re

_NUMBER = r"(?:\d+\.?\d*|\.\d+)"
_PREFIXES = "kmgtp"
_SIZE = re.compile(rf"({_NUMBER}(?:e\+?\d\d?)?)\s*([a-z]*)", re.IGNORECASE)
_DURATION_PART = re.compile(rf"({_NUMBER})\s*([a-z]+)\s*")
_SECONDS = {
    name: seconds
    for names, seconds in (
        ("ms", 0.001),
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
    if not parts or _DURATION_PART.sub("", lowered) or any(u not in _SECONDS for _, u in parts):
        raise ValueError(f"{text!r} is not a duration such as 90s or 1h30m")
    return float(sum(float(number) * _SECONDS[unit] for number, unit in parts))
