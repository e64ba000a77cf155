from purgatory_lab.broker import Error, PartitionError, ProduceRequest, ProduceResult
from purgatory_lab.broker.delayed_produce import DelayedProduce, ProduceStatus
from purgatory_lab.broker.messages import ACKS_ALL
from purgatory_lab.broker.replica_manager import Respond
from purgatory_lab.course import part_of


class HandleProduce(part_of.ReplicaManager):
    def handle_produce(self, request: ProduceRequest, respond: Respond) -> None:
        """Write the request's batches, and see that `respond` is called once.

        A handler calls it, holding no lock, and it must not wait. The response is a dict of
        key: ProduceResult(error, base_offset), for every partition in the request. One that
        refuses its batch has a base_offset of -1, and does not stop the others. Only with
        ACKS_ALL does the answer wait, and only if some records are still to be committed.

            request.batches                 a dict, perhaps empty, from key to batch
            request.acks, request.timeout_ms, batch.records (how many)
            self.append(key, batch, acks)   the base offset, or a PartitionError with an `error`
            ProduceStatus(key, base_offset=-1, required_offset=-1, outcome=None)
            DelayedProduce(timeout_ms, statuses, self, respond)   your DelayedProduce
            self.produce_purgatory
        """
        statuses = []
        for key, batch in request.batches.items():
            try:
                base_offset = self.append(key, batch, request.acks)
            except PartitionError as failure:
                statuses.append(ProduceStatus(key, outcome=failure.error))
            else:
                statuses.append(ProduceStatus(key, base_offset, base_offset + batch.records))
        if request.acks == ACKS_ALL and any(status.outcome is None for status in statuses):
            operation = DelayedProduce(request.timeout_ms, statuses, self, respond)
            self.produce_purgatory.try_complete_else_watch(operation, request.batches.keys())
        else:
            results = {}
            for status in statuses:
                error = status.outcome or Error.NONE
                results[status.key] = ProduceResult(error, status.base_offset)
            respond(results)
