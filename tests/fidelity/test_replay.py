import gzip
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from support.processes import DATA, run_cli
from tensorsoak.fidelity.errors import MalformedTraceError
from tensorsoak.fidelity.replay import replay

TRACES = sorted((DATA / "traces").glob("*.jsonl.gz"))
COLLISION = gzip.decompress((DATA / "traces/collision-workaround-minus5.jsonl.gz").read_bytes())
LINES = COLLISION.decode().splitlines()


def changed(number, **fields):
    lines = LINES.copy()
    lines[number - 1] = json.dumps(json.loads(lines[number - 1]) | fields)
    return "\n".join(lines).encode()


def replay_bytes(folder, content):
    (path := folder / "trace.jsonl").write_bytes(content)
    return replay(path)


def test_all_recordings_of_tfjs_node_match():
    result = run_cli("replay", *TRACES)
    assert (result.returncode, result.stdout.splitlines()[-1]) == (0, "73 of 73 traces match")


@pytest.mark.parametrize(
    ("line", "field", "value"),
    [
        (3, "id", 1),
        (5, "native", 3),
        (6, "aliased", True),
        (23, "aliased", False),
        (24, "victim", "t3"),
        (29, "logical", 2),
        (29, "next_id", 2),
        (30, "error", None),
    ],
)
def test_any_changed_result_is_found_on_its_line(tmp_path, line, field, value):
    difference = replay_bytes(tmp_path, changed(line, **{field: value})).difference
    assert (difference.line, difference.field, difference.recorded) == (line, field, value)


def test_a_kernel_error_that_no_alias_explains_is_a_difference(tmp_path):
    lines = [*changed(4, error="kernel").splitlines()[:4], LINES[-1].encode()]
    difference = replay_bytes(tmp_path, b"\n".join(lines)).difference
    assert (difference.line, difference.field) == (4, "error")


@pytest.mark.parametrize(
    "content",
    [
        b"\xef\xbb\xbf" + COLLISION,
        COLLISION.replace(b"\n", b"\r\n") + b"\r\n\r\n",
        COLLISION.decode().encode("utf-16"),
        gzip.compress(COLLISION),
    ],
    ids=["bom", "crlf", "utf-16", "gzip under a plain name"],
)
def test_a_trace_is_read_however_it_was_saved(tmp_path, content):
    outcome = replay_bytes(tmp_path, content)
    assert (outcome.events, outcome.difference) == (len(LINES), None)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "empty"),
        (COLLISION[:-30], f"line {len(LINES)}: not JSON"),
        ("\n".join(LINES[:-1]).encode(), "cut short"),
        ("\n".join(LINES[1:]).encode(), "line 1: `meta`"),
        (gzip.compress(COLLISION)[:-20], "damaged gzip"),
        (changed(1, format=2), "`format` must be 1"),
        (changed(3, name="t99"), 'line 3: "t99" was never made'),
        (changed(3, id="0"), "line 3: `id` must be an integer"),
        (changed(3, native=None), "line 3: `native`"),
        (changed(9, next_id=2**31), "line 9: `next_id`"),
        (b"[" * 100_000, "nested"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_malformed_trace_is_named(tmp_path, content, message):
    with pytest.raises(MalformedTraceError, match=message):
        replay_bytes(tmp_path, content)


def test_the_exit_status_tells_a_difference_from_a_malformed_trace(tmp_path):
    (path := tmp_path / "trace.jsonl").write_bytes(changed(5, id=7))
    differs, missing = run_cli("replay", path), run_cli("replay", tmp_path / "missing.jsonl")
    assert (differs.returncode, missing.returncode) == (1, 2)
    assert "line 5 (alloc): `id` is 7 in the trace and 1 here" in differs.stdout
    assert "No such file" in missing.stderr


JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=3), st.lists
) | st.sampled_from(["t1", "t2", "host", "alloc", "exec", "dispose", "materialize", "end", "meta"])
FIELDS = st.sampled_from(["op", "name", "id", "native", "inputs", "error", "next_id", "variant"])
DAMAGED = st.one_of(
    st.binary(),
    st.builds(lambda n, k, v: changed(n, **{k: v}), st.integers(1, len(LINES)), FIELDS, JSON),
    st.lists(st.sampled_from(LINES)).map(lambda lines: "\n".join(LINES[:5] + lines).encode()),
)


@given(DAMAGED)
def test_any_input_gives_a_result_or_a_clear_error(tmp_path_factory, content):
    try:
        assert replay_bytes(tmp_path_factory.getbasetemp(), content).events >= 2
    except MalformedTraceError as error:
        assert str(error)
