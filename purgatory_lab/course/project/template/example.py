"""A consumer's fetch and an acks=all produce park, and a follower's fetch releases both."""

from purgatory_lab import ManualClock
from purgatory_lab.broker import (
    Batch,
    FetchPartition,
    FetchRequest,
    Parts,
    ProduceRequest,
    TopicPartition,
)
from purgatory_lab.broker.messages import Request


def main(parts: Parts) -> None:
    clock = ManualClock()  # with None for a clock, the broker runs in real time
    broker = parts.new_broker(clock)
    orders = TopicPartition("orders", 0)
    broker.create_partition(orders, replicas=[0, 1])

    def say(text: str) -> None:
        print(f"{clock.now_ms:>4} ms  {text}")

    def send(name: str, request: Request) -> None:
        say(f"{name} arrives")
        broker.handle(request, lambda reply: say(f"  {name} is answered: {reply[orders].error!r}"))
        produces, fetches = broker.produce_purgatory, broker.fetch_purgatory
        say(f"  parked: {produces.num_delayed} produce, {fetches.num_delayed} fetch")

    send("the consumer's fetch", FetchRequest([FetchPartition(orders, offset=0)]))
    clock.advance(20)
    send("the produce", ProduceRequest({orders: Batch(size_bytes=300, records=3)}))
    clock.advance(5)
    # A follower that asks for offset 3 has everything before it. That commits the records.
    send("the follower's fetch", FetchRequest([FetchPartition(orders, offset=3)], replica_id=1))
    clock.advance(500)
    say("the follower's fetch reaches its deadline")
    broker.fetch_purgatory.advance_clock()


if __name__ == "__main__":
    main(Parts())
