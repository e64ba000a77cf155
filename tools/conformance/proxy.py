"""Sits between the followers and a leader. It slows follower 2 as `follower.lag.ms` does, or holds
back all that any follower sends and gets."""

import contextlib
import socket
import socketserver
import time
from typing import Any

_HAS_RECORDS_BYTES = 900  # every batch in these runs is larger, and an empty response smaller


class FollowerProxy(socketserver.ThreadingTCPServer):
    daemon_threads = True

    def __init__(self, leader_port: int) -> None:
        super().__init__(("127.0.0.1", 0), _Relay)
        self.leader_port = leader_port
        self.port = self.server_address[1]
        self.lag_ms: float = 0
        self.held: set[int] = set()


class _Relay(socketserver.StreamRequestHandler):
    disable_nagle_algorithm = True
    server: Any

    def handle(self) -> None:
        leader_address = ("127.0.0.1", self.server.leader_port)
        with contextlib.suppress(OSError), socket.create_connection(leader_address) as leader:
            leader.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            responses, fed_s = leader.makefile("rb"), float("-inf")
            while request := _frame(self.rfile):
                if b"broker-2-fetcher" in request[:60]:
                    while (left_s := fed_s + self.server.lag_ms / 1000 - time.monotonic()) > 0:
                        time.sleep(min(left_s, 0.02))
                self._wait_while_held(request)
                leader.sendall(request)
                response = _frame(responses)
                self._wait_while_held(request)
                self.wfile.write(response)
                fed_s = time.monotonic() if len(response) > _HAS_RECORDS_BYTES else float("-inf")

    def _wait_while_held(self, request: bytes) -> None:
        while any(b"broker-%d-fetcher" % n in request[:60] for n in [*self.server.held]):
            time.sleep(0.02)


def _frame(stream: Any) -> bytes:
    size: bytes = stream.read(4)
    return size + bytes(stream.read(int.from_bytes(size)))
