def wait_ms(data_at_ms: float | None, max_wait_ms: float) -> float:
    """How long a fetch that arrives at time 0 waits for its answer.

    Its data arrives at `data_at_ms`. That is negative if the data was there already, and None
    if it never comes. Either way, the fetch waits no longer than `max_wait_ms`.
    """
    if data_at_ms is None:
        return max_wait_ms
    return min(max(data_at_ms, 0), max_wait_ms)
