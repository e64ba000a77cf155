from purgatory_lab.broker import Error, ProduceResult
from purgatory_lab.course import part_of


class Produce(part_of.DelayedProduce):
    """`self.statuses` has one status for each partition in the request.

    A status has a `key`, a `base_offset`, a `required_offset` and an `outcome`: an Error, or
    None while it is pending.
    """

    def try_complete(self) -> bool:
        """Settle the pending partitions that can be. Complete if none is left.

        The purgatory calls it with `self.lock` held. An outcome, once set, never changes.
        `self.broker.produce_outcome(key, required_offset)` asks a partition.
        """
        for status in self.statuses:
            if status.outcome is None:
                status.outcome = self.broker.produce_outcome(status.key, status.required_offset)
        if any(status.outcome is None for status in self.statuses):
            return False
        return self.force_complete()

    def on_complete(self) -> None:
        """Call `self.respond` with a dict of key: ProduceResult(error, base_offset).

        A partition that is still pending gets Error.REQUEST_TIMED_OUT.
        """
        response = {}
        for status in self.statuses:
            # Nothing is rolled back: records that time out here may still commit.
            error = Error.REQUEST_TIMED_OUT if status.outcome is None else status.outcome
            response[status.key] = ProduceResult(error, status.base_offset)
        self.respond(response)

    def on_expiration(self) -> None:
        """Tell `self.broker.count_expired_produce(key)` of each pending one."""
        for status in self.statuses:
            if status.outcome is None:
                self.broker.count_expired_produce(status.key)
