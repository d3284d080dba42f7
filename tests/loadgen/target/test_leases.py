"""Leases, and what the detector makes of their events, on a real service."""

import time
from contextlib import closing

from support.processes import wait_for
from tensorsoak_loadgen.target.client import Target
from tensorsoak_loadgen.target.interference import InterferenceDetector
from tensorsoak_loadgen.target.leases import Leases


def test_a_fault_lasts_while_it_is_renewed_and_its_expiry_disturbs_the_run(service):
    with closing(Target(service.url, None)) as target:
        detector, leases = (
            InterferenceDetector(target, service.events()[-1]["sequence"]),
            Leases(target, {}, 1),
        )
        leases.arm("stall", {})
        past_the_first_lease = time.monotonic() + 1.2
        wait_for(lambda: leases.renew() or time.monotonic() > past_the_first_lease)
        detector.poll()
        assert detector.disturbance is None
        wait_for(lambda: detector.poll() or detector.disturbance)
    assert ("expired" in detector.disturbance, detector.saw_another_client) == (True, False)
