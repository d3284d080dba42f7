"""All five policies against a plain dict, in an 8-bit space."""

from dataclasses import dataclass

import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    invariant,
    precondition,
    rule,
    run_state_machine_as_test,
)

from tensorsoak import IdsExhaustedError, Policy, Runtime, UnknownIdError
from tensorsoak.runtime import ops


class Model:
    def __init__(self, policy):
        self.policy = policy
        self.table = {}
        self.freed = []
        self.next = self.orphans = self.logical = 0

    def insert(self, value):
        """The ID, or None if there is none."""
        if self.policy == "pool":
            id = self.freed.pop() if self.freed else len(self.table)
            if id > 127:
                return None
        else:
            id = next((id for id in self.candidates() if self.usable(id)), None)
            if id is None:
                return None
            self.next = self.wrapped(id + 1)
        self.orphans += id in self.table
        self.table.setdefault(id, value)
        return id

    def candidates(self):
        return (self.wrapped(self.next + n) for n in range(10**6 if self.policy == "wide" else 256))

    def wrapped(self, id):
        return id if self.policy == "wide" else (id + 128) % 256 - 128

    def usable(self, id):
        if self.policy in ("legacy", "workaround"):
            return True
        return id not in self.table and (id != -1 or self.policy == "wide")

    def frees(self, id):
        return {"legacy": id >= 0, "workaround": id != -1, "fixed": id != -1}.get(self.policy, True)


@dataclass
class Handle:
    id: int
    references: int = 1


def machine_for(policy):
    class Machine(RuleBasedStateMachine):
        def __init__(self):
            super().__init__()
            self.runtime = Runtime(policy, id_bits=8)
            self.model = Model(policy)
            self.held = []
            self.value = 0

        @rule(count=st.sampled_from([1, 2, 7, 130, 260]), dispose=st.booleans())
        def allocate(self, count, dispose):
            for _ in range(count):
                self.value += 1
                tensor, id = self.runtime.tensor(self.value), self.model.insert(self.value)
                if id is None:
                    with pytest.raises(IdsExhaustedError):
                        ops.upload(tensor)
                    tensor.dispose()
                    return
                assert ops.upload(tensor).id == id
                self.model.logical += 1
                self.held.append((tensor, Handle(id)))
                if dispose:
                    self.dispose(len(self.held) - 1)

        @precondition(lambda self: self.held)
        @rule(index=st.integers(0, 999))
        def dispose(self, index):
            tensor, handle = self.held.pop(index % len(self.held))
            self.model.logical -= 1
            handle.references -= 1
            if handle.references or not self.model.frees(handle.id):
                tensor.dispose()
            elif self.model.table.pop(handle.id, None):
                self.model.freed.append(handle.id)
                tensor.dispose()
            else:
                with pytest.raises(UnknownIdError, match=f"ID {handle.id}:"):
                    tensor.dispose()

        @precondition(lambda self: self.held)
        @rule(index=st.integers(0, 999))
        def clone(self, index):
            tensor, handle = self.held[index % len(self.held)]
            handle.references += 1
            self.model.logical += 1
            self.held.append((tensor.clone(), handle))

        @precondition(lambda self: policy != "pool")
        @rule(next_id=st.integers(-128, 127))
        def jump(self, next_id):
            self.runtime.jump(next_id)
            self.model.next = next_id

        @invariant()
        def counts_and_counter_agree(self):
            model, native = self.model, len(self.model.table)
            assert self.runtime.counts() == (model.logical, native, native + model.orphans)
            assert self.runtime.next_id == (None if policy == "pool" else model.next)

        @invariant()
        def reads_agree(self):
            for tensor, handle in self.held[:5] + self.held[-5:]:
                if handle.id in self.model.table:
                    assert tensor.read() == self.model.table[handle.id]
                else:
                    with pytest.raises(UnknownIdError):
                        tensor.read()

        def teardown(self):
            self.runtime.close()

    return Machine


@pytest.mark.parametrize("policy", list(Policy))
@pytest.mark.slow
def test_the_policy_behaves_as_its_dict_model(policy):
    run_state_machine_as_test(
        machine_for(policy), settings=settings(max_examples=30, stateful_step_count=25)
    )
