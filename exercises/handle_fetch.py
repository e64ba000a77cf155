from purgatory_lab.broker import FetchRequest
from purgatory_lab.broker.delayed_fetch import FetchStatus
from purgatory_lab.broker.replica_manager import Respond
from purgatory_lab.course import part_of


class HandleFetch(part_of.ReplicaManager):
    def handle_fetch(self, request: FetchRequest, respond: Respond) -> None:
        """Read the log once, and see that `respond` is called once.

        A handler calls it, holding no lock, and it must not wait. What you read is the response,
        unless the client would rather wait for more and every partition could be read. A
        follower's fetch also tells the leader how far it has come, on each partition that could
        be read, whether or not it then waits.

            request.partitions, .min_bytes, .max_wait_ms, .replica_id (None for a consumer)
            self.read(request)   a dict from each `wanted.key` to a result, with `size_bytes`
                                 and `records`, which is None on an error and has a `start`
            self.record_follower_fetch(replica_id, wanted)
            FetchStatus(wanted, start)
            self.fetch_class(request, statuses, self, respond)   your DelayedFetch
            self.fetch_purgatory
        """
        raise NotImplementedError  # about 15 lines
