import pytest
from hypothesis import given
from hypothesis import strategies as st

from tensorsoak import Runtime
from tensorsoak.runtime import functions, strings
from tensorsoak.runtime.errors import FunctionNotFoundError, NoRoomError
from tensorsoak.runtime.runtime import backend_of


@given(st.text(st.characters(codec="utf-8", exclude_characters="\0")), st.integers(1, 300))
def test_a_valid_string_round_trips(piece, repeats):
    text = piece * repeats
    with Runtime() as runtime, runtime.tidy():
        tensor = strings.create(runtime, strings.cells_for(text))
        strings.write(tensor, text, checked=True)
        with pytest.raises(NoRoomError):
            strings.write(tensor, text + "x" * 25, checked=True)
        assert strings.read(tensor) == text


def test_an_instance_is_shared_counted_and_freed_at_zero(runtime):
    backend, x = backend_of(runtime), runtime.tensor([0, 0])
    handle = functions.instantiate(backend, 7, 1, 64)
    assert functions.instantiate(backend, 7, 1, 64) == handle
    functions.release(backend, handle)
    first, second = (functions.run(handle, x).read().tolist() for _ in range(2))
    assert first != second
    functions.release(backend, handle)
    tables = backend.store.functions
    assert (tables.by_key.count, tables.by_handle.count, tables.bytes) == (0, 0, 0)
    with pytest.raises(FunctionNotFoundError, match=f"{handle} not found"):
        functions.run(handle, x)
    assert functions.run(functions.instantiate(backend, 7, 1, 64), x).read().tolist() == first
