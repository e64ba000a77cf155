from purgatory_lab.broker import Error, ProduceResult


class Produce:
    """`self.statuses` has one status for each partition in the request, with a `key`, a
    `base_offset`, a `required_offset` and an `outcome`: an Error, or None while it is pending."""

    def try_complete(self) -> bool:
        """Settle the pending partitions that can be. Complete if none is left. About 6 lines.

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

        About 5 lines. A partition that is still pending gets Error.REQUEST_TIMED_OUT.
        """
        response = {}
        for status in self.statuses:
            error = Error.REQUEST_TIMED_OUT if status.outcome is None else status.outcome
            response[status.key] = ProduceResult(error, status.base_offset)
        self.respond(response)

    def on_expiration(self) -> None:
        """Call `self.broker.count_expired_produce(key)` for each pending partition. 3 lines."""
        for status in self.statuses:
            if status.outcome is None:
                self.broker.count_expired_produce(status.key)
