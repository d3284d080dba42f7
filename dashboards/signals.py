"""What the rules and the dashboards both compute from the service's own metrics."""

from collections.abc import Callable
from dataclasses import dataclass

MIB = 2**20
WRAP_WARNING_SECONDS = 6 * 3600
WRAP_CRITICAL_SECONDS = 30 * 60
LIMIT_SECONDS = 30 * 60
LIMIT_RATIO = 0.5


@dataclass(frozen=True)
class Signal:
    """A quantity that a healthy run keeps level."""

    name: str
    formula: str
    """A sum of the metrics in `_METRICS`."""
    growth: int
    """The least rise that counts. Whatever stays in a band twice as wide is never a leak."""

    def expression(self, read: Callable[[str], str]) -> str:
        """`read` gives the PromQL for one metric, such as its value or its slope."""
        return self.formula.format_map({key: read(metric) for key, metric in _METRICS.items()})


_METRICS = {
    "logical": "tensorsoak_logical_tensors",
    "native": "tensorsoak_native_tensors",
    "native_bytes": "tensorsoak_native_bytes",
    "host_bytes": "tensorsoak_host_bytes",
    "resident": "process_resident_memory_bytes",
}
NATIVE_EXCESS = Signal("native_excess", "{native}\n- {logical}", 1000)
LOGICAL = Signal("logical", "{logical}", 1000)
NATIVE_BYTES = Signal("native_bytes", "{native_bytes}", 8 * MIB)
# A real tfjs-node cannot count its native bytes.
HOST_BYTES = Signal("host_bytes", "{resident}\n- {native_bytes}\nor {resident}", 16 * MIB)
LIMITED_BYTES = Signal("limited_bytes", "{native_bytes}\n+ {host_bytes}", 8 * MIB)
SIGNALS = (NATIVE_EXCESS, LOGICAL, NATIVE_BYTES, HOST_BYTES, LIMITED_BYTES)


def ids_until_harm(of: Callable[..., str]) -> str:
    """`of(metric, *matchers)` gives a selector.

    Under legacy the harm starts when the counter turns negative. Under legacy and workaround it
    starts on coming back to 0, which from a positive ID is the wrap plus half the ID space
    (ids_until_wrap + next_id). Other policies give +Inf: were the series absent, the last
    forecast would outlive a change of policy.
    """
    next_id, until_wrap = of("tensorsoak_next_id"), of("tensorsoak_ids_until_wrap")
    harmless = of("tensorsoak_info", 'policy!="legacy"', 'policy!="workaround"')
    workaround = of("tensorsoak_info", 'policy="workaround"')
    return (
        f"Inf * max without (policy, version) ({harmless})\n"
        f"or -({next_id} < 0)\n"
        f"or 2 * {until_wrap} + {next_id}\n  and on (job, instance) {workaround}\n"
        f"or {until_wrap}"
    )


def wrapped(of: Callable[..., str]) -> str:
    """Holds while the counter is negative under legacy, when every new handle leaks."""
    safe = of("tensorsoak_info", 'policy!="legacy"')
    return f"{of('tensorsoak_next_id')} < 0\n  unless on (job, instance) {safe}"


def beyond_uploads(excess: str, of: Callable[..., str]) -> str:
    """Holds where uploads cannot explain a rise in `excess`, which is native minus logical.

    tfjs-node uploads a tensor on its first use, so a healthy excess can climb, but only up to 0.
    """
    return f"{excess} > {NATIVE_EXCESS.growth}\nor {wrapped(of)}"
