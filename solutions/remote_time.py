from purgatory_lab.runs.trace import RequestTrace


def stage_times(request: RequestTrace) -> dict[str, float]:
    """Kafka's timings for one finished request, in ms, from its moments.

    Return a dict with the keys "RequestQueueTimeMs", "LocalTimeMs", "RemoteTimeMs",
    "ResponseQueueTimeMs" and "TotalTimeMs". None is negative or rounded, and the first four add
    up to the last. The broker can time only what happens inside it.

        request.created_ms    the client wanted to send it
        request.read_ms       the broker read it from the socket
        request.taken_ms      a handler took it from the request queue
        request.handled_ms    that handler was free again, before or after the next moment
        request.answered_ms   its response was ready
        request.sent_ms       a network thread wrote the response
        request.received_ms   the client had it
    """
    local_end_ms = min(request.handled_ms, request.answered_ms)
    return {
        "RequestQueueTimeMs": request.taken_ms - request.read_ms,
        "LocalTimeMs": local_end_ms - request.taken_ms,
        "RemoteTimeMs": request.answered_ms - local_end_ms,
        "ResponseQueueTimeMs": request.sent_ms - request.answered_ms,
        "TotalTimeMs": request.sent_ms - request.read_ms,
    }
