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

logger = logging.getLogger("purgatory_lab")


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

    async def serve(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        client = str(next(self._numbers))
        self._open.add(writer)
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

    async def _exchange(
        self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter, client: str
    ) -> None:
        size = int.from_bytes(await reader.readexactly(4), signed=True)
        if not 0 < size <= wire.MAX_FRAME_BYTES:
            raise wire.BadRequest(
                f"a frame of {size:,} bytes, and the limit is {wire.MAX_FRAME_BYTES:,}. "
                "Is this a Kafka client, without TLS?"
            )
        envelope = wire.decode(await reader.readexactly(size))
        address = writer.get_extra_info("sockname")[:2]
        exchange = self._pool.submit(partial(self._dispatch, envelope, address), client)
        fields = await asyncio.wrap_future(exchange.answer)
        self._pool.note_sent(exchange)
        if fields is not None:
            writer.transport.set_write_buffer_limits(0)  # so that drain waits for the last byte
            writer.write(envelope.encode(fields))
            await writer.drain()

    def _dispatch(
        self, envelope: wire.Envelope, address: tuple[str, int], exchange: Exchange
    ) -> None:
        self._apis[envelope.api.name](ApiCall(envelope, exchange, address))
