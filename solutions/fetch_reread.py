from purgatory_lab.course import part_of


class FetchReread(part_of.DelayedFetch):
    def on_complete(self) -> None:
        """The wait is over, by an event or by the timeout. Send the client its answer.

        It must have whatever the log holds for it at this moment.
        """
        self.respond(self.broker.read(self.request))

    def on_expiration(self) -> None:
        """See that the broker counts this expiry, as a follower's or a consumer's.

        Give it True or False. The request's `replica_id` is a broker's id, or None for a consumer.
        """
        self.broker.count_expired_fetch(self.request.replica_id is not None)
