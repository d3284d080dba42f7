"""The ID allocator of one store, as the host sees it."""

from typing import Any

from tensorsoak.runtime._native import ffi, lib
from tensorsoak.runtime.errors import UnsupportedError
from tensorsoak.runtime.policy import INT32_MAX, Policy, native_policy


class Counter:
    def __init__(self, store: Any, policy: Policy) -> None:
        self._store = store  # keeps `_ids` alive
        self._ids = ffi.addressof(store, "ids")
        self.policy = policy
        self.no_handle: int = self._ids.no_handle

    @property
    def next_id(self) -> int | None:
        return None if self.policy is Policy.POOL else self._ids.next

    @property
    def ids_until_wrap(self) -> int | None:
        return None if self.policy is Policy.POOL else self._ids.max - self._ids.next + 1

    @property
    def wraps(self) -> int:
        return int(self._ids.wraps)

    def as_hex(self, id: int) -> str:
        """In two's complement, as a core dump shows it."""
        bits = self._ids.max.bit_length() + 1
        return f"0x{id % 2**bits:0{min(8, -(-bits // 4))}x}"

    def id_leaving(self, ids_left: int) -> int:
        """The `next_id` from which the boundary is `ids_left` away. Wide's is INT32_MAX."""
        self._require_counter()
        boundary: int = min(self._ids.max, INT32_MAX)
        most = 2 * (boundary + 1)
        if not 0 <= ids_left <= most:
            raise ValueError(f"must leave from 0 to {most} IDs, not {ids_left}")
        next_id = boundary + 1 - ids_left
        return next_id if next_id <= self._ids.max else int(self._ids.min)

    def jump(self, next_id: int) -> None:
        self._require_counter()
        low, high = self._ids.min, self._ids.max
        if not low <= next_id <= high:
            raise ValueError(f"must be an ID from {low} to {high}, not {next_id}")
        lib.ts_ids_jump(self._ids, next_id)

    def switch(self, policy: Policy) -> None:
        if policy is self.policy:
            return
        if lib.ts_ids_switch(self._ids, native_policy(policy)) != lib.TS_OK:
            raise UnsupportedError(
                f"cannot change {self.policy} to {policy} in place: only legacy, workaround and"
                " fixed share a counter. Reset with the new policy instead."
            )
        self.policy = policy

    def _require_counter(self) -> None:
        if self.policy is Policy.POOL:
            raise UnsupportedError("pool reuses freed IDs, and has no counter to set")
