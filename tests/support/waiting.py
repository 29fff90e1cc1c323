"""Waiting for what another thread or process must bring about."""

import time


def wait_until(condition, pause=0.001):
    """The limit only keeps a failure from hanging."""
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline, "what the test waits for has not come"
        if pause:
            time.sleep(pause)
