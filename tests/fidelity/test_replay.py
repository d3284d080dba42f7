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
    assert (result.returncode, result.stdout.splitlines()[-1]) == (0, "74 of 74 traces match")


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


def test_a_refusal_of_a_tensor_that_an_earlier_alias_misshaped_matches_and_is_pointed_out():
    result = run_cli("replay", DATA / "traces/conv_sgd-workaround-minus5.jsonl.gz")
    assert result.returncode == 0
    assert "all 152 events match" in result.stdout
    assert result.stdout.endswith("line 137\n")


def refusal(inputs, **fields):
    """A trace in which `a` is in the table, `b` was deleted, and a kernel refuses `inputs`."""
    events = [
        {"op": "meta", "format": 1, "variant": "fixed"},
        {"op": "host", "name": "a", "id": -1, "native": 0},
        {"op": "materialize", "name": "a", "id": 0, "native": 1},
        {"op": "host", "name": "b", "id": -1, "native": 1},
        {"op": "materialize", "name": "b", "id": 1, "native": 2},
        {"op": "dispose", "name": "b", "id": 1, "native": 1},
        {"op": "exec", "inputs": inputs, "aliased": False, "error": "kernel", "native": 1} | fields,
        {"op": "end", "logical": 1, "next_id": 2, "native": 1},
    ]
    return "\n".join(json.dumps({"error": None} | event) for event in events).encode()


def test_a_kernel_may_refuse_for_a_reason_of_its_own(tmp_path):
    outcome = replay_bytes(tmp_path, refusal(["a"]))
    assert (outcome.difference, outcome.unexplained_refusals) == (None, [7])


@pytest.mark.parametrize(
    ("content", "field", "replayed"),
    [
        (refusal(["a", "b"]), "error", "input_unknown_id"),
        (refusal(["a"], error="input_unknown_id"), "error", None),
        (refusal(["a"], aliased=True), "aliased", False),
        (refusal(["a"], native=2), "native", 1),
    ],
    ids=["a missing input", "a present input", "an alias", "the count"],
)
def test_the_rest_of_a_refusal_is_still_compared(tmp_path, content, field, replayed):
    difference = replay_bytes(tmp_path, content).difference
    assert (difference.line, difference.field, difference.replayed) == (7, field, replayed)


@pytest.mark.parametrize(
    "content",
    [
        b"\xef\xbb\xbf" + COLLISION,
        COLLISION.replace(b"\n", b"\r\n") + b"\r\n\r\n",
        COLLISION.decode().encode("utf-16"),
        gzip.compress(COLLISION),
        COLLISION.replace(b"\n", b"\r"),
        gzip.compress(COLLISION.decode().encode("utf-16-be")),
        COLLISION.replace(b"t1", "é".encode("cp1252")),
    ],
    ids=["bom", "crlf", "utf-16", "gzip under a plain name", "cr", "no bom", "windows-1252"],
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
        (changed(3, id="0"), "line 3: `id` must be a valid integer"),
        (changed(3, native=None), "line 3: `native`"),
        (changed(9, next_id=2**31), "line 9: `next_id`"),
        (COLLISION.replace(b'"name"', b'"tensor"'), "line 2: `host` needs `name`"),
        (changed(6, aliased=0), "line 6: `aliased` must be a valid boolean, not 0"),
        (b"[" * 100_000, "nested"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_malformed_trace_is_named(tmp_path, content, message):
    with pytest.raises(MalformedTraceError, match=message):
        replay_bytes(tmp_path, content)


def test_a_trace_that_unpacks_past_the_limit_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr("tensorsoak.fidelity.trace.MAX_BYTES", 2**20)
    with pytest.raises(MalformedTraceError, match="over 1 MiB"):
        replay_bytes(tmp_path, gzip.compress(COLLISION + b"\n" * 2**20))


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


@pytest.mark.slow
@given(DAMAGED)
def test_any_input_gives_a_result_or_a_clear_error(tmp_path_factory, content):
    try:
        assert replay_bytes(tmp_path_factory.getbasetemp(), content).events >= 2
    except MalformedTraceError as error:
        assert str(error)
