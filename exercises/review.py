class Review:
    """Each method returns a number. Work it out on paper."""

    def produce_waits_ms(self) -> int:
        """At 0 ms, eight long polls of 500 ms block all eight handlers. The produce that they are
        waiting for arrives at 100 ms. How long is it in the queue?"""
        raise NotImplementedError  # 1 line

    def tries(self) -> int:
        """A fetch that is never ready is parked on two keys. Each key is checked once, and then the
        fetch times out. How many times has its try_complete been called?"""
        raise NotImplementedError  # 1 line

    def bucket_due_ms(self) -> int:
        """A wheel has 20 slots on each level, and a tick of 1 ms on the lowest. At 0 ms, a timer is
        added for 450 ms. When does the bucket that it goes into come due?"""
        raise NotImplementedError  # 1 line

    def purgatory_size(self) -> int:
        """A fetch is alone in a purgatory, on three keys. An event on one key completes it. What is
        PurgatorySize then?"""
        raise NotImplementedError  # 1 line

    def high_watermark(self) -> int:
        """A leader's log ends at 10. Its two followers are both in the ISR, and have fetched from 8
        and from 5. min.insync.replicas is 2. What is the high watermark?"""
        raise NotImplementedError  # 1 line

    def fetch_bytes(self) -> int:
        """At 0 ms a consumer asks for at least 300 bytes, and will wait 500 ms. 100 bytes are
        committed at each of 50, 200 and 600 ms. How many bytes are in its answer?"""
        raise NotImplementedError  # 1 line
