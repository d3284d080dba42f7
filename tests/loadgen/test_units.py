import pytest

from tensorsoak_loadgen.units import parse_duration, parse_size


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
