import pytest

from tensorsoak_judge.support.units import (
    format_duration,
    format_size,
    parse_duration,
    parse_moment,
    parse_size,
)


@pytest.mark.parametrize(
    ("text", "size"),
    [("512MiB", 512 << 20), ("2 GB", 2e9), ("1.5gib", 3 << 29), ("64Mi", 64 << 20), ("1000", 1000)],
)
def test_sizes(text, size):
    assert parse_size(text) == size


@pytest.mark.parametrize(
    ("text", "seconds"),
    [("90s", 90), ("1h30m", 5400), ("1h 30 min", 5400), ("250ms", 0.25), ("2.5", 2.5)],
)
def test_durations(text, seconds):
    assert parse_duration(text) == seconds


@pytest.mark.parametrize("parse", [parse_size, parse_duration])
@pytest.mark.parametrize("text", ["", "-1", "nan", "5 parsecs", "1h30", "1,5GB", "9" * 400])
def test_anything_else_is_refused_with_an_example(parse, text):
    with pytest.raises(ValueError, match="such as"):
        parse(text)


@pytest.mark.parametrize(
    ("size", "text"),
    [
        (0, "0 B"),
        (1023, "1,023 B"),
        (1536, "1.5 KiB"),
        (148 << 20, "148 MiB"),
        (-(1 << 30), "-1 GiB"),
    ],
)
def test_sizes_are_written_in_binary_units(size, text):
    assert format_size(size) == text


@pytest.mark.parametrize(
    ("seconds", "text"),
    [
        (0, "0 s"),
        (0.25, "250 ms"),
        (44.93, "44.9 s"),
        (3599.9, "1 h"),
        (5400, "1 h 30 min"),
        (30 * 3600, "30 h"),
        (7 * 86400 + 7200, "7 d 2 h"),
    ],
)
def test_durations_are_written_as_they_are_read(seconds, text):
    assert format_duration(seconds) == text
    assert parse_duration(text) == pytest.approx(seconds, rel=0.01)


@pytest.mark.parametrize(
    "text", ["1700000000", "2023-11-14T22:13:20Z", "2023-11-14 23:13:20+01:00"]
)
def test_moments(text):
    assert parse_moment(text) == 1_700_000_000
