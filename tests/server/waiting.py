import time

from tools.raw_client import PATIENCE_S


def until(condition):
    """For a state that another thread is sure to reach. The time only bounds a hang."""
    deadline = time.monotonic() + PATIENCE_S
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.005)


def until_parked(server, name, count):
    until(lambda: server.purgatories[name].num_delayed == count)


def releases(server, kind):
    return [request.release for request in server.observe().trace.finished(kind)]
