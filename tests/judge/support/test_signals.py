import signal

import pytest

from tensorsoak_judge.support.signals import Interruption


def test_a_signal_is_still_one_if_a_library_wraps_it():
    with pytest.raises(KeyboardInterrupt), Interruption() as stop, stop.allowed():
        try:
            signal.raise_signal(signal.SIGTERM)
        except KeyboardInterrupt as interrupt:
            raise ValueError("could not serialize") from interrupt
