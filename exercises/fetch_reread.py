from purgatory_lab.course import part_of


class FetchReread(part_of.DelayedFetch):
    def on_complete(self) -> None:
        """Answer with whatever the log holds now.

        `self.broker.read(self.request)` returns a response, and `self.respond(response)` sends it.
        """
        raise NotImplementedError  # 1 line

    def on_expiration(self) -> None:
        """Count the expiry with `self.broker.count_expired_fetch(from_follower)`.

        `from_follower` is True or False. `self.request.replica_id` is a follower's id, which may
        be 0, or None for a consumer.
        """
        raise NotImplementedError  # 1 line
