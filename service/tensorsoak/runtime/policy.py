"""The five ID policies. native/table/id_policy.h defines what each does."""

from enum import StrEnum

from tensorsoak.runtime._native import lib

MIN_ID_BITS: int = lib.TS_MIN_ID_BITS
MAX_ID_BITS: int = lib.TS_MAX_ID_BITS
INT32_MAX = 2**31 - 1


class Policy(StrEnum):
    """An ID allocator and a dispose guard."""

    LEGACY = "legacy"
    WORKAROUND = "workaround"
    FIXED = "fixed"
    POOL = "pool"
    WIDE = "wide"


def native_policy(policy: Policy) -> int:
    code: int = getattr(lib, f"TS_POLICY_{policy.name}")
    return code
