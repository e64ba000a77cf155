"""Prints every answer and gauge of a seeded run: `busy_broker.py PACKAGE TIMER`.

With `purgatory_lab.course` for the package, it runs on the workspace's answers.
"""

import contextlib
import importlib
import random
import sys


def main(package, timer):
    top = importlib.import_module(package.removesuffix(".course"))
    names = importlib.import_module(f"{top.__name__}.broker")
    parts = names.Parts(timer={"wheel": top.WheelTimer, "numba": top.NumbaWheelTimer}[timer])
    if package.endswith(".course"):
        with contextlib.redirect_stdout(sys.stderr):
            parts = importlib.import_module(package).my_parts(15, timer=timer)
    clock, dice = top.ManualClock(), random.Random(0)
    config = names.BrokerConfig(fetch_purgatory_purge_interval_requests=5, log_segment_bytes=2000)
    broker = parts.new_broker(clock, config)
    keys = [names.TopicPartition("orders", number) for number in range(3)]
    for key in keys:
        broker.create_partition(key, [0, 1])
    for number in range(600):
        chosen, wait_ms = dice.sample(keys, dice.randint(1, 3)), dice.choice((0, 30, 700))
        replica_id = dice.choice((None, 1))
        if dice.random() < 0.3:
            batches = {key: names.Batch(dice.randint(1, 500)) for key in chosen}
            request = names.ProduceRequest(batches, dice.choice((1, -1, -1)), wait_ms)
        else:
            ends = {
                key: broker.partition(key).readable_end(names.FetchPartition(key, 0), replica_id)
                for key in chosen
            }
            wanted = [names.FetchPartition(key, end.offset) for key, end in ends.items()]
            request = names.FetchRequest(wanted, dice.choice((1, 400)), wait_ms, 10**6, replica_id)
        broker.handle(request, lambda reply, number=number: print(clock.now_ms, number, reply))
        clock.advance(dice.randint(0, 20))
        for purgatory in (broker.produce_purgatory, broker.fetch_purgatory):
            purgatory.advance_clock()
            print(purgatory.watched, purgatory.num_delayed, purgatory.expired)


if __name__ == "__main__":
    main(*sys.argv[1:])
