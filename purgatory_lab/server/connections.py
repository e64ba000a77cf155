"""Client connections, all on one network thread. A connection is read again only once its last
request has been answered, so one that stalls or misbehaves holds up nobody else."""

import asyncio
import itertools
import logging
from collections.abc import Callable, Mapping
from functools import partial

from purgatory_lab.server import wire
from purgatory_lab.server.apis import ApiCall
from purgatory_lab.server.handlers import Exchange, HandlerPool

MAX_CONNECTIONS = 5000

_CHUNK_BYTES = 32 * 1024  # all that is copied for a reader at one time
_GRACE_S = 0.5  # a client that has only finished writing may still want its answer
_STALL_S = 2

logger = logging.getLogger("purgatory_lab")


class _Reader(asyncio.StreamReader):
    """It tells of a hang-up even while nobody is reading."""

    def __init__(self) -> None:
        super().__init__()
        self.hung_up: asyncio.Future[None] = asyncio.get_running_loop().create_future()

    def feed_eof(self) -> None:
        super().feed_eof()
        self._hang_up()

    def set_exception(self, exc: Exception) -> None:
        super().set_exception(exc)
        self._hang_up()

    def _hang_up(self) -> None:
        if not self.hung_up.done():
            self.hung_up.set_result(None)


class Connections:
    def __init__(self, pool: HandlerPool, apis: Mapping[str, Callable[[ApiCall], None]]) -> None:
        self._pool, self._apis = pool, apis
        self._open: set[asyncio.StreamWriter] = set()
        self._numbers = itertools.count(1)

    def __len__(self) -> int:
        return len(self._open)

    def drop_all(self) -> None:
        for writer in self._open:
            writer.transport.abort()

    def protocol(self) -> asyncio.StreamReaderProtocol:
        reader = _Reader()
        return asyncio.StreamReaderProtocol(reader, lambda _, writer: self._serve(reader, writer))

    async def _serve(self, reader: _Reader, writer: asyncio.StreamWriter) -> None:
        client = str(next(self._numbers))
        self._open.add(writer)
        reader.hung_up.add_done_callback(lambda _: self._open.discard(writer))
        try:
            if len(self._open) > MAX_CONNECTIONS:
                raise wire.BadRequest(f"there are over the limit of {MAX_CONNECTIONS:,}")
            while True:
                await self._exchange(reader, writer, client)
        except wire.BadRequest as error:
            logger.warning("Closed connection %s: %s", client, error)
        except (asyncio.IncompleteReadError, OSError, asyncio.CancelledError):
            pass  # the client has gone, or we are stopping
        finally:
            self._open.discard(writer)
            writer.transport.abort()

    async def _exchange(self, reader: _Reader, writer: asyncio.StreamWriter, client: str) -> None:
        size = int.from_bytes(await reader.readexactly(4), signed=True)
        if not 0 < size <= wire.MAX_FRAME_BYTES:
            raise wire.BadRequest(
                f"a frame of {size:,} bytes, and the limit is {wire.MAX_FRAME_BYTES:,}. "
                "Is this a Kafka client, without TLS?"
            )
        envelope = wire.decode(await reader.readexactly(size))
        address, (peer, *_) = (
            writer.get_extra_info("sockname")[:2],
            writer.get_extra_info("peername") or [""],
        )
        exchange = self._pool.submit(partial(self._dispatch, envelope, address, peer), client)
        answer = asyncio.wrap_future(exchange.answer)
        await asyncio.wait([answer, reader.hung_up], return_when=asyncio.FIRST_COMPLETED)
        if not answer.done():
            await asyncio.wait([answer], timeout=_GRACE_S)
        # What it sent with acks=0 needs no answer, and may have more behind it.
        if not answer.done() and getattr(envelope.body, "acks", None) != 0:
            answer.cancel()
            self._pool.abandon(exchange)
            raise ConnectionResetError
        fields = await answer
        self._pool.note_sent(exchange)
        if fields is not None:
            await _write(writer, envelope.encode(fields))

    def _dispatch(
        self, envelope: wire.Envelope, address: tuple[str, int], peer: str, exchange: Exchange
    ) -> None:
        self._apis[envelope.api.name](ApiCall(envelope, exchange, address, peer))


async def _write(writer: asyncio.StreamWriter, outgoing: wire.Outgoing) -> None:
    """A reader may take as long as it likes, unless it alone keeps its records in memory."""
    loop = asyncio.get_running_loop()
    alarm: asyncio.TimerHandle

    def look() -> None:
        nonlocal alarm
        alarm = loop.call_later(_STALL_S, look)
        if any(records.are_dropped for records in outgoing.records):
            writer.transport.abort()

    alarm = loop.call_later(_STALL_S, look)
    writer.transport.set_write_buffer_limits(0)  # so that drain waits for the last byte
    try:
        for chunk in outgoing.chunks(_CHUNK_BYTES):
            writer.write(chunk)
            await writer.drain()
    finally:
        alarm.cancel()
