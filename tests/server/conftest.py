import pytest

from purgatory_lab.server import Server
from tools.raw_client import RawClient


@pytest.fixture
def start(caplog):
    """Starts a server that has the topic `t`, and gives it and a way to connect to it."""
    to_close = []

    def start_server(settings=None, **options):
        to_close.append(server := Server(settings, **options))

        def connect():
            to_close.append(RawClient(server.port))
            return to_close[-1]

        connect().create("t")
        return server, connect

    yield start_server
    for item in reversed(to_close):
        item.close()
    logged = [
        record
        for record in caplog.get_records("call")
        if record.name in ("purgatory_lab", "asyncio")
    ]
    assert [record.getMessage() for record in logged if record.levelname == "ERROR"] == []
