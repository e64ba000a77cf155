from purgatory_lab.course import part_of


class FetchReread(part_of.DelayedFetch):
    def on_complete(self) -> None:
        """The wait is over, by an event or by the timeout. Send the client its answer.

        The operation holds no records. It has its `request`, a `respond` function that takes a
        response, and its `broker`, which can `read` a request and return a response.
        """
        self.respond(self.broker.read(self.request))

    def on_expiration(self) -> None:
        """Count the expiry with `self.broker.count_expired_fetch(from_follower)`.

        `from_follower` is True or False. `self.request.replica_id` is a follower's id, which may
        be 0, or None for a consumer.
        """
        self.broker.count_expired_fetch(self.request.replica_id is not None)
