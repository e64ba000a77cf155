from purgatory_lab.broker import Error, ProduceResult


class Produce:
    def try_complete(self) -> bool:
        for status in self.statuses:
            if status.outcome is None:
                status.outcome = self.broker.produce_outcome(status.key, status.required_offset)
        if any(s.outcome not in (None, Error.NONE) for s in self.statuses):
            return self.force_complete()
        if any(status.outcome is None for status in self.statuses):
            return False
        return self.force_complete()

    def on_complete(self) -> None:
        response = {}
        for status in self.statuses:
            error = Error.REQUEST_TIMED_OUT if status.outcome is None else status.outcome
            response[status.key] = ProduceResult(error, status.base_offset)
        self.respond(response)

    def on_expiration(self) -> None:
        for status in self.statuses:
            if status.outcome is None:
                self.broker.count_expired_produce(status.key)


# It is told: An error settles its own partition only. The others still wait, and are still
