"""Chapter 0: the simplest broker. One consumer waits, and you produce a record."""

from collections.abc import Sequence
from dataclasses import replace

from purgatory_lab.broker import Batch, Parts, ProduceRequest
from purgatory_lab.runs.settings import Settings
from purgatory_lab.sim import Run
from purgatory_lab.sim.clients import start_consumers
from purgatory_lab.sim.cluster import Cluster
from purgatory_lab.timers import HeapTimer
from purgatory_lab.views.drawing.film import Film
from purgatory_lab.views.drawing.player import Player
from purgatory_lab.views.machine.playback import machine_film
from purgatory_lab.views.mechanisms.mechanism import buttons

PRODUCE, WAIT = "Produce a record", "Wait 200 ms"

_SETTINGS = Settings(replication_factor=1, producers=1, num_io_threads=1)
_SETTLE_MS = 10


def one_consumer(parts: Parts | None = None) -> Player:
    def draw(presses: Sequence[str]) -> Film:
        cluster = Cluster(_SETTINGS, parts or Parts(timer=HeapTimer))
        start_consumers(cluster)
        producer, pauses_ms = cluster.network.connect("producer"), [_SETTLE_MS]
        for label in presses:
            cluster.loop.run_until(pauses_ms[-1])
            if label == PRODUCE:
                cluster.network.send(producer, ProduceRequest({cluster.keys[0]: Batch(100)}, 1))
            pauses_ms.append(pauses_ms[-1] + (_SETTLE_MS if label == PRODUCE else 200))
        cluster.loop.run_until(pauses_ms[-1])
        run = Run(replace(_SETTINGS, duration_ms=pauses_ms[-1]), cluster.finish())
        title = "A fetch waits in the purgatory, until a record comes or its time is up"
        film = machine_film(run, title, pauses_ms=pauses_ms)
        film.buttons = buttons({PRODUCE: True, WAIT: True}, presses)
        return film

    return Player(draw, tour=(WAIT, PRODUCE, WAIT, WAIT, WAIT))
