from purgatory_lab.broker import FetchRequest
from purgatory_lab.broker.delayed_fetch import DelayedFetch, FetchStatus
from purgatory_lab.broker.replica_manager import Respond
from purgatory_lab.course import part_of


class HandleFetch(part_of.ReplicaManager):
    def handle_fetch(self, request: FetchRequest, respond: Respond) -> None:
        """Read the log once, and see that `respond` is called once.

        A handler calls it, holding no lock, and it must not wait. What you read is the response,
        unless all three of these hold:

        - it is too little;
        - the client allows a wait of over 0 ms;
        - the fetch has at least one partition, and none of them has an error.

        A follower's fetch also tells the leader how far it has come, on each partition that
        could be read.

            request.partitions   a list: each `wanted` in it has a `key`
            request.min_bytes, request.max_wait_ms, request.replica_id (None for a consumer)
            self.read(request)   a dict from key to result. `result.size_bytes` is how much was
                                 read, and `result.records.start` the position where that began.
                                 On an error, `result.records` is None.
            self.record_follower_fetch(replica_id, wanted)
            FetchStatus(wanted, start)
            DelayedFetch(request, statuses, self, respond)   your DelayedFetch
            self.fetch_purgatory
        """
        response = self.read(request)
        good = [w for w in request.partitions if response[w.key].records is not None]
        if request.replica_id is not None:
            for wanted in good:
                self.record_follower_fetch(request.replica_id, wanted)
            response = self.read(request)
            good = [w for w in good if response[w.key].records is not None]
        size = sum(r.size_bytes for r in response.values())
        if (
            size >= request.min_bytes
            or request.max_wait_ms <= 0
            or not good
            or len(good) < len(request.partitions)
        ):
            respond(response)
            return
        statuses = [FetchStatus(w, response[w.key].records.start) for w in good]
        operation = DelayedFetch(request, statuses, self, respond)
        self.fetch_purgatory.try_complete_else_watch(operation, [w.key for w in good])


# It is told: Add up the partitions, and exactly the minimum is enough. A parked fetch
