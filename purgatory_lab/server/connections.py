"""Client connections, all on one network thread. A connection is read again only once its last
request has been answered. When places or memory run out, whoever has been silent longest is
closed, so one that stalls or misbehaves keeps nobody else out."""

import asyncio
import contextlib
import itertools
import logging
import sys
from collections.abc import Callable, Iterable, Mapping
from functools import partial

from purgatory_lab.server import wire
from purgatory_lab.server.apis import ApiCall
from purgatory_lab.server.handlers import Exchange, HandlerPool
from purgatory_lab.server.link import Link
from purgatory_lab.server.turns import Turns

MAX_CONNECTIONS = 5000

_LARGE_FRAME_BYTES = 64 * 1024
_READ_BYTES = 256 * 1024
_ITEM_BYTES = 1000  # the Python objects for one partition of a request
_OTHER_FILES = 64

logger = logging.getLogger("purgatory_lab")


class Connections:
    def __init__(
        self, pool: HandlerPool, apis: Mapping[str, Callable[[ApiCall], None]], max_bytes: int
    ) -> None:
        self._pool, self._apis, self._max_bytes = pool, apis, max_bytes
        self.held_bytes = 0
        self._held: dict[Link, int] = {}
        self._tasks: dict[Link, asyncio.Task[None]] = {}
        self._open: set[Link] = set()  # those that have not hung up
        self._numbers = itertools.count(1)
        self._scratch = memoryview(bytearray(_READ_BYTES))
        self._turns = Turns()
        self._reported: set[str] = set()

    def __len__(self) -> int:
        return len(self._open)

    def protocol(self) -> Link:
        return Link(str(next(self._numbers)), self._scratch, self._admit, self._count)

    def drop_all(self) -> None:
        for link in list(self._tasks):
            self._close(link)

    def recount_replies(self) -> None:
        """Records have left a log. Any that a reply still needs are now held by its connection."""
        for link in [link for link in self._held if link.reply]:
            self._count(link)

    def _admit(self, link: Link) -> None:
        if len(self._open) >= (most := _most_connections()):
            self._close_the_quietest(self._open, f"there are {most:,} connections")
        self._open.add(link)
        self._held[link] = 0
        link.hung_up.add_done_callback(lambda _: self._open.discard(link))
        self._tasks[link] = task = asyncio.create_task(self._serve(link))
        task.add_done_callback(lambda _: self._close(link))

    def _count(self, link: Link) -> None:
        if link in self._held:
            before, self._held[link] = self._held[link], link.held_bytes
            self.held_bytes += self._held[link] - before
        while self.held_bytes > self._max_bytes:
            share = self._max_bytes // len(self._held)
            greedy = (each for each, held in self._held.items() if held > share)
            self._close_the_quietest(greedy, "requests and replies fill their share of memory")

    def _close_the_quietest(self, links: Iterable[Link], reason: str) -> None:
        link = min(links, key=lambda link: link.active_s)
        self._close(link)
        if reason not in self._reported:
            self._reported.add(reason)
            logger.warning(
                "Closed connection %s, the one silent longest, because %s. Others may follow.",
                link.name,
                reason,
            )

    def _close(self, link: Link) -> None:
        if task := self._tasks.pop(link, None):
            task.cancel()
            link.close()
            self._open.discard(link)
            self.held_bytes -= self._held.pop(link)

    async def _serve(self, link: Link) -> None:
        try:
            while True:
                if reply := await self._answer_one(link):
                    await link.write(reply)
                    del reply  # the next request may be long in coming
        except wire.BadRequest as error:
            logger.warning("Closed connection %s: %s", link.name, error)
        except (OSError, asyncio.CancelledError):
            pass  # the client has gone, or we have closed it

    async def _answer_one(self, link: Link) -> wire.Outgoing | None:
        size = int.from_bytes(await link.read(4), signed=True)
        if not 0 < size <= wire.MAX_FRAME_BYTES:
            raise wire.BadRequest(
                f"a frame of {size:,} bytes, and the limit is {wire.MAX_FRAME_BYTES:,}. "
                "Is this a Kafka client, without TLS?"
            )
        with contextlib.ExitStack() as on_leaving:
            async with (
                self._turns.take() if size > _LARGE_FRAME_BYTES else contextlib.nullcontext()
            ):
                envelope = _decode(link, await link.read(size))
                exchange = self._pool.submit(
                    partial(self._dispatch, envelope, link.ends), link.name
                )
                on_leaving.callback(self._pool.abandon, exchange)
                items_bytes, is_produce = (
                    envelope.items * _ITEM_BYTES,
                    envelope.api.name == "Produce",
                )
                link.hold_request(size + items_bytes)
                if is_produce:
                    handled = asyncio.wrap_future(exchange.handled)
                    if envelope.body.acks == 0:  # its sender need not stay, and may have sent more
                        await handled
                    await link.wait_while_wanted(handled)
                    link.hold_request(items_bytes)  # its records are the store's now
                del envelope
            answer = asyncio.wrap_future(exchange.answer)
            on_leaving.callback(answer.cancel)
            await link.wait_while_wanted(answer)
        link.hold_request(0)
        reply: wire.Outgoing | None = answer.result()
        self._pool.note_sent(exchange)
        return reply

    def _dispatch(
        self, envelope: wire.Envelope, ends: tuple[tuple[str, int], str], exchange: Exchange
    ) -> None:
        self._apis[envelope.api.name](ApiCall(envelope, exchange, *ends))


def _decode(link: Link, frame: bytes) -> wire.Envelope:
    link.hold_request(2 * len(frame))  # for a moment, there is the frame and what is read from it
    return wire.decode(frame)


def _most_connections() -> int:
    """With every file in use, we could not accept a newcomer in order to make room for it."""
    if sys.platform == "win32":
        return MAX_CONNECTIONS
    import resource

    files = resource.getrlimit(resource.RLIMIT_NOFILE)[0]
    return MAX_CONNECTIONS if files < 0 else min(MAX_CONNECTIONS, max(1, files - _OTHER_FILES))
