import pytest

from tensorsoak_judge.model.labels import selects
from tensorsoak_judge.sources.selection import SeriesSelection
from tensorsoak_judge.support.errors import BadInputError

NAMES = ['x{id="a",job="api"}', 'x{id="b2",job="api"}', 'x{job="db"}', 'y{id="a"}']


@pytest.mark.parametrize(
    ("selector", "picked"),
    [
        ("x", [0, 1, 2]),
        ("x{}", [0, 1, 2]),
        ('x{id!="a"}', [1, 2]),
        ('x{job="api", id != "a",}', [1]),
        ("x{id='a'}", [0]),
        ('x{id=""}', [2]),
        ('x{id=~"a|b"}', [0]),
        (r'x{id=~"b\\d"}', [1]),
        (r'x{id=~"b\d"}', [1]),
        ('x{job="api",id!~"b.*"}', [0]),
        ('{id="a"}', [0, 3]),
        ('{__name__=~"y|z"}', [3]),
    ],
)
def test_a_selector_matches_as_in_promql(selector, picked):
    assert [i for i, name in enumerate(NAMES) if selects(selector, name)] == picked


@pytest.mark.parametrize(
    "selector",
    ['x{job="api",id<>"a"}', "x{id=a}", 'x{job="api"', 'x{id=~"("}', 'x{id!~"[[:alpha:]]"}'],
)
def test_a_malformed_selector_is_refused(selector):
    with pytest.raises(BadInputError):
        SeriesSelection(metrics=[selector]).check(NAMES)


@pytest.mark.parametrize(
    "name", ["rss {MiB}", "{{pod}}", 'x{id!="a"}', 'sum(x{id=~"("}) {total}', 'x{id=~"("}', "{}"]
)
def test_a_column_with_braces_selects_itself(name):
    assert selects(name, name)


def test_a_query_selects_its_own_series_and_not_another_querys():
    query = 'sum by (pod) (x{id!="a"})'
    assert selects(query, f'{query}{{pod="p"}}')
    assert selects(f'{query}{{pod!="q"}}', f'{query}{{pod="p"}}')
    assert not selects(query, 'sum by (pod) (x{id!="b"}){pod="p"}')
