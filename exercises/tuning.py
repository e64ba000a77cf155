def consumer_settings() -> dict[str, int]:
    """Return one "fetch.min.bytes" and one "fetch.max.wait.ms" that serve all day.

    Each batch is 1,000 bytes. The check runs both loads, and all four goals must hold.

                                     consumer's fetches    producer to consumer, p99
        by day, 400 batches a second   at most 25 a second   at most 100 ms
        by night, 5 batches a second   at most 5 a second    at most 300 ms
    """
    raise NotImplementedError  # 1 line
