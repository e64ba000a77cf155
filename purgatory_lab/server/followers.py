"""In-process followers. Their fetches go through the handlers' queue like anyone else's, but
they keep no copy: they only report how far they have read."""

import asyncio
from collections.abc import Callable

from purgatory_lab.broker import FetchRequest, TopicPartition
from purgatory_lab.broker.messages import Response
from purgatory_lab.runs.fetching import first_follower_fetch, next_fetch
from purgatory_lab.runs.settings import Settings
from purgatory_lab.server.handlers import HandlerPool

_LAG_STEP_S = 0.05  # how soon a change of lag is noticed


async def follow(
    settings: Settings,
    pool: HandlerPool,
    keys: list[TopicPartition],
    replica_id: int,
    lag_ms: Callable[[], float],
) -> None:
    request: FetchRequest | None = first_follower_fetch(settings, keys, replica_id)
    loop = asyncio.get_running_loop()
    while request:
        request, served = next_fetch(request, await _fetch(pool, request))
        received_s = loop.time()
        while served and (left_s := received_s + lag_ms() / 1000 - loop.time()) > 0:
            await asyncio.sleep(min(left_s, _LAG_STEP_S))


async def _fetch(pool: HandlerPool, request: FetchRequest) -> Response:
    exchange = pool.submit(
        lambda exchange: pool.ask_broker(exchange, request, exchange.answer.set_result),
        f"follower {request.replica_id}",
    )
    response: Response = await asyncio.wrap_future(exchange.answer)
    pool.note_sent(exchange)
    return response
