"""Numbers as the live page writes them, in api/static/format.js."""

YEAR = 365.25 * 86400
# From which number a unit is used, its name, and its size.
BYTE_UNITS = (
    (1000 * 2**20, "GiB", 2**30),
    (1000 * 2**10, "MiB", 2**20),
    (2**10, "KiB", 2**10),
)
TIME_UNITS = (
    (1e6 * YEAR, "million years", 1e6 * YEAR),
    (2 * YEAR, "years", YEAR),
    (3 * 86400, "days", 86400),
    (3600, "h", 3600),
    (60, "min", 60),
)


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def size(count: int) -> str:
    return _in_units(count, BYTE_UNITS) or f"{count:,} B"


def duration(seconds: float) -> str:
    return _in_units(seconds, TIME_UNITS) or f"{round(seconds, 1):g} s"


def _in_units(number: float, units: tuple[tuple[float, str, float], ...]) -> str | None:
    for start, name, unit in units:
        if number >= start:
            return f"{float(f'{number / unit:.3g}'):,.12g} {name}"
    return None
