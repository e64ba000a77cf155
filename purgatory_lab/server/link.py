"""One client's socket. It reads little more than it is asked for, and knows what it holds."""

import asyncio
import time
from collections.abc import Callable
from typing import Any, cast

from purgatory_lab.server.wire import Outgoing

_READ_AHEAD_BYTES = 4096  # enough to notice a hang-up behind a few more requests
_CHUNK_BYTES = 32 * 1024  # all that is copied for a reader at one time
_PIECE_BYTES = 48  # what Python adds to each piece that is received
_GRACE_S = 0.5  # a client that has only finished writing may still want its answer


class Link(asyncio.BufferedProtocol):
    """Every link of a loop reads into the same `scratch`, and copies from there at once."""

    def __init__(
        self,
        name: str,
        scratch: memoryview,
        on_open: Callable[["Link"], None],
        on_change: Callable[["Link"], None],
    ) -> None:
        self.name, self._scratch = name, scratch
        self._on_open, self._on_change = on_open, on_change
        self.hung_up: asyncio.Future[None] = asyncio.get_running_loop().create_future()
        self.active_s = time.monotonic()  # when bytes last moved, either way
        self.reply: Outgoing | None = None  # one that waits for the client to read on
        # In pieces, since one buffer that keeps growing leaves holes in the heap.
        self._pieces: list[bytes] = []
        self._received = self._wanted = self._request_bytes = 0
        self._arrived, self._drained = asyncio.Event(), asyncio.Event()

    @property
    def held_bytes(self) -> int:
        reply_bytes = self.reply.held_bytes + _CHUNK_BYTES if self.reply else 0
        return self._received + _PIECE_BYTES * len(self._pieces) + self._request_bytes + reply_bytes

    @property
    def ends(self) -> tuple[tuple[str, int], str]:
        """Our address as this client reached it, and its host."""
        info = self._transport.get_extra_info
        return info("sockname")[:2], (info("peername") or [""])[0]

    def hold_request(self, size_bytes: int) -> None:
        self._request_bytes = size_bytes
        self._on_change(self)

    async def read(self, size: int) -> bytes:
        self._wanted = size
        while self._received < size:
            if self.hung_up.done():
                raise ConnectionResetError
            self._transport.resume_reading()
            self._arrived.clear()
            await self._arrived.wait()
        self._received, self._wanted = self._received - size, 0
        kept, beyond = self._received, b""
        while len(beyond) < kept:
            beyond = self._pieces.pop() + beyond
        cut = len(beyond) - kept
        data, self._pieces = b"".join([*self._pieces, beyond[:cut]]), [beyond[cut:]]
        if kept < _READ_AHEAD_BYTES:
            self._transport.resume_reading()
        return data

    async def write(self, reply: Outgoing) -> None:
        for chunk in reply.chunks(_CHUNK_BYTES):
            if self._transport.is_closing():
                raise ConnectionResetError
            self._transport.write(chunk)
            del chunk  # the transport has what it could not send
            self.active_s = time.monotonic()
            if not self._drained.is_set():
                if not self.reply:
                    self.reply = reply
                    self._on_change(self)
                await self._drained.wait()
        self.reply = None
        self._on_change(self)

    async def wait_while_wanted(self, work: asyncio.Future[Any]) -> None:
        await asyncio.wait([work, self.hung_up], return_when=asyncio.FIRST_COMPLETED)
        if not work.done():
            await asyncio.wait([work], timeout=_GRACE_S)
        if not work.done():
            raise ConnectionResetError

    def close(self) -> None:
        self._transport.abort()
        self._pieces, self._received, self.reply = [], 0, None

    # What asyncio calls

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._transport = cast(asyncio.Transport, transport)
        self._transport.set_write_buffer_limits(0)  # so that a write waits for its last byte
        self._drained.set()
        self._on_open(self)

    def get_buffer(self, sizehint: int) -> memoryview:
        return self._scratch[: max(self._wanted - self._received, _READ_AHEAD_BYTES)]

    def buffer_updated(self, nbytes: int) -> None:
        self._pieces.append(bytes(self._scratch[:nbytes]))
        self._received += nbytes
        self.active_s = time.monotonic()
        if self._received >= max(self._wanted, _READ_AHEAD_BYTES):
            self._transport.pause_reading()
        self._arrived.set()
        self._on_change(self)

    def eof_received(self) -> bool:
        if not self.hung_up.done():
            self.hung_up.set_result(None)
        self._arrived.set()
        return True

    def connection_lost(self, exc: Exception | None) -> None:
        self.eof_received()
        self._drained.set()

    def pause_writing(self) -> None:
        self._drained.clear()

    def resume_writing(self) -> None:
        self._drained.set()
